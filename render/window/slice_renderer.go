package window

import (
	"context"
	"slices"
	"time"

	"bellmesh/control"
	"bellmesh/control/plan"
	"bellmesh/render"
	"bellmesh/sim"
)

// sliceRequest holds every input that a slice depends on.
type sliceRequest struct {
	displaySettings
	viewport
	solution     *control.Solution
	trajectories *plan.SliceSolution // nil selects the stored function
	draft        bool                // lower resolution, for a slice that will soon be replaced
}

// renderedSlice is a sampled map with its rasterized images.
type renderedSlice struct {
	*render.Map
	unscaled     *render.Map // Map with the scale fitted to it alone
	request      sliceRequest
	pictures     render.Rasters
	solution     *control.Solution
	trajectories *plan.SliceSolution // nil if the map shows the stored function
}

// sliceRenderer samples and rasterizes the slice of the state space in the background.
type sliceRenderer struct {
	current *renderedSlice // nil before the first result

	requested   sliceRequest
	task        task[*renderedSlice]
	workBalance time.Duration // time spent on the last task minus the idle time since
}

// buildView converts r to a [render.View].
func (r sliceRequest) buildView() render.View {
	m := r.solution.Model
	v := render.View{Axes: r.Axes, SliceState: slices.Clone(r.At[:m.Dim()]), Field: r.field, Overlays: r.overlays, Aspect: r.Aspect, CurveState: r.CurveState}
	m.ProjectOntoDomain(v.SliceState) // the solution may still have an earlier problem's domain
	for side := range r.countAxes() {
		v.Limits[side] = r.viewport.visibleRange(m, side)
	}
	if i := slices.Index(m.StateNames(), r.CurveState); i < 0 || !render.CanHaveCurves(&m.States[i]) {
		v.CurveState = ""
	}
	if r.field == "policy" && slices.Contains(m.ControlNames(), r.Control) {
		v.Control = r.Control
	}
	if r.IsSurface && render.ValidateIsosurface(m, r.field) == nil {
		v.VerticalState = render.SelectVerticalState(m, v.Axes)
	}
	if r.HasTarget {
		v.Target = slices.Clone(r.Target[:m.Dim()])
	}
	if v.Aspect == render.EqualAspect && !v.HasEqualScales(m) { // the ranges have become too unequal
		v.Aspect = render.FreeAspect
	}
	return v
}

// buildView returns the view of r. The color range is kept while the slice moves, and refitted when the limits
// or the source change.
func (s *sliceRenderer) buildView(r sliceRequest) render.View {
	v := r.buildView()
	if old := s.current; old != nil && old.solution == r.solution && old.request.subtrahend == r.subtrahend && old.request.reference == r.reference && old.trajectories == r.trajectories && old.View.Field == r.field && old.View.Control == v.Control && old.View.Limits == v.Limits && old.View.CurveState == v.CurveState && slices.Equal(old.View.Target, v.Target) {
		v.IncludedRange = new(old.FittedRange())
	}
	return v
}

func (s *sliceRenderer) update(group taskGroup, r sliceRequest, elapsed time.Duration) (changed bool, err error) {
	if s.task.isBusy() {
		s.workBalance += elapsed
	} else {
		s.workBalance -= elapsed
	}
	if result, finished := s.task.pollResult(); finished {
		changed = true
		err = result.err
		if err == nil {
			s.current = result.value
		}
	}
	selectionChanged := r.field != s.requested.field || r.overlays != s.requested.overlays || r.Axes != s.requested.Axes || r.CurveState != s.requested.CurveState || r.HasTarget != s.requested.HasTarget || r.Target != s.requested.Target
	hasLayout := r.room.PixelScale > 0 // a new session may have a solution before its first layout
	// Drafts have a 50% duty cycle, which leaves CPU time for the solver and the animation.
	if r.solution == nil || !hasLayout || r == s.requested || !selectionChanged && (s.task.isBusy() || r.draft && s.workBalance > 0) {
		return changed, err
	}
	s.requested = r
	s.workBalance = 0
	view := s.buildView(r)
	var unscaled *render.Map
	if s.current != nil && s.current.request.withoutScale() == r.withoutScale() {
		unscaled = s.current.unscaled
	}
	s.task.start(group, func(ctx context.Context) (*renderedSlice, error) { return r.renderSlice(ctx, view, unscaled) })
	return changed, err
}

// withoutScale returns r without the settings that only change the color scale.
func (r sliceRequest) withoutScale() sliceRequest {
	r.Held = heldRange{}
	r.sharedRange = sim.Interval{}
	return r
}

// renderSlice samples view, unless unscaled holds its samples already, and rasterizes it on the request's color scale.
func (r sliceRequest) renderSlice(ctx context.Context, view render.View, unscaled *render.Map) (slice *renderedSlice, err error) {
	if unscaled == nil {
		bounds, scale := r.room.Bounds, r.room.PixelScale
		detail := render.Resolution{Width: int(bounds.Width() * scale), Height: int(bounds.Height() * scale), NodeCount: int(min(max(bounds.Width(), bounds.Height())*min(scale, 1), 1000))}
		if r.draft {
			detail.NodeCount = min(detail.NodeCount/2, 320)
		}
		source := render.Source{Solution: r.solution, Trajectories: r.trajectories, Reference: r.selectReference()}
		if unscaled, err = render.Sample(ctx, source, view, detail); err != nil {
			return nil, err
		}
	}
	m := unscaled.WithSharedRange(r.sharedRange)
	if r.Held.appliesTo(r.field) && m.IsContinuous() {
		if m, err = m.WithScaleRange(r.Held.Range); err != nil {
			return nil, err
		}
	}
	return &renderedSlice{Map: m, unscaled: unscaled, request: r, pictures: render.NewPlot(m, r.room).Rasterize(), solution: r.solution, trajectories: r.trajectories}, nil
}

// isFieldPending reports whether the selected field is still being computed.
func (s *sliceRenderer) isFieldPending() bool {
	return s.task.isBusy() && (s.current == nil || s.current.View.Field != s.requested.field || !slices.Equal(s.current.View.Target, s.buildView(s.requested).Target))
}
