package plan_test

import (
	"context"
	"errors"
	"math"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/control"
	"bellmesh/control/plan"
	"bellmesh/sim"
)

func newPlanner(s *control.Solution) *plan.Planner {
	return &plan.Planner{Model: s.Model, Value: s.Value, Heuristic: s.Heuristic, Policy: s.Policy}
}

func findTrajectory(t *testing.T, p *plan.Planner, start ...float64) *plan.Trajectory {
	t.Helper()
	optimum, err := p.FindTrajectory(t.Context(), start)
	if err != nil || optimum == nil {
		t.Fatalf("no trajectory from %v: %v", start, err)
	}
	return optimum
}

// computeMinimumTime is that of the double integrator to the goal |x|, |v| ≤ 0.05, with its first control, for
// a start beyond the curves that lead to the corners (0.05, −0.05) and (−0.05, 0.05), where it ends.
func computeMinimumTime(x, v float64) (time, u float64) {
	const a = 0.05
	side := math.Copysign(1, x+v*math.Abs(v)/2)
	return side*v + 2*math.Sqrt(side*x-a+(v*v+a*a)/2) - a, -side
}

func isFarFromTheSwitchingCurve(x, v float64) bool { return math.Abs(x+v*math.Abs(v)/2) > 0.15 }

func TestArcsGiveTheMinimumTimeItsGradientAndItsControl(t *testing.T) {
	p := newPlanner(solveBuiltin(t, "double-integrator", 600))
	starts := sim.SampleKronecker([]sim.Interval{{Lo: -1, Hi: 1}, {Lo: -1, Hi: 1}}, 30)
	for k, x := range starts[0] {
		v := starts[1][k]
		if !isFarFromTheSwitchingCurve(x, v) {
			continue
		}
		optimum := findTrajectory(t, p, x, v)
		expected, u := computeMinimumTime(x, v)
		if actual := math.Abs(optimum.Return - expected); actual > optimum.Error || optimum.Error > 1e-3 || optimum.FirstControl[0] != u {
			t.Errorf("from (%v, %v): %v ± %v with u = %v, expected %v with u = %v", x, v, optimum.Return, optimum.Error, optimum.FirstControl, expected, u)
		}
		const step = 1e-6
		shifted, _ := computeMinimumTime(x+step, v)
		if slope := (shifted - expected) / step; !scalar.EqualWithinRel(optimum.Gradient[0], slope, 0.01) {
			t.Errorf("from (%v, %v): the derivative by x is %v, expected %v", x, v, optimum.Gradient[0], slope)
		}
	}
}

// Thrust for τ, coast and brake for τ: τ(2 − τ) = 0.5 gives the fuel 2τ = 2 − √2.
func TestArcsMeetTerminalConditions(t *testing.T) {
	s := solveBuiltin(t, "testdata/discrete/minimum-fuel.toml", 5000)
	expected := 2 - math.Sqrt2
	if optimum := findTrajectory(t, newPlanner(s), 0, 0, 0); !scalar.EqualWithinRel(optimum.Return, expected, 1e-4) {
		t.Errorf("the optimum is %v, expected %v", optimum.Return, expected)
	}
	// Each of the two arcs is rounded up to whole periods.
	if run := simulate(t, s, []float64{0, 0, 0}, control.RunOptions{}); run.Outcome != sim.Horizon || run.Return < expected-1e-6 || run.Return > expected+2*s.Model.Period {
		t.Errorf("the run ends as %v with the return %v, expected %v", run.Outcome, run.Return, expected)
	}
}

// The car must lose here. It delays that by accelerating throughout, and the exit must not be put off beyond the edge.
func TestArcsEndAtAnExitThatTheyWouldGainByDelaying(t *testing.T) {
	s := solveBuiltin(t, "car-on-hill", 2000)
	start := []float64{-0.6, -3}
	expected, err := s.Model.Simulate(t.Context(), start, func(_, u sim.Batch) error {
		u[0][0] = 1
		return nil
	})
	if optimum := findTrajectory(t, newPlanner(s), start...); err != nil || !scalar.EqualWithinRel(optimum.Return, expected.Return, 1e-4) {
		t.Errorf("the optimum is %v, expected %v (%v)", optimum.Return, expected.Return, err)
	}
}

