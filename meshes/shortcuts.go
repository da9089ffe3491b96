package meshes

// shortcutTable is a regular grid, finer than that of the root cells, with the deepest node that contains each of its boxes.
// A search for a point starts there, so its time hardly grows with the tree.
type shortcutTable struct {
	level   uint8      // a root cell has 1<<level boxes along each axis
	entries []shortcut // axis 0 varies fastest
}

// shortcut is a node, with its bisections along each axis in four bits each.
type shortcut struct {
	node   node
	levels uint32
}

// newShortcutTable returns the finest table that has no more entries than the tree has cells, or none if that is the root grid.
func (t *Tree) newShortcutTable() (table shortcutTable) {
	d := t.Dim()
	for table.level < 15 && t.rootCount()<<(d*int(table.level+1)) <= t.CellCount() {
		table.level++
	}
	if table.level == 0 {
		return table
	}
	table.entries = make([]shortcut, t.rootCount()<<(d*int(table.level)))
	var strides [MaxDim]int
	for i, stride := 0, 1; i < d; i++ {
		strides[i] = stride
		stride *= t.axes[i].RootCount << table.level
	}
	getLevel := func(s shortcut, axis int) uint8 { return uint8(s.levels >> (4 * axis) & 15) }
	var fill func(s shortcut, first, axis int)
	fill = func(s shortcut, first, axis int) {
		for k := range 1 << (table.level - getLevel(s, axis)) {
			if axis == 0 {
				table.entries[first+k] = s
			} else {
				fill(s, first+k*strides[axis], axis-1)
			}
		}
	}
	var descend func(s shortcut, first int)
	descend = func(s shortcut, first int) {
		axis := s.node.tag()
		if axis == leafTag || getLevel(s, axis) == table.level {
			fill(s, first, d-1)
			return
		}
		levels := s.levels + 1<<(4*axis)
		descend(shortcut{t.nodes[s.node.index()], levels}, first)
		descend(shortcut{t.nodes[s.node.index()+1], levels}, first+strides[axis]<<(table.level-getLevel(s, axis)-1))
	}
	t.visitRoots(func(root int, position *[MaxDim]int) {
		first := 0
		for i := range d {
			first += position[i] << table.level * strides[i]
		}
		descend(shortcut{node: t.nodes[root]}, first)
	})
	return table
}
