package sim

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
)

// periodTolerance is the fraction of a period by which a duration may exceed a whole number of them through rounding.
const periodTolerance = 1e-6

// MaxPeriods is the number of periods after which a run times out.
func (m *Model) MaxPeriods() int { return max(1, int(math.Ceil(m.Limit/m.Period-periodTolerance))) }

// Rollout specifies one closed-loop simulation.
type Rollout struct {
	Start []float64 // in the box
	// Seed and Path select the sample path of the noise, independently of the other rollouts.
	Seed, Path uint64
	// EndpointsOnly keeps only the first and the last row.
	EndpointsOnly bool
}

// Simulate runs the system from a start in the box, so that the policy sees one state at a time.
func (m *Model) Simulate(ctx context.Context, start []float64, policy Policy) (*Run, error) {
	runs, err := m.SimulateAll(ctx, []Rollout{{Start: start}}, policy)
	if err != nil {
		return nil, err
	}
	return runs[0], nil
}

// SimulateAll simulates the rollouts as one batch. A control must be admissible at the start of its period.
// The runs' Predicted is left unset.
func (m *Model) SimulateAll(ctx context.Context, rollouts []Rollout, policy Policy) ([]*Run, error) {
	r, err := m.StartRollouts(rollouts)
	if err != nil {
		return nil, err
	}
	return r.Complete(ctx, policy)
}

// NewRandomStream returns the random numbers of a path. Neighbouring keys must not give related streams, so they are mixed first.
func NewRandomStream(seed, path uint64) *rand.Rand {
	mix := rand.NewPCG(seed*0x9e3779b97f4a7c15+path, path*0xbf58476d1ce4e5b9+seed)
	return rand.New(rand.NewPCG(mix.Uint64(), mix.Uint64()))
}

// RolloutBatch holds runs in progress, with a trajectory for each active one. It is unusable after an error.
type RolloutBatch struct {
	model        *Model
	trajectories *TrajectoryBatch
	integrator   *Integrator
	advance      pathSampler
	rollouts     []Rollout
	runs         []*Run
	period       int        // index of the next one
	durations    []float64  // the model's period, per rollout
	reach        *reachRuns // nil unless the objective is reachability
	intensities  Batch      // per event, of each trajectory; nil until random events are drawn
	isFiltered   []bool     // per rollout, in the latest period; nil without a filter

	origin           []int        // per trajectory, its run
	streams          []*rand.Rand // per trajectory
	periodStartTimes []float64    // per trajectory, its time as the period began
	activeIndices    []int32
}

// StartRollouts returns the rollouts at time 0. Those that start in a terminal set have already ended.
func (m *Model) StartRollouts(rollouts []Rollout) (*RolloutBatch, error) {
	n := len(rollouts)
	if n == 0 {
		return nil, errors.New("rollouts is empty, expected at least one")
	}
	b := m.NewTrajectoryBatch(n)
	r := &RolloutBatch{
		model: m, trajectories: b, integrator: m.NewIntegrator(n, HighPrecision), rollouts: rollouts, runs: make([]*Run, n),
		durations: slices.Repeat([]float64{m.Period}, n), periodStartTimes: make([]float64, n),
	}
	for k, rollout := range rollouts {
		for i, coordinate := range rollout.Start {
			b.X[i][k] = m.States[i].Project(coordinate) // a sample of the box need not have a discrete state's value
		}
		b.U.Set(k, m.Actions[0])
		r.runs[k] = &Run{Outcome: Timeout}
		r.origin = append(r.origin, k)
		r.streams = append(r.streams, NewRandomStream(rollout.Seed, rollout.Path))
	}
	r.advance = r.integrator.newPathSampler(n)
	if jumps := r.integrator.jumps; jumps != nil {
		jumps.isLogging = true
	}
	b.Restart()
	if err := r.integrator.DetectInitialTermination(b); err != nil {
		return nil, err
	}
	if m.Reachability != nil {
		var err error
		if r.reach, err = newReachRuns(r); err != nil {
			return nil, err
		}
	}
	r.completeRuns(0, false)
	return r, nil
}

// IsActive reports whether any run has not ended.
func (r *RolloutBatch) IsActive() bool { return r.trajectories.Len() > 0 }

// Time returns the time that the active runs have reached.
func (r *RolloutBatch) Time() float64 { return float64(r.period) * r.model.Period }

// GetRolloutIndices returns the index of the rollout behind each state that a policy is given. The caller must not change it.
func (r *RolloutBatch) GetRolloutIndices() []int { return r.origin }

// MarkFiltered records, for each state of the current period, whether a safety filter replaced its controls.
// The policy of [RolloutBatch.Step] calls it.
func (r *RolloutBatch) MarkFiltered(isFiltered []bool) {
	if r.isFiltered == nil {
		r.isFiltered = make([]bool, len(r.runs))
	}
	for k, origin := range r.origin {
		r.isFiltered[origin] = isFiltered[k]
		if isFiltered[k] {
			r.runs[origin].FilteredCount++
		}
	}
}

