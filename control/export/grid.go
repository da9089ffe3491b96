package export

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"bellmesh/meshes"
	"bellmesh/sim"
)

// maxGridPoints is the size of the largest [Grid]: 400 MB for each field.
const maxGridPoints = 50_000_000

// Grid is a set of evenly spaced points over the whole ranges of some states, both ends included.
// Along a discrete state it has that state's values.
type Grid struct {
	// Axes are the indices of the states that vary. The last varies fastest.
	Axes []int
	// Counts are the numbers of points along the axes, each at least 2. That of a discrete state is the number of its values.
	Counts []int
	// At is a state in the domain, which gives the coordinates of the fixed states.
	At []float64
}

func (g *Grid) validate(m *sim.Model) error {
	if len(g.Axes) == 0 || len(g.Counts) != len(g.Axes) {
		return fmt.Errorf("the grid has %d axes and %d point counts, expected at least one axis and one count per axis", len(g.Axes), len(g.Counts))
	}
	pointCount := 1
	for k, n := range g.Counts {
		if i := g.Axes[k]; i < 0 || i >= m.Dim() || slices.Contains(g.Axes[:k], i) {
			return fmt.Errorf("a grid's axes must be different states, not %v", g.Axes)
		}
		if s := &m.States[g.Axes[k]]; s.IsDiscrete() && n != len(s.Values) {
			return fmt.Errorf("the grid has %d points along the discrete state %s, expected its %d values", n, s.Name, len(s.Values))
		}
		if n < 2 {
			return fmt.Errorf("a grid needs at least 2 points along each axis, not %d", n)
		}
		if n > maxGridPoints/pointCount {
			return fmt.Errorf("a grid has at most %s points, which the counts %v exceed: reduce --grid or --axes", humanize.Comma(maxGridPoints), g.Counts)
		}
		pointCount *= n
	}
	_, err := m.ValidateInitialState(g.At)
	return err
}

// lattice is the geometry of a [Grid].
type lattice struct {
	*Grid
	ranges                []sim.Interval // per axis
	values                [][]float64    // per axis; nil for a continuous one
	cellCounts            []int          // per axis. A cell has no extent along a discrete one.
	strides               []int          // per axis, from a point to the next
	pointCount, cellCount int
}

func newLattice(m *sim.Model, g *Grid) *lattice {
	l := &lattice{Grid: g, ranges: make([]sim.Interval, len(g.Axes)), strides: make([]int, len(g.Axes)), pointCount: 1, cellCount: 1}
	l.values, l.cellCounts = make([][]float64, len(g.Axes)), slices.Clone(g.Counts)
	for k, n := range slices.Backward(g.Counts) {
		if l.values[k] = m.States[g.Axes[k]].Values; l.values[k] == nil {
			l.cellCounts[k]--
		}
		l.ranges[k] = m.States[g.Axes[k]].Range
		l.strides[k] = l.pointCount
		l.pointCount *= n
		l.cellCount *= l.cellCounts[k]
	}
	return l
}

func (l *lattice) PointCount() int { return l.pointCount }
func (l *lattice) CellCount() int  { return l.cellCount }

func (l *lattice) Orientation(int) meshes.Orientation { return 0 }

func (l *lattice) Corners(cell int, points []int32) {
	points[0] = 0
	for k, n := range slices.Backward(l.cellCounts) {
		points[0] += int32(cell % n * l.strides[k])
		cell /= n
	}
	cornerCount := 1
	for k, stride := range l.strides {
		if l.values[k] != nil {
			continue
		}
		for c := range cornerCount {
			points[cornerCount+c] = points[c] + int32(stride)
		}
		cornerCount *= 2
	}
}

func (l *lattice) Positions(from int, x [][]float64) {
	for i, column := range x {
		k := slices.Index(l.Axes, i)
		for p := range column {
			column[p] = l.At[i]
			if k >= 0 {
				column[p] = l.computeCoordinate(k, (from+p)/l.strides[k]%l.Counts[k])
			}
		}
	}
}

func (l *lattice) Probes(from int, x [][]float64) { l.Positions(from, x) }

// computeCoordinate returns coordinate j along axis k. Dividing last gives 0.3, not 0.30000000000000004.
func (l *lattice) computeCoordinate(k, j int) float64 {
	if l.values[k] != nil {
		return l.values[k][j]
	}
	r := l.ranges[k]
	last := l.Counts[k] - 1
	switch j {
	case 0:
		return r.Lo
	case last:
		return r.Hi
	}
	// The conversions prevent fused multiply-add, so that a symmetric range has an exact 0.
	return r.Clamp((float64(r.Lo*float64(last-j)) + float64(r.Hi*float64(j))) / float64(last))
}
