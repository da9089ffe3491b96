package sim

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"bellmesh/internal/vec"
)

// Reachability replaces a system's payoffs by the extreme values of two functions along a run. Each is negative inside
// its set, and one may be nil. The return of a run is
//
//	min over t of Avoid(x(t))                                        with Avoid alone, which is maximized;
//	min over t of max(Target(x(t)), max over s ≤ t of −Avoid(x(s)))  with a Target, which is minimized.
//
// An [Exit] edge ends a run with the return so far. The system's running and exit payoffs must be 0.
type Reachability struct {
	Avoid, Target Field
	// Horizon is the duration of a run, or 0 if it has no end. With a time state, it is that state's range.
	Horizon float64
}

// GetSense returns the sense in which the return is optimized.
func (r *Reachability) GetSense() Sense {
	if r.Target != nil {
		return Minimize
	}
	return Maximize
}

// EvaluateBounds writes, as rewards, the most that a run through each point can keep, which is Avoid or +Inf, and
// the least that it secures there, which is the lesser of that and −Target, or −Inf without a target.
func (r *Reachability) EvaluateBounds(x Batch, upper, lower []float64) {
	for k := range upper {
		upper[k] = math.Inf(1)
		lower[k] = math.Inf(-1)
	}
	if r.Avoid != nil {
		r.Avoid(x, upper)
	}
	if r.Target != nil {
		r.Target(x, lower)
		for k, target := range lower {
			lower[k] = min(-target, upper[k])
		}
	}
}

// validateReachability refuses what has no meaning beside a [Reachability].
func (s *Spec) validateReachability() error {
	r := s.Reachability
	hasConstrainingEdge := slices.ContainsFunc(s.States, func(v State) bool { return slices.Contains(v.Edges[:], Constrain) })
	switch {
	case r == nil:
		return nil
	case r.Avoid == nil && r.Target == nil:
		return errors.New("reachability needs a set to avoid, a target or both")
	case !vec.IsFinite(r.Horizon) || r.Horizon < 0:
		return fmt.Errorf("the horizon of reachability is a positive time, or 0 for none, not %v", r.Horizon)
	case s.Sense != r.GetSense() || s.Discount != 0:
		return errors.New("reachability needs the sense that Reachability.GetSense returns, and no discount")
	case s.Noise != nil:
		return errors.New("reachability does not allow noise, which can reach any state; bound it as a disturbance")
	case hasConstrainingEdge || len(s.Regions) > 0 || len(s.Terminal) > 0:
		return errors.New("reachability has no goals, obstacles or constraints on the state; write them into its target or its set to avoid")
	}
	return nil
}

// checkReachabilityFinite evaluates the functions of a [Reachability] at samples of the box and at its corners.
func (m *Model) checkReachabilityFinite() error {
	if m.Reachability == nil {
		return nil
	}
	x := SampleKronecker(m.Box(), 512)
	for corner := range 1 << m.Dim() {
		for i, s := range m.States {
			x[i] = append(slices.Clip(x[i]), [2]float64{s.Range.Lo, s.Range.Hi}[corner>>i&1])
		}
	}
	values := make([]float64, x.Len())
	for _, field := range []Field{m.Reachability.Avoid, m.Reachability.Target} {
		if field == nil {
			continue
		}
		field(x, values)
		if k := slices.IndexFunc(values, vec.IsNonFinite); k >= 0 {
			return m.NewNonFiniteError(x.Point(k, nil), nil)
		}
	}
	return nil
}
