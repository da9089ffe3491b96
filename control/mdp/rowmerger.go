package mdp

// Entry is a successor in a row, which may list it several times.
type Entry struct {
	State  int32
	Weight float64
}

// RowMerger appends rows to a [SparseChain] with one entry per successor. The zero value is ready to use.
type RowMerger struct {
	indices []int32 // per state, 1 plus the index of its entry in the row in progress; all 0 between rows
}

// AppendRow appends the row with the sums of the entries' weights, in the order of first appearance.
// It returns that row, sharing its memory.
func (m *RowMerger) AppendRow(c *SparseChain, entries []Entry) (next []int32, weights []float64) {
	first := len(c.Next)
	for _, e := range entries {
		if missingCount := int(e.State) + 1 - len(m.indices); missingCount > 0 {
			m.indices = append(m.indices, make([]int32, missingCount)...)
		}
		if m.indices[e.State] == 0 {
			c.Add(e.State, 0)
			m.indices[e.State] = int32(len(c.Next) - first)
		}
		c.Weight[first+int(m.indices[e.State])-1] += e.Weight
	}
	c.EndRow()
	for _, state := range c.Next[first:] {
		m.indices[state] = 0
	}
	return c.Next[first:], c.Weight[first:]
}
