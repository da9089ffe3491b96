package equation

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"bellmesh/render"
	"bellmesh/sim/problem"
)

// mass is a problem to which tests append the keys of [objective], and further tables.
const mass = `[parameters]
k = 2
twice = "2*k"
third = "k/3"
[[state]]
name = "x"
range = [-1, "k"]
edge = "clamp"
rate = "v"
[[state]]
name = "v"
range = [-1, 1]
edge = "clamp"
rate = "u - k*x"
[[control]]
name = "u"
range = [-1, 1]
[objective]
`

const goal = "\n[[goal]]\nwhen = 'x > 1'\nvalue = "

// parseMass returns the problem mass with an objective, and with pairs of old and new text replaced once.
func parseMass(t *testing.T, objective string, edits ...string) *problem.Problem {
	t.Helper()
	text := mass + strings.ReplaceAll(objective, "; ", "\n")
	for pair := range slices.Chunk(edits, 2) {
		text = strings.Replace(text, pair[0], pair[1], 1)
	}
	p, err := problem.Parse("mass.toml", []byte(text), nil)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func drawSheet(s *Sheet) []render.Shape {
	var d render.Drawing
	s.Draw(&d, render.Point{})
	return d.Shapes
}

// readSheet returns the text of a sheet's labels in the order of drawing, without spaces.
func readSheet(p *problem.Problem) string {
	var text strings.Builder
	for _, shape := range drawSheet(Layout(p, 700)) {
		text.WriteString(strings.ReplaceAll(shape.Text, " ", ""))
	}
	return text.String()
}

// expectStatements checks that a sheet has each statement, or lacks it if it begins with "!".
func expectStatements(t *testing.T, p *problem.Problem, statements ...string) {
	t.Helper()
	text := readSheet(p)
	for _, statement := range statements {
		statement, isAbsent := strings.CutPrefix(statement, "!")
		if strings.Contains(text, strings.ReplaceAll(statement, " ", "")) == isAbsent {
			t.Errorf("presence of %q is %v in %s", statement, isAbsent, text)
		}
	}
}

// A fraction reads as its numerator and then its denominator, and an integral as its limits.
func TestObjectiveAndBellmanEquation(t *testing.T) {
	for objective, statements := range map[string][]string{
		"sense = 'minimize'; discount = 0.5; running = 'x^2 + u^2'": {
			"min u 0∞ e−0.5t (x2 + u2) dt Dynamics", "0.5V = min u x2 + u2 + v ∂V∂x + (u − kx) ∂V∂v", "!Minimum time", "!Φ",
		},
		"sense = 'maximize'; discount = 'k/4'; running = '-u^2'; horizon = 3; final = 'x'; terminal = 'v == 0'": {
			"max u − 03 e−βt u2 dt + e−β·3 Φ", "Φ = x at t = 3", "β = k4 = 0.5", "v = 0 at t = 3", "βV − ∂V∂t = max u −u2 +", "V is infinite", "!τ",
			"each final condition by 0.1%",
		},
		"sense = 'minimize'; running = 1" + goal + "0":                                     {"Minimum time to a goal. min u τ", "Only runs that end count", "0 = min u 1 + v", "V = 0", "!may miss"},
		"sense = 'maximize'; running = -2" + goal + "5":                                    {"Minimum time to a goal. max u − 0τ 2 dt + Φ"},
		"sense = 'maximize'; discount = 'k'" + goal + "1":                                  {"as a discounted payoff. max u e−kτ Φ", "Φ = 1 in the goal", "if it ever does"},
		"sense = 'minimize'; running = 1; [[goal]]; when = 'x == 0 and v == 0'; value = 0": {"x = 0 and v = 0 A run may miss each equality"},
		"sense = 'minimize'; discount = 1" + goal + "1":                                    {"!Minimum time"},
		"sense = 'maximize'; running = 1" + goal + "0":                                     {"!Minimum time"},
		"sense = 'minimize'; running = 1" + goal + "'v^2'":                                 {"min u τ + Φ", "!Minimum time"},
		"sense = 'minimize'; running = 1; horizon = 2" + goal + "0":                        {"and at t = 2 at the latest", "!Minimum time"},
		"sense = 'minimize'; running = 1" + goal + "0; [[obstacle]]; when = 'v > 0.9'; value = -1": {
			"−1 in the obstacle 0 in the goal", "!Minimum time",
		},
	} {
		expectStatements(t, parseMass(t, objective), statements...)
	}
}

func TestNoiseTerms(t *testing.T) {
	p := parseMass(t, "sense = 'minimize'; discount = 1; running = 'x'",
		`rate = "v"`, "rate = 'v'\nnoise = ['k', 0, 'sqrt(3)']", `rate = "u - k*x"`, "rate = 0\nnoise = ['1 + u']")
	expectStatements(t, p, "min u E 0∞", "dx = v dt + k dW1 + 3 dW3", "dv = (1 + u) dW1", "reflects",
		"x + v ∂V∂x + 12 (k2 + 3) ∂2V∂x2 + k (1 + u) ∂2V∂x∂v + 12 (1 + u)2 ∂2V∂v2")
	scaled, _ := p.WithOverrides(map[string]float64{problem.NoiseScale: 2})
	expectStatements(t, scaled, "dv = noise · (1 + u) dW1", "12 noise2 · (1 + u)2 ∂2V∂v2", "noise = 2")
	deterministic, _ := p.WithOverrides(map[string]float64{problem.NoiseScale: 0})
	expectStatements(t, deterministic, "!dW", "!∂2V", "!min u E")
}

func TestSetsAndParameters(t *testing.T) {
	p := parseMass(t, "sense = 'minimize'; discount = 1; exit = 7", `edge = "clamp"`, `edge = ["constrain", "exit"]`, `edge = "clamp"`, `edge = "wrap"`,
		"[objective]", "levels = 5\nadmissible = 'u <= x'\n[objective]")
	expectStatements(t, p, "x [−1, k] constrained below, exit above", "v [−1, 1] periodic", "u {−1, …, 1} 5 evenly spaced", "u ≤ x at all times",
		"Φ = 7 at an exit", "k = 2 twice = 2k = 4 third = k3 ≈ 0.666667", "!blue")
	overridden, _ := p.WithOverrides(map[string]float64{"k": 1.5, "third": -1})
	expectStatements(t, overridden, "k = 1.5 twice = 2k = 3 third = −1", "blue")
}

func TestIntroducedLettersAvoidTheFiles(t *testing.T) {
	p := parseMass(t, "sense = 'minimize'; discount = 'k/4'; running = 'V'; [define]; V = 'x'; t = 1; beta = 2")
	expectStatements(t, p, "e−ρs V ds", "The time is s", "ρJ = min u V + v ∂J∂x")
}

// checkSheet fails if a shape lies outside the sheet, or a label has a character that its font lacks.
func checkSheet(t *testing.T, p *problem.Problem, width float64) (shapeCount int) {
	t.Helper()
	sheet := Layout(p, width)
	bounds := render.NewRect(0, 0, width, sheet.Height()).Inset(-1)
	shapes := drawSheet(sheet)
	for _, shape := range shapes {
		points := shape.Points
		if shape.Kind == render.Label {
			points = append(points, points[0].Add(render.Pt(shape.Font.MeasureWidth(shape.Text), -capHeight*shape.Font.Size)))
			if character, isMissing := shape.Font.FindMissingGlyph(shape.Text); isMissing {
				t.Fatalf("%s: the font lacks %q", p.Name, character)
			}
		}
		if slices.ContainsFunc(points, func(at render.Point) bool { return !bounds.Contains(at) }) {
			t.Fatalf("%s: %q at %v lies outside %v", p.Name, shape.Text, points, bounds)
		}
	}
	return len(shapes)
}

func TestBuiltinsFitWithoutElision(t *testing.T) {
	for _, builtin := range problem.Builtins() {
		p, err := problem.Load(builtin.Name, nil)
		if err != nil {
			t.Fatal(err)
		}
		for width := 380.0; width <= 700; width += 40 {
			checkSheet(t, p, width)
		}
		for _, shape := range drawSheet(Layout(p, 380)) {
			if strings.Contains(shape.Text, "…") && !slices.ContainsFunc(p.Formulation.Controls, func(c problem.ControlFormulation) bool { return c.Levels > 2 }) {
				t.Errorf("%s has the elided text %q", p.Name, shape.Text)
			}
		}
	}
}

func TestHugeFormulasAreElided(t *testing.T) {
	nest := func(before, after string) string { return strings.Repeat(before, 90) + "x" + strings.Repeat(after, 90) }
	var definitions strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&definitions, "d%d = 'x'\n", i)
	}
	longName := strings.Repeat("位m", 500)
	for _, text := range []string{
		strings.Repeat("x + ", 5000) + "x", strings.Repeat("x*v/", 2500) + "x", strings.Repeat("x%", 5000) + "x", strings.Repeat("x < 1 and ", 2000) + "x",
		"hypot(" + strings.Repeat("x, ", 5000) + "x)", strings.Repeat("x < ", 3000) + "x", strings.Repeat("x < 1 ? 1 : ", 190) + "x",
		nest("1/(1 + ", ")"), nest("sqrt(v + ", ")"), nest("x^", ""), nest("x ? (", ") : 1"), nest("exp(", ")"), nest("not ", ""),
		longName + "'\n" + longName + " = '1", "x'\n" + definitions.String() + "last = 'x",
	} {
		p := parseMass(t, "sense = 'minimize'\ndiscount = 1\n[define]\nhuge = '"+text+"'")
		if shapeCount := checkSheet(t, p, 380); shapeCount > 6*maxNodeCount {
			t.Errorf("%.30q takes %d shapes", text, shapeCount)
		}
		expectStatements(t, p, "…")
	}
}

