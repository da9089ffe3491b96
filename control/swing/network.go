package swing

import (
	"context"
	"math"

	"bellmesh/control/fit"
	"bellmesh/internal/vec"
	"bellmesh/sim"
)

// The network's inputs, each of order 1.
const (
	inputScore      = iota
	inputTime       // the elapsed fraction of the days
	inputExpiry     // rises over the last few days
	inputBreakEven  // the z-score at which the payoff is 0
	inputMinRate    // the fraction of the remaining days needed to reach the minimum total
	inputMaxRate    // the same for the maximum total
	inputLowerBound // proximity to the lower volume bound, which forces a purchase
	inputUpperBound // proximity to the upper volume bound, which forbids it
	inputCount
)

// The network's outputs.
const (
	outputLow     = iota // the z-score threshold of the first logistic step
	outputHigh           // the threshold of the second
	outputMixture        // the log odds against the first step's mixture weight
	outputCount
)

// networkPolicy takes a fraction of the day's feasible range that is a mixture of two logistic steps in the
// z-score. A network gives their thresholds, which also depend on the z-score, so the fraction can be any function
// of the state, while 0, 1 and one intermediate value are easy to represent.
type networkPolicy struct {
	*problem
	net   *fit.Network
	alpha []float64
	adam  *fit.LayerAdam
	width float64
}

func (p *problem) trainNetwork(ctx context.Context) (policy, error) {
	n, err := p.newNetworkPolicy()
	if err != nil {
		return nil, err
	}
	return n, p.trainPolicy(ctx, n, trainingSchedule{steps: 500, learningRate: 0.01, initialWidth: 0.25, finalWidth: 0.025})
}

func (p *problem) newNetworkPolicy() (*networkPolicy, error) {
	states := make([]sim.State, inputCount)
	for i := range states {
		states[i].Range = sim.Interval{Lo: -1, Hi: 1}
	}
	net, err := fit.NewNetwork(states, []int{16, 16}, outputCount)
	if err != nil {
		return nil, err
	}
	return &networkPolicy{problem: p, net: net, alpha: net.Start(p.Seed), adam: fit.NewLayerAdam(net)}, nil
}

func (n *networkPolicy) gradientSize() int { return len(n.alpha) }

func (n *networkPolicy) setSmoothing(width float64) { n.width = width }

func (n *networkPolicy) applyGradient(gradient []float64, rate float64) bool {
	return n.adam.Step(n.alpha, gradient, -rate)
}

const (
	outputScale    = 2    // from an output to a z-score, or to log odds
	stepSeparation = 0.15 // initial distance between the two steps, which breaks their symmetry
)

// networkWorkspace is one worker's buffers.
type networkWorkspace struct {
	*networkPolicy
	pass   *fit.Pass
	x      sim.Batch // the inputs
	slopes sim.Batch // their derivatives with respect to the cumulative volume
	gates  sim.Batch // the logistic function of each output
}

func (n *networkPolicy) newWorkspace() *networkWorkspace {
	return &networkWorkspace{n, n.net.NewPass(batchSize), sim.NewBatch(inputCount, batchSize), sim.NewBatch(inputCount, batchSize), sim.NewBatch(outputCount, batchSize)}
}

// computeProximity returns a value that falls from 1 to −1 as distance, in days, grows from 0, and its derivative.
func computeProximity(distance float64) (value, slope float64) {
	const zeroCrossing = 4
	r := 1 / (zeroCrossing + math.Abs(distance))
	return 2*zeroCrossing*r - 1, -2 * zeroCrossing * r * r
}

// computeRequiredRate returns the fraction of the remaining days needed to take volume, mapped to [−1, 1], and its
// derivative. It saturates outside that range, to distinguish a barely inactive bound from one that can be active.
func computeRequiredRate(volume, inverseRemainingDays float64) (value, slope float64) {
	const limit = 1.25
	value = 2*volume*inverseRemainingDays - 1
	if math.Abs(value) > limit {
		return math.Copysign(limit, value), 0
	}
	return value, 2 * inverseRemainingDays
}

