package stationary

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bellmesh/control"
	"bellmesh/sim"
)

const (
	// maxVertexCount ends uniform refinement, once there are minLevelCount meshes for an estimate of the error.
	maxVertexCount, minLevelCount, maxLevelCount = 60_000, 3, 7
	// minChainSpread is the fraction of a range below which a chain resolves no deviation.
	minChainSpread = 1e-3
)

// baseVertexCounts is the size of the adapted mesh of one layer, indexed by the number of continuous states.
var baseVertexCounts = [maxChainDim + 1]float64{1: 200, 2: 900, 3: 900}

// level is a chain with its solution.
type level struct {
	*chain
	*chainSolution
}

// refineChain adapts a small mesh to the distribution, then bisects all its cells until the extrapolated moments converge.
func (l *closedLoop) refineChain(ctx context.Context) (*Distribution, error) {
	points := l.sampleLayerStarts()
	if points == nil {
		return nil, errNoFeasibleStart
	}
	starts := sim.BatchOf(points...)
	current, err := l.adaptMesh(ctx, starts)
	if err != nil {
		return nil, err
	}
	errorRatio := 2.0 // of one level to the next
	if l.model.Map != nil {
		errorRatio = 4
	}
	coarse, err := current.computeEstimate(current.chainSolution)
	if err != nil {
		return nil, err
	}
	best, densityMesh := coarse, current.mesh
	var errors relativeErrors
	for count := 2; count <= maxLevelCount; count++ {
		previous := current
		mesh, err := bisectAll(ctx, previous.mesh)
		if err != nil {
			return nil, err
		}
		if current, err = l.solveLevel(ctx, mesh, previous.resolution.refine(), starts); err != nil {
			return nil, err
		}
		if current.excessEnding > max(1, previous.excessEnding/2) { // a leak that refinement does not shrink is real
			break
		}
		fine, err := current.computeEstimate(current.chainSolution)
		if err != nil {
			return nil, err
		}
		extrapolated := l.extrapolate(fine, coarse, errorRatio)
		errors = l.measureErrors(extrapolated, best, 0.5)
		best, coarse = extrapolated, fine
		if count == 2 && mesh.Dim() > 1 && l.model.Map == nil { // otherwise the first is fine enough, or the nodes of shocks would show
			densityMesh = mesh
		}
		if count >= minLevelCount && (slices.Max(errors) <= tolerance || !current.canAffordRefinement()) {
			break
		}
	}
	if current.excessEnding > 1 {
		return nil, current.chainSolution.endings.newError()
	}
	density, err := current.computeDensity(densityMesh)
	return &Distribution{
		Statistics: l.listStatistics(best, errors), Density: density,
		EndedFraction: current.chainSolution.endings.computeTotal(), Method: MarkovChain, Size: current.mesh.VertexCount(),
	}, err
}

// canAffordRefinement reports whether the next chain would have few enough vertices, and outcomes of shocks.
func (c *chain) canAffordRefinement() bool {
	const maxOutcomeCount = 10_000_000
	vertexCount := c.mesh.VertexCount() << c.mesh.Dim()
	if m := c.model; m.Map != nil && vertexCount*newQuadrature(m, c.resolution.refine().nodeCount).EstimateNodeCount(m) > maxOutcomeCount {
		return false
	}
	return vertexCount <= maxVertexCount
}

// sampleLayerStarts returns feasible usual starts, the same continuous coordinates in each usual layer.
func (l *closedLoop) sampleLayerStarts() [][]float64 {
	const startCount, minLayerStartCount = 8192, 64
	m := l.model
	starts := [][]float64{make([]float64, m.Dim())}
	if len(l.continuousAxes) > 0 {
		starts = m.SampleUsualStates(0, max(minLayerStartCount, startCount/control.CountLayers(m))).Points()
	}
	_, discreteAxes := m.ListAxes()
	for _, axis := range discreteAxes {
		var product [][]float64
		for _, value := range m.States[axis].ListUsualValues() {
			for _, start := range starts {
				product = append(product, slices.Replace(slices.Clone(start), axis, axis+1, value))
			}
		}
		starts = product
	}
	return l.selectStarts(sim.BatchOf(starts...))
}

// solveLevel builds and solves the chain on a mesh.
func (l *closedLoop) solveLevel(ctx context.Context, mesh *control.Layers, r resolution, starts sim.Batch) (level, error) {
	c, err := l.buildChain(ctx, mesh, r)
	if err != nil {
		return level{}, err
	}
	initial := make([]float64, mesh.VertexCount())
	projectWeights(mesh, starts, slices.Repeat([]float64{1}, starts.Len()), initial)
	for vertex, isFeasible := range c.isFeasible {
		if !isFeasible {
			initial[vertex] = 0
		}
	}
	if floats.Sum(initial) == 0 {
		return level{}, errNoFeasibleStart
	}
	floats.Scale(1/floats.Sum(initial), initial)
	s, err := c.solve(ctx, initial)
	return level{c, s}, err
}

// adaptMesh builds each mesh from the distribution on the one before, until the size of that distribution settles.
func (l *closedLoop) adaptMesh(ctx context.Context, starts sim.Batch) (level, error) {
	const maxPassCount, minCellSize, maxChange, outcomeCount = 8, 1.0 / 64, 0.15, 16384
	mesh, err := l.newRootMesh()
	if err != nil {
		return level{}, err
	}
	dim, layerCount := mesh.Dim(), float64(len(mesh.Trees))
	vertexCount := baseVertexCounts[dim] * math.Pow(layerCount, 2.0/3)
	sideCount := math.Pow(vertexCount/layerCount, 1/float64(max(dim, 1)))
	r := resolution{max(1.5, 0.1*sideCount), minCourantNumber, max(12, outcomeCount/(mesh.VertexCount()+int(vertexCount)))}
	if dim > 1 { // on these coarser meshes, interpolation errs more than holding the controls does
		r.cellCount, r.courantNumber = 0.4*sideCount, 4
	}
	if dim == 0 {
		return l.solveLevel(ctx, mesh, r, starts)
	}
	startParticles := groupParticles(mesh, starts, slices.Repeat([]float64{1 / float64(starts.Len())}, starts.Len()))
	layers, s := startParticles, l.measureSpread(startParticles, 0.1)
	for pass := 1; ; pass++ {
		if mesh, err = l.buildMesh(ctx, layers, s.deviations, minCellSize, int(vertexCount)); err != nil {
			return level{}, err
		}
		current, err := l.solveLevel(ctx, mesh, r, starts)
		if err != nil {
			return level{}, err
		}
		layers = sampleParticles(mesh, current.probabilities)
		previous := s
		s = l.measureSpread(layers, minChainSpread)
		isSettled := slices.EqualFunc(s.deviations, previous.deviations, func(a, b float64) bool { return math.Abs(math.Log(a/b)) < maxChange })
		if pass > 1 && isSettled || pass == maxPassCount {
			return current, nil
		}
		emphasizeTails(layers, s)
	}
}

// emphasizeTails weights the particles by their effect on a variance as well.
func emphasizeTails(layers []particles, s spread) {
	for _, p := range layers {
		for k := range p.weights {
			factor := 1.0
			for i, column := range p.x {
				factor += math.Pow((column[k]-s.means[i])/s.deviations[i], 2) / float64(len(p.x))
			}
			p.weights[k] *= factor
		}
	}
}
