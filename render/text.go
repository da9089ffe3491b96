package render

import (
	"math"
	"strings"
	"sync"
	"sync/atomic"

	"codeberg.org/go-fonts/liberation/liberationmonoregular"
	"codeberg.org/go-fonts/liberation/liberationsansbold"
	"codeberg.org/go-fonts/liberation/liberationsansregular"
	"codeberg.org/go-fonts/liberation/liberationserifitalic"
	"codeberg.org/go-fonts/liberation/liberationserifregular"
	"golang.org/x/image/font"
	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"
)

// TextSize is the size of regular text, in drawing units.
const TextSize = 13

// capHeight is the height of capitals and digits, as a fraction of the font size.
const capHeight = 0.7

// Family is a typeface of the Liberation fonts. Figures use only [Sans].
type Family uint8

// The families.
const (
	Sans Family = iota
	Mono
	Serif
	SerifItalic
)

// Font is a size and style of a family.
type Font struct {
	Size     float64
	Family   Family
	Bold     bool // for [Sans] only
	Vertical bool // reads from bottom to top
	// Math typesets x_1 and v_{max} as subscripts, s^2 and e^{-t} as superscripts, and \theta as θ.
	Math bool
}

// The two sizes of plain text, and the same for labels, which may have subscripts.
var (
	RegularFont    = Font{Size: TextSize}
	SmallFont      = Font{Size: 12.3}
	LabelFont      = Font{Size: RegularFont.Size, Math: true}
	smallLabelFont = Font{Size: SmallFont.Size, Math: true}
)

// typeface caches a parsed font file and its glyph advances.
type typeface struct {
	file   []byte
	once   sync.Once
	parsed *sfnt.Font
	// The advances at size 1: of the Latin and Greek characters in a table, which is quicker, and of the others by rune.
	commonAdvances [0x400]atomic.Uint64 // the bits of a float64; 0 until it is known
	otherAdvances  sync.Map
}

var (
	boldTypeface = typeface{file: liberationsansbold.TTF}
	typefaces    = [...]typeface{
		Sans: {file: liberationsansregular.TTF}, Mono: {file: liberationmonoregular.TTF},
		Serif: {file: liberationserifregular.TTF}, SerifItalic: {file: liberationserifitalic.TTF},
	}
)

func (f Font) selectTypeface() *typeface {
	if f.Bold {
		return &boldTypeface
	}
	return &typefaces[f.Family]
}

// TTF returns the font's file.
func (f Font) TTF() []byte { return f.selectTypeface().file }

func (f Font) loadTypeface() *typeface {
	t := f.selectTypeface()
	t.once.Do(func() {
		var err error
		if t.parsed, err = sfnt.Parse(t.file); err != nil {
			panic(err) // the file is embedded
		}
	})
	return t
}

// SFNT returns the parsed font file.
func (f Font) SFNT() *sfnt.Font { return f.loadTypeface().parsed }

// MeasureWidth measures a line of text, without kerning. It is safe to call concurrently.
func (f Font) MeasureWidth(text string) float64 {
	t := f.loadTypeface()
	width := 0.0
	if f.Math {
		for _, s := range f.parseSpans(text) {
			width += s.font(f).MeasureWidth(s.text)
		}
		return width
	}
	for _, r := range text {
		width += t.getAdvance(r)
	}
	return width * f.Size
}

func (t *typeface) getAdvance(r rune) float64 {
	if int(r) < len(t.commonAdvances) {
		if t.commonAdvances[r].Load() == 0 {
			t.commonAdvances[r].Store(math.Float64bits(t.readAdvance(r)))
		}
		return math.Float64frombits(t.commonAdvances[r].Load())
	}
	advance, ok := t.otherAdvances.Load(r)
	if !ok {
		advance = t.readAdvance(r)
		t.otherAdvances.Store(r, advance)
	}
	return advance.(float64)
}

func (t *typeface) readAdvance(r rune) float64 {
	const size = 2048
	// Both calls give zero on failure: the glyph for a missing character, and no width.
	glyph, _ := t.parsed.GlyphIndex(nil, r)
	units, _ := t.parsed.GlyphAdvance(nil, glyph, fixed.Int26_6(size), font.HintingNone)
	return float64(units) / size
}

// FindMissingGlyph returns the first character of text that has no glyph in the font, if any.
func (f Font) FindMissingGlyph(text string) (rune, bool) {
	for _, r := range text {
		if glyph, _ := f.SFNT().GlyphIndex(nil, r); glyph == 0 {
			return r, true
		}
	}
	return 0, false
}

// Truncate shortens text with an ellipsis until it is no wider than width.
func (f Font) Truncate(text string, width float64) string {
	if f.MeasureWidth(text) <= width {
		return text
	}
	text = f.flattenMarkup(text)
	f.Math = false
	width -= f.MeasureWidth("…")
	for i, r := range text {
		width -= f.MeasureWidth(string(r))
		if width < 0 {
			return strings.TrimSpace(text[:i]) + "…"
		}
	}
	return text
}

// Wrap breaks text at spaces into at most maxLines lines, and truncates any line that is wider than width.
func (f Font) Wrap(text string, width float64, maxLines int) []string {
	var lines []string
	for word := range strings.FieldsSeq(text) {
		if last := len(lines) - 1; last >= 0 && (len(lines) == maxLines || f.MeasureWidth(lines[last]+" "+word) <= width) {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	for i, line := range lines {
		lines[i] = f.Truncate(line, width)
	}
	return lines
}
