package approx

import (
	"context"
	"math"
	"math/rand/v2"

	"bellmesh/internal/par"
	"bellmesh/sim"
)

// The mixture μ from which a [pointSampler] draws. The remaining points follow trajectories from the usual box.
const (
	uniformFraction = 0.15 // uniform over the box; it includes goalFraction if there is no goal
	goalFraction    = 0.3  // on trajectories of at most maxGoalSteps that start around a goal
	maxGoalSteps    = 40
	// explorationRate is the probability that a trajectory takes a random action instead of the greedy one.
	explorationRate = 0.03
)

// pointSampler draws the points of a fit where its error affects the greedy policy. Uniform points miss a small
// goal in four or more dimensions, and rarely fall in a spurious maximum of the fit, where that policy would stall.
//
// A point is the current state of a trajectory, and its successor is already in the table.
type pointSampler struct {
	model          *sim.Model
	random         *rand.Rand
	box, usualBox  sim.Box
	goalBoxes      []sim.Box
	maxUsualSteps  int
	remainingSteps []int // per point, until its trajectory restarts
	// One of each per worker.
	buffers   []*sim.Transitions
	observers []sim.Observer
}

// newPointSampler returns a sampler and its first points.
func newPointSampler(c cubature, layout transitionLayout, pointCount, workers int, random *rand.Rand) (*pointSampler, sim.Batch) {
	m := c.model
	p := &pointSampler{
		model: m, random: random, box: m.Box(), usualBox: m.UsualBox(), goalBoxes: listGoalBoxes(m),
		maxUsualSteps: int(min(2*computeHorizon(&m.Spec)/layout.timeStep, resampledIterations)) + 1, remainingSteps: make([]int, pointCount),
	}
	n := layout.pointsPerChunk() * layout.transitionsPerPoint()
	for range par.ResolveWorkerCount(workers) {
		p.buffers = append(p.buffers, m.NewTransitions(n))
		p.observers = append(p.observers, c.newObserver(n, 0, 0))
	}
	x := sim.NewBatch(m.Dim(), pointCount)
	for k := range pointCount {
		p.restartTrajectory(x, k)
	}
	return p, x
}

// listGoalBoxes returns the bounding box of each nonempty goal.
func listGoalBoxes(m *sim.Model) (boxes []sim.Box) {
	for r, region := range m.Regions {
		if bounds := m.RegionBounds(r); region.Outcome == sim.Goal && bounds != nil {
			boxes = append(boxes, bounds)
		}
	}
	return boxes
}

// restartTrajectory draws point k from its component of the mixture, and the length of its trajectory.
func (p *pointSampler) restartTrajectory(x sim.Batch, k int) {
	box, maxSteps := p.box, 1
	switch fraction := float64(k) / float64(x.Len()); {
	case fraction >= uniformFraction+goalFraction:
		box, maxSteps = p.usualBox, p.maxUsualSteps
	case fraction >= uniformFraction && len(p.goalBoxes) > 0:
		box, maxSteps = p.sampleGoalNeighborhood(), maxGoalSteps
	}
	for i, side := range box {
		x[i][k] = p.model.States[i].Project(side.Lo + p.random.Float64()*side.Width())
	}
	p.remainingSteps[k] = p.random.IntN(maxSteps)
}

// sampleGoalNeighborhood returns a box centered on a random goal, of a log-uniform size between the goal's and the domain's.
func (p *pointSampler) sampleGoalNeighborhood() sim.Box {
	const minWidthFraction = 0.01 // a goal may have no width along an axis
	goal := p.goalBoxes[p.random.IntN(len(p.goalBoxes))]
	exponent := p.random.Float64()
	box := make(sim.Box, len(goal))
	for i, side := range goal {
		rangeWidth := p.box[i].Width()
		radius := rangeWidth / 2 * math.Pow(max(side.Width()/rangeWidth, minWidthFraction), exponent)
		box[i] = sim.Interval{Lo: side.Mid() - radius, Hi: side.Mid() + radius}
	}
	return box
}

// resample advances each of the table's points by one ε-greedy transition, and recomputes the table.
func (p *pointSampler) resample(ctx context.Context, t *table, greedyRows []int) error {
	for k, row := range greedyRows {
		if p.random.Float64() < explorationRate {
			row = k*len(t.actions) + p.random.IntN(len(t.actions))
		}
		transition := row*t.branchCount + p.random.IntN(t.branchCount)
		if p.remainingSteps[k] == 0 || t.discount[transition] == 0 {
			p.restartTrajectory(t.x, k)
			continue
		}
		p.remainingSteps[k]--
		for i, column := range t.x {
			column[k] = t.to[i][transition]
		}
	}
	err := par.ForChunks(ctx, len(p.observers), t.x.Len(), t.pointsPerChunk(), func(worker, from, to int) error {
		return t.observePoints(from, to, p.buffers[worker], p.observers[worker])
	})
	t.replaceInfeasibleRewards(t.valueBounds, t.timeStep)
	return err
}
