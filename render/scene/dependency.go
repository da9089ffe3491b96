package scene

import (
	"fmt"

	"bellmesh/sim"
	"bellmesh/sim/problem"
)

// dependency classifies the inputs that a shape depends on.
type dependency uint8

const (
	constantShape  dependency = iota
	timeDependent             // only the time of a finite horizon, so the shape belongs to no run
	stateDependent            // the state or the controls
)

func classifyShapes(m *sim.Model, a *problem.Animation) []dependency {
	dependencies := make([]dependency, len(a.Shapes))
	for i := range a.Shapes {
		switch shape := &a.Shapes[i]; {
		case shape.IsMoving && m.HasFiniteHorizon() && dependsOnTimeOnly(m, shape):
			dependencies[i] = timeDependent
		case shape.IsMoving:
			dependencies[i] = stateDependent
		}
	}
	return dependencies
}

// dependsOnTimeOnly compares the outline of shape at sampled pairs of inputs that agree only in time.
func dependsOnTimeOnly(m *sim.Model, shape *problem.Shape) bool {
	states := sampleStates(m, 16)
	timeAxis := m.TimeAxis()
	formatOutline := func(n int, t float64) string { // formatted so that NaN equals NaN
		x := states.Point(n, nil)
		x[timeAxis] = t
		return fmt.Sprint(shape.ComputeOutline(append(x, m.Actions[n%len(m.Actions)]...)))
	}
	for n := range states.Len() - 1 {
		if t := states[timeAxis][n]; formatOutline(n, t) != formatOutline(n+1, t) {
			return false
		}
	}
	return true
}
