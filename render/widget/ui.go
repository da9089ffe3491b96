package widget

import (
	"slices"
	"strings"

	"bellmesh/render"
)

// UI holds the widgets of one layout, and the state of the input that outlasts it: the focus, a drag and the tooltip.
type UI struct {
	Clipboard Clipboard
	// OnError reports input that could not be applied, such as a paste that failed.
	OnError func(error)

	screen render.Rect
	layers []layer

	pointer     render.Point
	drag        func(to render.Point)
	dragged     Widget
	focus       TextInput
	number      *Field // edits the number of the slider with its label; nil if none is being typed
	composition string
	clicks      clickCounter
	repeater    keyRepeater
	tooltip     tooltip
}

// TextInput is a widget that can have the keyboard's focus: a [Field] or an [Editor].
type TextInput interface {
	Widget
	gainFocus()
	loseFocus()
	typeText(text string) error
	handleKey(u *UI, key string) (isHandled bool, err error)
	getCaretBounds() render.Rect
}

// wheelHandler is a widget that may use the wheel. It reports whether it did.
type wheelHandler interface{ turnWheel(in Input) bool }

// Reset begins a layout for a screen of some size.
func (u *UI) Reset(size render.Point) {
	u.screen = render.Rect{Max: size}
	u.layers = []layer{{}}
}

func (u *UI) getTopLayer() *layer { return &u.layers[len(u.layers)-1] }

// Add adds widgets to the top layer, in front of its others.
func (u *UI) Add(widgets ...Widget) {
	for _, w := range widgets {
		u.addClipped(w, render.Rect{})
	}
}

func (u *UI) addClipped(w Widget, clip render.Rect) {
	l := u.getTopLayer()
	w.Common().clip = clip
	l.widgets = append(l.widgets, w)
	switch w := w.(type) {
	case *Button:
		u.AddShortcuts(w)
	case *Slider:
		if u.number != nil && u.number.Label == w.Label {
			u.attachNumberField(w)
		}
	}
}

// attachNumberField covers a slider's number with the field that edits it.
func (u *UI) attachNumberField(s *Slider) {
	u.number.Box = s.NumberBox().Crop(-50, -1, 0, -1)
	u.number.Accept = s.acceptText
	u.addClipped(u.number, s.clip)
}

// AddShortcuts makes the keys of buttons work in the top layer, without showing the buttons.
func (u *UI) AddShortcuts(buttons ...*Button) {
	l := u.getTopLayer()
	for _, b := range buttons {
		if b.Key != "" && !slices.Contains(l.shortcuts, b) {
			l.shortcuts = append(l.shortcuts, b)
		}
	}
}

// Widgets returns the widgets of the top layer, from back to front.
func (u *UI) Widgets() []Widget { return u.getTopLayer().widgets }

// Shortcuts returns the buttons whose keys work in the top layer.
func (u *UI) Shortcuts() []*Button { return u.getTopLayer().shortcuts }

// Focus gives the keyboard to a widget, which must be in the top layer by the next Update, or with nil to the shortcuts.
func (u *UI) Focus(w TextInput) {
	previous := u.focus
	if w == previous {
		return
	}
	u.focus = nil
	if previous != nil {
		previous.loseFocus()
	}
	if previous == TextInput(u.number) {
		u.number = nil
	}
	if u.focus = w; w != nil {
		w.gainFocus()
	}
}

// Focused returns the widget that has the keyboard, or nil.
func (u *UI) Focused() TextInput { return u.focus }

// CaretBounds returns where an input method should appear. It is zero unless a widget has the keyboard.
func (u *UI) CaretBounds() render.Rect {
	if u.focus == nil {
		return render.Rect{}
	}
	return u.focus.getCaretBounds()
}

// Dragged returns the widget that is being dragged, as of the layout at the press, or nil.
func (u *UI) Dragged() Widget { return u.dragged }

// findWidget returns the frontmost widget of the top layer that is under the pointer and matches, or nil.
func (u *UI) findWidget(matches func(Widget) bool) Widget {
	for _, w := range slices.Backward(u.Widgets()) {
		if w.Common().contains(u.pointer) && matches(w) {
			return w
		}
	}
	return nil
}

// findTarget returns the widget that a press would go to, or nil.
func (u *UI) findTarget() Widget {
	return u.findWidget(func(w Widget) bool { return !w.Common().Disabled && w.getCursor(u.pointer) != ArrowCursor })
}

// Cursor returns the pointer's shape, and whether the UI has the pointer. If not, the application chooses the shape.
func (u *UI) Cursor() (Cursor, bool) {
	switch target := u.findTarget(); {
	case target != nil && (u.drag == nil || target == u.dragged):
		return target.getCursor(u.pointer), true
	case u.drag != nil:
		return MoveCursor, true
	}
	return ArrowCursor, u.IsModal()
}

