package methods_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"bellmesh/control"
	"bellmesh/sim"
)

const (
	disturbedLine = "[[control]]\nname = 'u'\nvalues = [-1, 1]\n[[disturbance]]\nname = 'd'\nvalues = [-0.25, 0.25]\n"
	twoHeadings   = "[[control]]\nname = 'a'\nrange = ['-pi', 'pi']\nwrap = true\n[[disturbance]]\nname = 'b'\nrange = ['-pi', 'pi']\nwrap = true\n"
)

// reachabilityCase is a problem with a closed form on its usual box.
type reachabilityCase struct {
	name, source string
	vertexCount  int
	optimum      func(x []float64) float64
	maxMeanError float64
}

var (
	disturbedMass = formatState("x", "-3, 3", "v", "usual = [-1, 1]") + formatState("v", "-2, 2", "u + d", "usual = [-1.2, 1.2]") + disturbedLine

	brakingGame = reachabilityCase{"braking", disturbedMass + "[reachability]\navoid = '1 - abs(x)'", 3000, func(x []float64) float64 {
		return 1 - max(math.Abs(x[0]), math.Abs(x[0]+x[1]*math.Abs(x[1])/1.5))
	}, 0.01}

	reachabilityCases = []reachabilityCase{
		brakingGame,
		{"reach and avoid", formatState("x", "-4, 4", "u + d", "usual = [-2, 3]") + disturbedLine + "[reachability]\ntarget = '2 - x'\navoid = 'abs(x - 1) - 0.3'\nhorizon = 1", 300,
			func(x []float64) float64 { // moving right is best, until the target's formula meets that of the band
				best, worstDepth := math.Inf(1), math.Inf(-1)
				for y := x[0]; y <= x[0]+0.75; y += 1e-4 {
					worstDepth = max(worstDepth, 0.3-math.Abs(y-1))
					best = min(best, max(2-y, worstDepth))
				}
				return best
			}, 0.002},
		{"headings", formatState("x", "-3, 3", "0.4*cos(b) - cos(a)", "usual = [0.8, 2]") + formatState("y", "-3, 3", "0.4*sin(b) - sin(a)", "usual = [-2, 2]") +
			twoHeadings + "[reachability]\ntarget = 'hypot(x, y) - 0.5'\nhorizon = 1", 1000,
			func(x []float64) float64 { return math.Hypot(x[0], x[1]) - 0.5 - 0.6 }, 0.01},
		{"disc of controls", "admissible = 'a^2 + b^2 <= 1'\n" + formatState("x", "-3, 3", "a", "usual = [1.2, 2]") + formatState("y", "-3, 3", "b", "usual = [-2, 2]") +
			"[[control]]\nname = 'a'\nrange = [-1, 1]\n[[control]]\nname = 'b'\nrange = [-1, 1]\n[reachability]\ntarget = 'hypot(x, y) - 0.5'\nhorizon = 1", 300,
			func(x []float64) float64 { return math.Hypot(x[0], x[1]) - 1.5 }, 0.02},
		// The wall closes in at the speed 1 and the state flees at 0.75.
		{"moving set", formatState("x", "-4, 6", "u + d", "usual = [-1, 2]") + disturbedLine + "[reachability]\navoid = 'x - t'\nhorizon = 2", 500,
			func(x []float64) float64 { return x[0] - 0.5 }, 1e-4},
		// Every orbit lasts for ever, and touches the wall between two steps.
		{"rotation", formatState("x", "-3, 3", "-y", "usual = [-1.5, 1.5]") + formatState("y", "-3, 3", "x", "usual = [-1.5, 1.5]") + noControl + "[reachability]\navoid = '1 - x'", 2000,
			func(x []float64) float64 { return 1 - math.Hypot(x[0], x[1]) }, 0.01},
		// The wall is far thinner than a step.
		{"thin wall", formatState("x", "-4, 4", "1.5 + u + d", "usual = [-1, -0.1]") + disturbedLine + "[reachability]\navoid = 'abs(x) - 0.0001'\nhorizon = 3", 100,
			func([]float64) float64 { return -0.0001 }, 1e-6},
		// The opponent sees the control, so it can always make the product negative.
		{"opponent sees the control", formatState("x", "-4, 4", "u*d", "usual = [-1, 1]") + disturbedLine + "[reachability]\navoid = 'x'\nhorizon = 2", 100,
			func(x []float64) float64 { return x[0] - 0.5 }, 1e-5},
		// Any run to the right ends at the exit, where the formula is 1.
		{"exit", formatState("x", "0, 2", "1 + d", "") + noControl + "[[disturbance]]\nname = 'd'\nrange = [-0.5, 0.5]\n[reachability]\navoid = '3 - x'", 100,
			func([]float64) float64 { return 1 }, 1e-5},
	}
)

func TestReachabilityEqualsClosedForms(t *testing.T) {
	for _, c := range reachabilityCases {
		s := solveAndReopen(t, c.source, control.Options{Vertices: c.vertexCount})
		coverage, meanEstimate, meanError := measureEstimate(t, s, c.optimum)
		t.Logf("%s: the mean error is %.2g; the estimate is %.1f times that, and covers %.0f%%", c.name, meanError, meanEstimate/meanError, 100*coverage)
		if !s.Status.Converged || !(meanError <= c.maxMeanError) || !(coverage >= 0.9) {
			t.Errorf("%s: converged %v, mean error %.2g, coverage %.0f%%; expected true, at most %g and at least 90%%", c.name, s.Status.Converged, meanError, 100*coverage, c.maxMeanError)
		}
	}
}

func TestReachabilityConvergesAndIgnoresTheWorkers(t *testing.T) {
	measure := func(vertexCount, workerCount int) (values []float32, meanError float64) {
		s := solveAndReopen(t, brakingGame.source, control.Options{Vertices: vertexCount, Workers: workerCount})
		_, _, meanError = measureEstimate(t, s, brakingGame.optimum)
		return s.Data["value"].([]float32), meanError
	}
	_, coarseError := measure(400, 1)
	values, fineError := measure(3200, 1)
	if otherValues, _ := measure(3200, 3); !(fineError < coarseError/3) || !slices.Equal(values, otherValues) {
		t.Errorf("8 times the vertices take the error from %.3g to %.3g, expected a factor above 3 and the same values with 3 workers", coarseError, fineError)
	}
}

// Without a horizon, or with a long one, the value is flat wherever the target can be reached.
func TestRunsReachATargetWithTimeToSpare(t *testing.T) {
	for _, horizon := range []string{"", "horizon = 12"} {
		s := solveAndReopen(t, fmt.Sprintf("%s[reachability]\ntarget = 'hypot(x, v) - 0.3'\n%s\n[run]\nlimit = 12", disturbedMass, horizon), control.Options{Vertices: 2000})
		runs, err := s.SimulateAll(t.Context(), sim.SampleKronecker(s.Model.UsualBox(), 12).Points(), control.RunOptions{})
		if err != nil {
			t.Fatal(err)
		}
		for _, run := range runs {
			arrival := slices.IndexFunc(run.States, func(x []float64) bool { return math.Hypot(x[0], x[1]) <= 0.3 })
			if arrival < 0 || run.Times[arrival] > 6 {
				t.Errorf("%q: the run from %.3g arrives at row %d of %d, expected within 6 time units", horizon, run.States[0], arrival, run.PeriodCount())
			}
		}
	}
}
