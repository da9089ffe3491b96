package sim

import (
	"fmt"
	"math"
	"slices"

	"bellmesh/internal/vec"
)

// A discrete state is a coordinate with the rate 0 that takes only its listed values, so code that integrates, records
// or draws a state needs no other notion of it. In discrete time the time state is discrete too.

// Limits on discrete states.
const (
	// MaxModes is the largest number of combinations of the discrete states' values, the time aside.
	MaxModes = 1024
	// MaxAxes is the largest number of states of both kinds. A discrete state has at least 2 values.
	MaxAxes = MaxStates + 10
	// MaxHorizonSteps is the longest horizon in discrete time.
	MaxHorizonSteps = 10_000
)

// valueTolerance is the fraction of a discrete state's range by which a number may miss one of its values through rounding.
const valueTolerance = 1e-9

// IsDiscrete reports whether the variable takes only its listed Values.
func (s *State) IsDiscrete() bool { return s.Values != nil }

// FindNearestValue returns the index of the value of a discrete state that is nearest to x.
func (s *State) FindNearestValue(x float64) int {
	index, _ := slices.BinarySearch(s.Values, x)
	if index == len(s.Values) || index > 0 && x-s.Values[index-1] < s.Values[index]-x {
		index--
	}
	return index
}

// matchValue returns the value of a discrete state that x equals within rounding, and whether there is one.
func (s *State) matchValue(x float64) (float64, bool) {
	value := s.Values[s.FindNearestValue(x)]
	return value, math.Abs(x-value) <= valueTolerance*s.Range.Width()
}

// formatValues lists the values of a discrete state, or the first few and the last.
func (s *State) formatValues() string {
	if n := len(s.Values); n > 6 {
		return fmt.Sprintf("%v, %v, …, %v", s.Values[0], s.Values[1], s.Values[n-1])
	}
	text := fmt.Sprint(s.Values[0])
	for _, value := range s.Values[1:] {
		text += fmt.Sprint(", ", value)
	}
	return text
}

// ListAxes returns the indices of the continuous states and those of the discrete ones.
func (s *Spec) ListAxes() (continuous, discrete []int) {
	for i := range s.States {
		if s.States[i].IsDiscrete() {
			discrete = append(discrete, i)
		} else {
			continuous = append(continuous, i)
		}
	}
	return continuous, discrete
}

// NameHybridConstruct names the first discrete time, event, discrete state or average payoff of the system, as in
// `the event "order"`. It returns "" if there is none.
func (s *Spec) NameHybridConstruct() string {
	axis := slices.IndexFunc(s.States, func(state State) bool { return state.IsDiscrete() })
	switch {
	case s.Map != nil:
		return "discrete time"
	case len(s.Events) > 0:
		return s.Events[0].describe()
	case axis >= 0:
		return "the discrete state " + s.States[axis].Name
	case s.IsAverage:
		return "the long-run average payoff"
	}
	return ""
}

// IsHybrid reports whether the system has discrete time, an event, a discrete state or an average payoff.
func (s *Spec) IsHybrid() bool {
	return s.Map != nil || len(s.Events) > 0 || s.IsAverage || slices.ContainsFunc(s.States, func(state State) bool { return state.IsDiscrete() })
}

// validateValues checks the values of a discrete state.
func (s *State) validateValues() error {
	values := s.Values
	isIncreasing := slices.IsSorted(values) && len(slices.Compact(slices.Clone(values))) == len(values)
	if len(values) < 2 || !isIncreasing || slices.ContainsFunc(values, vec.IsNonFinite) {
		return fmt.Errorf("the discrete state %s needs at least 2 finite values in increasing order", s.Name)
	}
	if expected := (Interval{values[0], values[len(values)-1]}); s.Range != expected {
		return fmt.Errorf("the range of %s is %v, expected that of its values, %v", s.Name, s.Range, expected)
	}
	return nil
}

// validateStateCounts checks the number of continuous states, and that of the discrete states' combinations.
func (s *Spec) validateStateCounts() error {
	continuousCount, modeCount := 0, 1
	for i := range s.States {
		if state := &s.States[i]; state.IsDiscrete() && !state.IsTime() {
			modeCount = min(modeCount*len(state.Values), MaxModes+1)
		} else {
			continuousCount++
		}
	}
	switch {
	case len(s.States) < 1 || continuousCount > MaxStates:
		return fmt.Errorf("a problem has 1 to %d states, not %d", MaxStates, continuousCount)
	case modeCount > MaxModes:
		return fmt.Errorf("the discrete states have more than %d combinations of values", MaxModes)
	}
	return nil
}

// SnapToValues replaces each discrete coordinate of the points by its nearest value.
func (s *Spec) SnapToValues(x Batch) {
	for i := range s.States {
		for k := 0; k < len(x[i]) && s.States[i].IsDiscrete(); k++ {
			x[i][k] = s.States[i].Project(x[i][k])
		}
	}
}
