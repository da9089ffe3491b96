package sim

import "math"

// reachRuns is the part of a [RolloutBatch] that scores and ends the runs of a [Reachability] problem.
//
// Entering a set does not end a run, since its return is the extreme value. It ends at the horizon, at an exit, at the time
// limit, or once the set to avoid caps its return. One that arrives in the target and then lasts until the limit is
// cut after the period in which it attained its return.
type reachRuns struct {
	*reachTracker
	batch *RolloutBatch
	// horizon is the duration of the runs, or +Inf if there is none or a time state ends them.
	horizon float64
	// attained has, per run, its last row and its counts after the latest period that improved its return in the target.
	attained []reachCheckpoint
}

// reachCheckpoint is a run at the end of a period.
type reachCheckpoint struct {
	time                    float64
	state, controls         []float64
	isFiltered              bool
	rowCount, filteredCount int
}

func newReachRuns(r *RolloutBatch) (*reachRuns, error) {
	tracker, err := newReachTracker(r.integrator, r.trajectories)
	if err != nil {
		return nil, err
	}
	s := &reachRuns{reachTracker: tracker, batch: r, horizon: math.Inf(1), attained: make([]reachCheckpoint, len(r.runs))}
	if m := r.model; m.Reachability.Horizon > 0 && !m.HasFiniteHorizon() {
		s.horizon = m.Reachability.Horizon
	}
	s.updateRuns()
	return s, nil
}

// advancePeriod integrates the active runs for a period, or to the horizon if that is sooner.
func (s *reachRuns) advancePeriod() error {
	r := s.batch
	if err := s.advance(r.trajectories, r.origin, min(r.model.Period, s.horizon-r.Time())); err != nil {
		return err
	}
	s.updateRuns()
	for k, origin := range r.origin {
		p, c, run := &s.progress[origin], &s.attained[origin], r.runs[origin]
		if p.secured >= 0 && (c.state == nil || p.securedTime > r.periodStartTimes[k]) {
			*c = reachCheckpoint{
				time: float64(r.period+1) * r.model.Period, state: r.trajectories.X.Point(k, c.state), controls: r.trajectories.U.Point(k, c.controls),
				isFiltered: r.isFiltered != nil && r.isFiltered[origin], rowCount: len(run.Times), filteredCount: run.FilteredCount,
			}
		}
	}
	return nil
}

// updateRuns copies the progress to the trajectories' returns and the runs' entries.
func (s *reachRuns) updateRuns() {
	r := s.batch
	for k, origin := range r.origin {
		if r.trajectories.Status[k] != AtConstraint {
			r.trajectories.Return[k] = s.getReward(origin)
		}
		r.runs[origin].AvoidEntry, r.runs[origin].TargetEntry = s.progress[origin].avoidEntry, s.progress[origin].targetEntry
	}
}

func (s *reachRuns) isAtHorizon() bool {
	return s.batch.Time() >= s.horizon-periodTolerance*s.model.Period
}

// hasEnded reports whether the objective ends the run of trajectory k.
func (s *reachRuns) hasEnded(k int) bool {
	return s.isAtHorizon() || s.progress[s.batch.origin[k]].isDecided()
}

// finalizeRun sets the outcome and the last row of the ended run of trajectory k, unless the integrator ended it.
func (s *reachRuns) finalizeRun(run *Run, k int) {
	if run.Outcome != Timeout {
		return
	}
	origin := s.batch.origin[k]
	p := &s.progress[origin]
	if s.isAtHorizon() {
		run.Times[run.PeriodCount()] = s.horizon
	}
	switch {
	case p.isDecided() && p.secured >= 0:
		run.Outcome, run.Region = Goal, "target"
	case p.isDecided():
		run.Outcome, run.Region = Obstacle, "avoid"
	case s.isAtHorizon():
		run.Outcome = Horizon
	case p.secured >= 0:
		run.Outcome, run.Region = Goal, "target"
		s.attained[origin].truncateRun(run)
	}
}

// truncateRun makes the checkpoint the last row of its run.
func (c *reachCheckpoint) truncateRun(run *Run) {
	// The capacities are clipped because partial runs share these rows.
	n := c.rowCount
	run.Times = append(run.Times[:n:n], c.time)
	run.States = append(run.States[:n:n], c.state)
	run.Controls = append(run.Controls[:n:n], c.controls)
	run.FilteredCount = c.filteredCount
	if run.Filtered != nil {
		run.Filtered = append(run.Filtered[:n:n], c.isFiltered)
	}
}
