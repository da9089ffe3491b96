package methods_test

import (
	"math"
	"slices"
	"testing"

	"bellmesh/control"
	"bellmesh/sim"
)

// knownValue is a problem with a closed form, and a small vertex budget for it.
type knownValue struct {
	name, source string
	vertexCount  int
	optimum      func(x []float64) float64
}

const noControl = "[[control]]\nname = 'u'\nvalues = [0]\n"

var (
	scalarRiccati  = math.Sqrt(1.0625) - 0.25
	noisyRegulator = formatState("x", "-4, 4", "u", clampedEdges+"noise = [0.5]") + formatContinuousControl("u", "-5, 5") + minimizeObjective + "running = 'x^2 + u^2'\n"
	exitTime       = noControl + minimizeObjective + "running = 1\nexit = 0\n"
)

var deterministicValues = []knownValue{
	{"minimum time", "double-integrator", 20_000, computeMinimumTime},
	{"continuous control", doubleIntegrator + "discount = 0.5", 3000, stationaryRiccati.computeCost},
	{"horizon", formatState("x", "-2, 2", "u", "usual = [-1, 1]") + formatContinuousControl("u", "-3, 3") + minimizeObjective + "running = 'x^2 + u^2'\nexit = 20\nfinal = 0\nhorizon = 1", 2000,
		func(x []float64) float64 { return math.Tanh(1) * x[0] * x[0] }},
	// At the time τ before a run comes to rest on its edge, x = 2(τ − 1 + e^(−τ)) and V′ = 1 − 2e^(−τ).
	{"constraint", formatState("x", "0, 2", "u", constrainedEdges) + formatContinuousControl("u", "-3, 3") + minimizeObjective + "discount = 1\nrunning = 'x + (u + 1)^2/2'", 300,
		func(x []float64) float64 {
			tau := 2.0
			for range 50 { // Newton's method
				tau += (tau - 1 + math.Exp(-tau) - x[0]/2) / math.Expm1(-tau)
			}
			slope := 1 - 2*math.Exp(-tau)
			return x[0] - slope - slope*slope/2
		}},
	{"no control", formatState("x", "-2, 2", "-0.2*x + y", "usual = [-1, 1]") + formatState("y", "-2, 2", "-x - 0.2*y", "usual = [-1, 1]") + noControl + minimizeObjective + "running = 'x^2 + y^2'\nexit = 5\ndiscount = 0.1", 3000,
		func(x []float64) float64 { return (x[0]*x[0] + x[1]*x[1]) / 0.5 }},
}

var noisyValues = []knownValue{
	{"noisy line", noisyRegulator + "discount = 0.5", 300, func(x []float64) float64 { return scalarRiccati * (x[0]*x[0] + 0.5) }},
	{"noisy horizon", noisyRegulator + "horizon = 1", 3000, func(x []float64) float64 { return math.Tanh(1)*x[0]*x[0] + math.Log(math.Cosh(1))/4 }},
	{"noisy plane", "noisy-regulator", 3000, func(x []float64) float64 {
		p := stationaryRiccati
		return p.computeCost(x) + (p.computeCost([]float64{0.1, 0.3})+p.computeCost([]float64{0.1, 0.1}))/0.5
	}},
	{"exit from a line", formatState("x", "-1, 1", "u", "noise = [1]") + exitTime, 900, func(x []float64) float64 { return 1 - x[0]*x[0] }},
	{"exit from a disc", formatState("x", "-1.2, 1.2", "u", "noise = [1]") + formatState("y", "-1.2, 1.2", "0", "noise = [0, 1]") + exitTime + "[[goal]]\nwhen = 'hypot(x, y) >= 1'\nvalue = 0", 3000,
		func(x []float64) float64 { return (1 - x[0]*x[0] - x[1]*x[1]) / 2 }},
	// V″/2 − |V′| + 1 = 0 with V′(0) = 0 and V(±1) = 0.
	{"noisy bang-bang", formatState("x", "-1, 1", "u", "noise = [1]") + "[[control]]\nname = 'u'\nvalues = [-1, 1]\n" + minimizeObjective + "running = 1\nexit = 0", 900,
		func(x []float64) float64 { return 1 - math.Abs(x[0]) + (math.Exp(-2)-math.Exp(-2*math.Abs(x[0])))/2 }},
	// Merton's investor in the logarithm of wealth, with a range that no run comes near the ends of.
	{"controlled noise", formatState("y", "-12, 6", "0.02 + 0.04*p - c - 0.02*p^2", "edge = 'clamp'\nusual = [1, 2]\nnoise = ['0.2*p']") + formatContinuousControl("p", "0, 2") + formatContinuousControl("c", "0.001, 0.1") +
		"[objective]\nsense = 'maximize'\ndiscount = 0.08\nrunning = '-exp(-y)/c'", 400, func(x []float64) float64 { return -math.Exp(-x[0]) / (0.055 * 0.055) }},
	// The error changes sign: the Ornstein-Uhlenbeck process with the value cos 3x.
	{"noisy wave", formatState("x", "-4, 4", "-x", clampedEdges+"noise = [0.3]") + noControl + minimizeObjective + "discount = 1\nrunning = '1.405*cos(3*x) - 3*x*sin(3*x)'", 900,
		func(x []float64) float64 { return math.Cos(3 * x[0]) }},
}

// measureEstimate returns the fraction of usual starts at which the estimated error covers the true one, and the means of both.
func measureEstimate(t *testing.T, s *control.Solution, optimum func([]float64) float64) (coverage, meanEstimate, meanError float64) {
	t.Helper()
	var starts [][]float64
	for _, x := range sim.SampleKroneckerFrom(s.Model.UsualBox(), 1000, 100).Points() {
		if s.Model.FindRegion(x) < 0 {
			starts = append(starts, x)
		}
	}
	result, err := s.Query(t.Context(), sim.BatchOf(starts...), control.QueryOptions{Evaluation: control.EvaluateMesh})
	if err != nil {
		t.Fatal(err)
	}
	weight := 1 / float64(len(starts))
	for k, x := range starts {
		trueError := math.Abs(result.Values[k] - optimum(x))
		if trueError <= result.ValueErrors[k] {
			coverage += weight
		}
		meanEstimate += weight * result.ValueErrors[k]
		meanError += weight * trueError
	}
	return coverage, meanEstimate, meanError
}

func TestValueErrorCoversClosedForms(t *testing.T) {
	for _, c := range slices.Concat(deterministicValues, noisyValues) {
		s := solveAndReopen(t, c.source, control.Options{Vertices: c.vertexCount})
		coverage, meanEstimate, meanError := measureEstimate(t, s, c.optimum)
		t.Logf("%s: the mean error is %.2g; the estimate is %.1f times that, and covers %.0f%%", c.name, meanError, meanEstimate/meanError, 100*coverage)
		// Where a diffusion's error is of second order, it soon falls below the solver's tolerance, which the estimate includes.
		isNegligible := s.Model.Noise != nil && meanEstimate < 6e-4
		if !(coverage >= 0.9 && (meanEstimate <= 5*meanError || isNegligible)) {
			t.Errorf("%s: the estimate covers %.0f%% of the starts and is %.1f times the error, expected at least 90%% and at most 5", c.name, 100*coverage, meanEstimate/meanError)
		}
	}
}
