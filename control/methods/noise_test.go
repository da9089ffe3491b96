package methods_test

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"
	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/stat"

	"bellmesh/control"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

const clampedEdges = "edge = 'clamp'\nusual = [-1, 1]\n"

// checkMeanReturn checks that the mean return of many paths is within three standard errors, plus a relative bias of tolerance, of the value.
func checkMeanReturn(t *testing.T, s *control.Solution, start []float64, pathCount int, tolerance float64) {
	t.Helper()
	runs, err := s.SimulateAll(t.Context(), slices.Repeat([][]float64{start}, pathCount), control.RunOptions{EndpointsOnly: true})
	if err != nil {
		t.Fatal(err)
	}
	var returns []float64
	for _, run := range runs {
		returns = append(returns, run.Return)
	}
	mean, deviation := stat.MeanStdDev(returns, nil)
	expected := runs[0].Predicted
	stderr := deviation / math.Sqrt(float64(pathCount))
	if !(math.Abs(mean-expected) <= 3*stderr+tolerance*math.Abs(expected)) || deviation == 0 {
		t.Errorf("%s: the mean return is %.4f ± %.4f, expected %.4f", s.Method, mean, stderr, expected)
	}
}

// V = x′Px + tr(σσ′P)/β, where P is that of the problem without noise.
func TestNoisyRegulatorInTwoDimensions(t *testing.T) {
	s := solveAndReopen(t, "noisy-regulator", control.Options{Vertices: 8000})
	p := stationaryRiccati
	noiseCost := (p.computeCost([]float64{0.1, 0.3}) + p.computeCost([]float64{0.1, 0.1})) / 0.5
	for _, x := range append(sampleStates(300, -1, 1, -1, 1), []float64{0, 0}) {
		// The relative error is largest where V is smallest.
		checkRelativeError(t, "the value", x, s.Value.At(x), p.computeCost(x)+noiseCost, 0.006)
	}
	checkMeanReturn(t, s, []float64{1, 0}, 200, 0)
}

// The running cost is that of V = x² + xy + y².
func TestCloudCorrectsASmoothValue(t *testing.T) {
	source := formatState("x", "-3, 3", "-x + y", clampedEdges+"noise = [0.4]") + formatState("y", "-3, 3", "-y", clampedEdges+"noise = [0, 0.4]") +
		noControl + minimizeObjective + "discount = 1\nrunning = '3*x^2 + x*y + 2*y^2 - 0.32'"
	s := solveAndReopen(t, source, control.Options{Method: "point-cloud", Vertices: 3000})
	meanError := 0.0
	for _, x := range sampleStates(100, -1, 1, -1, 1) {
		meanError += math.Abs(s.Value.At(x)-x[0]*x[0]-x[0]*x[1]-x[1]*x[1]) / 100
	}
	if !(meanError < 0.004) {
		t.Errorf("the mean error is %.2g, expected under 0.004", meanError)
	}
}

func TestEveryMethodSolvesANoisyRegulator(t *testing.T) {
	text := formatState("x", "-4, 4", "u", clampedEdges+"noise = [0.5]") + formatContinuousControl("u", "-5, 5") + minimizeObjective + "running = 'x^2 + u^2'\n"
	p := math.Sqrt(1.0625) - 0.25
	// Clouds have fewer, irregular points.
	for method, tolerance := range map[string]float64{
		"adaptive": 0.0003, "paper": 0.0012, "finite-difference": 0.0005, "point-cloud": 0.003, "random-cloud": 0.003,
	} {
		s := solveAndReopen(t, text+"discount = 0.5\n[run]\nperiod = 0.05\nlimit = 12", control.Options{Method: method})
		for _, x := range sampleStates(20, -1, 1) {
			checkRelativeError(t, method+": the value", x, s.Value.At(x), p*(x[0]*x[0]+0.5), tolerance)
		}
		checkMeanReturn(t, s, []float64{0.8}, 100, 0.01)
	}
	s := solveAndReopen(t, text+"horizon = 1", control.Options{Vertices: 8000})
	for _, x := range sampleStates(20, -1, 1, 0, 0) {
		checkRelativeError(t, "the value with a horizon", x, s.Value.At(x), math.Tanh(1)*x[0]*x[0]+math.Log(math.Cosh(1))/4, 0.02) // 1.1% with about 90 vertices per axis
	}
}

