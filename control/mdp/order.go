package mdp

// topologicalSorter orders states so that each comes after its successors, as far as cycles allow
// (Munos 2004, §3.1.2). A sweep in that order carries values along whole trajectories at once.
type topologicalSorter struct {
	// height is 0 for a state not yet met, 1 for one on the stack, and afterwards
	// 1 more than the highest of its successors.
	height []int32
	stack  []int32
	starts []int32
}

// minOrderWeight keeps a successor that barely matters from closing a cycle, which would be cut at one that does.
const minOrderWeight = 0.002

// sort writes to order its len(order) states, by increasing height. States of one height do not
// wait for each other, so the processor overlaps their backups. The successors are those of each state's action
// in policy, and count from base. Those outside the states, or of less than minOrderWeight, are ignored.
func (t *topologicalSorter) sort(order []int32, op *Operator, rows *Rows, policy []Action, base int) {
	width := op.RowWidth
	t.height = append(t.height[:0], make([]int32, len(order))...)
	height := t.height
	stack := t.stack[:0]
	highest := int32(0)
	for root := range height {
		if height[root] != 0 {
			continue
		}
		height[root] = 1
		stack = append(stack, int32(root))
	descend:
		for len(stack) > 0 {
			s := int(stack[len(stack)-1])
			below := int32(1)
			first := (s*op.ActionCount + int(max(policy[s], 0))) * width
			for j, to := range rows.Next[first:][:width] {
				to -= int32(base)
				if uint(to) >= uint(len(height)) || rows.Weight[first+j] < minOrderWeight {
					continue
				}
				if height[to] == 0 {
					height[to] = 1
					stack = append(stack, to)
					continue descend
				}
				below = max(below, height[to])
			}
			height[s] = below + 1
			highest = max(highest, below+1)
			stack = stack[:len(stack)-1]
		}
	}
	t.stack = stack
	t.starts = append(t.starts[:0], make([]int32, highest+2)...)
	for _, h := range height {
		t.starts[h+1]++
	}
	for h := range highest {
		t.starts[h+1] += t.starts[h]
	}
	for s, h := range height {
		order[t.starts[h]] = int32(s)
		t.starts[h]++
	}
}
