package hybrid

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"bellmesh/control"
	"bellmesh/internal/par"
	"bellmesh/meshes"
	"bellmesh/sim"
)

// ValueFunction is a value function on a mesh, with the settings of its transitions.
// Once a [Solver] has returned it, it is immutable and safe to use concurrently.
type ValueFunction struct {
	*Discretizer
	Layers *control.Layers
	// Residual is the mean change of the values at the usual starts in the last iteration.
	Residual  float64
	Converged bool

	// The arrays have an entry per vertex.
	values    []float64
	durations []float64 // of a flow's steps; nil without those
	errors    []float64 // see EstimateErrors
	// events has the optional event of each vertex, or continuation or stopAction, and controls those of its continuation.
	events   []int8
	controls sim.Batch

	// gain is the reward per unit time that the values are relative to: the average payoff, where that is the objective.
	gain float64
	// orders and quadratureTolerance are those of [transition.Quadrature].
	orders              []int32
	quadratureTolerance float64

	// hasExtremeShocks is [transition.Quadrature.HasExtremes].
	hasExtremeShocks bool
	// scanLevels has, per option, the number of times that the spacing of its scans is halved.
	scanLevels []int32
	// boundValue is the exit bound under which the mesh was solved, and ordinaryVariation the variation of the values
	// there, which then replaces variation. Both are 0 without a bound.
	boundValue, ordinaryVariation float64

	// previous is the solution on the last mesh while this one is being solved, or nil. Its slopes price
	// displacements, which the present ones would amplify.
	previous *ValueFunction

	viability
	discontinuities
	controlSpans []float64 // per control, the range of its values at the vertices; 0 for a listed one

	// The rest is derived by prepare.
	batchSize  int
	resolution float64 // see computeResolution
	median     float64 // of the feasible values
	variation  float64 // the central range of the feasible values
	// isCorrected says that stencils get the second-order correction.
	isCorrected bool
	// centered has the values less findCenteringLevel in 32 bits, or NaN where they are infeasible or at the stopping value.
	centered        []float32
	reconstructions []*meshes.Reconstruction // per layer; nil without continuous states
}

// stoppingFraction of the stopping value is the cost of about ten crossings of the box, beyond the values of ordinary runs.
const stoppingFraction = 1e-3

// isFinite reports whether a vertex has an admissible run that need not give up, and the average payoff of the first start.
func (v *ValueFunction) isFinite(vertex int) bool {
	return !math.IsInf(v.extendToInfinity(v.values[vertex]), 0) && v.isFeasible(vertex)
}

// extendToInfinity returns the infinity that a value stands for, or else the value. Relative to the first start, a state whose
// average payoff differs by g gains g/β under the extra discount β, and without bound in truth.
func (v *ValueFunction) extendToInfinity(value float64) float64 {
	if value <= v.stoppingValue/2 || math.Abs(value) > v.maxRelativeValue {
		return math.Copysign(math.Inf(1), value)
	}
	return value
}

