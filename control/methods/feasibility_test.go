package methods_test

import (
	"math"
	"testing"

	"bellmesh/control"
	"bellmesh/sim"
)

const (
	threeLevelControl = "[[control]]\nname = 'u'\nvalues = [-1, 0, 1]\n"
	reflectingEdges   = "edge = 'clamp'"
)

// boundaryCase is a problem whose feasible set has a boundary in closed form.
type boundaryCase struct {
	name, source string
	vertexCount  int
	// getState returns a state at a distance inside the boundary, for two parameters from 0 to 1.
	getState func(a, b, distance float64) []float64
	// The bounds on the mean and on the largest error of the boundary.
	maxBias, maxError float64
}

var (
	wallsCase = boundaryCase{
		name: "walls", vertexCount: 4000, maxBias: 0.0006, maxError: 0.002,
		source: "admissible = 'abs(x) <= 1'\n" + formatState("x", "-1.3, 1.2", "v", constrainedEdges) + formatState("v", "-2.5, 2.3", "u", constrainedEdges) +
			threeLevelControl + minimizeObjective + "discount = 0.5\nrunning = '(x - 1)^2'\n[run]\nlimit = 3",
		getState: func(a, _, distance float64) []float64 { return []float64{1 - (0.5+a)*(0.5+a)/2 - distance, 0.5 + a} },
	}
	// The boundary is the stable manifold of a saddle, where the margin jumps.
	saddleCase = boundaryCase{
		name: "saddle", vertexCount: 3000, maxBias: 0.02, maxError: 0.06,
		source: formatState("x", "-3, 3", "v", constrainedEdges) + formatState("v", "-3, 3", "x + u", constrainedEdges) +
			threeLevelControl + minimizeObjective + "discount = 0.5\nrunning = '(x - 2)^2'\n[run]\nlimit = 6",
		getState: func(a, _, distance float64) []float64 { return []float64{2 - 2*a - distance, 2*a - 1} },
	}
	// Every run ends on the constraint h ≥ 0, so none has a positive margin.
	landingCase = boundaryCase{
		name: "landing", vertexCount: 3000, maxBias: 0.015, maxError: 0.03,
		source: formatState("h", "0, 5", "-1", constrainedEdges) + formatState("y", "-4, 4.3", "0.6*u", constrainedEdges) +
			threeLevelControl + minimizeObjective + "running = '(y - 3)^2'\n[[goal]]\nwhen = 'h <= 0 and abs(y) < 0.5'\nvalue = 0",
		getState: func(a, _, distance float64) []float64 { return []float64{1 + 3*a, 1.1 + 1.8*a - distance} },
	}
	// Every run ends at rest on the edge v = 0.
	brakingCase = boundaryCase{
		name: "braking", vertexCount: 4000, maxBias: 0.004, maxError: 0.015,
		source: formatState("x", "0, 50", "v", constrainedEdges) + formatState("v", "0, 40", "a", constrainedEdges) +
			"[[control]]\nname = 'a'\nvalues = [-5, 0, 2]\n" + minimizeObjective + "discount = 0.1\nrunning = 'a^2'",
		getState: func(a, _, distance float64) []float64 {
			return []float64{50 - (5+15*a)*(5+15*a)/10 - distance, 5 + 15*a}
		},
	}
)

// measureBoundaryErrors returns the mean and the largest distance from the true boundary to the solution's.
func measureBoundaryErrors(s *control.Solution, c boundaryCase) (bias, largest float64) {
	const lineCount = 100
	for _, p := range sampleStates(lineCount, 0, 1, 0, 1) {
		outside, inside := -4*c.maxError, 4*c.maxError
		for range 20 {
			if middle := (outside + inside) / 2; math.IsInf(s.Value.At(c.getState(p[0], p[1], middle)), 0) {
				outside = middle
			} else {
				inside = middle
			}
		}
		bias += inside / lineCount
		largest = max(largest, math.Abs(inside))
	}
	return bias, largest
}

