package problem

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A formula's tokens are words and single signs, so the spaces between them carry no meaning.
var formulaTokenPattern = regexp.MustCompile(`[\pL\pM\pN_.]+|\S`)

// writeCanonical writes an entry, whose formulas must have been read, without its comments and spacing.
func (e *entry) writeCanonical(b *strings.Builder) {
	text := e.text
	if e.expression.Syntax != nil {
		text = strings.Join(formulaTokenPattern.FindAllString(text, -1), " ")
	}
	fmt.Fprintf(b, "%q %d %q(", e.key, e.kind, text)
	for _, item := range e.items {
		item.writeCanonical(b)
	}
	b.WriteByte(')')
}

// ReuseModel reports whether p differs from previous only in its file's name, comments and spacing. If so, it returns a copy
// of p with the Model of previous, so that solutions of that model stay valid, and p becomes the model's [Problem.LatestText].
func (p *Problem) ReuseModel(previous *Problem) (*Problem, bool) {
	var canonical, previousCanonical strings.Builder
	p.root.writeCanonical(&canonical)
	previous.root.writeCanonical(&previousCanonical)
	hasSameValues := slices.EqualFunc(p.Parameters, previous.Parameters, func(a, b Parameter) bool { return a.Value == b.Value })
	if !hasSameValues || !p.HasSameTables(previous) || canonical.String() != previousCanonical.String() {
		return p, false
	}
	reused := *p
	reused.Model = previous.Model
	previous.Model.System.(*Problem).revision.Store(&reused)
	return &reused, true
}

// LatestText returns the name and the source to store with a result of p's model: those of the last revision that has
// reused it, or else p's own.
func (p *Problem) LatestText() (name, source string) {
	latest := cmp.Or(p.revision.Load(), p)
	return latest.Name, latest.Source
}

// findParameterValues returns the entries that hold the values under [parameters], in the file's order, by name.
func findParameterValues(root *entry) (names []string, values map[string]*entry) {
	values = map[string]*entry{}
	for _, table := range root.items {
		if !strings.EqualFold(table.key, "parameters") {
			continue
		}
		for _, e := range table.asTable() {
			names = append(names, e.key)
			values[e.key], _ = splitParameter(e)
		}
	}
	return names, values
}

// ListEditedParameters returns the parameters of p whose values the text of a revised file spells differently, or lacks.
// It returns nil if that text is malformed.
func (p *Problem) ListEditedParameters(text string) (edited []string) {
	var err error
	defer recoverParseError("", &err)
	_, revised := findParameterValues(readDocument([]byte(text)))
	names, values := findParameterValues(p.root)
	return slices.DeleteFunc(names, func(name string) bool {
		return revised[name] != nil && slices.Equal(formulaTokenPattern.FindAllString(revised[name].text, -1), formulaTokenPattern.FindAllString(values[name].text, -1))
	})
}

// WriteOverrides returns the file's text, with LF line ends, in which each overridden parameter has its present value.
// An implicit [NoiseScale] is not in the text, and is left out.
func (p *Problem) WriteOverrides() string {
	text := []rune(lineEnds.Replace(p.Source))
	_, values := findParameterValues(p.root)
	var entries []*entry
	replacements := map[*entry]string{}
	for name, value := range p.Overrides {
		if e := values[name]; e != nil {
			entries = append(entries, e)
			replacements[e] = strconv.FormatFloat(value, 'g', -1, 64)
		}
	}
	slices.SortFunc(entries, func(a, b *entry) int { return int(b.raw.Offset) - int(a.raw.Offset) })
	for _, e := range entries {
		// normalizeTypography changes the offsets of bytes, but not those of characters.
		from := utf8.RuneCountInString(e.document.restoreSource(0, int(e.raw.Offset)))
		to := from + utf8.RuneCount(e.document.text[e.raw.Offset:][:e.raw.Length])
		text = slices.Replace(text, from, to, []rune(replacements[e])...)
	}
	return string(text)
}
