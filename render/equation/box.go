package equation

import (
	"fmt"
	"strings"

	"bellmesh/render"
)

// Metrics of the serif fonts, as fractions of the font size.
const (
	textAscent  = 0.72
	textDescent = 0.22
	capHeight   = 0.7 // by which [render.Drawing.DrawText] centers text
	xHeight     = 0.46
	axisHeight  = 0.33 // of a minus sign, and so of a fraction bar
)

// ruleWidth is the thickness of fraction bars and other rules, which the window aligns with its pixels.
const ruleWidth = 1

// box is typeset material. Its origin is the left end of its baseline, and y points down.
type box struct {
	width, ascent, descent float64
	subscriptWidth         float64 // at the right end, where a superscript may stand above it
	sourceLine             int     // in the problem file; 0 inherits that of the enclosing box

	render.Drawing
	children []child
}

// child is a box at an offset from its parent's origin.
type child struct {
	*box
	offset render.Point
}

func (b *box) height() float64 { return b.ascent + b.descent }

// add puts a box at an offset, and grows b to enclose it.
func (b *box) add(inner *box, x, y float64) {
	b.children = append(b.children, child{inner, render.Pt(x, y)})
	b.width = max(b.width, x+inner.width)
	b.ascent = max(b.ascent, inner.ascent-y)
	b.descent = max(b.descent, inner.descent+y)
}

// addRight puts a box on the baseline, after a gap.
func (b *box) addRight(inner *box, gap float64) { b.add(inner, b.width+gap, 0) }

// addBelow puts a box under the others, after a gap. The first box sets the baseline.
func (b *box) addBelow(inner *box, x, gap float64) {
	if b.children == nil {
		b.add(inner, x, 0)
		return
	}
	b.add(inner, x, b.descent+gap+inner.ascent)
}

// style is the context in which material is typeset.
type style struct {
	size         float64 // of the font
	maxWidth     float64 // of any one box
	color        render.Color
	isScript     bool
	isInFraction bool
}

// minFontSize keeps nested scripts legible.
const minFontSize = 10

func (s style) toScript() style {
	s.size = max(0.72*s.size, minFontSize)
	s.isScript = true
	return s
}

func (s style) toNote() style {
	s.size = noteSize
	return s
}

// narrow returns the style for the inside of a construct that itself takes some width.
func (s style) narrow(width float64) style {
	s.maxWidth -= width
	return s
}

// layoutText returns one line of text, truncated to the style's width.
func layoutText(text string, font render.Font, s style) *box {
	text = font.Truncate(escapeMissingGlyphs(text, font), s.maxWidth)
	b := &box{width: font.MeasureWidth(text), ascent: textAscent * font.Size, descent: textDescent * font.Size}
	b.DrawText(text, render.Pt(0, -capHeight/2*font.Size), render.AlignLeft, font, s.color)
	return b
}

// maxTextLength is the most characters of a word that are measured. More would not fit on a line.
const maxTextLength = 300

// escapeMissingGlyphs replaces the characters that the font lacks by their code points, so that names stay distinct.
func escapeMissingGlyphs(text string, font render.Font) string {
	var escaped strings.Builder
	for _, character := range fmt.Sprintf("%.*s", maxTextLength, text) {
		if _, isMissing := font.FindMissingGlyph(string(character)); isMissing {
			fmt.Fprintf(&escaped, "‹%U›", character)
		} else {
			escaped.WriteRune(character)
		}
	}
	return escaped.String()
}