// The diffusion term repeats each entry of the noise for every state.
func TestBellmanEquationSharesOneLimit(t *testing.T) {
	noise := "\nnoise = [" + strings.Repeat("'"+strings.Repeat("x + ", 200)+"1', ", 16) + "]"
	p := parseMass(t, "sense = 'minimize'; discount = 1", `rate = "v"`, `rate = "v"`+noise, `k*x"`, `k*x"`+noise)
	if shapeCount := checkSheet(t, p, 380); shapeCount > 10*maxNodeCount {
		t.Errorf("got %d shapes", shapeCount)
	}
	expectStatements(t, p, "dW16", "∂2V∂v2")
}

func TestLinesBreakBeforeOuterOperators(t *testing.T) {
	notated, _ := convertFormula(t, "mass*(a + b + c) - rate*(a + b + g) + mass*rate*(b + c + g)")
	lines := layoutParagraph(notated, style{size: fontSize, maxWidth: 200}).children
	if len(lines) != 3 {
		t.Fatalf("got %d lines, expected one for each of 3 summands", len(lines))
	}
	for i, sign := range []string{"−", "+"} {
		if line := lines[i+1]; line.children[0].Shapes[0].Text != sign || line.children[len(line.children)-1].Shapes[0].Text != ")" {
			t.Errorf("line %d is not a whole summand that begins with %s", i+2, sign)
		}
	}
}

