package main

import (
	"fmt"
	"io"
	"math"

	"bellmesh/control"
	"bellmesh/sim"
)

// validateFilter reports, before the problem is solved, a --filter that does not apply.
func (c *runCmd) validateFilter(m *sim.Model, o control.RunOptions) error {
	if !c.Filter {
		return nil
	}
	if err := control.ValidateFilter(m); err != nil {
		return fmt.Errorf("--filter: %w", err)
	}
	if o.Law == nil {
		return fmt.Errorf("--filter needs a policy for the controls, as in --policy %s=FORMULA", m.Controls[0].Name)
	}
	return nil
}

// warnOfUnsafeStarts lists the starts that the safety filter does not protect.
func warnOfUnsafeStarts(s *control.Solution, filter *control.SafetyFilter, starts [][]float64, w io.Writer) {
	x := sim.BatchOf(starts...)
	values, margins := make([]float64, len(starts)), make([]float64, len(starts))
	s.Value(x, values)
	filter.ComputeMargins(x, margins)
	unsafeCount := 0
	for k, value := range values {
		if control.ClassifyValue(s.Model.Reachability, value, margins[k]).IsSuccess() {
			continue
		}
		if unsafeCount++; unsafeCount <= maxListedStarts {
			fmt.Fprintf(w, "viz: the start %.4g is not safe beyond the filter's margin of %.2g: its value is %.4g, so its run may enter the set to avoid\n",
				starts[k], margins[k], value)
		}
	}
	if unsafeCount > maxListedStarts {
		fmt.Fprintf(w, "viz: in all, %d of %d starts are not safe beyond the margin\n", unsafeCount, len(starts))
	}
}

// filterTotals counts what the safety filter did over all runs.
type filterTotals struct {
	runCount, enteredCount, periodCount, filteredCount int
}

func (t *filterTotals) addRun(run *sim.Run, period float64) {
	t.runCount++
	if run.AvoidEntry.IsEntered {
		t.enteredCount++
	}
	t.periodCount += int(math.Ceil(run.Duration()/period - 1e-6)) // the run may keep only its endpoints
	t.filteredCount += run.FilteredCount
}

func (t *filterTotals) printSummary(w io.Writer) {
	fmt.Fprintf(w, "viz: the filter replaced the controls in %s of the periods; %d of %d runs entered the set to avoid\n",
		control.FormatPercent(float64(t.filteredCount)/float64(max(t.periodCount, 1))), t.enteredCount, t.runCount)
}
