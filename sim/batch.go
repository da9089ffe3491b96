package sim

// Batch holds many points by column: b[i][k] is coordinate i of point k.
type Batch [][]float64

// NewBatch returns a batch of n points with dim coordinates, all zero.
func NewBatch(dim, n int) Batch {
	b, store := make(Batch, dim), make([]float64, dim*n)
	for i := range b {
		b[i] = store[i*n : (i+1)*n : (i+1)*n]
	}
	return b
}

// BatchOf returns a batch with copies of the points, of which there must be at least one.
func BatchOf(points ...[]float64) Batch {
	b := NewBatch(len(points[0]), len(points))
	for k, p := range points {
		b.Set(k, p)
	}
	return b
}

// Len is the number of points.
func (b Batch) Len() int { return len(b[0]) }

// Resize changes the number of points to n, within the number the batch was made for.
func (b Batch) Resize(n int) {
	for i := range b {
		b[i] = b[i][:n]
	}
}

// View returns points from to to−1, sharing their memory. It reuses dst's list of columns.
func (b Batch) View(from, to int, dst Batch) Batch {
	dst = dst[:0]
	for _, column := range b {
		dst = append(dst, column[from:to])
	}
	return dst
}

// Point returns point k, reusing dst's memory if it is large enough.
func (b Batch) Point(k int, dst []float64) []float64 {
	dst = dst[:0]
	for _, column := range b {
		dst = append(dst, column[k])
	}
	return dst
}

// areEqual reports whether points j and k have the same coordinates.
func (b Batch) areEqual(j, k int) bool {
	for _, column := range b {
		if column[j] != column[k] {
			return false
		}
	}
	return true
}

// Points returns a copy of each point.
func (b Batch) Points() [][]float64 {
	points := make([][]float64, b.Len())
	for k := range points {
		points[k] = b.Point(k, nil)
	}
	return points
}

// Set overwrites point k.
func (b Batch) Set(k int, p []float64) {
	for i, column := range b {
		column[k] = p[i]
	}
}

// CopyFrom overwrites the points with those of another batch, as far as both go.
func (b Batch) CopyFrom(from Batch) {
	for i, column := range b {
		copy(column, from[i])
	}
}
