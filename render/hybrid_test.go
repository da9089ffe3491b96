package render

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/control"
	"bellmesh/meshes"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

// shopProblem has a discrete state of unevenly spaced values, a control that only its event uses, and one that the event ignores.
const shopProblem = `
[[state]]
name = "demand"
values = [1, 2, 4]
[[state]]
name = "stock"
range = [0, 10]
edge = "clamp"
rate = "-demand*effort"
[[control]]
name = "q"
range = [0, 10]
[[control]]
name = "effort"
values = [1, 2]
[[event]]
name = "order"
optional = true
reset = { stock = "stock + q" }
value = 1
[define]
cover = "stock/demand"
[objective]
sense = "minimize"
discount = 1
running = "stock"
[run]
period = 0.25
limit = 4
`

// newShopSolution returns a solution with the value stock + 100·demand, which orders up to 8 while stock < demand.
// Its policy gives the unused controls arbitrary values. Layer k of its mesh has k + 2 cells.
func newShopSolution(t *testing.T) *control.Solution {
	t.Helper()
	p, err := problem.Parse("shop.toml", []byte(shopProblem), nil)
	if err != nil {
		t.Fatal(err)
	}
	var trees []*meshes.Tree
	for layer := range 3 {
		tree, err := meshes.NewGrid(control.BuildLayerAxes(p.Model, []int{layer + 2}))
		if err != nil {
			t.Fatal(err)
		}
		trees = append(trees, tree)
	}
	return &control.Solution{
		Model: p.Model, Method: "known", Controller: control.Greedy, Layers: control.NewLayers(p.Model, trees),
		Value: func(x sim.Batch, out []float64) {
			for k := range out {
				out[k] = x[1][k] + 100*x[0][k]
			}
		},
		Policy: func(x, u sim.Batch) error {
			for k, stock := range x[1] {
				u.Set(k, []float64{math.Mod(math.Floor(stock), 2) * 10, 1, 0})
				if stock < x[0][k] {
					u.Set(k, []float64{8 - stock, 2, 1})
				}
			}
			return nil
		},
	}
}

func listLegendTexts(entries []LegendEntry) (texts []string) {
	for _, e := range entries {
		texts = append(texts, e.Text)
	}
	return texts
}

func TestCurveForEachDiscreteValue(t *testing.T) {
	s := newShopSolution(t)
	v := View{Axes: DefaultAxes(s.Model), SliceState: []float64{1, 5}, Field: "value", Overlays: SwitchingOverlay | MeshOverlay}
	v.CurveState = SelectCurveState(s.Model, v.Axes)
	m := sampleMap(t, s, v)
	expectedTexts := []string{"demand = 1", "demand = 2", "demand = 4", "order region", "Γ, policy switches"}
	if texts := listLegendTexts(m.LegendEntries()); !slices.Equal(texts, expectedTexts) || m.Caption != "" || m.Y.Range.Lo > 100 || m.Y.Range.Hi < 410 || m.Validate() != nil {
		t.Fatalf("legend %q, caption %q, y range %v; expected %q, no caption and a range over 100 to 410", texts, m.Caption, m.Y.Range, expectedTexts)
	}
	for k, curve := range m.Family.Curves {
		if got := curve.Field.Interpolate(Point{X: 3}); !scalar.EqualWithinAbs(got, 3+100*curve.Value, 1e-3) || len(curve.Cells) != k+2 {
			t.Errorf("demand %v: value %v and %d cells, expected %v and %d", curve.Value, got, len(curve.Cells), 3+100*curve.Value, k+2)
		}
		if lines := curve.SwitchingCurves; len(lines) != 1 || math.Abs(lines[0][0].X-curve.Value) > 0.02 {
			t.Errorf("demand %v: Γ is %v, expected only stock = demand", curve.Value, lines)
		}
	}
	x := []float64{1, 5}
	if m.MoveState(x, Point{7, 260}); !slices.Equal(x, []float64{2, 7}) || math.Abs(m.projectState(x).Y-207) > 1e-3 {
		t.Errorf("state at (7, 260) is %v, drawn at %v; expected [2 7] on its own curve", x, m.projectState(x))
	}
	cropped, err := m.Crop([2]sim.Interval{{Lo: 2, Hi: 4}})
	if err != nil || math.Abs(cropped.DataRange.Hi-404) > 1e-3 {
		t.Errorf("cropped data range %v, error %v; expected it to end at 404", cropped.DataRange, err)
	}
}

