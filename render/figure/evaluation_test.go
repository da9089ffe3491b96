package figure

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"bellmesh/control"
	"bellmesh/control/methods"
	"bellmesh/control/plan"
	"bellmesh/render"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

// newIntegratorRequest returns a coarse solution of the double integrator, and a map of a part of it where the
// optimal control brakes first.
func newIntegratorRequest(t *testing.T) (*control.Solution, Request) {
	s := must(methods.Solve(t.Context(), must(problem.Load("double-integrator", nil)).Model, control.Options{Vertices: 600}))
	view := render.View{Axes: [2]int{0, 1}, Limits: [2]sim.Interval{{Lo: 0.5, Hi: 1}, {Lo: -0.25, Hi: 0.25}}, SliceState: s.Model.Starts[0], Field: "value"}
	return s, Request{Kind: Map, View: view, Starts: s.Model.Starts[:1], SliceCache: new(render.SliceCache)}
}

// computeMinimumTime returns the time from (x, v), above the switching curve, to the corner (0.05, −0.05) of the goal.
func computeMinimumTime(x, v float64) float64 {
	return v + 2*math.Sqrt(x-0.05+v*v/2+0.05*0.05/2) - 0.05
}

func TestPanelsShowTheirEvaluation(t *testing.T) {
	s, r := newIntegratorRequest(t)
	progressCount := 0
	r.Progress = func(float64) { progressCount++ }
	r.View.Overlays = render.RunsOverlay
	value := must(NewPanel(t.Context(), s, r))
	for _, p := range []render.Point{{X: 0.6, Y: 0.2}, {X: 0.77, Y: -0.1}, {X: 0.95, Y: 0}} {
		if got, expected := value.Map.Field.Interpolate(p), computeMinimumTime(p.X, p.Y); !(math.Abs(got/expected-1) < 0.003) {
			t.Errorf("value at %v = %v, expected %v", p, got, expected)
		}
	}
	if got, expected := value.Runs[0].Predicted, computeMinimumTime(1, 0); !(math.Abs(got/expected-1) < 0.003) {
		t.Errorf("predicted return = %v, expected %v", got, expected)
	}
	if progressCount == 0 {
		t.Error("Progress was not called")
	}

	r.Progress = func(float64) { t.Error("a second panel solved the same slice again") }
	r.View.Overlays = 0
	r.View.Field = "policy"
	policy := must(NewPanel(t.Context(), s, r))
	r.View.Field = "sigma"
	sigma := must(NewPanel(t.Context(), s, r))
	r.View.Field = "value"
	r.Evaluation = control.EvaluateMesh
	mesh := must(NewPanel(t.Context(), s, r))
	if got, expected := mesh.Map.Field.Values[0], s.Value.At([]float64{0.5, -0.25}); got != float32(expected) {
		t.Errorf("value on the mesh = %v, expected %v", got, expected)
	}

	original := &Figure{Page: fullWidthPage, Panels: []Panel{value, policy, sigma, mesh}}
	decoded := must(Read(encodeFigure(t, original, PNG)))
	labels := checkLabels(t, "decoded", decoded)
	if !slices.Contains(labels, "(a, b) source: optimised trajectories") || !slices.Contains(labels, "(c, d) source: mesh") {
		t.Errorf("labels = %q, expected the source of each panel", labels)
	}
	if first, last := decoded.Panels[0].Provenance.Evaluation, decoded.Panels[3].Provenance.Evaluation; first != control.EvaluateAuto || last != control.EvaluateMesh {
		t.Errorf("stored evaluations = %q and %q, expected auto and mesh", first, last)
	}
}

func TestCancelledSliceIsNotCached(t *testing.T) {
	s, r := newIntegratorRequest(t)
	slice := r.View.ComputeSlice(s.Model)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for range 2 {
		if _, err := r.SliceCache.Evaluate(ctx, s, control.EvaluateTrajectory, slice, plan.SliceOptions{}); !errors.Is(err, context.Canceled) {
			t.Errorf("error = %v, expected cancellation", err)
		}
	}
}
