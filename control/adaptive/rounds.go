package adaptive

import (
	"context"

	"bellmesh/control"
)

// roundSolver is an equation with its own discretization, which runRounds refines within a budget.
type roundSolver interface {
	// solve returns the solution on the current mesh, whose status lacks the rounds, their history and why they stopped.
	solve(ctx context.Context) (*control.Solution, error)
	// refine replaces the mesh by one of up to target vertices, and reports whether that is finer.
	refine(ctx context.Context, target int) (isFiner bool, err error)
}

// runRounds solves, estimates, refines and publishes until the budget or the tolerance ends it.
// It continues the rounds of the options' From if isResumed is set.
func runRounds(ctx context.Context, s roundSolver, b *budget, goal *toleranceGoal, isResumed bool, o control.Options) (latest *control.Solution, err error) {
	var previous control.Status
	if isResumed {
		previous = o.From.Status
	}
	for {
		solution, err := s.solve(ctx)
		if err != nil {
			return latest, err
		}
		status := &solution.Status
		status.Rounds, status.History = previous.Rounds+1, previous.History
		target, stopReason := b.planNextSize(status.Vertices)
		if goal.isEstimateDue(status.Vertices, stopReason != "") {
			if status.Accuracy, err = solution.MeasureAccuracy(ctx, o.Tolerance, o.Workers); err != nil {
				return latest, err
			}
			target, stopReason = goal.revisePlan(*status, target, stopReason)
		}
		if stopReason == "" {
			isFiner, err := s.refine(ctx, target)
			if err != nil {
				return latest, err
			}
			if !isFiner {
				stopReason = stoppedByFinestMesh
			}
		}
		status.Stopped, status.Converged = stopReason, status.Converged && stopReason != ""
		b.publish(solution, o)
		if latest, previous = solution, *status; stopReason != "" {
			return latest, nil
		}
	}
}
