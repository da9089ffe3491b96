package equation

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "bellmesh/internal/seeded"
	"bellmesh/sim/formula"
)

// variables is the scope of the tests' formulas, with arbitrary values.
type variables struct{ *formula.Graph }

var variableValues = map[string]float64{"a": 0.7319, "b": 1.3771, "c": 2.1937, "g": 0.4513, "mass": 1.8161, "rate": 0.2897}

func (variables) Names() []string { return slices.Sorted(maps.Keys(variableValues)) }

func (v variables) Lookup(name string) (formula.Node, bool) {
	value, ok := variableValues[name]
	return v.Const(value), ok
}

func parseFormula(text string) (syntax *formula.Syntax, value float64, err error) {
	g := &formula.Graph{}
	syntax, err = g.ParseSyntax(text, variables{g})
	if err == nil {
		value, _ = g.Value(syntax.Node())
	}
	return syntax, value, err
}

func convertFormula(t interface{ Fatal(...any) }, text string) (notated atom, value float64) {
	syntax, value, err := parseFormula(text)
	if err != nil {
		t.Fatal(text, err)
	}
	n := notation{symbols: newSymbolTable(variables{}.Names(), nil)}
	return n.formatValue(syntax), value
}

// flatten returns the atoms of nested lists in order, without their sources and colors.
func flatten(a atom) (flat list) {
	switch a := a.(type) {
	case list:
		for _, item := range a {
			flat = append(flat, flatten(item)...)
		}
		return flat
	case located:
		return flatten(a.atom)
	case colored:
		return flatten(a.atom)
	}
	return list{a}
}

// formatPlain returns notation as one line of text. Angle brackets stand for grouping by position, as in a fraction.
func formatPlain(content atom) string {
	var text strings.Builder
	for _, a := range flatten(content) {
		switch a := a.(type) {
		case upright, prose, label:
			fmt.Fprint(&text, a)
		case symbol:
			text.WriteString(a.base + map[bool]string{true: "′"}[a.isDotted])
			if a.subscript != "" {
				text.WriteString("_" + a.subscript)
			}
		case space:
			text.WriteString(" ")
		case operator:
			text.WriteString(" " + formatPlain(a.sign) + " ")
		case superscript:
			text.WriteString("^⟨" + formatPlain(a.atom) + "⟩")
		case fraction:
			text.WriteString("⟨" + formatPlain(a.numerator) + " over " + formatPlain(a.denominator) + "⟩")
		case radical:
			text.WriteString("√⟨" + formatPlain(a.atom) + "⟩")
		case fence:
			pair := []rune("()[]{}||⌊⌋")[2*a.bracket:]
			text.WriteString(string(pair[0]) + formatPlain(a.atom) + string(pair[1]))
		case cases:
			var rows []string
			for _, r := range a.rows {
				rows = append(rows, formatPlain(r.value)+" "+formatPlain(r.condition))
			}
			text.WriteString("{" + strings.Join(rows, "; ") + map[bool]string{true: "}"}[a.isClosed])
		case optimum:
			text.WriteString(string(a.name) + "_⟨" + formatPlain(a.variables) + "⟩")
		case integralSign:
			text.WriteString("∫⟨" + formatPlain(a.lower) + ", " + formatPlain(a.upper) + "⟩")
		case elementSign:
			text.WriteString("∈")
		}
	}
	return strings.Join(strings.Fields(text.String()), " ")
}

func TestNotation(t *testing.T) {
	for text, expected := range map[string]string{
		"((a)) + (b*c) - (a - b)":    "a + b c − (a − b)",
		"a + -b*c - -g":              "a − b c − (−g)",
		"a*b/c/g*a":                  "⟨a b over c g⟩ a",
		"-(a + b)/(c*g)":             "−⟨a + b over c g⟩",
		"2*a*3*mass*rate*(a + b)":    "2 a · 3 mass · rate · (a + b)",
		"2*(1/3)":                    "2 · ⟨1 over 3⟩",
		"-a^2 + (-a)^2 + (a^b)^c":    "−a^⟨2⟩ + (−a)^⟨2⟩ + (a^⟨b⟩)^⟨c⟩",
		"a^(b/c*g) + a^(1/(b*c))":    "a^⟨(b / c) g⟩ + a^⟨1 / (b c)⟩",
		"sin(a)*cos(b)^2 + log(a)*b": "sin a cos^⟨2⟩ b + ln(a) b",
		"sin(a)^-1":                  "(sin a)^⟨−1⟩",
		"exp(-a^2/2)*exp(sin(a))":    "e^⟨−a^⟨2⟩ / 2⟩ exp(sin a)",
		"hypot(a - 1, b)*abs(c)":     "√⟨(a − 1)^⟨2⟩ + b^⟨2⟩⟩ |c|",
		"a*b % c*floor(g)":           "mod(a b, c) ⌊g⌋",
		"1e-6 + 2.5e9 + 1234567.25":  "10^⟨−6⟩ + 2.5 × 10^⟨9⟩ + 1234567.25",
		"a < 0 ? 1 : b ? pi : 3":     "{1 if a < 0; π else if b ≠ 0; 3 otherwise",
		"2*(a <= b < c)":             "2 [a ≤ b < c]",
		"a > 0 and b > 0 or not c":   "[(a > 0 and b > 0) or not (c ≠ 0)]",
	} {
		if notated, _ := convertFormula(t, text); formatPlain(notated) != expected {
			t.Errorf("%s is shown as %s, expected %s", text, formatPlain(notated), expected)
		}
	}
}

