package methods_test

import (
	"math"
	"strings"
	"testing"

	"bellmesh/control"
	"bellmesh/control/methods"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

// formatTransfer returns the problem of moving x with the least energy by the time 1. A distance d in the time τ costs d²/τ.
func formatTransfer(controlTable, objectiveKeys string) string {
	return formatState("x", "-1, 2", "u", constrainedEdges) + controlTable + minimizeObjective + "running = 'u^2'\nhorizon = 1\n" + objectiveKeys
}

var transferControl = formatContinuousControl("u", "-3, 3")

func checkInfinite(t *testing.T, s *control.Solution, states ...[]float64) {
	t.Helper()
	for _, x := range states {
		if value := s.Value.At(x); !math.IsInf(value, 1) {
			t.Errorf("the value at %v is %v, expected +Inf", x, value)
		}
	}
}

func simulateGreedy(t *testing.T, s *control.Solution, start ...float64) *sim.Run {
	t.Helper()
	run, err := s.Model.Simulate(t.Context(), start, s.Policy)
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func TestTerminalInequalityOnEachMesh(t *testing.T) {
	// Finite differences diffuse along the time axis too.
	for method, tolerance := range map[string]float64{"adaptive": 0.01, "paper": 0.07, "finite-difference": 0.7, "point-cloud": 0.15} {
		s := solveAndReopen(t, "admissible = 't < 1 or x >= 1'\n"+formatTransfer(transferControl, ""), control.Options{Method: method, Vertices: 4000})
		for _, x := range [][]float64{{0, 0}, {0.5, 0.5}, {-0.5, 0.25}} {
			cost := (1 - x[0]) * (1 - x[0]) / (1 - x[1])
			checkRelativeError(t, method+": the value", x, s.Value.At(x), cost, tolerance)
			checkRelativeError(t, method+": the return", x, simulateGreedy(t, s, x...).Return, cost, tolerance)
		}
		checkInfinite(t, s, []float64{0, 0.8}, []float64{0.99, 1})
	}
}

func TestTerminalEqualities(t *testing.T) {
	s := solveAndReopen(t, formatState("x", "-2, 2", "v", constrainedEdges)+formatState("v", "-3, 3", "u", constrainedEdges)+
		formatContinuousControl("u", "-10, 10")+minimizeObjective+"running = 'u^2'\nhorizon = 1\nterminal = 'x == 0 and v == 0'", control.Options{Vertices: 20_000})
	for _, x := range [][]float64{{1, 0, 0}, {-0.5, -1, 0}, {0.8, -2, 0.3}} {
		remaining := 1 - x[2]
		cost := 12*x[0]*x[0]/math.Pow(remaining, 3) + 12*x[0]*x[1]/(remaining*remaining) + 4*x[1]*x[1]/remaining
		checkRelativeError(t, "the value", x, s.Value.At(x), cost, 0.2)
		run := simulateGreedy(t, s, x...)
		if end := run.States[run.PeriodCount()]; end[2] != 1 || !(s.Model.ComputeTerminalViolation(end) < 0.02) {
			t.Errorf("the run from %v ends at %v", x, end)
		}
	}
	near, far := []float64{0.5, 0, 0.9}, []float64{1.9, 0, 0.9}
	checkInfinite(t, s, near, far)
	estimateError, err := s.LoadErrorField(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if start := []float64{1, 0, 0}; !(estimateError.At(start) >= math.Abs(s.Value.At(start)-12)) || estimateError.At(far) != 0 {
		t.Errorf("the estimated errors are %v at %v and %v at %v", estimateError.At(start), start, estimateError.At(far), far)
	}
	if a, b := s.Heuristic.At(near), s.Heuristic.At(far); !(a < b) || math.IsInf(b, 0) {
		t.Errorf("the heuristic is %v at %v and %v at %v, expected finite and increasing", a, near, b, far)
	}
}

func TestTerminalPenaltyIgnoresPayoffScales(t *testing.T) {
	start := []float64{0, 0}
	for _, c := range []struct {
		name, source string
		offset       float64
	}{
		{"wide control", formatTransfer(formatContinuousControl("u", "-30, 30"), "terminal = 'x == 1'"), 0},
		{"offset", formatTransfer(transferControl, "terminal = 'x == 1'\nfinal = 100"), 100},
		{"reward for missing", formatTransfer(transferControl, "terminal = 'x >= 1'\nfinal = '10*x'"), 10},
		{"levels", formatTransfer(transferControl+"levels = 7\n", "terminal = 'x >= 1'"), 0},
	} {
		s := solveAndReopen(t, c.source, control.Options{Vertices: 4000})
		checkRelativeError(t, c.name+": the value less its offset", start, s.Value.At(start)-c.offset, 1, 0.05)
	}
}

func TestCostlyGoalIsPreferredToMissingTerminal(t *testing.T) {
	s := solveAndReopen(t, formatTransfer(formatContinuousControl("u", "-1, 1"), "terminal = 'x >= 1.5'\n[[goal]]\nwhen = 'x < -0.5'\nvalue = 1e4"), control.Options{Vertices: 4000})
	start := []float64{0, 0}
	checkRelativeError(t, "the value", start, s.Value.At(start), 1e4+0.25, 0.05)
	checkRelativeError(t, "the return", start, simulateGreedy(t, s, start...).Return, 1e4+0.25, 1e-4)
}

func TestTerminalOnANoiselessStateOfANoisyProblem(t *testing.T) {
	s := solveAndReopen(t, formatState("y", "-1, 1", "-y", "edge = 'clamp'\nnoise = [0.2]")+formatTransfer(transferControl, "terminal = 'x >= 1'"), control.Options{Vertices: 8000})
	start := []float64{0, 0, 0}
	checkRelativeError(t, "the value", start, s.Value.At(start), 1, 0.01)
	checkRelativeError(t, "the return", start, simulateGreedy(t, s, start...).Return, 1, 0.01)
	checkInfinite(t, s, []float64{0, 0, 0.9})
}

// transferSystem is the problem of formatTransfer with the terminal condition x = 1, as a Go system.
type transferSystem struct{}

func (transferSystem) Spec() sim.Spec {
	return sim.Spec{
		States: []sim.State{
			{Name: "x", Range: sim.Interval{Lo: -1, Hi: 2}, Edges: [2]sim.Edge{sim.Clamp, sim.Clamp}},
			{Name: "t", Range: sim.Interval{Hi: 1}, Edges: [2]sim.Edge{sim.Clamp, sim.Deadline}},
		},
		Controls: []sim.Control{{Name: "u", Range: &sim.Interval{Lo: -3, Hi: 3}}},
		Actions:  [][]float64{{-3}, {0}, {3}},
		Sense:    sim.Minimize,
		Terminal: []sim.TerminalCondition{{Residual: func(x []float64) float64 { return x[0] - 1 }, IsEquality: true}},
	}
}

func (transferSystem) Rates(_, u, dx sim.Batch, running []float64) {
	for k, speed := range u[0] {
		dx[0][k] = speed
		dx[1][k] = 1
		running[k] = speed * speed
	}
}

func (transferSystem) ExitPayoff([]float64) float64 { return 0 }

func TestTerminalOfAGoSystem(t *testing.T) {
	m, err := sim.NewModel(transferSystem{})
	if err != nil {
		t.Fatal(err)
	}
	if c := m.SmoothForm().Horizon.Constraints; c.EqualityCount != 1 || c.OutputCount() != 1 || m.Terminal[0].Span != 3 {
		t.Errorf("%d equalities of %d constraints, with the span %v; expected 1, 1 and 3", c.EqualityCount, c.OutputCount(), m.Terminal[0].Span)
	}
	s, err := methods.Solve(t.Context(), m, control.Options{Vertices: 4000})
	if err != nil {
		t.Fatal(err)
	}
	start := []float64{0, 0}
	checkRelativeError(t, "the value", start, s.Value.At(start), 1, 0.05)
	checkInfinite(t, s, []float64{2, 0.8})
}

func TestTrainingMethodsRefuseTerminal(t *testing.T) {
	p, err := problem.Parse("test.toml", []byte(formatTransfer(transferControl, "terminal = 'x == 1'")), nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, method := range methods.Names() {
		if !methods.LookupTraits(method).UsesTraining {
			continue
		}
		if _, err := methods.Solve(t.Context(), p.Model, control.Options{Method: method}); err == nil || !strings.Contains(err.Error(), `terminal condition "x == 1"`) {
			t.Errorf("%s: error %v, expected a refusal of the terminal condition", method, err)
		}
	}
}

func TestSolutionWithoutViolationsOpensWithARemark(t *testing.T) {
	s := solveAndReopen(t, formatTransfer(transferControl, "terminal = 'x == 1'"), control.Options{Vertices: 500})
	delete(s.Data, "penalty")
	if _, err := methods.Restore(s.Method, s.Model, s.Mesh, s.Data, s.Status); err == nil {
		t.Error(`no error without the array "penalty"`)
	}
	delete(s.Data, "violation")
	outdated, err := methods.Restore(s.Method, s.Model, s.Mesh, s.Data, s.Status)
	if err != nil {
		t.Fatal(err)
	}
	if outdated.Status.Converged || !strings.Contains(outdated.Status.Remark, "ignores the terminal condition") {
		t.Errorf("status %+v, expected a remark and no convergence", outdated.Status)
	}
}

func TestNarrowTerminalBandActsAsAnEquality(t *testing.T) {
	s := solveAndReopen(t, formatState("x", "-0.1, '1/9'", "v", constrainedEdges)+formatState("v", "-1.5, 1.5", "u", constrainedEdges)+
		formatContinuousControl("u", "-10, 10")+minimizeObjective+"running = 'u^2/2'\nhorizon = 1\nterminal = 'abs(x) <= 1e-4 and -1.001 <= v <= -0.999'\n[run]\nstarts = [[0, 1]]",
		control.Options{Vertices: 15_000})
	start := []float64{0, 1, 0}
	checkRelativeError(t, "the Bryson-Denham value", start, s.Value.At(start), 4, 0.4)
}
