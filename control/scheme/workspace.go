package scheme

import (
	"bellmesh/control/mdp"
	"bellmesh/meshes"
	"bellmesh/sim"
)

// workspace holds one worker's buffers for assembling rows. It has a trajectory per point and control vector.
type workspace struct {
	*Discretizer
	assembler  assembler
	generator  actionGenerator
	integrator *sim.Integrator

	// minStep is the shortest time step: the control period for a policy, and otherwise 0.
	minStep float64
	// sharesDurations gives all the responses to a choice the duration of the shortest.
	sharesDurations bool

	trajectories   *sim.TrajectoryBatch
	offsetStates   sim.Batch // each trajectory's state, moved slightly along its rate
	inverseSpacing sim.Batch // of the cell that each trajectory enters
	cells          []int32
	stencils       mdp.Rows
	rowViolations  []float32          // the terminal violation w of each row last assembled; nil without terminal conditions
	rowDecays      []float32          // of each row last assembled; see [mdp.MDP]
	rowMargins     rowMargins         // where to write the margins of the rows; empty unless they are an MDP's
	visibility     *visibilityBuffers // nil until a point lies in a cell with a thin wall
	marginTracker  *sim.MarginTracker
	noiseFlow      *sim.NoiseFlow
	point, vertex  [sim.MaxStates]float64

	cloudDifferentiator *differentiator // made on first use

	// For the methods of Grid and ValueFunction.
	positions, stateView, controlView sim.Batch
	rows                              mdp.Rows
	bestActions                       []mdp.Action
	bestValues, marginLimits          []float32
	terminalBounds                    []float32
	nonTerminal                       []int
}

func newWorkspace(d *Discretizer) *workspace {
	m, dim := d.Model, d.Model.Dim()
	n := d.batchSize * d.actions.count()
	w := &workspace{
		Discretizer: d, integrator: m.NewIntegrator(n, d.precision), trajectories: m.NewTrajectoryBatch(n),
		offsetStates: sim.NewBatch(dim, n), inverseSpacing: sim.NewBatch(dim, n), cells: make([]int32, n), stencils: mdp.NewRows(n, dim+1),
		positions: sim.NewBatch(dim, d.batchSize), rows: mdp.NewRows(d.batchSize*d.ActionCount(), d.RowWidth()),
		bestActions: make([]mdp.Action, n), bestValues: make([]float32, n), marginLimits: make([]float32, n), terminalBounds: make([]float32, n),
	}
	w.rowDecays = make([]float32, d.batchSize*d.ActionCount())
	if len(m.Terminal) > 0 {
		w.rowViolations = make([]float32, d.batchSize*d.ActionCount())
	}
	w.assembler = d.Scheme.newAssembler(w)
	w.generator = d.actions.newGenerator(w)
	return w
}

// acquireWorkspace returns a workspace from the pool; the caller must release it.
func (d *Discretizer) acquireWorkspace(minStep float64) *workspace {
	w := d.workspaces.Get().(*workspace)
	w.minStep, w.sharesDurations = minStep, false
	w.integrator.LocatesInBatches = minStep == 0
	w.rowMargins = rowMargins{}
	return w
}

func (w *workspace) release() { w.workspaces.Put(w) }

// capacity is the largest number of trajectories.
func (w *workspace) capacity() int { return len(w.cells) }

// assembleAllActions writes the rows of every control vector at each point, given the points' local controls.
func (w *workspace) assembleAllActions(g *Grid, x sim.Batch, localControls []float64, rows mdp.Rows) error {
	b, n := w.trajectories, w.actions.count()
	b.Resize(x.Len() * n)
	repeatPoints(b.X, x, n)
	for i, column := range b.U {
		for a, u := range w.Model.Actions {
			column[a] = u[i]
		}
		for filled := n; filled < len(column); filled *= 2 {
			copy(column[filled:], column[:filled])
		}
	}
	for a := w.actions.sharedCount(); a < n; a++ {
		for k := range x.Len() {
			b.U.Set(k*n+a, w.getVector(a, localControls, k))
		}
	}
	return w.assemble(g, rows)
}

// repeatPoints writes each point of source count times in a row.
func repeatPoints(out, source sim.Batch, count int) {
	for i, column := range out {
		for k, coordinate := range source[i] {
			for a := range count {
				column[k*count+a] = coordinate
			}
		}
	}
}

// assembleControls writes the rows of one control vector at each point.
func (w *workspace) assembleControls(g *Grid, x, u sim.Batch, rows mdp.Rows) error {
	w.trajectories.Resize(x.Len())
	w.trajectories.X.CopyFrom(x)
	w.trajectories.U.CopyFrom(u)
	return w.assemble(g, rows)
}

// assemble runs the assembler with the grid's terminal penalty.
func (w *workspace) assemble(g *Grid, rows mdp.Rows) error {
	clear(w.rowViolations)
	if w.rowViolations != nil {
		w.integrator.RelaxTerminal(g.computePenalty)
	}
	return w.assembler.assemble(g, rows)
}

// measureUpwindCells sets inverseSpacing from the cell that each trajectory enters.
func (w *workspace) measureUpwindCells(space meshes.Space) {
	b := w.trajectories
	w.offsetStates.Resize(b.Len())
	w.Model.OffsetUpwind(b.X, b.Rate, w.offsetStates)
	space.ComputeInverseSpacing(w.offsetStates, w.inverseSpacing, w.cells[:b.Len()])
}
