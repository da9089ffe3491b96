package transition

import (
	"math"
	"slices"

	"bellmesh/sim"
)

// randomJumps adds random events to the transitions of a flow by Strang splitting, which is of second order in the
// duration τ. With the total intensity Λ at either end, a jump happens at the start with the probability 1 − e^(−Λτ/2),
// and otherwise at the end with the like. The methods begin and finish do nothing on a nil receiver.
type randomJumps struct {
	*Kernel
	events []int // the random ones
	// The intensities have a column per entry of events.
	startRates, endRates   sim.Batch
	startTotals, endTotals []float64
	// The weights are a jump's probability per unit of its intensity.
	startWeights, endWeights []float64
}

func newRandomJumps(k *Kernel, n int) *randomJumps {
	r := &randomJumps{Kernel: k}
	for index, e := range k.model.Events {
		if e.Trigger == sim.Random {
			r.events = append(r.events, index)
		}
	}
	r.startRates, r.endRates = sim.NewBatch(len(r.events), n), sim.NewBatch(len(r.events), n)
	columns := sim.NewBatch(4, n)
	r.startTotals, r.endTotals, r.startWeights, r.endWeights = columns[0], columns[1], columns[2], columns[3]
	return r
}

// evaluateIntensities writes the intensity of each event for the trajectories, and their sum.
func (r *randomJumps) evaluateIntensities(b *sim.TrajectoryBatch, rates sim.Batch, totals []float64) error {
	rates.Resize(b.Len())
	clear(totals[:b.Len()])
	for index, event := range r.events {
		if err := r.model.EvaluateIntensities(event, b, rates[index]); err != nil {
			return err
		}
		for j, rate := range rates[index] {
			totals[j] += rate
		}
	}
	return nil
}

// begin measures the intensities at the start.
func (r *randomJumps) begin(b *sim.TrajectoryBatch) error {
	if r == nil {
		return nil
	}
	clear(r.startWeights[:b.Len()])
	return r.evaluateIntensities(b, r.startRates, r.startTotals)
}

// addBranch adds the outcomes of a branch of the flow, with the jumps at its end.
func (r *randomJumps) addBranch(b *sim.TrajectoryBatch, probabilities []float64) error {
	if err := r.evaluateIntensities(b, r.endRates, r.endTotals); err != nil {
		return err
	}
	for j, probability := range probabilities {
		r.endWeights[j] = 0
		if r.rows.Violation[j] > 0 {
			continue
		}
		startTime := b.Time[j] / 2
		if b.Status[j] != sim.Active { // no jump can follow the end of a run
			startTime = b.Time[j]
		}
		startProbability := -math.Expm1(-r.startTotals[j] * startTime)
		endProbability := startProbability
		if r.endTotals[j] != r.startTotals[j] {
			endProbability = -math.Expm1(-r.endTotals[j] * b.Time[j] / 2)
		}
		if startProbability > 0 {
			r.startWeights[j] += probability * startProbability / r.startTotals[j]
		}
		probability *= 1 - startProbability
		if endProbability > 0 {
			r.endWeights[j] = probability * endProbability / r.endTotals[j]
		}
		r.rows.addOutcome(j, probability*(1-endProbability), b, j)
	}
	return r.addJumps(b, r.endRates, r.endWeights)
}

// finish adds the jumps at the start.
func (r *randomJumps) finish(x, u sim.Batch) error {
	if r == nil {
		return nil
	}
	b := r.load(x, u)
	b.Restart()
	return r.addJumps(b, r.startRates, r.startWeights)
}

// addJumps adds the outcome of each event from each trajectory, with its intensity times a weight as the probability.
func (r *randomJumps) addJumps(from *sim.TrajectoryBatch, rates sim.Batch, weights []float64) error {
	b := r.scratch
	b.Resize(from.Len())
	for index, event := range r.events {
		if slices.Max(rates[index]) == 0 {
			continue
		}
		b.CopyBatch(0, from)
		for j, rate := range rates[index] {
			if rate*weights[j] == 0 {
				b.Status[j] = sim.AtExit // so that it is not fired
			}
		}
		if err := r.integrator.Fire(b, event); err != nil {
			return err
		}
		for j, rate := range rates[index] {
			switch probability := rate * weights[j]; {
			case probability == 0:
			case isInfeasible(b, j):
				r.rows.addViolation(j, r.integrator.GetEdgeExcess(j))
			default:
				r.rows.addOutcome(j, probability, b, j)
			}
		}
	}
	return nil
}
