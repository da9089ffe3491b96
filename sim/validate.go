package sim

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"bellmesh/internal/vec"
)

// Limits on a system's size, far above real use.
const (
	MaxActions     = 4096      // allowed control vectors
	MaxPeriodCount = 1_000_000 // periods in a run's time limit
)

// validate reports the first thing that makes a description unusable.
func (s *Spec) validate() error {
	if err := s.validateStateCounts(); err != nil {
		return err
	}
	switch {
	case len(s.Controls) == 0:
		return errors.New("a problem needs a control, but Spec.Controls is empty")
	case len(s.Actions) < 1 || len(s.Actions) > MaxActions:
		return fmt.Errorf("a problem has 1 to %d allowed combinations of controls, not %d", MaxActions, len(s.Actions))
	case s.Noise != nil && (s.Noise.Sources < 1 || s.Noise.Sources > MaxSources || s.Noise.Matrix == nil):
		return fmt.Errorf("Spec.Noise has %d sources, expected 1 to %d and a non-nil Matrix", s.Noise.Sources, MaxSources)
	case s.TimeBreakpoints != nil && !(s.HasFiniteHorizon() && slices.IsSorted(s.TimeBreakpoints)):
		return errors.New("Spec.TimeBreakpoints needs a finite horizon, and times in increasing order")
	case !vec.IsFinite(s.Discount) || s.Discount < 0:
		return fmt.Errorf("the discount is a rate of at least 0, not %v", s.Discount)
	case !vec.IsFinite(s.Period) || !vec.IsFinite(s.Limit) || s.Period < 0 || s.Limit < 0:
		return fmt.Errorf("a run's period and limit are positive times, not %v and %v", s.Period, s.Limit)
	}
	for i, state := range s.States {
		if err := state.Validate(); err != nil {
			return err
		}
		if state.Edges[0] == Deadline || state.IsTime() && i < len(s.States)-1 {
			return fmt.Errorf("only the upper edge of the last state can be a deadline, not one of %s", state.Name)
		}
	}
	continuous := 0
	for _, c := range s.Controls {
		if c.Range != nil {
			continuous++
		}
		if c.Range == nil && c.Periodic || c.Range != nil && !(vec.IsFinite(c.Range.Width()) && c.Range.Width() > 0) {
			return fmt.Errorf("the control %s needs a range from a lower to a higher finite number", c.Name)
		}
	}
	if continuous > MaxContinuous {
		return fmt.Errorf("a problem has at most %d continuous controls, disturbances included, not %d", MaxContinuous, continuous)
	}
	for _, u := range s.Actions {
		if len(u) != len(s.Controls) {
			return fmt.Errorf("the action %v needs one entry for each of the %d controls", u, len(s.Controls))
		}
	}
	for _, r := range s.Regions {
		if r.Shape == nil || r.Outcome != Infeasible && (r.Payoff == nil || !r.Outcome.IsRegion()) {
			return fmt.Errorf("the region %q needs a shape, and either the outcome Infeasible, or Goal or Obstacle and a payoff", r.Name)
		}
	}
	return cmp.Or(s.validateGame(), s.validateReachability(), s.validateHybrid())
}

// Validate reports what is wrong with the variable's ranges or edges, if anything.
func (s State) Validate() error {
	lastEdge := Deadline
	if s.IsDiscrete() {
		lastEdge = Reject
		if err := s.validateValues(); err != nil {
			return err
		}
	}
	switch r, u := s.Range, s.Usual; {
	case !vec.IsFinite(r.Width()) || r.Width() <= 0:
		return fmt.Errorf("the range of %s must go from a lower to a higher finite number, not [%v, %v]", s.Name, r.Lo, r.Hi)
	case u != nil && !(r.Contains(u.Lo) && r.Contains(u.Hi) && u.Lo <= u.Hi):
		return fmt.Errorf("the usual range of %s, [%v, %v], must be an interval within its range [%v, %v]", s.Name, u.Lo, u.Hi, r.Lo, r.Hi)
	case s.Edges[0] > lastEdge || s.Edges[1] > lastEdge:
		return fmt.Errorf("%s has an unknown kind of edge", s.Name)
	case (s.Edges[0] == Wrap) != (s.Edges[1] == Wrap):
		return fmt.Errorf("%s must wrap at both edges or at neither", s.Name)
	}
	return nil
}
