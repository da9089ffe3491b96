package methods_test

import (
	"math"
	"strings"
	"testing"

	"bellmesh/control"
	"bellmesh/control/methods"
	"bellmesh/sim"
)

func TestGamesMatchClosedForms(t *testing.T) {
	for _, c := range []struct {
		name        string
		vertexCount int
		tolerance   float64
	}{
		{"discounted", 300, 0.002}, {"undiscounted", 300, 0.003}, {"noise", 300, 0.012}, {"volatility", 300, 0.03}, {"horizon", 2000, 0.015},
		{"terminal", 2000, 0.01}, {"discrete", 2000, 0.03}, {"pursuit", 1000, 0.02}, {"nonseparable", 100, 0.001},
		{"nonseparable-continuous", 100, 0.001}, {"escape", 200, 0.002}, {"free-cycles", 200, 0.001},
		{"evasion", 2000, 0.001}, // large enough for the sweeps to seem stalled
	} {
		t.Run(c.name, func(t *testing.T) {
			game := closedFormGames[c.name]
			s := solveAndReopen(t, game.source, control.Options{Vertices: c.vertexCount})
			states := sampleStates(20, game.bounds...)
			for _, x := range states {
				checkRelativeError(t, "the value", x, s.Value.At(x), game.value(x), c.tolerance)
			}
			if x := states[1]; s.Model.Noise == nil && s.Model.MustTerminate() {
				checkRelativeError(t, "the return", x, simulate(t, s, x, control.RunOptions{}).Return, game.value(x), c.tolerance)
			}
			if c.name == "escape" && !math.IsInf(s.Value.At([]float64{1.2}), 1) {
				t.Errorf("the value at 1.2 is %g, expected +Inf", s.Value.At([]float64{1.2}))
			}
		})
	}
}

// A step that let either player exploit the other's frozen input would leave an error that does not vanish.
func TestGameErrorFallsWithRefinement(t *testing.T) {
	for name, vertexCounts := range map[string][]int{"discounted": {50, 200, 800}, "noise": {50, 200, 800}, "discrete": {400, 4000}} {
		game, previousError := closedFormGames[name], math.Inf(1)
		for _, vertexCount := range vertexCounts {
			s := solveAndReopen(t, game.source, control.Options{Vertices: vertexCount})
			estimate, err := s.LoadValueError(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			var errorSum, estimateSum float64
			for _, x := range sampleStates(50, game.bounds...) {
				errorSum += math.Abs(s.Value.At(x) - game.value(x))
				estimateSum += estimate.At(x)
			}
			if !(errorSum < previousError/2) || !(estimateSum >= errorSum) {
				t.Errorf("%s with %d vertices: the errors add up to %.3g, expected less than half of %.3g and at most their estimate %.3g",
					name, vertexCount, errorSum, previousError, estimateSum)
			}
			previousError = errorSum
		}
	}
}

// The gap sees errors along kinks that a coarser solve does not, so it must enter a game's verdict.
func TestGamesReportTheGapToTheirRuns(t *testing.T) {
	s := solveAndReopen(t, closedFormGames["discrete"].source, control.Options{Vertices: 2000})
	accuracy, err := s.MeasureAccuracy(t.Context(), 0, 2)
	if err != nil {
		t.Fatal(err)
	}
	if gap := accuracy.RunGap; gap == nil || gap.FailedCount > 0 || !(gap.Gap > 0 && gap.Gap < 0.03) || accuracy.GetLargestError() < gap.Gap {
		t.Errorf("the gap is %+v and the largest error %g, expected a gap in (0, 0.03) that the largest error includes", gap, accuracy.GetLargestError())
	}
}

func TestGamePoliciesAndResponses(t *testing.T) {
	s := solveAndReopen(t, closedFormGames["discounted"].source, control.Options{Vertices: 300})
	for _, x := range sampleStates(10, 0.5, 2) {
		u := evaluatePolicy(s, x)
		checkRelativeError(t, "u", x, u[0], -discountedGain*x[0], 0.01)
		checkRelativeError(t, "d", x, u[1], discountedGain*x[0]/4, 0.01)
		// The Hamiltonian is separable, so the worst response to a poor control is the same.
		inputs := sim.BatchOf([]float64{0, -4})
		if err := s.Respond(0, sim.BatchOf(x), inputs); err != nil || inputs[0][0] != 0 {
			t.Fatalf("Respond left u = %g and returned %v, expected 0 and nil", inputs[0][0], err)
		}
		checkRelativeError(t, "the response to u = 0", x, inputs[1][0], discountedGain*x[0]/4, 0.01)
	}

	s = solveAndReopen(t, closedFormGames["nonseparable"].source, control.Options{Vertices: 100})
	inputs := sim.BatchOf([]float64{-1, 1}, []float64{1, -1})
	if err := s.Respond(0, sim.BatchOf([]float64{1}, []float64{1}), inputs); err != nil || inputs[1][0] != -1 || inputs[1][1] != 1 {
		t.Errorf("the responses to u = -1 and 1 are %v with the error %v, expected d = u", inputs[1], err)
	}
}

func TestConstraintsHoldAgainstEveryDisturbance(t *testing.T) {
	for _, source := range []string{formatBrakingGame("values = [-1, 0, 1]", "values = [-0.5, 0.5]"), formatBrakingGame("range = [-1, 1]", "range = [-0.5, 0.5]")} {
		s := solveAndReopen(t, source, control.Options{Vertices: 1500})
		for _, v := range []float64{0.4, 1, 1.5} {
			inside, outside := []float64{1 - v*v - 0.03, v}, []float64{1 - v*v + 0.03, v}
			if math.IsInf(s.Value.At(inside), 0) || !math.IsInf(s.Value.At(outside), 1) {
				t.Errorf("the values at %.3g and %.3g are %g and %g, expected only the second to be +Inf", inside, outside, s.Value.At(inside), s.Value.At(outside))
			}
		}
		if run := simulate(t, s, []float64{-0.05, 1}, control.RunOptions{}); run.Outcome != sim.Timeout {
			t.Errorf("a run from a feasible start has the outcome %v, expected a timeout", run.Outcome)
		}
	}
}

func TestGamesAreRefusedByName(t *testing.T) {
	model := loadModel(t, closedFormGames["nonseparable"].source)
	for _, name := range methods.Names()[1:] {
		if _, err := methods.Solve(t.Context(), model, control.Options{Method: name}); err == nil || !strings.Contains(err.Error(), name+" cannot play") {
			t.Errorf("the method %s returned %v, expected a refusal", name, err)
		}
	}
	if _, err := methods.Solve(t.Context(), model, control.Options{Criterion: "loss"}); err == nil || !strings.Contains(err.Error(), "criterion loss") {
		t.Errorf("the criterion loss returned %v, expected a refusal", err)
	}
}
