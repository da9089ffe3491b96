package window

import (
	"slices"

	"bellmesh/render"
	"bellmesh/render/scene"
)

// hitRadius is the maximum distance from the pointer to a handle that it can drag.
const hitRadius = 15

// dragHandle is a handle of one track, in the scene or in the plot.
type dragHandle struct {
	scene.Handle
	trackIndex int
	state      []float64 // the state that the handle edits: the start or the current state
}

// dragState is a handle being dragged.
type dragState struct {
	dragHandle
	offset render.Point // from the pointer to the handle, so that the handle does not jump on the press
}

// newPlotHandle returns the handle of state x in the plot.
func (a *app) newPlotHandle(x []float64) scene.Handle {
	plot := a.plot
	return scene.Handle{At: plot.StateToScreen(x), Move: func(x []float64, to render.Point) { plot.Map.MoveState(x, plot.ToData(to)) }}
}

// listStartHandles lists the handles of the starts, from back to front.
func (a *app) listStartHandles() []dragHandle {
	var handles []dragHandle
	p := &a.session.player
	for _, k := range p.listDrawOrder() {
		start := p.tracks[k].start
		if a.stage != nil {
			for _, h := range a.stage.Handles(start) {
				if h.ArrowBase == nil || a.session.scene.IsAnimated(p.newActor(k)) { // arrows are shown only for animated actors
					handles = append(handles, dragHandle{h, k, start})
				}
			}
		}
		if a.plot != nil && a.display.overlays.Has(render.RunsOverlay) {
			for _, x := range a.plot.Map.FindPeriodicImages(start) {
				if h := a.newPlotHandle(x); a.plot.Area.Inset(-1).Contains(h.At) {
					handles = append(handles, dragHandle{h, k, x})
				}
			}
		}
	}
	return handles
}

// listBodyHandles lists the handles of the moving bodies, which can be dragged like starts.
func (a *app) listBodyHandles() []dragHandle {
	if a.stage == nil || a.session.scene.HasMovingFrame() {
		return nil
	}
	var handles []dragHandle
	p := &a.session.player
	for _, k := range p.listDrawOrder() {
		actor := p.newActor(k)
		if !a.session.scene.IsAnimated(actor) {
			continue
		}
		x := p.toInitialState(actor.CurrentState(p.simulatedModel()))
		for i, state := range p.model.States[:render.CountNonTimeStates(p.model)] {
			if state.Usual.Width() == 0 {
				x[i] = actor.Start[i] // such as a user-defined time state, which a new start must not inherit
			}
		}
		for _, h := range a.stage.Handles(x) {
			if h.ArrowBase == nil {
				handles = append(handles, dragHandle{h, k, x})
			}
		}
	}
	return handles
}

// findHandle returns the drag that a press at the point would begin, or nil.
func (a *app) findHandle(at render.Point) *dragState {
	for _, handles := range [][]dragHandle{a.listStartHandles(), a.listBodyHandles()} {
		var nearest *dragState
		for _, h := range handles {
			if offset := h.At.Sub(at); offset.Len() <= hitRadius && (nearest == nil || offset.Len() <= nearest.offset.Len()) {
				nearest = &dragState{h, offset}
			}
		}
		if nearest != nil {
			return nearest
		}
	}
	return nil
}

// findProp returns the scene object, such as a planet, that a press at the point would drag, or nil.
func (a *app) findProp(at render.Point) *scene.ParameterHandle {
	if a.stage == nil {
		return nil
	}
	for _, prop := range a.stage.ParameterHandles() {
		if prop.At.Sub(at).Len() <= hitRadius {
			return &prop
		}
	}
	return nil
}

func (a *app) isOverPlot(at render.Point) bool {
	return a.plot != nil && a.plot.Area.Contains(at) && !a.ui.IsModal()
}

// beginDrag starts dragging the handle or prop at the point. A press elsewhere in the plot moves the selected
// start there or, in the influence field, sets the target.
func (a *app) beginDrag(at render.Point) {
	p := &a.session.player
	view := &a.session.view
	prop := a.findProp(at)
	a.drag = a.findHandle(at)
	switch {
	case prop != nil && (a.drag == nil || prop.At.Sub(at).Len() < a.drag.offset.Len()):
		offset := prop.At.Sub(at)
		a.drag = nil
		a.onDrag = func(to render.Point) { a.activeOverrides().set(prop.Move(to.Add(offset))) }
	case a.drag != nil:
	case !a.isOverPlot(at):
	case a.display.field == "influence":
		view.HasTarget = true
		copy(view.Target[:], a.computeStateAt(at))
	default:
		start := p.selectedTrack().start
		if view.Pinned {
			start = p.toInitialState(a.session.computeSliceState())
		} else if p.seek != nil { // start at the time set with the time slider
			start = p.toInitialState(append(slices.Clone(start[:len(start)-1]), p.seek.time))
		}
		a.drag = &dragState{dragHandle: dragHandle{a.newPlotHandle(start), p.selected, start}}
		a.display.overlays |= render.RunsOverlay
	}
	if a.drag != nil {
		p.selected = a.drag.trackIndex
		p.dragStartTo(a.drag.state)
		if a.drag.offset == (render.Point{}) {
			a.updateDrag(at)
		}
	}
}

// updateDrag moves the dragged start to follow the pointer.
func (a *app) updateDrag(to render.Point) {
	x := slices.Clone(a.drag.state)
	a.drag.Move(x, to.Add(a.drag.offset))
	a.session.model.ProjectOntoDomain(x)
	a.session.player.dragStartTo(x)
}
