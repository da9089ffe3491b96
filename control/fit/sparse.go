package fit

import (
	"context"
	"slices"

	"bellmesh/internal/par"
)

// rowsPerTask is the number of rows of a matrix-vector product in a parallel task.
const rowsPerTask = 256

// sparseVector lists indices with their values, such as those of the nonzero features at a point.
type sparseVector struct {
	index []int32
	value []float64
}

func (t *sparseVector) clear() { t.index, t.value = t.index[:0], t.value[:0] }

func (t *sparseVector) add(index int, value float64) {
	t.index, t.value = append(t.index, int32(index)), append(t.value, value)
}

// dot returns the inner product with the dense vector v.
func (t sparseVector) dot(v []float64) float64 {
	index, value := t.index, t.value[:len(t.index)]
	var even, odd float64 // two sums halve the chain of dependent additions
	for ; len(index) >= 4 && len(value) >= 4; index, value = index[4:], value[4:] {
		even += value[0]*v[index[0]] + value[1]*v[index[1]]
		odd += value[2]*v[index[2]] + value[3]*v[index[3]]
	}
	for e, j := range index {
		even += value[e] * v[j]
	}
	return even + odd
}

// addTo adds scale times the vector to the dense vector v.
func (t sparseVector) addTo(v []float64, scale float64) {
	values := t.value[:len(t.index)]
	for e, j := range t.index {
		v[j] += scale * values[e]
	}
}

// sparseMatrix is a sparse square matrix. Each row is sorted by column, and has its diagonal entry.
type sparseMatrix []sparseVector

// computeWeightedProduct returns left′ diag(weights) right.
func computeWeightedProduct(ctx context.Context, workers int, left, right *Design, weights []float64) (sparseMatrix, error) {
	const blockSize = 16 // rows of the product that are computed together, in one pass over their points
	n := left.columns
	type group struct {
		points      []int32
		first, last int // bounds on the columns of the points' entries
	}
	groups := make([]group, (n+blockSize-1)/blockSize)
	for b := range groups {
		groups[b].first = b * blockSize
		groups[b].last = min((b+1)*blockSize, n) - 1
	}
	for k, weight := range weights {
		columns := right.row(k).index
		if weight == 0 || len(columns) == 0 {
			continue
		}
		first, last := int(slices.Min(columns)), int(slices.Max(columns))
		for _, i := range left.row(k).index {
			if g := &groups[i/blockSize]; len(g.points) == 0 || g.points[len(g.points)-1] != int32(k) {
				*g = group{append(g.points, int32(k)), min(g.first, first), max(g.last, last)}
			}
		}
	}
	a := make(sparseMatrix, n)
	scratch := make([][]float64, par.ResolveWorkerCount(workers))
	return a, par.ForChunks(ctx, workers, n, blockSize, func(worker, from, to int) error {
		if scratch[worker] == nil {
			scratch[worker] = make([]float64, blockSize*n)
		}
		g := groups[from/blockSize]
		sums := func(i int) []float64 { return scratch[worker][(i-from)*n:][:n] }
		for _, k := range g.points {
			row := left.row(int(k))
			for e, i := range row.index {
				if uint(int(i)-from) < blockSize {
					right.addRowTo(sums(int(i)), weights[k]*row.value[e], int(k))
				}
			}
		}
		var nonzeros sparseVector
		for i := from; i < to; i++ {
			nonzeros.clear()
			for j, row := g.first, sums(i); j <= g.last; j++ {
				if row[j] != 0 || j == i {
					nonzeros.add(j, row[j])
					row[j] = 0
				}
			}
			a[i] = sparseVector{slices.Clone(nonzeros.index), slices.Clone(nonzeros.value)}
		}
		return nil
	})
}

// findDiagonal returns the index of row i's diagonal entry.
func (a sparseMatrix) findDiagonal(i int) int {
	e, _ := slices.BinarySearch(a[i].index, int32(i))
	return e
}

// width is the number of columns from a sorted row's first entry to its last.
func (t sparseVector) width() int { return int(t.index[len(t.index)-1]-t.index[0]) + 1 }

// estimateCosts returns the number of entries, the size of the band, and roughly the multiplications that factorise the band.
func (a sparseMatrix) estimateCosts() (entries, banded, factorizationCost float64) {
	for _, row := range a {
		width := float64(row.width())
		entries += float64(len(row.index))
		banded += width
		factorizationCost += width * width / 4
	}
	return entries, banded, factorizationCost
}

// apply writes Ax to out.
func (a sparseMatrix) apply(x, out []float64) {
	for i, row := range a {
		out[i] = row.dot(x)
	}
}
