package problem

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
)

// syntaxHints match common TOML mistakes in a line whose strings and comment have been removed.
var syntaxHints = []struct {
	pattern *regexp.Regexp
	hint    string
}{
	{regexp.MustCompile("^```"), "remove the Markdown fence"},
	{regexp.MustCompile(`[“”„‘’]`), `replace the typographic quotes with "`},
	{regexp.MustCompile(`^[^=\[\]{}"]*\pL[^=\[\]{}"]*$`), `put # before a line of text, or write title = "…"`},
	{regexp.MustCompile(`\[.*;`), "separate entries with commas, and write decimals with a point"},
	{regexp.MustCompile(`=\s*-?\d+,\d+\s*$`), "write decimals with a point"},
	{regexp.MustCompile(`=(.*[^\d])?\.\d|\d\.([^\d]|$)`), "write a digit on both sides of a decimal point"},
	{regexp.MustCompile(`(?i)=\s*(true|false)\s*$`), "write true and false in lower case"},
	{regexp.MustCompile(`=[^={]*[\pL*/^(×][^=]*$`), "put text and formulas in quotes"},
}

var (
	stringOrComment = regexp.MustCompile(`"""(?s:\\.|[^\\])*?"{3,5}|'{3}(?s:.)*?'{3,5}|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|#.*`)
	// typographicPattern also matches strings and comments, so that it finds typographic minus signs and spaces only
	// outside them.
	typographicPattern = regexp.MustCompile(stringOrComment.String() + `|[−–‐‑\x{A0}\x{2000}-\x{200B}\x{202F}\x{FEFF}]`)
)

// normalizeTypography replaces typographic minus signs and spaces by ASCII, outside strings and comments.
func normalizeTypography(text []byte) []byte {
	return typographicPattern.ReplaceAllFunc(text, func(match []byte) []byte {
		switch {
		case match[0] < utf8.RuneSelf:
			return match
		case strings.Contains("−–‐‑", string(match)):
			return []byte("-")
		}
		return []byte(" ")
	})
}

var (
	// wordPattern also matches strings and comments, so that its group is a word outside them.
	wordPattern   = regexp.MustCompile(stringOrComment.String() + `|((?:[\w-]|[^\x00-\x7F“”„‘’])+)`)
	keyEndPattern = regexp.MustCompile(`^[ \t]*[=.]`)
)

// quoteKeys puts quotes around the keys with characters outside ASCII, such as β, which TOML allows only in quotes.
// It returns the offsets of those quotes in the result.
func quoteKeys(text []byte) (quoted []byte, quoteOffsets []int) {
	copiedCount := 0
	for _, match := range wordPattern.FindAllSubmatchIndex(text, -1) {
		from, to := match[2], match[3]
		if from < 0 || utf8.RuneCount(text[from:to]) == to-from {
			continue
		}
		if !keyEndPattern.Match(text[to:]) && !bytes.HasSuffix(text[:from], []byte(".")) {
			continue
		}
		for _, offset := range []int{from, to} {
			quoted = append(quoted, text[copiedCount:offset]...)
			quoteOffsets = append(quoteOffsets, len(quoted))
			quoted = append(quoted, '"')
			copiedCount = offset
		}
	}
	return append(quoted, text[copiedCount:]...), quoteOffsets
}

// restoreSource returns a range of the document's text without the quotes that [quoteKeys] has added.
func (d *document) restoreSource(from, to int) string {
	var source []byte
	for offset := from; offset < to; offset++ {
		if _, isAdded := slices.BinarySearch(d.quoteOffsets, offset); !isAdded {
			source = append(source, d.text[offset])
		}
	}
	return string(source)
}

// failSyntax reports an error of the TOML decoder, or a hint if the line matches one of syntaxHints.
func (d *document) failSyntax(err error) {
	cause := strings.TrimPrefix(err.Error(), "toml: ")
	var decodeErr *toml.DecodeError
	if !errors.As(err, &decodeErr) {
		fail(1, "%s", cause)
	}
	row, byteColumn := decodeErr.Position()
	start := d.findLineStart(min(max(row, 1), len(d.newlines)+1))
	text, _, _ := bytes.Cut(d.text[start:], []byte("\n"))
	offset := start + min(max(byteColumn-1, 0), len(text))
	line := strings.Trim(d.restoreSource(start, start+len(text)), " \t")
	if !utf8.ValidString(line) || strings.Contains(line, "\x00") {
		d.failAt(offset, "the file is not UTF-8 text; save it as UTF-8")
	}
	stripped := stringOrComment.ReplaceAllString(line, `""`)
	for _, entry := range syntaxHints {
		if entry.pattern.MatchString(stripped) && !strings.Contains(cause, "already") {
			d.failAt(offset, "%#q is not TOML; %s", truncate(line), entry.hint)
		}
	}
	d.failAt(offset, "%s, in %#q", cause, truncate(line))
}
