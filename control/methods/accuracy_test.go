package methods_test

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"bellmesh/control"
	"bellmesh/control/archive"
	"bellmesh/control/methods"
	"bellmesh/sim"
)

// solveAndAssess returns a solution with its accuracy. Unlike solveAndReopen, it accepts one that has not converged.
func solveAndAssess(t *testing.T, source string, o control.Options) *control.Solution {
	t.Helper()
	s, err := methods.Solve(t.Context(), loadModel(t, source), o)
	if err == nil {
		s, err = methods.Assess(t.Context(), s, o)
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// formatScalarRegulator returns x′ = u with a running cost and the discount ½. For x² + u², V = scalarRiccati·x².
func formatScalarRegulator(stateKeys, running string) string {
	return formatState("x", "-2, 2", "u", "edge = 'clamp'\n"+stateKeys) + formatContinuousControl("u", "-3, 3") +
		minimizeObjective + fmt.Sprintf("discount = 0.5\nrunning = %q\n", running)
}

func TestAccuracyIgnoresOffsetAndUnits(t *testing.T) {
	measure := func(running string) float64 {
		source := formatScalarRegulator("usual = [-1, 1]\nnoise = [0.5]", running)
		return *solveAndAssess(t, source, control.Options{Vertices: 100}).Status.Accuracy.ValueError
	}
	expected := measure("x^2 + u^2")
	for _, running := range []string{"1e6 + x^2 + u^2", "1e-5*(x^2 + u^2)"} {
		checkRelativeError(t, "the relative error with "+running, nil, measure(running), expected, 0.3) // rounding changes the mesh
	}
}

func TestAccuracyWhereTheValueHardlyVaries(t *testing.T) {
	for name, source := range map[string]string{
		"one start":                formatScalarRegulator("usual = [1, 1]", "x^2 + u^2"),
		"a narrow usual range":     formatScalarRegulator("usual = [0.9999, 1]", "x^2 + u^2"),
		"a start at rest":          formatScalarRegulator("usual = [0, 0]", "x^2 + u^2"),
		"a constant value":         formatScalarRegulator("", "3 + u^2"),
		"a value of 0":             formatScalarRegulator("", "u^2"),
		"mostly infeasible starts": "admissible = 'x > 1.5'\n" + formatScalarRegulator("", "(x - 1.8)^2 + u^2"),
	} {
		if status := solveAndAssess(t, source, control.Options{Vertices: 500}).Status; !status.IsAccurate() {
			t.Errorf("%s: %s", name, status.DescribeAccuracy())
		}
	}
}

func TestAccuracyIsUnknownWithoutFeasibleStarts(t *testing.T) {
	source := "admissible = 'x > 1'\n" + formatScalarRegulator("usual = [-1, 0]", "x^2 + u^2")
	if status := solveAndAssess(t, source, control.Options{Vertices: 100}).Status; status.IsAccurate() || !strings.HasPrefix(status.DescribeAccuracy(), "accuracy unknown") {
		t.Errorf("the verdict is %q, expected that the accuracy is unknown", status.DescribeAccuracy())
	}
}

func TestMeshThatMissesTheGoalIsNotAccurate(t *testing.T) {
	for source, o := range map[string]control.Options{
		"pendulum":  {Method: "finite-difference", Uniform: []int{5}},
		"cart-pole": {Uniform: []int{4}},
		"dubins":    {Vertices: 30},
	} {
		if status := solveAndAssess(t, source, o).Status; status.IsAccurate() {
			t.Errorf("%s: %s", source, status.DescribeAccuracy())
		}
	}
}

func TestToleranceEndsRefinementWithinOtherBudgets(t *testing.T) {
	c := noisyValues[0]
	previousSize := 0
	for _, tolerance := range []float64{0.01, 0.0006} {
		s := solveAndAssess(t, c.source, control.Options{Tolerance: tolerance})
		_, _, meanError := measureEstimate(t, s, c.optimum)
		if status := s.Status; !status.IsAccurate() || status.Stopped != "tolerance met" || status.Vertices < 2*previousSize || !(meanError <= tolerance*scalarRiccati) {
			t.Errorf("tolerance %v: %s with %d vertices, stopped: %s; the true error is %.2g", tolerance, status.DescribeAccuracy(), status.Vertices, status.Stopped, meanError)
		}
		previousSize = s.Status.Vertices
	}
	for stopped, o := range map[string]control.Options{
		"vertex budget":          {Tolerance: 1e-4, Vertices: 200},
		"tolerance out of reach": {Tolerance: 1e-13},
		"memory budget":          {Tolerance: 1e-4, Memory: control.ProgramBytes + 300_000},
	} {
		if status := solveAndAssess(t, c.source, o).Status; status.IsAccurate() || !strings.HasPrefix(status.Stopped, stopped) || status.Vertices > cmp.Or(o.Vertices, 2000) {
			t.Errorf("%+v: %s with %d vertices, stopped: %s; expected %q", o, status.DescribeAccuracy(), status.Vertices, status.Stopped, stopped)
		}
	}
}

func TestAccuracyIsSavedAndDoesNotDependOnWorkers(t *testing.T) {
	source := formatScalarRegulator("noise = [2]", "x^2 + u^2")
	expected := solveAndAssess(t, source, control.Options{Vertices: 200, Workers: 1})
	var file bytes.Buffer
	if err := archive.Write(&file, solveAndAssess(t, source, control.Options{Vertices: 200, Workers: 3})); err != nil {
		t.Fatal(err)
	}
	s, err := archive.Decode(file.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	if a := s.Status.Accuracy; !reflect.DeepEqual(a, expected.Status.Accuracy) || len(a.EdgeEffects) != 2 {
		t.Errorf("the saved accuracy is %+v, expected %+v with two edges", a, expected.Status.Accuracy)
	}
}

func TestRunGapIsReportedAndNeverCalledAccurate(t *testing.T) {
	source := formatScalarRegulator("usual = [-1, 1]", "abs(x) + 0*u") + "[run]\nperiod = 0.1\n"
	for _, c := range []struct {
		options      control.Options
		isWideOfRuns bool
	}{
		{control.Options{Method: "fitted-value", Vertices: 2}, true},
		{control.Options{Method: "q-learning", Samples: 300}, true},
		{control.Options{Method: "learn-indirect", Samples: 300, Vertices: 3}, true},
		{control.Options{Method: "point-cloud", Vertices: 8}, true},
		{control.Options{Method: "learn-indirect", Samples: 20_000, Tolerance: 0.5}, false},
	} {
		s := solveAndAssess(t, source, c.options)
		hasRemark := slices.ContainsFunc(s.ListRemarks(), func(remark string) bool { return strings.HasPrefix(remark, "The value and the returns") })
		if s.Status.Accuracy.RunGap == nil || s.Status.IsAccurate() || hasRemark != c.isWideOfRuns {
			t.Errorf("%s: %s, with the remarks %q", c.options.Method, s.Status.DescribeAccuracy(), s.ListRemarks())
		}
	}
}

// The gap of a good policy's value is an error that is added to it, also where noise is far larger.
func TestRunGapMeasuresAKnownError(t *testing.T) {
	for stateKeys, tolerance := range map[string]float64{"": 0.01, "noise = [0.2]": 0.06} {
		solved := solveAndAssess(t, formatScalarRegulator("usual = [-1, 1]\n"+stateKeys, "x^2 + u^2")+"[run]\nperiod = 0.1\nlimit = 5\n", control.Options{Vertices: 300})
		const variation = 0.9 * 0.78 // of scalarRiccati·x² over the central 90% of [−1, 1]
		for _, expected := range []float64{0, 0.3} {
			s := *solved
			s.LoadValueError = nil
			s.Value = func(x sim.Batch, out []float64) {
				solved.Value(x, out)
				floats.AddConst(expected*variation, out)
			}
			a, err := s.MeasureAccuracy(t.Context(), 0, 0)
			if err != nil || !(math.Abs(a.RunGap.Gap-expected) <= tolerance) {
				t.Errorf("%q: the gap is %+v with the error %v, expected %v", stateKeys, a.RunGap, err, expected)
			}
		}
	}
}
