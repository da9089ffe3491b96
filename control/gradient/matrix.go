package gradient

import (
	"math"
	"slices"
)

// singularityTolerance is the ratio of conditional to marginal variance below which a covariance is singular.
const singularityTolerance = 1e-10

func (c *chain) newZeroVector(n int) []node { return slices.Repeat([]node{c.Const(0)}, n) }

func (c *chain) newUnitVector(i int) []node {
	return slices.Replace(c.newZeroVector(len(c.x.current)), i, i+1, c.Const(1))
}

func (c *chain) addVectors(a, b []node) (sum []node) {
	for i := range a {
		sum = append(sum, c.Add(a[i], b[i]))
	}
	return sum
}

func (c *chain) scaleVector(factor node, a []node) (product []node) {
	for _, entry := range a {
		product = append(product, c.Mul(factor, entry))
	}
	return product
}

// buildMatrix returns the n×n matrix with the given entries.
func buildMatrix(n int, entry func(i, j int) node) [][]node {
	rows := make([][]node, n)
	for i := range rows {
		for j := range n {
			rows[i] = append(rows[i], entry(i, j))
		}
	}
	return rows
}

// gatherEntries returns entry i of each vector.
func gatherEntries(vectors [][]node, i int) (entries []node) {
	for _, v := range vectors {
		entries = append(entries, v[i])
	}
	return entries
}

// newDirection pairs inputs with their rates of change.
func newDirection(inputs, rates []node) map[node]node {
	d := map[node]node{}
	for i, input := range inputs {
		d[input] = rates[i]
	}
	return d
}

// computeJacobian returns the derivatives of the formulas, by state.
func (c *chain) computeJacobian(formulas ...node) (columns [][]node) {
	for _, x := range c.x.current {
		columns = append(columns, c.Differentiate(x, formulas...))
	}
	return columns
}

// factorCovariance factors a as LDL′ and returns a linear solver, whose solutions are NaN where a is singular.
// pivotRatio is the minimum of Dᵢᵢ/aᵢᵢ.
func (c *chain) factorCovariance(a [][]node) (solve func(b []node) []node, pivotRatio node) {
	n := len(a)
	// L, LD and 1/D
	lower := make([][]node, n)
	scaled := make([][]node, n)
	inverse := make([]node, n)
	pivotRatio = c.Const(1)
	for i := range n {
		for j := range i {
			entry := c.Sub(a[i][j], c.Dot(scaled[i], lower[j]))
			scaled[i] = append(scaled[i], entry)
			lower[i] = append(lower[i], c.Mul(entry, inverse[j]))
		}
		pivot := c.Sub(a[i][i], c.Dot(scaled[i], lower[i]))
		inverse[i] = c.Div(c.Const(1), pivot)
		if pivot != a[i][i] {
			inverse[i] = c.IfLess(c.Scale(a[i][i], singularityTolerance), pivot, inverse[i], c.Const(math.NaN()))
		}
		pivotRatio = c.Min(pivotRatio, c.Div(pivot, a[i][i]))
	}
	return func(b []node) []node {
		x := slices.Clone(b)
		for i := range n {
			x[i] = c.Sub(x[i], c.Dot(lower[i], x))
		}
		for i := n - 1; i >= 0; i-- {
			x[i] = c.Sub(c.Mul(x[i], inverse[i]), c.Dot(gatherEntries(lower[i+1:], i), x[i+1:]))
		}
		return x
	}, pivotRatio
}

// newPartsIntegrator returns a function that converts a perturbation v of X′ to a weight by Gaussian integration by
// parts: E[∇V(X′)·v] = E[V(X′)(u·ξ − div u)], where u is the minimum-norm perturbation of ξ that produces v.
func (c *chain) newPartsIntegrator() func(v []node) node {
	solve, _ := c.factorCovariance(buildMatrix(len(c.x.current), func(i, j int) node {
		return c.Dot(gatherEntries(c.noiseJacobian, i), gatherEntries(c.noiseJacobian, j))
	}))
	return func(v []node) node {
		weight := c.Const(0)
		w := solve(v)
		for j, xi := range c.xi {
			u := c.Dot(c.noiseJacobian[j], w)
			weight = c.Add(weight, c.Sub(c.Mul(u, xi), c.Differentiate(xi, u)[0]))
		}
		return weight
	}
}