// Brownian motion takes (1 − |x|²)/d to leave the unit ball. Paths that cross between two decisions must count.
func TestExitTimes(t *testing.T) {
	commonTables := "[[control]]\nname = 'u'\nvalues = [0]\n" + minimizeObjective + "running = 1\nexit = 0\n[run]\nperiod = 0.05\nlimit = 20\n"
	line := solveAndReopen(t, formatState("x", "-1, 1", "u", "noise = [1]")+commonTables, control.Options{})
	checkRelativeError(t, "the time on a line", nil, line.Value.At([]float64{0.5}), 0.75, 0.003) // first order
	checkMeanReturn(t, line, []float64{0.5}, 4000, 0)
	disc := solveAndReopen(t, formatState("x", "-1.2, 1.2", "u", "noise = [1]")+formatState("y", "-1.2, 1.2", "0", "noise = [0, 1]")+commonTables+
		"[[goal]]\nwhen = 'hypot(x, y) >= 1'\nvalue = 0", control.Options{Vertices: 4000})
	checkRelativeError(t, "the time in a disc", nil, disc.Value.At([]float64{0.3, 0.4}), 0.375, 0.002)
	checkMeanReturn(t, disc, []float64{0.3, 0.4}, 4000, 0.02)
}

// The mean time to leave [−1, 1] from 0 under dx = −x dt + σ dW is (2/σ²) ∫₀¹ ∫₀ʸ e^((y² − z²)/σ²) dz dy, here 3.4·10⁸.
func TestExitTimeFromADeepWell(t *testing.T) {
	const variance = 0.047
	expected := quad.Fixed(func(y float64) float64 {
		return math.Sqrt(math.Pi/variance) * math.Exp(y*y/variance) * math.Erf(y/math.Sqrt(variance))
	}, 0, 1, 100, nil, 0)
	source := formatState("x", "-1, 1", "-x", fmt.Sprintf("noise = ['sqrt(%g)']", variance)) + noControl + "[objective]\nrunning = 1\nexit = 0\n"
	s := solveAndReopen(t, source+"sense = 'maximize'", control.Options{Vertices: 2000})
	checkRelativeError(t, "the time", nil, s.Value.At([]float64{0}), expected, 0.015)
	s = solveAndReopen(t, source+"sense = 'minimize'", control.Options{Tolerance: 0.05})
	checkRelativeError(t, "the time", nil, s.Value.At([]float64{0}), expected, 0.01)
	if !s.Status.IsAccurate() || s.Status.Vertices <= 2000 {
		t.Errorf("%s with %d vertices, expected the tolerance to be met beyond the default budget", s.Status.DescribeAccuracy(), s.Status.Vertices)
	}
	s = solveAndReopen(t, source+"sense = 'maximize'", control.Options{Method: "finite-difference", Vertices: 2000})
	checkRelativeError(t, "the time by finite differences", nil, s.Value.At([]float64{0}), expected, 0.01)
}

// The mean of a Gaussian payoff under Brownian motion is a wider Gaussian. This one is 1/1,600 of the range wide.
func TestNarrowFinalPayoffUnderNoise(t *testing.T) {
	const width = 0.00625
	s := solveAndReopen(t, formatState("x", "-5, 5", "u", clampedBounds+"\nnoise = [0.5]")+noControl+maximizeObjective+
		fmt.Sprintf("horizon = 1\nfinal = 'exp(-((x - 1.3)/%g)^2)'", width), control.Options{Vertices: 5000})
	for _, x := range sampleStates(10, 0.8, 1.8, 0, 0.5) {
		spread := width*width + 0.5*(1-x[1])
		checkRelativeError(t, "the value", x, s.Value.At(x), width/math.Sqrt(spread)*math.Exp(-math.Pow(x[0]-1.3, 2)/spread), 0.02)
	}
}

