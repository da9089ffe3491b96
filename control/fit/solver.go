package fit

import (
	"context"
	"math"
	"slices"
	"sync"

	"bellmesh/internal/par"

	"gonum.org/v1/gonum/floats"
)

// linearSolver solves Ax = b, and is safe to use concurrently. On a fine grid, especially a periodic one, A's band is mostly
// zeros, which its factors would fill in. GMRES is then much faster, and the band LU factors are the fallback.
type linearSolver struct {
	a         sparseMatrix
	minPivots []float64 // as in [bandMatrix.factorize]

	mutex          sync.Mutex
	preconditioner *incompleteLU // nil for a direct solver
	factors        bandMatrix
}

func newLinearSolver(ctx context.Context, a sparseMatrix, minPivots []float64, iterative bool) (s *linearSolver, err error) {
	s = &linearSolver{a: a, minPivots: minPivots}
	if iterative {
		s.preconditioner, err = newIncompleteLU(ctx, a)
	} else {
		_, err = s.factorize(ctx)
	}
	return s, err
}

// factorize returns the exact LU factors, which it caches.
func (s *linearSolver) factorize(ctx context.Context) (bandMatrix, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.factors == nil {
		factors := s.a.toBand()
		if err := factors.factorize(ctx, s.minPivots); err != nil {
			return nil, err
		}
		s.factors = factors
	}
	return s.factors, nil
}

func (s *linearSolver) solve(ctx context.Context, b []float64) ([]float64, error) {
	if s.preconditioner != nil {
		if x, ok := s.solveGMRES(ctx, b); ok {
			return x, ctx.Err()
		}
	}
	factors, err := s.factorize(ctx)
	if err != nil {
		return nil, err
	}
	return factors.solve(b), ctx.Err()
}

// improve returns a solution whose residual is a small fraction of that of guess. A direct solver or a nil guess gives the exact one.
func (s *linearSolver) improve(ctx context.Context, workers int, b, guess []float64) ([]float64, error) {
	const residualReduction, maxCorrections = 0.3, 4
	if s.preconditioner == nil || guess == nil {
		return s.solve(ctx, b)
	}
	x, residual, correction := slices.Clone(guess), make([]float64, len(b)), make([]float64, len(b))
	var targetNorm float64
	for i := 0; ; i++ { // defect correction by the preconditioner
		err := par.ForChunks(ctx, workers, len(b), rowsPerTask, func(_, from, to int) error {
			s.a[from:to].apply(x, residual[from:to])
			return nil
		})
		floats.SubTo(residual, b, residual)
		switch norm := math.Sqrt(floats.Dot(residual, residual)); {
		case err != nil || i > 0 && norm <= targetNorm:
			return x, err
		case i == maxCorrections:
			return s.solve(ctx, b)
		case i == 0:
			targetNorm = residualReduction * norm
		}
		s.preconditioner.solve(residual, correction)
		floats.Add(x, correction)
	}
}

// solveGMRES runs right-preconditioned GMRES, and reports whether it converged.
func (s *linearSolver) solveGMRES(ctx context.Context, b []float64) ([]float64, bool) {
	const maxIterations, tolerance = 150, 1e-9
	rhsNorm := floats.Norm(b, 2)
	x := make([]float64, len(b))
	if rhsNorm == 0 {
		return x, true
	}
	basis := [][]float64{floats.ScaleTo(make([]float64, len(b)), 1/rhsNorm, b)}
	// Givens rotations keep the projected matrix triangular. The last entry of its right-hand side g is then the residual norm.
	var columns [][]float64
	var rotations [][2]float64
	g := []float64{rhsNorm}
	for j := 0; !(math.Abs(g[j]) <= tolerance*rhsNorm); j++ {
		if j == maxIterations || math.IsNaN(g[j]) || ctx.Err() != nil {
			return nil, false
		}
		w, h := make([]float64, len(b)), make([]float64, j+1)
		s.preconditioner.solve(basis[j], x)
		s.a.apply(x, w)
		for i, v := range basis {
			h[i] = floats.Dot(w, v)
			floats.AddScaled(w, -h[i], v)
		}
		subdiagonal := math.Sqrt(floats.Dot(w, w))
		floats.Scale(1/subdiagonal, w)
		for i, r := range rotations {
			h[i], h[i+1] = r[0]*h[i]+r[1]*h[i+1], r[0]*h[i+1]-r[1]*h[i]
		}
		length := math.Hypot(h[j], subdiagonal)
		cos := h[j] / length
		sin := subdiagonal / length
		h[j] = length
		g = append(g[:j], cos*g[j], -sin*g[j])
		basis = append(basis, w)
		columns = append(columns, h)
		rotations = append(rotations, [2]float64{cos, sin})
	}
	sum := make([]float64, len(b))
	for j, h := range slices.Backward(columns) {
		coefficient := g[j] / h[j]
		floats.AddScaled(g[:j], -coefficient, h[:j])
		floats.AddScaled(sum, coefficient, basis[j])
	}
	s.preconditioner.solve(sum, x)
	s.a.apply(x, sum) // an unstable preconditioner can make g inaccurate
	return x, floats.Distance(sum, b, 2) <= 10*tolerance*rhsNorm
}

// incompleteLU holds LU factors restricted to the sparsity pattern of the matrix, ILU(0).
type incompleteLU struct {
	lower, upper *Design // each contiguous, since a solve streams through one and then the other
	pivots       []float64
}

func newIncompleteLU(ctx context.Context, a sparseMatrix) (*incompleteLU, error) {
	n := len(a)
	f := &incompleteLU{NewDesign(n), NewDesign(n), make([]float64, n)}
	entryCount, _, _ := a.estimateCosts()
	f.lower.reserve(int(entryCount) / 2)
	f.upper.reserve(int(entryCount) / 2)
	work, values := make([]float64, n), make([]float64, n)
	for i, row := range a {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		for e, j := range row.index {
			work[j] = row.value[e] // fill-in at other columns is never read
		}
		d := a.findDiagonal(i)
		for _, j := range row.index[:d] {
			work[j] /= f.pivots[j]
			f.upper.row(int(j)).addTo(work, -work[j])
		}
		for e, j := range row.index {
			values[e] = work[j]
		}
		f.lower.AddRow(row.index[:d], values[:d])
		f.pivots[i] = values[d]
		f.upper.AddRow(row.index[d+1:], values[d+1:len(row.index)])
	}
	return f, nil
}

// solve writes the solution of LUx = b.
func (f *incompleteLU) solve(b, x []float64) {
	for i := range x {
		x[i] = b[i] - f.lower.row(i).dot(x)
	}
	for i := len(x) - 1; i >= 0; i-- {
		x[i] = (x[i] - f.upper.row(i).dot(x)) / f.pivots[i]
	}
}
