package main

import (
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"bellmesh/render"
	"bellmesh/render/figure"
)

// exitTimeProblem has the value 1 − x², the mean time that a Brownian motion takes to leave the interval.
const exitTimeProblem = `
[[state]]
name = "x"
range = [-1, 1]
rate = "u"
noise = [1]
[[control]]
name = "u"
values = [0]
[objective]
sense = "minimize"
discount = 0
running = 1
exit = 0
`

// openDrawnFigure runs viz figure at a low resolution, and returns the figure in its recipe.
func openDrawnFigure(t *testing.T, line string) *figure.Figure {
	t.Helper()
	runViz(t, splitArguments("figure -o a.png --dpi 30 "+line)...)
	f, err := figure.Open("a.png")
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestFigureSubtractsFormulasAndData(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "exit.toml", exitTimeProblem)
	const source = "exit.toml --vertices 200 "
	// The difference from this formula is −x/2, whose magnitude has the mean 1/4.
	panels := openDrawnFigure(t, source+"--reference '1 - x^2 + x/2' --field value,difference").Panels
	drawn, difference := panels[0].Map.Reference.Grids[0].Interpolate(render.Pt(0.5, 0)), panels[1].Map
	if layer := difference.Reference; math.Abs(drawn-1) > 1e-5 || math.Abs(difference.Field.Interpolate(render.Pt(0.5, 0))+0.25) > 0.01 || math.Abs(layer.Largest-0.5) > 0.01 || math.Abs(layer.Mean-0.25) > 0.01 {
		t.Errorf("the reference is %g at 0.5, and the difference has the magnitudes %+v; expected 1, and 0.5 and 0.25", drawn, layer)
	}
	if layer := openDrawnFigure(t, "a.png --xlim 0,0.5").Panels[1].Map.Reference; math.Abs(layer.Largest-0.25) > 0.01 {
		t.Errorf("the cropped difference is at most %g, expected 0.25", layer.Largest)
	}
	rows := readTable(t, runViz(t, splitArguments("export "+source+"-o - --grid 5 --field difference --reference '1 - x^2 + x/2'")...), "x,difference")
	if !isWithinTolerance(rows[3][1], -0.25, 0.01) {
		t.Errorf("the exported differences are %v, expected -0.25 at 0.5", rows)
	}

	writeFile(t, "data.csv", "value,x\n2,0\nNaN,0.2\n0.25,0.5\n")
	openDrawnFigure(t, source+"--reference data.csv --field difference --data tables")
	text, _ := os.ReadFile("tables/field.csv")
	if rows := readTable(t, string(text), "x,difference"); len(rows) != 2 || !isWithinTolerance(rows[0][1], -1, 0.01) || !isWithinTolerance(rows[1][1], 0.5, 0.01) {
		t.Errorf("the differences from the data are %v, expected -1 and 0.5", rows)
	}

	// Against a reference that is too large by 1, the error is 1 at every size.
	charts := openDrawnFigure(t, source+"--reference '2 - x^2' --kind convergence --methods adaptive,finite-difference").Panels[0].Charts
	if s := charts[0].Series[0]; len(charts[0].Series) != 4 || len(s.Points) < 4 || math.Abs(s.Points[len(s.Points)-1].Y-1) > 0.01 || !strings.HasPrefix(s.Name, "adaptive: order 0.0") {
		t.Errorf("the series are %+v, expected two methods with their estimates, and an error of 1", charts[0].Series)
	}

	runViz(t, splitArguments("solve exit.toml --uniform 65 -o uniform.hjb")...)
	series := openDrawnFigure(t, "uniform.hjb --reference 1-x^2 --kind convergence").Panels[0].Charts[0].Series[0]
	if n := len(series.Points); !strings.HasPrefix(series.Name, "adaptive, uniform") || series.Points[n-1].X != 65 || series.Points[n-2].X != 33 {
		t.Errorf("the series of a saved uniform mesh is %+v, expected uniform meshes of 33 and 65 vertices last", series)
	}

	for flags, expected := range map[string]string{
		"--reference y":                        "--reference",
		"--reference x --field policy":         "no panel shows --reference",
		"--reference u=0 --field difference,u": "needs a --reference for the value",
		"--reference absent.csv":               "absent.csv",
		"--reference-label exact":              "needs --reference",
		"--methods paper":                      "--methods applies",
		"--legend middle":                      "top-left",
		"--legend-text exact":                  "2=exact",
		"--reference x --legend-hide 3":        `1 "computed", 2 "reference"`,
		"--reference x --kind time":            "no panel shows --reference",
		"--reference data.csv --field u":       "no panel shows --reference",
	} {
		checkRejected(t, "figure -o b.png "+source+flags, expected)
	}
}

func TestLegendEditsSurviveRedrawing(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "exit.toml", exitTimeProblem)
	openDrawnFigure(t, "exit.toml --vertices 50 --reference 1-x^2 --field value,difference --legend right --legend-order 2 --legend-text '2=<b>&amp;' --legend-hide 3")
	for flags, expected := range map[string][]string{
		"": {"&lt;b&gt;&amp;amp;", "computed"},
		"--legend top-left --legend-order 1 --legend-hide 0": {"computed", "&lt;b&gt;&amp;amp;", "largest"},
		"--legend-text 2= --legend-hide 1,3":                 {">reference"},
		"--legend none":                                      nil,
	} {
		runViz(t, splitArguments("figure a.png -o a.svg "+flags)...)
		text, _ := os.ReadFile("a.svg")
		if actual := regexp.MustCompile(`&lt;b&gt;&amp;amp;|<b>|computed|largest|>reference`).FindAllString(string(text), -1); !slices.Equal(actual, expected) {
			t.Errorf("%q: the legend has %q, expected %q", flags, actual, expected)
		}
	}
}

func TestManualsReferenceCommands(t *testing.T) {
	page, err := os.ReadFile("../../docs/guides/figures.md")
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	text := strings.NewReplacer("\\\r\n", "", "\\\n", "").Replace(string(page))
	text = strings.ReplaceAll(text, `"$riccati"`, regexp.MustCompile(`riccati=('.*')`).FindStringSubmatch(text)[1])
	text = regexp.MustCompile(`--vertices \d+`).ReplaceAllString(text, "--vertices 150")
	lines := regexp.MustCompile(`(?m)^viz (figure .*--(?:reference|legend) .*)`).FindAllStringSubmatch(text, -1)
	for _, line := range lines {
		runViz(t, splitArguments(line[1]+" --dpi 30")...)
	}
	f, err := figure.Open("reference.png")
	if err != nil || len(lines) != 4 {
		t.Fatalf("found %d commands (%v), expected 4", len(lines), err)
	}
	if m := f.Panels[1].Map; m.Scale.Range.Lo != -m.Scale.Range.Hi || m.Reference.Mean > 0.05*f.Panels[0].Map.DataRange.Width() {
		t.Errorf("the difference from the closed form has the mean %g on the scale %v, expected a small one on a centered scale", m.Reference.Mean, m.Scale.Range)
	}
}
