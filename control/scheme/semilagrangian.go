package scheme

import (
	"math"
	"slices"

	"bellmesh/control/mdp"
	"bellmesh/sim"
)

// SemiLagrangian follows the characteristic of each control u from a point x for a time τ, and then
// interpolates. If the trajectory collects the reward r and ends in a simplex with the vertices yⱼ and
// the barycentric weights λⱼ, its row is
//
//	Q(x, u) = r + e^(−βτ) Σⱼ λⱼ V(yⱼ).
//
// A trajectory that leaves the box or enters a region collects the terminal payoff and has no successor.
type SemiLagrangian struct {
	// CourantNumbers are the increasing step lengths, in cells, for which each control is offered.
	// Long steps interpolate less often, and short ones can switch in time.
	CourantNumbers []float64
	// IsSmooth says that noise makes the value smooth at the scale of the cells. Rows are then as in smooth.go,
	// except those of the policy, which are not corrected. There must be a single Courant number.
	IsSmooth bool
}

func (s SemiLagrangian) getLayout(m *sim.Model) rowLayout {
	return rowLayout{stepCount: len(s.CourantNumbers), rowWidth: m.BranchCount() * (m.Dim() + 1), groupWidth: m.Dim() + 1, isCorrectable: true, isSmooth: s.IsSmooth}
}

func (s SemiLagrangian) newAssembler(w *workspace) assembler {
	return newCharacteristicAssembler(w, sim.StrangSplitting, s.computeDurations)
}

// computeDurations is a [stepRule]: each step extends the previous one to its own Courant number.
func (s SemiLagrangian) computeDurations(g *Grid, step int, durations []float64) {
	cells := s.CourantNumbers[step]
	if step > 0 {
		cells -= s.CourantNumbers[step-1]
	} else if g.HasDeepWell && len(s.CourantNumbers) > 1 {
		cells /= 3
	}
	for k, squaredSpeed := range durations {
		durations[k] = cells / math.Sqrt(squaredSpeed)
	}
}

// stepRule replaces each trajectory's squared speed, in cells per unit time, by the duration of its next step.
type stepRule func(g *Grid, step int, durations []float64)

// characteristicAssembler assembles the rows of the schemes that integrate trajectories.
type characteristicAssembler struct {
	*workspace
	propagator sim.Propagator
	stepRule   stepRule

	durations          []float64
	varianceRates      []float64
	isRestingForbidden bool
	minDurations       []float64 // a trajectory that a constraint stops sooner has no row
}

func newCharacteristicAssembler(w *workspace, splitting sim.Splitting, rule stepRule) *characteristicAssembler {
	n := w.capacity()
	return &characteristicAssembler{
		workspace: w, propagator: w.integrator.NewPropagator(n, splitting), stepRule: rule, isRestingForbidden: w.Model.MustTerminate() && w.Model.Noise == nil,
		durations: make([]float64, n), varianceRates: make([]float64, n), minDurations: make([]float64, n),
	}
}

func (a *characteristicAssembler) assemble(g *Grid, rows mdp.Rows) error {
	b := a.trajectories
	if err := a.propagator.Start(b); err != nil {
		return err
	}
	a.measureUpwindCells(g.Space)
	a.startMargins()
	durations := a.durations[:b.Len()]
	for step := range a.StepCount() {
		a.chooseDurations(g, step, durations)
		if err := a.propagator.Advance(b, durations); err != nil {
			return err
		}
		if err := a.leaveRidges(g, durations); err != nil {
			return err
		}
		// The shortest row needs a control that is admissible at its start only, or a state on the
		// boundary of admissibility would have no row.
		if step > 0 {
			a.integrator.TerminateInadmissible(b)
		}
		successors, err := a.propagator.Branch(b)
		if err != nil {
			return err
		}
		a.writeWeights(g, successors, step, rows)
		a.writeRewards(g, successors, step, rows)
		a.delayDisplacedRows(g, successors, step, rows)
		a.writeMargins(g, step, rows)
		if step == 0 {
			a.integrator.TerminateInadmissible(b)
		}
	}
	return nil
}

