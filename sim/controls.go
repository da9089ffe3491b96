package sim

import (
	"math"
	"slices"

	"bellmesh/internal/vec"
)

// MaxContinuous is the largest number of continuous controls.
const MaxContinuous = 3

// Control is one control variable.
type Control struct {
	Name  string
	Label string // for axes, with the unit; defaults to Name
	// Range is set for a continuous control, which may take any value in it. The system's
	// Actions then hold a few evenly spaced samples, from which searches start.
	Range    *Interval
	Periodic bool // a continuous control is an angle: its range's ends are the same point

	// IsEvent marks the discrete control that selects an optional event: 0 for none, or the event's index plus 1.
	IsEvent bool

	// Peaks are the values of a game's or a reachability problem's continuous control that samples would miss; see [BoundedGame].
	// The [Model] sets them, and adds them to the Actions.
	Peaks []float64

	effective *Interval // see EffectiveRange; nil if it is all of Range
}

// EffectiveRange is the part of a continuous control's range in which a [Model] expects its optimal values. Samples,
// steps and tolerances are scaled by it, so that they do not change with a bound that no optimal run comes near.
func (c *Control) EffectiveRange() Interval {
	if c.effective == nil {
		return *c.Range
	}
	return Interval{c.Range.Clamp(c.effective.Lo), c.Range.Clamp(c.effective.Hi)}
}

// Difference is b − a, along the shorter arc if the control is an angle.
func (c *Control) Difference(a, b float64) float64 {
	if c.Periodic {
		return c.Range.PeriodicDifference(a, b)
	}
	return b - a
}

// Project moves a value of a continuous control into its range.
func (c *Control) Project(u float64) float64 {
	if c.Periodic {
		return c.Range.Wrap(u)
	}
	return c.Range.Clamp(u)
}

// HasContinuousControls reports whether any control is continuous.
func (s *Spec) HasContinuousControls() bool {
	return slices.ContainsFunc(s.Controls, func(c Control) bool { return c.Range != nil })
}

// GetInputRanges returns the ranges of the states and then of the controls.
func (s *Spec) GetInputRanges() (lo, hi []float64) {
	ranges := s.Box()
	for i, values := range BatchOf(s.Actions...) {
		ranges = append(ranges, Interval{Lo: slices.Min(values), Hi: slices.Max(values)})
		if c := s.Controls[i]; c.Range != nil {
			ranges[len(ranges)-1] = *c.Range
		}
	}
	for _, side := range ranges {
		lo = append(lo, side.Lo)
		hi = append(hi, side.Hi)
	}
	return lo, hi
}

// IsSwitch reports whether going from one control vector to another is a switch: any change of
// a discrete control, or one of a quarter of a continuous control's effective range.
func (s *Spec) IsSwitch(u, v []float64) bool {
	for i := range s.Controls {
		if c := &s.Controls[i]; u[i] != v[i] && (c.Range == nil || math.Abs(c.Difference(u[i], v[i])) > c.EffectiveRange().Width()/4) {
			return true
		}
	}
	return false
}

// Saturate replaces u by the nearest control vector that the ranges and the listed values allow.
// It does not look at the state, so the result may still be inadmissible.
func (s *Spec) Saturate(u []float64) {
	nearest := s.Actions[0]
	least := math.Inf(1)
	for _, action := range s.Actions {
		distance := 0.0
		for i, c := range s.Controls {
			if c.Range == nil {
				// (a − u)² − u², since a huge u² would cancel the differences.
				distance += action[i] * (action[i] - 2*u[i])
			}
		}
		if distance < least {
			nearest, least = action, distance
		}
	}
	for i := range s.Controls {
		if c := &s.Controls[i]; c.Range != nil {
			u[i] = c.Project(u[i])
		} else {
			u[i] = nearest[i]
		}
	}
}

// excludeSingularControlBounds moves a bound of a continuous control inwards by 10⁻¹² of its range
// if the formulas are not finite on it, as log(c) at c = 0.
func (m *Model) excludeSingularControlBounds() {
	const samples = 16
	x := SampleKronecker(m.Box(), samples)
	m.SnapToValues(x)
	rates := NewBatch(m.Dim()+1, samples)
	isNonFinite := func(control int, value float64) bool {
		u := slices.Clone(m.Actions[len(m.Actions)/2])
		for i, c := range m.Controls {
			if c.Range != nil {
				u[i] = c.Range.Mid()
			}
		}
		u[control] = value
		m.System.Rates(x, BatchOf(slices.Repeat([][]float64{u}, samples)...), rates[:m.Dim()], rates[m.Dim()])
		return slices.ContainsFunc(slices.Concat(rates...), func(v float64) bool { return !vec.IsFinite(v) })
	}
	for i, c := range m.Controls {
		if c.Range == nil {
			continue
		}
		open := *c.Range
		for bound, inwards := range map[*float64]float64{&open.Lo: 1, &open.Hi: -1} {
			inner := *bound + inwards*1e-12*c.Range.Width()
			if !isNonFinite(i, *bound) || isNonFinite(i, inner) {
				continue
			}
			m.Actions = slices.Clone(m.Actions)
			for a, u := range m.Actions {
				if u[i] == *bound {
					m.Actions[a] = slices.Replace(slices.Clone(u), i, i+1, inner)
				}
			}
			*bound = inner
		}
		m.Controls[i].Range = &open
	}
}
