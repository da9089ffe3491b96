package hybrid

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/graph"
	"gonum.org/v1/gonum/graph/path"
	"gonum.org/v1/gonum/graph/simple"
	"gonum.org/v1/gonum/optimize"

	"bellmesh/control/transition"
	"bellmesh/sim"
)

// Without a discount, a run may come to rest where that is free. On the mesh such a rest has a small cost, which would add up
// without bound. So the rests are found exactly, and the vertices around each may end the chain at no cost.

// restTolerance bounds the running payoff of a rest, relative to the largest, and the square of its motion, relative to the ranges.
const restTolerance = 1e-9

// findRestPoints returns states at which a run can stay for ever at no cost, where that is allowed. If they are not
// isolated, it returns many.
func (d *Discretizer) findRestPoints(ctx context.Context) (points [][]float64, err error) {
	const minStartCount, maxStartCount = 24, 256
	m := d.Model
	if m.HasBoundedReturn() || m.IsAverage || m.MustTerminate() || d.Dim() == 0 || m.Scales.RunningPayoff.Width() == 0 {
		return nil, nil
	}
	f := d.newRestFinder()
	starts := sim.SampleKronecker(m.Box(), maxStartCount)
	m.SnapToValues(starts)
	for k, start := range starts.Points() {
		if k >= minStartCount+8*len(points) && (k >= 2*minStartCount || len(points) > 0) || ctx.Err() != nil {
			break
		}
		x, u, isFound := f.findEquilibrium(start, 0.05)
		if isFound && !slices.ContainsFunc(points, func(y []float64) bool { return f.measureDistance(x, y) < 1e3*restTolerance && isSameLayer(m, x, y) }) {
			points = append(points, f.listFreeStates(x, u)...)
		}
	}
	if len(points) > minStartCount {
		points = append(points, f.fillGaps(ctx, points)...)
	}
	return points, ctx.Err()
}

// fillGaps returns points along the edges of the rests' minimum spanning tree, where those are short and a rest lies halfway too.
// Along a line of rests that no control can follow, every cell needs its own.
func (f *restFinder) fillGaps(ctx context.Context, points [][]float64) (added [][]float64) {
	const maxGap, spacing = 0.1, 2e-4 // of the ranges
	pairs, tree := simple.NewWeightedUndirectedGraph(0, math.Inf(1)), simple.NewWeightedUndirectedGraph(0, math.Inf(1))
	for j, x := range points {
		for k, y := range points[:j] {
			if distance := f.measureDistance(x, y); distance < maxGap*maxGap && isSameLayer(f.Model, x, y) {
				pairs.SetWeightedEdge(simple.WeightedEdge{F: simple.Node(k), T: simple.Node(j), W: distance})
			}
		}
	}
	path.Kruskal(tree, pairs)
	for _, edge := range graph.WeightedEdgesOf(tree.WeightedEdges()) {
		x, y := points[min(edge.From().ID(), edge.To().ID())], points[max(edge.From().ID(), edge.To().ID())]
		middle := f.interpolateStates(x, y, 0.5)
		if rest, _, isFound := f.findEquilibrium(middle, math.Sqrt(edge.Weight())/16); ctx.Err() != nil || !isFound || f.measureDistance(rest, middle) > edge.Weight()/8 {
			continue
		}
		for fraction := 0.0; fraction < 1; fraction += spacing / math.Sqrt(edge.Weight()) {
			added = append(added, f.interpolateStates(x, y, fraction))
		}
	}
	return added
}

// interpolateStates returns the state at a fraction of the way from x to y.
func (f *restFinder) interpolateStates(x, y []float64, fraction float64) []float64 {
	z := slices.Clone(x)
	for _, i := range f.axes {
		s := &f.Model.States[i]
		z[i] = s.Project(x[i] + fraction*s.Difference(x[i], y[i]))
	}
	return z
}

// restFinder searches for equilibria at which the running payoff is 0.
type restFinder struct {
	*Discretizer
	axes, controls []int // the continuous states, and the controller's continuous controls
	payoffScale    float64
	// The batches have a point for each vector of the listed controls.
	x, u, rates sim.Batch
}

func (d *Discretizer) newRestFinder() *restFinder {
	const maxVectorCount = 64
	m := d.Model
	f := &restFinder{Discretizer: d, payoffScale: max(-m.Scales.RunningPayoff.Lo, m.Scales.RunningPayoff.Hi)}
	f.axes, _ = m.ListAxes()
	var listed option
	for _, s := range d.options[0].stages {
		if s.vectors != nil {
			listed.stages = append(listed.stages, s)
		} else if !s.isOpponent {
			f.controls = append(f.controls, s.controls[0])
		}
	}
	vectors, _ := d.sampleVectors(&listed, false, maxVectorCount)
	f.x, f.u, f.rates = sim.NewBatch(m.Dim(), len(vectors)), sim.NewBatch(len(m.Controls), len(vectors)), sim.NewBatch(m.Dim()+1, len(vectors))
	setControls(f.u, d.neutralControls)
	for k, vector := range vectors {
		setControls(f.u.View(k, k+1, nil), vector)
	}
	return f
}