// chooseDurations writes the time to integrate each trajectory for, from its current speed.
func (a *characteristicAssembler) chooseDurations(g *Grid, step int, durations []float64) {
	clear(durations)
	getLength := func(axis, k int) float64 { return g.computeDiffusionLength(a.trajectories.X, axis, k) }
	for i, speeds := range a.propagator.ComputeSpeeds(a.trajectories, getLength) {
		for k, speed := range speeds {
			cellsPerTime := speed * a.inverseSpacing[i][k]
			durations[k] += cellsPerTime * cellsPerTime
		}
	}
	if a.IsSmooth() && a.minStep == 0 {
		a.computeSmoothDurations(g, durations)
	} else {
		a.stepRule(g, step, durations)
	}
	for k, duration := range durations {
		if !(duration < a.maxStep) { // also for a NaN rate, which the integrator then reports
			durations[k] = a.maxStep
		} else if duration < a.minStep {
			durations[k] = a.minStep
		}
	}
	a.Model.LimitToTimeBreakpoints(a.trajectories.X, durations) // the best control often changes there
	if a.sharesDurations {
		equalizeDurations(durations, a.ResponseCount())
	}
	a.propagator.SplitSteps(a.trajectories, durations)
	// Once noise spans a cell, a longer step saves no interpolation error. Without a discount its own error can be
	// magnified exponentially, and the maximum over rows would choose that, in either sense.
	if step > 0 && !a.Model.HasBoundedReturn() {
		a.propagator.LimitSpread(a.trajectories, a.inverseSpacing, 1, durations)
	}
	if step == 0 {
		for k, duration := range durations {
			a.minDurations[k] = max(a.minStep, min(duration/100, a.Model.Period))
		}
	}
	a.integrator.LimitToAdmissible(a.trajectories, durations, a.minDurations)
}

// writeWeights interpolates each branch into its group of a row's entries.
func (a *characteristicAssembler) writeWeights(g *Grid, s *sim.Successors, step int, rows mdp.Rows) {
	rowWidth, groupWidth := a.RowWidth(), a.GroupWidth()
	stride := a.StepCount() * rowWidth
	for j, branch := range s.Branches {
		a.computeWeightedStencils(g, branch.X, branch.Discount)
		first := step*rowWidth + j*groupWidth
		for k, discount := range branch.Discount {
			next, weights := rows.Next[first+k*stride:][:groupWidth], rows.Weight[first+k*stride:][:groupWidth]
			for i, vertex := range a.stencils.Next[k*groupWidth:][:groupWidth] {
				next[i], weights[i] = vertex, float32(discount)*a.stencils.Weight[k*groupWidth+i]
			}
			probability := s.Probability[j][k]
			if discount == 0 && a.rowViolations != nil {
				a.rowViolations[k*a.StepCount()+step] += float32(probability * a.measureViolation(branch, k))
			}
			if probability != 1 {
				for i := range weights {
					weights[i] *= float32(probability)
				}
			}
		}
	}
}

// writeRewards completes a step's rows. A trajectory that has reached a constraining edge continues from
// there, unless it reached it at once. Of rows with truncated noise, only the shortest is kept.
func (a *characteristicAssembler) writeRewards(g *Grid, s *sim.Successors, step int, rows mdp.Rows) {
	b := a.trajectories
	stepCount, rowWidth := a.StepCount(), a.RowWidth()
	for k, status := range b.Status {
		row := k*stepCount + step
		centered, decay := g.centerReturn(s, k)
		a.rowDecays[row] = float32(decay)
		reward := roundReward(centered)
		isBlocked := status == sim.AtConstraint && b.Time[k] < a.minDurations[k]
		// Where only runs that end count, resting may be as good as any row, but a policy must not take it.
		isResting := a.minStep > 0 && status == sim.Active && centered == 0 && a.isRestingForbidden && a.isAtRest(k)
		if isBlocked || isResting || reward == infeasible || step > 0 && s.IsTruncated[k] {
			reward = infeasible
			clear(rows.Weight[row*rowWidth:][:rowWidth])
		}
		rows.Reward[row] = reward
	}
}

// isAtRest reports whether every rate of trajectory k is 0.
func (a *characteristicAssembler) isAtRest(k int) bool {
	return !slices.ContainsFunc(a.trajectories.Rate, func(rates []float64) bool { return rates[k] != 0 })
}
