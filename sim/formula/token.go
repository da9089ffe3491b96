package formula

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	tokenEnd tokenKind = iota
	tokenNumber
	tokenName
	tokenSymbol
)

type token struct {
	kind     tokenKind
	text     string
	offset   int    // of its first byte in the formula
	spelling string // in the formula, such as ≤ for the text <=
}

func (t token) String() string {
	if t.kind == tokenEnd {
		return "the end"
	}
	return fmt.Sprintf("%.40q", t.spelling)
}

const namePattern = `[\pL_][\pL\pM\p{Nd}_₀-₉]*`

var (
	nameAtStart        = regexp.MustCompile(`^` + namePattern)
	numberAtStart      = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?`)
	symbolAtStart      = regexp.MustCompile(`^(\*\*|[<>=!]=|[-+*/%^<>()?:,√])`)
	superscriptAtStart = regexp.MustCompile(`^[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+`)

	// typographic spells the characters of typeset formulas in ASCII.
	typographic = strings.NewReplacer(
		"−", "-", "–", "-", "‐", "-", "‑", "-", "×", "*", "·", "*", "⋅", "*", "∗", "*", "∙", "*", "÷", "/", "∕", "/",
		"≤", "<=", "≥", ">=", "⩽", "<=", "⩾", ">=", "≠", "!=", "⁻", "-", "⁰", "0", "¹", "1", "²", "2", "³", "3",
		"⁴", "4", "⁵", "5", "⁶", "6", "⁷", "7", "⁸", "8", "⁹", "9")

	// operatorHints are hints for the operators of other languages.
	operatorHints = map[rune]string{
		'&': `write "and"`, '|': `write "or", or abs(x)`, '!': `write "not" or "!="`, '~': `write "not" or "!="`,
		'=': `compare with "==", "<=" or ">="`, '°': "angles are in radians, so write 30*pi/180 for 30°",
		'∧': `write "and"`, '∨': `write "or"`, '¬': `write "not"`, '∆': "write the Greek letter Δ (U+0394)",
		'[': "group with ( and )", '{': "group with ( and )",
	}
)

// CheckName returns an error if name is not a valid variable name.
func CheckName(name string) error {
	switch {
	case name == "" || nameAtStart.FindString(name) != name:
		return fmt.Errorf("%.40q is not a name: use letters, digits and _, and start with a letter", name)
	case name == "and" || name == "or" || name == "not":
		return fmt.Errorf("the name %q is reserved for the operator", name)
	}
	return nil
}

// span is a range of bytes.
type span struct{ from, to int }

// normalizeTypography spells a formula in ASCII where it can. For each byte of the result, origins has the
// character of text that it came from, or the whole superscript.
func normalizeTypography(text string) (normalized string, origins []span) {
	var result strings.Builder
	for offset := 0; offset < len(text); {
		_, size := utf8.DecodeRuneInString(text[offset:])
		replacement := text[offset : offset+size]
		if size > 1 {
			if exponent := superscriptAtStart.FindString(text[offset:]); exponent != "" {
				size = len(exponent)
				replacement = "^(" + exponent + ")"
			}
			replacement = typographic.Replace(replacement)
		}
		result.WriteString(replacement)
		for range len(replacement) {
			origins = append(origins, span{offset, offset + size})
		}
		offset += size
	}
	return result.String(), origins
}

// tokenize splits a formula into tokens, the last of which is the end.
func tokenize(source string) ([]token, error) {
	var tokens []token
	text, origins := normalizeTypography(source)
	for {
		text = strings.TrimLeftFunc(text, unicode.IsSpace)
		if text == "" {
			return append(tokens, token{offset: len(source)}), nil
		}
		origins = origins[len(origins)-len(text):]
		t := token{kind: tokenSymbol, text: symbolAtStart.FindString(text)}
		if t.text == "" {
			t = token{kind: tokenNumber, text: numberAtStart.FindString(text)}
		}
		if t.text == "" {
			t = token{kind: tokenName, text: nameAtStart.FindString(text)}
		}
		t.offset = origins[0].from
		if t.text == "" {
			r, _ := utf8.DecodeRuneInString(text)
			if hint, ok := operatorHints[r]; ok {
				return nil, &Error{t.offset, fmt.Sprintf("unexpected %q; %s", string(r), hint)}
			}
			return nil, &Error{t.offset, fmt.Sprintf("unexpected %q (%U)", string(r), r)}
		}
		t.spelling = source[t.offset:origins[len(t.text)-1].to]
		tokens = append(tokens, t)
		text = text[len(t.text):]
	}
}
