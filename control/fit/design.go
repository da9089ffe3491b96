package fit

import (
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Design is a sparse matrix, stored by rows. As Φ it has a row for each point and a column for each feature.
type Design struct {
	columns int
	starts  []int // row k is entries[starts[k]:starts[k+1]]; a dense row is sorted by column
	entries sparseVector
}

// NewDesign returns a matrix that has no rows yet.
func NewDesign(columns int) *Design { return &Design{columns: columns, starts: []int{0}} }

// DesignOf returns the matrix with the given rows. There must be at least one, and all of one length.
func DesignOf(rows [][]float64) *Design {
	d := NewDesign(len(rows[0]))
	var sparse sparseVector
	for _, row := range rows {
		sparse.clear()
		for j, value := range row {
			if value != 0 {
				sparse.add(j, value)
			}
		}
		d.AddRow(sparse.index, sparse.value)
	}
	return d
}

// Rows is the number of points.
func (d *Design) Rows() int { return len(d.starts) - 1 }

// Columns is the number of features.
func (d *Design) Columns() int { return d.columns }

// AddRow appends a row that is zero but for the given columns, which must all differ.
func (d *Design) AddRow(columns []int32, values []float64) {
	d.entries.index, d.entries.value = append(d.entries.index, columns...), append(d.entries.value, values...)
	d.starts = append(d.starts, len(d.entries.index))
	if len(columns) == d.columns {
		row := d.row(d.Rows() - 1)
		for e, j := range columns {
			row.index[j] = j
			row.value[j] = values[e]
		}
	}
}

func (d *Design) reserve(entries int) {
	d.entries.index, d.entries.value = slices.Grow(d.entries.index, entries), slices.Grow(d.entries.value, entries)
}

func (d *Design) row(k int) sparseVector {
	from, to := d.starts[k], d.starts[k+1]
	return sparseVector{d.entries.index[from:to], d.entries.value[from:to]}
}

// addRowTo adds scale times row k to v.
func (d *Design) addRowTo(v []float64, scale float64, k int) {
	if row := d.row(k); len(row.value) == d.columns {
		floats.AddScaled(v, scale, row.value)
	} else {
		row.addTo(v, scale)
	}
}

// Apply writes Φα to out.
func (d *Design) Apply(alpha, out []float64) { d.applyRows(0, d.Rows(), alpha, out) }

// applyRows writes the entries from to to−1 of Φα to those of out.
func (d *Design) applyRows(from, to int, alpha, out []float64) {
	for k := from; k < to; k++ {
		if row := d.row(k); len(row.value) == d.columns {
			out[k] = floats.Dot(row.value, alpha)
		} else {
			out[k] = row.dot(alpha)
		}
	}
}

// transpose returns Φ′, without the entries for which scale returns 0 and with the others replaced by its result.
func (d *Design) transpose(scale func(k int, value float64) float64) *Design {
	visitEntries := func(visit func(k int, j int32, value float64)) {
		for k := range d.Rows() {
			row := d.row(k)
			for e, j := range row.index {
				if value := scale(k, row.value[e]); value != 0 {
					visit(k, j, value)
				}
			}
		}
	}
	starts := make([]int, d.columns+1)
	visitEntries(func(_ int, j int32, _ float64) { starts[j+1]++ })
	for j := range d.columns {
		starts[j+1] += starts[j]
	}
	entries := sparseVector{make([]int32, starts[d.columns]), make([]float64, starts[d.columns])}
	next := slices.Clone(starts)
	visitEntries(func(k int, j int32, value float64) {
		entries.index[next[j]], entries.value[next[j]] = int32(k), value
		next[j]++
	})
	return &Design{d.Rows(), starts, entries}
}

// applyTransposed returns Φ′ diag(weights) y.
func (d *Design) applyTransposed(weights, y []float64) []float64 {
	sum := make([]float64, d.columns)
	for k, weight := range weights {
		if weight != 0 {
			d.addRowTo(sum, weight*y[k], k)
		}
	}
	return sum
}

// CombineRows returns a matrix with n rows, each a linear combination of rows of d: row k is the sum of the
// terms that row(k, add) passes to add. With the discounted probabilities of k's successors, that is γPΦ.
func (d *Design) CombineRows(n int, row func(k int, add func(j int, weight float64))) *Design {
	s := newRowAccumulator(d.columns)
	add := func(j int, weight float64) { s.add(d.row(j), weight) }
	for k := range n {
		row(k, add)
		s.finishRow()
	}
	return s.result
}

// subtract returns d − e.
func (d *Design) subtract(e *Design) *Design {
	s := newRowAccumulator(d.columns)
	s.result.reserve(len(d.entries.index))
	for k := range d.Rows() {
		s.add(d.row(k), 1)
		s.add(e.row(k), -1)
		s.finishRow()
	}
	return s.result
}

// rowAccumulator builds a matrix whose rows are sums of sparse rows.
type rowAccumulator struct {
	result  *Design
	row     sparseVector
	indices []int32 // 1 + a column's index in row; 0 if it has none
}

func newRowAccumulator(columns int) *rowAccumulator {
	return &rowAccumulator{result: NewDesign(columns), indices: make([]int32, columns)}
}

func (s *rowAccumulator) add(row sparseVector, weight float64) {
	for e, j := range row.index {
		if s.indices[j] == 0 {
			s.row.add(int(j), 0)
			s.indices[j] = int32(len(s.row.index))
		}
		s.row.value[s.indices[j]-1] += weight * row.value[e]
	}
}

func (s *rowAccumulator) finishRow() {
	s.result.AddRow(s.row.index, s.row.value)
	for _, j := range s.row.index {
		s.indices[j] = 0
	}
	s.row.clear()
}
