package approx

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bellmesh/control"
	"bellmesh/control/fit"
)

const stoppedByIterationLimit = "iteration limit"

// checkpoint is a published estimate with its Bellman residuals.
type checkpoint struct {
	*estimate
	residual, residualSum float64 // the maximum and the sum of |𝒯V − V| over the points
}

// algorithm is the update rule and the stopping criteria of one of the methods.
type algorithm struct {
	// update returns the iterate after f, whose backup is s.backup. It is called with i = 0, 1, … maxIterations−1.
	update        func(ctx context.Context, i int, f fittedFunction) (fittedFunction, error)
	maxIterations int
	// minIterations is the first i without an extra discount, and so the first at which it can converge.
	minIterations int
	// tolerance bounds the RMS change of the values at convergence, as a fraction of their range.
	tolerance float64
	// minReduction is the factor by which that change must also have fallen since the first iteration.
	minReduction float64
}

// iterate runs an algorithm until it converges or fails, and publishes checkpoints.
func (s *solver) iterate(ctx context.Context, alg algorithm, f fittedFunction) error {
	if err := errors.Join(s.computeBackup(ctx, f), ctx.Err()); err != nil {
		return err
	}
	start := f
	b := s.backup
	previous := make([]float64, s.pointCount)
	status := control.Status{Stopped: stoppedByIterationLimit}
	nextCheckpoint := 0
	divergenceCount := 0
	maxChange := math.Inf(1)
	for i := range alg.maxIterations {
		copy(previous, b.values)
		next, err := alg.update(ctx, i, f)
		if errors.Is(err, fit.ErrSingular) {
			status.Stopped = "singular system"
			status.Remark = fmt.Sprintf("Iteration %d could not solve %v.", i+1, err)
			break
		}
		if err == nil {
			f = next
			err = s.computeBackup(ctx, next)
		}
		if err != nil {
			return err
		}
		if !s.isBounded(b.values) {
			status.Stopped = "diverged"
			status.Remark = fmt.Sprintf("The values grew far beyond any possible return by iteration %d.", i+1)
			divergenceCount++
			if divergenceCount == 3 { // policy iteration may recover from one divergent evaluation
				break
			}
			continue
		}
		status = control.Status{Stopped: stoppedByIterationLimit}
		divergenceCount = 0
		floats.Sub(previous, b.values)
		change := math.Sqrt(floats.Dot(previous, previous) / float64(s.pointCount))
		if i == 0 && alg.minReduction > 0 {
			maxChange = change / alg.minReduction
		}
		if i >= alg.minIterations && change <= min(alg.tolerance*b.targetRange(), maxChange)+1e-12*s.table.valueBounds.Width() {
			status = control.Status{Stopped: "fixed point", Converged: true}
		} else if s.training.ExhaustedBudget() == control.StoppedByTime {
			status.Stopped = control.StoppedByTime
		}
		last := status.Stopped != stoppedByIterationLimit || i == alg.maxIterations-1
		if i >= nextCheckpoint || last {
			nextCheckpoint = i + 1 + min(i/4, alg.maxIterations/20)
			if err := s.recordCheckpoint(ctx, f); err != nil {
				return err
			}
			if last {
				break
			}
			latest := s.history[len(s.history)-1]
			s.publish(latest.estimate, control.Status{Residual: latest.residual, Progress: float64(i+1) / float64(alg.maxIterations)})
		}
	}
	return s.publishResult(ctx, start, status)
}

// isBounded reports whether all values are within four widths of the centre of the bounds on the return.
func (s *solver) isBounded(values []float64) bool {
	valueBounds := s.table.valueBounds
	return !slices.ContainsFunc(values, func(v float64) bool { return !(math.Abs(v-valueBounds.Mid()) <= 4*valueBounds.Width()) })
}

// recordCheckpoint appends f, whose backup is s.backup, to the history.
func (s *solver) recordCheckpoint(ctx context.Context, f fittedFunction) (err error) {
	e := s.newZeroEstimate()
	b := s.backup
	e.value = f
	e.valueBounds = s.table.valueBounds
	// The Q-value of a terminal transition is exact, while that of another depends on the fit, which may
	// overestimate it. Without a bonus the policy could postpone termination indefinitely.
	if !s.noisy && !s.spec.HasFiniteHorizon() {
		e.terminalBonus = 0.01 * b.targetRange()
	}
	if s.isModelFree() {
		qValues := make([]float64, len(b.qValues))
		s.table.computeQValues(b.returns, s.branchCount, e.terminalBonus, qValues)
		e.advantages, err = s.advantageFitter.fitAdvantages(ctx, s.options.Workers, qValues)
	}
	s.history = append(s.history, checkpoint{e, b.maxResidual(), floats.Distance(b.target, b.values, 1)})
	return err
}

// publishResult publishes the last checkpoint after convergence or a timeout, and otherwise the best. Without checkpoints, it uses start.
func (s *solver) publishResult(ctx context.Context, start fittedFunction, status control.Status) (err error) {
	if len(s.history) == 0 {
		if err := errors.Join(s.computeBackup(ctx, start), s.recordCheckpoint(ctx, start)); err != nil {
			return err
		}
	}
	best := s.history[len(s.history)-1]
	if !status.Converged && status.Stopped != control.StoppedByTime {
		if best, err = s.selectCheckpoint(ctx); err != nil {
			return err
		}
	}
	if status.Remark != "" {
		status.Remark += " This is the best solution from before that."
	}
	if !slices.ContainsFunc(s.table.reward, func(reward float64) bool { return reward != 0 }) {
		status = control.Status{Stopped: "no payoff", Remark: "No transition met a payoff, so the controller is blind. Allow more coefficients or samples."}
	}
	status.Residual = best.residual
	status.Progress = 1
	s.publish(best.estimate, status)
	return nil
}