// computeGates runs the forward pass for day k and sets w.gates.
func (w *networkWorkspace) computeGates(k int, z, cumulative []float64) {
	x := w.x
	slopes := w.slopes
	dayCount := len(w.days)
	remainingDays := float64(dayCount - k)
	final := w.bounds[dayCount]
	feasible := w.bounds[k]
	expiry, _ := computeProximity(remainingDays - 1)
	time := 2*(float64(k)+0.5)/float64(dayCount) - 1
	breakEven := clamp(w.days[k].computeBreakEven(), -extremeScore, extremeScore) / 3
	for i, cumulative := range cumulative {
		x[inputScore][i] = z[i] / 3
		x[inputTime][i] = time
		x[inputExpiry][i] = expiry
		x[inputBreakEven][i] = breakEven
		minRate, dMinRate := computeRequiredRate(final.Lo-cumulative, 1/remainingDays)
		maxRate, dMaxRate := computeRequiredRate(final.Hi-cumulative, 1/remainingDays)
		lowerProximity, dLowerProximity := computeProximity(cumulative - feasible.Lo)
		upperProximity, dUpperProximity := computeProximity(feasible.Hi - cumulative)
		x[inputMinRate][i], slopes[inputMinRate][i] = minRate, -dMinRate
		x[inputMaxRate][i], slopes[inputMaxRate][i] = maxRate, -dMaxRate
		x[inputLowerBound][i], slopes[inputLowerBound][i] = lowerProximity, dLowerProximity
		x[inputUpperBound][i], slopes[inputUpperBound][i] = upperProximity, -dUpperProximity
	}
	y := w.pass.Forward(w.alpha, x)
	inverseWidth := 1 / w.width
	// Far out of the money few paths give a gradient to the thresholds, so they start near the break-even z-score.
	// That excludes a minimum total, which can make a negative payoff optimal: such distant thresholds would not learn it.
	offset := 0.0
	if final.Lo == 0 {
		offset = clamp(w.days[k].computeBreakEven()-1, 0, extremeScore)
	}
	for i, z := range z {
		z -= offset
		w.gates[outputLow][i] = (outputScale*y[outputLow][i] - stepSeparation/2 - z) * inverseWidth
		w.gates[outputHigh][i] = (outputScale*y[outputHigh][i] + stepSeparation/2 - z) * inverseWidth
		w.gates[outputMixture][i] = outputScale * y[outputMixture][i]
	}
	for _, gate := range w.gates {
		for i, x := range gate {
			gate[i] = clamp(x, -60, 60) // keeps subnormal numbers out of the gradient
		}
		vec.Exp(gate, gate)
		for i, odds := range gate {
			gate[i] = 1 / (1 + odds)
		}
	}
}

func (w *networkWorkspace) computeFraction(i int) float64 {
	return w.gates[outputHigh][i] + w.gates[outputMixture][i]*(w.gates[outputLow][i]-w.gates[outputHigh][i])
}

func (n *networkPolicy) newRule() decisionRule {
	w := n.newWorkspace()
	return func(k int, z, cumulative, next []float64) {
		w.computeGates(k, z, cumulative)
		for i, cumulative := range cumulative {
			lower, upper := n.bounds.getNextRange(k, cumulative)
			next[i] = lower + w.computeFraction(i)*(upper-lower)
		}
	}
}

// newAdjoint returns an adjoint that repeats the forward pass, which is faster than storing every day's activations.
func (n *networkPolicy) newAdjoint() adjoint {
	w := n.newWorkspace()
	dOutput := sim.NewBatch(outputCount, batchSize)
	dInput := sim.NewBatch(inputCount, batchSize)
	return func(k int, z, cumulative, weights, gradient []float64) {
		w.computeGates(k, z, cumulative)
		inverseWidth := 1 / n.width
		for i, cumulative := range cumulative {
			lower, upper := n.bounds.getNextRange(k, cumulative)
			dLower, dUpper := n.bounds.differentiateNextRange(k, cumulative)
			low := w.gates[outputLow][i]
			high := w.gates[outputHigh][i]
			mixture := w.gates[outputMixture][i]
			dFraction := -weights[i] * (upper - lower) * outputScale
			dOutput[outputLow][i] = dFraction * mixture * low * (1 - low) * inverseWidth
			dOutput[outputHigh][i] = dFraction * (1 - mixture) * high * (1 - high) * inverseWidth
			dOutput[outputMixture][i] = dFraction * (low - high) * mixture * (1 - mixture)
			weights[i] *= dLower + w.computeFraction(i)*(dUpper-dLower)
		}
		w.pass.Backward(dOutput, gradient, dInput)
		for j := inputMinRate; j < inputCount; j++ {
			for i, slope := range w.slopes[j] {
				weights[i] += dInput[j][i] * slope
			}
		}
	}
}
