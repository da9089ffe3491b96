package window

import (
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/render"
)

// waitUntilCompared waits until both solutions of a comparison are final and on show.
func (u *driver) waitUntilCompared() {
	u.t.Helper()
	u.session.player.paused = true
	for range 2 { // a new slice of one side changes the other's request
		u.tick()
		u.waitUntil("both sides to be idle", func() bool {
			return !slices.ContainsFunc(u.listSessions(), func(s *session) bool {
				return s.runner != nil || s.renderer.task.isBusy() || s.player.simulation.isBusy() || s.history.task.isBusy()
			})
		})
	}
}

func countStrokes(d *render.Drawing, c render.Color) (count int) {
	for _, s := range d.Shapes {
		if s.Kind == render.Polyline && s.Color == c && len(s.Points) > 2 {
			count++
		}
	}
	return count
}

func TestComparisonHasEqualPlotsOnOneScale(t *testing.T) {
	u := newDriver(t, newCoarseConfig("car-on-hill"))
	u.waitUntilIdle()
	u.pressKey("S") // the two methods' σ have different ranges
	u.pressKey("Z")
	for _, size := range []render.Point{{X: initialWidth, Y: initialHeight}, {X: minWidth, Y: minHeight}} {
		u.in.size = size
		u.waitUntilCompared()
		u.checkWidgets()
		left, right := u.layout.comparison.leftPlot, u.plot
		pixel := 1.01 / u.pixelScale
		if !scalar.EqualWithinAbs(left.Area.Width(), right.Area.Width(), pixel) || left.Area.Min.Y != right.Area.Min.Y || left.Area.Max.Y != right.Area.Max.Y || left.Area.Max.X >= right.Area.Min.X {
			t.Errorf("window size %v: the plots are %v and %v, expected equal ones side by side", size, left.Area, right.Area)
		}
		if left.Map.FittedRange() == right.Map.FittedRange() || left.Map.Scale.Range != right.Map.Scale.Range {
			t.Errorf("the scales are %v and %v, expected one scale for different data", left.Map.Scale.Range, right.Map.Scale.Range)
		}
	}
	if exported := u.takeSnapshot().scale; exported != u.plot.Map.Scale.Range {
		t.Errorf("the exported scale is %v, expected %v", exported, u.plot.Map.Scale.Range)
	}
	// The time plots have two states and a control, and the Solver panel two charts.
	for label, expected := range map[string]int{"Time": 3, "Solver": 2} {
		u.clickLabel(label)
		u.waitUntilCompared()
		if count := countStrokes(u.buildDrawing(), comparisonColor); count < expected || u.stage == nil {
			t.Errorf("the %s panel has %d curves of the left solution, expected %d, and the scene", label, count, expected)
		}
	}
}

func TestClosingComparisonLosesNeitherSolution(t *testing.T) {
	u := newDriver(t, newCoarseConfig("car-on-hill"))
	s := u.session
	u.waitUntilIdle()
	original := slices.Clone(s.rounds)
	u.pressKey("Z")
	u.waitUntilCompared()
	other := s.solution

	u.pressKey("Shift+Z")
	u.waitUntilCompared()
	m := u.plot.Map
	node := m.Field.RowCount/2*m.Field.ColumnCount + m.Field.ColumnCount/3
	x := []float64{m.Field.NodePosition(node).X, m.Field.NodePosition(node).Y}
	subtrahend := original[len(original)-1].Value.At(x)
	if actual, expected := float64(m.Field.Values[node]), other.Value.At(x)-subtrahend; expected == 0 || !scalar.EqualWithinAbs(actual, expected, 1e-6) {
		t.Errorf("the difference at %v is %g, expected %g", x, actual, expected)
	}
	if c := u.takeSnapshot(); !c.isDifference || c.sources[0].getSolution() != other {
		t.Error("the export is not the right solution less the left one")
	}

	u.pressKey("Z")
	u.waitUntilIdle()
	if !slices.Equal(s.rounds, original) || s.method() != "adaptive" || u.plot.Map.View.Field != "value" {
		t.Fatalf("after closing: %s with %d rounds, expected the original %d", s.method(), len(s.rounds), len(original))
	}
	u.selectPanel(solverPanel)
	u.updateLayout()
	u.clickLabel("Swap")
	if s.solution != other || s.method() != "paper" {
		t.Errorf("after Swap: %s, expected the other solution without solving again", s.method())
	}
	u.pressKey("Z")
	u.clickLabel("Keep right")
	if u.comparison != nil || !slices.Equal(s.rounds, original) {
		t.Errorf("after Keep right: %s, expected the solution that was set aside", s.method())
	}
}

func TestSolutionSetAsideIsSolvedAgainForNewParameters(t *testing.T) {
	skipIfShort(t)
	u := newDriver(t, newCoarseConfig("car-on-hill"))
	u.pressKey("Z") // while the first solve runs
	u.pressKey("Z")
	u.waitUntilIdle()
	model := u.session.model
	u.parameters.set(map[string]float64{"thrust": 5})
	u.waitUntil("the new model", func() bool { return u.session.solution.Model != model })
	u.pressKey("Z")
	u.waitUntilCompared()
	for k, s := range u.listSessions() {
		if expected := []string{"paper", "adaptive"}[k]; s.solution.Model != u.session.model || s.solution.Method != expected || s.solution.Status.Stopped == "" {
			t.Errorf("session %d has %s with status %+v, expected a finished solve of the new model by %s", k, s.solution.Method, s.solution.Status, expected)
		}
	}
}
