package gradient

import "slices"

// buildMalliavin implements (42) for the states F that the payoff reads: H = δ(Z′Γ⁻¹DF), with Γ = ⟨DF, DF⟩. With v =
// Γ⁻¹Z, the Skorohod integral is v·δ(DF) − Σᵢ ⟨Dvᵢ, DFᵢ⟩. All terms propagate by the chain rule from step to step, so
// one forward pass suffices and no tape is needed.
func (c *chain) buildMalliavin() {
	dim := len(c.x.current)
	a := c.computeJacobian(c.next...)
	// innerProducts[l] holds ⟨DY, DX_l⟩ for every register Y defined so far.
	innerProducts := make([]map[node]node, dim)
	// propagateInnerProducts returns ⟨DY′, DX′_l⟩ for each l, where Y′ are the next values of some registers.
	propagateInnerProducts := func(next []node) (columns [][]node) {
		var past, present [][]node
		for m := range dim {
			past = append(past, c.DifferentiateAlong(innerProducts[m], next...))
		}
		for _, xi := range c.xi {
			present = append(present, c.Differentiate(xi, next...))
		}
		columns = make([][]node, dim)
		for l := range dim {
			for y := range next {
				pastTerm := c.Dot(gatherEntries(past, y), gatherEntries(a, l))
				presentTerm := c.Dot(gatherEntries(present, y), gatherEntries(c.noiseJacobian, l))
				columns[l] = append(columns[l], c.Add(pastTerm, presentTerm))
			}
		}
		return columns
	}

	triangle := c.addRegisters(&c.forward, c.newZeroVector(dim*(dim+1)/2)...)
	gamma := buildMatrix(dim, func(i, j int) node { return triangle.current[max(i, j)*(max(i, j)+1)/2+min(i, j)] })
	for l := range dim {
		innerProducts[l] = newDirection(c.x.current, gamma[l])
	}
	var next []node
	for l, column := range propagateInnerProducts(c.next) {
		next = append(next, column[:l+1]...)
	}
	triangle.setNext(next...)

	// δ(DX′) = A δ(DX) + √h σξ − ∇²X′ : Γ
	skorohod := c.addRegisters(&c.forward, c.newZeroVector(dim)...)
	nextSkorohod := c.DifferentiateAlong(newDirection(slices.Concat(c.x.current, c.xi), slices.Concat(skorohod.current, c.xi)), c.next...)
	for m := range dim {
		nextSkorohod = c.addVectors(nextSkorohod, c.scaleVector(c.Const(-1), c.DifferentiateAlong(innerProducts[m], a[m]...)))
	}
	skorohod.setNext(nextSkorohod...)

	current := slices.Clone(triangle.current)
	tangents := [][]node{}
	for _, offset := range c.offsets {
		z, nextZ := c.addTangentRegisters(offset)
		current = append(current, z...)
		next = append(next, nextZ...)
		tangents = append(tangents, z)
	}
	var columns []registerVector
	for l := range dim {
		columns = append(columns, c.addRegisters(&c.forward, c.newZeroVector(len(current))...))
		for y, input := range current {
			innerProducts[l][input] = columns[l].current[y]
		}
	}
	for l, column := range propagateInnerProducts(next) {
		columns[l].setNext(column...)
	}

	payoffStates := c.findDependentStates(c.payoff)
	solve, pivotRatio := c.factorCovariance(buildMatrix(len(payoffStates), func(i, j int) node { return gamma[payoffStates[i]][payoffStates[j]] }))
	c.results.pivotRatio = pivotRatio
	for k, offset := range c.offsets {
		var z []node
		for _, l := range payoffStates {
			z = append(z, tangents[k][l])
		}
		h := c.Const(0)
		for i, v := range solve(z) {
			h = c.Add(h, c.Sub(c.Mul(v, skorohod.current[payoffStates[i]]), c.DifferentiateAlong(innerProducts[payoffStates[i]], v)[0]))
		}
		c.addWeightedEstimate(offset, h)
	}
}

// findDependentStates returns the states that expression reads and that depend on the noise or on a parameter.
func (c *chain) findDependentStates(expression node) (states []int) {
	reached := c.computeInputMask(c.offsets...) | c.computeInputMask(c.xi...)
	for range c.x.current {
		for i, x := range c.x.current {
			if c.computeInputMask(c.next[i], c.start[i])&reached != 0 {
				reached |= c.computeInputMask(x)
			}
		}
	}
	for i, x := range c.x.current {
		if c.computeInputMask(expression)&reached&c.computeInputMask(x) != 0 {
			states = append(states, i)
		}
	}
	return states
}