func TestSymbolsAreDistinct(t *testing.T) {
	expected := map[string]symbol{
		"theta_1": {base: "θ", subscript: "1"}, "ω₀": {base: "ω", subscript: "0"}, "m12": {base: "m", subscript: "12"},
		"v_max": {base: "v", subscript: "max"}, "target_x": {base: "target", subscript: "x"}, "k_alpha": {base: "k", subscript: "α"},
		"half_length": {base: "half_length"}, "vx": {base: "v", subscript: "x"}, "vy": {base: "vy"}, "_": {base: "_"},
		"x1": {base: "x1"}, "x_1": {base: "x_1"}, "beta": {base: "beta"}, "β": {base: "β"}, "Alpha": {base: "Alpha"}, "V": {base: "V"},
	}
	table := newSymbolTable(slices.Collect(maps.Keys(expected)), []string{"x"})
	if !maps.Equal(table.byName, expected) {
		t.Errorf("got %v, expected %v", table.byName, expected)
	}
	if first, second := table.reserveSymbol("V", "J"), table.reserveSymbol("V", "J"); first.base != "J" || second.base != "V′" {
		t.Errorf("reserved %v and %v beside V, expected J and V′", first, second)
	}
}

// drawFormula returns a random, fully parenthesized formula of the given templates.
func drawFormula(t *rapid.T, templates []string, depth int, drawLeaf func() string) string {
	if depth == 0 || rapid.IntRange(0, 5).Draw(t, "stop") == 5 {
		return drawLeaf()
	}
	parts := strings.Split(templates[rapid.Uint64().Draw(t, "template")%uint64(len(templates))], "#")
	text := parts[0]
	for _, part := range parts[1:] {
		text += "(" + drawFormula(t, templates, depth-1, drawLeaf) + ")" + part
	}
	return text
}

var arithmeticTemplates = []string{"#+#", "#-#", "#*#", "#/#", "-#", "#*#/#*#", "#-#+#", "#/#/#", "#^2", "sin#", "cos#^2", "1.5^#"}

func isClose(actual, expected float64) bool {
	return math.Abs(actual-expected) <= 1e-9*(1+math.Abs(expected))
}

func TestNotationKeepsTheMeaning(t *testing.T) {
	templates := append([]string{
		"exp#", "abs#", "sqrt(abs#)", "hypot(#,#)", "max(#,#,#)", "atan#", "#*#%1.2345*#", "#>0.6?#:#", "#?#:#>1.1?#:#",
		"#<1.05<=#", "# and #", "# or #", "not #",
	}, arithmeticTemplates...)
	leaves := append(variables{}.Names(), "2", "0.3", "pi", "2.5e-5")
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			text := drawFormula(t, templates, 3, func() string { return rapid.SampledFrom(leaves).Draw(t, "leaf") })
			notated, expected := convertFormula(t, text)
			reading, actual, err := readNotation(notated)
			if err != nil || math.Abs(expected) < 1e4 && !isClose(actual, expected) {
				t.Fatalf("%s = %v is shown as %s, which reads %s = %v (%v)", text, expected, formatPlain(notated), reading, actual, err)
			}
		}
	})
}

func TestNoParenthesesCanBeRemoved(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			leafCount := 0 // distinct values, so that no two readings agree by symmetry
			text := drawFormula(t, arithmeticTemplates, 3, func() string {
				leafCount++
				return fmt.Sprintf("%.4f", math.Log(float64(leafCount)+1.37))
			})
			notated, _ := convertFormula(t, text)
			checkParenthesesAreNeeded(t, notated)
		}
	})
}

// checkParenthesesAreNeeded fails if a list without one of its grouping parentheses still reads as the same value.
func checkParenthesesAreNeeded(t *rapid.T, content atom) {
	atoms := flatten(content)
	_, expected, _ := readNotation(atoms)
	for i, a := range atoms {
		switch a := a.(type) {
		case fraction:
			checkParenthesesAreNeeded(t, a.numerator)
			checkParenthesesAreNeeded(t, a.denominator)
		case superscript:
			checkParenthesesAreNeeded(t, a.atom)
		case fence:
			checkParenthesesAreNeeded(t, a.atom)
			bare := slices.Concat(atoms[:i], flatten(a.atom), atoms[i+1:])
			if _, actual, err := readNotation(bare); err == nil && math.Abs(actual/expected-1) < 1e-13 {
				t.Fatalf("%s means the same as %s", formatPlain(atoms), formatPlain(bare))
			}
		}
	}
}
