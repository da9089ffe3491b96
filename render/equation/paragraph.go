package equation

import (
	"math"
	"slices"
)

// The penalties for breaking a line, in units of one more line.
const (
	phrasePenalty     = 0
	wordPenalty       = 0.02
	logicPenalty      = 0.05
	relationPenalty   = 0.4
	comparisonPenalty = 0.45
	sumPenalty        = 0.5
	productPenalty    = 4
	depthPenalty      = 2.2 // for each pair of brackets around the break
	forcedPenalty     = 100 // where a line breaks only if it must
)

// lineGap is the space between lines, as a fraction of the font size.
const lineGap = 0.28

// paragraph collects boxes, and breaks them into lines.
type paragraph struct {
	style
	pieces []piece
	depth  int   // the number of open brackets
	next   piece // the gap and the penalty before the next box
}

// piece is a box with the gap before it, and the penalty for breaking the line there.
type piece struct {
	*box
	gap, penalty float64
}

func (p *paragraph) addBox(b *box) {
	p.next.box = b
	p.pieces = append(p.pieces, p.next)
	p.next = piece{penalty: forcedPenalty}
}

func (p *paragraph) addBreak(gap, penalty float64) {
	p.next.gap += gap
	p.next.penalty = min(p.next.penalty, penalty+depthPenalty*float64(p.depth))
}

// layoutParagraph typesets material in as many lines as the style's width needs. Its baseline is the first line's.
func layoutParagraph(content atom, s style) *box { return layoutIndented(content, 0, s) }

// minParagraphWidth is the width, relative to the font size, under which nested material is elided.
const minParagraphWidth = 4

// layoutIndented is [layoutParagraph] with all lines but the first indented.
func layoutIndented(content atom, indent float64, s style) *box {
	p := paragraph{style: s.narrow(indent)}
	if p.maxWidth < minParagraphWidth*s.size {
		content = ellipsis
	}
	content.typeset(&p)
	result := &box{}
	x := 0.0
	for _, pieces := range breakLines(p.pieces, s.maxWidth, indent) {
		line := &box{}
		line.addRight(pieces[0].box, 0)
		for _, piece := range pieces[1:] {
			line.addRight(piece.box, piece.gap)
		}
		result.addBelow(line, x, lineGap*s.size)
		x = indent
	}
	return result
}

// breakLines returns the lines of least total penalty, by dynamic programming over the breaks.
func breakLines(pieces []piece, width, indent float64) (lines [][]piece) {
	costs := make([]float64, len(pieces)+1) // of the best lines for each prefix
	starts := make([]int, len(pieces)+1)    // of the last of those lines
	for end := 1; end <= len(pieces); end++ {
		costs[end] = math.Inf(1)
		lineWidth := 0.0
		for start := end - 1; start >= 0 && (lineWidth <= width || start == end-1); start-- {
			lineWidth += pieces[start].width
			cost := costs[start] + 1
			available := width
			if start > 0 {
				cost += pieces[start].penalty
				available -= indent
			}
			// Of equal costs, the latest break wins, which fills the earlier lines.
			if (lineWidth <= available || start == end-1) && cost < costs[end]-1e-9 {
				costs[end] = cost
				starts[end] = start
			}
			lineWidth += pieces[start].gap
		}
	}
	for end := len(pieces); end > 0; end = starts[end] {
		lines = append(lines, pieces[starts[end]:end])
	}
	slices.Reverse(lines)
	return lines
}
