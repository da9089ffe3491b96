package export

import (
	"slices"
	"strings"
	"testing"

	"bellmesh/control"
	"bellmesh/meshes"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

// newHybridSolution returns a solution with the value 10·gear + x, whose policy fires the event where x is 1.
// Its three layers have 1, 2 and 3 cells.
func newHybridSolution(t *testing.T, controlName string) *control.Solution {
	t.Helper()
	p, err := problem.Parse("gears.toml", []byte(`
		state = [{name = "gear", values = [1, 2, 5]}, {name = "x", range = [0, 1], rate = 0, edge = "clamp"}]
		control = [{name = "`+controlName+`", values = [7]}]
		event = [{name = "=reset, <now>", optional = true, reset = {x = 0}, value = 1}]
		objective = {sense = "minimize", discount = 1, running = "x"}`), nil)
	if err != nil {
		t.Fatal(err)
	}
	trees := make([]*meshes.Tree, 3)
	for layer := range trees {
		if trees[layer], err = meshes.NewGrid(control.BuildLayerAxes(p.Model, []int{layer + 1})); err != nil {
			t.Fatal(err)
		}
	}
	return &control.Solution{
		Model: p.Model, Layers: control.NewLayers(p.Model, trees),
		Value: func(x sim.Batch, out []float64) {
			for k := range out {
				out[k] = 10*x[0][k] + float64(float32(x[1][k]*4+1e3)-1e3)/4 // undoes the displacement of a probe
			}
		},
		Policy: func(x, u sim.Batch) error {
			for k, coordinate := range x[1] {
				u.Set(k, []float64{7, float64(int(coordinate))})
			}
			return nil
		},
	}
}

func TestCSVHasEventNamesAndDiscreteValues(t *testing.T) {
	const event = `"'=reset, <now>"`
	s := newHybridSolution(t, "u")
	grid := &Grid{Axes: []int{0, 1}, Counts: []int{3, 2}, At: []float64{1, 0}}
	expected := "gear,x,value,u,event\n1,0,10,7,\n1,1,11,7," + event + "\n2,0,20,7,\n2,1,21,7," + event + "\n5,0,50,7,\n5,1,51,7," + event + "\n"
	if got := string(exportToBytes(t, Export{Format: CSV, Grid: grid}, s)); got != expected {
		t.Errorf("the grid is\n%s\nexpected\n%s", got, expected)
	}
	if got := string(exportToBytes(t, Export{Format: CSV}, s)); strings.Count(got, "\n") != 1+2+3+4 || !strings.Contains(got, "\n2,0.5,20.5,7,\n") {
		t.Errorf("the vertices are\n%s", got)
	}
	if got := string(exportToBytes(t, Export{Format: CSV}, newHybridSolution(t, "event"))); !strings.HasPrefix(got, "gear,x,value,event,viz.event\n") {
		t.Errorf("with a control named event, the vertices are\n%s", got)
	}
}

func TestCellsSpanOnlyContinuousAxes(t *testing.T) {
	s := newHybridSolution(t, "u")
	for _, c := range []struct {
		geometry
		cellCount int
	}{
		{newLayeredGeometry(s.Layers), 6},
		{newLattice(s.Model, &Grid{Axes: []int{0, 1}, Counts: []int{3, 5}, At: []float64{1, 0}}), 12},
		{newLattice(s.Model, &Grid{Axes: []int{1, 0}, Counts: []int{5, 3}, At: []float64{1, 0}}), 12},
	} {
		x, corners, lengths := sim.NewBatch(2, c.PointCount()), make([]int32, 2), map[float64]float64{}
		c.Positions(0, x)
		for cell := range c.CellCount() {
			c.Corners(cell, corners)
			if x[0][corners[0]] != x[0][corners[1]] {
				t.Errorf("%T: cell %d joins two gears", c.geometry, cell)
			}
			lengths[x[0][corners[0]]] += x[1][corners[1]] - x[1][corners[0]]
		}
		if covered := []float64{lengths[1], lengths[2], lengths[5]}; c.CellCount() != c.cellCount || slices.Min(covered) < 1-1e-9 || slices.Max(covered) > 1+1e-9 {
			t.Errorf("%T: %d cells cover the lengths %v, expected %d and 1 for each gear", c.geometry, c.CellCount(), lengths, c.cellCount)
		}
	}
}
