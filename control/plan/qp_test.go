package plan

import (
	"math"
	"math/rand/v2"
	"testing"
)

// A point that meets the Karush-Kuhn-Tucker conditions of a convex program is its minimum.
func TestQuadraticProgramMeetsTheOptimalityConditions(t *testing.T) {
	const tolerance = 1e-8
	random := rand.New(rand.NewPCG(1, 2))
	var q quadraticProgram
	for trial := range 300 {
		n, rowCount := 1+random.IntN(8), random.IntN(12)
		q.reset(n, rowCount)
		factor := make([]float64, n*n)
		for i := range factor {
			factor[i] = random.NormFloat64()
		}
		for i := range n {
			for j := range n {
				q.hessian[i*n+j] = dot(factor[i*n:][:n], factor[j*n:])
			}
			q.hessian[i*n+i] += 0.1
			q.gradient[i], q.lower[i], q.upper[i] = 5*random.NormFloat64(), -random.Float64(), random.Float64()
		}
		for i := range rowCount { // the origin is feasible
			q.offsets[i] = random.Float64() / 2
			for j := range n {
				q.getRow(i)[j] = random.NormFloat64()
			}
			if i%3 == 2 { // a duplicate makes the program degenerate
				q.offsets[i] = q.offsets[i-1]
				copy(q.getRow(i), q.getRow(i-1))
			}
		}
		if !q.factorize(1e-4) || !q.solve() {
			t.Fatalf("trial %d: no solution", trial)
		}
		for index, multiplier := range q.multipliers {
			if value := q.evaluateConstraint(index); multiplier < 0 || value < -tolerance || math.Abs(multiplier*value) > tolerance {
				t.Errorf("trial %d: constraint %d has the value %v and the multiplier %v", trial, index, value, multiplier)
			}
		}
		for j := range n {
			residual := dot(q.x, q.hessian[j*n:]) + q.gradient[j] - q.multipliers[rowCount+j] + q.multipliers[rowCount+n+j]
			for i := range rowCount {
				residual -= q.multipliers[i] * q.getRow(i)[j]
			}
			if math.Abs(residual) > tolerance {
				t.Errorf("trial %d: the Lagrangian's derivative by variable %d is %v", trial, j, residual)
			}
		}
	}
}
