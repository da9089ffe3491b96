package window

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"bellmesh/control"
	"bellmesh/meshes"
	"bellmesh/render"
	"bellmesh/render/widget"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

const refillProblem = `
[[state]]
name = "stock"
range = [0, 10]
edge = "clamp"
rate = "-demand"
[[state]]
name = "demand"
values = [1, 2, 4]
[[event]]
name = "refill"
optional = true
reset = { stock = "min(stock + 3, 10)" }
value = 1
[[event]]
name = "demand change"
intensity = 0.1
reset = { demand = 2 }
[objective]
sense = "minimize"
average = true
running = "stock"
[run]
starts = [[5, 1]]
period = 0.05
limit = 4
`

// newRefillConfig returns a configuration whose solver returns the value stock + 100·demand, refills below the stock 2,
// and refuses its density.
func newRefillConfig() Config {
	solve := func(_ context.Context, m *sim.Model, o control.Options) (*control.Solution, error) {
		tree := must(meshes.NewGrid(control.BuildLayerAxes(m, []int{4})))
		s := &control.Solution{
			Layers: control.NewLayers(m, []*meshes.Tree{tree, tree, tree}),
			Model:  m, Method: "known", Controller: control.Greedy, AveragePayoff: 3.875, Status: control.Status{Rounds: 1, Vertices: 3, Converged: true, Stopped: "vertex budget"},
			Value: func(x sim.Batch, out []float64) {
				for k := range out {
					out[k] = x[0][k] + 100*x[1][k]
				}
			},
			Policy: func(x, u sim.Batch) error {
				for k, stock := range x[0] {
					u[0][k] = math.Max(math.Copysign(1, 2-stock), 0)
				}
				return nil
			},
			Diagnostics: []control.Diagnostic{{Name: "density", Load: func(context.Context) (sim.Field, error) { return nil, errors.New("no stationary distribution") }}},
		}
		o.Publish(s)
		return s, nil
	}
	return Config{Problem: must(problem.Parse("refill.toml", []byte(refillProblem), nil)), Solve: solve}
}

func TestSelectDiscreteValueOrCurveForEach(t *testing.T) {
	skipIfShort(t)
	u := newDriver(t, newRefillConfig())
	u.waitUntilIdle()
	p := &u.session.player
	for _, text := range []string{"demand = 4", "refill region", "demand change", "average payoff 3.875", "mean ± s.e."} {
		u.expectText(text)
	}
	u.clickAt(u.plot.ToScreen(render.Pt(7, 370)))
	if start := p.selectedTrack().start; math.Abs(start[0]-7) > 1e-9 || start[1] != 4 {
		t.Errorf("start after a click near the last curve is %v, expected [7 4]", start)
	}
	u.clickLabel("demand: each")
	u.clickLabel("2")
	u.waitUntilIdle()
	if m := u.plot.Map; m.Family != nil || m.Caption != "slice at demand = 2" || math.Abs(m.Field.Interpolate(render.Pt(3, 0))-203) > 1e-3 {
		t.Errorf("caption is %q, expected the one curve at demand = 2", m.Caption)
	}
	u.pressKey("Y")
	u.waitUntilIdle()
	u.clickAt(u.plot.ToScreen(render.Pt(3, 1.4)))
	u.pressKey("A")
	if starts := p.starts(); u.plot.Map.IsCurve() || starts[0][1] != 1 || !slices.Contains([]float64{1, 2, 4}, starts[1][1]) {
		t.Errorf("starts on a map with bands are %v, expected demand 1 and then a listed demand", starts)
	}
	u.clickLabel("Density")
	u.waitUntil("the refusal", func() bool { return strings.Contains(u.notification.text, "no stationary distribution") })
	u.waitUntil("the value field", func() bool { return u.display.field == "value" })
	u.checkWidgets()
}

func TestKeyFiresOptionalEventOnce(t *testing.T) {
	u := newDriveDriver(t, newRefillConfig())
	u.holdKey("F")
	run := u.finishAttempt()
	refills := slices.DeleteFunc(slices.Clone(run.Events), func(number int) bool { return number != 1 })
	if len(refills) != 1 || run.States[1][0] != 8 || run.Times[1] != 0 {
		t.Errorf("%d refills, and the second row is %v at t = %v; expected one, to the stock 8 at t = 0", len(refills), run.States[1], run.Times[1])
	}
	if !findLabeled[*widget.Button](u, "refill").Disabled {
		t.Error("the event's button is enabled after the run has ended")
	}
}
