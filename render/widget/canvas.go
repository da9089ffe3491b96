package widget

import (
	"cmp"

	"bellmesh/render"
)

// Canvas is a widget whose drawing and input are the application's. Each function may be nil.
type Canvas struct {
	Base
	OnDraw func(d *render.Drawing, box render.Rect)
	// OnDrag is called with the pointer at a press, and then at each move until the release. start is where the press was.
	OnDrag func(box render.Rect, start, pointer render.Point)
	// OnDoubleClick replaces OnDrag for the second of two quick presses.
	OnDoubleClick func()
	// OnWheel is called with the steps of the wheel, which are positive away from the user.
	OnWheel func(box render.Rect, pointer render.Point, steps float64)
	// Cursor is the pointer's shape if there is OnDrag; the default is a hand.
	Cursor Cursor
}

// NewText returns a canvas that shows text, wrapped to a width and to at most maxLines lines, and the height that it needs.
func NewText(text string, font render.Font, color render.Color, width float64, maxLines int) (c *Canvas, height float64) {
	lines := font.Wrap(text, width, maxLines)
	return &Canvas{OnDraw: func(d *render.Drawing, box render.Rect) { drawLines(d, box, lines, font, color) }}, lineHeight * float64(len(lines))
}

func (c *Canvas) draw(d *render.Drawing, _ state) {
	if c.OnDraw != nil {
		c.OnDraw(d, c.Box)
	}
}

func (c *Canvas) getCursor(render.Point) Cursor {
	if c.OnDrag == nil {
		return ArrowCursor
	}
	return cmp.Or(c.Cursor, HandCursor)
}

func (c *Canvas) press(u *UI, in Input) func(render.Point) {
	if c.OnDoubleClick != nil && u.clicks.count == 2 {
		c.OnDoubleClick()
		return nil
	}
	c.OnDrag(c.Box, in.Pointer, in.Pointer)
	return func(to render.Point) { c.OnDrag(c.Box, in.Pointer, to) }
}

func (c *Canvas) turnWheel(in Input) bool {
	if c.OnWheel != nil {
		c.OnWheel(c.Box, in.Pointer, in.Wheel)
	}
	return c.OnWheel != nil
}
