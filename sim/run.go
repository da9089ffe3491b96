package sim

import (
	"slices"
)

// Outcome says how a run ended.
type Outcome uint8

// The outcomes. Running is that of a trajectory that has not ended.
const (
	Running Outcome = iota
	Goal
	Obstacle
	Exited
	Timeout
	Horizon    // the finite horizon was reached
	Infeasible // a constraint was violated; the return is infinitely bad
	Stopped    // an event ended the run
)

// IsRegion reports whether the outcome is that of entering a goal or an obstacle.
func (o Outcome) IsRegion() bool { return o == Goal || o == Obstacle }

// String returns the name that commands print.
func (o Outcome) String() string {
	return [...]string{"running", "goal", "obstacle", "exit", "timeout", "horizon", "infeasible", "stop"}[o]
}

// Run is one simulated trajectory. It has a row per decision, one period apart from time 0,
// and a last row where it ended. A row's controls are held until the next; the last repeats them.
// An event adds a row with the state before it, which a row of the same time with the state after it follows.
type Run struct {
	Times    []float64
	States   [][]float64 // periodic coordinates are wrapped into their range
	Controls [][]float64

	Outcome   Outcome
	Region    string  // the name of the goal or obstacle entered, or of the event that stopped the run
	Return    float64 // the discounted payoff collected, in the problem's own sense; its mean per unit time if that is the objective
	Predicted float64 // the value function at the start

	// AvoidEntry and TargetEntry say when a run of a [Reachability] problem first entered each set.
	AvoidEntry, TargetEntry SetEntry
	// Events has for each row the number of the event that fires from it, counted from 1, or 0; it is nil for a system
	// without events. EventCount also counts those whose rows are not kept. Events that accumulate are left out of both.
	Events     []int
	EventCount int

	// Filtered says for each row whether a safety filter replaced its controls; it is nil without a filter.
	// FilteredCount is the number of such periods, also of those whose rows are not kept.
	Filtered      []bool
	FilteredCount int
}

// SetEntry says whether a run entered a set, and the time since its start at which it first did.
type SetEntry struct {
	IsEntered bool
	Time      float64
}

// Duration is the time at which the run ended.
func (r *Run) Duration() float64 { return r.Times[len(r.Times)-1] }

// PeriodCount is the number of decisions made, plus any rows of events.
func (r *Run) PeriodCount() int { return len(r.Times) - 1 }

// FindRow returns the index of the row in force at time t.
func (r *Run) FindRow(t float64) int {
	row, exact := slices.BinarySearch(r.Times, t)
	if exact {
		for row+1 < len(r.Times) && r.Times[row+1] == t && r.Events != nil && r.Events[row] != 0 {
			row++
		}
		return row
	}
	return max(row-1, 0)
}

// KeepEndpoints frees all rows but the first and the last.
func (r *Run) KeepEndpoints() { *r = r.selectRows([]int{0, r.PeriodCount()}) }

// Downsample returns the run with at most about the given number of evenly spaced rows, its last among them.
// It also keeps the rows of up to that many events.
func (r *Run) Downsample(rows int) Run {
	last := r.PeriodCount()
	var indices []int
	for k := range last {
		isAtEvent := r.Events != nil && r.EventCount <= rows && (r.Events[k] != 0 || k > 0 && r.Events[k-1] != 0)
		if isAtEvent || k%(1+last/rows) == 0 {
			indices = append(indices, k)
		}
	}
	return r.selectRows(append(indices, last))
}

// selectRows returns the run with only the indexed rows.
func (r *Run) selectRows(indices []int) Run {
	selected := *r
	selected.Times = gatherElements(r.Times, indices)
	selected.States = gatherElements(r.States, indices)
	selected.Controls = gatherElements(r.Controls, indices)
	if r.Events != nil {
		selected.Events = gatherElements(r.Events, indices)
	}
	if r.Filtered != nil {
		selected.Filtered = gatherElements(r.Filtered, indices)
	}
	return selected
}

func gatherElements[T any](elements []T, indices []int) []T {
	gathered := make([]T, len(indices))
	for k, index := range indices {
		gathered[k] = elements[index]
	}
	return gathered
}

// Switches counts the changes of control.
func (r *Run) Switches() int {
	return r.countChanges(func(u, v []float64) bool { return !slices.Equal(u, v) })
}

// CountSwitches counts the changes of control in a run that are switches by [Spec.IsSwitch].
func (s *Spec) CountSwitches(r *Run) int { return r.countChanges(s.IsSwitch) }

func (r *Run) countChanges(differ func(u, v []float64) bool) int {
	n := 0
	for k := 1; k < len(r.Controls); k++ {
		if differ(r.Controls[k-1], r.Controls[k]) {
			n++
		}
	}
	return n
}
