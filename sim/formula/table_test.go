package formula

import (
	"math"
	"math/rand/v2"
	"testing"
)

func mustNewTable(t *testing.T, x, y []float64, interpolation Interpolation) *Table {
	t.Helper()
	table, err := NewTable(x, y, interpolation)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func TestTableValuesAndSlopes(t *testing.T) {
	// On [0, 1], the natural spline through these points is 1.5x − 0.5x³.
	for interpolation, rows := range map[Interpolation][][3]float64{
		Linear: {{-inf, 0, 0}, {0.5, 0.5, 1}, {1, 1, -1}, {2, 0, -1}, {3, 0, 0}},
		Step:   {{-1, 0, 0}, {0.99, 0, 0}, {1, 1, 0}, {2, 0, 0}},
		Spline: {{0.5, 0.6875, 1.125}, {1, 1, 0}, {1.5, 0.6875, -1.125}, {inf, 0, 0}},
	} {
		g := &Graph{}
		value := g.applyTable(mustNewTable(t, []float64{0, 1, 2}, []float64{0, 1, 0}, interpolation), g.Input(0))
		program := g.CompileProgram(value, g.Differentiate(g.Input(0), value)[0])
		for _, row := range rows {
			if actual := runAtPoint(program, 2, row[:1]); !(math.Abs(actual[0]-row[1])+math.Abs(actual[1]-row[2]) < 1e-12) {
				t.Errorf("%s at %v: got %v, expected %v", interpolation, row[0], actual, row[1:])
			}
		}
		if actual := g.CompileFunction(value).At([]float64{math.NaN()}); !math.IsNaN(actual) {
			t.Errorf("%s at NaN: got %v", interpolation, actual)
		}
		if breaks := g.FindDiscontinuities(value); len(breaks) != 1 || breaks[0].IsJump != (interpolation == Step) {
			t.Errorf("%s has the discontinuities %v", interpolation, breaks)
		}
	}
}

func TestTableBoundsAreTightEnclosures(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for trial := range 150 {
		x, y := []float64{0}, []float64{1}
		for range random.IntN(12) {
			x, y = append(x, x[len(x)-1]+0.3+random.Float64()), append(y, random.NormFloat64())
		}
		table := mustNewTable(t, x, y, []Interpolation{Linear, Step, Spline}[trial%3])
		for _, f := range []*Table{table, table.getDerivative()} {
			lo := 8*random.Float64() - 1
			hi := lo + 6*random.Float64()
			sampled := onlyNaN
			for k := range 1001 {
				sampled = sampled.union(newPointInterval(f.Evaluate(min(hi, lo+(hi-lo)*float64(k)/1000))))
			}
			if bounds := f.enclose(lo, hi); bounds.lo > sampled.lo || bounds.hi < sampled.hi || bounds.hi-bounds.lo > 1.05*(sampled.hi-sampled.lo)+1e-9 {
				t.Errorf("trial %d on [%v, %v]: the bounds are %v, and the samples span %v", trial, lo, hi, bounds, sampled)
			}
		}
	}
}

func TestTableCurvature(t *testing.T) {
	g := &Graph{}
	value := g.applyTable(mustNewTable(t, []float64{0, 1, 2, 3}, []float64{0, 1, 3, 4}, Linear), g.Input(0))
	for span, expected := range map[[2]float64]Curvature{{0, 1}: Affine, {-1, 2}: Convex, {1, 3}: Concave, {0, 3}: 0} {
		if actual := g.ProveCurvature(value, 1, span[:1], span[1:]); actual != expected {
			t.Errorf("on %v: got %v, expected %v", span, actual, expected)
		}
	}
}

func TestRoundedTableHasContinuousSlope(t *testing.T) {
	const radius = 0.25
	table := mustNewTable(t, []float64{0, 1, 1.25, 3}, []float64{0, 2, 1, 1}, Linear)
	rounded := table.roundKinks(radius)
	slope := rounded.getDerivative()
	for k, x := range rounded.breakpoints {
		if jump := math.Abs(rounded.measureJump(k)) + math.Abs(slope.measureJump(k)); jump > 1e-9 {
			t.Errorf("the value and the slope jump by %v at %v", jump, x)
		}
	}
	for x, expected := range map[float64]float64{0: 2 * radius / 6, 0.5: 1, 2: 1} {
		if actual := rounded.Evaluate(x); math.Abs(actual-expected) > 1e-12 {
			t.Errorf("at %v: got %v, expected %v", x, actual, expected)
		}
	}
}
