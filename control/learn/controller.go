package learn

import (
	"bellmesh/control/trained"
	"bellmesh/sim"
)

// controller selects the admissible action with the greatest interpolated Q.
type controller struct {
	*qTable
	// neighbors holds, per action and control, the indices of the actions with the next lower and the next higher
	// level of that continuous control, or −1.
	neighbors [][][2]int
}

func (c controller) computeControls(x, u sim.Batch) error {
	scratch := make([]float64, len(c.Actions)+len(u)+len(x))
	q := scratch[:len(c.Actions)]
	control := scratch[len(c.Actions):][:len(u)]
	state := scratch[len(c.Actions)+len(u):]
	c.visitStencils(x, func(k int, s *stencils, index int) {
		x.Point(k, state)
		best := -1
		for a, action := range c.Actions {
			q[a] = s.interpolate(index, c.q[a:], len(q))
			if (best < 0 || q[a] > q[best]) && c.isAdmissible(state, action) {
				best = a
			}
		}
		switch {
		case best < 0:
			u.Set(k, trained.FindFallbackControl(c.Spec, state))
		case c.neighbors != nil && c.isAdmissible(state, c.refineControl(q, best, control)):
			u.Set(k, control)
		default:
			u.Set(k, c.Actions[best])
		}
	})
	return nil
}

func (c controller) isAdmissible(x, u []float64) bool {
	return c.Admissible == nil || c.IsAdmissible(x, u)
}

// refineControl moves each continuous control of action best to the maximum of the parabola through its Q-value and
// those of its neighbors. It writes the result to u and returns u.
func (c controller) refineControl(q []float64, best int, u []float64) []float64 {
	copy(u, c.Actions[best])
	for i, pair := range c.neighbors[best] {
		if pair[0] < 0 || pair[1] < 0 {
			continue
		}
		lowerSpacing := u[i] - c.Actions[pair[0]][i]
		upperSpacing := c.Actions[pair[1]][i] - u[i]
		lowerSlope, upperSlope := (q[best]-q[pair[0]])/lowerSpacing, (q[best]-q[pair[1]])/upperSpacing
		if lowerSlope >= 0 && upperSlope >= 0 && lowerSlope+upperSlope > 0 {
			u[i] += (lowerSlope*upperSpacing - upperSlope*lowerSpacing) / (2 * (lowerSlope + upperSlope))
		}
	}
	return u
}
