package policy

import (
	"context"
	"errors"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/control"
	"bellmesh/control/trained"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func loadBuiltin(name string) *sim.Model { return must(problem.Load(name, nil)).Model }

// newIntegratorModel returns dx/dt = u with horizon 1, with additional TOML keys for its state and its objective.
func newIntegratorModel(t *testing.T, state, objective string) *sim.Model {
	path := filepath.Join(t.TempDir(), "line.toml")
	text := "[[state]]\nname = 'x'\nrange = [-3, 3]\nusual = [-1, 1]\nrate = 'u'\n" + state +
		"\n[[control]]\nname = 'u'\nrange = [-2, 2]\n[objective]\nsense = 'minimize'\nhorizon = 1\n" + objective
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return must(problem.Load(path, nil)).Model
}

func TestLearnsKnownOptimum(t *testing.T) {
	// The optimal control is the constant −x/2, with cost x²/2.
	m := newIntegratorModel(t, "edge = 'clamp'", "running = 'u^2'\nfinal = 'x^2'")
	for _, variant := range []string{Pathwise, Likelihood} {
		s := must(Solve(t.Context(), m, control.Options{Variant: variant, Samples: 400_000, Vertices: 300}))
		run := must(s.Simulate(t.Context(), []float64{0.8}, control.RunOptions{}))
		// The largest errors over four seeds are 0.006 and 0.058.
		if !scalar.EqualWithinAbs(run.Return, 0.32, 0.012) || !scalar.EqualWithinAbs(run.Predicted, 0.32, 0.12) || s.Status.Remark != "" {
			t.Errorf("%s: the cost is %v and the value %v, expected 0.32; %q", variant, run.Return, run.Predicted, s.Status.Remark)
		}
	}
}

func TestCalibrationSelectsEstimator(t *testing.T) {
	const clamp = "edge = 'clamp'\n"
	for name, c := range map[string]struct {
		model  *sim.Model
		reason string
	}{
		"smooth":       {newIntegratorModel(t, clamp, "running = 'sin(5*x)*u'\nfinal = 'exp(3*x)'"), ""},
		"kinks":        {newIntegratorModel(t, clamp, "running = 'abs(x)'\nfinal = 'max(x, 0)'"), ""},
		"far exits":    {newIntegratorModel(t, "", "exit = 9\nfinal = 'x^2'"), ""},
		"final jump":   {newIntegratorModel(t, clamp, "final = 'x^2 + (x > 0.3)/10'"), reasonDiscontinuity},
		"running jump": {newIntegratorModel(t, clamp, "running = 'abs(x) < 0.2'\nfinal = 'x^2'"), reasonDiscontinuity},
		"noise":        {newIntegratorModel(t, clamp+"noise = [0.1]", "final = 'x^2'"), reasonNoise},
		"goal":         {newIntegratorModel(t, clamp, "final = 'x^2'\n[[goal]]\nwhen = 'x > 2'\nvalue = 0"), reasonEarlyExit},
		"constraint":   {loadBuiltin("epidemic"), reasonEarlyExit},
		"no horizon":   {loadBuiltin("car-on-hill"), reasonNoHorizon},
	} {
		o := control.Options{Samples: 40_000, Vertices: 100}
		remark := must(Solve(t.Context(), c.model, o)).Status.Remark
		if (remark == "") != (c.reason == "") || !strings.Contains(remark, c.reason) {
			t.Errorf("%s: the remark is %q, expected %q", name, remark, c.reason)
		}
		o.Variant = Pathwise
		if c.reason != "" {
			if _, err := Solve(t.Context(), c.model, o); err == nil || !strings.Contains(err.Error(), c.reason) {
				t.Errorf("%s: the pathwise variant gives error %v, expected %q", name, err, c.reason)
			}
		}
	}
}

func TestPendulumSwingUp(t *testing.T) {
	m := loadBuiltin("pendulum")
	s := must(Solve(t.Context(), m, control.Options{Samples: 800_000}))
	const n = 20
	starts := sim.SampleKronecker(m.UsualBox(), n)
	goals := 0
	for k := range n {
		if must(s.Simulate(t.Context(), starts.Point(k, nil), control.RunOptions{})).Outcome == sim.Goal {
			goals++
		}
	}
	if goals < n*2/3 {
		t.Errorf("%d of %d runs reach the goal, expected at least %d", goals, n, n*2/3)
	}
}

func TestBuiltinsRespectSmallBudgets(t *testing.T) {
	for _, b := range problem.Builtins() {
		m := loadBuiltin(b.Name)
		if m.HasOpponent() || m.IsHybrid() { // the method refuses these
			continue
		}
		for _, samples := range []int{minSamples, 8000} {
			s := must(Solve(t.Context(), m, control.Options{Samples: samples, Vertices: 100}))
			x := sim.SampleKronecker(m.Box(), 70)
			u := sim.NewBatch(len(m.Controls), 70)
			values := make([]float64, 70)
			s.Policy(x, u)
			s.Value(x, values)
			if st := s.Status; st.Samples > samples || st.Vertices > 100 || st.Stopped != "sample budget" ||
				!trained.AllBounded(slices.Concat(u...)...) || slices.ContainsFunc(values, math.IsNaN) {
				t.Errorf("%s with %d samples: status %+v; expected the budgets to hold, finite controls and no NaN value", b.Name, samples, st)
			}
		}
	}
}

func TestControlsAreAdmissible(t *testing.T) {
	// The admissible set of w has two intervals, and their mean is inadmissible.
	m := newIntegratorModel(t, "edge = 'clamp'\n[[control]]\nname = 'w'\nrange = [-1, 1]\nadmissible = 'abs(w) >= 0.5 + x/10'", "final = 'x^2'")
	s := must(Solve(t.Context(), m, control.Options{Samples: 20_000, Vertices: 100}))
	x := sim.SampleKronecker(m.Box(), 100)
	u := sim.NewBatch(2, 100)
	s.Policy(x, u)
	for k := range 100 {
		if !m.IsAdmissible(x.Point(k, nil), u.Point(k, nil)) {
			t.Fatalf("u = %v at x = %v, expected an admissible control", u.Point(k, nil), x.Point(k, nil))
		}
	}
	if s.Status.Remark != "" {
		t.Errorf("the remark is %q, expected none", s.Status.Remark)
	}
}

func TestRoundsWorkersAndResume(t *testing.T) {
	m := loadBuiltin("reaching")
	var published []*control.Solution
	o := control.Options{Samples: 150_000, Vertices: 200, Workers: 1, Publish: func(s *control.Solution) { published = append(published, s) }}
	first := must(Solve(t.Context(), m, o))
	if n := len(published); n < 10 || n > roundCount+1 || published[n-1] != first || published[n-2].Status.Stopped != "" {
		t.Errorf("%d rounds, expected 10 to %d, with only the last one stopped", n, roundCount+1)
	}
	o.Workers = 3
	if other := must(Solve(t.Context(), m, o)); !slices.Equal(first.Data["policy"].([]float64), other.Data["policy"].([]float64)) {
		t.Error("expected the same policy for 1 and 3 workers")
	}
	before := slices.Clone(first.Data["policy"].([]float64))
	next := must(Solve(t.Context(), m, control.Options{Samples: 1000, From: first}))
	if st := next.Status; st.Vertices != first.Status.Vertices || st.Samples <= first.Status.Samples || !slices.Equal(before, first.Data["policy"].([]float64)) {
		t.Errorf("resuming from %+v gives %+v; expected the same size, more samples and an unmodified original", first.Status, st)
	}
	if restarted := must(Solve(t.Context(), m, control.Options{Samples: 1000, From: first, Variant: Likelihood})); restarted.Status.Samples > 1000 {
		t.Error("a different variant resumed from the solution, expected a restart")
	}
}

func TestBudgetErrorsAndCancelling(t *testing.T) {
	m := loadBuiltin("reaching")
	for expected, o := range map[string]control.Options{"samples": {Samples: 10}, "coefficients": {Vertices: 10}, "memory": {Memory: 1000}} {
		if _, err := Solve(t.Context(), m, o); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("error is %v, expected one that contains %q", err, expected)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if s, err := Solve(ctx, m, control.Options{Publish: func(*control.Solution) { cancel() }}); !errors.Is(err, context.Canceled) || s.Status.Rounds != 1 {
		t.Errorf("error is %v, expected context.Canceled after round 1", err)
	}
}

func TestRestore(t *testing.T) {
	m := loadBuiltin("pendulum")
	s := must(Solve(t.Context(), m, control.Options{Samples: 2000}))
	if restored := must(Restore(Method, m, nil, s.Data, s.Status)); restored.Value.At(m.Starts[0]) != s.Value.At(m.Starts[0]) {
		t.Error("expected the restored value to equal the original")
	}
	notFinite := slices.Repeat([]float64{math.NaN()}, len(s.Data["policy"].([]float64)))
	for name := range s.Data {
		for _, corrupt := range []any{nil, []float64{-1}, notFinite, []int32{1 << 30}, []int32{-1, 3}, []int32{7}, []uint8("x")} {
			data := maps.Clone(s.Data)
			data[name] = corrupt
			if _, err := Restore(Method, m, nil, data, s.Status); err == nil {
				t.Errorf("%s = %.3v is accepted, expected an error", name, corrupt)
			}
		}
	}
}