// Step simulates one period of the active runs, of which there must be at least one, under the controls of policy.
func (r *RolloutBatch) Step(policy Policy) error {
	b := r.trajectories
	copy(r.periodStartTimes, b.Time)
	var err error
	if r.model.HasTrigger(Optional) {
		err = r.decideWithEvents(policy)
	} else {
		err = policy(b.X, b.U)
	}
	if err != nil {
		return err
	}
	r.recordFirings(true)
	for k, origin := range r.origin {
		if run := r.runs[origin]; len(run.Times) == 0 || !r.rollouts[origin].EndpointsOnly && b.Status[k] == Active {
			r.recordRow(run, k, r.Time())
		}
	}
	r.integrator.TerminateInadmissible(b)
	if r.reach != nil {
		err = r.reach.advancePeriod()
	} else {
		err = r.advance(b, r.durations, r.streams)
	}
	if err == nil && r.model.HasTrigger(Random) {
		// Each instant stands for half a period on either side, and the first also for that after the start.
		err = r.fireRandomEvents(r.model.Period * max(1, 1.5-float64(r.period)))
	}
	if err != nil {
		return err
	}
	r.recordFirings(false)
	r.period++
	r.completeRuns(r.period-1, r.period == r.model.MaxPeriods())
	return nil
}

// Complete steps until all runs have ended, and returns them.
func (r *RolloutBatch) Complete(ctx context.Context, policy Policy) ([]*Run, error) {
	for r.IsActive() {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := r.Step(policy); err != nil {
			return nil, err
		}
	}
	return r.runs, nil
}

// Run returns the run of the rollout at index. An active one has the outcome [Running], a last row at the current state
// and the return so far; the next step may overwrite that row.
func (r *RolloutBatch) Run(index int) *Run {
	k := slices.Index(r.origin, index)
	if k < 0 {
		return r.runs[index]
	}
	partial := *r.runs[index]
	partial.Outcome = Running
	partial.Return = r.getReturn(k)
	r.recordRow(&partial, k, r.Time())
	return &partial
}

// getReturn returns the payoff that trajectory k has collected, in the problem's own sense.
func (r *RolloutBatch) getReturn(k int) float64 {
	reward := r.trajectories.Return[k]
	if time := r.trajectories.Time[k]; r.model.IsAverage && time > 0 {
		reward /= time
	}
	return r.model.Sense.Sign()*reward + 0 // adding 0 turns −0 into 0
}

// recordRow adds trajectory k's state and controls to run.
func (r *RolloutBatch) recordRow(run *Run, k int, time float64) {
	b := r.trajectories
	row := make([]float64, len(b.X)+len(b.U))
	r.appendRow(run, k, time, b.X.Point(k, row[:0:len(b.X)]), b.U.Point(k, row[len(b.X):]), 0)
}

// appendRow adds a row of trajectory k to run. eventNumber is as in [Run.Events].
func (r *RolloutBatch) appendRow(run *Run, k int, time float64, x, u []float64, eventNumber int) {
	run.Times = append(run.Times, time)
	run.States = append(run.States, x)
	run.Controls = append(run.Controls, u)
	if len(r.model.Events) > 0 {
		run.Events = append(run.Events, eventNumber)
	}
	if r.isFiltered != nil {
		run.Filtered = append(run.Filtered, r.isFiltered[r.origin[k]])
	}
}

// completeRuns finalizes the runs that terminated in a period, or all on a timeout, and removes their trajectories.
func (r *RolloutBatch) completeRuns(period int, isTimeout bool) {
	m := r.model
	b := r.trajectories
	periodStart := float64(period) * r.model.Period
	r.activeIndices = r.activeIndices[:0]
	for k, status := range b.Status {
		if status == Active && !isTimeout && (r.reach == nil || !r.reach.hasEnded(k)) {
			r.origin[len(r.activeIndices)], r.streams[len(r.activeIndices)] = r.origin[k], r.streams[k]
			r.activeIndices = append(r.activeIndices, int32(k))
			continue
		}
		run := r.runs[r.origin[k]]
		time := periodStart + (b.Time[k] - r.periodStartTimes[k])
		if timeAxis := m.TimeAxis(); status == Active { // exact in these two cases, unlike the sum
			time = r.Time()
		} else if status == AtHorizon || status == AtConstraint && m.RemainingTime(b.X, k) == 0 {
			time = max(periodStart, b.X[timeAxis][k]-r.rollouts[r.origin[k]].Start[timeAxis])
		}
		if len(run.Times) > 0 { // an event's time may exceed it by rounding
			time = max(time, run.Duration())
		}
		r.recordRow(run, k, time)
		if status != Active {
			run.Outcome, run.Region = m.GetOutcome(status)
		}
		run.Return = r.getReturn(k)
		if r.reach != nil {
			r.reach.finalizeRun(run, k)
		}
	}
	if len(r.activeIndices) < b.Len() {
		b.Gather(b, r.activeIndices)
		r.origin = r.origin[:len(r.activeIndices)]
	}
}
