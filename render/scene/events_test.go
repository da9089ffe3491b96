package scene

import (
	"slices"
	"testing"

	"bellmesh/render"
	"bellmesh/sim"
)

const conveyorProblem = `state = [{ name = "x", range = [0, 4], edge = "clamp", rate = 1 }, { name = "lane", values = [0, 1, 2] }]
event = { name = "return", when = "x >= 3", reset = { x = 0, lane = "(lane + 1) % 3" } }
objective = { sense = "minimize", discount = 1, running = "x" }
shape = { circle = ["x", "lane"], radius = 0.1 }
`

func TestTrailBreaksAtResets(t *testing.T) {
	viewport := parseScene(t, conveyorProblem, nil).NewViewport(area)
	run := &sim.Run{Times: []float64{0, 2, 2, 4}, States: [][]float64{{1, 0}, {3, 0}, {0, 1}, {2, 1}}, Events: []int{0, 1, 0, 0}}
	at := viewport.toDrawing
	for time, expected := range map[float64][][2]render.Point{
		1: {{at(1, 0), at(2, 0)}},
		3: {{at(1, 0), at(3, 0)}, {at(0, 1), at(1, 1)}},
	} {
		lines := viewport.buildTrail(run, time)
		if !slices.EqualFunc(lines, expected, func(line []render.Point, ends [2]render.Point) bool {
			return line[0] == ends[0] && line[len(line)-1] == ends[1]
		}) {
			t.Errorf("the trail at time %v is %v, expected lines with the ends %v", time, lines, expected)
		}
	}
}

func TestDraggingSelectsListedValues(t *testing.T) {
	viewport := parseScene(t, conveyorProblem, nil).NewViewport(area)
	x := []float64{1, 0}
	viewport.Handles(x)[0].Move(x, viewport.toDrawing(2.5, 1.7))
	if x[1] != 2 {
		t.Errorf("the state is %v, expected lane 2", x)
	}
}
