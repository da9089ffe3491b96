package stationary

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"bellmesh/control"
	"bellmesh/sim"
)

// maxEndedFraction of the runs may end early, as do those that start beside an exit edge under noise.
const maxEndedFraction = 0.05

// ending is how a run ends: its outcome, and the name of the region or the event.
type ending struct {
	outcome sim.Outcome
	name    string
}

func (e ending) String() string {
	if e.name == "" {
		return e.outcome.String()
	}
	return fmt.Sprintf("%s %q", e.outcome, e.name)
}

// endings has the fraction of the runs that end in each way.
type endings map[ending]float64

// listKeys returns the ways, the most frequent first.
func (e endings) listKeys() []ending {
	return slices.SortedFunc(maps.Keys(e), func(a, b ending) int {
		return cmp.Or(cmp.Compare(e[b], e[a]), cmp.Compare(a.String(), b.String()))
	})
}

func (e endings) computeTotal() (total float64) {
	for _, key := range e.listKeys() {
		total += e[key]
	}
	return total
}

// newError returns the refusal of a closed loop whose runs end.
func (e endings) newError() error {
	var parts []string
	for _, key := range e.listKeys() {
		if e[key] >= 1e-3*e.computeTotal() {
			parts = append(parts, fmt.Sprintf("%s: %s", key, control.FormatPercent(min(e[key], 1))))
		}
	}
	return fmt.Errorf("there is no stationary distribution: %s of the runs from the usual starts end (%s)",
		control.FormatPercent(min(e.computeTotal(), 1)), strings.Join(parts, ", "))
}
