package bounds

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// chain is the Markov chain of an MDP under one policy, with the matrix P^π. It has buffers, so it is not safe to use concurrently.
type chain struct {
	*MDP
	policy              Policy
	restricted, product []float64
}

func (m *MDP) newChain(policy Policy) *chain { return &chain{m, policy, m.newVector(), m.newVector()} }

func (c *chain) collectRewards() []float64 {
	r := c.newVector()
	for x, u := range c.policy {
		r[x] = c.actions[u].Reward[x]
	}
	return r
}

// computeExpectation writes P^π v.
func (c *chain) computeExpectation(v, out []float64) {
	for u, a := range c.actions {
		a.Kernel.Expect(v, c.product)
		for x, chosen := range c.policy {
			if chosen == u {
				out[x] = c.product[x]
			}
		}
	}
}

// advanceDistribution writes μP^π.
func (c *chain) advanceDistribution(mu, out []float64) {
	clear(out)
	for u, a := range c.actions {
		for x, chosen := range c.policy {
			c.restricted[x] = 0
			if chosen == u {
				c.restricted[x] = mu[x]
			}
		}
		a.Kernel.Advance(c.restricted, c.product)
		floats.Add(out, c.product)
	}
}

// computeNextDistribution returns μP^π.
func (c *chain) computeNextDistribution(mu []float64) []float64 {
	out := c.newVector()
	c.advanceDistribution(mu, out)
	return out
}

// computeOccupancy returns the discounted occupancy measure (1 − γ) μ (I − γP^π)⁻¹.
func (c *chain) computeOccupancy(ctx context.Context, mu []float64) []float64 {
	return c.applyResolvent(ctx, c.advanceDistribution, floats.ScaleTo(c.newVector(), 1-c.gamma, mu))
}

// applyResolvent returns Σ γᵏ Aᵏ b = (I − γA)⁻¹ b, where A is [chain.computeExpectation] or [chain.advanceDistribution]. If ctx is cancelled it returns
// a partial sum, and the caller must report the error.
func (c *chain) applyResolvent(ctx context.Context, apply func(v, out []float64), b []float64) []float64 {
	sum := slices.Clone(b)
	term := slices.Clone(b)
	scratch := c.newVector()
	for discount := c.gamma; discount > 0x1p-53 && ctx.Err() == nil; discount *= c.gamma {
		apply(term, scratch)
		term, scratch = scratch, term
		flushSubnormals(term)
		floats.AddScaled(sum, discount, term)
	}
	return sum
}

// flushSubnormals zeroes the entries that are about to become subnormal, on which processors are slow.
func flushSubnormals(v []float64) {
	for x, e := range v {
		if math.Abs(e) < 1e-290 {
			v[x] = 0
		}
	}
}

// averageDistributions returns the equally weighted mixture of two distributions.
func averageDistributions(a, b []float64) []float64 {
	mix := floats.AddTo(make([]float64, len(a)), a, b)
	floats.Scale(0.5, mix)
	return mix
}
