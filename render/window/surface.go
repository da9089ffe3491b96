package window

import (
	"context"
	"math"

	"bellmesh/render"
	"bellmesh/render/widget"
)

const (
	surfaceLabel     = "Surface plot"
	degreesPerUnit   = 0.4 // of a drag
	draftSurfaceSize = 420 // the width of a draft's image, in pixels
)

// surfaceRequest holds every input that a surface depends on.
type surfaceRequest struct {
	slice  *renderedSlice
	camera render.Camera
	room   render.Layout
	draft  bool
}

// renderedSurface is a drawn surface.
type renderedSurface struct {
	render.Drawing
	isosurface *render.Isosurface // for the runs; nil for a height field
}

// surfaceRenderer draws a slice as a surface in the background.
type surfaceRenderer struct {
	current   *renderedSurface // nil before the first result
	requested surfaceRequest
	task      task[*renderedSurface]
}

// update starts to draw r unless that is done or under way, and reports whether a drawing has arrived. A zero r frees
// the drawing.
func (s *surfaceRenderer) update(group taskGroup, r surfaceRequest) (changed bool) {
	if r.slice == nil {
		s.task.cancelWork()
		*s = surfaceRenderer{}
		return false
	}
	result, finished := s.task.pollResult()
	if finished {
		s.current = result.value
	}
	// A drag does not wait for a slow final drawing.
	if r != s.requested && (!s.task.isBusy() || r.camera != s.requested.camera && !s.requested.draft) {
		s.requested = r
		s.task.start(group, func(context.Context) (*renderedSurface, error) { return r.drawSurface(), nil })
	}
	return finished
}

func (r surfaceRequest) drawSurface() *renderedSurface {
	m := *r.slice.Map
	m.View.Camera = r.camera
	result := new(renderedSurface)
	d := &result.Drawing
	room := r.room
	if !room.NoLegend {
		entries := append(m.SurfaceEntries(), render.LegendEntry{Text: m.Source})
		d.DrawLegend(entries, room.Bounds, room.Bounds.Center().X)
		room.Bounds.Max.Y -= render.MeasureLegendHeight(entries, room.Bounds.Width())
	} else {
		room.Bounds.Max.Y -= render.MeasureLegendHeight([]render.LegendEntry{{}}, room.Bounds.Width())
	}
	excess := max(room.Bounds.Height()-room.Bounds.Width(), 0) / 2
	room.Bounds = room.Bounds.Crop(0, excess, 0, excess)
	oversample := max(2/max(room.PixelScale, 1), 1)
	if r.draft {
		oversample = min(draftSurfaceSize/(room.Bounds.Width()*room.PixelScale), 1)
	}
	if m.Volume != nil {
		result.isosurface = render.NewIsosurface(&m, room, oversample)
		result.isosurface.Draw(d)
	} else {
		surface := render.NewSurface(&m, room)
		surface.Draw(d, surface.Rasterize(oversample))
	}
	return result
}

// canBeSurface reports whether the session's slice has a continuous field of two states.
func (s *session) canBeSurface() bool {
	shown := s.renderer.current
	return shown != nil && shown.IsContinuous() && !shown.IsCurve()
}

// showsSurface reports whether the plot is a surface. A field that cannot be one is shown as a map.
func (a *app) showsSurface() bool { return a.session.view.IsSurface && a.session.canBeSurface() }

// showsIsosurface reports whether the plot is the zero level set of three states.
func (a *app) showsIsosurface() bool {
	return a.showsSurface() && a.session.renderer.current.Volume != nil
}

func (a *app) isRotatingSurface() bool {
	return a.ui.Dragged() != nil && a.ui.Dragged().Common().Label == surfaceLabel
}

// updateSurfaces keeps the surfaces on the displayed slices, and reports whether a redraw is needed.
func (a *app) updateSurfaces() (changed bool) {
	for _, s := range a.listSessions() {
		var r surfaceRequest
		if a.showsSurface() && s.canBeSurface() && (s == a.session || a.isSideBySide()) {
			shown := s.renderer.current
			r = surfaceRequest{slice: shown, camera: a.session.view.Camera, room: a.getDisplaySettings(s).room, draft: a.isRotatingSurface() || shown.request.draft}
		}
		changed = s.surface.update(s.tasks, r) || changed
	}
	return changed
}

// newSurfaceCanvas returns the widget that shows a session's surface and turns it.
func (a *app) newSurfaceCanvas(s *session, bounds render.Rect) *widget.Canvas {
	view := &a.session.view
	initial := view.Camera // a drag goes to the widget of the layout at its press
	return &widget.Canvas{
		Label: surfaceLabel, Box: bounds, Cursor: widget.MoveCursor,
		OnDraw: func(d *render.Drawing, _ render.Rect) {
			surface := s.surface.current
			if surface == nil {
				return
			}
			d.Shapes = append(d.Shapes, surface.Shapes...)
			for _, actor := range s.player.listActors() {
				if surface.isosurface != nil && actor.Run != nil && a.display.overlays.Has(render.RunsOverlay) {
					surface.isosurface.DrawTrajectory(d, render.CollectTrajectory(s.player.simulatedModel(), actor.Run, actor.Time).States, actor.Color)
				}
			}
		},
		OnDrag: func(_ render.Rect, start, pointer render.Point) {
			shift := pointer.Sub(start).Mul(degreesPerUnit)
			view.Camera = initial.Rotate(-math.Round(shift.X), math.Round(shift.Y))
		},
		OnDoubleClick: func() { view.Camera = render.Camera{} },
	}
}
