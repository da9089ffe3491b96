package window

import (
	"context"
	"reflect"
	"testing"

	"bellmesh/control"
	"bellmesh/control/methods"
	"bellmesh/render"
	"bellmesh/sim"
)

func TestFirstFrameHasPlotAndWinningRun(t *testing.T) {
	c := newBuiltinConfig("car-on-hill")
	c.Solve, c.Starts = methods.Solve, c.Problem.Model.Starts[:1]
	u := &driver{app: newApp(t.Context(), c), t: t, in: input{size: render.Pt(initialWidth, initialHeight), scale: 0.2}}
	t.Cleanup(u.close)
	s := u.session
	resume := s.deferWork()
	u.prepareFirstFrame(u.in, func(*render.Drawing) {})(waitTimeout)
	track := s.player.selectedTrack()
	if u.plot == nil || track.run == nil || track.run.Return <= 0 {
		t.Fatalf("the first frame has the plot %p and the run %p, expected both, and a positive return", u.plot, track.run)
	}
	if s.solution.Status.Stopped != "" || s.player.simulation.isBusy() {
		t.Error("the solver or a full search has gone on before the first frame")
	}

	skipIfShort(t)
	resume()
	u.waitUntilIdle()
	expected := must(s.solution.Simulate(t.Context(), track.start, control.RunOptions{Evaluation: control.EvaluateMesh}))
	if !reflect.DeepEqual(track.predicted.States, expected.States) || s.renderer.current.request.draft {
		t.Error("the preview or the draft has remained, expected the full search and resolution")
	}
}

func TestFirstFrameTimesOutForSlowSolver(t *testing.T) {
	c := newBuiltinConfig("car-on-hill")
	c.Solve = func(ctx context.Context, _ *sim.Model, _ control.Options) (*control.Solution, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	a := newApp(t.Context(), c)
	defer a.close()
	a.prepareFirstFrame(input{size: render.Pt(initialWidth, initialHeight), scale: 0.2}, func(*render.Drawing) {})(0)
	if status, _ := a.session.formatStatus(); a.hasFirstPicture() || status != "Solving the first round…" {
		t.Errorf("the status is %q, expected the first round to be pending", status)
	}
}
