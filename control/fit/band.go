package fit

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// ErrSingular reports that a linear system has no unique solution.
var ErrSingular = errors.New("the system is singular")

// bandMatrix is a square matrix that stores each row from its first to its last nonzero entry.
// Local features give narrow rows, and gonum has no LU factorisation that exploits them.
type bandMatrix []bandRow

type bandRow struct {
	first         int
	values        []float64
	originalIndex int // the row's index before pivoting
}

func (r *bandRow) end() int { return r.first + len(r.values) }

// span returns the entries in the columns from to to−1, and extends the row if they lie beyond it.
func (r *bandRow) span(from, to int) []float64 {
	if to > r.end() {
		r.values = append(r.values, make([]float64, to-r.end())...)
	}
	return r.values[from-r.first : to-r.first]
}

// toBand returns the matrix with explicit zeros between each row's entries.
func (a sparseMatrix) toBand() bandMatrix {
	b := make(bandMatrix, len(a))
	for i, row := range a {
		b[i] = bandRow{int(row.index[0]), make([]float64, row.width()), i}
		for e, j := range row.index {
			b[i].values[int(j)-b[i].first] = row.value[e]
		}
	}
	return b
}

// factorize replaces the matrix by its LU factors. If minPivots is nil it does not pivot, which suits a positive
// definite matrix. Otherwise it returns [ErrSingular] unless each column j has a pivot above minPivots[j].
func (a bandMatrix) factorize(ctx context.Context, minPivots []float64) error {
	// lastRows[j] is the last row whose first column is j. Row exchanges stay within the rows that begin by column j.
	lastRows := make([]int, len(a))
	for i := range a {
		lastRows[a[i].first] = i
	}
	last := 0
	for j := range a {
		if err := ctx.Err(); err != nil {
			return err
		}
		last = max(last, lastRows[j], j)
		if minPivots != nil && !(a[j:last+1].selectPivot(j) > minPivots[j]) {
			return ErrSingular
		}
		pivot := a[j].span(j, a[j].end())
		for i := j + 1; i <= last; i++ {
			if row := &a[i]; row.first <= j && row.span(j, j+1)[0] != 0 {
				rest := row.span(j, j+len(pivot))
				rest[0] /= pivot[0]
				floats.AddScaled(rest[1:], -rest[0], pivot[1:])
			}
		}
	}
	return nil
}

// selectPivot moves a row with a large entry in column j to the front, and returns the largest magnitude in the column.
// An exchange widens the band, so the first row stays if its entry is at least a tenth of that (threshold pivoting).
func (a bandMatrix) selectPivot(j int) (largest float64) {
	magnitude := func(i int) float64 {
		if j < a[i].first || j >= a[i].end() {
			return 0
		}
		return math.Abs(a[i].values[j-a[i].first])
	}
	best := 0
	for i := range a {
		if s := magnitude(i); s > largest {
			best, largest = i, s
		}
	}
	if magnitude(0) < largest/10 {
		a[0], a[best] = a[best], a[0]
	}
	return largest
}

// solve returns the solution for the right-hand side b, once the matrix is factored.
func (a bandMatrix) solve(b []float64) []float64 {
	x := make([]float64, len(a))
	for i, row := range a {
		x[i] = b[row.originalIndex] - floats.Dot(row.values[:i-row.first], x[row.first:i])
	}
	for i, row := range slices.Backward(a) {
		upper := row.values[i-row.first:]
		x[i] = (x[i] - floats.Dot(upper[1:], x[i+1:row.end()])) / upper[0]
	}
	return x
}
