package plan

import (
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/sim"
	"bellmesh/sim/problem"
)

func TestShootingSensitivitiesEqualFiniteDifferences(t *testing.T) {
	for _, name := range []string{"cart-pole", "regulator", "epidemic"} {
		p, err := problem.Load(name, nil)
		if err != nil {
			t.Fatal(err)
		}
		const n, step = 5, 1e-7
		m := p.Model
		d := m.Dim()
		z := append(sim.SampleKronecker(m.Box(), n), slices.Repeat([]float64{0.3}, n), slices.Repeat([]float64{0.1}, n)) // x, u, h
		exact, shifted := newShooter(m, 0), newShooter(m)
		exact.integrate(z[:d], z[d:d+1], z[d+1], true)
		for parameter, column := range z {
			z[parameter] = slices.Clone(column)
			for k := range n {
				z[parameter][k] += step
			}
			shifted.integrate(z[:d], z[d:d+1], z[d+1], false)
			z[parameter] = column
			for output := range d + 1 {
				for k, actual := range exact.getSensitivity(output, parameter) {
					if expected := (shifted.outputs[output][k] - exact.outputs[output][k]) / step; !scalar.EqualWithinAbsOrRel(actual, expected, 1e-5, 1e-5) {
						t.Fatalf("%s: output %d by parameter %d is %v, expected %v", name, output, parameter, actual, expected)
					}
				}
			}
		}
	}
}
