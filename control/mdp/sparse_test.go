package mdp

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"
)

// TestSparseSolverMatchesDenseSolve covers discounts so small that constants are nearly a null vector, and the transpose.
func TestSparseSolverMatchesDenseSolve(t *testing.T) {
	const n = 40
	random := rand.New(rand.NewPCG(1, 2))
	var solver SparseSolver
	for _, discount := range []float64{0.3, 0.99, 1 - 1e-8} {
		var chain SparseChain
		chain.Reset()
		dense, b := mat.NewDense(n, n, nil), make([]float64, n)
		for s := range n {
			dense.Set(s, s, 1)
			for _, next := range []int{(s + 1) % n, random.IntN(n), random.IntN(n), s} {
				chain.Add(int32(next), discount/4)
				dense.Set(s, next, dense.At(s, next)-discount/4)
			}
			chain.EndRow()
			b[s] = random.Float64()
		}
		for c, matrix := range map[*SparseChain]mat.Matrix{&chain: dense, chain.Transpose(): dense.T()} {
			var expected mat.VecDense
			if err := expected.SolveVec(matrix, mat.NewVecDense(n, b)); err != nil {
				t.Fatal(err)
			}
			x := make([]float64, n)
			if isSolved, err := solver.Solve(t.Context(), c, b, x, 1e-7); !isSolved || err != nil {
				t.Fatalf("discount %v: solved %v, %v", discount, isSolved, err)
			}
			for s, actual := range x {
				if !(math.Abs(actual/expected.AtVec(s)-1) < 1e-5) {
					t.Fatalf("discount %v: x[%d] = %v, expected %v", discount, s, actual, expected.AtVec(s))
				}
			}
		}
	}
}
