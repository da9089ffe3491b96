package meshes

// chunkSize is the number of points that descend the tree together, so that their memory loads overlap.
const chunkSize = 64

// chunkLocation holds the current node and the local coordinates of each point of a chunk.
type chunkLocation struct {
	node [chunkSize]node
	// offset is, per axis, the position within the current box as a 32-bit fixed-point fraction. Its
	// top bit selects the child, and a left shift gives the position within the child.
	offset [8][chunkSize]uint32
	// orientation is that of each point's cell, once sortOffsets has run.
	orientation [chunkSize]Orientation
}

// locateChunk finds the cells of the points [from, from+n) of x. Points outside the box are clamped to it.
func (t *Tree) locateChunk(x [][]float64, from, n int, loc *chunkLocation) {
	var boxes [chunkSize]uint32 // in the table of shortcuts
	level := t.shortcuts.level
	for i := len(t.axes) - 1; i >= 0; i-- {
		a := &t.axes[i]
		lo := a.Lo
		count, shift := uint32(a.RootCount)<<level, (32-level)&63
		scale := float64(a.RootCount) * (1 << 32) / (a.Hi - a.Lo)
		last := int64(a.RootCount)<<32 - 1
		offset := &loc.offset[i&7]
		for k, v := range x[i][from : from+n] {
			// Rounding assigns a point that is nominally on a face to the upper cell. The conversion prevents
			// fused multiply-add, so that every processor finds the same cell.
			p := int64(float64((v-lo)*scale) + 0.5)
			if uint64(p) > uint64(last) {
				p = min(max(p, 0), last)
			}
			boxes[k&(chunkSize-1)] = boxes[k&(chunkSize-1)]*count + uint32(p>>shift)
			offset[k&(chunkSize-1)] = uint32(p)
		}
	}
	nodes := t.nodes
	if level == 0 {
		for k, root := range boxes[:n] {
			loc.node[k] = nodes[root]
		}
	} else {
		for k, box := range boxes[:n] {
			s := t.shortcuts.entries[box]
			loc.node[k], boxes[k] = s.node, s.levels
		}
		for i := range t.axes {
			offset := &loc.offset[i&7]
			for k, levels := range boxes[:n] {
				offset[k] <<= levels & 15
				boxes[k] = levels >> 4
			}
		}
	}
	var pending [chunkSize]uint8 // the points that have not reached a leaf
	pendingCount := 0
	for k, current := range loc.node[:n] {
		pending[pendingCount&(chunkSize-1)] = uint8(k)
		pendingCount += current.internalBit()
	}
	for pendingCount > 0 {
		active := pending[:pendingCount]
		pendingCount = 0
		for _, k := range active {
			k &= chunkSize - 1
			current := loc.node[k]
			offset := loc.offset[current&7][k]
			loc.offset[current&7][k] = offset << 1
			current = nodes[uint32(current>>3)+offset>>31]
			loc.node[k] = current
			pending[pendingCount&(chunkSize-1)] = k
			pendingCount += current.internalBit()
		}
	}
}

// internalBit is 0 for a leaf and 1 for an internal node, computed without a branch.
func (n node) internalBit() int { return int((uint32(n)&7 - leafTag) >> 31) }

// Locate writes the cell of each point, given by columns.
func (t *Tree) Locate(x [][]float64, cells []int32) {
	var loc chunkLocation
	for from := 0; from < len(cells); from += chunkSize {
		n := min(chunkSize, len(cells)-from)
		t.locateChunk(x, from, n, &loc)
		for k, leaf := range loc.node[:n] {
			cells[from+k] = int32(leaf.index())
		}
	}
}
