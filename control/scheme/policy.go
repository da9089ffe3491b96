package scheme

import (
	"math"
	"slices"

	"bellmesh/control/mdp"
	"bellmesh/sim"
)

// visitRows assembles and filters every row of the points x, and calls visit for each batch of points,
// which are in w.stateView, with their limits in w.marginLimits. No time step is shorter than minStep.
func (v *ValueFunction) visitRows(x sim.Batch, minStep float64, visit func(w *workspace, rows mdp.Rows, localControls []float64, from, to int) error) error {
	w := v.acquireWorkspace(minStep)
	defer w.release()
	actionCount, width := v.ActionCount(), v.RowWidth()
	terminalBound := v.MaxTerminalViolation()
	if minStep > 0 {
		terminalBound = v.getPolicyViolationBound()
	}
	for from := 0; from < x.Len(); from += v.batchSize {
		to := min(x.Len(), from+v.batchSize)
		w.stateView = x.View(from, to, w.stateView)
		rows := w.rows.Slice(0, (to-from)*actionCount, width)
		localControls := w.generator.generateControls(v, w.stateView)
		if err := w.assembleAllActions(v.Grid, w.stateView, localControls, rows); err != nil {
			return err
		}
		for k := range to - from {
			pointRows := rows.Slice(k*actionCount, (k+1)*actionCount, width)
			w.marginLimits[k] = v.computeLimit(pointRows)
			v.filterRows(pointRows, w.marginLimits[k])
			if w.rowViolations != nil {
				w.terminalBounds[k] = v.filterTerminalRows(pointRows, w.rowViolations[k*actionCount:], terminalBound)
			}
		}
		if err := visit(w, rows, localControls, from, to); err != nil {
			return err
		}
	}
	return nil
}

// Backup writes, for any points, the greedy action, its row, and the local controls.
func (v *ValueFunction) Backup(x sim.Batch, policy []mdp.Action, chain mdp.Rows, localControls []float64) error {
	operator := v.newOperator(v.ActionCount())
	operator.StoppingValue = v.StoppingValue
	return v.visitRows(x, 0, func(w *workspace, rows mdp.Rows, controls []float64, from, to int) error {
		for k, limit := range w.marginLimits[:to-from] {
			if limit < 0 {
				v.makeTerminal(rows.Slice(k*operator.ActionCount, (k+1)*operator.ActionCount, operator.RowWidth), v.StoppingValue)
			}
		}
		operator.Apply(rows, v.Values, policy[from:to], w.bestValues)
		operator.SelectRows(chain.Slice(from, to, operator.RowWidth), rows, policy[from:to])
		copy(localControls[from*v.LocalControlSize():], controls)
		return nil
	})
}

// EvaluateControls writes, for each point, the best Q-value of its control among the rows whose successors are all
// feasible, or −Inf if there is none.
func (v *ValueFunction) EvaluateControls(x, u sim.Batch, best []float32) error {
	w := v.acquireWorkspace(0)
	defer w.release()
	operator := v.newOperator(v.StepCount())
	operator.ResponseCount = 1 // u includes the disturbances
	for from := 0; from < x.Len(); from += w.capacity() {
		to := min(x.Len(), from+w.capacity())
		w.stateView, w.controlView = x.View(from, to, w.stateView), u.View(from, to, w.controlView)
		rows := w.rows.Slice(0, (to-from)*operator.ActionCount, operator.RowWidth)
		if err := w.assembleControls(v.Grid, w.stateView, w.controlView, rows); err != nil {
			return err
		}
		v.filterRows(rows, interiorLimit)
		v.removeViolatingRows(rows, w.rowViolations, 0, v.MaxTerminalViolation())
		operator.Apply(rows, v.Values, w.bestActions[:to-from], best[from:to])
	}
	return nil
}

