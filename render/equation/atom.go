package equation

import (
	"strings"

	"bellmesh/render"
)

// An atom is an element of mathematical notation, before it has a size and a position.
type atom interface {
	// typeset appends the atom's boxes to a paragraph.
	typeset(p *paragraph)
}

// list is a horizontal sequence of atoms.
type list []atom

func (l list) typeset(p *paragraph) {
	for _, a := range l {
		a.typeset(p)
	}
}

// upright is a number, a function's name or a sign in upright serif type.
type upright string

func (text upright) typeset(p *paragraph) {
	p.addBox(layoutText(string(text), render.Font{Size: p.size, Family: render.Serif}, p.style))
}

const ellipsis = upright("…")

// prose is explanatory text, which breaks at its spaces.
type prose string

func (text prose) typeset(p *paragraph) { typesetWords(p, string(text), false) }

// label is prose from the problem file, which may have the markup of an axis label.
type label string

func (text label) typeset(p *paragraph) { typesetWords(p, string(text), true) }

// maxWordCount is the most words of one text that are shown.
const maxWordCount = 80

func typesetWords(p *paragraph, text string, hasMarkup bool) {
	s := p.style
	s.color = render.MutedColor
	font := render.Font{Size: render.SmallFont.Size, Math: hasMarkup}
	for i, word := range strings.SplitN(text, " ", maxWordCount) {
		if i > 0 {
			p.addBreak(font.MeasureWidth(" "), wordPenalty)
		}
		if word != "" {
			p.addBox(layoutText(word, font, s))
		}
	}
}

// space is a gap, as a fraction of the font size, with the penalty for breaking the line there.
type space struct{ width, penalty float64 }

var (
	thinSpace = space{0.17, forcedPenalty}
	// factorSpace separates the factors of a product that has no sign.
	factorSpace = space{0.12, productPenalty}
)

func (gap space) typeset(p *paragraph) { p.addBreak(gap.width*p.size, gap.penalty) }

// operator is an infix sign with a gap on each side. A line breaks before it.
type operator struct {
	sign atom
	space
}

var (
	plus   = operator{upright("+"), space{0.22, sumPenalty}}
	minus  = operator{upright("−"), space{0.22, sumPenalty}}
	dot    = operator{upright("·"), space{0.14, productPenalty}}
	times  = operator{upright("×"), space{0.17, forcedPenalty}}
	slash  = operator{upright("/"), space{0.04, productPenalty}}
	equals = newRelation(upright("="))
	// boundEquals keeps its two sides on one line.
	boundEquals = operator{equals.sign, space{equals.width, forcedPenalty}}
	memberOf    = newRelation(elementSign{})
	boundComma  = list{upright(","), space{0.25, forcedPenalty}}
	comma       = list{upright(","), space{0.25, relationPenalty}}
)

func newRelation(sign atom) operator { return operator{sign, space{0.28, relationPenalty}} }

func (o operator) typeset(p *paragraph) {
	if p.isScript {
		o.width /= 3
	}
	o.space.typeset(p)
	o.sign.typeset(p)
	p.addBreak(o.width*p.size, forcedPenalty)
}

// join returns the items with a separator between each two.
func join(items []atom, separator atom) (joined list) {
	for i, item := range items {
		if i > 0 {
			joined = append(joined, separator)
		}
		joined = append(joined, item)
	}
	return joined
}

// located is material that comes from a line of the problem file.
type located struct {
	atom
	sourceLine int
}

func (l located) typeset(p *paragraph) {
	start := len(p.pieces)
	l.atom.typeset(p)
	for _, piece := range p.pieces[start:] {
		if piece.sourceLine == 0 {
			piece.sourceLine = l.sourceLine
		}
	}
}

// colored is material in another color.
type colored struct {
	atom
	color render.Color
}

func (c colored) typeset(p *paragraph) {
	outer := p.color
	p.color = c.color
	c.atom.typeset(p)
	p.color = outer
}

// superscript is raised beside the atom before it.
type superscript struct{ atom }

func (script superscript) typeset(p *paragraph) {
	base := p.pieces[len(p.pieces)-1].box
	inner := layoutParagraph(script.atom, p.toScript().narrow(2*p.size))
	rise := max(0.4*p.size, base.ascent-0.5*p.size, inner.descent+0.2*p.size)
	b := &box{}
	b.add(inner, 0.04*p.size-base.subscriptWidth, -rise)
	p.addBox(b)
}

// fraction is a stacked fraction.
type fraction struct{ numerator, denominator atom }

func (f fraction) typeset(p *paragraph) {
	margin := 0.1 * p.size
	s := p.narrow(4 * margin)
	if p.isInFraction {
		s.size = max(0.85*s.size, minFontSize)
	}
	s.isInFraction = true
	numerator := layoutParagraph(f.numerator, s)
	denominator := layoutParagraph(f.denominator, s)
	b := &box{width: max(numerator.width, denominator.width) + 4*margin}
	axis := -axisHeight * p.size
	gap := 0.14 * s.size
	b.add(numerator, (b.width-numerator.width)/2, axis-gap-numerator.descent)
	b.add(denominator, (b.width-denominator.width)/2, axis+gap+denominator.ascent)
	b.DrawLine(ruleWidth, p.color, render.Pt(margin, axis), render.Pt(b.width-margin, axis))
	p.addBox(b)
}

