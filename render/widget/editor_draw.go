package widget

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"bellmesh/render"
)

func (e *Editor) draw(d *render.Drawing, s state) {
	e.wrapLines()
	border := borderColor
	if s.isFocused {
		border = AccentColor
	}
	DrawCard(d, e.Box, 5, render.White, border)
	d.Fill(e.Box.Crop(1, 1, e.Box.Width()-gutterWidth, 1).RoundCorners(4), BackgroundColor.Mix(render.White, 0.4))
	first := int(e.scroll.offset / lineHeight)
	last := min(first+int(e.Box.Height()/lineHeight)+1, len(e.rows)-1)
	d.WithClip(e.Box.Inset(1), func() {
		// All fills precede all text, so that the screen needs few batches.
		for k := first; k <= last; k++ {
			e.drawRowBackground(d, k)
		}
		e.underlineError(d)
		var spans []Span
		var lineStart, lineEnd int
		for k := first; k <= last; k++ {
			if row := e.rows[k]; k == first || row.lineNumber != e.rows[k-1].lineNumber {
				if lineStart, lineEnd = e.findLine(row.from); e.Highlight != nil {
					spans = e.Highlight(e.text[lineStart:lineEnd])
				}
			}
			e.drawRowText(d, k, lineStart, spans)
		}
		if s.isFocused {
			drawCaret(d, e.getCaretBounds(), s.composition, CodeFont)
		}
	})
	e.scroll.drawBar(d)
}

// getRangeBounds returns the screen bounds of the bytes from and to in a row.
func (e *Editor) getRangeBounds(rowIndex, from, to int) render.Rect {
	return e.getCellBounds(rowIndex, utf8.RuneCountInString(e.text[e.rows[rowIndex].from:from]), utf8.RuneCountInString(e.text[from:to]))
}

func (e *Editor) drawRowBackground(d *render.Drawing, rowIndex int) {
	row := e.rows[rowIndex]
	if row.lineNumber == e.ErrorLine {
		top := e.getCellBounds(rowIndex, 0, 0).Min.Y
		d.Fill(render.NewRect(e.Box.Min.X, top, e.Box.Width(), lineHeight).Corners(), ErrorColor.Mix(render.White, 0.89))
	}
	from, to := e.Selection()
	if from, to = max(from, row.from), min(to, row.to+1); from < to { // a selected newline is one cell wide
		d.Fill(e.getRangeBounds(rowIndex, from, max(min(to, len(e.text)), from)).Corners(), textSelectionColor)
	}
}

// underlineError underlines the word, or else the character, at the error's position.
func (e *Editor) underlineError(d *render.Drawing) {
	if e.ErrorLine == 0 || e.ErrorColumn == 0 {
		return
	}
	offset := e.findPosition(e.ErrorLine, e.ErrorColumn)
	rowIndex, column := e.locate(offset)
	rest := e.text[offset:e.rows[rowIndex].to]
	length := utf8.RuneCountInString(rest[:len(rest)-len(strings.TrimLeftFunc(rest, isWordCharacter))])
	box := e.getCellBounds(rowIndex, column, max(length, 1))
	d.DrawLine(2, ErrorColor, render.Pt(box.Min.X, box.Max.Y-1), render.Pt(box.Max.X, box.Max.Y-1))
}

// drawRowText draws a row and its line number. The spans are of its line, which starts at an offset.
func (e *Editor) drawRowText(d *render.Drawing, rowIndex, lineStart int, spans []Span) {
	row := e.rows[rowIndex]
	y := e.getCellBounds(rowIndex, 0, 0).Center().Y
	if row.from == lineStart {
		color := disabledColor
		if row.lineNumber == e.ErrorLine {
			color = ErrorColor
		}
		d.DrawText(strconv.Itoa(row.lineNumber), render.Pt(e.Box.Min.X+gutterWidth-6, y), render.AlignRight, render.Font{Size: 11, Family: render.Mono}, color)
	}
	from := row.from
	drawUpTo := func(to int, color render.Color) {
		if to = min(to, row.to); to > from {
			text := strings.TrimRight(strings.ReplaceAll(e.text[from:to], "\t", " "), " ")
			d.DrawText(text, render.Pt(e.getRangeBounds(rowIndex, from, to).Min.X, y), render.AlignLeft, CodeFont, color)
			from = to
		}
	}
	for _, span := range spans {
		drawUpTo(lineStart+span.From, render.ForegroundColor)
		drawUpTo(lineStart+span.To, span.Color)
	}
	drawUpTo(row.to, render.ForegroundColor)
}
