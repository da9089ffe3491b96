package mdp

import (
	"gonum.org/v1/gonum/floats"

	"bellmesh/internal/vec"
)

// maxMeanWidth bounds the mean width of an envelope that is worth factorizing. Chains on a line have such envelopes, as do small ones.
const maxMeanWidth = 24

// envelope is the LU factorization of I − Q within its envelope, outside which elimination creates no entries.
// Weights that sum to at most 1 need no pivoting. The zero value is ready to use, and keeps its memory.
type envelope struct {
	// Row k of L, and column k of U, have the entries from starts[k] up to starts[k+1], and end beside the diagonal.
	starts       []int
	lower, upper []float64
	pivots       []float64
}

// measure sets the envelope of the sum of some chains, and reports whether it is narrow enough to factorize.
func (e *envelope) measure(parts ...*SparseChain) (isNarrow bool) {
	n := parts[0].StateCount()
	e.starts = vec.ResizeZeroed(e.starts, n+1)
	widths, total := e.starts[1:], 0
	for k := range n {
		for _, part := range parts {
			next, _ := part.Entries(k)
			for _, to := range next {
				first, last := min(k, int(to)), max(k, int(to))
				total += max(last-first-widths[last], 0)
				widths[last] = max(widths[last], last-first)
			}
		}
		if total > maxMeanWidth*n {
			return false
		}
	}
	for k := range n {
		e.starts[k+1] += e.starts[k]
	}
	return true
}

// getEntries returns row k of L and column k of U, and the index at which they begin.
func (e *envelope) getEntries(k int) (row, column []float64, first int) {
	from, to := e.starts[k], e.starts[k+1]
	return e.lower[from:to], e.upper[from:to], k - (to - from)
}

// factorize is Doolittle's method on the measured chains, which must have no diagonal entries.
func (e *envelope) factorize(parts ...*SparseChain) {
	n := len(e.starts) - 1
	e.lower, e.upper, e.pivots = vec.ResizeZeroed(e.lower, e.starts[n]), vec.ResizeZeroed(e.upper, e.starts[n]), resize(e.pivots, n)
	for _, part := range parts {
		for k := range n {
			next, weights := part.Entries(k)
			for j, to := range next {
				if distance := k - int(to); distance > 0 {
					e.lower[e.starts[k+1]-distance] -= weights[j]
				} else {
					e.upper[e.starts[to+1]+distance] -= weights[j]
				}
			}
		}
	}
	for k := range n {
		row, column, first := e.getEntries(k)
		for j := range row {
			otherRow, otherColumn, _ := e.getEntries(first + j)
			overlap := min(j, len(otherRow))
			column[j] -= floats.Dot(column[j-overlap:j], otherRow[len(otherRow)-overlap:])
			row[j] = (row[j] - floats.Dot(row[j-overlap:j], otherColumn[len(otherRow)-overlap:])) / e.pivots[first+j]
		}
		e.pivots[k] = max(1-floats.Dot(row, column), minDiagonal)
	}
}

// solve writes (I − Q)⁻¹ b to x.
func (e *envelope) solve(b, x []float64) {
	for k := range b {
		row, _, first := e.getEntries(k)
		x[k] = b[k] - floats.Dot(row, x[first:k])
	}
	for k := len(b) - 1; k >= 0; k-- {
		_, column, first := e.getEntries(k)
		x[k] /= e.pivots[k]
		floats.AddScaled(x[first:k], -x[k], column)
	}
}
