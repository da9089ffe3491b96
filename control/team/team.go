// Package team learns decentralised policies for Dec-POMDPs from sampled episodes, by RLaR, COMA
// or independent Q-learning, and evaluates them exactly.
package team

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"bellmesh/control/team/dpomdp"
	"bellmesh/internal/par"
	"bellmesh/internal/spell"
	"bellmesh/sim"
)

// Values of [Options.Method].
const (
	RLaR      = "rlar"
	COMA      = "coma"
	QLearning = "q-learning"
)

// Methods lists the methods, the default first.
func Methods() []string { return []string{RLaR, COMA, QLearning} }

// Options configure [Learn]. Zero selects the default of every field but Horizon.
type Options struct {
	// Horizon is the number of steps in an episode.
	Horizon int
	Method  string
	// Restarts is the number of independent training runs, and Episodes the length of each.
	Restarts, Episodes int
	// Rehearsal is the number of episodes in RLaR's first phase, which the restarts share.
	Rehearsal int
	Seed      uint64
	Workers   int
	// Checkpoints are increasing episode counts, after which each restart is evaluated.
	Checkpoints []int
	// Progress, if set, receives the completed fraction of the restarts. Calls do not overlap.
	Progress func(fraction float64)
}

// Result is the best of the restarts. Its values have the file's sign convention: for costs, lower is better.
type Result struct {
	// Options are those that were used, with the defaults filled in.
	Options Options
	// Value is the exact expected sum of the discounted rewards, or costs, under the policies.
	Value float64
	// Policies has a tree for each agent.
	Policies []*Tree
	// Values are those of all restarts, the best first.
	Values []float64
	// Curves has each restart's checkpoints.
	Curves [][]Checkpoint
}

// Checkpoint is a measurement during training.
type Checkpoint struct {
	// Value is the exact value of the greedy policies.
	Value float64
	// Variance is measured for COMA only.
	Variance Variance
}

// CountHits returns the number of restarts that attained value, up to rounding.
func (r *Result) CountHits(value float64) (n int) {
	for _, v := range r.Values {
		if math.Abs(v-value) <= 1e-9*max(math.Abs(v), math.Abs(value)) {
			n++
		}
	}
	return n
}

// Median is the value of the middle restart, or the better of two.
func (r *Result) Median() float64 { return r.Values[(len(r.Values)-1)/2] }

// learner is one restart of a method.
type learner interface {
	// learnEpisode samples an episode and learns from it. progress is the completed fraction of the training.
	learnEpisode(progress float64)
	// extractPolicies returns the greedy policy of each agent.
	extractPolicies() []policy
}

// Learn trains a team several times, and returns the policies with the best exact value.
// The result does not depend on the number of workers.
func Learn(ctx context.Context, m *dpomdp.Model, o Options) (*Result, error) {
	k := task{m, o.Horizon}
	if err := k.validate(); err != nil {
		return nil, err
	}
	if err := o.resolve(k); err != nil {
		return nil, err
	}
	newLearner := newIndependentQ
	switch o.Method {
	case COMA:
		newLearner = newCOMA
	case RLaR:
		model, err := runRehearsal(ctx, newEnvironment(k, sim.NewRandomStream(o.Seed, 0)), o.Rehearsal)
		if err != nil {
			return nil, err
		}
		newLearner = func(env *environment) learner { return newRLaR(env, model) }
	}
	r := &Result{Options: o, Curves: make([][]Checkpoint, o.Restarts)}
	var (
		lock        sync.Mutex
		best        *evaluation
		bestRestart int
	)
	err := par.TryFor(ctx, o.Workers, o.Restarts, func(_, restart int) error {
		env := newEnvironment(k, sim.NewRandomStream(o.Seed, uint64(1+restart)))
		e, curve, err := o.trainRestart(ctx, env, newLearner(env))
		if err != nil {
			return err
		}
		lock.Lock()
		defer lock.Unlock()
		if best == nil || e.value > best.value || e.value == best.value && restart < bestRestart {
			best, bestRestart = e, restart
		}
		r.Curves[restart] = curve
		r.Values = append(r.Values, k.convertSign(e.value))
		if o.Progress != nil {
			o.Progress(float64(len(r.Values)) / float64(o.Restarts))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(r.Values, func(a, b float64) int { return cmp.Compare(k.convertSign(b), k.convertSign(a)) })
	r.Value = r.Values[0]
	for i := range m.Agents {
		r.Policies = append(r.Policies, best.buildTree(i, 0))
	}
	return r, nil
}

// convertSign converts a sum of rewards to the file's sign convention, and back.
func (k task) convertSign(value float64) float64 {
	if k.Costs {
		return 0 - value // unlike −value, never −0
	}
	return value
}

// resolve validates the options and fills in the defaults.
func (o *Options) resolve(k task) error {
	o.Method = cmp.Or(o.Method, RLaR)
	if !slices.Contains(Methods(), o.Method) {
		return fmt.Errorf("unknown method %q%s", o.Method, spell.FormatHint(o.Method, Methods()))
	}
	for _, c := range []struct {
		name         string
		value, limit int
	}{{"restarts", o.Restarts, 100_000}, {"episodes", o.Episodes, 1e9}, {"rehearsal episodes", o.Rehearsal, 1e9}, {"workers", o.Workers, 1024}} {
		if c.value < 0 || c.value > c.limit {
			return fmt.Errorf("the number of %s is %d, expected 1 to %d", c.name, c.value, c.limit)
		}
	}
	o.Episodes = cmp.Or(o.Episodes, 50_000*len(k.Agents))
	if o.Method == RLaR {
		o.Restarts = cmp.Or(o.Restarts, 128)
		o.Rehearsal = cmp.Or(o.Rehearsal, 1_000_000)
	} else if o.Rehearsal > 0 {
		return fmt.Errorf("the number of rehearsal episodes is %d, but only %s has a rehearsal, not %s", o.Rehearsal, RLaR, o.Method)
	}
	o.Restarts = cmp.Or(o.Restarts, 16)
	return nil
}

// trainRestart runs one restart.
func (o *Options) trainRestart(ctx context.Context, env *environment, l learner) (_ *evaluation, curve []Checkpoint, err error) {
	for done := 1; done <= o.Episodes; done++ {
		if done%64 == 0 && ctx.Err() != nil {
			return nil, nil, ctx.Err()
		}
		l.learnEpisode(float64(done-1) / float64(o.Episodes))
		if len(curve) < len(o.Checkpoints) && done >= o.Checkpoints[len(curve)] {
			checkpoint, err := measureCheckpoint(ctx, env, l)
			if err != nil {
				return nil, nil, err
			}
			curve = append(curve, checkpoint)
		}
	}
	e, err := env.evaluatePolicies(ctx, l.extractPolicies())
	return e, curve, err
}

func measureCheckpoint(ctx context.Context, env *environment, l learner) (checkpoint Checkpoint, err error) {
	e, err := env.evaluatePolicies(ctx, l.extractPolicies())
	if err != nil {
		return checkpoint, err
	}
	checkpoint.Value = env.convertSign(e.value)
	if c, ok := l.(*coma); ok {
		checkpoint.Variance = c.measureVariance(2000)
	}
	return checkpoint, nil
}
