package render

import (
	"regexp"
	"strings"

	"bellmesh/internal/spell"
)

// textSpan is a run of text on the baseline (shift 0), subscript (1) or superscript (−1).
type textSpan struct {
	text  string
	shift float64
}

// The size and offsets of subscripts and superscripts, as fractions of the font size.
const (
	scriptSize        = 0.76
	subscriptOffset   = 0.2
	superscriptOffset = 0.35
)

// markupPattern matches an escaped character, a Greek letter's name, a script in braces, a short
// superscript, and a subscript on a single letter. It does not match a name such as half_length.
var markupPattern = regexp.MustCompile(`\\[_^\\]|\\[A-Za-z]+|[_^]\{[^{}]*\}|\^(?:[-−+]?\d+(?:\.\d+)?|\pL\b|\*)|(?:^|[^\pL\pN_\\])\pL_[\pL\pN]+\b`)

// parseSpans splits a line of text into spans. Text that is not markup is unchanged.
func (f Font) parseSpans(text string) (spans []textSpan) {
	if !f.Math || !strings.ContainsAny(text, `_^\`) {
		return []textSpan{{text: text}}
	}
	addSpan := func(text string, shift float64) {
		if last := len(spans) - 1; last >= 0 && spans[last].shift == shift {
			spans[last].text += text
		} else if text != "" {
			spans = append(spans, textSpan{text, shift})
		}
	}
	for {
		location := markupPattern.FindStringIndex(text)
		if location == nil {
			addSpan(text, 0)
			return spans
		}
		before := text[:location[0]]
		match := text[location[0]:location[1]]
		rest := text[location[1]:]
		addSpan(before, 0)
		switch script := strings.Trim(match[1:], "{}"); {
		case match[0] == '\\' && strings.ContainsAny(match[1:], `_^\`):
			addSpan(match[1:], 0)
		case match[0] == '\\' && spell.LookupGreekLetter(match[1:]) != "":
			rest = spell.LookupGreekLetter(match[1:]) + rest // it may have a subscript
		case match[0] == '\\':
			addSpan(match, 0)
		case match[0] == '^':
			addSpan(strings.ReplaceAll(f.flattenMarkup(script), "-", "−"), -1)
		case match[0] == '_':
			addSpan(f.flattenMarkup(script), 1)
		default:
			base, script, _ := strings.Cut(match, "_")
			addSpan(base, 0)
			addSpan(script, 1)
		}
		text = rest
	}
}

// flattenMarkup returns text with Greek letters substituted and all spans on the baseline.
func (f Font) flattenMarkup(text string) (plain string) {
	for _, s := range f.parseSpans(text) {
		plain += s.text
	}
	return plain
}

// font returns the plain font of a span in a line of f.
func (s textSpan) font(f Font) Font {
	f.Math = false
	if s.shift != 0 {
		f.Size *= scriptSize
	}
	return f
}

var symbolNamePattern = regexp.MustCompile(`^([A-Za-z]+)((?:_.*|\d*))$`)

// FormatSymbol returns a variable's name with the Greek letter that it spells, if any: theta_1 gives θ_1.
func FormatSymbol(name string) string {
	if parts := symbolNamePattern.FindStringSubmatch(name); parts != nil && spell.LookupGreekLetter(parts[1]) != "" {
		return spell.LookupGreekLetter(parts[1]) + parts[2]
	}
	return name
}

// FormatAxisLabel returns the text for a variable's axis: label if it differs from name, and otherwise the symbol of name.
func FormatAxisLabel(name, label string) string {
	if label == name {
		return FormatSymbol(name)
	}
	return label
}
