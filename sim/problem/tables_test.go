package problem

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"bellmesh/sim"
	"bellmesh/sim/statecsv"
)

const tableExample = `[parameters]
peak = 4
[[state]]
name = "x"
range = [0, 10]
edge = "clamp"
rate = "u"
[[control]]
name = "u"
values = [0]
[[table]]
name = "exp"
points = [[2, "peak"], [0, 1], [3, 4.125], [0, 1]]
interpolation = "step"
[objective]
sense = "maximize"
horizon = 8
running = "exp(t)"
`

func TestTableShadowsAFunction(t *testing.T) {
	for interpolation, expected := range map[string][]float64{"step": {1, 4, 4.125}, "linear": {2.5, 4, 4.125}} {
		p := mustParseVariant(t, tableExample, "step", interpolation)
		for k, time := range []float64{1, 2, 7} {
			expectEqual(t, interpolation, evaluateRates(p, []float64{0, time}, []float64{0})[2], expected[k])
		}
	}
}

func TestIntegrationIsExactAcrossATablesJumps(t *testing.T) {
	for running, c := range map[string]struct {
		jumps    []float64
		integral float64
	}{
		"exp(t)":       {[]float64{2, 3}, 2 + 4 + 5*4.125},
		"exp(4 - t/2)": {[]float64{2, 4}, 2*4.125 + 2*4 + 4},
		"exp(t % 5)":   {[]float64{2, 3, 5, 7, 8}, 2 + 4 + 2*4.125 + 2 + 4},
	} {
		m := mustParseVariant(t, tableExample, "exp(t)", running).Model
		if !floats.EqualApprox(m.TimeBreakpoints, c.jumps, 1e-12) {
			t.Errorf("%s jumps at %v, expected %v", running, m.TimeBreakpoints, c.jumps)
		}
		b := m.NewTrajectoryBatch(1)
		b.Restart()
		if err := m.NewIntegrator(1, sim.LowPrecision).Advance(b, []float64{8}); err != nil || math.Abs(b.Return[0]-c.integral) > 1e-7 {
			t.Errorf("%s has the integral %v, %v; expected %v", running, b.Return[0], err, c.integral)
		}
	}
}

func TestTableFileIsReadOnlyByParse(t *testing.T) {
	directory := t.TempDir()
	csvPath := filepath.Join(directory, "y.csv")
	parseWithContent := func(content string) *Problem {
		if err := os.WriteFile(csvPath, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		text := strings.Replace(tableExample, "points =", "file = 'y.csv' #", 1)
		p, err := Parse(filepath.Join(directory, "f.toml"), []byte(text), nil)
		if err != nil {
			t.Fatal(err)
		}
		return p
	}
	first := parseWithContent("t;y\r\n0;1,5\r\n2;3\r\n")
	_, isSame := parseWithContent("0,1.5\n2,3").ReuseModel(first)
	_, isChangedSame := parseWithContent("0,2.5\n2,3").ReuseModel(first)
	expectEqual(t, "reuse with the same and with other points", []bool{isSame, isChangedSame}, []bool{true, false})

	variant, err := first.WithOverrides(map[string]float64{"peak": 1})
	if err != nil {
		t.Fatal(err)
	}
	expectEqual(t, "the variant's table", evaluateRates(variant, []float64{0, 0}, []float64{0})[2], 1.5)
	_, err = ParseWithLoader(first.filename, []byte(first.Source), nil, NewStoredLoader(nil))
	expectError(t, err, "not stored")
}

func TestTableErrorsGiveLineAndCause(t *testing.T) {
	checkErrorCases(t, tableExample, []errorCase{
		{"[0, 1]]", "[0, 2]]", 13, "x = 0 has two values, 1 and 2"},
		{"[0, 1]]", "[5, nan]]", 13, "not finite"},
		{"[0, 1]]", "[5]]", 13, "two numbers"},
		{"[0, 1]]", "[5, 'x']]", 13, "uses the state x"},
		{"points =", "points = [] #", 13, "at least one point"},
		{"points =", "file = 'absent.csv' #", 13, "cannot read absent.csv"},
		{"points =", "file = '.' #", 13, "not a regular file"},
		{"points =", "#", 11, "needs points"},
		{"interpolation", "file", 13, "not both"},
		{"step", "splin", 14, `did you mean "spline"`},
		{"peak = 4", "peak = 'exp(1)'", 2, "depends on itself"},
		{`name = "exp"`, `name = "peak"`, 12, "used twice"},
		{"exp(t)", "exp", 18, "is a function"},
		{"exp(t)", "exp(t, x)", 18, "takes 1 argument"},
	})
	_, err := ParseDiffusion("f.toml", []byte(tableExample), SensitivityQuery{Parameters: []string{"peak"}, Start: "0", Payoff: "exp(x)"})
	expectError(t, err, "f.toml:13: ", "parameter to differentiate by")
}

func FuzzTableFile(f *testing.F) {
	const text = `
[[state]]
name = "x"
range = [0, 1]
rate = "u"
edge = "clamp"
[[control]]
name = "u"
values = [-1, 1]
[[table]]
name = "price"
file = "price.csv"
interpolation = "%s"
[objective]
sense = "maximize"
discount = 1
running = "price(x)"
`
	for kind := range uint8(3) {
		f.Add("hour,price\n0,1\n0.5,-4\n0.25,2\n1,3\n", kind)
		f.Add("0;1e300\n1e-300;0\n1;0\n", kind)
	}
	f.Fuzz(func(t *testing.T, data string, kind uint8) {
		source := fmt.Appendf(nil, text, []string{"linear", "step", "spline"}[kind%3])
		p, err := ParseWithLoader("f.toml", source, nil, func(name, file string) (x, y []float64, err error) {
			return statecsv.ReadPoints(file, strings.NewReader(data), name, 100)
		})
		if err != nil {
			return
		}
		price, err := p.CompileStateField("price", "price(x)")
		if err != nil {
			t.Fatal(err)
		}
		for k, x := range p.Tables[0].X {
			if actual, expected := price.At([]float64{x}), p.Tables[0].Y[k]; actual != expected {
				t.Errorf("price(%v) is %v, expected %v", x, actual, expected)
			}
		}
	})
}
