package equation

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"bellmesh/render"
)

// row is one statement. The left sides of consecutive rows are aligned.
type row struct {
	left       atom // nil for a statement without sides
	relation   operator
	right      atom
	remark     atom // may be nil
	sourceLine int
}

// addHeading starts a section.
func (c *composer) addHeading(title string, sourceLine int) {
	s := c.style
	s.color = render.MutedColor
	heading := layoutText(title, render.Font{Size: render.SmallFont.Size, Bold: true}, s)
	heading.sourceLine = sourceLine
	heading.DrawLine(ruleWidth, render.GridColor, render.Pt(heading.width+8, -4), render.Pt(leftMargin+s.maxWidth, -4))
	gap := sectionGap
	if c.sheet.blocks == nil {
		gap = 2
	}
	c.sheet.addBox(heading, float64(gap))
}

// addBox appends a box within the margin. All of its width leads to a line of the file.
func (c *composer) addBox(content *box, sourceLine int) {
	b := &box{width: leftMargin + c.style.maxWidth, sourceLine: sourceLine}
	b.add(content, leftMargin, 0)
	c.sheet.addBox(b, rowGap)
}

// addText appends a paragraph of prose and symbols.
func (c *composer) addText(sourceLine int, atoms ...atom) {
	c.addBox(layoutParagraph(list(atoms), c.style.toNote()), sourceLine)
}

// addRows appends statements, with their relations in one column and their remarks in another where they fit.
func (c *composer) addRows(rows []row) {
	rows, omittedCount := limitRows(rows)
	statements := layoutStatements(rows, c.style)
	remarks := map[int]*box{}
	remarkStart := 0.0
	for i, r := range rows {
		if r.remark != nil {
			remarks[i] = layoutParagraph(r.remark, c.style.toNote().narrow(2*fontSize))
			remarkStart = max(remarkStart, statements[i].width+fontSize)
		}
	}
	fitsBeside := !slices.ContainsFunc(slices.Collect(maps.Values(remarks)), func(remark *box) bool { return remarkStart+remark.width > c.style.maxWidth })
	for i, statement := range statements {
		switch {
		case remarks[i] == nil:
		case fitsBeside:
			statement.add(remarks[i], remarkStart, 0)
		case c.style.maxWidth-remarkStart >= minRemarkWidth:
			statement.add(layoutParagraph(rows[i].remark, c.style.toNote().narrow(remarkStart)), remarkStart, 0)
		default:
			statement.addBelow(remarks[i], 2*fontSize, lineGap*fontSize)
		}
		c.addBox(statement, rows[i].sourceLine)
	}
	c.addOmission(omittedCount)
}

// minRemarkWidth is the width of the narrowest column into which remarks are wrapped.
const minRemarkWidth = 170

func limitRows(rows []row) (shown []row, omittedCount int) {
	shown = rows[:min(len(rows), maxRowCount)]
	return shown, len(rows) - len(shown)
}

func (c *composer) addOmission(omittedCount int) {
	if omittedCount > 0 {
		c.addText(0, prose(fmt.Sprintf("… and %d more", omittedCount)))
	}
}

// layoutStatements returns the rows without their remarks. A right side wraps beside its left side, unless that is wide.
func layoutStatements(rows []row, s style) (statements []*box) {
	leftSides := make([]*box, len(rows))
	columnWidth := 0.0
	for i, r := range rows {
		if r.left == nil {
			continue
		}
		if side := layoutParagraph(r.left, s); side.width <= 0.3*s.maxWidth {
			leftSides[i] = side
			columnWidth = max(columnWidth, side.width)
		}
	}
	for i, r := range rows {
		b := &box{}
		switch {
		case r.left == nil:
			b.addRight(layoutIndented(r.right, s.size, s), 0)
		case leftSides[i] == nil:
			b.addRight(layoutIndented(list{r.left, r.relation, space{0, wordPenalty}, r.right}, s.size, s), 0)
		default:
			gap := r.relation.width * s.size
			b.add(leftSides[i], columnWidth-leftSides[i].width, 0)
			b.addRight(layoutParagraph(r.relation.sign, s), gap)
			b.addRight(layoutParagraph(r.right, s.narrow(b.width+gap)), gap)
		}
		statements = append(statements, b)
	}
	return statements
}

// addGrid appends short statements in as many columns as fit, in reading order.
func (c *composer) addGrid(rows []row) {
	rows, omittedCount := limitRows(rows)
	const columnGap = 1.5 * fontSize
	cells := make([]*box, len(rows))
	columnWidth := columnGap
	for i := range rows {
		cells[i] = layoutIndented(list{rows[i].left, rows[i].relation, rows[i].right}, fontSize, c.style)
		cells[i].sourceLine = rows[i].sourceLine
		if width := cells[i].width + columnGap; width <= (c.style.maxWidth+columnGap)/2 {
			columnWidth = max(columnWidth, width)
		}
	}
	columnCount := max(1, int((c.style.maxWidth+columnGap)/columnWidth))
	line := &box{}
	column := 0
	for _, cell := range cells {
		span := int(math.Ceil((cell.width + columnGap) / columnWidth))
		if column > 0 && column+span > columnCount {
			c.addBox(line, 0)
			line = &box{}
			column = 0
		}
		line.add(cell, float64(column)*columnWidth, 0)
		column += span
	}
	c.addBox(line, 0)
	c.addOmission(omittedCount)
}
