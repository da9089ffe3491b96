package mdp

import (
	"slices"
)

// SparseChain is the weights Q of a chain in 64 bits, with rows of any length. Weights include the discount.
type SparseChain struct {
	// Row s has the entries from Starts[s] up to Starts[s+1]. The zero value has no rows.
	Starts []int
	Next   []int32
	Weight []float64
}

// StateCount is the number of rows.
func (c *SparseChain) StateCount() int { return max(len(c.Starts)-1, 0) }

// Reset removes all rows, and keeps the memory.
func (c *SparseChain) Reset() {
	c.Starts, c.Next, c.Weight = append(c.Starts[:0], 0), c.Next[:0], c.Weight[:0]
}

// grow reserves memory for more rows and entries.
func (c *SparseChain) grow(rowCount, entryCount int) {
	c.Starts, c.Next, c.Weight = slices.Grow(c.Starts, rowCount), slices.Grow(c.Next, entryCount), slices.Grow(c.Weight, entryCount)
}

// Add appends an entry to the row in progress.
func (c *SparseChain) Add(next int32, weight float64) {
	c.Next, c.Weight = append(c.Next, next), append(c.Weight, weight)
}

// EndRow completes the row in progress. Reset must precede the first.
func (c *SparseChain) EndRow() { c.Starts = append(c.Starts, len(c.Next)) }

// appendMergedRow appends a row times a factor, with one entry for each successor that has weight.
func (c *SparseChain) appendMergedRow(next []int32, weights []float32, factor float64) {
	first := len(c.Next)
	for j, to := range next {
		if weights[j] == 0 {
			continue
		}
		if index := slices.Index(c.Next[first:], to); index >= 0 {
			c.Weight[first+index] += factor * float64(weights[j])
		} else {
			c.Add(to, factor*float64(weights[j]))
		}
	}
	c.EndRow()
}

// AppendRows appends the rows of another chain.
func (c *SparseChain) AppendRows(other *SparseChain) {
	for _, end := range other.Starts[1:] {
		c.Starts = append(c.Starts, len(c.Next)+end)
	}
	c.Next, c.Weight = append(c.Next, other.Next...), append(c.Weight, other.Weight...)
}

// Entries returns the successors and the weights of row s, sharing their memory.
func (c *SparseChain) Entries(s int) (next []int32, weights []float64) {
	return c.Next[c.Starts[s]:c.Starts[s+1]], c.Weight[c.Starts[s]:c.Starts[s+1]]
}

// Multiply returns row s of Q times v.
func (c *SparseChain) Multiply(s int, v []float64) (sum float64) {
	next, weights := c.Entries(s)
	for j, to := range next {
		sum += weights[j] * v[to]
	}
	return sum
}

// addProduct writes b + factor·Q v to out, row by row. If v is out, that is a Gauss-Seidel sweep.
func (c *SparseChain) addProduct(out, b []float64, factor float64, v []float64) {
	next, weights := c.Next, c.Weight[:len(c.Next)]
	entry := 0
	for s, end := range c.Starts[1:] {
		sum := 0.0
		for ; entry < end; entry++ {
			sum += weights[entry] * v[next[entry]]
		}
		out[s] = b[s] + factor*sum
	}
}

// Transpose returns Q′. Solving it for an initial distribution gives the discounted number of visits to each state.
func (c *SparseChain) Transpose() *SparseChain {
	n := c.StateCount()
	t := &SparseChain{Starts: make([]int, n+2), Next: make([]int32, len(c.Next)), Weight: make([]float64, len(c.Next))}
	for _, to := range c.Next {
		t.Starts[to+2]++
	}
	for s := range n {
		t.Starts[s+2] += t.Starts[s+1]
	}
	for s := range n {
		next, weights := c.Entries(s)
		for j, to := range next {
			index := &t.Starts[to+1]
			t.Next[*index], t.Weight[*index] = int32(s), weights[j]
			*index++
		}
	}
	t.Starts = t.Starts[:n+1]
	return t
}

// isDownstream reports whether an entry of row s has more weight than the opposite one.
func (c *SparseChain) isDownstream(s int32, entry int) bool {
	next, weights := c.Entries(int(c.Next[entry]))
	opposite := slices.Index(next, s)
	return opposite < 0 || c.Weight[entry] > weights[opposite]
}

// sortSuccessorsFirst returns the states in the postorder of a depth-first search along the downstream entries.
// It is topological where there is no cycle, and follows the drift of a diffusion.
func (c *SparseChain) sortSuccessorsFirst(order []int32) []int32 {
	cursors := slices.Repeat([]int{-1}, c.StateCount()) // the next entry of each visited state
	var stack []int32
	for root := range int32(c.StateCount()) {
		if cursors[root] < 0 {
			stack, cursors[root] = append(stack, root), c.Starts[root]
		}
		for len(stack) > 0 {
			s := stack[len(stack)-1]
			for cursors[s] < c.Starts[s+1] && (cursors[c.Next[cursors[s]]] >= 0 || !c.isDownstream(s, cursors[s])) {
				cursors[s]++
			}
			if cursors[s] == c.Starts[s+1] {
				order, stack = append(order, s), stack[:len(stack)-1]
			} else {
				to := c.Next[cursors[s]]
				stack, cursors[to] = append(stack, to), c.Starts[to]
			}
		}
	}
	return order
}
