package control

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"bellmesh/control/plan"
	"bellmesh/internal/par"
	"bellmesh/internal/vec"
	"bellmesh/sim"
)

// Controller names a way of choosing controls in a run.
type Controller string

// The controllers.
const (
	// Search plans over the true dynamics, with the value function as its heuristic. With noise it is Greedy.
	// It does not apply to games or reachability.
	Search Controller = "search"
	// Greedy applies the solution's policy.
	Greedy Controller = "greedy"
)

// RunOptions configure [Solution.Simulate].
type RunOptions struct {
	// Controller defaults to the solution's own.
	Controller Controller
	// Preview selects a quicker, narrower search, for interactive use.
	Preview bool
	// WarmStart, if set, is a run from a nearby start, which a search tries as a guess.
	WarmStart *sim.Run
	// Evaluation says where each run's Predicted comes from, which is the value that [Solution.Query] gives its start.
	Evaluation Evaluation
	// Law, if set, replaces the controller. Its output is saturated to the nearest allowed control.
	// In a game it need not write the disturbances, which are chosen after it.
	Law sim.Policy
	// Filter, if set, guards the controls of Law. It comes from [Solution.NewSafetyFilter] for the same model.
	Filter *SafetyFilter
	// Disturbance, if set, replaces the worst-case opponent of a game. It is given the applied controls in u,
	// and writes only the disturbances.
	Disturbance sim.Policy
	// RandomDisturbance draws the disturbances of a game uniformly and anew in each period.
	RandomDisturbance bool
	// Plant, if set, is the system to simulate, with the same variables as the solution's model.
	// The controller keeps its model, and observes only the state.
	Plant *sim.Model
	// Seed and Path select the sample path of the noise and of random disturbances.
	Seed, Path uint64
	// EndpointsOnly keeps only each run's first and last row.
	EndpointsOnly bool
	// Workers is the number of threads for many runs; 0 is all. Results do not depend on it.
	Workers int
}

// Simulate runs the system from a start until the run ends or times out. The controller decides
// once per period, and only ever applies allowed controls. The result depends on the arguments alone.
// It is safe to call concurrently, and works on the calling goroutine.
func (s *Solution) Simulate(ctx context.Context, start []float64, o RunOptions) (*sim.Run, error) {
	runs, err := s.simulateBatch(ctx, [][]float64{start}, o)
	if err == nil {
		err = s.setPredictions(ctx, runs, o.Evaluation, 1)
	}
	if err != nil {
		return nil, err
	}
	return runs[0], nil
}

// SimulateAll is [Solution.Simulate] from each start, on the options' workers. The sample paths count on from the options' Path.
func (s *Solution) SimulateAll(ctx context.Context, starts [][]float64, o RunOptions) ([]*sim.Run, error) {
	runs := make([]*sim.Run, len(starts))
	batchSize := 1
	if !s.UsesSearch(o) { // feedback is far cheaper for many states at once
		batchSize = min(max(len(starts)/par.ResolveWorkerCount(o.Workers), 1), 128)
	}
	err := par.ForChunks(ctx, o.Workers, len(starts), batchSize, func(_, from, to int) error {
		o := o
		o.Path += uint64(from)
		batch, err := s.simulateBatch(ctx, starts[from:to], o)
		copy(runs[from:], batch)
		if err != nil && to-from == 1 && len(starts) > 1 {
			return fmt.Errorf("run %d: %w", o.Path+1, err)
		}
		return err
	})
	if err != nil {
		return runs, err
	}
	return runs, s.setPredictions(ctx, runs, o.Evaluation, o.Workers)
}

// Validate reports the options that are unknown, or that do not apply to a model.
func (o RunOptions) Validate(m *sim.Model) error {
	switch o.Controller {
	case "", Greedy:
	case Search:
		if err := validatePlanning(m, `the controller "search"`, "greedy"); err != nil {
			return err
		}
	default:
		return fmt.Errorf("unknown controller %q; choose %s or %s", o.Controller, Search, Greedy)
	}
	return cmp.Or(o.Evaluation.Validate(m), o.validateLaws(m))
}

// UsesSearch reports whether runs are planned. With noise they never are: a plan assumes
// a certain future, while the policy accounts for the noise.
func (s *Solution) UsesSearch(o RunOptions) bool {
	return o.Law == nil && cmp.Or(o.Controller, s.Controller) == Search && s.Model.Noise == nil && SupportsPlanning(s.Model)
}

// simulateBatch makes runs side by side, or a single one if it searches, without their predictions.
func (s *Solution) simulateBatch(ctx context.Context, starts [][]float64, o RunOptions) (runs []*sim.Run, err error) {
	if err := o.Validate(s.Model); err != nil {
		return nil, err
	}
	rollouts := make([]sim.Rollout, len(starts))
	effort := plan.FullEffort
	for k, start := range starts {
		if start, err = s.Model.ValidateInitialState(start); err != nil {
			return nil, err
		}
		rollouts[k] = sim.Rollout{Start: start, Seed: o.Seed, Path: o.Path + uint64(k), EndpointsOnly: o.EndpointsOnly}
	}
	if o.Preview {
		effort = plan.PreviewEffort
	}
	switch plant := cmp.Or(o.Plant, s.Model); {
	case !s.UsesSearch(o):
		runs, err = s.simulatePlant(ctx, plant, rollouts, o)
	case o.Plant != nil:
		runs, err = s.simulatePlant(ctx, plant, rollouts, RunOptions{Law: s.newPlanner().NewReplanningPolicy(ctx, effort)})
	default:
		runs = make([]*sim.Run, 1)
		planner := s.newPlanner()
		planner.WarmStart = o.WarmStart
		if runs[0], err = planner.Search(ctx, rollouts[0].Start, effort); err == nil && o.EndpointsOnly {
			runs[0].KeepEndpoints()
		}
	}
	return runs, err
}

// setPredictions gives each run the value of its start, or the average payoff if that is the objective and the start is
// feasible. Consecutive runs from the same start share one evaluation.
func (s *Solution) setPredictions(ctx context.Context, runs []*sim.Run, evaluation Evaluation, workers int) error {
	var starts [][]float64
	startIndices := make([]int, len(runs))
	for k, run := range runs {
		if k == 0 || !slices.Equal(run.States[0], runs[k-1].States[0]) {
			starts = append(starts, run.States[0])
		}
		startIndices[k] = len(starts) - 1
	}
	if len(starts) == 0 {
		return nil
	}
	values, err := s.queryValues(ctx, sim.BatchOf(starts...), QueryOptions{Evaluation: evaluation, Workers: workers})
	if err != nil {
		return err
	}
	for k, run := range runs {
		run.Predicted = values[startIndices[k]]
		if s.Model.IsAverage && vec.IsFinite(run.Predicted) {
			run.Predicted = s.AveragePayoff
		}
	}
	return nil
}

func (s *Solution) newPlanner() *plan.Planner {
	return &plan.Planner{Model: s.Model, Value: s.Value, Heuristic: s.Heuristic, PaysCostlyExit: s.PaysCostlyExit, Policy: s.Policy}
}
