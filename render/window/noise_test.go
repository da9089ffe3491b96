package window

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"bellmesh/control"
	"bellmesh/control/methods"
	"bellmesh/render"
	"bellmesh/sim"
)

func (u *driver) waitForMean(f *fan) {
	u.t.Helper()
	u.waitUntil("the mean return", func() bool { return f.mean.PathCount == averagedPathCount && !f.isBusy() })
}

func TestNoiseShowsFanAndResamplesOnReplay(t *testing.T) {
	c := newCoarseConfig("noisy-car")
	c.Controller = control.Search
	c.Options.Seed = 5
	u := newDriver(t, c)
	if !u.showsText("there is no search") {
		t.Errorf("texts = %q, expected a notification that search is unavailable", u.listTexts())
	}
	u.waitUntilIdle()
	s := u.session
	track := u.session.player.selectedTrack()
	u.waitForMean(&track.fan)
	expected := render.EstimateReturn(must(render.SimulateSamplePaths(t.Context(), s.solution, track.start, averagedPathCount, control.RunOptions{Seed: 5})))
	if track.fan.mean != expected || len(track.fan.paths) != drawnPathCount || !u.showsText(expected.String()) {
		t.Errorf("mean = %+v, expected %+v; texts %q", track.fan.mean, expected, u.listTexts())
	}
	if actor := s.player.newActor(0); actor.Plan != nil || actor.Ensemble == nil {
		t.Error("expected a fan and no predicted path with noise")
	}
	first := track.run
	path := s.player.options.Path
	u.waitUntil("a replay", func() bool { return s.player.options.Path > path && s.player.playbackTime == 0 })
	if track.run.Return == first.Return || len(s.player.undoStack) > 0 {
		t.Error("the replay reused the sample path or edited the start")
	}

	u.pressAt(u.plot.StateToScreen([]float64{0.3, 1}))
	u.waitUntil("the fan to follow the drag", func() bool { return slices.Equal(track.fan.paths[0].States[0], track.start) })
	u.releaseButton()

	u.dragSlider("noise", 0)
	u.waitUntil("a deterministic solution", func() bool { return s.solution.Model.Noise == nil && u.showsText("switches") })
	if track.fan.paths != nil {
		t.Errorf("the fan has %d paths, expected none without noise", len(track.fan.paths))
	}
	u.dragSlider("noise", 0.5)
	u.waitUntil("a stochastic solution", func() bool { return s.solution.Model.Noise != nil && track.fan.paths != nil })
}

func TestUserPolicyAndComparisonUseCommonNoise(t *testing.T) {
	skipIfShort(t)
	c := newCoarseConfig("noisy-car")
	c.Policy = []string{"u=1"}
	u := newDriver(t, c)
	u.waitUntilIdle()
	u.pressKey("Z")
	u.waitUntilIdle()
	p := &u.session.player
	u.waitUntil("a replay", func() bool { return p.options.Path > 0 && p.playbackTime == 0 })
	p.paused = true
	u.waitForMean(&p.userPolicy.fan)
	u.waitForMean(&p.selectedTrack().fan)
	u.waitUntil("the comparison run", func() bool { return !u.comparison.player.simulation.isBusy() && !p.userPolicy.task.isBusy() })
	o := control.RunOptions{Path: p.options.Path}
	start := p.selectedTrack().start
	if got, expected := u.comparison.player.selectedTrack().run, must(u.comparison.solution.Simulate(t.Context(), start, o)); got.Duration() != expected.Duration() {
		t.Errorf("the comparison run lasts %v, expected %v on path %d", got.Duration(), expected.Duration(), o.Path)
	}
	expected := must(u.session.solution.Simulate(t.Context(), start, must(withLaw(o, u.session.solution, c.Policy))))
	if !slices.Equal(p.userPolicy.run.States[1], expected.States[1]) || !u.showsText("% worse") || !u.showsText("adaptive, auto\nmean") {
		t.Errorf("expected the user policy's run on path %d, its gap and the mean; texts %q", o.Path, u.listTexts())
	}
}

func TestStencilFollowsPointer(t *testing.T) {
	u := newDriver(t, newCoarseConfig("car-on-hill"))
	u.waitUntilIdle()
	u.pressKey("*")
	for _, x := range [][]float64{{-0.3, 1}, {0.4, -1}} {
		u.movePointer(u.plot.StateToScreen(x))
		if !u.showsText("x drifts to y") || !(u.session.stencils.stencil.Origin.Sub(render.Pt(x[0], x[1])).Len() <= 1e-9) {
			t.Errorf("stencil = %+v, expected one from %v", u.session.stencils.stencil, x)
		}
	}
}

