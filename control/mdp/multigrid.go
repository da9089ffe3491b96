package mdp

import (
	"slices"

	"gonum.org/v1/gonum/floats"
)

// level is one level of an aggregation multigrid method with Krylov-accelerated cycles (Notay, 2010). Its matrix is
// D (I − L − U), for a diagonal D and strictly triangular L and U. Right-hand sides are divided by D.
// A state of the next level is an aggregate of a few states, and its row is the sum of theirs.
type level struct {
	lower, upper SparseChain
	diagonal     []float64
	selfWeight   float64 // of the row in progress

	// aggregates has each state's index on the coarser level, or excluded. It is empty if that level is not in use.
	aggregates []int32
	coarser    *level
	// isFactored says that the level is solved directly, by factors.
	isFactored bool
	factors    envelope

	residual, x []float64 // the equation that the finer level poses
	inner       gcr
}

const (
	// minDiagonal, relative to the terms that cancel in it, keeps the row of an absorbing state regular.
	minDiagonal = 1e-15
	// A second cycle on a coarse level is made if the first leaves more than this fraction of the residual.
	maxCoarseRatio = 0.25
)

// reset removes all rows and coarser levels, and reserves memory for about as many rows and entries.
func (l *level) reset(rowCount, entryCount int) {
	for _, part := range [2]*SparseChain{&l.lower, &l.upper} {
		part.Reset()
		part.grow(rowCount, entryCount/2)
	}
	l.diagonal, l.aggregates, l.isFactored = slices.Grow(l.diagonal[:0], rowCount), l.aggregates[:0], false
}

// add subtracts a weight from an entry of the row in progress.
func (l *level) add(to int32, weight float64) {
	switch row := int32(len(l.diagonal)); {
	case to < row:
		l.lower.Add(to, weight)
	case to > row:
		l.upper.Add(to, weight)
	default:
		l.selfWeight += weight
	}
}

// endRow completes the row in progress, whose diagonal entry is the given one less the weights added to it.
func (l *level) endRow(diagonal float64) {
	diagonal = max(diagonal-l.selfWeight, minDiagonal*diagonal)
	scale := 1 / diagonal
	for _, part := range [2]*SparseChain{&l.lower, &l.upper} {
		weights := part.Weight[part.Starts[len(l.diagonal)]:]
		for j := range weights {
			weights[j] *= scale
		}
		part.EndRow()
	}
	l.diagonal, l.selfWeight = append(l.diagonal, diagonal), 0
}

// sumWeights returns the sum of row k of L + U.
func (l *level) sumWeights(k int) float64 {
	_, lower := l.lower.Entries(k)
	_, upper := l.upper.Entries(k)
	return floats.Sum(lower) + floats.Sum(upper)
}

// coarsen builds the coarser levels, for as long as each is much smaller than the last.
func (l *level) coarsen() {
	n := len(l.diagonal)
	if l.isFactored = l.factors.measure(&l.lower, &l.upper); l.isFactored {
		l.factors.factorize(&l.lower, &l.upper)
		return
	}
	members := l.aggregate()
	count := members.StateCount()
	if count == 0 || 3*count > 2*n {
		l.aggregates = l.aggregates[:0]
		return
	}
	if l.coarser == nil {
		l.coarser = new(level)
	}
	coarser := l.coarser
	coarser.reset(count, (len(l.lower.Next)+len(l.upper.Next))/3)
	coarser.residual, coarser.x = resize(coarser.residual, count), resize(coarser.x, count)
	l.sumRows(members)
	coarser.coarsen()
}

// sumRows appends to the coarser level the sum of each aggregate's rows.
func (l *level) sumRows(members *SparseChain) {
	sums := make([]float64, members.StateCount())
	var columns []int32
	for row := range sums {
		diagonal := 0.0
		for _, k := range members.Next[members.Starts[row]:members.Starts[row+1]] {
			diagonal += l.diagonal[k]
			for _, part := range [2]*SparseChain{&l.lower, &l.upper} {
				next, weights := part.Entries(int(k))
				for j, to := range next {
					if column := l.aggregates[to]; column != excluded {
						if sums[column] == 0 {
							columns = append(columns, column)
						}
						sums[column] += l.diagonal[k] * weights[j]
					}
				}
			}
		}
		for _, column := range columns {
			l.coarser.add(column, sums[column])
			sums[column] = 0
		}
		columns = columns[:0]
		l.coarser.endRow(diagonal)
	}
}

// solveLower writes (I − L)⁻¹ in to out, which may be in.
func (l *level) solveLower(in, out []float64) {
	l.lower.addProduct(out, in, 1, out)
}

// solveUpper writes (I − U)⁻¹ in to out, which may be in.
func (l *level) solveUpper(in, out []float64) {
	starts, next, weights := l.upper.Starts[:len(in)], l.upper.Next, l.upper.Weight[:len(l.upper.Next)]
	entry := len(next) - 1
	for k := len(in) - 1; k >= 0; k-- {
		sum := in[k]
		for start := starts[k]; entry >= start; entry-- {
			sum += weights[entry] * out[next[entry]]
		}
		out[k] = sum
	}
}

// applyCycle writes an approximate solution x of (I − L − U) x = b, and its product with that matrix. It makes
// a sweep up from 0, a correction from the coarser level, and a sweep down.
func (l *level) applyCycle(b, x, product []float64) {
	if l.isFactored {
		l.factors.solve(b, x)
		copy(product, b)
		return
	}
	l.solveLower(b, x)
	if len(l.aggregates) == 0 {
		copy(product, x)
	} else {
		clear(product)
		l.upper.addProduct(product, product, 1, x) // the residual after the sweep
		l.correct(x, product)
		l.lower.addProduct(product, b, 1, x)
	}
	l.solveUpper(product, x)
	l.lower.addProduct(product, product, -1, x)
}

// correct adds the coarser level's estimate of its error to x, which has a given residual.
func (l *level) correct(x, residual []float64) {
	c := l.coarser
	clear(c.residual)
	for k, row := range l.aggregates {
		if row != excluded {
			c.residual[row] += l.diagonal[k] * residual[k]
		}
	}
	floats.Div(c.residual, c.diagonal)
	clear(c.x)
	size := computeNorm(c.residual)
	c.inner.restart()
	c.inner.iterate(c, c.x, c.residual)
	// Two cycles on a level of half the size would make the cost grow faster than the size.
	if 5*len(c.x) < 2*len(x) && computeNorm(c.residual) > maxCoarseRatio*size {
		c.inner.iterate(c, c.x, c.residual)
	}
	for k, row := range l.aggregates {
		if row != excluded {
			x[k] += c.x[row]
		}
	}
}