// findEquilibrium minimizes measureResidual from a state, over the continuous states and controls. firstStep is a fraction of their ranges.
func (f *restFinder) findEquilibrium(start []float64, firstStep float64) (x, u []float64, isFound bool) {
	const maxEvaluationCount = 250 // per unknown
	setControls(f.x, start)
	residual := func(offsets []float64) float64 { return f.measureResidual(start, offsets, nil) }
	offsets := make([]float64, len(f.axes)+len(f.controls))
	settings := &optimize.Settings{
		FuncEvaluations: maxEvaluationCount * len(offsets),
		Converger:       &optimize.FunctionConverge{Absolute: restTolerance / 1e6, Relative: 1e-3, Iterations: 15 * len(offsets)},
	}
	result, err := optimize.Minimize(optimize.Problem{Func: residual}, offsets, settings, &optimize.NelderMead{SimplexSize: firstStep})
	if err != nil || !(result.F <= restTolerance) {
		return nil, nil, false
	}
	best := 0
	f.measureResidual(start, result.X, &best)
	return f.x.Point(best, nil), f.u.Point(best, nil), true
}

// measureResidual returns the least sum, over the listed controls, of the relative running payoff and the squared motion.
// offsets lead from start and the neutral controls, in fractions of the ranges. It writes the index of that vector to best, if given.
func (f *restFinder) measureResidual(start, offsets []float64, best *int) float64 {
	m, least := f.Model, math.MaxFloat32
	for k := range f.x.Len() {
		for j, i := range f.axes {
			f.x[i][k] = m.States[i].Project(start[i] + offsets[j]*m.States[i].Range.Width())
		}
		for j, i := range f.controls {
			f.u[i][k] = m.Controls[i].Project(f.neutralControls[i] + offsets[len(f.axes)+j]*m.Controls[i].Range.Width())
		}
	}
	m.Rates(f.x, f.u, f.rates[:m.Dim()], f.rates[m.Dim()])
	for k, running := range f.rates[m.Dim()] {
		residual := math.Abs(running) / f.payoffScale
		for _, i := range f.axes {
			s, x, rate := &m.States[i], f.x[i][k], f.rates[i][k]
			if isHeld := x <= s.Range.Lo && rate < 0 && s.Edges[0] == sim.Clamp || x >= s.Range.Hi && rate > 0 && s.Edges[1] == sim.Clamp; !isHeld {
				motion := rate * m.Scales.MinCrossingTime / s.Range.Width()
				residual += motion * motion
			}
		}
		if residual < least {
			if least = residual; best != nil {
				*best = k
			}
		}
	}
	return least
}

// listFreeStates returns the states that a run visits from x under u, which differ in the discrete coordinates alone.
// It returns none if noise, a shock or an event can move the run on, end it or earn a payoff.
func (f *restFinder) listFreeStates(x, u []float64) [][]float64 {
	m := f.Model
	w := (&ValueFunction{Discretizer: f.Discretizer}).acquireWorker(0)
	defer w.release()
	states := [][]float64{x}
	for index := 0; index < len(states); index++ {
		w.continuing.resize(1)
		w.continuing.x.Set(0, states[index])
		w.continuing.u.Set(0, u)
		w.continuing.durations[0] = m.Scales.MinCrossingTime / 10
		rows, err := w.computeTransitions(continuation, w.continuing, transition.Quadrature{Orders: f.getInitialOrders()})
		if err != nil || rows.Violation[0] > 0 || rows.EndProbability[0] > 0 || math.Abs(rows.Reward[0]) > 10*restTolerance*f.payoffScale*rows.Duration[0] {
			return nil
		}
		for _, y := range rows.X.Points() {
			if f.measureDistance(states[index], y) > 10*restTolerance {
				return nil
			}
			if !slices.ContainsFunc(states, func(x []float64) bool { return isSameLayer(m, x, y) }) {
				states = append(states, y)
			}
		}
	}
	return states
}

// measureDistance returns the squared distance of two states along the continuous axes, in fractions of the ranges.
func (f *restFinder) measureDistance(x, y []float64) (sum float64) {
	for _, i := range f.axes {
		s := &f.Model.States[i]
		sum += math.Pow(s.Difference(x[i], y[i])/s.Range.Width(), 2)
	}
	return sum
}

// isSameLayer reports whether two states have the same discrete coordinates.
func isSameLayer(m *sim.Model, x, y []float64) bool {
	_, axes := m.ListAxes()
	return !slices.ContainsFunc(axes, func(i int) bool { return x[i] != y[i] })
}

// isRestVertex reports whether a vertex may end the chain at no cost.
func (p *policyIteration) isRestVertex(vertex int) bool {
	return p.restWeights != nil && p.restWeights[vertex] > 0
}

// getStopValue returns the value of a vertex's stop action.
func (p *policyIteration) getStopValue(vertex int) float64 {
	if p.isRestVertex(vertex) {
		return 0
	}
	return p.stopActionValue
}
