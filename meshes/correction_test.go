package meshes

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestCorrectStencilsEqualsThePortableVersion(t *testing.T) {
	const stencilCount = 200
	random := rand.New(rand.NewPCG(2, 0))
	for d := 1; d <= MaxDim; d++ {
		for _, isPeriodic := range []bool{false, true} {
			r := reconstructOnGrid(t, d, isPeriodic, func(x []float64) float64 {
				switch {
				case x[0] == 0.5 && x[d-1] == 0.5:
					return math.NaN()
				case x[0] < 0.2:
					return 1
				}
				return math.Sin(5*x[0]+3*x[d-1]*x[d/2]) + x[d/2]
			})
			x := make([][]float64, d)
			for i := range x {
				for range stencilCount {
					x[i] = append(x[i], math.Floor(64*random.Float64())/64) // some weights are 0
				}
			}
			vertices, expected := make([]int32, stencilCount*(d+1)), make([]float32, stencilCount*(d+1))
			r.tree.ComputeStencils(x, vertices, expected, nil)
			for k := range expected {
				expected[k] *= float32(k/(d+1)%8) / 8 // a discount
			}
			original, actual := slices.Clone(expected), slices.Clone(expected)
			start := random.Int32N(int32(r.tree.VertexCount()))
			correctStencilsGo(r, start, vertices, expected)
			r.CorrectStencils(start, vertices, actual)
			if slices.Equal(original, expected) {
				t.Fatalf("d = %d: no weight was corrected", d)
			}
			for k := range expected {
				if !(math.Abs(float64(actual[k]-expected[k])) < 1e-4) {
					t.Fatalf("d = %d, periodic %v: weight %d is %v, expected %v", d, isPeriodic, k, actual[k], expected[k])
				}
			}
		}
	}
}
