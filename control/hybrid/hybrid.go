// Package hybrid solves problems with discrete states, events, discrete time or an average payoff, by policy
// iteration on a [control.Layers] mesh. Its equation is
//
//	V(x) = max over e and u of min over d of  r(x, e, u, d) + Σⱼ pⱼ γⱼ V(yⱼ),
//
// where e is an optional event or none, and package transition gives the reward r and the successors yⱼ, with their
// probabilities and discounts. Only the rows of the current policy are stored, so memory does not depend on the
// number of actions. Values are rewards to maximize.
package hybrid

import (
	"math"
	"slices"
	"sync"

	"bellmesh/control/transition"
	"bellmesh/sim"
)

// Discretizer holds what all value functions of a model share. It is safe to use concurrently.
type Discretizer struct {
	Model *sim.Model

	// options has the continuation first, and then the optional events.
	options []option
	// neutralControls are the allowed ones that are nearest to 0. A control keeps that value where it has no effect.
	neutralControls []float64
	// hasDurations says that a step is a flow, whose duration is chosen by the cell's size.
	hasDurations bool
	// extraDiscount is a rate that is far too small to change the value. It keeps every policy's equation regular where
	// the problem has no discount.
	extraDiscount float64
	// stoppingValue is that of the stop action, which every state may take where no run need end; otherwise −Inf.
	stoppingValue float64
	// endlessCostRate is charged per unit time where runs must end. The extra discount then draws the value of one that never does far below the others, and not to 0.
	endlessCostRate float64
	// maxRelativeValue is the magnitude beyond which a relative value is infinite; +Inf unless the objective is the average.
	maxRelativeValue float64
	// getForcingConstraints returns the state constraints if one is forcing and the flow's distance to it can be tracked, or else nil.
	getForcingConstraints func() []sim.StateConstraint
	workers               sync.Pool
}

// maxBatchSize is the most points that a worker handles together.
const maxBatchSize = 128

// NewDiscretizer prepares a model for which [sim.Spec.IsHybrid] holds.
func NewDiscretizer(m *sim.Model) *Discretizer {
	continuous, _ := m.ListAxes()
	d := &Discretizer{Model: m, options: listOptions(m), hasDurations: m.Map == nil && len(continuous) > 0, stoppingValue: math.Inf(-1), maxRelativeValue: math.Inf(1)}
	d.neutralControls = make([]float64, len(m.Controls))
	m.Saturate(d.neutralControls)
	d.workers.New = func() any { return newWorker(d) }
	d.getForcingConstraints = sync.OnceValue(func() []sim.StateConstraint {
		if constraints := m.MeasureStateConstraints(); d.hasDurations && m.Noise == nil && sim.HasForcingConstraint(constraints) {
			return constraints
		}
		return nil
	})
	if m.HasBoundedReturn() {
		return d
	}
	horizon := 100 * m.Scales.MaxCrossingTime
	d.extraDiscount = 1e-6 / horizon
	if m.IsAverage {
		d.maxRelativeValue = 100 * estimatePayoffScale(m, horizon, true) // a difference of 10⁻⁴ of the largest running payoff
	} else {
		d.extraDiscount /= 10
		d.stoppingValue = -100 * estimatePayoffScale(m, max(horizon, m.Limit), true)
		// This adds to the cost of every run, so a penalty that runs avoid must not set it.
		if scale := estimatePayoffScale(m, max(horizon, m.Limit), false); m.MustTerminate() && scale > minPayoffScale {
			d.endlessCostRate = 100 * scale * d.extraDiscount
		} else if m.MustTerminate() {
			d.endlessCostRate = -d.stoppingValue * d.extraDiscount
		}
	}
	return d
}

// minPayoffScale is the scale of a problem without payoffs.
const minPayoffScale = 1e-30

// estimatePayoffScale returns the magnitude of the payoffs that a run can collect within a time. Without
// hasPenalties, it leaves out the costs of exits, obstacles and events that force a stop.
func estimatePayoffScale(m *sim.Model, time float64, hasPenalties bool) float64 {
	s := &m.Scales
	scale := time * max(math.Abs(s.RunningPayoff.Lo), math.Abs(s.RunningPayoff.Hi))
	for index, rewards := range []sim.Interval{s.TerminalRewards.Goal, s.TerminalRewards.Exit, s.TerminalRewards.Obstacle} {
		if scale += max(rewards.Hi, 0); hasPenalties || index == 0 {
			scale += max(-rewards.Lo, 0)
		}
	}
	for index, payoff := range s.EventPayoffs {
		if e := &m.Events[index]; hasPenalties || !e.Stops || e.Trigger == sim.Optional {
			scale += 10 * payoff
		}
	}
	return max(scale, minPayoffScale)
}

// Dim is the number of continuous states.
func (d *Discretizer) Dim() int {
	continuous, _ := d.Model.ListAxes()
	return len(continuous)
}

// estimateSuccessorCount returns the typical number of successors of the continuation.
func (d *Discretizer) estimateSuccessorCount(orders []int32) int {
	m := d.Model
	if m.Map != nil {
		return transition.Quadrature{Orders: orders}.EstimateNodeCount(m)
	}
	randomCount := 0
	for _, e := range m.Events {
		if e.Trigger == sim.Random {
			randomCount++
		}
	}
	return m.BranchCount() + randomCount*(m.BranchCount()+1)
}

// getInitialOrders returns the orders of the shocks' quadrature until a value function shows what it needs.
func (d *Discretizer) getInitialOrders() []int32 {
	if d.Model.Map == nil {
		return nil
	}
	return slices.Repeat([]int32{gaussOrders[0]}, len(d.Model.Map.Shocks))
}

// BytesPerVertex bounds the memory of a solve: the chain, its transpose and its factors, the rows of the margins, and the arrays per vertex.
func (d *Discretizer) BytesPerVertex() int {
	entryCount := min(d.estimateSuccessorCount(slices.Repeat([]int32{gaussOrders[len(gaussOrders)-1]}, len(d.getInitialOrders()))), 512) * (d.Dim() + 1)
	bytes := 4*12*entryCount + 400 + 60*d.Dim() + 32*len(d.Model.Controls)
	if d.Model.HasConstraints() {
		vectors, _ := d.sampleVectors(&d.options[0], false, maxFixedGroups)
		bytes += 8 * (entryCount + min(len(vectors)*entryCount, maxFixedGroups*(d.Dim()+1)) + len(vectors))
	}
	return bytes
}
