package problem

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

// In each edit of the example, ‸ marks the expected position of the error.
func TestErrorsPointAtTheOffendingCharacter(t *testing.T) {
	for _, edit := range [][2]string{
		{"pull + u", "pull + ‸uu"},
		{"pull + u", "θ² − 2·θ × ‸ω"},
		{"pull + u", "x²‸u"},
		{"pull + u", "pull +‸"},
		{"pull + u", "‸"},
		{"pull + u", "x ‸≈ 1"},
		{"pull + u", "1 + ‸tan(x, u)"},
		{"pull + u", `\u03b8 +\t\U000003b8 + ‸\u03c9`},
		{`"pull + u"`, `'x ‸\ 2'`},
		{`"pull + u"`, "\"\"\"\nx +\n  θ + \\\n\n   ‸y\"\"\""},
		{`"pull + u"`, "'''x +\nθ +‸'''"},
		{"x*cos(θ)", "x*cos(‸φ)"},
		{"x + 1", "x + pull + ‸w"},
		{`[-2, "twice"]`, "[\u00a0−2,\n\"2*‸x\"]"},
		{`"β" = 0.25`, `β = { value = 1, range = [0, "‸γ"] }`},
		{`"β" = 0.25`, `β = 0‸,25`},
		{"usual", "  ‸usuel"},
		{`"clamp", "exit"`, `"clamp", "‸exist"`},
	} {
		for _, lineEnd := range []string{"\n", "\r\n"} {
			before, after, _ := strings.Cut(strings.Replace(example, edit[0], edit[1], 1), "‸")
			line := 1 + strings.Count(before, "\n")
			column := 1 + utf8.RuneCountInString(before[strings.LastIndex(before, "\n")+1:])
			_, err := Parse("f.toml", []byte("\ufeff"+strings.ReplaceAll(before+after, "\n", lineEnd)), nil)
			actual, ok := errors.AsType[*Error](err)
			if !ok || actual.Line != line || actual.Column != column || err.Error() != fmt.Sprintf("f.toml:%d: %s", line, actual.Message) {
				t.Errorf("%q: got %#v, expected line %d and column %d", edit[1], err, line, column)
			}
		}
	}
}

const walk = `[[state]]
name = "x"
range = [-1, 1]
edge = "clamp"
rate = "u"
noise = 0
[[control]]
name = "u"
values = [-1, 1]
[objective]
sense = "minimize"
horizon = 1
terminal = "x <= 0.5"
[[goal]]
when = "x > 2"
value = 0
[run]
limit = 1
`

func TestModelErrorsPointAtTheirKey(t *testing.T) {
	for _, c := range []struct {
		edits []string
		line  int
		cause string
	}{
		{[]string{"clamp", "constrain", "noise = 0", "noise = 1"}, 4, "no control can keep x"},
		{[]string{"noise = 0", "noise = 1"}, 13, "no control can meet the terminal condition"},
		{[]string{`rate = "u"`, `rate = "log(x)"`}, 5, "rate of x"},
		{[]string{"limit = 1", "limit = 1\nperiod = 1e-9"}, 19, "a run has at most"},
	} {
		withoutGoal := strings.Replace(walk, "[[goal]]\nwhen = \"x > 2\"\nvalue = 0\n", "\n\n\n", 1)
		_, err := Parse("f.toml", []byte(strings.NewReplacer(c.edits...).Replace(withoutGoal)), nil)
		if actual, ok := errors.AsType[*Error](err); !ok || actual.Line != c.line || !strings.HasPrefix(actual.Message, c.cause) {
			t.Errorf("%q: got %v, expected %q on line %d", c.edits, err, c.cause, c.line)
		}
	}
}

func TestFindErrorLineAfterParsing(t *testing.T) {
	p, err := Parse("f.toml", []byte(strings.Replace(walk, `rate = "u"`, `rate = "u/(x - 0.123)"`, 1)), nil)
	if err != nil {
		t.Fatal(err)
	}
	nonFinite := p.Model.NewNonFiniteError([]float64{0.123, 0}, []float64{1})
	expectEqual(t, "a pole", p.FindErrorLine(fmt.Errorf("solving: %w", nonFinite)), 5)
	expectEqual(t, "another error", p.FindErrorLine(errors.ErrUnsupported), 0)
	p, _ = Parse("f.toml", []byte(walk), nil)
	expectEqual(t, "an unreachable goal", p.FindErrorLine(p.Model.CheckWellPosed()), 15)
}

func TestOverrideErrorHasNoLine(t *testing.T) {
	_, err := Parse("f.toml", []byte(example), map[string]float64{"beta": 1})
	expectEqual(t, "error", err, error(&Error{Filename: "f.toml", Message: `there is no parameter "beta" to set; did you mean "β"?`}))
}

func TestGreekKeysNeedNoQuotes(t *testing.T) {
	for _, declaration := range []string{"β = 0.25", "β=0.25 # β = 1", "β.value = 0.25", "[parameters.β]\nvalue = 0.25", "γ₁ = 1\nβ = 'γ₁/4'"} {
		expectEqual(t, declaration, mustParseEdited(t, `"β" = 0.25`, declaration).Model.Discount, 0.25)
	}
	const text = "θ = 1\nω.x"
	expectEqual(t, "text", mustParseEdited(t, "format = 1", "about = '''"+text+"'''").About, text)
}