func TestDiscreteAxisHasBands(t *testing.T) {
	s := newShopSolution(t)
	m := sampleMap(t, s, View{Axes: [2]int{1, 0}, SliceState: []float64{1, 5}, Field: "cover", Overlays: MeshOverlay | FlowOverlay})
	if expected := []Tick{{1, "1"}, {2, "2"}, {4, "4"}}; m.Y.Range != (sim.Interval{Lo: 0.5, Hi: 5}) || !slices.Equal(m.Y.ComputeTicks(8), expected) {
		t.Errorf("y axis has the range %v and the ticks %v, expected [0.5, 5] and %v", m.Y.Range, m.Y.ComputeTicks(8), expected)
	}
	for y, demand := range map[float64]float64{0.6: 1, 1.4: 1, 1.6: 2, 2.9: 2, 3.1: 4, 5: 4} {
		if got := m.Field.Interpolate(Point{8, y}); math.Abs(got-8/demand) > 1e-4 {
			t.Errorf("cover at y = %v is %v, expected %v", y, got, 8/demand)
		}
	}
	sampleCount := 0
	for range m.IterateSamples(m.Field) {
		sampleCount++
	}
	if sampleCount != 3*m.Field.ColumnCount || len(m.Cells) != 9 || !slices.Contains(m.Cells, Rect{Point{0, 3}, Point{2.5, 5}}) {
		t.Errorf("%d samples and the cells %v, expected three rows and the 9 cells of all layers", sampleCount, m.Cells)
	}
	if len(m.Flow) == 0 || slices.ContainsFunc(m.Flow, func(v Velocity) bool { return v.Position.X < v.Position.Y || v.Rate != Point{X: -v.Position.Y} }) {
		t.Errorf("flow is %v, expected the rate −demand at the listed demands, outside the order region", m.Flow)
	}
}

func TestPolicyShowsControlsOnlyWhereUsed(t *testing.T) {
	s := newShopSolution(t)
	nan := math.NaN()
	for name, expected := range map[string][2]float64{"q": {5, nan}, "effort": {nan, 0}, "event": {1, 0}} {
		m := sampleMap(t, s, View{Axes: [2]int{1, 0}, SliceState: []float64{1, 5}, Field: "policy", Control: name})
		for k, stock := range []float64{3, 6} {
			if got := m.Field.Interpolate(Point{stock, 4}); math.IsNaN(got) != math.IsNaN(expected[k]) || math.Abs(got-expected[k]) > 1e-4 {
				t.Errorf("%s at stock %v is %v, expected %v", name, stock, got, expected[k])
			}
		}
		if r := m.EventRegions; len(r) != 1 || r[0].Name != "order" || !r[0].contains(m.placeEventLabels()[0]) || r[0].contains(Point{3, 2}) {
			t.Errorf("%s has %d event regions, expected one named order, with its label inside", name, len(r))
		}
		if name == "event" && !slices.Equal(m.Scale.Classes, []string{"continue", "order"}) {
			t.Errorf("the event control has the classes %q, expected names", m.Scale.Classes)
		}
	}
}

