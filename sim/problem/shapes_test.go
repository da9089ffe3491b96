package problem

import (
	"fmt"
	"math"
	"strings"
	"testing"
)

const animated = `state = [{ name = "x", range = [-1, 1], edge = "clamp", rate = "u" }, { name = "a", range = [0, 7], edge = "wrap", rate = 1 }]
control = { name = "u", values = [-1, 1] }
objective = { sense = "minimize", running = "x^2" }
parameters = { k = 2 }
define = { far = "k*x" }
run = { period = 0.1 }
[[shape]]
line = [[0, 0], ["k", 1]]
colour = "Green"
width = 3
[[shape]]
circle = ["far", "u"]
radius = "-k/4"
fill = false
[[shape]]
polygon = [[1, 0], [0, 1], [0, 0]]
at = ["x", 5]
turn = "a"
color = "#0A0b0c"
[[shape]]
curve = ["s", "s^2"]
over = { s = [0, "far"] }
[[shape]]
curve = ["s", "k"]
over = { s = [1, 0] }
[animation]
y = [0, "k"]
trail = ["a", "x"]
speed = 4
`

func TestShapes(t *testing.T) {
	p, err := Parse("a.toml", []byte(animated), nil)
	if err != nil {
		t.Fatal(err)
	}
	a := p.Animation
	inputs := []float64{1, math.Pi / 2, -1}
	for i, expected := range []string{
		"line: 2 points to [2.0 1.0], radius 0, moves false, filled false",
		"circle: 1 points to [2.0 -1.0], radius 0.5, moves true, filled false",
		"polygon: 3 points to [1.0 5.0], radius 0, moves true, filled true",
		"curve: 101 points to [2.0 4.0], radius 0, moves true, filled false",
		"curve: 101 points to [0.0 2.0], radius 0, moves false, filled false",
	} {
		s := a.Shapes[i]
		points, radius := s.ComputeOutline(inputs)
		actual := fmt.Sprintf("%s: %d points to %.1f, radius %v, moves %v, filled %v", s.Kind, len(points), points[len(points)-1], radius, s.IsMoving, s.Filled)
		expectEqual(t, "shape", actual, expected)
	}
	corners, _ := a.Shapes[2].ComputeOutline(inputs)
	expectEqual(t, "a turned corner", fmt.Sprintf("%.3f", corners[0]), "[1.000 6.000]")
	expectEqual(t, "colours", []uint32{*a.Shapes[0].Color, *a.Shapes[2].Color}, []uint32{0x1a8f62, 0x0a0b0c})
	expectEqual(t, "settings", []any{a.View[0] == nil, a.View[1].Hi, *a.Plane, a.Speed, a.Shapes[0].Width}, []any{true, 2.0, [2]int{1, 0}, 4.0, 3.0})
}

func TestShapeErrorsGiveLineAndCause(t *testing.T) {
	const line = `line = [[0, 0], ["k", 1]]`
	for _, c := range []struct {
		old, new string
		line     int
		cause    string
	}{
		{"period = 0.1", `scene = "pendulum"`, 6, "either a built-in scene or its own shapes"},
		{animated[strings.Index(animated, "[[shape]]"):], "[animation]", 7, "at least one [[shape]]"},
		{line, "", 7, "needs one of"},
		{"line =", "lines =", 8, `did you mean "line"`},
		{"width = 3", "circle = [0, 0]", 8, "both a circle and a line"},
		{"width = 3", "radius = 3", 10, `a line has no "radius"`},
		{"width = 3", "width = 0", 10, "above 0"},
		{"width = 3", `width = "x"`, 10, "parameters only"},
		{"width = 3", `color = "red"`, 10, "not both"},
		{line, "line = [0, 1]", 8, "two coordinates"},
		{line, "line = 1", 8, "one inner list per point"},
		{line, "line = [[0, 1]]", 8, "at least 2 points"},
		{"[0, 1], [0, 0]]", "[0, 1]]", 16, "at least 3 points"},
		{"Green", "grean", 9, `did you mean "green"`},
		{"#0A0b0c", "#abc", 19, "six hexadecimal digits"},
		{`["far", "u"]`, `["farr", "u"]`, 12, `x of the circle's centre, "farr": unknown name`},
		{`radius = "-k/4"`, "", 11, `needs "radius"`},
		{"fill = false", `fill = "no"`, 14, "true or false"},
		{`over = { s = [0, "far"] }`, "", 20, `needs "over"`},
		{`{ s = [0, "far"] }`, "[0, 1]", 22, "one name and its two ends"},
		{`{ s = [0, "far"] }`, "{ k = [0, 1] }", 22, "used twice"},
		{`[0, "far"]`, `[0, "s"]`, 22, `unknown name "s"`},
		{`["a", "x"]`, `["s", "x"]`, 28, `unknown name "s"`},
		{`["a", "x"]`, `["a", "u"]`, 28, "uses the control u"},
		{`y = [0, "k"]`, "y = [1, 0]", 27, "lower to a higher"},
		{"speed = 4", "speed = 0", 29, "positive"},
		{line, strings.Repeat(line+"\n[[shape]]\n", maxShapes) + line, 207, "at most 100 shapes"},
		{line, "line = [" + strings.Repeat("[0, 0], ", maxShapePoints+1) + "]", 8, "at most 1000 points"},
		{"s^2", strings.Repeat("s + ", 1000) + "x", 20, "operations in all"},
	} {
		_, err := Parse("a.toml", []byte(strings.Replace(animated, c.old, c.new, 1)), nil)
		expectError(t, err, fmt.Sprintf("a.toml:%d: ", c.line), c.cause)
	}
}
