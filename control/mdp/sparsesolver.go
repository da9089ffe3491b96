package mdp

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// SparseSolver solves x = b + Q x by a Krylov method. Its preconditioner is a symmetric Gauss-Seidel sweep with successors
// first, which is exact for a chain without cycles. Once that converges slowly, it adds the coarse levels of a multigrid cycle,
// so that the number of iterations does not grow with the number of steps that the chain takes.
//
// The zero value is ready to use, and keeps its memory from one Solve to the next.
type SparseSolver struct {
	order, ranks []int32 // the states in the order of the finest level's rows, and the inverse
	finest       level
	residual     []float64 // in that order, and divided by the diagonal
	step         []float64
	outer        gcr
	fallback     bicgstab
	needsLevels  bool // sweeps have proved slow
	cycleCount   int  // since the solver was made
}

const (
	// A chain is nearly acyclic, and needs no coarse levels, if the mean weight against the order is below minUpperWeight.
	minUpperWeight = 0.03
	// maxSweepRatio is the ratio of successive residuals above which sweeps alone are too slow.
	maxSweepRatio = 0.5
	// The Krylov method restarts after restartLength cycles, and stops if they have not reduced the residual to maxRestartRatio.
	restartLength, maxRestartRatio = 12, 0.7
)

// Solve adds to x a correction that reduces its residual by a factor. It reports whether that succeeded;
// otherwise it has made some sweeps instead.
func (s *SparseSolver) Solve(ctx context.Context, c *SparseChain, b, x []float64, reduction float64) (isSolved bool, err error) {
	s.needsLevels = s.needsLevels && c.StateCount() == len(s.order)
	s.factor(c)
	if floats.Sum(s.finest.upper.Weight) > minUpperWeight*float64(len(x)) {
		s.computeResidual(c, b, x)
		isSolved, err = s.solveByMultigrid(ctx, reduction*computeNorm(s.residual))
	}
	if err == nil && !isSolved {
		s.computeResidual(c, b, x)
		isSolved, err = s.solveByBiCGSTAB(ctx, reduction)
	}
	if err != nil {
		return false, err
	}
	if !isSolved {
		return false, s.sweep(ctx, c, b, x)
	}
	for k, state := range s.order {
		x[state] += s.step[k]
	}
	return true, nil
}

// factor orders the states, and splits the rows. A chain that can be factorized in its own order keeps that.
func (s *SparseSolver) factor(c *SparseChain) {
	n := c.StateCount()
	if s.order = s.order[:0]; s.finest.factors.measure(c) {
		for state := range int32(n) {
			s.order = append(s.order, state)
		}
	} else {
		s.order = c.sortSuccessorsFirst(s.order)
	}
	s.ranks, s.residual, s.step = resize(s.ranks, n), resize(s.residual, n), resize(s.step, n)
	for k, state := range s.order {
		s.ranks[state] = int32(k)
	}
	s.finest.reset(n, len(c.Next))
	for _, state := range s.order {
		next, weights := c.Entries(int(state))
		for j, to := range next {
			s.finest.add(s.ranks[to], weights[j])
		}
		s.finest.endRow(1)
	}
}

func (s *SparseSolver) computeResidual(c *SparseChain, b, x []float64) {
	c.addProduct(s.step, b, 1, x)
	for state, k := range s.ranks {
		s.residual[k] = (s.step[state] - x[state]) / s.finest.diagonal[k]
	}
}

// solveByMultigrid sets s.step, and reports whether its residual is within the tolerance.
func (s *SparseSolver) solveByMultigrid(ctx context.Context, tolerance float64) (isSolved bool, err error) {
	clear(s.step)
	size := computeNorm(s.residual)
	if s.needsLevels {
		s.finest.coarsen()
	}
	for !(size <= tolerance) {
		s.outer.restart()
		restartSize := size
		for range restartLength {
			previousSize := size
			s.outer.iterate(&s.finest, s.step, s.residual)
			s.cycleCount++
			if size = computeNorm(s.residual); size <= tolerance || ctx.Err() != nil {
				return size <= tolerance, ctx.Err()
			}
			if !s.needsLevels && size > maxSweepRatio*previousSize {
				s.finest.coarsen()
				s.needsLevels = true
			}
		}
		if !(size < maxRestartRatio*restartSize) {
			return false, nil
		}
	}
	return true, nil
}

// solveByBiCGSTAB sets s.step without coarse levels, for a chain that is nearly acyclic or that they approximate badly,
// such as one in a deep well. It iterates on
//
//	(I − L)⁻¹ (I − L − U) (I − U)⁻¹,
//
// whose product with a vector costs one pass over the entries (Eisenstat, 1981).
//
// With a small discount, constants are nearly a null vector: (I − Q) 1 = d. Adding κ d·mean(x) to the equation moves that
// eigenvalue by the factor 1 + κ, and changes the solution by a known constant.
func (s *SparseSolver) solveByBiCGSTAB(ctx context.Context, reduction float64) (isSolved bool, err error) {
	l, t, n := &s.finest, s.step, float64(len(s.step))
	decays := make([]float64, len(t))
	for k := range decays {
		decays[k] = 1 - l.sumWeights(k)
	}
	shift := 0.0 // κ
	if slices.Max(decays) < 0.5 && slices.Min(decays) > -1e-9 {
		l.solveLower(decays, decays)
		if sum := floats.Sum(decays); sum > 0 {
			shift = max(0, 0.3*n/sum-1)
		}
	}
	l.solveLower(s.residual, s.residual)
	solution, err := s.fallback.solve(s.residual, reduction, func(in, out []float64) error {
		l.solveUpper(in, t)
		l.solveLower(floats.SubTo(out, in, t), out)
		floats.Add(out, t)
		floats.AddScaled(out, shift*floats.Sum(t)/n, decays)
		return ctx.Err()
	})
	if solution == nil {
		return false, err
	}
	l.solveUpper(solution, t)
	floats.AddConst(shift*floats.Sum(t)/n, t)
	return true, nil
}

// sweep makes Gauss-Seidel sweeps, which always converge, however slowly.
func (s *SparseSolver) sweep(ctx context.Context, c *SparseChain, b, x []float64) error {
	const sweepCount = 200
	for range sweepCount {
		for k, state := range s.order {
			x[state] += (b[state] + c.Multiply(int(state), x) - x[state]) / s.finest.diagonal[k]
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}