func TestJumpsAreNotDrawnAsMotion(t *testing.T) {
	s := newShopSolution(t)
	run, err := s.Simulate(t.Context(), []float64{2, 2.25}, control.RunOptions{Evaluation: control.EvaluateMesh})
	if err != nil {
		t.Fatal(err)
	}
	variables := ListVariables(s.Model)
	if len(variables) != 4 {
		t.Fatalf("got %d variables, expected 4 without the event control", len(variables))
	}
	// The stock falls to 1.75 at t = 0.25, and again 3.25 later from 8 to 1.5.
	stock, quantity, effort := &variables[1], &variables[2], &variables[3]
	for v, expected := range map[*Variable][]Jump{
		stock:    {{Point{0.25, 1.75}, Point{0.25, 8}, 1}, {Point{3.5, 1.5}, Point{3.5, 8}, 1}},
		quantity: {{Point{0.25, 6.25}, Point{0.25, 0}, 1}, {Point{3.5, 6.5}, Point{3.5, 0}, 1}},
		effort:   {{Point{0.25, 1}, Point{0.25, 1}, 1}, {Point{3.5, 1}, Point{3.5, 1}, 1}},
	} {
		if got := v.ListJumps(run); !slices.EqualFunc(got, expected, func(a, b Jump) bool { return a.From.Sub(b.From).Len()+a.To.Sub(b.To).Len() < 1e-6 }) {
			t.Errorf("%s has the jumps %v, expected %v", v.Name, got, expected)
		}
	}
	plot := NewPlot(sampleMap(t, s, View{Axes: [2]int{0, 1}, SliceState: []float64{1, 5}, Field: "value"}), Layout{Bounds: NewRect(0, 0, 400, 400), PixelScale: 1})
	screenLines, jumps := plot.splitTrajectory(CutTrajectory(new(DownsampleRun(run, 1)), math.Inf(1)))
	timeLines := SplitAtNonFinite(stock.ComputeCurve(run, 1))
	if len(screenLines) != 3 || len(jumps) != 2 || len(timeLines) != 3 {
		t.Fatalf("%d lines and %d jumps on the map and %d lines against time, expected 3, 2 and 3 however few rows are kept", len(screenLines), len(jumps), len(timeLines))
	}
	for k, line := range timeLines {
		if !slices.IsSortedFunc(line, func(a, b Point) int { return int(math.Copysign(1, b.Y-a.Y+1e-9)) }) || screenLines[k][0].Y > screenLines[k][len(screenLines[k])-1].Y {
			t.Errorf("line %d rises, but the stock rises only by jumps: %v", k, line)
		}
	}
}

func TestDiscreteTimeIsPlottedAsSteps(t *testing.T) {
	p, err := problem.Parse("halve.toml", []byte("[[state]]\nname='x'\nrange=[0,8]\nedge='clamp'\nnext='x*u'\n[[control]]\nname='u'\nrange=[0,1]\n[objective]\nsense='minimize'\nrunning='x'\nhorizon=2\n"), nil)
	if err != nil {
		t.Fatal(err)
	}
	run := &sim.Run{Times: []float64{0, 1, 2}, States: [][]float64{{8, 0}, {4, 1}, {2, 2}}, Controls: [][]float64{{0.5}, {0.5}, {0.5}}}
	if got, expected := ListVariables(p.Model)[0].ComputeCurve(run, 100), []Point{{0, 8}, {1, 8}, {1, 4}, {2, 4}, {2, 2}}; !reflect.DeepEqual(got, expected) {
		t.Errorf("curve is %v, expected %v", got, expected)
	}
	if axes := DefaultAxes(p.Model); axes != [2]int{1, 0} {
		t.Errorf("default axes are %v, expected the state against time", axes)
	}
}

func TestPolicyShowsNoArbitraryControlAtHorizon(t *testing.T) {
	const exercise = `
[[event]]
name = "exercise"
optional = true
stop = true
value = "1 - price"
[objective]
sense = "maximize"
horizon = 4
`
	// Continuous time has the limit of the earlier decisions, and discrete time a band without any.
	for dynamics, expected := range map[string]string{`rate = "0"`: "1 0", `next = "price"`: "NaN NaN"} {
		p, err := problem.Parse("put.toml", []byte("[[state]]\nname = 'price'\nrange = [0, 2]\nedge = 'clamp'\n"+dynamics+exercise), nil)
		if err != nil {
			t.Fatal(err)
		}
		s := &control.Solution{
			Model: p.Model, Method: "known", Value: func(_ sim.Batch, out []float64) { clear(out) },
			Policy: func(x, u sim.Batch) error {
				for k, price := range x[0] {
					u[0][k] = 0
					if price < 1 && x[1][k] < 4 { // no event fires once the run has ended
						u[0][k] = 1
					}
				}
				return nil
			},
		}
		field := sampleMap(t, s, View{Axes: [2]int{1, 0}, SliceState: []float64{1, 0}, Field: "policy"}).Field
		actual := fmt.Sprint(field.Interpolate(Point{4, 0.5}), field.Interpolate(Point{4, 1.5}))
		if earlier := field.Interpolate(Point{3, 0.5}); actual != expected || earlier != 1 {
			t.Errorf("with %s the classes are %s at the horizon and %v before it, expected %s and 1", dynamics, actual, earlier, expected)
		}
	}
}
