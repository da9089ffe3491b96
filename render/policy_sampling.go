package render

import (
	"context"
	"math"

	"bellmesh/control"
	"bellmesh/sim"
)

// policyStride is the spacing, in nodes, of the coarsest samples of a policy.
const policyStride = 8

// interpolationTolerance is the fraction of its range by which a continuous control may vary
// across an interpolated block.
const interpolationTolerance = 1.0 / 24

// controlGrids is a policy on a slice: a grid for each control, all of one size.
type controlGrids struct {
	model *sim.Model
	grids []*Grid
	// isAtHorizon reports whether a node is at the last step of a discrete time, where no decision is left.
	isAtHorizon func(node int) bool
}

// samplePolicy evaluates the policy on a grid with the geometry of template. The policy is far more expensive
// than the value, so blocks are subdivided recursively, and a block whose corners agree is interpolated.
// initialStride is the side of the first blocks, a power of two up to policyStride.
func (v *View) samplePolicy(ctx context.Context, s *control.Solution, template *Grid, initialStride int) (*controlGrids, error) {
	c := &controlGrids{model: s.Model, isAtHorizon: v.newHorizonPredicate(s.Model, template)}
	for _, control := range s.Model.Controls {
		g := newGrid(template.Bounds, template.ColumnCount, template.RowCount)
		c.grids = append(c.grids, g)
		if control.Periodic {
			g.PeriodicRange = *control.Range
		}
	}
	policy := limitToLastDecision(s.Model, s.Policy)
	if template.RowCount == 1 || v.hasBands() {
		return c, v.evaluateAllNodes(ctx, c.grids, policy)
	}
	evaluated := make([]bool, len(template.Values))
	w := template.ColumnCount
	var queue []int
	enqueue := func(k int) {
		if !evaluated[k] {
			evaluated[k] = true
			queue = append(queue, k)
		}
	}
	for j := 0; j < template.RowCount; j += initialStride {
		for i := 0; i < w; i += initialStride {
			enqueue(j*w + i)
		}
	}
	for stride := initialStride; ; stride /= 2 {
		if err := v.evaluateNodes(ctx, c.grids, len(queue), func(k int) int { return queue[k] }, policy); err != nil || stride == 1 {
			return c, err
		}
		queue = queue[:0]
		for j := 0; j+stride < template.RowCount; j += stride {
			for i := 0; i+stride < w; i += stride {
				corner := j*w + i
				interpolable := c.canInterpolate(corner, corner+stride) && c.canInterpolate(corner, corner+stride*w) && c.canInterpolate(corner, corner+stride*w+stride)
				for _, offset := range [5][2]int{{1, 1}, {0, 1}, {2, 1}, {1, 0}, {1, 2}} {
					if k := corner + (offset[0]+offset[1]*w)*stride/2; !interpolable {
						enqueue(k)
					} else if !evaluated[k] {
						for _, g := range c.grids {
							g.Values[k] = g.interpolateBilinear(gridPosition{i, i + stride, float32(offset[0]) / 2}, gridPosition{j, j + stride, float32(offset[1]) / 2})
						}
					}
				}
			}
		}
	}
}

// newHorizonPredicate returns [controlGrids.isAtHorizon] for the nodes of g. It is not safe to call concurrently.
func (v *View) newHorizonPredicate(m *sim.Model, g *Grid) func(node int) bool {
	axis := m.TimeAxis()
	if axis < 0 || !m.States[axis].IsDiscrete() {
		return func(int) bool { return false }
	}
	x := make([]float64, m.Dim())
	return func(node int) bool {
		v.writeState(g.NodePosition(node), x)
		return x[axis] >= m.States[axis].Range.Hi
	}
}

// limitToLastDecision continues a policy up to a horizon in continuous time. At the horizon itself the run has ended, so
// the control is arbitrary, and would be drawn as a strip. The result overwrites the times in x.
func limitToLastDecision(m *sim.Model, policy sim.Policy) sim.Policy {
	axis := m.TimeAxis()
	if axis < 0 || m.States[axis].IsDiscrete() {
		return policy
	}
	times := m.States[axis].Range
	last := times.Hi - min(m.Period, times.Width()/1000) // at most a pixel
	return func(x, u sim.Batch) error {
		for k, t := range x[axis] {
			x[axis][k] = min(t, last)
		}
		return policy(x, u)
	}
}

// canInterpolate reports whether the controls can be interpolated between the nodes a and b.
func (c *controlGrids) canInterpolate(a, b int) bool {
	for i, g := range c.grids {
		u := float64(g.Values[a])
		v := float64(g.Values[b])
		control := &c.model.Controls[i]
		if u != v && (control.Range == nil || math.Abs(control.Difference(u, v)) > interpolationTolerance*control.Range.Width()) {
			return false
		}
	}
	return true
}

// readControls writes the controls at node k to u, and returns u.
func (c *controlGrids) readControls(k int, u []float64) []float64 {
	for i, g := range c.grids {
		u[i] = float64(g.Values[k])
	}
	return u
}

// newSwitchPredicate returns a function that reports whether a player's policy switches between two nodes.
func (c *controlGrids) newSwitchPredicate(player Player) func(a, b int) bool {
	u, v := make([]float64, len(c.grids)), make([]float64, len(c.grids))
	first, end := player.GetControlSpan(c.model)
	own := &sim.Spec{Controls: c.model.Controls[first:end]}
	hasOptionalEvents := c.model.EventControl() >= 0
	return func(a, b int) bool {
		c.readControls(a, u)
		c.readControls(b, v)
		for i := first; i < end && hasOptionalEvents; i++ {
			if !IsControlUsed(c.model, i, u) {
				u[i] = v[i]
			}
		}
		return own.IsSwitch(u[first:end], v[first:end])
	}
}

// newClosedLoopField converts a formula of states and controls to a field on the view, by
// substituting the policy's controls.
func (c *controlGrids) newClosedLoopField(v *View, formula func(x, u sim.Batch, out []float64)) sim.Field {
	return func(x sim.Batch, out []float64) {
		u := sim.NewBatch(len(c.grids), x.Len())
		point := make([]float64, len(c.grids))
		for k := range out {
			column, row := c.grids[0].locatePoint(Point{x[v.Axes[0]][k], x[v.Axes[1]][k]})
			for i, g := range c.grids {
				if c.model.Controls[i].Range != nil {
					point[i] = float64(g.interpolateBilinear(column, row))
				} else {
					point[i] = float64(g.interpolateClass(column, row))
				}
			}
			c.model.Saturate(point) // undoes the rounding to float32
			u.Set(k, point)
		}
		formula(x, u, out)
	}
}
