package stationary

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bellmesh/control"
	"bellmesh/control/mdp"
	"bellmesh/control/transition"
	"bellmesh/internal/par"
	"bellmesh/sim"
)

// chain is the closed loop as a semi-Markov chain on the vertices of a mesh.
type chain struct {
	*closedLoop
	mesh       *control.Layers
	resolution resolution

	x, u       sim.Batch // per vertex
	isFeasible []bool
	// rows holds probabilities. What a row lacks of 1 is the probability of ending there, with its entry of endings.
	rows             mdp.SparseChain
	endProbabilities []float64
	endings          []sim.Status
	durations        []float64
	eventCounts      sim.Batch // per event, the expected firings in a step from each vertex
}

// resolution holds the parameters of a chain beside its mesh.
type resolution struct {
	// cellCount is the typical number of cells per standard deviation.
	cellCount float64
	// courantNumber is the number of cells by which the drift of a step moves.
	courantNumber float64
	// nodeCount is the number of quadrature nodes of the continuous shocks together.
	nodeCount int
}

// refine returns the resolution for cells of half the size.
func (r resolution) refine() resolution {
	return resolution{2 * r.cellCount, r.courantNumber, 2 * r.nodeCount}
}

// newQuadrature returns about nodeCount nodes for the continuous shocks together. Those of a normal one are evenly spaced:
// unlike Gauss nodes they converge quickly at the kinks of a policy, and leave no wide gaps in the density.
func newQuadrature(m *sim.Model, nodeCount int) transition.Quadrature {
	const minOrder = 5
	continuousCount := 0
	for _, s := range m.Map.Shocks {
		if s.Distribution != sim.Categorical {
			continuousCount++
		}
	}
	order := max(minOrder, int32(math.Ceil(math.Pow(float64(nodeCount), 1/float64(max(continuousCount, 1))))))
	return transition.Quadrature{Orders: slices.Repeat([]int32{order}, len(m.Map.Shocks)), IsEvenlySpaced: true}
}

// buildChain evaluates the policy at the vertices of a mesh, and builds their rows.
func (l *closedLoop) buildChain(ctx context.Context, mesh *control.Layers, r resolution) (*chain, error) {
	m, n := l.model, mesh.VertexCount()
	c := &chain{
		closedLoop: l, mesh: mesh, resolution: r, x: sim.NewBatch(m.Dim(), n), u: sim.NewBatch(len(m.Controls), n), isFeasible: make([]bool, n),
		endProbabilities: make([]float64, n), endings: make([]sim.Status, n), durations: make([]float64, n), eventCounts: sim.NewBatch(len(m.Events), n),
	}
	mesh.Positions(0, c.x)
	if err := par.ForChunks(ctx, l.workers, n, batchSize, func(_, from, to int) error { return c.evaluatePolicy(from, to) }); err != nil {
		return nil, err
	}
	builders := make([]*rowBuilder, par.ResolveWorkerCount(l.workers))
	parts := make([]mdp.SparseChain, (n+batchSize-1)/batchSize)
	err := par.ForChunks(ctx, l.workers, n, batchSize, func(worker, from, to int) error {
		if builders[worker] == nil {
			builders[worker] = newRowBuilder(c)
		}
		return builders[worker].buildRows(from, to, &parts[from/batchSize])
	})
	if err != nil {
		return nil, err
	}
	c.rows.Reset()
	for i := range parts {
		c.rows.AppendRows(&parts[i])
	}
	return c, nil
}

// evaluatePolicy sets the feasibility and the controls of a range of vertices.
func (c *chain) evaluatePolicy(from, to int) error {
	x, u := c.x.View(from, to, nil), c.u.View(from, to, nil)
	copy(c.isFeasible[from:], c.testFeasibility(x))
	return c.solution.Policy(x, u) // without the guard, which allows for the period of runs
}

// getOptionalEvent returns the event that the policy fires at a vertex, or noEvent.
func (c *chain) getOptionalEvent(vertex int) int {
	i := c.model.EventControl()
	if i < 0 || c.u[i][vertex] == 0 {
		return noEvent
	}
	if event := int(c.u[i][vertex]) - 1; c.model.Events[event].Allows(c.x.Point(vertex, nil)) {
		return event
	}
	return noEvent
}

// rowBuilder is one worker's workspace.
type rowBuilder struct {
	*chain
	// kernels has that of the closed loop's model, and then one that counts each event.
	kernels []*transition.Kernel
	entries [batchSize][]mdp.Entry
	merger  mdp.RowMerger
}

func newRowBuilder(c *chain) *rowBuilder {
	b := &rowBuilder{chain: c}
	for event := noEvent; event < len(c.model.Events); event++ {
		m := newCountingModel(c.solution.Model, event)
		if c.solution.IsGuarded && m.Map == nil { // its policy knows the constraints
			clampConstrainingEdges(m)
		}
		// With the noise at the end of a step, no control is held in a state that noise has changed.
		b.kernels = append(b.kernels, transition.NewWithSplitting(m, batchSize, sim.LieSplitting))
	}
	return b
}

// clampConstrainingEdges makes the continuous states of a copied model slide along their constraining edges. A policy that
// rests on one does so, while its controls would cross the edge if they were held.
func clampConstrainingEdges(m *sim.Model) {
	m.States = slices.Clone(m.States)
	for i, s := range m.States {
		for side, edge := range s.Edges {
			if edge == sim.Constrain && !s.IsDiscrete() {
				m.States[i].Edges[side] = sim.Clamp
			}
		}
	}
}

