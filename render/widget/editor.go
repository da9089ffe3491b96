package widget

import (
	"fmt"
	"math"
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"

	"bellmesh/render"
)

// Editor is a multi-line text input in a monospaced font, with line numbers. It wraps long lines. The application keeps
// it across layouts.
type Editor struct {
	Base
	Buffer
	// MaxLength, unless 0, is the most bytes that typing and pasting can make the text.
	MaxLength int
	// Highlight, if set, returns the colors of one line, in order.
	Highlight func(line string) []Span
	// ErrorLine, unless 0, is the number of a line to mark. ErrorColumn, unless 0, is the number of a character in it.
	ErrorLine, ErrorColumn int

	scroll Scroll
	rows   []textRow
	// The revision and the row length that rows are for.
	rowsRevision, columnCount int
	// goalColumn is the column that vertical moves return to, while the caret stays at goalCaret.
	goalColumn, goalCaret int
}

// Span is a range of bytes in a line, with its color.
type Span struct {
	From, To int
	Color    render.Color
}

// textRow is the part of a line that fits the editor's width. Its range excludes the newline.
type textRow struct{ from, to, lineNumber int }

const gutterWidth = 38

func measureCharacter() float64 { return CodeFont.MeasureWidth("0") }

func (e *Editor) getViewport() render.Rect { return e.Box.Crop(gutterWidth+6, 4, 2, 4) }

// wrapLines brings the rows and the scroll range up to date.
func (e *Editor) wrapLines() {
	columnCount := max(int((e.getViewport().Width()-scrollBarWidth)/measureCharacter()), 8)
	if e.rows == nil || e.rowsRevision != e.revision || e.columnCount != columnCount {
		e.rows, e.rowsRevision, e.columnCount = e.rows[:0], e.revision, columnCount
		from, lineNumber := 0, 1
		for line := range strings.SplitSeq(e.text, "\n") {
			for isLast := false; !isLast; {
				length := findRowLength(line, columnCount)
				e.rows = append(e.rows, textRow{from, from + length, lineNumber})
				from, line, isLast = from+length, line[length:], length == len(line)
			}
			from++
			lineNumber++
		}
	}
	e.scroll.setExtent(e.getViewport(), lineHeight*float64(len(e.rows)))
}

// findRowLength returns the bytes of text that fill a row. The row ends after a space if there is one in its second half.
func findRowLength(text string, columnCount int) int {
	length := findColumn(text, columnCount)
	if space := strings.LastIndexByte(text[:length], ' '); length < len(text) && space >= length/2 {
		return space + 1
	}
	return length
}

// findColumn returns the offset of a column in text, or its length if it has fewer.
func findColumn(text string, column int) int {
	for offset := range text {
		if column <= 0 {
			return offset
		}
		column--
	}
	return len(text)
}

// locate returns the row index and the column of an offset. Where a line is wrapped, that is the start of the next row.
func (e *Editor) locate(offset int) (rowIndex, column int) {
	e.wrapLines()
	rowIndex = sort.Search(len(e.rows), func(k int) bool { return e.rows[k].from > offset }) - 1
	return rowIndex, utf8.RuneCountInString(e.text[e.rows[rowIndex].from:offset])
}

// findOffset is the inverse of locate. It clamps its arguments to the text.
func (e *Editor) findOffset(rowIndex, column int) int {
	e.wrapLines()
	switch {
	case rowIndex < 0:
		return 0
	case rowIndex >= len(e.rows):
		return len(e.text)
	}
	row := e.rows[rowIndex]
	text := e.text[row.from:row.to]
	if rowIndex+1 < len(e.rows) && e.rows[rowIndex+1].from == row.to {
		column = min(column, utf8.RuneCountInString(text)-1)
	}
	return row.from + findColumn(text, column)
}

// getCellBounds returns the screen bounds of some columns of a row.
func (e *Editor) getCellBounds(rowIndex, column, columnCount int) render.Rect {
	corner := e.getViewport().Min.Add(render.Pt(measureCharacter()*float64(column), lineHeight*float64(rowIndex)-e.scroll.offset))
	return render.NewRect(corner.X, corner.Y, measureCharacter()*float64(columnCount), lineHeight)
}

