package approx

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/floats"

	"bellmesh/control/trained"
	"bellmesh/sim"
)

// scorer returns the Q-value or advantage of each action at each point, laid out as a table's rows. It reuses the returned slice.
type scorer func(x sim.Batch) ([]float64, error)

// newPolicy returns the greedy policy (25). It does not use the model if the estimate has advantages.
func (e *estimate) newPolicy(spec *sim.Spec, model cubature) sim.Policy {
	maxPoints := max(4, 128/len(e.actions))
	pool := sync.Pool{New: func() any {
		g := &greedyWorkspace{spec: spec, actions: e.actions}
		if e.advantages != nil {
			g.score = e.newAdvantageScorer(maxPoints)
		} else {
			g.score = e.newLookaheadScorer(model, maxPoints)
		}
		return g
	}}
	return sim.Policy(func(x, u sim.Batch) error {
		g := pool.Get().(*greedyWorkspace)
		defer pool.Put(g)
		for from := 0; from < x.Len(); from += maxPoints {
			g.x = x.View(from, min(from+maxPoints, x.Len()), g.x)
			scores, err := g.score(g.x)
			if err != nil {
				return err
			}
			for k := range g.x.Len() {
				u.Set(from+k, g.chooseAction(k, scores[k*len(e.actions):][:len(e.actions)]))
			}
		}
		return nil
	}).IsolateFailures()
}

// greedyWorkspace holds one goroutine's buffers for the greedy policy.
type greedyWorkspace struct {
	spec    *sim.Spec
	actions [][]float64
	score   scorer
	x       sim.Batch
	point   []float64
}

// chooseAction returns the admissible action with the best score at point k, or else any admissible control.
func (g *greedyWorkspace) chooseAction(k int, scores []float64) []float64 {
	g.point = g.x.Point(k, g.point)
	for range scores {
		a := floats.MaxIdx(scores)
		if g.spec.IsAdmissible(g.point, g.actions[a]) {
			return g.actions[a]
		}
		scores[a] = math.Inf(-1)
	}
	return trained.FindFallbackControl(g.spec, g.point)
}

// newLookaheadScorer returns a scorer of up to n points by a backup through the model.
func (e *estimate) newLookaheadScorer(c cubature, n int) scorer {
	layout := transitionLayout{e.actions, c.branchCount(), e.timeStep}
	p := c.model.NewTransitions(n * layout.transitionsPerPoint())
	observe := c.newObserver(n*layout.transitionsPerPoint(), 0, 0)
	returns := make([]float64, p.Len())
	scores := make([]float64, n*len(e.actions))
	return func(x sim.Batch) ([]float64, error) {
		layout.fillInputs(x, p)
		if err := observe(p); err != nil {
			return nil, err
		}
		o := getOutcomes(p)
		o.replaceInfeasibleRewards(e.valueBounds, e.timeStep)
		e.value.evaluate(o.to, returns[:p.Len()])
		o.convertToReturns(returns)
		o.computeQValues(returns, layout.branchCount, e.terminalBonus, scores[:x.Len()*len(e.actions)])
		return scores, nil
	}
}

// newAdvantageScorer returns a scorer of up to n points by the fitted advantages.
func (e *estimate) newAdvantageScorer(n int) scorer {
	values := make([]float64, n)
	scores := make([]float64, n*len(e.actions))
	return func(x sim.Batch) ([]float64, error) {
		for a, f := range e.advantages {
			f.evaluate(x, values[:x.Len()])
			for k, v := range values[:x.Len()] {
				scores[k*len(e.actions)+a] = v
			}
		}
		return scores, nil
	}
}