// buildRows writes the rows of a range of vertices to rows.
func (b *rowBuilder) buildRows(from, to int, rows *mdp.SparseChain) error {
	groups := make([][]int, 1+len(b.model.Events)) // the vertices that let time pass, then those that fire each event
	for vertex := from; vertex < to; vertex++ {
		b.entries[vertex-from] = b.entries[vertex-from][:0]
		b.endings[vertex] = sim.AtConstraint
		if b.isFeasible[vertex] {
			index := b.getOptionalEvent(vertex) + 1
			groups[index] = append(groups[index], vertex)
		}
	}
	for index, vertices := range groups {
		if vertices == nil {
			continue
		}
		if err := b.addTransitions(vertices, index-1, from); err != nil {
			return err
		}
	}
	rows.Reset()
	for vertex := from; vertex < to; vertex++ {
		b.writeRow(vertex, b.entries[vertex-from], rows)
	}
	return nil
}

// addTransitions collects the entries of vertices that all fire one optional event, or none. first is the batch's first vertex.
func (b *rowBuilder) addTransitions(vertices []int, event, first int) error {
	x, u := gatherPoints(b.x, vertices), gatherPoints(b.u, vertices)
	step, err := b.selectStep(x, u, event)
	if err != nil {
		return err
	}
	rows, err := step(b.kernels[0])
	if err != nil {
		return err
	}
	for k, vertex := range vertices {
		b.durations[vertex] = rows.Duration[k]
		if rows.EndProbability[k] > 0 {
			b.endProbabilities[vertex], b.endings[vertex] = rows.EndProbability[k], rows.Ending[k]
		}
	}
	b.interpolateSuccessors(rows, func(origin int32, e mdp.Entry) {
		index := vertices[origin] - first
		b.entries[index] = append(b.entries[index], e)
	})
	for counted, kernel := range b.kernels[1:] {
		if b.model.Events[counted].Trigger == sim.Optional && counted != event {
			continue
		}
		counting, err := step(kernel)
		if err != nil {
			return err
		}
		for k, vertex := range vertices {
			b.eventCounts[counted][vertex] = counting.Reward[k] - rows.Reward[k]
		}
	}
	return nil
}

// selectStep returns the transition from the states x under the controls u, as a function of the kernel.
func (b *rowBuilder) selectStep(x, u sim.Batch, event int) (func(*transition.Kernel) (*transition.Rows, error), error) {
	switch {
	case event != noEvent:
		return func(k *transition.Kernel) (*transition.Rows, error) { return k.Fire(x, u, event) }, nil
	case b.model.Map != nil:
		quadrature := newQuadrature(b.model, b.resolution.nodeCount)
		return func(k *transition.Kernel) (*transition.Rows, error) { return k.Map(x, u, quadrature) }, nil
	case b.mesh.Dim() == 0:
		return func(k *transition.Kernel) (*transition.Rows, error) { return k.Wait(x, u) }, nil
	}
	durations, err := b.chooseDurations(x, u)
	return func(k *transition.Kernel) (*transition.Rows, error) { return k.Flow(x, u, durations, 0) }, err
}

// minStencilWeight is the weight up to which a vertex of a stencil is there only through rounding. Over a long time
// such weights would move a state that is conserved.
const minStencilWeight = 1e-6

// interpolateSuccessors distributes the probability of each successor to the feasible vertices around it.
func (c *chain) interpolateSuccessors(rows *transition.Rows, visit func(origin int32, e mdp.Entry)) {
	width := c.mesh.Dim() + 1
	vertices, weights := make([]int32, width*len(rows.Origin)), make([]float32, width*len(rows.Origin))
	c.mesh.ComputeStencils(rows.X, vertices, weights)
	for k, origin := range rows.Origin {
		total := 0.0
		for j := k * width; j < (k+1)*width; j++ {
			if weights[j] <= minStencilWeight || !c.isFeasible[vertices[j]] {
				weights[j] = 0
			}
			total += float64(weights[j])
		}
		for j := k * width; j < (k+1)*width; j++ {
			if weights[j] > 0 && rows.Probability[k] > 0 {
				visit(origin, mdp.Entry{State: vertices[j], Weight: rows.Probability[k] * float64(weights[j]) / total})
			}
		}
	}
}

// writeRow merges the entries of a vertex, and scales them to the probability that the run goes on. That drops the outcomes
// which break a constraint: from a feasible vertex they come from holding its controls. If no outcome is left, the run ends.
func (b *rowBuilder) writeRow(vertex int, entries []mdp.Entry, rows *mdp.SparseChain) {
	if _, weights := b.merger.AppendRow(rows, entries); len(weights) > 0 {
		floats.Scale(max(1-b.endProbabilities[vertex], 0)/floats.Sum(weights), weights)
	} else {
		b.endProbabilities[vertex] = 1
	}
}

// gatherPoints returns copies of the indexed points of a batch.
func gatherPoints(from sim.Batch, indices []int) sim.Batch {
	gathered := sim.NewBatch(len(from), len(indices))
	for i, column := range from {
		for k, index := range indices {
			gathered[i][k] = column[index]
		}
	}
	return gathered
}
