// Package scheme discretizes a system on a mesh into a finite MDP (Munos 2004, §3.1.2).
//
// A [Discretizer] combines four parts, each chosen once by [NewDiscretizer]:
//
//   - a [Scheme] turns a state and a control into MDP rows;
//   - a [sim.Propagator] integrates for the scheme, and adds noise;
//   - an actionSet generates the controls to offer at each state;
//   - a [RowFilter] removes the rows that violate constraints.
//
// Values are rewards to maximize. −Inf is the only representation of infeasibility that leaves the package.
package scheme

import (
	"math"
	"sync"

	"bellmesh/control/mdp"
	"bellmesh/meshes"
	"bellmesh/sim"
)

// Scheme is a rule for assembling MDP rows: [SemiLagrangian], [Barycentric] or [FiniteDifference].
type Scheme interface {
	getLayout(m *sim.Model) rowLayout
	newAssembler(w *workspace) assembler
}

// rowLayout is the shape of a scheme's rows.
type rowLayout struct {
	stepCount  int // rows per control vector
	rowWidth   int // entries per row
	groupWidth int // consecutive entries that interpolate one point
	// isCorrectable says that the scheme applies the correction of correction.go.
	isCorrectable bool
	isSmooth      bool // see [SemiLagrangian]
}

// assembler is one worker's implementation of a [Scheme].
type assembler interface {
	// assemble writes the rows of each state and control in the workspace's trajectory batch.
	assemble(g *Grid, rows mdp.Rows) error
}

// maxTrajectories is the size of a trajectory batch that stays in the fastest caches.
const maxTrajectories = 384

// Discretizer applies a scheme to a model. It is safe to use concurrently.
type Discretizer struct {
	Model  *sim.Model
	Scheme Scheme

	layout  rowLayout
	actions actionSet
	filter  RowFilter // not yet prepared

	sampledResponseCount int // the model's, without a tuned response

	getConstraints func() []sim.StateConstraint

	precision        sim.Precision // of the rows' integrator
	maxStep          float64       // bounds a time step where the state hardly moves
	effectiveHorizon float64
	payoffSpread     float64 // sizes the terminal penalty; 0 without terminal conditions
	terminalDepth    float64 // see [sim.Model.MeasureTerminalDepth]
	batchSize        int     // points per workspace; a power of two, so that no batch spans two MDP blocks
	workspaces       sync.Pool
}

// NewDiscretizer selects the action set and the row filter that a model needs.
func NewDiscretizer(m *sim.Model, scheme Scheme) *Discretizer {
	d := &Discretizer{
		Model: m, Scheme: scheme, layout: scheme.getLayout(m), actions: newActionSet(m), filter: newRowFilter(m),
		sampledResponseCount: m.ResponseCount(),
		precision:            sim.LowPrecision,
		maxStep:              m.ComputeSlowTime() / 4,
		effectiveHorizon:     4 * max(m.Limit, 25*m.Scales.MaxCrossingTime),
		batchSize:            mdp.BlockSize,
		getConstraints:       sync.OnceValue(m.MeasureStateConstraints),
	}
	if m.Discount > 0 {
		d.maxStep = min(d.maxStep, 0.5/m.Discount)
		d.effectiveHorizon = 1 / m.Discount
	}
	if len(m.Terminal) > 0 {
		d.payoffSpread = estimatePayoffSpread(m)
		d.terminalDepth = m.MeasureTerminalDepth()
	}
	for d.batchSize > 1 && d.batchSize*d.actions.count() > maxTrajectories {
		d.batchSize /= 2
	}
	d.workspaces.New = func() any { return newWorkspace(d) }
	return d
}

// StepCount is the number of rows per control vector.
func (d *Discretizer) StepCount() int { return d.layout.stepCount }

// ActionCount is the number of rows per point.
func (d *Discretizer) ActionCount() int { return d.actions.count() * d.layout.stepCount }

// ResponseCount is the number of the opponent's responses to each choice of the controller; 1 without an opponent.
func (d *Discretizer) ResponseCount() int { return d.actions.responseCount() }

// RowWidth is the number of entries in a row.
func (d *Discretizer) RowWidth() int { return d.layout.rowWidth }

// GroupWidth is the number of consecutive entries of a row that interpolate one point.
func (d *Discretizer) GroupWidth() int { return d.layout.groupWidth }

// EffectiveHorizon is the time over which a running payoff can accumulate: 1/β, or without
// a discount, far longer than any run.
func (d *Discretizer) EffectiveHorizon() float64 { return d.effectiveHorizon }

// LocalControlSize is the number of values in the control vectors that are generated for each point.
func (d *Discretizer) LocalControlSize() int {
	return (d.actions.count() - d.actions.sharedCount()) * len(d.Model.Controls)
}

// DependsOnValue reports whether the controls depend on the value function passed to [Discretization.Assemble].
func (d *Discretizer) DependsOnValue() bool { return d.LocalControlSize() > 0 }

// GetControl returns the control vector of an action at point k, given the local controls of
// consecutive points. The caller must not change it.
func (d *Discretizer) GetControl(a mdp.Action, localControls []float64, k int) []float64 {
	return d.getVector(int(max(a, 0))/d.layout.stepCount, localControls, k)
}

// getVector is GetControl by the index in the action set.
func (d *Discretizer) getVector(index int, localControls []float64, k int) []float64 {
	sharedCount := d.actions.sharedCount()
	if index < sharedCount {
		return d.Model.Actions[index]
	}
	size := len(d.Model.Controls)
	return localControls[k*d.LocalControlSize()+(index-sharedCount)*size:][:size]
}

// BytesPerVertex bounds the memory of a [Discretization].
func (d *Discretizer) BytesPerVertex() int {
	filterBytes := d.filter.bytesPerVertex(d)
	if len(d.Model.Terminal) > 0 {
		filterBytes += d.countTerminalBytes()
	}
	rowCount := d.ActionCount()
	if d.ResponseCount() > 1 { // the reduced MDP of [mdp.GameSolver]
		rowCount += rowCount / d.ResponseCount()
	}
	return rowCount*(4+8*d.RowWidth()) + d.actions.bytesPerVertex(d) + filterBytes + meshes.ReconstructionBytes*d.Model.Dim()
}

// newOperator returns the Bellman operator, without a stop action, for actionCount rows per point.
func (d *Discretizer) newOperator(actionCount int) mdp.Operator {
	return mdp.Operator{ActionCount: actionCount, RowWidth: d.RowWidth(), ResponseCount: d.ResponseCount(), StoppingValue: infeasible}
}

// infeasible is the reward of an unavailable action.
var infeasible = float32(math.Inf(-1))

// roundReward keeps a huge payoff finite in 32 bits, so that it cannot turn values into NaN. −Inf is preserved.
func roundReward(x float64) float32 {
	const largest = math.MaxFloat32 / 1e8
	if math.Abs(x) > largest && !math.IsInf(x, -1) {
		return float32(math.Copysign(largest, x))
	}
	return float32(x)
}
