// Package transition computes the distribution of a system's state after one step, as a few weighted points.
// It knows no mesh. Each construct enters at one place:
//
//	noise and forced events  the [sim.Propagator] that [Kernel.Flow] integrates with
//	random events            jumps.go
//	optional events          [Kernel.Fire]
//	discrete time            [Kernel.Map], and its shocks in quadrature.go
package transition

import (
	"math"
	"slices"

	"bellmesh/internal/vec"
	"bellmesh/sim"
)

// Rows holds one transition from each point of a batch, which is called its origin.
type Rows struct {
	// Reward is the expected discounted payoff of the step, signed for maximization. It includes the payoffs of ending.
	Reward []float64
	// Duration is the expected time that passes.
	Duration []float64
	// Violation is positive if any outcome breaks a constraint, and grows with the extent. The row is then incomplete.
	Violation []float64
	// Clearance is the least distance to a forcing constraint, or for a violation the distance that it would reach, which is
	// negative. It is empty unless the step is a flow and [Kernel.Tracker] is set.
	Clearance []float64
	// EndProbability is that of the outcomes with which the run ends, and Ending is the status of one of those.
	EndProbability []float64
	Ending         []sim.Status

	// The successors are the outcomes after which the run goes on, in no particular order. One with the
	// probability 0 is an extreme outcome, which matters to constraints alone.
	X                     sim.Batch
	Origin                []int32
	Probability, Discount []float64
}

// reset empties the rows for n origins.
func (r *Rows) reset(n int) {
	for _, column := range []*[]float64{&r.Reward, &r.Duration, &r.Violation, &r.EndProbability} {
		*column = vec.ResizeZeroed(*column, n)
	}
	r.Ending = slices.Grow(r.Ending[:0], n)[:n]
	r.Clearance = r.Clearance[:0]
	r.X.Resize(0)
	r.Origin, r.Probability, r.Discount = r.Origin[:0], r.Probability[:0], r.Discount[:0]
}

// leastViolation is that of an outcome which barely breaks a constraint.
const leastViolation = 1e-9

// addViolation records that an outcome of a row breaks a constraint by some extent.
func (r *Rows) addViolation(origin int, extent float64) {
	if !(extent < 1e6) {
		extent = 1e6
	}
	r.Violation[origin] = max(r.Violation[origin], leastViolation+extent)
}

// addOutcome adds trajectory k of b to a row, with a probability.
func (r *Rows) addOutcome(origin int, probability float64, b *sim.TrajectoryBatch, k int) {
	r.Reward[origin] += probability * b.Return[k]
	r.Duration[origin] += probability * b.Time[k]
	if b.Discount[k] > 0 {
		r.addSuccessor(origin, probability, b.Discount[k], b.X, k)
	} else {
		r.addEnding(origin, probability, b.Status[k])
	}
}

func (r *Rows) addEnding(origin int, probability float64, status sim.Status) {
	r.EndProbability[origin] += probability
	r.Ending[origin] = status
}

// addSuccessor adds point k of x to a row.
func (r *Rows) addSuccessor(origin int, probability, discount float64, x sim.Batch, k int) {
	for i, column := range x {
		r.X[i] = append(r.X[i], column[k])
	}
	r.Origin = append(r.Origin, int32(origin))
	r.Probability = append(r.Probability, probability)
	r.Discount = append(r.Discount, discount)
}

// Kernel computes transitions for batches of states x and controls u. A result is valid until the next call.
// It is not safe to use concurrently.
type Kernel struct {
	// Tracker, if set, measures [Rows.Clearance]. The model must have no noise.
	Tracker *sim.MarginTracker

	model      *sim.Model
	integrator *sim.Integrator
	propagator sim.Propagator
	rows       Rows

	start, scratch *sim.TrajectoryBatch
	jumps          *randomJumps // nil without random events
	quadrature     *quadrature  // nil in continuous time
	durations      []float64
	minDurations   []float64
}

// New returns a kernel for batches of up to capacity points.
func New(m *sim.Model, capacity int) *Kernel {
	return NewWithSplitting(m, capacity, sim.StrangSplitting)
}

// NewWithSplitting is [New] with a choice of when a step with noise branches.
func NewWithSplitting(m *sim.Model, capacity int, splitting sim.Splitting) *Kernel {
	size := capacity
	if m.Map != nil {
		size = max(capacity, leafBatchSize)
	}
	k := &Kernel{
		model: m, integrator: m.NewIntegrator(size, sim.LowPrecision), rows: Rows{X: make(sim.Batch, m.Dim())},
		start: m.NewTrajectoryBatch(size), scratch: m.NewTrajectoryBatch(size),
		durations: make([]float64, size), minDurations: make([]float64, size),
	}
	k.propagator = k.integrator.NewPropagator(size, splitting)
	if m.HasTrigger(sim.Random) {
		k.jumps = newRandomJumps(k, size)
	}
	if m.Map != nil {
		k.quadrature = newQuadrature(k)
	}
	return k
}

// load makes k.start the trajectories from x under u.
func (k *Kernel) load(x, u sim.Batch) *sim.TrajectoryBatch {
	b := k.start
	b.Resize(x.Len())
	b.X.CopyFrom(x)
	b.U.CopyFrom(u)
	return b
}

// isInfeasible reports whether trajectory j has broken a constraint.
func isInfeasible(b *sim.TrajectoryBatch, j int) bool { return math.IsInf(b.Return[j], -1) }

// recordInadmissible adds the violations of the trajectories that are infeasible at their start.
func (k *Kernel) recordInadmissible(b *sim.TrajectoryBatch) {
	if !slices.Contains(b.Return, math.Inf(-1)) {
		return
	}
	margins := k.durations[:b.Len()]
	k.model.EvaluateAdmissibility(b.X, b.U, margins)
	for j, margin := range margins {
		if isInfeasible(b, j) {
			k.rows.addViolation(j, 1+max(-margin, 0))
		}
	}
}

// Fire returns the transitions of an optional event, which take no time. The caller checks the event's When.
func (k *Kernel) Fire(x, u sim.Batch, event int) (*Rows, error) {
	b := k.load(x, u)
	b.Restart()
	k.rows.reset(b.Len())
	k.integrator.TerminateInadmissible(b)
	k.recordInadmissible(b)
	if err := k.integrator.Fire(b, event); err != nil {
		return nil, err
	}
	for j := range b.Len() {
		if isInfeasible(b, j) {
			k.rows.addViolation(j, k.integrator.GetEdgeExcess(j))
		} else {
			k.rows.addOutcome(j, 1, b, j)
		}
	}
	return &k.rows, nil
}

// startRows empties the rows, starts the trajectories of b, and fires the forced events that hold at their states.
func (k *Kernel) startRows(b *sim.TrajectoryBatch) error {
	k.rows.reset(b.Len())
	if err := k.integrator.Start(b); err != nil {
		return err
	}
	k.recordInadmissible(b)
	return k.integrator.FireInitialEvents(b)
}