func TestFindLine(t *testing.T) {
	p := parseMass(t, "sense = 'minimize'; running = '11*u^2'"+goal+"22; [[obstacle]]; when = 'v > 0.33'; value = 44", "k*x", "55*x", "k = 2", "k = 67")
	sheet := Layout(p, 400)
	checkedCount := 0
	for _, shape := range drawSheet(sheet) {
		if slices.Contains([]string{"11", "22", "0.33", "44", "55", "67"}, shape.Text) {
			before, _, _ := strings.Cut(p.Source, shape.Text)
			if actual, expected := sheet.FindLine(shape.Points[0].Add(render.Pt(4, -4))), 1+strings.Count(before, "\n"); actual != expected {
				t.Errorf("%s leads to line %d, expected %d", shape.Text, actual, expected)
			}
			checkedCount++
		}
	}
	if checkedCount != 8 { // the running payoff and the rate are in the Bellman equation too
		t.Errorf("found %d of the numbers, expected 8", checkedCount)
	}
	for _, y := range []float64{-10, sheet.Height() + 10, math.NaN()} {
		if line := sheet.FindLine(render.Pt(20, y)); line != 0 {
			t.Errorf("y = %v leads to line %d, expected 0", y, line)
		}
	}
}

func TestDrawSkipsOnlyWhatIsClipped(t *testing.T) {
	sheet := Layout(parseMass(t, "sense = 'minimize'; running = 1"+goal+"0"), 400)
	corner := render.Pt(30, -100)
	clip := render.NewRect(30, 50, 400, 100)
	var d render.Drawing
	d.WithClip(clip, func() { sheet.Draw(&d, corner) })
	all := drawSheet(sheet)
	if len(d.Shapes) > len(all)/2 {
		t.Errorf("drew %d of %d shapes", len(d.Shapes), len(all))
	}
	for _, shape := range all {
		at := shape.Points[0].Add(corner)
		if clip.Contains(at) && !slices.ContainsFunc(d.Shapes, func(s render.Shape) bool { return s.Points[0] == at && s.Clip == clip }) {
			t.Errorf("%q at %v is missing", shape.Text, at)
		}
	}
}

func BenchmarkLayout(b *testing.B) {
	p, _ := problem.Load("spacecraft", nil)
	for b.Loop() {
		Layout(p, 390)
	}
}

func FuzzLayout(f *testing.F) {
	f.Add(mass + "sense = 'minimize'\nrunning = 'x > 0 ? u^2/k : hypot(x, v)'" + goal + "1")
	f.Fuzz(func(t *testing.T, text string) {
		if p, err := problem.Parse("f.toml", []byte(text), nil); err == nil {
			checkSheet(t, p, 380)
		}
	})
}