// Update sends a tick's input to the top layer. It calls relayout after each event that may have changed the application's
// state, so that the next event meets current widgets. It returns the input that no widget has used, and whether to redraw.
func (u *UI) Update(in Input, relayout func()) (unused Input, changed bool) {
	changed = in.Pressed || len(in.Keys) > 0 || in.Text != "" || in.Pointer != u.pointer || in.Composition != u.composition
	u.composition = in.Composition
	if u.focus != nil && (!slices.Contains(u.Widgets(), Widget(u.focus)) || u.focus.Common().Disabled) {
		u.Focus(nil)
		changed = true
	}
	unused = in
	isModal := u.IsModal()
	if u.handlePointer(in) || isModal {
		changed = changed || in.Wheel != 0 || u.drag != nil
		unused.Pressed, unused.Wheel = false, 0
	}
	if u.drag != nil && !in.Down {
		u.drag, u.dragged = nil, nil
	}
	if in.Pressed {
		relayout()
	}
	if u.focus != nil || isModal {
		unused.HeldKeys = nil
	}
	if u.focus != nil && in.Text != "" {
		u.reportError(u.focus.typeText(in.Text))
	}
	keys := u.repeater.listKeys(in)
	unused.Keys = nil
	for _, key := range keys {
		if u.drag == nil && !u.handleKey(key, len(in.Keys) == 0) {
			unused.Keys = append(unused.Keys, key)
		}
		if len(in.Keys) > 0 || u.focus != nil {
			changed = true
			relayout()
		}
	}
	return unused, u.updateTooltip(in) || changed
}

// handlePointer reports whether a widget has used the pointer's events.
func (u *UI) handlePointer(in Input) bool {
	hasMoved := in.Pointer != u.pointer
	u.pointer = in.Pointer
	u.clicks.update(in)
	switch l, target := u.getTopLayer(), u.findTarget(); {
	case u.drag != nil:
		if hasMoved {
			u.drag(in.Pointer)
		}
	case in.Pressed && l.kind == menuLayer && !l.box.Contains(in.Pointer):
		l.dismiss()
	case in.Pressed:
		if target != Widget(u.focus) {
			u.Focus(nil)
		}
		if target == nil {
			return false
		}
		if u.drag = target.press(u, in); u.drag != nil {
			u.dragged = target
		}
	default:
		return in.Wheel != 0 && nil != u.findWidget(func(w Widget) bool {
			handler, ok := w.(wheelHandler)
			return ok && handler.turnWheel(in)
		})
	}
	return true
}

// handleKey reports whether a key was used. While a widget has the keyboard, only keys that type nothing are shortcuts.
// Repeats are only for editing.
func (u *UI) handleKey(key string, isRepeat bool) bool {
	if u.focus != nil {
		isHandled, err := u.focus.handleKey(u, key)
		u.reportError(err)
		if isHandled {
			return true
		}
	}
	base, hasShift := splitShift(key)
	isFunctionKey := len(key) > 1 && key[0] == 'F'
	switch l := u.getTopLayer(); {
	case isRepeat:
	case base == "Tab" && (u.focus != nil || l.kind == dialogLayer):
		u.focusNextField(hasShift)
	case u.focus != nil && !strings.HasPrefix(key, "Ctrl+") && !isFunctionKey:
	case key == "Esc" && l.kind == menuLayer:
		l.dismiss()
	default:
		k := slices.IndexFunc(l.shortcuts, func(b *Button) bool { return b.Key == key && !b.Disabled })
		if k < 0 {
			return u.focus != nil || u.IsModal()
		}
		l.shortcuts[k].Action()
	}
	return true
}

// focusNextField moves the focus through the fields of the top layer.
func (u *UI) focusNextField(isBackward bool) {
	var fields []TextInput
	for _, w := range u.Widgets() {
		if f, ok := w.(*Field); ok && !f.Disabled && f != u.number {
			fields = append(fields, f)
		}
	}
	if isBackward {
		slices.Reverse(fields)
	}
	var next TextInput
	if len(fields) > 0 {
		next = fields[(slices.Index(fields, u.focus)+1)%len(fields)]
	}
	u.Focus(next)
}

func (u *UI) reportError(err error) {
	if err != nil && u.OnError != nil {
		u.OnError(err)
	}
}

// Draw appends all layers, and then any tooltip.
func (u *UI) Draw(d *render.Drawing) {
	hovered := u.findTarget()
	for _, l := range u.layers {
		l.drawBackground(d, u.screen)
		for _, w := range l.widgets {
			s := state{isHovered: w == hovered && u.drag == nil, isFocused: w == Widget(u.focus), composition: u.composition}
			switch b := w.Common(); {
			case b.clip == render.Rect{}:
				w.draw(d, s)
			case b.clip.Intersect(b.Box).Height() > 0:
				d.WithClip(b.clip, func() { w.draw(d, s) })
			}
		}
	}
	u.drawPopups(d)
}
