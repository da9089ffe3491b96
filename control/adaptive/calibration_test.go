package adaptive

import (
	"reflect"
	"testing"

	"bellmesh/control"
	"bellmesh/control/scheme"
	"bellmesh/sim"
)

func TestCalibrationIsStoredWhole(t *testing.T) {
	expected := scheme.Calibration{
		Offset: scheme.Offset{Level: 3}, Attractor: sim.Box{{Lo: -1, Hi: 1}, {Lo: 0, Hi: 2}}, RestPoints: [][]float64{{0, 0}, {1, 0}}, HasDeepWell: true,
	}
	data := control.Data{}
	storeCalibration(data, expected)
	if got, err := loadCalibration(data, loadModel(t, "pendulum")); err != nil || !reflect.DeepEqual(got, expected) {
		t.Errorf("the calibration is %+v with the error %v, expected %+v", got, err, expected)
	}
}
