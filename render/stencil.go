package render

import (
	"context"
	"fmt"
	"slices"

	"bellmesh/control"
	"bellmesh/sim"
)

// Stencil is the optimal transition from a state (Munos 2004, Figure 9), projected on the axes of a view.
// With one state, the second coordinate only separates the three stages: x and y, the branches, the vertices.
type Stencil struct {
	// Origin is the state x, and [Stencil.Mean] the point y after the drift step.
	Origin, Mean Point
	// Branches are the points z after the diffusion step from y, or y alone without noise.
	Branches []Branch
	// Vertices are the interpolation vertices of the branches, and Weights their probabilities.
	Vertices []Point
	Weights  []float64

	// Bounds encloses the stencil with a margin. Cells or [Stencil.CloudPoints] are the mesh or the cloud within it.
	Bounds      Rect
	Cells       []Rect
	CloudPoints []Point
}

// Branch is a point of a [Stencil], with the indices of its vertices.
type Branch struct {
	Position      Point
	VertexIndices []int
}

// SampleStencil returns the optimal transition from the state [View.SliceState].
func SampleStencil(ctx context.Context, s *control.Solution, v View) (*Stencil, error) {
	if s.Stencil == nil {
		return nil, fmt.Errorf("the method %s has no stencil to draw", s.Method)
	}
	var transition *control.Stencil
	if s.Model.FindRegion(v.SliceState) < 0 {
		transition = s.Stencil(v.SliceState)
	}
	if transition == nil {
		return nil, fmt.Errorf("there is no stencil at the state %.4g: it is terminal, or its transition terminates", v.SliceState)
	}
	isOneDimensional := s.Model.Dim() == 1
	project := func(x []float64, stage float64) Point {
		if isOneDimensional {
			return Point{x[0], stage}
		}
		return Point{x[v.Axes[0]], x[v.Axes[1]]}
	}
	st := &Stencil{Origin: project(v.SliceState, 2), Mean: project(transition.Mean, 2)}
	total := 0.0
	for _, b := range transition.Branches {
		branch := Branch{Position: project(b.Point, 1)}
		if len(transition.Branches) == 1 {
			branch.Position = st.Mean
		}
		for j, vertex := range b.Vertices {
			k := slices.Index(st.Vertices, project(vertex, 0))
			if k < 0 {
				k = len(st.Vertices)
				st.Vertices = append(st.Vertices, project(vertex, 0))
				st.Weights = append(st.Weights, 0)
			}
			branch.VertexIndices = append(branch.VertexIndices, k)
			st.Weights[k] += b.Weights[j]
			total += b.Weights[j]
		}
		st.Branches = append(st.Branches, branch)
	}
	for k := range st.Weights {
		st.Weights[k] /= total // removes the discount factor
	}
	st.computeBounds(s.Model, &v)
	if !isOneDimensional {
		st.sliceBackground(ctx, s, &v)
	}
	return st, nil
}

// computeBounds sets [Stencil.Bounds]. In normalized coordinates, its aspect ratio is at most 4.
func (st *Stencil) computeBounds(m *sim.Model, v *View) {
	box := ComputeBoundingBox(append([]Point{st.Origin, st.Mean}, st.Vertices...))
	domainSize := Point{m.States[v.Axes[0]].Range.Width(), m.States[v.Axes[1]].Range.Width()}
	if m.Dim() == 1 {
		domainSize.Y = 0
	}
	minFraction := max(box.Width()/domainSize.X, 1e-6) / 4
	if m.Dim() > 1 {
		minFraction = max(minFraction, box.Height()/domainSize.Y/4)
	}
	halfSize := Point{max(box.Width(), minFraction*domainSize.X), max(box.Height(), minFraction*domainSize.Y)}.Mul(0.66)
	if m.Dim() == 1 {
		halfSize.Y *= 1.15 // for the labels above and below
	}
	st.Bounds = Rect{box.Center().Sub(halfSize), box.Center().Add(halfSize)}
}

// sliceBackground finds the cells or cloud points in [Stencil.Bounds], on both sides of a periodic boundary.
func (st *Stencil) sliceBackground(ctx context.Context, s *control.Solution, v *View) {
	x := s.Model.States[v.Axes[0]]
	y := s.Model.States[v.Axes[1]]
	resolution := Resolution{Width: 400, Height: 400}
	listShifts := func(state sim.State) []float64 {
		if state.IsPeriodic() {
			return []float64{0, -state.Range.Width(), state.Range.Width()}
		}
		return []float64{0}
	}
	v.Projected = false
	for _, dx := range listShifts(x) {
		for _, dy := range listShifts(y) {
			shift := Point{dx, dy}
			lo, hi := st.Bounds.Min.Sub(shift), st.Bounds.Max.Sub(shift)
			switch part := (Rect{Point{x.Range.Clamp(lo.X), y.Range.Clamp(lo.Y)}, Point{x.Range.Clamp(hi.X), y.Range.Clamp(hi.Y)}}); {
			case part.Width() == 0 || part.Height() == 0:
			case s.Mesh != nil:
				for _, cell := range sliceMesh(ctx, s, v, part, resolution) {
					st.Cells = append(st.Cells, Rect{cell.Min.Add(shift), cell.Max.Add(shift)})
				}
			case s.Cloud != nil:
				for _, p := range sliceCloud(s, v, part, resolution) {
					st.CloudPoints = append(st.CloudPoints, p.Add(shift))
				}
			}
		}
	}
}

// limits returns [Stencil.Bounds] as the limits of a view.
func (st *Stencil) limits() [2]sim.Interval {
	return [2]sim.Interval{{Lo: st.Bounds.Min.X, Hi: st.Bounds.Max.X}, {Lo: st.Bounds.Min.Y, Hi: st.Bounds.Max.Y}}
}

// isValid reports whether a stencil decoded from a file can be drawn.
func (st *Stencil) isValid() bool {
	limits := st.limits()
	points := slices.Concat(st.Vertices, st.CloudPoints, []Point{st.Origin, st.Mean})
	for _, b := range st.Branches {
		points = append(points, b.Position)
		if slices.ContainsFunc(b.VertexIndices, func(k int) bool { return k < 0 || k >= len(st.Vertices) }) {
			return false
		}
	}
	return (&Axis{Range: limits[0]}).isValid() && (&Axis{Range: limits[1]}).isValid() && len(st.Weights) == len(st.Vertices) &&
		!slices.ContainsFunc(st.Weights, func(w float64) bool { return !(w >= 0 && w <= 1) }) &&
		!slices.ContainsFunc(points, func(p Point) bool { return !st.Bounds.Inset(-st.Bounds.Width() - st.Bounds.Height()).Contains(p) })
}
