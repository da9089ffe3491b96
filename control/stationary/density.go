package stationary

import (
	"math"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bellmesh/control"
	"bellmesh/meshes"
	"bellmesh/sim"
)

// visitCorners calls visit for each corner of each cell of a tree, with the integral of its basis function over that cell.
func visitCorners(tree *meshes.Tree, visit func(cell int, vertex int32, volume float64)) {
	dim := tree.Dim()
	fractions := make([]float64, dim+1) // a corner that is k edges from the diagonal's start lies in k!(d − k)! of the d! simplices
	for k := range fractions {
		fractions[k] = math.Gamma(float64(k+1)) * math.Gamma(float64(dim-k+1)) / math.Gamma(float64(dim+2))
	}
	for cell := range tree.CellCount() {
		volume := 1.0
		for axis := range dim {
			volume *= tree.CellSize(cell, axis)
		}
		for corner, vertex := range tree.Corners(cell) {
			visit(cell, vertex, volume*fractions[bits.OnesCount(uint(corner))])
		}
	}
}

// integrateBasis returns the integral of each vertex's basis function, which is 1 without continuous states.
func integrateBasis(mesh *control.Layers) []float64 {
	volumes := make([]float64, mesh.VertexCount())
	for layer, tree := range mesh.Trees {
		first, _ := mesh.VertexRange(layer)
		if tree == nil {
			volumes[first] = 1
			continue
		}
		visitCorners(tree, func(_ int, vertex int32, volume float64) { volumes[first+int(vertex)] += volume })
	}
	return volumes
}

// sampleParticles spreads the probabilities of the vertices over their cells, as particles of each layer.
func sampleParticles(mesh *control.Layers, probabilities []float64) []particles {
	const particlesPerUnitMass, minMass = 4096, 1e-12
	layers, volumes := make([]particles, len(mesh.Trees)), integrateBasis(mesh)
	offsets := sim.SampleKronecker(slices.Repeat(sim.Box{{Hi: 1}}, mesh.Dim()), particlesPerUnitMass)
	lo, hi, point, offsetIndex := make([]float64, mesh.Dim()), make([]float64, mesh.Dim()), make([]float64, mesh.Dim()), 0
	for layer, tree := range mesh.Trees {
		first, _ := mesh.VertexRange(layer)
		masses := make([]float64, tree.CellCount())
		visitCorners(tree, func(cell int, vertex int32, volume float64) {
			masses[cell] += probabilities[first+int(vertex)] * volume / volumes[first+int(vertex)]
		})
		for cell, mass := range masses {
			tree.Bounds(cell, lo, hi)
			count := 2*mesh.Dim() + int(mass*particlesPerUnitMass)
			for k := 0; k < count && mass > minMass; k++ {
				offsetIndex = (offsetIndex + 1) % particlesPerUnitMass
				for i := range point {
					point[i] = lo[i] + offsets[i][offsetIndex]*(hi[i]-lo[i])
				}
				layers[layer].add(point, mass/float64(count))
			}
		}
	}
	return layers
}

// projectWeights adds the weights of the states x to the masses of the vertices around them.
func projectWeights(mesh *control.Layers, x sim.Batch, weights, masses []float64) {
	width := mesh.Dim() + 1
	vertices, fractions := make([]int32, width*x.Len()), make([]float32, width*x.Len())
	mesh.ComputeStencils(x, vertices, fractions)
	for j, vertex := range vertices {
		masses[vertex] += weights[j/width] * float64(fractions[j])
	}
}

// newDensityField returns the density of the masses of the vertices as a function that is linear on a mesh, with the integral 1.
func newDensityField(mesh *control.Layers, masses []float64) sim.Field {
	densities := floats.ScaleTo(make([]float64, len(masses)), 1/floats.Sum(masses), masses)
	floats.Div(densities, integrateBasis(mesh))
	width := mesh.Dim() + 1
	return func(x sim.Batch, out []float64) {
		vertices, fractions := make([]int32, width*len(out)), make([]float32, width*len(out))
		mesh.ComputeStencils(x, vertices, fractions)
		clear(out)
		for j, vertex := range vertices {
			out[j/width] += float64(fractions[j]) * densities[vertex]
		}
	}
}

// computeDensity returns the density of a level on a coarser mesh. In continuous time it spreads each vertex's probability over
// the states that its step passes: evenly along the drift, and along the noise by the tent function that is the occupation density of a
// Brownian motion between two branches. At the vertices alone, the density would oscillate wherever the step's length changes.
func (l level) computeDensity(mesh *control.Layers) (sim.Field, error) {
	const totalSampleCount, minSampleCount = 1 << 16, 8
	const poolSize = 4093 // a prime, so that the vertices take their samples from different offsets
	m, n, masses := l.model, l.x.Len(), make([]float64, mesh.VertexCount())
	if m.Map != nil || mesh.Dim() == 0 {
		projectWeights(mesh, l.x, l.probabilities, masses)
		return newDensityField(mesh, masses), nil
	}
	b, sigma, sourceCount := m.NewTrajectoryBatch(n), sim.Batch(nil), 0
	b.X.CopyFrom(l.x)
	b.U.CopyFrom(l.u)
	b.Restart()
	for vertex, probability := range l.probabilities {
		if probability == 0 {
			b.Status[vertex] = sim.AtExit // formulas need not hold there
		}
	}
	m.Rates(b.X, b.U, b.Rate, make([]float64, n))
	if m.Noise != nil {
		sigma, sourceCount = m.NewDiffusionBatch(n), m.Noise.Sources
		if err := m.EvaluateDiffusion(b, sigma); err != nil {
			return nil, err
		}
	}
	const minCrossedFraction = 0.01 // of a cell in a step, below which a state is at rest
	inverseSpacing := l.measureEnteredCells(l.x, b.Rate)
	sampleCount := max(totalSampleCount/n, minSampleCount)
	x, pool := sim.NewBatch(m.Dim(), sampleCount), sim.SampleKronecker(slices.Repeat(sim.Box{{Hi: 1}}, 1+sourceCount), poolSize+sampleCount)
	fractions := make(sim.Batch, len(pool))
	for vertex, probability := range l.probabilities {
		if probability == 0 {
			continue
		}
		duration := l.durations[vertex]
		// On one axis, a chain without noise stays at a vertex for as long as the flow takes through the cell ahead.
		if speed := math.Abs(b.Rate[mesh.ContinuousAxes[0]][vertex]) * inverseSpacing[0][vertex]; mesh.Dim() == 1 && m.Noise == nil && speed*duration > minCrossedFraction {
			duration = max(duration, 1/speed)
		}
		offset := vertex * sampleCount % poolSize
		fractions = pool.View(offset, offset+sampleCount, fractions)
		for i, column := range x {
			for k := range column {
				coordinate := l.x[i][vertex] + fractions[0][k]*duration*b.Rate[i][vertex]
				for j := range sourceCount {
					coordinate += computeTentQuantile(fractions[1+j][k]) * math.Sqrt(float64(m.NoiseRank())*duration) * sigma[i*sourceCount+j][vertex]
				}
				column[k] = m.States[i].Project(coordinate)
			}
		}
		projectWeights(mesh, x, slices.Repeat([]float64{probability}, sampleCount), masses)
	}
	return newDensityField(mesh, masses), nil
}

// computeTentQuantile is the quantile function of the density 1 − |z|.
func computeTentQuantile(p float64) float64 {
	return math.Copysign(1-math.Sqrt(2*min(p, 1-p)), p-0.5)
}
