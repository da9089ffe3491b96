package hybrid

import (
	"context"
	"errors"
	"math"
	"slices"

	"bellmesh/control"
	"bellmesh/meshes"
	"bellmesh/sim"
)

// coarseningFactor is the least ratio of vertices between a mesh and the one that its error is estimated from.
const coarseningFactor = 3

// Solver solves a problem on successively finer meshes, each starting from the last one's values and decisions.
type Solver struct {
	*Discretizer
	workerCount int
	// current is the latest solve, and influence that of its vertices; nil until it is needed.
	current      *policyIteration
	influence    []float64
	groups       []int            // see groupLayers; nil until the first refinement
	scannedCount int              // the vertices of the last mesh whose first search was global
	earlier      []*ValueFunction // of the last few meshes, coarsest first
	// restored is current without the exit bound, which is current itself if that is not active.
	restored   *policyIteration
	exitBound  sim.ExitBound
	restPoints [][]float64 // found before the first solve
}

// NewSolver returns a solver with up to workerCount threads; 0 is all.
func (d *Discretizer) NewSolver(workerCount int) *Solver {
	return &Solver{Discretizer: d, workerCount: workerCount, exitBound: d.Model.EstimateExitBound()}
}

// NewGrid returns the mesh whose layers are all one uniform grid.
func (d *Discretizer) NewGrid(axes []meshes.Axis) (layers *control.Layers, err error) {
	var tree *meshes.Tree
	if len(axes) > 0 {
		if tree, err = meshes.NewGrid(axes); err != nil {
			return nil, err
		}
	}
	return control.NewLayers(d.Model, slices.Repeat([]*meshes.Tree{tree}, control.CountLayers(d.Model))), nil
}

// DefaultVertices is a vertex budget that takes a second or a few. Once the solver has seen a value function,
// it knows what the quadrature costs, and the budget may be lower.
func (s *Solver) DefaultVertices() int {
	d, layerCount := s.Dim(), control.CountLayers(s.Model)
	orders := s.getInitialOrders()
	if s.current != nil {
		orders = s.current.orders
	}
	cost := s.options[0].estimateTrialCount() * (s.estimateSuccessorCount(orders) + 2)
	for _, o := range s.options[1:] {
		cost += 2 * o.estimateTrialCount()
	}
	largest := [...]int{1, 1500, 20_000, 60_000, 150_000, 200_000, 200_000}[d]
	least := [...]int{1, 200, 400, 1000, 2500, 4000, 5000}[d]
	work := 2_000_000 // interpolated points in one improvement of the policy
	if d == 1 {
		work /= 10
	}
	return min(largest*layerCount, max(min(work/cost, 200_000), least*layerCount))
}

// Resume makes the solver start from an earlier value function, whose model has the same box.
func (s *Solver) Resume(v *ValueFunction) {
	s.current = &policyIteration{ValueFunction: v, evaluation: &evaluation{}, eventControls: v.controls, stopActionValue: s.getStopActionValue()}
}

