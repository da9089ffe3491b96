package hybrid

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bellmesh/control/mdp"
	"bellmesh/sim"
)

// evaluation is the policy's equation V = rewards + chain·V. It keeps its memory from one mesh to the next.
type evaluation struct {
	chain            mdp.SparseChain
	rewards, elapsed []float64         // per vertex; elapsed is the duration of its row
	charges          []float64         // per vertex: the magnitude of what its row pays for a displacement
	isViolating      []bool            // per vertex: its decision breaks a constraint
	blocks           []mdp.SparseChain // the rows of each batch of vertices
	solver           mdp.SparseSolver
}

// evaluate sets the values to those of the decisions.
func (p *policyIteration) evaluate(ctx context.Context) error {
	err := p.assembleWithoutLoops(ctx)
	if err == nil {
		p.truncateRuns()
		_, err = p.solver.Solve(ctx, &p.chain, p.rewards, p.values, p.chooseReduction())
	}
	if err != nil {
		return err
	}
	if p.Model.IsAverage {
		p.updateGain()
	} else if slices.Max(p.values) > -100*p.stoppingValue {
		return errUnbounded
	}
	for vertex, value := range p.values {
		p.values[vertex] = max(value, p.stopActionValue)
	}
	return nil
}

// truncateRuns makes the chain end at the rate p.truncationRate, with the present values as its payoff. That keeps the solution
// of the Bellman equation. Without it, one cycle in a greedy policy would take all that lead there to the stopping value.
func (p *policyIteration) truncateRuns() {
	for vertex := 0; vertex < len(p.values) && p.truncationRate > 0; vertex++ {
		survival := 1 / (1 + p.truncationRate*p.elapsed[vertex])
		p.rewards[vertex] += (1 - survival) * p.chain.Multiply(vertex, p.values)
		_, weights := p.chain.Entries(vertex)
		floats.Scale(survival, weights)
	}
}

// chooseReduction returns the factor by which an evaluation reduces the residual. A residual adds up over the steps of a run,
// and without a discount a cycle would preserve any value that an error has made too high.
func (p *policyIteration) chooseReduction() float64 {
	const least, most = 1e-7, 3e-3
	if !math.IsInf(p.stoppingValue, -1) {
		return least
	}
	stepRate := 0.0 // the mean number of steps per unit time
	for _, duration := range p.elapsed {
		if duration > 0 {
			stepRate += 1 / duration / float64(len(p.elapsed))
		}
	}
	return min(max(0.1*max(p.Model.Discount, 1/p.Model.Limit)/stepRate, least), most)
}

var errUnbounded = errors.New("the value grows without bound, since runs can earn for ever; give a discount or a horizon, or set average = true")

// updateGain makes the values 0 at the first start. Under the extra discount β, a gain that is too low by g adds g/β to them.
func (p *policyIteration) updateGain() {
	var level float64
	p.visitStencils(sim.BatchOf(p.Model.Starts[0]), func(s *stencils, j, _ int) {
		level = s.interpolate(j, p.values)
		if s.isInfeasible(j) {
			level = p.values[floats.MaxIdx(p.margins)]
		}
	})
	p.gain += p.extraDiscount * level
	for vertex := range p.values {
		if p.values[vertex] -= level; p.isViolating[vertex] { // its value has no meaning
			p.values[vertex] = 0
		}
	}
}
