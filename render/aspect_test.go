package render

import (
	"fmt"
	"testing"

	"bellmesh/sim"
	"bellmesh/sim/problem"
)

// parseModel compiles a problem whose two states have the given TOML fields, followed by further tables.
func parseModel(t *testing.T, first, second, tables string) *sim.Model {
	t.Helper()
	source := fmt.Sprintf(`state = [{%s, rate = "u"}, {%s, rate = "1 - u"}]
control = [{name = "u", values = [-1, 1]}]
%s`, first, second, tables)
	p, err := problem.Parse("test.toml", []byte(source), nil)
	if err != nil {
		t.Fatal(err)
	}
	return p.Model
}

func TestEqualScalesFollowUnitsNamesAndShapes(t *testing.T) {
	const objective = "[objective]\nsense = \"minimize\"\nrunning = 1\nexit = 0\n"
	const p, q = `name = "p", range = [-2, 2]`, `name = "q", range = [-1, 1]`
	for name, c := range map[string]struct {
		first, second, goal string
		expected            bool
	}{
		"no evidence":       {p, q, "", false},
		"same unit":         {p + `, label = "east (km)"`, q + `, label = "north (km)"`, "", true},
		"different units":   {p + `, label = "x (m)"`, q + `, label = "y (m/s)"`, "hypot(p, q) < 0.3", false},
		"narrow map":        {p + `, label = "east (km)"`, `name = "q", range = [0, 0.1], label = "north (km)"`, "", false},
		"vector components": {`name = "vx", range = [-2, 2]`, `name = "vy", range = [-1, 1]`, "", true},
		"different vectors": {`name = "x", range = [-2, 2]`, `name = "vy", range = [-1, 1]`, "", false},
		"disc":              {p, q, "hypot(p - 1, q) < 0.3", true},
		"ellipse":           {p, q, "hypot(p/2, q) < 0.3", false},
		"square":            {p, q, "abs(p) < 0.3 and abs(q) < 0.3", false},
	} {
		tables := objective
		if c.goal != "" {
			tables += fmt.Sprintf("[[goal]]\nwhen = %q\nvalue = 0\n", c.goal)
		}
		m := parseModel(t, c.first, c.second, tables)
		view := View{Axes: [2]int{0, 1}}
		if actual := view.HasEqualScales(m); actual != c.expected {
			t.Errorf("%s: equal scales are %t, expected %t", name, actual, c.expected)
		}
	}
}

func TestPlotWithEqualScalesHasTheShapeOfItsRanges(t *testing.T) {
	m := &Map{X: Axis{Range: sim.Interval{Hi: 3}}, Y: Axis{Range: sim.Interval{Hi: 6}}, Field: newGrid(NewRect(0, 0, 3, 6), 2, 2), OverlaysOnly: true}
	m, err := m.WithAspect(EqualAspect)
	if err != nil {
		t.Fatal(err)
	}
	if area := NewPlot(m, Layout{Bounds: NewRect(0, 0, 500, 400), PixelScale: 2}).Area; area.Height()-2*area.Width() > 1 || 2*area.Width()-area.Height() > 1 {
		t.Errorf("the area is %v, expected twice as high as wide", area)
	}
	m.Y.Range.Hi = 600
	if _, err := m.WithAspect(EqualAspect); err == nil {
		t.Error("equal scales were accepted for ranges of 3 and 600")
	}
}