func TestSelectAndCompareEveryMethod(t *testing.T) {
	skipIfShort(t)
	c := newCoarseConfig("car-on-hill")
	c.Options.Criterion = "value-difference" // not supported by every method
	u := newDriver(t, c)
	s := u.session
	u.waitUntilIdle()
	u.pressKey("%")
	u.waitUntilIdle()
	if u.plot.Map.View.Field != "error-bound" || !u.showsText("error bound") {
		t.Errorf("field = %s, expected error-bound", u.plot.Map.View.Field)
	}
	u.pressKey("Z")
	for k, method := range methods.Names()[1:] {
		if methods.LookupTraits(method).UsesTraining {
			break
		}
		if k > 0 {
			u.pressKey("O")
		}
		u.waitUntilIdle()
		if s.solveErr != nil || s.solution.Method != method || !u.showsText(s.describeMethod()+"\nreturn") || len(u.plot.Map.Cells)+len(u.plot.Map.CloudPoints) == 0 {
			t.Fatalf("%s: error %v, texts %q; expected a displayed solution", method, s.solveErr, u.listTexts())
		}
		if u.findShortcut("S").Disabled == slices.Contains(s.solution.FieldNames(), "sigma") || u.findShortcut("*").Disabled != (s.solution.Stencil == nil) {
			t.Errorf("%s: the enabled buttons do not match the solution's fields", method)
		}
	}
	rounds := s.solution.Status.Rounds
	u.pressKey("B")
	u.waitUntilIdle()
	if s.solution.Cloud.VertexCount() < 1700 || s.solution.Status.Rounds <= rounds || s.rounds[0].Status.Rounds != 1 {
		t.Errorf("status with twice the budget = %+v, expected a resumed solve with at least 1700 points", s.solution.Status)
	}
}

func TestSolverErrorIsNotTruncated(t *testing.T) {
	c := newCoarseConfig("car-on-hill")
	c.Solve = func(ctx context.Context, m *sim.Model, o control.Options) (*control.Solution, error) {
		if o.Method != "" {
			return nil, errors.New(strings.Repeat("a long reason ", 20) + "and its end")
		}
		return methods.Solve(ctx, m, o)
	}
	u := newDriver(t, c)
	u.waitUntilIdle()
	u.pressKey("O")
	u.waitUntilIdle()
	if !u.showsText("its end") || !u.showsText("earlier solution") {
		t.Errorf("texts = %q, expected the complete error and the earlier solution", u.listTexts())
	}
}

func TestRefocusingRespectsVertexBudget(t *testing.T) {
	skipIfShort(t)
	u := newDriver(t, newBuiltinConfig("double-integrator"))
	u.waitUntilIdle()
	s := u.session
	rounds := len(s.rounds)
	budget := s.solution.Status.Vertices
	for _, x := range [][]float64{{-1.9, 1.8}, {1.9, -1.8}, {-1.9, -0.5}} {
		before := s.solution
		u.pressAt(u.plot.StateToScreen(x))
		u.releaseButton()
		if u.showsText("estimated error") && s.solution == before {
			t.Error("the status reports an error estimate before refocusing has published a round")
		}
		u.waitUntilAssessed()
		if s.solution == before || s.solution.Status.Vertices > budget || len(s.rounds) > rounds || !u.showsText("estimated error") {
			t.Errorf("start %v: %d rounds, status %+v; expected a new solution within %d rounds and %d vertices", x, len(s.rounds), s.solution.Status, rounds, budget)
		}
	}
	s.player.paused = true
	u.movePointer(render.Point{})
	u.waitUntil("redraws to stop", func() bool { return !u.tick() && s.runner == nil })
}

func TestCloudUsesGreedyPolicyForContinuousControls(t *testing.T) {
	skipIfShort(t)
	u := newDriver(t, newCoarseConfig("savings"))
	u.waitUntilIdle()
	u.pressKey("K")
	s := u.session
	u.waitUntil("the cloud's outcomes", func() bool { return s.cloud.outcomes != nil })
	for k, run := range must(s.solution.SimulateAll(t.Context(), s.cloud.starts, control.RunOptions{Controller: control.Greedy})) {
		if expected := render.DescribeOutcome(s.model, run); s.cloud.outcomes[k] != expected {
			t.Errorf("outcome of start %d = %q, expected %q", k, s.cloud.outcomes[k], expected)
		}
	}
}
