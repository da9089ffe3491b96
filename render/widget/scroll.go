package widget

import "bellmesh/render"

const (
	scrollBarWidth = 10
	wheelStep      = 3 * lineHeight
	minThumbHeight = 24
)

// Scroll is the vertical position of content in a viewport. The application keeps it across layouts. The zero value is at the top.
type Scroll struct {
	offset        float64
	viewport      render.Rect
	contentHeight float64
}

// Offset returns the height of the content above the viewport.
func (s *Scroll) Offset() float64 { return s.offset }

func (s *Scroll) setExtent(viewport render.Rect, contentHeight float64) {
	s.viewport, s.contentHeight = viewport, contentHeight
	s.scrollTo(s.offset)
}

func (s *Scroll) getMaxOffset() float64 { return max(s.contentHeight-s.viewport.Height(), 0) }

func (s *Scroll) scrollTo(offset float64) { s.offset = min(max(offset, 0), s.getMaxOffset()) }

// reveal scrolls as little as brings a box on the screen into the viewport.
func (s *Scroll) reveal(box render.Rect) {
	s.scrollTo(s.offset + max(box.Max.Y-s.viewport.Max.Y, 0) + min(box.Min.Y-s.viewport.Min.Y, 0))
}

// RevealRow scrolls as little as brings a row into the viewport. top is the height of the content above the row.
func (s *Scroll) RevealRow(top, height float64) {
	s.reveal(render.NewRect(0, s.viewport.Min.Y-s.offset+top, 0, height))
}

func (s *Scroll) turnWheel(in Input) bool {
	s.scrollTo(s.offset - wheelStep*in.Wheel)
	return s.getMaxOffset() > 0
}

func (s *Scroll) isOverBar(at render.Point) bool {
	return s.getMaxOffset() > 0 && at.X >= s.viewport.Max.X-scrollBarWidth
}

func (s *Scroll) getThumbBounds() render.Rect {
	r := s.viewport
	height := max(r.Height()*r.Height()/s.contentHeight, minThumbHeight)
	return render.NewRect(r.Max.X-scrollBarWidth+3, r.Min.Y+(r.Height()-height)*s.offset/s.getMaxOffset(), 6, height)
}

// pressBar begins a drag of the thumb, which first moves to a press beside it.
func (s *Scroll) pressBar(at render.Point) func(render.Point) {
	thumb := s.getThumbBounds()
	grip := at.Y - thumb.Min.Y
	if grip < 0 || grip > thumb.Height() {
		grip = thumb.Height() / 2
	}
	dragTo := func(to render.Point) {
		s.scrollTo(s.getMaxOffset() * (to.Y - grip - s.viewport.Min.Y) / max(s.viewport.Height()-thumb.Height(), 1))
	}
	dragTo(at)
	return dragTo
}

func (s *Scroll) drawBar(d *render.Drawing) {
	if s.getMaxOffset() > 0 {
		d.Fill(s.getThumbBounds().RoundCorners(2), render.MutedColor.ScaleAlpha(0.45))
	}
}

// scrollArea is the widget behind scrolled content, which has the bar and takes the wheel.
type scrollArea struct {
	Base
	*Scroll
}

func (a *scrollArea) draw(d *render.Drawing, _ state) { a.drawBar(d) }

func (a *scrollArea) getCursor(at render.Point) Cursor {
	if a.isOverBar(at) {
		return HandCursor
	}
	return ArrowCursor
}

func (a *scrollArea) press(_ *UI, in Input) func(render.Point) { return a.pressBar(in.Pointer) }
