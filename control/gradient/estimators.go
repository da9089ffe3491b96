package gradient

import "slices"

// newTangent returns the derivative of the inputs with respect to a parameter, given the state's derivative z.
func (c *chain) newTangent(offset node, z []node) map[node]node {
	d := newDirection(c.x.current, z)
	d[offset] = c.Const(1)
	return d
}

// addTangentRegisters adds the registers Z = ∂X/∂α, and returns their current and next values.
func (c *chain) addTangentRegisters(offset node) (z, next []node) {
	v := c.addRegisters(&c.forward, c.Differentiate(offset, c.start...)...)
	next = c.DifferentiateAlong(c.newTangent(offset, v.current), c.next...)
	v.setNext(next...)
	return v.current, next
}

// computeTotalPayoff returns the payoff of a whole path.
func (c *chain) computeTotalPayoff() node {
	return c.Add(c.substituteTime(c.finalTime, c.payoff), c.addAccumulator(&c.forward, c.computeStepPayoff()))
}

// buildPathwise implements (40): ∇r(X_T)·Z_T.
func (c *chain) buildPathwise() {
	c.results.payoff = c.computeTotalPayoff()
	for _, offset := range c.offsets {
		z, _ := c.addTangentRegisters(offset)
		rates := c.DifferentiateAlong(c.newTangent(offset, z), c.substituteTime(c.finalTime, c.payoff), c.computeStepPayoff())
		c.results.estimates = append(c.results.estimates, c.Add(rates[0], c.addAccumulator(&c.forward, rates[1])))
	}
}

// addPerturbedPath adds a copy of the path with the same noise and one parameter shifted by delta. It returns that
// path's state and payoff.
func (c *chain) addPerturbedPath(offset node, delta float64) (x []node, payoff node) {
	substitution := map[node]node{offset: c.Add(offset, c.Const(delta))}
	perturbed := c.addRegisters(&c.forward, c.Substitute(substitution, c.start...)...)
	for i, x := range c.x.current {
		substitution[x] = perturbed.current[i]
	}
	perturbed.setNext(c.Substitute(substitution, c.next...)...)
	parts := c.Substitute(substitution, c.substituteTime(c.finalTime, c.payoff), c.computeStepPayoff())
	return perturbed.current, c.Add(parts[0], c.addAccumulator(&c.forward, parts[1]))
}

// buildResimulation implements the central difference with the half-width widths[k] for parameter k.
func (c *chain) buildResimulation(widths []float64) {
	c.results.payoff = c.computeTotalPayoff()
	for k, offset := range c.offsets {
		_, upper := c.addPerturbedPath(offset, widths[k])
		_, lower := c.addPerturbedPath(offset, -widths[k])
		c.results.estimates = append(c.results.estimates, c.Scale(c.Sub(upper, lower), 0.5/widths[k]))
	}
}

// addWeightedEstimate adds a parameter's estimate r(X_T)H + ∂r/∂α. H and extraVariates have mean 0, and serve as
// control variates.
func (c *chain) addWeightedEstimate(offset, h node, extraVariates ...node) {
	r := &c.results
	payoff := c.substituteTime(c.finalTime, c.payoff)
	r.payoff = c.Mul(c.weight, payoff)
	r.estimates = append(r.estimates, c.Mul(c.weight, c.Add(c.Mul(payoff, h), c.Differentiate(offset, payoff)[0])))
	r.controlVariates = append(r.controlVariates, c.scaleVector(c.weight, append(extraVariates, h)))
}

// computeBaseline returns the terminal payoff evaluated at the current state. Each step's term of H has conditional
// mean 0, so its product with the baseline is a control variate.
func (c *chain) computeBaseline() node {
	return c.FiniteOrZero(c.substituteTime(c.finalTime, c.payoff))
}

// addStepWeightedEstimate is [chain.addWeightedEstimate] for an H that is the sum of term over the steps.
func (c *chain) addStepWeightedEstimate(offset, term node) {
	c.addWeightedEstimate(offset, c.addAccumulator(&c.forward, term), c.addAccumulator(&c.forward, c.Mul(c.computeBaseline(), term)))
}

// buildLikelihood implements (41): H = ∫ (σ⁻¹∂f/∂α)·dW.
func (c *chain) buildLikelihood() {
	integrateByParts := c.newPartsIntegrator()
	for _, offset := range c.offsets {
		c.addStepWeightedEstimate(offset, integrateByParts(c.Differentiate(offset, c.next...)))
	}
}

