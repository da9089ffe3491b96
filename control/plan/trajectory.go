package plan

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bellmesh/sim"
)

// Trajectory is a trajectory in continuous time, with piecewise constant controls. It is immutable.
type Trajectory struct {
	// States has a point for the start of each step, and one for the end. Periodic coordinates are wrapped.
	States sim.Batch
	// Controls has a point per step, and Durations an entry, which may be 0.
	Controls  sim.Batch
	Durations []float64
	// Status says how it terminates. If that is sim.Active it is truncated, and Return includes the
	// planner's discounted value of its last state.
	Status sim.Status

	// Return is in the problem's own sense. For an optimized trajectory it is that of a replay by [sim.Integrator].
	Return float64
	// Error estimates how far Return is from the local optimum, through integration and optimization.
	Error float64
	// Gradient is the derivative of the optimal Return by the initial state; nil unless it is optimized.
	Gradient []float64
	// FirstControl is the optimal control at the start.
	FirstControl []float64

	solution *shootingSolution // for a warm start; nil unless continuous controls were optimized
	arcs     *arcSolution      // set by the optimizer for discrete controls
}

// Duration is the sum of the steps' durations.
func (t *Trajectory) Duration() float64 { return floats.Sum(t.Durations) }

// optimizer finds locally optimal trajectories. It is not safe to use concurrently.
// Its results depend on the arguments alone.
type optimizer interface {
	// optimize returns the local optimum from start that terminates like the guess, or nil if it finds none.
	// The guess may begin at another state nearby, and need not satisfy the dynamics or the constraints.
	optimize(ctx context.Context, guess *Trajectory, start []float64) *Trajectory
	// countSteps returns the number of steps that it has integrated so far, as a measure of its work.
	countSteps() int
}

// newTrajectory returns a run as a guess, with a step per period.
func (p *Planner) newTrajectory(run *sim.Run) *Trajectory {
	n := max(1, run.PeriodCount())
	t := &Trajectory{
		States: sim.BatchOf(run.States...), Controls: sim.BatchOf(run.Controls[:n]...), Durations: make([]float64, run.PeriodCount()),
		Status: p.getStatus(run), Return: p.completeReturn(run), FirstControl: run.Controls[0],
	}
	floats.SubTo(t.Durations, run.Times[1:], run.Times[:run.PeriodCount()])
	return t
}

// getStatus returns the status with which a run terminated.
func (p *Planner) getStatus(run *sim.Run) sim.Status {
	switch run.Outcome {
	case sim.Timeout:
		return sim.Active
	case sim.Exited:
		return sim.AtExit
	case sim.Horizon:
		return sim.AtHorizon
	case sim.Infeasible:
		return sim.AtConstraint
	}
	// By level, since rounding may leave the last state just outside its region.
	status, highest := sim.AtConstraint, math.Inf(-1)
	for r, region := range p.Model.Regions {
		if level := region.Shape.LevelSet(run.States[run.PeriodCount()]); region.Outcome == run.Outcome && region.Name == run.Region && level > highest {
			status, highest = sim.InRegion+sim.Status(r), level
		}
	}
	return status
}

// replayPrecision accepts the steps of an optimizer as they are, unless they are far too long.
var replayPrecision = sim.Precision{NonlinearityTolerance: 0.3, AbsoluteTolerance: 1e-7, MaxSteps: 5000}

// replayer verifies trajectories with the event-detecting integrator. It is not safe to use concurrently.
type replayer struct {
	planner    *Planner
	integrator *sim.Integrator
	batch      *sim.TrajectoryBatch
}

func newReplayer(p *Planner) *replayer {
	return &replayer{p, p.Model.NewIntegrator(1, replayPrecision), p.Model.NewTrajectoryBatch(1)}
}

// replay applies a trajectory's controls open loop from its first state, and returns its status and its return,
// in the problem's own sense. Unless t is truncated, its last control is held up to a tenth of its longest step longer.
func (r *replayer) replay(t *Trajectory) (sim.Status, float64) {
	m, b := r.planner.Model, r.batch
	for i, column := range t.States {
		b.X[i][0] = column[0]
	}
	b.Restart()
	var duration [1]float64
	for k := 0; k <= len(t.Durations) && b.Status[0] == sim.Active; k++ {
		if k < len(t.Durations) {
			duration[0] = t.Durations[k]
			for i, column := range t.Controls {
				b.U[i][0] = column[k]
			}
		} else if t.Status != sim.Active {
			duration[0] = slices.Max(t.Durations) / 10
		} else {
			break
		}
		if duration[0] > 0 {
			r.integrator.TerminateInadmissible(b)
		}
		if r.integrator.Advance(b, duration[:]) != nil {
			return sim.AtConstraint, m.Sense.Sign() * math.Inf(-1)
		}
	}
	total := m.Sense.Sign()*b.Return[0] + 0 // adding 0 turns −0 into 0
	if b.Status[0] == sim.Active {
		total += b.Discount[0] * r.planner.Value.At(b.X.Point(0, nil))
	}
	return b.Status[0], total
}