func TestBoundaryOfTheFeasibleSet(t *testing.T) {
	for _, c := range []boundaryCase{wallsCase, saddleCase, landingCase, brakingCase, {
		// A car turns away from the unit disc if its turning circle's center is at least 2 from the origin.
		name: "dubins", vertexCount: 25_000, maxBias: 0.015, maxError: 0.13,
		source: "admissible = 'hypot(x, y) >= 1'\n" + formatState("x", "-3, 3", "cos(a)", "") + formatState("y", "-3, 3", "sin(a)", "") +
			formatState("a", "'-pi', 'pi'", "u", "edge = 'wrap'") + threeLevelControl + minimizeObjective + "discount = 0.5\nrunning = 1\nexit = 2",
		getState: func(a, b, distance float64) []float64 {
			radius, angle := math.Sqrt(math.Sin(b)*math.Sin(b)+3)-math.Sin(b)+distance, 2*math.Pi*a
			return []float64{radius * math.Cos(angle), radius * math.Sin(angle), math.Remainder(angle+math.Pi+b, 2*math.Pi)}
		},
	}, {
		// No control opposes the diffusion of interpolation, for ever.
		name: "oscillator", vertexCount: 3000, maxBias: 0.001, maxError: 0.004,
		source: "admissible = 'x <= 1'\n" + formatState("x", "-2, 2", "v", constrainedEdges) + formatState("v", "-2, 2", "-x", constrainedEdges) +
			"[[control]]\nname = 'u'\nvalues = [0, 1]\n" + minimizeObjective + "discount = 0.5\nrunning = 'x^2 + u'",
		getState: func(a, _, distance float64) []float64 {
			return []float64{(1 - distance) * math.Cos(1+4*a), (1 - distance) * math.Sin(1+4*a)}
		},
	}} {
		bias, largest := measureBoundaryErrors(solveAndReopen(t, c.source, control.Options{Vertices: c.vertexCount}), c)
		if !(math.Abs(bias) <= c.maxBias && largest <= c.maxError) {
			t.Errorf("%s: the boundary is %.3g inside on average and off by up to %.3g, expected at most %v and %v", c.name, bias, largest, c.maxBias, c.maxError)
		}
	}
}

func TestSmoothBoundaryConvergesToSecondOrder(t *testing.T) {
	c := wallsCase
	c.maxError = 0.05
	_, coarse := measureBoundaryErrors(solveAndReopen(t, c.source, control.Options{Uniform: []int{33, 33}}), c)
	_, fine := measureBoundaryErrors(solveAndReopen(t, c.source, control.Options{Uniform: []int{129, 129}}), c)
	if !(fine < coarse/8) {
		t.Errorf("a quarter of the cell size takes the error from %.3g to %.3g, expected a factor above 8", coarse, fine)
	}
}

// Each problem rewards its runs for following the boundary.
func TestRunsFromFeasibleStartsStayFeasible(t *testing.T) {
	for _, c := range []boundaryCase{wallsCase, saddleCase, landingCase} {
		s := solveAndReopen(t, c.source, control.Options{Vertices: c.vertexCount})
		var starts [][]float64
		for _, p := range sampleStates(60, 0, 1, 0, 2*c.maxError) {
			starts = append(starts, c.getState(p[0], 0, p[1]))
		}
		for controller, count := range map[control.Controller]int{control.Greedy: len(starts), control.Search: 2} {
			runs, err := s.SimulateAll(t.Context(), starts[:count], control.RunOptions{Controller: controller, Preview: true, Evaluation: control.EvaluateMesh, EndpointsOnly: true})
			if err != nil {
				t.Fatal(err)
			}
			for _, run := range runs {
				if run.Outcome == sim.Infeasible {
					t.Errorf("%s: the %s run from %.4g is infeasible", c.name, controller, run.States[0])
				}
			}
		}
	}
}

// The optimal run coasts to the boundary and brakes along it, where the chain must not gain by the weight that moves inwards.
func TestValueBesideTheBoundary(t *testing.T) {
	s := solveAndReopen(t, brakingCase.source, control.Options{Vertices: 8000})
	for _, p := range sampleStates(20, 0.3, 1, 0.5, 3) {
		x := brakingCase.getState(p[0], 0, p[1])
		checkRelativeError(t, "the value", x, s.Value.At(x), -250*math.Exp(-0.1*p[1]/x[1])*math.Expm1(-0.02*x[1]), 0.02)
	}
}

