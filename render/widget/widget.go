// Package widget is the window's toolkit: buttons, sliders, text fields, an editor, menus and dialogs.
//
// Layout, input and drawing are separate steps, and none needs a display. After each change, the application calls
// [UI.Reset] and adds its widgets again, with boxes that it computes itself or with a [Column]. [UI.Update] sends one
// tick's [Input] to them, and [UI.Draw] appends them to a [render.Drawing]. A widget with state of its own, such as
// a [Field], is kept by the application and added again; the others are values made for one layout.
//
// Nothing in the package is safe to use concurrently.
package widget

import "bellmesh/render"

// Widget is an element of a [UI]. A [Canvas] draws and handles anything that the other types do not.
type Widget interface {
	// Common returns the fields that all widgets have.
	Common() *Base
	draw(d *render.Drawing, s state)
	// getCursor returns the pointer's shape at a point of the widget. With ArrowCursor, presses go to what is behind it.
	getCursor(at render.Point) Cursor
	// press handles a press of the left button. It returns a function that follows the pointer until the release, or nil.
	press(u *UI, in Input) (drag func(to render.Point))
}

// Base holds the fields that all widgets have.
type Base struct {
	Box   render.Rect
	Label string
	// Tooltip appears when the pointer rests on the widget, even if that is disabled.
	Tooltip  string
	Disabled bool

	clip render.Rect // the viewport that scrolls it; zero if there is none
}

// Common implements [Widget].
func (b *Base) Common() *Base { return b }

// IsVisible reports whether the widget's center is within the viewport that scrolls it, if any.
func (b *Base) IsVisible() bool { return b.contains(b.Box.Center()) }

func (b *Base) contains(at render.Point) bool {
	return b.Box.Contains(at) && (b.clip == render.Rect{} || b.clip.Contains(at))
}

// state is what a widget's appearance depends on, apart from its own fields.
type state struct {
	isHovered, isFocused bool
	composition          string // the input method's uncommitted text, if focused
}

// Cursor is the pointer's shape.
type Cursor uint8

// The cursors.
const (
	ArrowCursor Cursor = iota
	HandCursor
	MoveCursor
	CrossCursor
	TextCursor
)
