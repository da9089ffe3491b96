package render

import (
	"math"
	"testing"

	"bellmesh/control/reference"
	"bellmesh/sim/problem"
)

func TestDataOffTheSliceAreLeftOut(t *testing.T) {
	text := "[objective]\nsense = 'minimize'\nrunning = 1\nexit = 0\n[[control]]\nname = 'u'\nvalues = [-1, 1]\n"
	for _, name := range []string{"x", "y", "z"} {
		text += "[[state]]\nname = '" + name + "'\nrange = [0, 1]\nrate = 'u'\n"
	}
	p, err := problem.Parse("cube.toml", []byte(text), nil)
	if err != nil {
		t.Fatal(err)
	}
	data := new(reference.Function)
	for k := range 2 * 17 * 17 { // two lattices, at z = 0 and z = 1, on which the value exceeds the data by x − z
		x := []float64{float64(k%17) / 32, float64(k/17%17) / 16, float64(k / (17 * 17))}
		data.States, data.Values = append(data.States, x), append(data.Values, x[1]+x[2])
	}
	source := Source{Solution: newSolutionOf(p.Model, func(x, y float64) float64 { return x + y }), Reference: &reference.Reference{Label: "data", Value: data}}
	for _, z := range []float64{0, 0.5, 1} {
		m, err := Sample(t.Context(), source, View{Axes: [2]int{0, 1}, SliceState: []float64{0, 0, z}, Field: DifferenceField}, Resolution{100, 100, 50})
		if err != nil {
			t.Fatal(err)
		}
		layer, inside, outside := m.Reference, m.Field.Interpolate(Pt(0.3, 0.4)), m.Field.Interpolate(Pt(0.8, 0.4))
		if z == 0.5 {
			if layer.VisibleCount != 0 || !math.IsNaN(inside) {
				t.Errorf("%d points are on the slice between the lattices, expected none", layer.VisibleCount)
			}
		} else if layer.VisibleCount != 17*17 || math.Abs(layer.Mean-math.Abs(0.25-z)) > 1e-9 || math.Abs(inside-(0.3-z)) > 1e-5 || !math.IsNaN(outside) {
			t.Errorf("z = %g: %d differences of mean %g, %g inside the lattice and %g outside; expected 289 of x − z, and NaN outside", z, layer.VisibleCount, layer.Mean, inside, outside)
		}
	}
}