// GreedyPolicy returns the policy that applies the control of the best row. Its controller holds each control for
// a period, so no row is shorter, however small the cells.
func (v *ValueFunction) GreedyPolicy() sim.Policy {
	v = new(*v)
	v.RowFilter = v.forPolicy()
	operator := v.newOperator(v.ActionCount())
	// With a finite horizon or noise, no run can stall short of its end.
	canStall := !v.Model.HasFiniteHorizon() && v.Model.BranchCount() == 1
	chooseControls := func(x, u sim.Batch) error {
		return v.visitRows(x, v.Model.Period, func(w *workspace, rows mdp.Rows, localControls []float64, from, to int) error {
			actions := w.bestActions[:to-from]
			operator.Apply(rows, v.Values, actions, w.bestValues)
			w.nonTerminal = w.nonTerminal[:0]
			for k, action := range actions {
				isTerminal := false
				if canStall && action != mdp.StopAction {
					action, isTerminal = v.preferTerminalAction(rows.Slice(k*operator.ActionCount, (k+1)*operator.ActionCount, operator.RowWidth), action)
				}
				u.Set(from+k, v.GetControl(action, localControls, k))
				if !isTerminal {
					w.nonTerminal = append(w.nonTerminal, k)
				}
			}
			w.controlView = u.View(from, to, w.controlView)
			return w.generator.refineControls(v, w.stateView, w.controlView, rows, w.nonTerminal)
		})
	}
	return sim.Policy(func(x, u sim.Batch) error {
		if err := chooseControls(x, u); err != nil || !v.Model.HasOpponent() {
			return err
		}
		return v.Respond(x, u)
	}).IsolateFailures()
}

// preferTerminalAction returns the action to take in place of a point's greedy one, and whether it terminates the run.
//
// A terminal row is exact, so it is preferred to one that is better only within its interpolation error.
// Otherwise a run could stall just short of its end, on a value that the mesh overestimates.
func (v *ValueFunction) preferTerminalAction(rows mdp.Rows, action mdp.Action) (_ mdp.Action, isTerminal bool) {
	next, weights := rows.Entries(int(action))
	least := float32(math.MaxFloat32)
	var discount float32
	for j, w := range weights {
		if w > 0 && v.IsFeasible(next[j]) {
			least = min(least, v.Values[next[j]])
			discount += w
		}
	}
	lowerBound := rows.Reward[action] + discount*least
	isTerminal = discount == 0
	count := v.ResponseCount() // a choice is terminal if it is under every response
	for a := 0; a < len(rows.Reward); a += count {
		if reward := slices.Min(rows.Reward[a:][:count]); reward > lowerBound && slices.Max(rows.Weight[a*len(weights):][:count*len(weights)]) == 0 {
			action = mdp.Action(a)
			lowerBound = reward
			isTerminal = true
		}
	}
	return action, isTerminal
}

// GradientPolicy returns the policy of Munos 2004, §3.1.1: argmax over u of r(x, u) + ∇V(x)·f(x, u), with the gradient of x's simplex.
// Where the controls of two simplices point at their common face, a run can stay there for ever.
// The gradient carries no information on the feasible set, terminal conditions included, or on control-dependent noise; with either,
// the result is the greedy policy of rows of at most a cell. It needs a [meshes.Tree].
func (v *ValueFunction) GradientPolicy() sim.Policy {
	switch {
	case v.Margins() != nil: // margins are compared across controls, so their rows must be equally long
		return v.WithScheme(oneCellSteps).GreedyPolicy()
	case v.isConstrained() || v.Model.Scales.ControlDependentDiffusion:
		return v.WithScheme(Barycentric{HasShortHangingSteps: true}).GreedyPolicy()
	}
	return func(x, u sim.Batch) error {
		gradient := sim.NewBatch(len(x), x.Len())
		v.Mesh.ComputeGradients(v.Values, x, gradient)
		NewHamiltonian(v.Model, x.Len()).Maximize(x, gradient, 0, u)
		return nil
	}
}

// WithScheme returns the same values with the rows of a scheme.
func (v *ValueFunction) WithScheme(scheme Scheme) *ValueFunction {
	result := *v
	result.Grid = NewDiscretizer(v.Model, scheme).NewGrid(v.Space).WithCalibration(v.Calibration)
	result.PenaltySlope = v.PenaltySlope
	if margins := v.Margins(); margins != nil { // the kernel depends on the layout of the rows
		result.RowFilter = result.newViabilityKernel(margins)
	}
	return &result
}
