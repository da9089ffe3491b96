package window

import (
	"slices"

	"bellmesh/control"
	"bellmesh/render"
)

// stencilCache caches the last displayed stencil, so that a stationary pointer causes no work. One Bellman backup
// is fast enough to run in the game loop.
type stencilCache struct {
	solution *control.Solution
	axes     [2]int
	at       []float64
	stencil  *render.Stencil // nil if the state has none
}

// stencilState returns the state whose stencil is displayed: the one under the pointer, or else the selected start.
func (a *app) stencilState() []float64 {
	if a.isOverPlot(a.pointer) {
		return a.computeStateAt(a.pointer)
	}
	return a.session.player.selectedTrack().start
}

// drawStencil draws the stencil over a session's slice, if the overlay is enabled and a stencil exists.
func (a *app) drawStencil(d *render.Drawing, s *session, plot *render.Plot) {
	if !a.display.overlays.Has(render.StencilOverlay) || a.drag != nil {
		return
	}
	cache := &s.stencils
	solution := s.renderer.current.solution
	view := plot.Map.View
	view.SliceState = slices.Clone(a.stencilState())
	solution.Model.ProjectOntoDomain(view.SliceState)
	if cache.solution != solution || cache.axes != view.Axes || !slices.Equal(cache.at, view.SliceState) {
		*cache = stencilCache{solution: solution, axes: view.Axes, at: view.SliceState}
		cache.stencil, _ = render.SampleStencil(s.tasks.ctx, solution, view) // formatStencilHint reports a missing stencil
	}
	if cache.stencil != nil {
		plot.DrawStencil(d, cache.stencil)
	}
}

// formatStencilHint returns the hint text for the displayed stencil.
func (s *session) formatStencilHint() string {
	switch st := s.stencils.stencil; {
	case st == nil:
		return "No stencil: a run ends here, or within one transition"
	case len(st.Branches) == 1:
		return "x drifts to y, which the blue vertices share with these probabilities"
	}
	return "x drifts to y and diffuses to each z; the blue vertices have these probabilities"
}
