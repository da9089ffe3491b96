package problem

import (
	"slices"
	"strings"
	"testing"
)

const revisedSource = `# θ is not used
[parameters]
β = 1
drift = −0.5
speed = { value = "2 * 1", range = [0, 4] } # m/s
cost = 1

[[state]]
name = "x"
label = "x (m)"
range = [-1, 1]
rate = "speed*u + drift"

[[control]]
name = "u"
values = [-1, 1]

[objective]
sense = "minimize"
running = "cost"
exit = 0
`

func parseRevision(t *testing.T, old, new string, overrides map[string]float64) *Problem {
	t.Helper()
	p, err := Parse("p.toml", []byte(strings.ReplaceAll(revisedSource, old, new)), overrides)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestReuseModelIgnoresOnlyCommentsAndSpacing(t *testing.T) {
	previous := parseRevision(t, "", "", nil)
	for _, c := range []struct {
		old, new string
		expected bool
	}{
		{"# m/s", "\n\n# metres per second", true},
		{"speed*u + drift", " speed * u+drift ", true},
		{"range = [-1, 1]", "range=[\n-1,\n1]", true},
		{"speed*u + drift", "speed*u - drift", false},
		{"cost = 1", "cost = 2", false},
		{"x (m)", "x(m)", false},
		{"[0, 4]", "[0, 5]", false},
	} {
		p, isReused := parseRevision(t, c.old, c.new, nil).ReuseModel(previous)
		if isReused != c.expected || (p.Model == previous.Model) != c.expected || !strings.Contains(p.Source, c.new) {
			t.Errorf("%q → %q: the model is reused = %v, expected %v with the new text", c.old, c.new, isReused, c.expected)
		}
	}
	if _, source := previous.LatestText(); !strings.Contains(source, "range=[\n") {
		t.Errorf("the latest text is\n%s\nexpected that of the last equivalent revision", source)
	}
	if _, isReused := parseRevision(t, "", "", map[string]float64{"cost": 3}).ReuseModel(previous); isReused {
		t.Error("the model is reused for another parameter value")
	}
}

func TestListEditedParameters(t *testing.T) {
	text := strings.NewReplacer("cost = 1", "cost = 3", "2 * 1", "2*1", "drift = −0.5", "").Replace(revisedSource)
	p := parseRevision(t, "", "", nil)
	if got, expected := p.ListEditedParameters(text), []string{"drift", "cost"}; !slices.Equal(got, expected) {
		t.Errorf("the edited parameters are %q, expected %q", got, expected)
	}
	if got := p.ListEditedParameters("[parameters"); got != nil {
		t.Errorf("the edited parameters of malformed text are %q, expected none", got)
	}
}

func TestWriteOverridesChangesOnlyTheValues(t *testing.T) {
	got := parseRevision(t, "\n", "\r\n", map[string]float64{"drift": 1e-7, "speed": 3.25}).WriteOverrides()
	if expected := strings.NewReplacer("−0.5", "1e-07", `"2 * 1"`, "3.25").Replace(revisedSource); got != expected {
		t.Errorf("the text is\n%s\nexpected\n%s", got, expected)
	}
}
