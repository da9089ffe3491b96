package gradient

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"bellmesh/sim"
)

// moments holds the means of some variables, and the sums of the products of their deviations.
type moments struct {
	count    float64
	mean     []float64
	products [][]float64
}

// computeMoments returns the moments of columns, and centers the columns in place.
func computeMoments(columns sim.Batch) moments {
	m := moments{float64(columns.Len()), make([]float64, len(columns)), sim.NewBatch(len(columns), len(columns))}
	for i, column := range columns {
		m.mean[i] = floats.Sum(column) / m.count
		floats.AddConst(-m.mean[i], column)
		for j := range i + 1 {
			m.products[i][j] = floats.Dot(column, columns[j])
			m.products[j][i] = m.products[i][j]
		}
	}
	return m
}

// merge adds the moments of other paths, and takes ownership of other's slices.
func (m *moments) merge(other moments) {
	if m.count == 0 {
		*m = other
		return
	}
	fraction := other.count / (m.count + other.count)
	delta := other.mean
	floats.Sub(delta, m.mean)
	for i, row := range m.products {
		floats.Add(row, other.products[i])
		floats.AddScaled(row, m.count*fraction*delta[i], delta)
	}
	floats.AddScaled(m.mean, fraction, delta)
	m.count += other.count
}

// getMean returns the mean of variable i with its standard error.
func (m *moments) getMean(i int) Mean {
	return Mean{m.mean[i], math.Sqrt(m.products[i][i] / (m.count - 1) / m.count)}
}

// solveRegression returns the least-squares coefficients of variable 0 on the variables from index first on. A
// variable that is collinear with earlier ones gets the coefficient 0.
func (m *moments) solveRegression(first int) []float64 {
	n := len(m.mean)
	rows := sim.NewBatch(n, n)
	beta := make([]float64, n-first)
	rows.CopyFrom(m.products)
	for k := first; k < n; k++ {
		if !(rows[k][k] > 1e-8*m.products[k][k]) {
			clear(rows[k])
			continue
		}
		floats.Scale(1/rows[k][k], rows[k])
		for i := first; i < n; i++ {
			if i != k {
				floats.AddScaled(rows[i], -rows[i][k], rows[k])
			}
		}
	}
	for k := range beta {
		beta[k] = rows[first+k][0]
	}
	return beta
}