// Solve returns the value function on a mesh. The iteration of a final solve is confirmed by a global search over the controls.
func (s *Solver) Solve(ctx context.Context, layers *control.Layers, isFinal bool) (*ValueFunction, error) {
	if len(s.earlier) == 0 && layers.Dim() > 0 { // the first mesh too needs a coarser one for its error
		axes := slices.Clone(layers.Trees[0].Axes())
		for i := range axes {
			axes[i].RootCount = (axes[i].RootCount + 1) / 2
		}
		coarser, err := s.NewGrid(axes)
		if err == nil {
			err = s.solveMesh(ctx, coarser, false)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := s.solveMesh(ctx, layers, isFinal); err != nil {
		return nil, err
	}
	v := s.restored.ValueFunction
	for len(s.earlier) > 2 && coarseningFactor*s.earlier[1].Layers.VertexCount() <= layers.VertexCount() {
		s.earlier = slices.Delete(s.earlier, 0, 1)
	}
	v.measureControlSpans()
	s.restored.estimateVertexErrors(s.earlier[:min(2, len(s.earlier)-1)])
	if err := s.current.addChargeErrors(ctx, v.errors); err != nil {
		return nil, err
	}
	if isFinal && v.countFinite() == 0 && v.margins == nil {
		return nil, errors.New("no run ends or comes to rest at no cost; give a discount or a horizon, or set average = true")
	}
	return v, nil
}

func (s *Solver) solveMesh(ctx context.Context, layers *control.Layers, isFinal bool) error {
	if len(s.earlier) == 0 {
		var err error
		if s.restPoints, err = s.findRestPoints(ctx); err != nil {
			return err
		}
	}
	p, err := s.transfer(ctx, layers)
	if err != nil {
		return err
	}
	tolerance := 1e-10
	if layers.Dim() > 0 { // a small part of a second-order error
		tolerance = min(max(0.005/math.Pow(p.computeResolution(), 2), 5e-7), 1e-3)
	}
	if !isFinal {
		tolerance = min(30*tolerance, 1e-3)
	}
	// A scan costs several local searches, and the best controls of a finer mesh lie in the same basins.
	scope := searchScope{isGlobal: layers.VertexCount() >= 4*s.scannedCount}
	if scope.isGlobal {
		s.scannedCount = layers.VertexCount()
	}
	var isPaying []bool
	checksScans := scope.isGlobal || isFinal
	for hasChanged := true; hasChanged; {
		p.setStopActionValue(s.getStopActionValue())
		if err := p.run(ctx, tolerance, scope, isFinal); err != nil {
			return err
		}
		levels := p.scanLevels
		if hasChanged, err = s.calibrate(ctx, p, checksScans && p.Converged); !slices.Equal(levels, p.scanLevels) {
			scope.isGlobal, checksScans = true, false
		}
		if isPaying = nil; err == nil && !hasChanged && p.stopActionValue > s.stoppingValue {
			if isPaying, err = p.findPayingVertices(ctx); err == nil {
				hasChanged = s.reviseExitBound(p, isPaying)
			}
		}
		if err != nil {
			return err
		}
	}
	restored := p
	if isPaying != nil {
		if restored, err = p.restoreExitCosts(ctx, isPaying, s.exitBound.WorstExit); err != nil {
			return err
		}
	}
	p.previous, restored.previous = nil, nil
	s.current, s.restored, s.earlier = p, restored, append(s.earlier, restored.ValueFunction)
	return nil
}

// calibrate fits the quadrature, and if checksScans is set the scans, to a solution. It reports whether that must be solved again.
func (s *Solver) calibrate(ctx context.Context, p *policyIteration, checksScans bool) (hasChanged bool, err error) {
	checksScans = checksScans && hasContinuousStage(s.options)
	if s.influence = nil; !checksScans && !hasContinuousShocks(s.Model) {
		return false, nil
	}
	if s.influence, err = p.computeInfluence(ctx, nil); err == nil && hasContinuousShocks(s.Model) {
		hasChanged, err = p.calibrateQuadrature(ctx, s.influence)
	}
	if err == nil && checksScans && !hasChanged {
		return p.calibrateScans(ctx, s.influence)
	}
	return hasChanged, err
}

// transfer returns the iteration on a mesh, with the latest values, margins and decisions as its guess.
func (s *Solver) transfer(ctx context.Context, layers *control.Layers) (*policyIteration, error) {
	m, n := s.Model, layers.VertexCount()
	v := &ValueFunction{Discretizer: s.Discretizer, Layers: layers, values: make([]float64, n), orders: s.getInitialOrders(), gain: s.endlessCostRate, scanLevels: make([]int32, len(s.options))}
	p := &policyIteration{ValueFunction: v, evaluation: &evaluation{}, workerCount: s.workerCount, advantages: make([]float64, n), stopActionValue: s.getStopActionValue()}
	p.events, p.controls, p.eventControls = slices.Repeat([]int8{continuation}, n), sim.NewBatch(len(m.Controls), n), sim.NewBatch(len(m.Controls), n)
	for vertex := range n {
		p.controls.Set(vertex, s.neutralControls)
		p.eventControls.Set(vertex, s.neutralControls)
	}
	if last := s.current; last != nil {
		p.evaluation, p.orders, p.quadratureTolerance, p.stopActionValue = last.evaluation, last.orders, last.quadratureTolerance, last.stopActionValue
		p.hasPlateau, p.previous = last.hasPlateau, last.ValueFunction
		copy(p.scanLevels, last.scanLevels)
		if m.IsAverage {
			p.gain = last.gain
		}
		p.interpolateGuess(last)
		p.followsCoarserMesh = last.Model == m && len(last.values) < n
	}
	p.usualWeights = make([]float64, n)
	p.addBoxWeights(p.usualWeights, m.UsualBox(), 1)
	if len(s.restPoints) > 0 {
		p.restWeights = make([]float64, n)
		p.addPointWeights(p.restWeights, s.restPoints, 1)
	}
	err := v.findDiscontinuities(ctx, s.workerCount)
	if err == nil {
		err = v.prepare(ctx, s.workerCount)
	}
	return p, err
}

// interpolateGuess sets the values and margins to the interpolants of another iteration, and the controls to those of its nearest vertices.
func (p *policyIteration) interpolateGuess(last *policyIteration) {
	x := sim.NewBatch(p.Model.Dim(), len(p.values))
	p.Layers.Positions(0, x)
	if last.margins != nil {
		p.viability = last.interpolateViability(x)
	}
	last.visitStencils(x, func(s *stencils, j, vertex int) {
		p.values[vertex] = s.interpolate(j, last.values)
		vertices, weights := s.getEntries(j)
		nearest := vertices[max(slices.Index(weights, slices.Max(weights)), 0)]
		for i := range last.controls {
			p.controls[i][vertex], p.eventControls[i][vertex] = last.controls[i][nearest], last.eventControls[i][nearest]
		}
	})
}

// Refine returns a mesh of up to target vertices, which is finer where that reduces the error at the starts most.
// focus lists starts that deserve it more than the usual ones.
func (s *Solver) Refine(ctx context.Context, target int, focus [][]float64) (layers *control.Layers, err error) {
	if s.influence == nil || len(focus) > 0 {
		if s.influence, err = s.current.computeInfluence(ctx, focus); err != nil {
			return nil, err
		}
	}
	if s.groups == nil {
		s.groups = s.groupLayers(s.current.Layers)
	}
	scores := s.current.scoreSplits(s.influence)
	if s.restored != s.current { // the values of the states that pay count relative to what they pay, and need fewer digits
		paying := *s.restored.ValueFunction
		paying.variation = s.exitBound.BestValue - s.exitBound.WorstExit
		for layer, added := range paying.scoreSplits(s.influence) {
			for k, score := range added {
				scores[layer][k] += score / 300
			}
		}
	}
	return s.current.refineLayers(ctx, scores, s.groups, target, s.workerCount)
}
