package control

import (
	"cmp"
	"context"
	"math"

	"bellmesh/internal/par"
	"bellmesh/sim"
)

// QueryOptions configure [Solution.Query].
type QueryOptions struct {
	Evaluation Evaluation
	// Workers is the number of threads; 0 is all. Results do not depend on it.
	Workers int
	// Progress, if set, is called with the fraction of the work done. Calls do not overlap.
	Progress func(fraction float64)
}

// QueryResult has an entry for each state of a query.
type QueryResult struct {
	Values   []float64
	Controls sim.Batch
	// ValueErrors are the estimated absolute errors of Values, or NaN where the method cannot estimate them.
	// That of a trajectory covers integration and optimization; a better local optimum may exist.
	ValueErrors []float64
	// Verdicts is nil unless the objective is reachability.
	Verdicts []Verdict
	// TrajectoryCount is the number of entries that come from optimized trajectories.
	TrajectoryCount int
	// PolicyError is the policy's first failure, which affects only the controls of the states at which it fails.
	PolicyError error
}

// queryBatchSize is the number of states that a worker evaluates on the mesh at a time.
const queryBatchSize = 32

// Query evaluates the value and the policy at states of the domain. A state's result does not depend on the others.
// It is the mesh's where the optimizer finds no trajectory, or under [EvaluateAuto], one with a larger estimated error.
func (s *Solution) Query(ctx context.Context, x sim.Batch, o QueryOptions) (*QueryResult, error) {
	q, err := s.NewQuerier(ctx, o)
	if err != nil {
		return nil, err
	}
	return q.Query(ctx, x)
}

// Querier answers many queries of one solution, and does the work that they share once.
type Querier struct {
	solution       *Solution
	options        QueryOptions
	estimateErrors sim.Field
	selectRows     rowSelector
}

// NewQuerier prepares queries with the given options.
func (s *Solution) NewQuerier(ctx context.Context, o QueryOptions) (*Querier, error) {
	if err := o.Evaluation.Validate(s.Model); err != nil {
		return nil, err
	}
	estimateErrors, err := s.LoadErrorField(ctx)
	if err != nil {
		return nil, err
	}
	return &Querier{s, o, estimateErrors, s.newRowSelector(o.Evaluation, estimateErrors)}, nil
}

// Query is [Solution.Query].
func (q *Querier) Query(ctx context.Context, x sim.Batch) (*QueryResult, error) {
	s, o, estimateErrors, selectRows := q.solution, q.options, q.estimateErrors, q.selectRows
	n := x.Len()
	r := &QueryResult{Values: make([]float64, n), Controls: sim.NewBatch(len(s.Model.Controls), n), ValueErrors: make([]float64, n)}
	policyErrors := make([]error, n/queryBatchSize+1)
	progress := par.NewProgress(n, o.Progress)
	needsTrajectory := make([]bool, n)
	err := par.ForChunks(ctx, o.Workers, n, queryBatchSize, func(_, from, to int) error {
		x := x.View(from, to, nil)
		s.Value(x, r.Values[from:to])
		policyErrors[from/queryBatchSize] = s.Policy(x, r.Controls.View(from, to, nil))
		selectRows(x, r.Values[from:to], r.ValueErrors[from:to], needsTrajectory[from:to])
		progress.Add(to - from - countTrue(needsTrajectory[from:to]))
		return nil
	})
	if err != nil {
		return nil, err
	}
	r.PolicyError = cmp.Or(policyErrors...)

	planner := s.newPlanner()
	isOptimized := make([]bool, n)
	err = par.TryFor(ctx, o.Workers, n, func(_, k int) error {
		if !needsTrajectory[k] {
			return nil
		}
		t := findTrajectory(ctx, planner, x.Point(k, nil))
		if t == nil || t.Error > r.ValueErrors[k] && o.Evaluation != EvaluateTrajectory {
			estimateErrors(x.View(k, k+1, nil), r.ValueErrors[k:k+1]) // until now, a lower bound of the estimate
		}
		if t != nil && (t.Error <= r.ValueErrors[k] || o.Evaluation == EvaluateTrajectory) {
			isOptimized[k] = true
			r.Values[k] = t.Return
			r.ValueErrors[k] = t.Error
			r.Controls.Set(k, t.FirstControl)
		}
		progress.Add(1)
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	r.TrajectoryCount = countTrue(isOptimized)
	if reachability := s.Model.Reachability; reachability != nil {
		for k, value := range r.Values {
			r.Verdicts = append(r.Verdicts, ClassifyValue(reachability, value, r.ValueErrors[k]))
		}
	}
	return r, nil
}

// rowSelector marks the states that need a trajectory, given the mesh's values. For the others it writes
// the errors, and replaces a value that is known exactly.
type rowSelector func(x sim.Batch, values, valueErrors []float64, needsTrajectory []bool)

func (s *Solution) newRowSelector(evaluation Evaluation, estimateErrors sim.Field) rowSelector {
	if !s.mayUseTrajectories(evaluation) {
		return func(x sim.Batch, _, valueErrors []float64, _ []bool) { estimateErrors(x, valueErrors) }
	}
	computeLimit := s.newErrorLimit()
	return func(x sim.Batch, values, valueErrors []float64, needsTrajectory []bool) {
		limits := make([]float64, len(values))
		for k, value := range values {
			limits[k] = computeLimit(value)
		}
		if evaluation != EvaluateTrajectory {
			s.EstimateErrorUpTo(x, limits, valueErrors)
		}
		for k, limit := range limits {
			needsTrajectory[k] = evaluation == EvaluateTrajectory || valueErrors[k] > limit
		}
		visitFinalPayoffs(s.Model, x, func(k int, payoff float64) {
			values[k] = payoff
			valueErrors[k] = 0
			needsTrajectory[k] = false
		})
	}
}

func countTrue(flags []bool) (count int) {
	for _, isSet := range flags {
		if isSet {
			count++
		}
	}
	return count
}

// LoadErrorField returns the estimated absolute error of s.Value, which is NaN if the method cannot estimate it.
func (s *Solution) LoadErrorField(ctx context.Context) (sim.Field, error) {
	if s.LoadValueError != nil {
		return s.LoadValueError(ctx)
	}
	return func(_ sim.Batch, out []float64) {
		for k := range out {
			out[k] = math.NaN()
		}
	}, nil
}

// queryValues returns the Values of a query, without the work that only its other results need.
func (s *Solution) queryValues(ctx context.Context, x sim.Batch, o QueryOptions) ([]float64, error) {
	if !s.mayUseTrajectories(o.Evaluation) {
		values := make([]float64, x.Len())
		s.Value(x, values)
		return values, nil
	}
	r, err := s.Query(ctx, x, o)
	if err != nil {
		return nil, err
	}
	return r.Values, nil
}