func (e *Editor) getCaretBounds() render.Rect {
	rowIndex, column := e.locate(e.caret)
	cell := e.getCellBounds(rowIndex, column, 0)
	return render.NewRect(cell.Min.X, cell.Min.Y+1, 1, lineHeight-2)
}

func (e *Editor) findOffsetAt(at render.Point) int {
	relative := at.Sub(e.getCellBounds(0, 0, 0).Min)
	return e.findOffset(int(math.Floor(relative.Y/lineHeight)), int(math.Round(relative.X/measureCharacter())))
}

// findPosition returns the offset of a line's character. Both are numbered from 1, and clamped to the text.
func (e *Editor) findPosition(lineNumber, columnNumber int) int {
	e.wrapLines()
	rowIndex := sort.Search(len(e.rows)-1, func(k int) bool { return e.rows[k].lineNumber >= lineNumber })
	from, to := e.findLine(e.rows[rowIndex].from)
	return from + findColumn(e.text[from:to], columnNumber-1)
}

// GoTo moves the caret to a line's character, both numbered from 1, and scrolls to it. The editor must have its Box.
func (e *Editor) GoTo(lineNumber, columnNumber int) {
	e.moveCaret(e.findPosition(lineNumber, columnNumber), false)
	e.RevealCaret()
}

// RevealCaret scrolls to the caret. The editor must have its Box.
func (e *Editor) RevealCaret() { e.scroll.reveal(e.getCaretBounds().Inset(-1)) }

func (e *Editor) getCursor(at render.Point) Cursor {
	if e.wrapLines(); e.scroll.isOverBar(at) {
		return HandCursor
	}
	return TextCursor
}

func (e *Editor) press(u *UI, in Input) func(render.Point) {
	if e.getCursor(in.Pointer) == HandCursor {
		return e.scroll.pressBar(in.Pointer)
	}
	u.Focus(e)
	e.selectAt(e.findOffsetAt(in.Pointer), u.clicks.count, in.IsHeld("Shift"))
	return func(to render.Point) {
		e.moveCaret(e.findOffsetAt(to), true)
		e.RevealCaret()
	}
}

func (e *Editor) turnWheel(in Input) bool {
	e.wrapLines()
	return e.scroll.turnWheel(in)
}

func (e *Editor) gainFocus() {}
func (e *Editor) loseFocus() {}

func (e *Editor) sanitize(text string) (string, error) {
	if from, to := e.Selection(); e.MaxLength > 0 && len(e.text)-(to-from)+len(text) > e.MaxLength {
		return "", fmt.Errorf("the text would exceed %d bytes", e.MaxLength)
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)), nil
}

func (e *Editor) typeText(text string) error {
	defer e.RevealCaret()
	return e.Buffer.typeText(text, e.sanitize)
}

func (e *Editor) handleKey(u *UI, key string) (isHandled bool, err error) {
	pageRowCount := max(int(e.getViewport().Height()/lineHeight)-1, 1)
	base, hasShift := splitShift(key)
	isHandled, err = e.Buffer.handleKey(key, u.Clipboard, e.sanitize)
	switch rowCount := map[string]int{"Up": -1, "Down": 1, "PageUp": -pageRowCount, "PageDown": pageRowCount}[base]; {
	case isHandled:
	case rowCount != 0:
		rowIndex, column := e.locate(e.caret)
		if e.caret != e.goalCaret {
			e.goalColumn = column
		}
		e.moveCaret(e.findOffset(rowIndex+rowCount, e.goalColumn), hasShift)
		e.goalCaret = e.caret
	case base == "Enter":
		from, _ := e.findLine(e.caret)
		line := e.text[from:e.caret]
		err = e.typeText("\n" + line[:len(line)-len(strings.TrimLeft(line, " \t"))])
	case key == "Tab":
		err = e.typeText("  ")
	case key == "Esc":
		u.Focus(nil)
	default:
		return false, nil
	}
	e.RevealCaret()
	return true, err
}