// computeStepFraction returns 1 over the number of remaining steps, including the current one.
func (c *chain) computeStepFraction() node {
	return c.Div(c.Const(1), c.Sub(c.stepCountNode, c.stepIndex))
}

// buildMartingale implements (45). With its two integrals exchanged, H = ∫ (σ⁻¹R/(T − t))·dW, where R is the part of
// Z that H has not yet compensated. R follows Z's equation and reaches 0 at T, and needs no Y⁻¹.
func (c *chain) buildMartingale() {
	integrateByParts := c.newPartsIntegrator()
	fraction := c.computeStepFraction()
	for _, offset := range c.offsets {
		remainder := c.addRegisters(&c.forward, c.Differentiate(offset, c.start...)...)
		propagated := c.DifferentiateAlong(c.newTangent(offset, remainder.current), c.next...)
		remainder.setNext(c.scaleVector(c.Sub(c.Const(1), fraction), propagated)...)
		c.addStepWeightedEstimate(offset, c.Mul(fraction, integrateByParts(propagated)))
	}
}

// buildAdjoint implements Theorem 10: H = ∫ (∂f/∂α·p + ½ ∂(σσ′)/∂α : Q) dt, where r(X_T)p and r(X_T)Q have the
// conditional means ∇V and ∇²V.
func (c *chain) buildAdjoint() {
	weights := c.addAdjointSweep(c.Const(1))
	baselineWeights := c.addAdjointSweep(c.computeBaseline())
	for k, offset := range c.offsets {
		c.addWeightedEstimate(offset, weights[k], baselineWeights[k])
	}
}

// addAdjointSweep adds the adjoint states p and Q, which are common to all parameters. It returns each parameter's H,
// with every step's term multiplied by factor.
func (c *chain) addAdjointSweep(factor node) (weights []node) {
	dim := len(c.x.current)
	one := c.Const(1)
	integrateByParts := c.newPartsIntegrator()
	p := c.addRegisters(&c.backward, c.newZeroVector(dim)...)
	q := c.addRegisters(&c.backward, c.newZeroVector(dim*dim)...)
	// The integration by parts that takes ∇²V to ∇V goes twice as fast as the one that takes ∇V to V.
	fraction := c.computeStepFraction()
	hessianFraction := c.Div(c.Const(2), c.Add(c.Sub(c.stepCountNode, c.stepIndex), one))
	computeGradientWeight := func(v []node) node { // the weight for ∇V(X′)·v
		return c.Add(c.Mul(c.Mul(factor, fraction), integrateByParts(v)), c.Mul(c.Sub(one, fraction), c.Dot(p.current, v)))
	}
	computeHessianWeight := func(m [][]node) node { // the weight for ∇²V(X′) : m
		var v []node
		for _, row := range m {
			v = append(v, integrateByParts(row))
		}
		return c.Add(c.Mul(hessianFraction, computeGradientWeight(v)), c.Mul(c.Sub(one, hessianFraction), c.Dot(q.current, slices.Concat(m...))))
	}
	a := c.computeJacobian(c.next...)
	var gradient, hessian []node // the weights for the entries of ∇V(X′) and ∇²V(X′)
	for i := range dim {
		p.registers[i].next = computeGradientWeight(a[i])
		gradient = append(gradient, computeGradientWeight(c.newUnitVector(i)))
		for j := range dim {
			hessian = append(hessian, computeHessianWeight(buildMatrix(dim, func(k, l int) node { return c.Mul(c.newUnitVector(i)[k], c.newUnitVector(j)[l]) })))
			if j < i {
				q.registers[i*dim+j].next = q.registers[j*dim+i].next
				continue
			}
			outer := buildMatrix(dim, func(k, l int) node { return c.Mul(a[i][k], a[j][l]) })
			q.registers[i*dim+j].next = c.Add(computeGradientWeight(c.Differentiate(c.x.current[j], a[i]...)), computeHessianWeight(outer))
		}
	}
	noiselessNext := c.Substitute(newDirection(c.xi, c.newZeroVector(len(c.xi))), c.next...)
	for _, offset := range c.offsets {
		covarianceDerivative := buildMatrix(dim, func(i, j int) node {
			return c.Dot(c.Differentiate(offset, gatherEntries(c.noiseJacobian, i)...), gatherEntries(c.noiseJacobian, j))
		})
		term := c.Add(c.Dot(c.Differentiate(offset, noiselessNext...), gradient), c.Dot(slices.Concat(covarianceDerivative...), hessian))
		weights = append(weights, c.Add(c.addAccumulator(&c.backward, term), c.Dot(c.Differentiate(offset, c.start...), p.current)))
	}
	return weights
}
