package adaptive

import (
	"context"
	"fmt"
	"math"
	"slices"

	"bellmesh/control"
	"bellmesh/control/mdp"
	"bellmesh/control/scheme"
	"bellmesh/internal/vec"
	"bellmesh/sim"
)

// Assemble is [scheme.Discretization.Assemble] with the calibration of the last solve, or at first with that of previous.
func (e *bellmanEquation) Assemble(ctx context.Context, g *scheme.Grid, previous *scheme.ValueFunction, workers int) error {
	if e.calibration == nil {
		e.calibration = &scheme.Calibration{RestPoints: e.restPoints}
		// The bound must be within a few times the values' variation of 0, or all of them would count as stopped.
		if b := e.exitBound; b.IsActive() && math.Abs(b.BestValue) > sim.MinExitCostRatio*b.Depth {
			e.calibration.Offset.Level = b.BestValue
		}
		if previous != nil {
			e.calibration.Offset, e.calibration.Attractor = previous.Offset, previous.Attractor
			_, _, wellDepth := previous.MeasureWell()
			e.calibration.HasDeepWell = wellDepth > 0 && previous.Model == g.Model
		}
	}
	return e.Discretization.Assemble(ctx, g.WithCalibration(*e.calibration), previous, workers)
}

// maxOffsetIterations bounds the changes of the offset in one solve. Each gains the precision of a float32.
const maxOffsetIterations = 3

// solve is solveTerminating, followed by measuring the calibration for the next assembly. If the values
// have a large offset, it solves again without it.
func (e *bellmanEquation) solve(ctx context.Context, initialValues []float32, isFinal bool) (*scheme.ValueFunction, mdp.Result, error) {
	for iteration := 0; ; iteration++ {
		v, result, err := e.solveTerminating(ctx, initialValues, isFinal)
		if err != nil {
			return nil, result, err
		}
		if e.measuredSpace != v.Space {
			e.calibration.Attractor = e.attractorFinder.find(v, e.MDP, result.Policy)
		}
		measured := *v
		measured.Grid = v.WithCalibration(*e.calibration)
		_, _, wellDepth := measured.MeasureWell()
		e.calibration.HasDeepWell = e.calibration.HasDeepWell || wellDepth > 0
		change := measured.MeasureOffset()
		if change == (scheme.Offset{}) || iteration == maxOffsetIterations {
			e.measuredSpace = v.Space
			return v, result, nil
		}
		shifted := measured.Shift(change)
		e.calibration.Offset = shifted.Offset
		// A deep well or a small discount magnifies any difference between two assemblies, which would move the
		// values away from the offset again. So the rows are kept, unless their rewards would cancel.
		if m := v.Model; e.calibration.HasDeepWell || m.HasSmallDiscount() && m.Discount*math.Abs(change.Level) <= m.Scales.RunningPayoff.Width() {
			e.ShiftLevel(change.Level)
		} else if err := e.Assemble(ctx, v.Grid, shifted, e.workers); err != nil {
			return nil, result, err
		}
		e.measureRewards()
		initialValues = shifted.Values
	}
}

// storeCalibration adds the arrays of a calibration to data, except those of its zero fields.
func storeCalibration(data control.Data, c scheme.Calibration) {
	if c.Offset != (scheme.Offset{}) {
		data["offset"] = []float64{c.Offset.Level, c.Offset.Rate}
	}
	if c.Attractor != nil {
		var bounds []float64
		for _, side := range c.Attractor {
			bounds = append(bounds, side.Lo, side.Hi)
		}
		data["attractor"] = bounds
	}
	if c.RestPoints != nil {
		data["rests"] = slices.Concat(c.RestPoints...)
	}
	if c.HasDeepWell {
		data["well"] = []uint8{1}
	}
}

// loadCalibration is the inverse of storeCalibration.
func loadCalibration(data control.Data, m *sim.Model) (c scheme.Calibration, err error) {
	offset, err := readOptionalArray(data, "offset", 2)
	if err != nil {
		return c, err
	}
	if offset != nil {
		c.Offset = scheme.Offset{Level: offset[0], Rate: offset[1]}
	}
	if c.Offset.Rate != 0 && !m.HasFiniteHorizon() {
		return c, fmt.Errorf(`array "offset" has the rate %g, expected 0 without a horizon`, c.Offset.Rate)
	}
	c.HasDeepWell = data["well"] != nil
	rests, _ := data["rests"].([]float64)
	for point := range slices.Chunk(rests, m.Dim()) {
		if point, err = m.ValidateInitialState(point); err != nil {
			return c, fmt.Errorf(`array "rests": %w`, err)
		}
		c.RestPoints = append(c.RestPoints, point)
	}
	bounds, err := readOptionalArray(data, "attractor", 2*m.Dim())
	for i := range len(bounds) / 2 {
		whole := m.States[i].Range
		c.Attractor = append(c.Attractor, sim.Interval{Lo: whole.Clamp(bounds[2*i]), Hi: whole.Clamp(max(bounds[2*i], bounds[2*i+1]))})
	}
	return c, err
}

// readOptionalArray returns an array of finite 64-bit numbers, or nil if it is absent.
func readOptionalArray(data control.Data, name string, expectedLength int) ([]float64, error) {
	if data[name] == nil {
		return nil, nil
	}
	array, _ := data[name].([]float64)
	if len(array) != expectedLength || slices.ContainsFunc(array, vec.IsNonFinite) {
		return nil, fmt.Errorf("array %q is %.4g, expected %d finite numbers", name, array[:min(len(array), 4)], expectedLength)
	}
	return array, nil
}
