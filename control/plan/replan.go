package plan

import (
	"context"
	"math"
	"slices"

	"bellmesh/sim"
)

// Replanning starts when the state is this far from the plan, as a fraction of any range,
// but waits for this fraction of the plan, which bounds its cost.
const (
	maxDeviation      = 0.002
	minReplanFraction = 1.0 / 40
)

// NewReplanningPolicy returns the policy that follows a search's plan for as long as the state does, and
// then makes a quick search from where it is. Where the plan is the policy's, it applies the policy.
func (p *Planner) NewReplanningPolicy(ctx context.Context, effort Effort) sim.Policy {
	var planned *sim.Run
	planStart, period := 0, -1
	var feedback bool
	return func(x, u sim.Batch) error {
		period++
		state := x.Point(0, nil)
		if age := period - planStart; planned == nil || age >= planned.PeriodCount() ||
			float64(age) >= minReplanFraction*float64(planned.PeriodCount()) && !feedback && p.hasDeviated(state, planned.States[age]) {
			found, err := p.Search(ctx, state, effort)
			if err != nil {
				return err
			}
			planned = found
			planStart = period
			effort = PreviewEffort
			feedback = p.Model.HasContinuousControls() && p.isPolicyRun(planned)
		}
		if feedback {
			return p.Policy(x, u)
		}
		u.Set(0, planned.Controls[period-planStart])
		return nil
	}
}

func (p *Planner) hasDeviated(a, b []float64) bool {
	for i := range a {
		if state := &p.Model.States[i]; math.Abs(state.Difference(a[i], b[i])) > maxDeviation*state.Range.Width() {
			return true
		}
	}
	return false
}

// isPolicyRun reports whether every control of a run is the policy's.
func (p *Planner) isPolicyRun(run *sim.Run) bool {
	n := max(1, run.PeriodCount())
	u := sim.NewBatch(len(p.Model.Controls), n)
	err := p.Policy(sim.BatchOf(run.States[:n]...), u)
	return err == nil && slices.EqualFunc(u, sim.BatchOf(run.Controls[:n]...), slices.Equal)
}
