package window

import (
	"bellmesh/render/widget"
)

// handleInput sends the input to the widgets, and what they leave to the scene and the plot. It reports whether there was any.
func (a *app) handleInput(all input) bool {
	if all.droppedPath != "" {
		a.openFile(all.droppedPath)
	}
	if a.drag != nil || a.onDrag != nil { // a shortcut could remove what is being dragged
		all.Keys = nil
	}
	in, changed := a.ui.Update(all.Input, a.updateLayout)
	if a.prompt != nil && a.ui.Focused() != widget.TextInput(a.prompt) {
		a.prompt = nil
		changed = true
	}
	in, hasDriveChanged := a.handleDriveInput(in)
	changed = changed || hasDriveChanged
	previousPointer := a.pointer
	a.pointer = in.Pointer
	changed = a.handleNavigation(in, previousPointer) || changed
	switch moved := in.Pointer != previousPointer; {
	case a.drag != nil && moved:
		a.updateDrag(in.Pointer)
	case a.onDrag != nil && moved:
		a.onDrag(in.Pointer)
	case a.drag == nil && a.onDrag == nil && in.Pressed:
		a.beginDrag(in.Pointer)
	}
	switch {
	case a.drag != nil && !in.Down:
		a.drag = nil
		changed = true
		a.session.player.endDrag()
		a.session.updateFocus()
	case a.onDrag != nil && !in.Down:
		a.onDrag = nil
		changed = true
	}
	for _, key := range in.Keys {
		a.handleKey(key)
	}
	return changed
}

// handleKey handles the keys that have no button.
func (a *app) handleKey(key string) {
	switch p := &a.session.player; key {
	case "Esc":
		a.magnification.isPresenting = false
		a.session.view.HasTarget = false
	case "Tab":
		p.selectTrack((p.selected + 1) % len(p.tracks))
	case ",":
		p.stepPeriods(-1)
	}
}

func (a *app) selectCursor() widget.Cursor {
	switch cursor, isOverWidget := a.ui.Cursor(); {
	case a.drag != nil || a.onDrag != nil || a.session.panning:
		return widget.MoveCursor
	case isOverWidget:
		return cursor
	case a.findPointerTarget(a.pointer) != pointerTarget{}:
		return widget.HandCursor
	case a.findHandle(a.pointer) != nil || a.findProp(a.pointer) != nil:
		return widget.MoveCursor
	case a.isOverPlot(a.pointer):
		return widget.CrossCursor
	}
	return widget.ArrowCursor
}

// openPrompt replaces the hint by a field that asks for one line of text.
func (a *app) openPrompt(label, text string, accept func(text string) error) {
	a.magnification.isPresenting = false
	if a.panel == problemPanel {
		a.panel = runsPanel
	}
	a.prompt = &widget.Field{Label: label, Tooltip: "Enter applies the text, and Esc cancels", Accept: accept}
	a.prompt.SetText(text)
	a.ui.Focus(a.prompt)
}
