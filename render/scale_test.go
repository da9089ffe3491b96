package render

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/control"
	"bellmesh/control/reference"
	"bellmesh/sim"
)

const unitX, unitY = `name = "x", range = [0, 1]`, `name = "y", range = [0, 1]`

func newSolutionOf(m *sim.Model, value func(x, y float64) float64) *control.Solution {
	return &control.Solution{Model: m, Value: func(x sim.Batch, out []float64) {
		for k := range out {
			out[k] = value(x[0][k], x[1][k])
		}
	}}
}

func sampleSource(t *testing.T, source Source, field string) *Map {
	t.Helper()
	m, err := Sample(t.Context(), source, View{Axes: [2]int{0, 1}, SliceState: []float64{0.5, 0.5}, Field: field}, testResolution)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestPenaltyDoesNotSetScale(t *testing.T) {
	const objective = "[objective]\nsense = \"minimize\"\nrunning = 1\n"
	cliff := func(x, y float64) float64 {
		if x > 0.7 {
			return 100
		}
		return y
	}
	for name, c := range map[string]struct {
		tables   string
		value    func(x, y float64) float64
		expected float64
	}{
		"costly exit":   {objective + "exit = 100", cliff, 1.5}, // the fence of a uniform distribution is 0.75 + 1.5 × 0.5
		"obstacle":      {objective + "exit = 0\n[[obstacle]]\nwhen = \"x > 0.9\"\nvalue = 100", cliff, 1.5},
		"no penalty":    {objective + "exit = 0", cliff, 100},
		"even gradient": {objective + "exit = 100", func(x, _ float64) float64 { return 100 * x }, 100},
	} {
		m := sampleSource(t, Source{Solution: newSolutionOf(parseModel(t, unitX, unitY, c.tables), c.value)}, "value")
		if !scalar.EqualWithinRel(m.Scale.Range.Hi, c.expected, 0.07) { // the scale is rounded outward
			t.Errorf("%s: the scale ends at %g, expected %g", name, m.Scale.Range.Hi, c.expected)
		}
		isListed := slices.ContainsFunc(m.LegendEntries(), func(e LegendEntry) bool { return e.Text == "above "+FormatNumber(m.Scale.Range.Hi, 3)+", up to 100" })
		isMarked := Color(m.rasterize(100, 100, 1).RGBAAt(80, 50)) == m.getExtendedColor(1)
		if isTrimmed := c.expected < 100; isListed != isTrimmed || isMarked != isTrimmed {
			t.Errorf("%s: values beyond the scale are listed: %t, marked: %t; expected %t", name, isListed, isMarked, isTrimmed)
		}
	}
}

func TestExtendedColorsDifferFromScaleInGrayscale(t *testing.T) {
	for _, palette := range []Palette{Viridis, Grays, Diverging} {
		for end := range 2 {
			if step := (&Map{Palette: palette}).getExtendedColor(end).luma() - palette.At(float64(end)).luma(); max(step, -step) < 12 {
				t.Errorf("palette %d, end %d: the luma differs by %d, expected at least 12", palette, end, step)
			}
		}
	}
}

func TestDifferenceIsCenteredAndUndefinedOutsideReference(t *testing.T) {
	const objective = "[objective]\nsense = \"minimize\"\nrunning = 1\nexit = 0\n"
	minuend := newSolutionOf(parseModel(t, unitX, unitY, objective), func(x, y float64) float64 { return 3*x + y })
	subtrahend := newSolutionOf(parseModel(t, unitX, `name = "y", range = [0, 0.5]`, objective), func(x, y float64) float64 { return x + y })
	m := sampleSource(t, Source{Solution: minuend, Reference: reference.FromSolution(subtrahend)}, DifferenceField)
	if actual := m.Field.Interpolate(Pt(0.4, 0.2)); !scalar.EqualWithinAbs(actual, 0.8, 1e-6) || m.Scale.Range != (sim.Interval{Lo: -2, Hi: 2}) {
		t.Errorf("the difference is %g on the scale %v, expected 0.8 on −2 to 2", actual, m.Scale.Range)
	}
	if !m.isInfeasible(Pt(0.4, 0.8)) || !math.IsNaN(m.Field.Interpolate(Pt(0.4, 0.8))) {
		t.Error("the difference is shown outside the reference's box")
	}

	defined := newSolutionOf(parseModel(t, unitX, unitY, objective+"[define]\ndifference = \"x - y\""), math.Max)
	defined.Policy = func(_, _ sim.Batch) error { return nil }
	m = sampleSource(t, Source{Solution: defined, Reference: reference.FromSolution(subtrahend)}, DifferenceField)
	if actual := m.Field.Interpolate(Pt(0.4, 0.3)); !scalar.EqualWithinAbs(actual, 0.1, 1e-6) {
		t.Errorf("the file's definition is %g, expected 0.1", actual)
	}
}

func TestChartDoesNotMagnifyRounding(t *testing.T) {
	control := Variable{fullRange: sim.Interval{Lo: -3, Hi: 3}, isControl: true}
	state := Variable{fullRange: sim.Interval{Lo: -10, Hi: 10}}
	for name, c := range map[string]struct {
		variable         Variable
		values, expected sim.Interval
	}{
		"saturated control": {control, sim.Interval{Lo: 2.9993, Hi: 3}, control.fullRange},
		"idle control":      {control, sim.Interval{Lo: -1e-9, Hi: 2e-9}, control.fullRange},
		"small control":     {control, sim.Interval{Lo: -0.1, Hi: 0.1}, sim.Interval{Lo: -0.1, Hi: 0.1}},
		"state at rest":     {state, sim.Interval{Lo: 0, Hi: 1e-17}, sim.Interval{Lo: -1, Hi: 1}},
		"small motion":      {state, sim.Interval{Lo: 0, Hi: 0.01}, sim.Interval{Lo: 0, Hi: 0.01}},
	} {
		if actual := c.variable.ComputeRange([]Point{{0, c.values.Lo}, {1, c.values.Hi}}); actual != c.expected {
			t.Errorf("%s: the range is %v, expected %v", name, actual, c.expected)
		}
	}
}