// No sample of the control's range is 0, and the payoff rewards speed up to the wall. The optimal run accelerates, brakes
// along the boundary, and rests in the corner of two constraining edges.
func TestContinuousControlRestsAtAWall(t *testing.T) {
	source := formatState("x", "0, 50", "v", constrainedEdges) + formatState("v", "0, 40", "a", constrainedEdges) +
		formatContinuousControl("a", "-5, 2") + "[objective]\nsense = 'maximize'\ndiscount = 0.1\nrunning = 'v'\n[run]\nlimit = 30"
	for _, vertexCount := range []int{1500, 6000} {
		s := solveAndReopen(t, source, control.Options{Vertices: vertexCount})
		for _, x := range [][]float64{{10, 0}, {35, 0}} {
			peakSpeed := math.Sqrt((50 - x[0]) / 0.35)
			switchDiscount, stopDiscount := math.Exp(-0.05*peakSpeed), math.Exp(-0.07*peakSpeed)
			expected := 100 * (2*(1-switchDiscount) - 5*(switchDiscount-stopDiscount))
			checkRelativeError(t, "the value", x, s.Value.At(x), expected, 0.02)
			run, err := s.Simulate(t.Context(), x, control.RunOptions{Controller: control.Greedy, Evaluation: control.EvaluateMesh})
			if err != nil {
				t.Fatal(err)
			}
			checkRelativeError(t, "the return", x, run.Return, expected, 0.03)
		}
		if value := s.Value.At([]float64{50, 0.5}); !math.IsInf(value, -1) {
			t.Errorf("the value at the wall with the speed 0.5 is %v, expected -Inf", value)
		}
	}
}

// valueCheck is the value at a state, within a relative tolerance.
type valueCheck struct {
	state            []float64
	value, tolerance float64
}

func checkValues(t *testing.T, name string, s *control.Solution, checks []valueCheck) {
	t.Helper()
	for _, c := range checks {
		if value := s.Value.At(c.state); !math.IsInf(c.value, 0) {
			checkRelativeError(t, name+": the value", c.state, value, c.value, c.tolerance)
		} else if value != c.value {
			t.Errorf("%s: the value at %v is %v, expected %v", name, c.state, value, c.value)
		}
	}
}

// In all but the first two problems every admissible run costs 1/β = 2.
func TestFeasibleSetIsFoundAtAnyScale(t *testing.T) {
	const constantCost = minimizeObjective + "discount = 0.5\nrunning = 1\n"
	infinite := math.Inf(1)
	wealth, _, savingsValue := computeSavingsOptimum(20)
	for name, c := range map[string]struct {
		source string
		checks []valueCheck
	}{
		// Full control reaches 0 from 0.5 at t = ln 2. No vertex of the first mesh is feasible.
		"small set": {formatState("x", "-100, 130", "x + u", constrainedEdges) + threeLevelControl + minimizeObjective + "discount = 0.5\nrunning = 'x^2'",
			[]valueCheck{{[]float64{0.5}, 0.0621, 0.01}, {[]float64{1.005}, infinite, 0}, {[]float64{-1.005}, infinite, 0}}},
		// Above 100, the interest exceeds what can be consumed.
		"wide savings": {formatState("w", "0, 300", "1 + 0.02*w - c", constrainedEdges) + formatContinuousControl("c", "0.05, 3") + "[objective]\nsense = 'maximize'\ndiscount = 0.08\nrunning = '-1/c'",
			[]valueCheck{{[]float64{wealth}, savingsValue, 0.002}, {[]float64{0}, -12.5, 0.001}, {[]float64{99}, -1 / 0.24, 0.002}, {[]float64{101}, -infinite, 0}}},
		"small disc": {"admissible = 'hypot(x - 3.3, y - 1.2) <= 0.05'\n" + formatState("x", "-20, 20", "u", constrainedEdges) + formatState("y", "-20, 20", "0", constrainedEdges) + threeLevelControl + constantCost,
			[]valueCheck{{[]float64{3.3, 1.2}, 2, 1e-4}, {[]float64{3.33, 1.17}, 2, 1e-4}}},
		"decay towards a region": {"admissible = 'x >= 0'\n" + formatState("x", "-0.37, 5", "-x*(2 + u)", constrainedEdges) + threeLevelControl + constantCost,
			[]valueCheck{{[]float64{0}, 2, 1e-4}, {[]float64{4}, 2, 1e-4}}},
		"rest on an edge": {formatState("x", "0, 1", "v", constrainedEdges) + formatState("v", "-1, 1.37", "u", constrainedEdges) + threeLevelControl + constantCost,
			[]valueCheck{{[]float64{0, 0}, 2, 1e-4}, {[]float64{1, 0}, 2, 1e-4}, {[]float64{1, -0.5}, 2, 1e-4}, {[]float64{1, 0.1}, infinite, 0}}},
	} {
		checkValues(t, name, solveAndReopen(t, c.source, control.Options{Vertices: 1500}), c.checks)
	}
}

