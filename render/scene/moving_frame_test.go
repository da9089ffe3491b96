package scene

import (
	"math"
	"testing"

	"bellmesh/render"
	"bellmesh/sim"
)

// A pursuer that does not turn flies straight over the ground, however the evader's frame turns.
func TestMovingFrameRecoversGroundPaths(t *testing.T) {
	s := loadScene(t, "air3d")
	start := []float64{10, 3, 2.5}
	run, err := s.Model.Simulate(t.Context(), start, func(_, u sim.Batch) error { u.Set(0, []float64{1, 0}); return nil })
	if err != nil {
		t.Fatal(err)
	}
	viewport := s.NewViewport(area)
	extended := s.frame.extendRun(run)
	for _, time := range []float64{0, run.Duration() / 3, run.Duration()} {
		x := s.interpolateState(extended, time)
		evader := viewport.toScene(s.frame.getPose(viewport, x).center)
		pursuer := viewport.toScene(s.renderer.locateTrail(viewport, x, 0))
		expectedEvader := pt(5*math.Sin(time), 5-5*math.Cos(time))
		expectedPursuer := pt(10, 3).Add(render.Polar(5*time, 2.5))
		if !(evader.Sub(expectedEvader).Len() < 1e-2 && pursuer.Sub(expectedPursuer).Len() < 1e-2) || run.Duration() < 1 {
			t.Errorf("at t = %v the aircraft are at %v and %v, expected %v and %v", time, evader, pursuer, expectedEvader, expectedPursuer)
		}
	}
}
