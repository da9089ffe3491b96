package policy

import (
	"context"
	"math/rand/v2"

	"bellmesh/control/fit"
	"bellmesh/sim"
)

// tape records a batch of trajectories step by step. Step t of trajectory k has the index t·batchSize + k.
type tape struct {
	*evaluator
	batchSize   int
	transitions *sim.Transitions // From holds the current states
	observe     sim.Observer
	random      *rand.Rand
	statistics

	from, to               sim.Batch
	action                 []int32
	time, reward, discount []float64
	scores                 sim.Batch // see [evaluator.computeScores]

	passes []*fit.Pass // by step, so that backpropagation needs no second forward pass

	viewHeader sim.Batch
}

// newTape allocates a tape of stepCount steps. It uses the random streams path and path + 1.
func newTape(env sim.Environment, policy *Softmax, batchSize, stepCount int, seed, path uint64) *tape {
	n := batchSize * stepCount
	d := len(policy.spec.States)
	outputs := len(policy.phi)
	return &tape{
		evaluator: policy.newEvaluator(batchSize), batchSize: batchSize, transitions: policy.spec.NewTransitions(batchSize),
		observe: env.NewObserver(batchSize, seed, path), random: sim.NewRandomStream(seed, path+1),
		from: sim.NewBatch(d, n), to: sim.NewBatch(d, n), action: make([]int32, n),
		time: make([]float64, n), reward: make([]float64, n), discount: make([]float64, n),
		scores: sim.NewBatch(outputs, n), passes: newPasses(policy.net, batchSize, stepCount),
	}
}

func newPasses(net *fit.Network, batchSize, stepCount int) []*fit.Pass {
	passes := make([]*fit.Pass, stepCount)
	for t := range passes {
		passes[t] = net.NewPass(batchSize)
	}
	return passes
}

// recordStep observes and records step t of every trajectory, and advances the current states. If explore is set the
// actions are sampled; otherwise the policy is deterministic, and no action or score is recorded.
func (tp *tape) recordStep(ctx context.Context, alpha []float64, t int, duration float64, explore bool) error {
	p := tp.transitions
	lo := t * tp.batchSize
	hi := (t + 1) * tp.batchSize
	tp.pass = tp.passes[t]
	if explore {
		tp.computeProbabilities(alpha, p.From)
		for k := range tp.batchSize {
			a := tp.sampleAction(k, tp.random.Float64())
			tp.action[lo+k] = int32(a)
			p.U.Set(k, tp.spec.Actions[a])
		}
		tp.computeScores(tp.action[lo:hi], tp.getView(tp.scores, lo, hi))
	} else {
		tp.computeControls(alpha, p.From, p.U)
	}
	if err := tp.observeTransitions(duration); err != nil {
		return err
	}
	tp.getView(tp.from, lo, hi).CopyFrom(p.From)
	tp.getView(tp.to, lo, hi).CopyFrom(p.To)
	copy(tp.time[lo:], p.Time)
	copy(tp.reward[lo:], p.Reward)
	copy(tp.discount[lo:], p.Discount)
	p.From.CopyFrom(p.To)
	return ctx.Err()
}

// weightScore replaces the score of transition n by the derivative in y of advantage · log π(u) + barrier · meanₐ log
// π(a). Unlike that of an entropy bonus, the barrier's gradient does not vanish for a very improbable action, so an
// initially bad action can recover.
func (tp *tape) weightScore(n int, advantage, barrier float64) {
	for j, score := range tp.scores {
		score[n] = advantage*score[n] + barrier*(score[n]+tp.meanFeatures[j]-tp.phi[j][tp.action[n]])
	}
}

// observeTransitions simulates the current states and controls for duration.
func (tp *tape) observeTransitions(duration float64) error {
	for k := range tp.transitions.Duration {
		tp.transitions.Duration[k] = duration
	}
	tp.sampleCount += tp.batchSize
	return tp.observe(tp.transitions)
}

// getView is [sim.Batch.View] with a reused header. The result is valid until the next call.
func (tp *tape) getView(b sim.Batch, from, to int) sim.Batch {
	tp.viewHeader = b.View(from, to, tp.viewHeader)
	return tp.viewHeader
}

// randomizeState moves trajectory k to a uniformly random point of box.
func (tp *tape) randomizeState(k int, box sim.Box) {
	for i, interval := range box {
		tp.transitions.From[i][k] = sampleUniform(interval, tp.random)
	}
}

// statistics accumulates counters of the simulated trajectories.
type statistics struct {
	sampleCount      int
	episodeCount     int     // terminated trajectories
	earlyExitCount   int     // trajectories that ended before the horizon
	infeasibleCount  int     // infeasible trajectories
	targetCount      int     // critic targets
	targetSumSquares float64 // sum of the squared targets
	errorSumSquares  float64 // sum of the critic's squared errors
}

func (s *statistics) add(other statistics) {
	s.sampleCount += other.sampleCount
	s.episodeCount += other.episodeCount
	s.earlyExitCount += other.earlyExitCount
	s.infeasibleCount += other.infeasibleCount
	s.targetCount += other.targetCount
	s.targetSumSquares += other.targetSumSquares
	s.errorSumSquares += other.errorSumSquares
}
