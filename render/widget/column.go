package widget

import (
	"cmp"
	"math"

	"bellmesh/render"
)

// Column lays out widgets from top to bottom, relative to its own top left corner. [UI.AddColumn] moves them onto the screen.
type Column struct {
	Width float64
	// LabelWidth is the indent of the rows that follow a [Column.AddLabel].
	LabelWidth float64
	// HidesKeys leaves the shortcuts of buttons to their tooltips, which saves width.
	HidesKeys bool

	height  float64
	indent  float64 // of the next row
	widgets []Widget
}

// Height returns the height of the rows so far.
func (c *Column) Height() float64 { return c.height }

// AddSpace leaves a vertical gap.
func (c *Column) AddSpace(height float64) { c.height += height }

// AddLabel puts a caption to the left of the next row.
func (c *Column) AddLabel(text, tooltip string) {
	c.addWidget(&Canvas{Tooltip: tooltip, OnDraw: func(d *render.Drawing, box render.Rect) {
		d.DrawText(render.RegularFont.Truncate(text, box.Width()), render.Pt(box.Min.X, box.Center().Y), render.AlignLeft, render.RegularFont, render.MutedColor)
	}}, render.NewRect(0, c.height, c.LabelWidth-Gap, ButtonHeight))
	c.indent = c.LabelWidth
}

// AddRow adds widgets side by side, with equal widths. A nil widget leaves its share empty.
func (c *Column) AddRow(height float64, widgets ...Widget) {
	c.AddSizedRow(height, make([]float64, len(widgets)), widgets...)
}

// AddSizedRow is AddRow with a width for each widget. Those of width 0 share the remaining room.
func (c *Column) AddSizedRow(height float64, widths []float64, widgets ...Widget) {
	room, flexibleCount := c.Width-c.indent+Gap, 0.0
	for _, width := range widths {
		room -= width + Gap
		if width == 0 {
			flexibleCount++
		}
	}
	x := c.indent
	for k, w := range widgets {
		width := cmp.Or(widths[k], room/flexibleCount)
		if w != nil {
			c.addWidget(w, render.NewRect(x, c.height, width, height))
		}
		x += width + Gap
	}
	c.finishRow(height)
}

// AddOverlay adds a widget that covers the rows from the height top on.
func (c *Column) AddOverlay(top float64, w Widget) {
	c.addWidget(w, render.NewRect(0, top, c.Width, c.height-top))
}

// AddText adds a paragraph, wrapped to at most maxLines lines.
func (c *Column) AddText(text string, font render.Font, color render.Color, maxLines int) {
	canvas, height := NewText(text, font, color, c.Width-c.indent, maxLines)
	c.AddRow(height, canvas)
}

// AddButtons adds groups of buttons, and wraps them as needed, at the start of a group if possible. If the last
// of several groups shares its row, it is aligned right.
func (c *Column) AddButtons(groups ...[]*Button) {
	const groupGap = 18
	x := c.indent
	wrapUnlessFits := func(width float64) {
		if x > c.indent && x+width > c.Width {
			x = c.indent
			c.height += ButtonHeight + Gap
		}
	}
	for g, group := range groups {
		width := -float64(Gap)
		for _, b := range group {
			b.IsKeyHidden = b.IsKeyHidden || c.HidesKeys
			width += b.MeasureWidth() + Gap
		}
		if wrapUnlessFits(width); x > c.indent && g == len(groups)-1 {
			x = c.Width - width
		}
		for _, b := range group {
			wrapUnlessFits(b.MeasureWidth() - 1e-6)
			c.addWidget(b, render.NewRect(x, c.height, b.MeasureWidth(), ButtonHeight))
			x += b.MeasureWidth() + Gap
		}
		x += groupGap - Gap
	}
	c.finishRow(ButtonHeight)
}

func (c *Column) addWidget(w Widget, box render.Rect) {
	w.Common().Box = box
	c.widgets = append(c.widgets, w)
}

func (c *Column) finishRow(height float64) {
	c.height += height
	c.indent = 0
}

// AddColumn adds a column's widgets from the top left corner of viewport. If they are taller than that, scroll says
// which part is shown, and a bar appears just beyond the viewport's right side. scroll may be nil if they never are.
func (u *UI) AddColumn(c *Column, viewport render.Rect, scroll *Scroll) {
	origin := viewport.Min
	var clip render.Rect
	if scroll != nil {
		scroll.setExtent(viewport.Crop(0, 0, -scrollBarWidth, 0), c.height)
		origin.Y -= math.Round(scroll.offset)
	}
	if scroll != nil && scroll.getMaxOffset() > 0 {
		clip = viewport
		u.Add(&scrollArea{Base{Box: scroll.viewport}, scroll})
	}
	for _, w := range c.widgets {
		b := w.Common()
		b.Box = render.Rect{Min: b.Box.Min.Add(origin), Max: b.Box.Max.Add(origin)}
		u.addClipped(w, clip)
	}
}
