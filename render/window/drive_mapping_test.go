package window

import (
	"math"
	"slices"
	"strings"
	"testing"

	"bellmesh/render"
	"bellmesh/render/scene"
	"bellmesh/render/widget"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

func newTestMapping(m *sim.Model) *controlMapping {
	mapping := newControlMapping(m, listUserControlIndices(m, render.Controller), m.Starts[0], must(scene.New(m)), render.DefaultAxes(m))
	for _, c := range mapping.controls {
		c.resetLevel(m, m.Starts[0])
	}
	return mapping
}

// describeMapping lists for each control the key that raises it, and whether it is circular or latched.
func describeMapping(mapping *controlMapping) string {
	var parts []string
	for _, c := range mapping.controls {
		text := c.keyPairs[0][1]
		if c.isReversed {
			text = c.keyPairs[0][0]
		}
		if c.isCircular {
			text = "circular"
		} else if c.isLatched {
			text += " latched"
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, ", ")
}

func TestKeysPushTheWayTheyPoint(t *testing.T) {
	for name, expected := range map[string]string{
		"car-on-hill":     "Right latched",
		"noisy-car":       "Right latched",
		"cart-pole":       "Right",
		"spacecraft":      "Right, Up",
		"reaching":        "Right, Up",
		"aircraft":        "Left", // u > 0 turns counterclockwise
		"air3d":           "Left",
		"chauffeur":       "Left",
		"dubins":          "Left",
		"pendulum":        "Left", // u > 0 turns clockwise, and the bob starts at the bottom
		"acrobot":         "Left", // u > 0 moves the elbow to the left
		"quadrotor":       "W, Up",
		"thin-wall":       "circular",
		"savings":         "Up latched",
		"epidemic":        "Up",
		"plateau":         "Right latched",
		"noisy-regulator": "Up",
	} {
		if actual := describeMapping(newTestMapping(must(problem.Load(name, nil)).Model)); actual != expected {
			t.Errorf("%s: mapping is %q, expected %q", name, actual, expected)
		}
	}
}

func TestMappingFollowsSignOfDynamics(t *testing.T) {
	m := must(problem.Load("cart-pole", map[string]float64{"force": -10})).Model
	if actual := describeMapping(newTestMapping(m)); actual != "Left" {
		t.Errorf("mapping with a negative force is %q, expected Left", actual)
	}
}

// A periodic heading takes the arrows, and the speed takes letters.
func TestArrowsAimPeriodicControl(t *testing.T) {
	m := must(problem.Parse("walker.toml", []byte(`
state = [{ name = "x", range = [-1, 1], rate = "speed*cos(angle)" }, { name = "y", range = [-1, 1], rate = "speed*sin(angle)" }]
control = [{ name = "speed", values = [0.5, 1, 2] }, { name = "angle", range = ["-pi", "pi"], wrap = true }]
objective = { sense = "minimize", running = 1, exit = 0 }
run = { starts = [[0, 0]] }
`), nil)).Model
	mapping := newTestMapping(m)
	if actual := describeMapping(mapping); actual != "W latched, circular" {
		t.Fatalf("mapping is %q, expected \"W latched, circular\"", actual)
	}
	for keys, expected := range map[string]float64{"Right": 0, "Up": math.Pi / 2, "Down Left": -3 * math.Pi / 4} {
		var in driveInput
		in.update(widget.Input{HeldKeys: strings.Fields(keys)})
		mapping.applyKeys(&in, newPlaneLocator(m, [2]int{0, 1}), m.Starts[0], 0.01)
		if angle := mapping.controls[1].getValue(); math.Abs(angle-expected) > 0.051 {
			t.Errorf("angle for %s is %g, expected %g", keys, angle, expected)
		}
	}
}

func TestPointerPushesBodyTowardsIt(t *testing.T) {
	for _, c := range []struct {
		name     string
		offset   render.Point // from the body, with y downwards
		expected []float64
	}{
		{"cart-pole", render.Pt(-100, 0), []float64{-1}},
		{"cart-pole", render.Pt(5, 0), []float64{0}},
		{"spacecraft", render.Pt(10, -100), []float64{0, 1}},
		{"aircraft", render.Pt(100, 0), []float64{0}}, // it starts heading east
		{"aircraft", render.Pt(100, 100), []float64{-1}},
		{"thin-wall", render.Pt(0, -100), []float64{math.Pi / 2}},
	} {
		m := must(problem.Load(c.name, nil)).Model
		mapping := newTestMapping(m)
		locate := newHandleLocator(must(scene.New(m)).NewViewport(render.NewRect(0, 0, 500, 400)), mapping.handleIndex)
		mapping.pushTowards(locate(m.Starts[0]).Add(c.offset), locate, m.Starts[0])
		u := make([]float64, len(m.Controls))
		mapping.writeControls(u)
		if !slices.EqualFunc(u, c.expected, func(a, b float64) bool { return math.Abs(a-b) < 1e-9 }) {
			t.Errorf("%s: controls for the offset %v are %v, expected %v", c.name, c.offset, u, c.expected)
		}
	}
}