// radical is a square root.
type radical struct{ atom }

func (r radical) typeset(p *paragraph) {
	signWidth := 0.65 * p.size
	margin := 0.1 * p.size
	inner := layoutParagraph(r.atom, p.narrow(signWidth+2*margin))
	b := &box{width: signWidth + inner.width + 2*margin, ascent: inner.ascent + 2*margin}
	b.add(inner, signWidth+margin/2, 0)
	drawRadicalSign(&b.Drawing, render.Rect{Min: render.Pt(0, margin/2-b.ascent), Max: render.Pt(b.width-margin/2, b.descent)}, signWidth, p.style)
	p.addBox(b)
}

// fence is material between brackets that grow with it. A line may break inside.
type fence struct {
	bracket bracket
	atom
}

func (f fence) typeset(p *paragraph) {
	start := len(p.pieces)
	p.addBox(&box{}) // replaced by the left bracket once the height is known
	p.depth++
	f.atom.typeset(p)
	p.depth--
	extent := &box{}
	for _, piece := range p.pieces[start:] {
		extent.ascent = max(extent.ascent, piece.ascent)
		extent.descent = max(extent.descent, piece.descent)
	}
	p.pieces[start].box = f.bracket.layout(extent, false, p.style)
	p.addBox(f.bracket.layout(extent, true, p.style))
}

// cases is a value by cases, after a brace.
type cases struct {
	rows     []caseRow
	isClosed bool // by a second brace, which sets it off from the rest of a formula
}

type caseRow struct{ value, condition atom }

func (c cases) typeset(p *paragraph) {
	gap := 0.2 * p.size
	s := p.narrow(2 * (maxBracketWidth*p.size + gap))
	var values, conditions []*box
	for _, row := range c.rows {
		values = append(values, layoutParagraph(row.value, s))
		conditions = append(conditions, layoutParagraph(row.condition, s.narrow(s.size)))
	}
	table := layoutColumns(values, conditions, s)
	centered := &box{}
	centered.add(table, 0, (table.ascent-table.descent)/2-axisHeight*p.size)
	b := &box{}
	b.addRight(braces.layout(centered, false, p.style), 0)
	b.addRight(centered, gap)
	if c.isClosed {
		b.addRight(braces.layout(centered, true, p.style), gap)
	}
	p.addBox(b)
}

// layoutColumns returns a table of two columns. A right cell that does not fit beside its left cell goes under it.
func layoutColumns(left, right []*box, s style) *box {
	columnStart := 0.0
	for i, cell := range left {
		if cell.width+s.size+right[i].width <= s.maxWidth {
			columnStart = max(columnStart, cell.width+s.size)
		}
	}
	table := &box{}
	for i, cell := range left {
		row := &box{}
		row.addRight(cell, 0)
		if x := min(columnStart, s.maxWidth-right[i].width); x >= cell.width+s.size {
			row.add(right[i], x, 0)
		} else {
			row.addBelow(right[i], s.size, lineGap*s.size)
		}
		table.addBelow(row, 0, 1.5*lineGap*s.size)
	}
	return table
}

// optimum is "min" or "max" over the variables under it.
type optimum struct {
	name      upright
	variables atom
}

func (o optimum) typeset(p *paragraph) {
	name := layoutParagraph(o.name, p.style)
	variables := layoutParagraph(o.variables, p.toScript().narrow(p.maxWidth/2))
	b := &box{width: max(name.width, variables.width)}
	b.add(name, (b.width-name.width)/2, 0)
	b.add(variables, (b.width-variables.width)/2, variables.ascent+0.1*p.size)
	p.addBox(b)
}

// integralSign is the sign with its limits.
type integralSign struct{ lower, upper atom }

func (sign integralSign) typeset(p *paragraph) {
	b := layoutIntegralSign(p.style)
	signWidth := b.width
	lower := layoutParagraph(sign.lower, p.toScript().narrow(2*signWidth))
	upper := layoutParagraph(sign.upper, p.toScript().narrow(2*signWidth))
	b.add(lower, 0.62*signWidth, b.descent)
	b.add(upper, 1.08*signWidth, 0.45*p.size-b.ascent)
	p.addBox(b)
}

// summationSign is Σ with its limits under and over it. The upper one may be nil.
type summationSign struct{ lower, upper atom }

func (sign summationSign) typeset(p *paragraph) {
	limitStyle := p.toScript().narrow(p.maxWidth / 2)
	glyph := layoutSummationSign(p.style)
	lower, upper := layoutParagraph(sign.lower, limitStyle), &box{}
	if sign.upper != nil {
		upper = layoutParagraph(sign.upper, limitStyle)
	}
	b := &box{width: max(glyph.width, lower.width, upper.width)}
	gap := 0.1 * p.size
	b.add(glyph, (b.width-glyph.width)/2, 0)
	b.add(lower, (b.width-lower.width)/2, glyph.descent+gap+lower.ascent)
	b.add(upper, (b.width-upper.width)/2, -glyph.ascent-gap-upper.descent)
	p.addBox(b)
}
