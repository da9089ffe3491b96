package learn

import (
	"context"
	"math"
	"math/rand/v2"

	"bellmesh/internal/par"
	"bellmesh/sim"
)

const (
	// batchSize is the number of transitions observed together.
	batchSize = 512
	// streamCount is the number of random streams. It is fixed, so that results do not depend on the worker count.
	streamCount = 16
	// maxSweepSamples is the maximum number of transitions between two checks of the budget.
	maxSweepSamples = 8 * streamCount * batchSize
)

// sampler is the learner's only access to the environment.
type sampler struct {
	*sim.Spec
	env     sim.Environment
	seed    uint64
	path    uint64 // first stream index that no earlier training has used
	workers int
	streams [streamCount]*sampleStream

	duration float64 // of each transition
	// returnScale bounds the magnitude of any return, as estimated from the transitions so far.
	returnScale float64
	nextRow     int // row at which [sampler.sweepRows] continues
}

// sampleStream is a random stream of transitions, with one worker's buffers.
type sampleStream struct {
	*sim.Transitions
	observer    sim.Observer
	random      *rand.Rand
	returnScale float64
	points      sim.Batch
	stencils    *stencils
}

// effectiveHorizon is the time over which a running reward accumulates.
func (s *sampler) effectiveHorizon() float64 {
	if s.Discount > 0 {
		return 1 / s.Discount
	}
	return s.Limit
}

// failureReward is the finite reward that replaces −∞ at a constraint violation. It is far below any return.
func (s *sampler) failureReward() float64 { return computeFailureReward(s.returnScale) }

func computeFailureReward(returnScale float64) float64 {
	if returnScale == 0 { // no payoff has been observed, so any penalty suffices
		return -1
	}
	return -4 * returnScale
}

// maxReturn keeps sums of rewards within the range of float32.
const maxReturn = 1e30

func (s *sampler) getStream(i int) *sampleStream {
	if s.streams[i] == nil {
		path := s.path + 2*uint64(i)
		s.streams[i] = &sampleStream{
			Transitions: s.NewTransitions(batchSize), observer: s.env.NewObserver(batchSize, s.seed, path),
			random: sim.NewRandomStream(s.seed, path+1), points: sim.NewBatch(len(s.States), batchSize),
		}
	}
	return s.streams[i]
}

// observeTransitions simulates a stream's transitions, and makes their rewards finite.
func (s *sampler) observeTransitions(p *sampleStream) error {
	for k := range p.Duration {
		p.Duration[k] = s.duration
	}
	if err := p.observer(p.Transitions); err != nil {
		return err
	}
	stepsPerHorizon := s.effectiveHorizon() / s.duration
	for k, reward := range p.Reward {
		magnitude := math.Abs(reward)
		if p.Discount[k] > 0 {
			magnitude *= stepsPerHorizon
		}
		switch {
		case reward < -math.MaxFloat64:
			p.Reward[k] = s.failureReward()
		case magnitude > maxReturn:
			p.Reward[k] = reward * (maxReturn / magnitude)
			p.returnScale = maxReturn
		case magnitude > p.returnScale:
			p.returnScale = magnitude
		}
	}
	p.points.Resize(p.Len())
	return nil
}

// distributeBatches splits n transitions into batches and calls work concurrently on each, with a stream resized to
// the batch and the index of its first transition.
func (s *sampler) distributeBatches(ctx context.Context, n int, work func(p *sampleStream, from int) error) error {
	err := par.TryFor(ctx, s.workers, min(streamCount, (n+batchSize-1)/batchSize), func(_, i int) error {
		p := s.getStream(i)
		for from := i * batchSize; from < n && ctx.Err() == nil; from += streamCount * batchSize {
			p.Resize(min(batchSize, n-from))
			if err := work(p, from); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
	for _, p := range s.streams {
		if p != nil {
			s.returnScale = max(s.returnScale, p.returnScale)
		}
	}
	return err
}

// randomizeStart sets the initial state of transition k to a uniformly random point of the box.
func (s *sampler) randomizeStart(p *sampleStream, k int) {
	for i := range s.States {
		r := s.States[i].Range
		p.From[i][k] = r.Lo + p.random.Float64()*r.Width()
	}
}

// sweepRows observes one transition for each of the next rows of g, at most maxSamples, and returns the row range. A
// transition starts at a random point of its vertex's Voronoi cell. All actions of a vertex use the same point, so
// that sampling noise cancels when they are compared. consume is called concurrently, with the row of the stream's
// first transition.
func (s *sampler) sweepRows(ctx context.Context, g *grid, maxSamples int, consume func(p *sampleStream, row int)) (from, to int, err error) {
	from = s.nextRow
	to = min(from+min(maxSamples, maxSweepSamples), g.rowCount())
	s.nextRow = to % g.rowCount()
	return from, to, s.distributeBatches(ctx, to-from, func(p *sampleStream, first int) error {
		first += from
		for i, column := range p.From {
			state := &s.States[i]
			half := g.spacing[i] / 2
			var x float64
			visitRows(first, len(column), len(s.Actions), func(k, vertex, action int) {
				if action == 0 || k == 0 {
					lo, hi := g.positions[i][vertex]-half, g.positions[i][vertex]+half
					if !state.IsPeriodic() {
						lo, hi = max(lo, state.Range.Lo), min(hi, state.Range.Hi)
					}
					x = state.Project(lo + p.random.Float64()*(hi-lo))
				}
				column[k] = x
			})
		}
		visitRows(first, p.Len(), len(s.Actions), func(k, _, action int) { p.U.Set(k, s.Actions[action]) })
		if err := s.observeTransitions(p); err != nil {
			return err
		}
		consume(p, first)
		return nil
	})
}

// visitRows calls visit for n rows starting at first, with the node and the action of each.
func visitRows(first, n, actionCount int, visit func(k, node, action int)) {
	node, action := first/actionCount, first%actionCount
	for k := range n {
		visit(k, node, action)
		action++
		if action == actionCount {
			node++
			action = 0
		}
	}
}

// computeDisplacement returns the displacement of transition k along axis i.
func (s *sampler) computeDisplacement(p *sampleStream, i, k int) float64 {
	return s.States[i].Difference(p.From[i][k], p.To[i][k])
}

// locatePoints computes the stencils of x in the stream's buffer.
func (p *sampleStream) locatePoints(g *grid, x sim.Batch) *stencils {
	if p.stencils == nil {
		p.stencils = g.newStencils(batchSize)
	}
	p.stencils.locatePoints(x)
	return p.stencils
}