// The noise is far too weak for any row's branches to outrun the control.
func TestNoiseThatCanViolateMakesTheValueInfinite(t *testing.T) {
	const constantCost = minimizeObjective + "discount = 0.5\nrunning = 1\n"
	infinite := math.Inf(1)
	for name, c := range map[string]struct {
		source string
		checks []valueCheck
	}{
		"region": {"admissible = 'x >= 0.13'\n" + formatState("x", "0, 5", "u", reflectingEdges+"\nnoise = [0.01]") + threeLevelControl + constantCost,
			[]valueCheck{{[]float64{5}, infinite, 0}}},
		"through the speed": {formatState("x", "-1, 1", "v", constrainedEdges) + formatState("v", "-2, 2", "u", reflectingEdges+"\nnoise = [0.01]") + threeLevelControl + constantCost,
			[]valueCheck{{[]float64{0, 0}, infinite, 0}}},
		"until past a disc": {"admissible = 'hypot(x, y) >= 1'\n" + formatState("x", "-3, 3", "1 + u/2", reflectingEdges) + formatState("y", "-3, 3", "0", reflectingEdges+"\nnoise = [0.01]") + threeLevelControl + constantCost,
			[]valueCheck{{[]float64{0.9, 2.5}, infinite, 0}, {[]float64{1.1, 0}, 2, 1e-3}}},
		"vanishing at the boundary": {"admissible = 'x >= 1'\n" + formatState("x", "0.3, 5", "u*(x - 1)", reflectingEdges+"\nnoise = ['0.3*(x - 1)']") + threeLevelControl + constantCost,
			[]valueCheck{{[]float64{1.01}, 2, 1e-3}, {[]float64{5}, 2, 1e-3}}},
		"silenced by the control": {"admissible = 'x >= 1'\n" + formatState("x", "0.3, 5", "0.1*u", reflectingEdges+"\nnoise = ['0.3*u']") + threeLevelControl + constantCost,
			[]valueCheck{{[]float64{1}, 2, 1e-3}, {[]float64{5}, 2, 1e-3}}},
		// The least income, 0.6, less the least consumption, 0.1, pays the interest on a debt of 5.
		"natural borrowing limit": {formatState("a", "-10, 10", "y + 0.1*a - 0.6 - u/2", "edge = ['constrain', 'clamp']") + formatState("y", "0.6, 1.5", "0.5*(1 - y)", reflectingEdges+"\nnoise = [0.05]") + threeLevelControl + constantCost,
			[]valueCheck{{[]float64{-5.2, 1.5}, infinite, 0}, {[]float64{-4.7, 0.6}, 2, 1e-3}}},
	} {
		checkValues(t, name, solveAndReopen(t, c.source, control.Options{Vertices: 1500}), c.checks)
	}
}

// Income falls within a period, so a household without assets must consume less than it earns.
func TestNoisyRunsRespectABorrowingLimit(t *testing.T) {
	rest := formatState("y", "0.5, 1.5", "0.1*(1 - y)", reflectingEdges+"\nnoise = [0.07]") + formatContinuousControl("c", "0.1, 4") +
		"[objective]\nsense = 'maximize'\ndiscount = 0.05\nrunning = '-1/c'\n[run]\nlimit = 5\nperiod = 0.02"
	for name, source := range map[string]string{
		"edge":   formatState("a", "0, 20", "y + 0.03*a - c", constrainedEdges) + rest,
		"region": "admissible = 'a >= 0'\n" + formatState("a", "-1.3, 20", "y + 0.03*a - c", reflectingEdges) + rest,
	} {
		s := solveAndReopen(t, source, control.Options{Vertices: 1500})
		checkValues(t, name, s, []valueCheck{{[]float64{0, 0.7}, -22.965, 0.015}}) // by upwind differences on 800 × 81 points
		runs, err := s.SimulateAll(t.Context(), sampleStates(30, 0, 0.01, 0.5, 0.7), control.RunOptions{})
		if err != nil {
			t.Fatal(err)
		}
		for _, run := range runs {
			meanIncome := 0.0
			for _, x := range run.States {
				meanIncome += x[1] / float64(len(run.States))
			}
			// Consuming the income throughout gives about this return, which the guard must not cost much of.
			checkRelativeError(t, name+": the return", run.States[0], run.Return, math.Expm1(-0.25)/0.05/meanIncome, 0.1)
		}
	}
}
