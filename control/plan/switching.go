package plan

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"bellmesh/sim"
)

const maxElites = 6

// switchingOptimizer is a random local search over switching times, on the true dynamics. It does not use the
// value function, so it removes the effects of that function's error: chatter, and mistimed switches.
//
// It keeps the best run of each duration, since a short run with a poor final state is often
// fewer mutations from the optimum than a long one with a good final state.
type switchingOptimizer struct {
	*variantSimulator
	planner *Planner
	mutator mutator
	elites  []elite // best first
}

// elite is a run that is the best of its duration.
type elite struct {
	sequence controlSequence
	periods  int
	reward   float64
	run      *sim.Run // nil until needed
}

// dominates reports whether e has more reward than other, or as much with no more switches.
func (e *elite) dominates(other *elite) bool {
	rounding := 1e-12 * math.Abs(other.reward)
	return e.reward > other.reward+rounding || e.reward >= other.reward-rounding && len(e.sequence) <= len(other.sequence)
}

// newSwitchingOptimizer returns an optimizer to which a first run has been offered.
func newSwitchingOptimizer(planner *Planner, run *sim.Run) *switchingOptimizer {
	p := &switchingOptimizer{
		variantSimulator: newVariantSimulator(planner, run.Return), planner: planner, mutator: mutator{rand.New(rand.NewPCG(1, 2)), planner.Model.Actions},
	}
	p.addRun(run)
	return p
}

// addRun offers a run to be optimized.
func (p *switchingOptimizer) addRun(run *sim.Run) {
	// Without the value function, it cannot judge the state that a run times out in.
	if run.Outcome == sim.Infeasible || run.Outcome == sim.Timeout {
		return
	}
	periods := run.PeriodCount()
	p.addElite(elite{extractSequence(run, 0, periods), periods, p.model.Sense.Sign() * p.planner.completeReturn(run), run})
}

func (p *switchingOptimizer) addElite(e elite) {
	if i := slices.IndexFunc(p.elites, func(o elite) bool { return o.periods == e.periods }); i >= 0 {
		if !e.dominates(&p.elites[i]) {
			return
		}
		p.elites = slices.Delete(p.elites, i, i+1)
	}
	index := 0
	for index < len(p.elites) && !e.dominates(&p.elites[index]) {
		index++
	}
	p.elites = slices.Insert(p.elites, index, e)
	// A run that is both longer and worse than another is dominated.
	minPeriods := math.MaxInt
	p.elites = slices.DeleteFunc(p.elites, func(o elite) bool {
		minPeriods = min(minPeriods, o.periods)
		return o.periods > minPeriods
	})
	p.elites = p.elites[:min(len(p.elites), maxElites)]
}

// getRun simulates elite i if need be.
func (p *switchingOptimizer) getRun(ctx context.Context, i int, start []float64) (run *sim.Run, err error) {
	e := &p.elites[i]
	if e.run == nil {
		e.run, err = p.model.Simulate(ctx, start, e.sequence.newPolicy(nil))
	}
	return e.run, err
}

// improveRun tries variants of the elites, and returns the best of them if that is no worse than the given run.
func (p *switchingOptimizer) improveRun(ctx context.Context, best *sim.Run, effort Effort) (*sim.Run, error) {
	if len(p.elites) == 0 || best.Outcome == sim.Timeout {
		return best, nil
	}
	start, random := best.States[0], p.mutator.random
	maxSteps := effort.localSearchSteps * 3 / (p.model.Dim() + 1)
	for maxSteps > 0 {
		i := min(random.IntN(len(p.elites)), random.IntN(len(p.elites)))
		parent, err := p.getRun(ctx, i, start)
		if err != nil {
			return nil, err
		}
		// Variants share the run up to a little before one of its switches, which saves replaying that part.
		e := p.elites[i]
		from := 0
		for _, s := range e.sequence[:min(random.IntN(len(e.sequence)), random.IntN(len(e.sequence))+1)] {
			from += s.periods
		}
		from = max(0, min(from, parent.PeriodCount())-1-e.periods/10)
		steps, err := p.evaluateVariants(parent, e.reward, from)
		if err != nil {
			return nil, err
		}
		maxSteps -= steps
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	run, err := p.getRun(ctx, 0, start)
	if err != nil || !p.planner.isBetter(best, run) {
		return run, err
	}
	return best, nil
}

// evaluateVariants simulates variants of a run from a period on, adds the good ones to the elites, and returns the steps taken.
func (p *switchingOptimizer) evaluateVariants(parent *sim.Run, parentReward float64, from int) (steps int, err error) {
	m := p.model
	b := p.trajectories
	periods := parent.PeriodCount()
	tail := extractSequence(parent, from, periods)
	for k := range p.sequences {
		p.sequences[k] = append(p.sequences[k][:0], tail...)
		if k > 0 {
			p.sequences[k] = p.mutator.mutate(p.sequences[k], periods/20)
		}
		b.X.Set(k, parent.States[from])
	}
	b.Restart()
	if steps, err = p.simulate(from, min(m.MaxPeriods(), periods+2+periods/32)); err != nil {
		return 0, err
	}
	head := extractSequence(parent, 0, from)
	discount := math.Exp(-m.Discount * float64(from) * m.Period)
	for k := 1; k < b.Len(); k++ { // trajectory 0 is the parent
		// A variant that terminates differently and worse, as in an early crash, leads nowhere.
		if b.Status[k] != b.Status[0] && b.Return[k] <= b.Return[0] || b.Status[k] == sim.Active {
			continue
		}
		taken := max(1, int(math.Ceil(b.Time[k]/m.Period-1e-9)))
		reward := parentReward + discount*(b.Return[k]-b.Return[0])
		if reward >= p.elites[len(p.elites)-1].reward || len(p.elites) < maxElites {
			p.addElite(elite{sequence: slices.Concat(head, p.sequences[k].truncate(taken)).normalize(), periods: from + taken, reward: reward})
		}
	}
	return max(steps, 1), nil
}
