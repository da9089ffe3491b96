package figure

import (
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/control"
	"bellmesh/render"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

// crossingProblem has a state that moves right at constant speed, and an obstacle that moves down across its path.
const crossingProblem = `
[parameters]
velocity = 1
[[state]]
name = "x"
range = [-1, 7]
edge = "clamp"
rate = "velocity"
[[state]]
name = "y"
range = [-2, 2]
edge = "constrain"
rate = "u"
[[control]]
name = "u"
range = [-1, 1]
[define]
speed = "velocity"
[objective]
sense = "minimize"
running = "1 + u^2"
horizon = 4
[[obstacle]]
when = "hypot(x - 5, y - 1 + t/2) <= 0.4"
value = 20
[run]
period = 0.05
starts = [[0, 0], [0, 1, 1]]
[animation]
trail = ["x", "y"]
[[shape]]
circle = [5, "1 - t/2"]
radius = 0.4
colour = "red"
[[shape]]
circle = ["x", "y"]
radius = 0.1
`

// newCrossingFigure returns a one-panel figure of a solution with u = 0, and V = t except for V = +Inf where y > 1.5.
func newCrossingFigure(t *testing.T, kind Kind, customize func(*Request, *problem.Problem)) *Figure {
	p := must(problem.Parse("crossing.toml", []byte(crossingProblem), nil))
	s := &control.Solution{Model: p.Model, Controller: control.Greedy, Policy: func(_, u sim.Batch) error { clear(u[0]); return nil }, Value: func(x sim.Batch, out []float64) {
		for k := range out {
			out[k] = x[2][k]
			if x[1][k] > 1.5 {
				out[k] = math.Inf(1)
			}
		}
	}}
	r := Request{Kind: kind, Starts: p.Model.Starts, View: render.View{Axes: [2]int{0, 1}, SliceState: p.Model.Starts[0], Field: "value", Overlays: render.RunsOverlay}}
	if customize != nil {
		customize(&r, p)
	}
	return &Figure{Page: Page{Width: FullWidth, DPI: 72}, Panels: []Panel{must(NewPanel(t.Context(), s, r))}}
}

func joinLabels(d *pageDrawing) string {
	var labels []string
	for _, shape := range d.Shapes {
		if shape.Kind == render.Label {
			labels = append(labels, shape.Text)
		}
	}
	return strings.Join(labels, "\n")
}

func TestRecipePreservesComparedRuns(t *testing.T) {
	f := newCrossingFigure(t, Map, func(r *Request, p *problem.Problem) {
		r.Formulas = []string{"u=1"}
		r.RunOptions = control.RunOptions{Law: must(p.CompileLaw(r.Formulas)), Plant: must(p.WithOverrides(map[string]float64{"velocity": 0.5})).Model}
	})
	read := must(Read(encodeFigure(t, f, PNG)))
	labels := joinLabels(drawStaticPage(t, read))
	for _, expected := range []string{
		"optimal from (0, 0): cost 4", "optimal from (0, 1) at t = 1: cost 3", "u = 1 from (0, 0): infeasible, t = 2, cost ∞",
		"runs on a plant with velocity = 0.5", "no admissible run", "constraint",
	} {
		if !strings.Contains(labels, expected) {
			t.Errorf("expected %q in the figure:\n%s", expected, labels)
		}
	}
	run := read.Panels[0].Runs[0]
	if end := run.States[len(run.States)-1][0]; !scalar.EqualWithinAbs(end, 2, 1e-6) {
		t.Errorf("the run ends at x = %v, expected 2 on the plant", end)
	}
	read.Page.Grayscale = true
	for _, format := range []Format{PDF, SVG} {
		encodeFigure(t, read, format)
	}
	for _, table := range must(read.ListTables()) {
		if err := table.Write(io.Discard); err != nil {
			t.Errorf("%s: %v", table.FileName, err)
		}
	}
}

func TestTimePlotsUseAbsoluteTimeAndOmitTimeState(t *testing.T) {
	charts := newCrossingFigure(t, Time, nil).Panels[0].Charts
	if len(charts) != 3 || charts[0].Series[1].Points[0].X != 1 || !scalar.EqualWithinAbs(charts[0].X.Range.Hi, 4, 1e-9) {
		t.Errorf("%d charts to t = %v, whose second run starts at %v; expected 3 charts to t = 4 and a start at t = 1", len(charts), charts[0].X.Range.Hi, charts[0].Series[1].Points[0])
	}
	charts = newCrossingFigure(t, Time, func(r *Request, p *problem.Problem) {
		r.Variables = []string{"speed", "t", "value"}
		r.RunOptions.Plant = must(p.WithOverrides(map[string]float64{"velocity": 0.5})).Model
	}).Panels[0].Charts
	if got := charts[0].Series[0].Points[0].Y; got != 0.5 {
		t.Errorf("a definition is %v along the run, expected the plant's 0.5", got)
	}
}

func TestStaticMapHasSnapshotsOfMovingRegion(t *testing.T) {
	snapshots := newCrossingFigure(t, Map, nil).Panels[0].Snapshots
	if len(snapshots) < 4 {
		t.Fatalf("got %d snapshots, expected at least 4", len(snapshots))
	}
	for _, m := range snapshots[1:] {
		if center := render.ComputeBoundingBox(m.Outlines[0]).Center(); !(center.Sub(render.Pt(5, 1-m.Time/2)).Len() <= 0.02) {
			t.Errorf("at t = %v the obstacle is at %v, expected (5, 1 − t/2)", m.Time, center)
		}
	}
}

func TestAnimatedSliceFollowsTime(t *testing.T) {
	old := frameResolution
	frameResolution = render.Resolution{Width: 40, Height: 30, NodeCount: 20}
	defer func() { frameResolution = old }()
	f := newCrossingFigure(t, Map, func(r *Request, _ *problem.Problem) { r.Animated = true })
	p := &f.Panels[0]
	frame := p.selectFrame(3, p.Map)
	if value := frame.Field.Interpolate(render.Pt(0, 0)); !scalar.EqualWithinAbs(value, 3, 0.01) || !(frame.Scale.Range.Hi >= 3.99) {
		t.Errorf("at t = 3 the field is %v, on the scale %v, expected 3 on a scale up to 4", value, frame.Scale.Range)
	}
	if labels := joinLabels(must(f.computeLayout(t.Context())).drawPage(3)); !strings.Contains(labels, "slice at t = 3.00") {
		t.Errorf("expected the slice time 3.00 in the frame:\n%s", labels)
	}
}

func TestSceneDrawsMovingObstacleOnce(t *testing.T) {
	l := must(newCrossingFigure(t, Scene, nil).computeLayout(t.Context()))
	locateObstacle := func(at float64) render.Point {
		red := slices.DeleteFunc(l.drawPage(at).Shapes, func(s render.Shape) bool { return s.Color != render.RGB(0xc2413b) })
		if len(red) != 1 {
			t.Fatalf("at t = %v there are %d obstacles, expected 1", at, len(red))
		}
		return render.ComputeBoundingBox(red[0].Points).Center()
	}
	if early, late := locateObstacle(1.5), locateObstacle(3); !(late.Y >= early.Y+20) {
		t.Errorf("the obstacle moves from %v to %v, expected at least 20 units down", early, late)
	}
	if labelCount := strings.Count(joinLabels(l.drawPage(staticTime)), "\n3\n"); labelCount < 2 {
		t.Errorf("the static figure has %d labels for t = 3, expected them on the obstacle and the runs", labelCount)
	}
}