func TestArcsClearTheCornerOfAnObstacle(t *testing.T) {
	optimum := findTrajectory(t, newPlanner(solveBuiltin(t, "testdata/discrete/corner.toml", 1000)), 0, 0)
	if expected := (math.Exp(-0.5*0.4) - math.Exp(-0.5*0.9)) / 0.5; !scalar.EqualWithinRel(optimum.Return, expected, 5e-4) {
		t.Errorf("the optimum is %v, expected %v", optimum.Return, expected)
	}
}

func TestOptimaAvoidObstaclesAndPredictTheirRuns(t *testing.T) {
	for _, name := range []string{"aircraft", "cart-pole"} {
		s := solveBuiltin(t, name, 30_000)
		run := simulate(t, s, s.Model.Starts[0], control.RunOptions{Evaluation: control.EvaluateTrajectory})
		if run.Outcome != sim.Goal || !scalar.EqualWithinRel(run.Predicted, run.Return, 0.01) {
			t.Errorf("%s: the run ends as %v with the return %v, and %v was predicted", name, run.Outcome, run.Return, run.Predicted)
		}
	}
}

func TestSliceMatchesTheMinimumTimeOnAnyNumberOfWorkers(t *testing.T) {
	p := newPlanner(solveBuiltin(t, "double-integrator", 600))
	ranges := []sim.Interval{{Lo: -1, Hi: 1}, {Lo: -1, Hi: 1}}
	for _, slice := range []plan.Slice{
		{Axes: []int{0, 1}, Ranges: ranges, At: []float64{0, 0}},
		{Axes: []int{1}, Ranges: ranges[:1], At: []float64{0.3, 0}},
	} {
		var solutions [2]*plan.SliceSolution
		var progress []float64
		for i := range solutions {
			progress = nil
			o := plan.SliceOptions{Resolution: 64, Workers: 1 + 2*i, Publish: func(_ *plan.SliceSolution, done float64) { progress = append(progress, done) }}
			var err error
			if solutions[i], err = p.SolveSlice(t.Context(), slice, o); err != nil {
				t.Fatal(err)
			}
		}
		if !reflect.DeepEqual(solutions[0], solutions[1]) {
			t.Error("the solution depends on the number of workers")
		}
		if len(progress) == 0 || !slices.IsSorted(progress) {
			t.Errorf("the progress was %v", progress)
		}
		points, u := control.SampleSlice(slice, 300), []float64{0}
		for k := range points.Len() {
			x := points.Point(k, nil)
			if !isFarFromTheSwitchingCurve(x[0], x[1]) {
				continue
			}
			expected, expectedControl := computeMinimumTime(x[0], x[1])
			value, valueError, ok := solutions[0].Evaluate(x, u)
			if !ok || math.Abs(value-expected) > min(valueError, 0.002*expected) || u[0] != expectedControl {
				t.Errorf("at %v: %v ± %v with u = %v (%v), expected %v with u = %v", x, value, valueError, u, ok, expected, expectedControl)
			}
		}
	}
}

func TestSliceStopsWhenCancelled(t *testing.T) {
	p := newPlanner(solveBuiltin(t, "double-integrator", 600))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	slice := plan.Slice{Axes: []int{0, 1}, Ranges: p.Model.Box(), At: []float64{0, 0}}
	if _, err := p.SolveSlice(ctx, slice, plan.SliceOptions{Publish: func(*plan.SliceSolution, float64) { cancel() }}); !errors.Is(err, context.Canceled) {
		t.Errorf("the error is %v", err)
	}
}
