package swing

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bellmesh/internal/par"
)

// truncationStdDevs is the number of standard deviations that the tree's nodes and branches cover on each side.
const truncationStdDevs = 5.5

// solveTree is the forest-of-trees method: backward induction on a recombining price tree for each volume level.
func (p *problem) solveTree(ctx context.Context) (policy, float64, error) {
	// The daily and total bounds give at most two levels per daily range, so only stock bounds cause subsampling.
	levels := p.bounds.computeLevels(func(width float64) float64 { return max(512, 3*width) })
	policy := newThresholdPolicy(p.bounds, levels)
	pool := par.NewPool(p.Workers)
	defer pool.Close()
	scratch := make([]matrixBuffer, par.ResolveWorkerCount(p.Workers))
	var values, continuation, nextValues matrixBuffer
	for k, d := range slices.Backward(p.days) {
		s := newStage(p.bounds, levels, k)
		nodes := p.buildNodes(k)
		values.reshape(nodes.count, len(s.before))
		continuation.reshape(nodes.count, len(s.after))
		clear(continuation.data)
		targetIndices := make([]int, nodes.count)
		if err := pool.For(ctx, nodes.count, func(worker, i int) {
			z := nodes.at(i)
			probabilities := &scratch[worker]
			if k+1 < len(p.days) {
				first := computeBranchProbabilities(probabilities, p.buildNodes(k+1), d.correlation*z, d.shockScale, p.days[k+1].logStdDev)
				for j, probability := range probabilities.data {
					floats.AddScaled(continuation.row(i), probability, nextValues.row(first+j))
				}
			}
			payoff := d.computePayoff(z)
			targetIndices[i] = s.findTarget(payoff, continuation.row(i))
			s.backUpValues(values.row(i), payoff, continuation.row(i), targetIndices[i])
		}); err != nil {
			return nil, 0, err
		}
		computeThresholds(policy.thresholds[policy.offsets[k]:policy.offsets[k+1]], d, nodes, targetIndices, s.after, &continuation)
		values, nextValues = nextValues, values
	}
	return policy, nextValues.data[0], nil
}

// computeThresholds writes, for each cell between levels, the z-score at which its marginal value crosses 0,
// interpolated between two nodes.
func computeThresholds(thresholds []float64, d marketDay, nodes scoreGrid, targetIndices []int, levels []float64, continuation *matrixBuffer) {
	i := 0
	for c := range thresholds {
		for i < nodes.count && targetIndices[i] <= c {
			i++
		}
		computeMarginalValue := func(i int) float64 {
			return d.computePayoff(nodes.at(i))*(levels[c+1]-levels[c]) + continuation.row(i)[c+1] - continuation.row(i)[c]
		}
		switch i {
		case 0:
			thresholds[c] = math.Inf(-1)
		case nodes.count:
			thresholds[c] = math.Inf(1)
		default:
			thresholds[c] = nodes.at(i)
			if below, above := computeMarginalValue(i-1), computeMarginalValue(i); below < 0 && above > 0 {
				thresholds[c] -= nodes.step * above / (above - below)
			}
		}
	}
}

// buildNodes returns the tree's z-scores on day k.
func (p *problem) buildNodes(k int) scoreGrid {
	if k == 0 {
		return scoreGrid{step: 1, count: 1}
	}
	// A kink between two nodes causes an O(step²) error whose sign depends on its position. Shifting the nodes
	// from day to day cancels those errors, and a contract with few days gets more nodes instead. A sum over
	// nodes gives the moments of a normal distribution to 10⁻⁶ if step is at most its standard deviation.
	step := min(math.Sqrt(float64(len(p.days)))/160, 1.0/8, p.days[k-1].shockScale)
	_, shift := math.Modf(float64(k) * math.Phi)
	upper := truncationStdDevs + p.days[k].logStdDev // the price-weighted mean of the z-score is logStdDev
	return scoreGrid{first: -truncationStdDevs - shift*step, step: step, count: int((truncationStdDevs+upper)/step) + 2}
}

// computeBranchProbabilities sets probabilities to those of consecutive nodes under a normal distribution,
// and returns the index of the first node.
func computeBranchProbabilities(probabilities *matrixBuffer, nodes scoreGrid, mean, stdDev, logStdDev float64) (first int) {
	first = nodes.findNearest(mean - truncationStdDevs*stdDev)
	last := nodes.findNearest(mean + (truncationStdDevs+logStdDev*stdDev)*stdDev)
	probabilities.reshape(1, last-first+1)
	// The density ratio of consecutive nodes is a geometric sequence.
	x := (nodes.at(first) - mean) / stdDev
	h := nodes.step / stdDev
	density := 1.0
	ratio := math.Exp(-h * (x + h/2))
	factor := math.Exp(-h * h)
	for j := range probabilities.data {
		probabilities.data[j] = density
		density *= ratio
		ratio *= factor
	}
	floats.Scale(1/floats.Sum(probabilities.data), probabilities.data)
	return first
}