// Merton's investor, whose risky fraction p of wealth sets the noise: it is (μ − r)/γσ².
func TestControlThatSetsTheNoise(t *testing.T) {
	s := solveAndReopen(t, formatState("w", "0.01, 100", "(0.02 + 0.04*p - c)*w", "edge = 'clamp'\nusual = [2, 10]\nnoise = ['0.2*p*w']")+
		formatContinuousControl("p", "0, 2")+formatContinuousControl("c", "0.001, 0.1")+"[objective]\nsense = 'maximize'\ndiscount = 0.08\nrunning = '-1/(c*w)'", control.Options{})
	for _, x := range sampleStates(8, 2, 10) {
		checkRelativeError(t, "the value", x, s.Value.At(x), -1/(0.055*0.055*x[0]), 0.004) // first order
		checkRelativeError(t, "the risky fraction", x, evaluatePolicy(s, x)[0], 0.5, 0.03) // from a numerical second derivative
	}
}

func TestPathsDependOnlyOnSeedAndPathIndex(t *testing.T) {
	s := solveAndReopen(t, "noisy-car", control.Options{Vertices: 4000})
	starts := slices.Repeat(s.Model.Starts, 5)
	runs, err := s.SimulateAll(t.Context(), starts, control.RunOptions{Seed: 7, Workers: 2})
	if err != nil {
		t.Fatal(err)
	}
	for o, same := range map[[2]uint64]bool{{7, 3}: true, {7, 4}: false, {8, 3}: false} {
		// A search would plan as if the future were certain, so with noise it must fall back to the policy.
		run := simulate(t, s, starts[0], control.RunOptions{Seed: o[0], Path: o[1], Controller: control.Search})
		if reflect.DeepEqual(run, runs[3]) != same {
			t.Errorf("seed %d, path %d: the same as the fourth of seed 7: %v", o[0], o[1], !same)
		}
	}
	checkMeanReturn(t, s, starts[0], 400, 0.03)
	if stencil := s.Stencil(starts[0]); len(stencil.Branches) != 4 || !scalar.EqualWithinAbs(stencil.Mean[0], starts[0][0], 0.1) {
		t.Errorf("the stencil is %+v", stencil)
	}
	deterministic, err := s.Model.System.(*problem.Problem).WithOverrides(map[string]float64{problem.NoiseScale: 0})
	if err != nil || deterministic.Model.Noise != nil {
		t.Errorf("with no noise: %v", err)
	}
}

func TestCloudsAndDifferencesWithoutNoise(t *testing.T) {
	expected := solveAndReopen(t, "pendulum", control.Options{Vertices: 20_000}).Value.At([]float64{math.Pi, 0})
	for _, method := range []string{"point-cloud", "random-cloud"} {
		s := solveAndReopen(t, "pendulum", control.Options{Method: method, Vertices: 4000})
		finer := solveAndReopen(t, "pendulum", control.Options{Method: method, Vertices: 8000, Workers: 1})
		run := simulate(t, finer, s.Model.Starts[0], control.RunOptions{})
		if run.Outcome != sim.Goal || s.Status.Vertices > 4000 || s.Cloud.VertexCount() < 3900 {
			t.Errorf("%s: %v with %d vertices", method, run.Outcome, s.Status.Vertices)
		}
		checkRelativeError(t, method+": the value", nil, run.Predicted, expected, 0.013) // 8,000 points against a tree of 20,000 vertices
	}
	s := solveAndReopen(t, "car-on-hill", control.Options{Method: "finite-difference", Uniform: []int{201}})
	if run := simulate(t, s, s.Model.Starts[0], control.RunOptions{}); run.Outcome != sim.Exited || !(run.Return >= 0.3) {
		t.Errorf("finite differences: %v with the return %v", run.Outcome, run.Return)
	}
}

func TestQuadrotorLands(t *testing.T) {
	if testing.Short() {
		t.Skip("solves at the default budget")
	}
	s := solveAndReopen(t, "quadrotor", control.Options{})
	x := sim.SampleKronecker(s.Model.UsualBox(), 40)
	var starts [][]float64
	for k := range x.Len() {
		starts = append(starts, x.Point(k, nil))
	}
	runs, err := s.SimulateAll(t.Context(), starts, control.RunOptions{EndpointsOnly: true})
	if err != nil {
		t.Fatal(err)
	}
	if missCount := len(slices.DeleteFunc(runs, func(r *sim.Run) bool { return r.Outcome == sim.Goal })); missCount > 2 {
		t.Errorf("%d of 40 runs miss the pad, expected at most 2", missCount)
	}
}
