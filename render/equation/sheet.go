// Package equation typesets a problem as a textbook would state it.
//
// The syntax tree of each formula becomes a list of atoms, which has the notation but no geometry. Paragraphs turn
// atoms into boxes and break them into lines, and a [Sheet] holds the shapes of all the boxes.
package equation

import (
	"slices"
	"sort"

	"bellmesh/render"
	"bellmesh/sim/problem"
)

// Sheet is a typeset problem. It is immutable.
type Sheet struct {
	blocks []block // from top to bottom
	height float64
}

// block is a horizontal band of a sheet.
type block struct {
	top, bottom float64
	shapes      []render.Shape
	links       []link // an enclosing one before those within it
}

// link is a rectangle that shows a line of the problem file.
type link struct {
	bounds     render.Rect
	sourceLine int
}

// minWidth is the least width of a sheet.
const minWidth = 240

// Layout typesets a problem in a column of the given width, or of 240 drawing units if that is more.
func Layout(p *problem.Problem, width float64) *Sheet {
	c := newComposer(p, max(width, minWidth))
	addObjective, addDynamics, addEquation := c.addObjective, c.addDynamics, c.addBellmanEquation
	if p.Model.Map != nil {
		addDynamics = c.addMap
	}
	if p.Model.Reachability != nil {
		r := newReachabilityComposer(c)
		addObjective, addEquation = r.addValue, r.addVariationalInequality
	}
	addObjective()
	addDynamics()
	c.addShocks()
	c.addEvents()
	c.addDefinitions()
	c.addTables()
	c.addInputs("Controls", 0, p.Model.OwnControlCount())
	c.addInputs("Disturbances", p.Model.OwnControlCount(), len(p.Model.Controls))
	c.addStates()
	c.addRegions("Goal", c.Goals)
	c.addRegions("Obstacle", c.Obstacles)
	c.addConstraints()
	c.addParameters()
	addEquation()
	c.addIndicatorNote()
	return c.sheet
}

// Height is the sheet's height in drawing units.
func (s *Sheet) Height() float64 { return s.height }

// Draw adds the sheet with its top left at corner. It skips what lies above or below the drawing's clipping rectangle.
func (s *Sheet) Draw(d *render.Drawing, corner render.Point) {
	blocks := s.blocks
	clip := d.Clip()
	if clip != (render.Rect{}) {
		blocks = s.findBlocks(clip.Min.Y-corner.Y, clip.Max.Y-corner.Y)
	}
	for _, b := range blocks {
		for _, shape := range b.shapes {
			shape.Points = translate(shape.Points, corner)
			shape.Clip = clip
			d.Shapes = append(d.Shapes, shape)
		}
	}
}

// FindLine returns the file's line number of the item at a point relative to the sheet's top left, or 0 if there is none.
func (s *Sheet) FindLine(at render.Point) int {
	for _, b := range s.findBlocks(at.Y, at.Y) {
		for _, l := range slices.Backward(b.links) {
			if l.bounds.Contains(at) {
				return l.sourceLine
			}
		}
	}
	return 0
}

// findBlocks returns the blocks that overlap the band from top to bottom.
func (s *Sheet) findBlocks(top, bottom float64) []block {
	blocks := s.blocks[sort.Search(len(s.blocks), func(i int) bool { return s.blocks[i].bottom >= top }):]
	return blocks[:sort.Search(len(blocks), func(i int) bool { return blocks[i].top > bottom })]
}

// addBox appends a box as a block, after a gap.
func (s *Sheet) addBox(content *box, gap float64) {
	b := block{top: s.height, bottom: s.height + gap + content.height()}
	b.collect(content, render.Pt(0, b.bottom-content.descent))
	s.blocks = append(s.blocks, b)
	s.height = b.bottom
}

// linkMargin widens a link to cover the gaps between the boxes of a formula.
const linkMargin = 3

// collect adds the shapes and the links of a box whose origin is at a point of the sheet.
func (b *block) collect(content *box, origin render.Point) {
	if content.sourceLine > 0 {
		bounds := render.NewRect(origin.X, origin.Y-content.ascent, content.width, content.height())
		b.links = append(b.links, link{bounds.Inset(-linkMargin), content.sourceLine})
	}
	for _, shape := range content.Shapes {
		shape.Points = translate(shape.Points, origin)
		b.addShape(shape)
	}
	for _, inner := range content.children {
		b.collect(inner.box, origin.Add(inner.offset))
	}
}

// addShape appends a shape. A word that continues the last one joins its label, since each label costs a draw call.
func (b *block) addShape(shape render.Shape) {
	if shape.Kind == render.Label && shape.Font.Family == render.Sans && b.shapes != nil {
		last := &b.shapes[len(b.shapes)-1]
		end := last.Points[0].Add(render.Pt(shape.Font.MeasureWidth(last.Text+" "), 0))
		if last.Font == shape.Font && end.Sub(shape.Points[0]).Len() < 1e-6 {
			last.Text += " " + shape.Text
			return
		}
	}
	b.shapes = append(b.shapes, shape)
}

func translate(points []render.Point, offset render.Point) []render.Point {
	moved := make([]render.Point, len(points))
	for i, point := range points {
		moved[i] = point.Add(offset)
	}
	return moved
}
