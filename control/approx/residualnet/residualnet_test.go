package residualnet

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/control"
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

func evaluateValues(s *control.Solution, x sim.Batch) []float64 {
	values := make([]float64, x.Len())
	s.Value(x, values)
	return values
}

func TestResidualGradientMatchesFiniteDifferences(t *testing.T) {
	for _, name := range []string{"pendulum", "noisy-car"} {
		for _, variant := range Variants() {
			trainer := must(newTrainer(loadBuiltin(name), control.Options{Variant: variant, Vertices: 50}))
			s := trainer.samplers[0]
			s.interior.x.CopyFrom(s.lattice)
			mask := make([]float64, batchSize)
			sum := func(alpha []float64) (total float64) {
				trainer.alpha = alpha
				s.computeResiduals()
				for k, e := range s.residuals {
					if e-e == 0 {
						total += e / s.scale
						mask[k] = 1
					}
				}
				return total
			}
			expected := fd.Gradient(nil, sum, trainer.frozen, &fd.Settings{Formula: fd.Central, Step: 1e-7})
			sum(trainer.frozen)
			s.interior.backward(mask, s.gradient)
			if s.lookahead != nil {
				s.lookahead.successor.backward(mask, s.gradient)
			}
			if relativeError := floats.Distance(s.gradient, expected, 2) / floats.Norm(expected, 2); !(relativeError < 1e-3) {
				t.Errorf("%s, %s: relative error of the gradient is %g, expected below 1e-3", name, variant, relativeError)
			}
		}
	}
}

func TestDiscreteTimeSolvesPlateau(t *testing.T) {
	m := loadBuiltin("plateau")
	s := must(Solve(t.Context(), m, control.Options{Variant: Time, Vertices: 300, Workers: 1}))
	x := sim.SampleKronecker(m.Box(), 100)
	for k, v := range evaluateValues(s, x) {
		distance := math.Abs(x[0][k] - 0.5)
		if expected := math.Exp2(-max(min(0.5-distance, distance-0.1), 0)); !scalar.EqualWithinAbs(v, expected, 0.02) { // the largest error is 0.0084
			t.Errorf("V(%.3f) is %.3f, expected %.3f", x[0][k], v, expected)
		}
	}
	if st := s.Status; st.Converged || st.Remark == "" || st.Stopped != "step budget" || st.Rounds < 10 {
		t.Errorf("the status is %+v", st)
	}
}

// The noise depends on the control, so the policy needs ∇²V.
func TestPolicyMaximizesHamiltonianWithControlDependentDiffusion(t *testing.T) {
	m := must(problem.Parse("diffusion.toml", []byte(`
state = [{name = "x", range = [0, 2], rate = "u/10", noise = "1 + u"}, {name = "y", range = [0, 3], rate = "-u/10", noise = "1 - u*x"}]
control = [{name = "u", values = [-1, 0, 1]}]
objective = {sense = "minimize", discount = 1, running = "x*u/10", exit = "y"}`), nil)).Model
	trainer := must(newTrainer(m, control.Options{Vertices: 60}))
	s := trainer.samplers[0]
	s.interior.x.CopyFrom(s.lattice)
	s.computeResiduals()
	best := slices.Clone(s.residuals)
	for _, action := range m.Actions {
		floats.ScaleTo(s.u[0], action[0], ones)
		m.Rates(s.interior.x, s.u, s.interior.drift, s.residuals)
		floats.Scale(-1, s.residuals)
		s.assembleNoise(s.u)
		s.interior.addTo(s.residuals, s.alpha)
		floats.Sub(s.residuals, best)
		if floats.HasNaN(s.residuals) || floats.Max(s.residuals) > 1e-9 {
			t.Errorf("Hamiltonian of action %v exceeds the policy's by %g, expected at most 1e-9", action, floats.Max(s.residuals))
		}
	}
}

func TestControlsAreAdmissibleOnEveryBuiltin(t *testing.T) {
	for i, b := range problem.Builtins() {
		name := b.Name
		m := loadBuiltin(name)
		if m.HasOpponent() || m.IsHybrid() { // the method refuses these
			continue
		}
		variant := Variants()[i%len(Variants())]
		ctx, cancel := context.WithCancel(t.Context())
		s, err := Solve(ctx, m, control.Options{Variant: variant, Vertices: 12, Workers: 1, Publish: func(s *control.Solution) {
			if s.Status.Progress > 0.25 {
				cancel()
			}
		}})
		cancel()
		if s == nil {
			t.Fatalf("%s, %s: %v", name, variant, err)
		}
		x := sim.SampleKronecker(m.Box(), 70)
		u := sim.NewBatch(len(m.Controls), x.Len())
		s.Policy(x, u)
		for k, v := range evaluateValues(s, x) {
			point := x.Point(k, nil)
			possible := slices.ContainsFunc(m.Actions, func(a []float64) bool { return m.IsAdmissible(point, a) })
			if math.IsNaN(v+s.Status.Residual) || possible && !m.IsAdmissible(point, u.Point(k, nil)) || s.Status.Stopped == "diverged" {
				t.Fatalf("%s, %s: V%v is %g with the control %v; %+v", name, variant, point, v, u.Point(k, nil), s.Status)
			}
		}
	}
}

func TestSolutionsAreReproducibleAndRestored(t *testing.T) {
	m := loadBuiltin("car-on-hill")
	o := control.Options{Variant: Noise, Vertices: 40, Workers: 1}
	s := must(Solve(t.Context(), m, o))
	x := sim.SampleKronecker(m.Box(), 10)
	o.Workers = 2
	for _, other := range []*control.Solution{must(Solve(t.Context(), m, o)), must(Restore(Name, m, nil, s.Data, s.Status))} {
		if !slices.Equal(evaluateValues(s, x), evaluateValues(other, x)) {
			t.Errorf("expected values %v, got %v", evaluateValues(s, x), evaluateValues(other, x))
		}
	}
	resumed := must(Solve(t.Context(), m, control.Options{From: s, Workers: 1}))
	if string(resumed.Data["variant"].([]uint8)) != Noise || resumed.Status.Vertices != s.Status.Vertices || resumed.Status.Rounds <= s.Status.Rounds {
		t.Errorf("resuming gave %+v", resumed.Status)
	}
	for name, corruptions := range map[string][]any{
		"variant": {nil, []uint8("other")},
		"layers":  {nil, []int32{-1}, []int32{1 << 30}, []int32{3, 3}},
		"weights": {nil, slices.Repeat([]float64{math.NaN()}, s.Status.Vertices)},
		"scaling": {nil, []float64{0, 0}},
	} {
		for _, corrupted := range corruptions {
			data := maps.Clone(s.Data)
			data[name] = corrupted
			if _, err := Restore(Name, m, nil, data, s.Status); err == nil {
				t.Errorf("expected an error for %s = %v", name, corrupted)
			}
		}
	}
}

func TestCancellingKeepsTheLastRound(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var first *control.Solution
	s, err := Solve(ctx, loadBuiltin("plateau"), control.Options{Publish: func(s *control.Solution) { first = s; cancel() }})
	if !errors.Is(err, context.Canceled) || s != first || s.Status.Rounds != 1 {
		t.Errorf("got %v with %v", s, err)
	}
}