// prepare derives what interpolation needs from the values.
func (v *ValueFunction) prepare(ctx context.Context, workerCount int) error {
	const maxSuccessors, sampleCount = 4096, 256 // in a batch
	n := len(v.values)
	v.batchSize = min(max(maxSuccessors/v.estimateSuccessorCount(v.orders), 1), maxBatchSize)
	var sample []float64
	for vertex := 0; vertex < n; vertex += 1 + n/sampleCount {
		if v.isFinite(vertex) {
			sample = append(sample, v.values[vertex])
		}
	}
	if slices.Sort(sample); len(sample) > 0 {
		v.median = sample[len(sample)/2]
		v.variation = max(control.ComputeCentralRange(sample), 1e-3*(sample[len(sample)-1]-sample[0]), 1e-7*math.Abs(v.median))
	}
	v.variation = cmp.Or(v.ordinaryVariation, v.variation)
	if v.Layers.Dim() == 0 {
		return nil
	}
	v.resolution = v.computeResolution()
	// Values of the order of the stopping value have not yet been reached by the runs that end. Their curvature would outweigh every cost.
	v.isCorrected = !v.Model.IsPiecewiseLinear && (v.Model.Noise != nil || v.variation < -stoppingFraction*v.stoppingValue)
	level := v.findCenteringLevel()
	v.centered = make([]float32, n)
	for vertex, value := range v.values {
		if v.centered[vertex] = float32(value - level); !v.isFinite(vertex) {
			v.centered[vertex] = float32(math.NaN())
		}
	}
	trees := v.Layers.Trees
	v.reconstructions = make([]*meshes.Reconstruction, len(trees))
	innerCount := 1
	if n < 20_000 { // starting goroutines would take longer
		workerCount = 1
	} else if len(trees) == 1 {
		innerCount = workerCount
	}
	return par.TryFor(ctx, workerCount, len(trees), func(_, layer int) (err error) {
		from, to := v.Layers.VertexRange(layer)
		v.reconstructions[layer], err = trees[layer].Reconstruct(ctx, v.centered[from:to], v.findDiscontinuousCells(layer), innerCount)
		return err
	})
}

// clampToOrdinary limits a value to the range of most feasible ones, generously.
func (v *ValueFunction) clampToOrdinary(value float64) float64 {
	return min(max(value, v.median-2*v.variation), v.median+2*v.variation)
}

// findCenteringLevel returns the value beside the first start, or the median if that is infinite. In 32 bits, differences
// keep their digits only near that level, and most vertices may lie far from where runs go.
func (v *ValueFunction) findCenteringLevel() float64 {
	vertices, weights := make([]int32, v.Layers.Dim()+1), make([]float32, v.Layers.Dim()+1)
	v.Layers.ComputeStencils(sim.BatchOf(v.Model.Starts[0]), vertices, weights)
	if vertex := int(vertices[0]); v.isFinite(vertex) {
		return v.values[vertex]
	}
	return v.median
}

// Evaluate is the [sim.Field] of the value in the problem's own sense.
func (v *ValueFunction) Evaluate(x sim.Batch, out []float64) {
	v.interpolateRewards(x, out)
	v.Model.ConvertToPayoffs(x, out)
}

// interpolateRewards is the [sim.Field] of the value as a reward to maximize.
func (v *ValueFunction) interpolateRewards(x sim.Batch, out []float64) {
	v.visitStencils(x, func(s *stencils, j, k int) {
		out[k] = v.extendToInfinity(s.interpolate(j, v.values))
		if s.isInfeasible(j) {
			out[k] = math.Inf(-1)
		}
	})
}

// ComputeMinVariation returns the least variation of the value that the solver's tolerance resolves.
// A value that varies by no more than its error is constant, and is judged by a thousandth of its magnitude.
func (v *ValueFunction) ComputeMinVariation() float64 {
	if v.variation <= stat.Mean(v.errors, nil) {
		return max(1e-2*v.variation, 1e-3*math.Abs(v.median))
	}
	return 1e-2 * v.variation
}

// IsBoundedAtExits reports whether the mesh was solved under a [sim.ExitBound].
func (v *ValueFunction) IsBoundedAtExits() bool { return v.ordinaryVariation > 0 }

// AveragePayoff is the long-run mean payoff in the problem's own sense, where that is the objective.
func (v *ValueFunction) AveragePayoff() float64 {
	if !v.Model.IsAverage {
		return 0
	}
	return v.Model.Sense.Sign()*v.gain + 0
}

// visitStencils calls visit for each point k of x, whose stencil is entry j of s.
func (v *ValueFunction) visitStencils(x sim.Batch, visit func(s *stencils, j, k int)) {
	const chunkSize = 1024
	w := v.acquireWorker(0)
	defer w.release()
	for from := 0; from < x.Len(); from += chunkSize {
		to := min(from+chunkSize, x.Len())
		w.computeStencils(x.View(from, to, nil), nil)
		for j := range to - from {
			visit(&w.stencils, j, from+j)
		}
	}
}
