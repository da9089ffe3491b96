package scheme

import (
	"cmp"
	"math"
	"slices"

	"bellmesh/sim"
)

// Rows detect obstacles exactly, so a vertex inside one serves only to interpolate points outside. With the obstacle's
// payoff it would charge runs that merely pass, and that jump would draw every refinement to the obstacle's boundary.
// So it is a ghost vertex, which takes its value from outside. With noise there is no jump, and there are no ghosts.
// Nor has a thin wall any, which would join its two sides.

// obstacleVertices are the vertices of a tree that lie in obstacles.
type obstacleVertices struct {
	isInside []bool  // per vertex; nil if there are no ghosts
	cutCells []int32 // those with corners both inside and outside
	unused   []int32 // the inside vertices that belong to none of those
}

func findObstacleVertices(g *Grid) (o obstacleVertices) {
	m := g.Model
	isObstacle := func(r sim.Region) bool { return r.Outcome == sim.Obstacle }
	if !g.IsSecondOrder() || m.BranchCount() > 1 || !slices.ContainsFunc(m.Regions, isObstacle) {
		return o
	}
	o.isInside = make([]bool, g.Mesh.VertexCount())
	x := make([]float64, m.Dim())
	for vertex := range o.isInside {
		g.Mesh.Position(vertex, x)
		r := m.FindRegion(x)
		o.isInside[vertex] = r >= 0 && isObstacle(m.Regions[r]) && !slices.Contains(g.thinWalls, r)
	}
	isUnused := slices.Clone(o.isInside)
	for cell := range g.Mesh.CellCount() {
		corners := g.Mesh.Corners(cell)
		if slices.ContainsFunc(corners, func(v int32) bool { return o.isInside[v] != o.isInside[corners[0]] }) {
			o.cutCells = append(o.cutCells, int32(cell))
			for _, vertex := range corners {
				isUnused[vertex] = false
			}
		}
	}
	for vertex := range int32(len(isUnused)) {
		if isUnused[vertex] {
			o.unused = append(o.unused, vertex)
		}
	}
	return o
}

// maskUnused sets to NaN the values of the vertices that interpolate no point outside an obstacle.
func (g *Grid) maskUnused(values []float32) {
	for _, vertex := range g.getObstacleVertices().unused {
		values[vertex] = float32(math.NaN())
	}
}

// linkGhostVertices offers each ghost a move to the worst outside vertex of one of its cells, at the cost of that cell's spread of values.
// That extrapolates towards the obstacle's payoff, which matters where some runs cannot escape. Of all its cells, a ghost takes the
// worst vertex and the widest spread. values holds the previous value at each vertex, or NaN.
func (d *Discretization) linkGhostVertices(values []float32) {
	o := d.grid.getObstacleVertices()
	timeBit := 0 // a ghost is linked to a vertex of its own time
	if axis := d.grid.Model.TimeAxis(); axis >= 0 {
		timeBit = 1 << axis
	}
	compareValues := func(a, b int32) int { return cmp.Compare(values[a], values[b]) }
	var outside []int32
	for _, cell := range o.cutCells {
		corners := d.grid.Mesh.Corners(int(cell))
		for c, ghost := range corners {
			if !o.isInside[ghost] || !d.filter.IsFeasible(ghost) {
				continue
			}
			outside = outside[:0]
			for k, vertex := range corners {
				if !o.isInside[vertex] && (c^k)&timeBit == 0 && d.filter.IsFeasible(vertex) && !math.IsNaN(float64(values[vertex])) {
					outside = append(outside, vertex)
				}
			}
			if len(outside) == 0 {
				continue
			}
			// The first choice keeps the obstacle's payoff.
			for action := d.ResponseCount; action < min(2*d.ResponseCount, d.ActionCount); action++ {
				d.linkGhost(ghost, action, slices.MinFunc(outside, compareValues), slices.MaxFunc(outside, compareValues), values)
			}
		}
	}
}

// linkGhost updates one of a ghost's rows with a cell's worst and best outside vertices.
func (d *Discretization) linkGhost(ghost int32, action int, worst, best int32, values []float32) {
	row := d.Rows(int(ghost), int(ghost)+1).Slice(action, action+1, d.RowWidth)
	if row.Weight[0] == 0 {
		row.Reward[0] = 0
		row.Next[0], row.Weight[0] = worst, 1
	}
	if values[worst] < values[row.Next[0]] {
		row.Next[0] = worst
	}
	row.Reward[0] = min(row.Reward[0], values[worst]-values[best])
	if d.Decays != nil {
		d.Decays[int(ghost)*d.ActionCount+action] = 0
	}
}
