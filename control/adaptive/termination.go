package adaptive

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"bellmesh/control"
	"bellmesh/control/mdp"
	"bellmesh/control/scheme"
	"bellmesh/sim"
)

var errNonTerminating = errors.New("there is no discount, and the best runs never end: " +
	"give a discount, or a goal that they reach")

// hasPositiveRunningCost reports whether the running cost is bounded away from 0, so that no optimal run lasts for ever.
func hasPositiveRunningCost(m *sim.Model) bool {
	worst, best := m.RunningRewardRange()
	return best < worst/20
}

// mayHaveFreeCycles reports whether runs must end, although they may be able to go on at no cost. Any value that is
// constant on such a cycle solves the Bellman equation there, and that of the runs which end is the least solution.
func mayHaveFreeCycles(m *sim.Model) bool {
	_, best := m.RunningRewardRange()
	return m.MustTerminate() && best <= 0 && !hasPositiveRunningCost(m)
}

// canOpponentStallValues reports whether an opponent may be able to hold a run on a cycle that earns a reward. From the
// stopping value, the values would then rise by only one row's reward per sweep, so they must not restart from there.
func canOpponentStallValues(m *sim.Model) bool {
	_, best := m.RunningRewardRange()
	return m.HasOpponent() && best > 0
}

// findRestPoints returns the states at which the runs of an undiscounted model stay for ever at no cost, where that is
// allowed. On the mesh such a rest has a small cost, which would add up without bound. A coarse discounted solution finds
// them. It is an error if a run can earn a reward for ever.
func findRestPoints(ctx context.Context, d *scheme.Discretizer, workers int) (points [][]float64, err error) {
	const vertexCount, startCount = 2000, 8
	m := d.Model
	if m.HasBoundedReturn() || hasPositiveRunningCost(m) || mayHaveFreeCycles(m) || !getProfile(m).hasEquilibria {
		return nil, nil
	}
	discounted := *m
	discounted.Discount = 1 / m.Scales.MaxCrossingTime
	solution, err := Solve(ctx, &discounted, control.Options{Vertices: vertexCount, Workers: workers})
	if err != nil {
		return nil, err
	}
	var rollouts []sim.Rollout
	for _, start := range append(sim.SampleKronecker(m.UsualBox(), startCount).Points(), m.Starts[0]) {
		rollouts = append(rollouts, sim.Rollout{Start: start})
	}
	runs, err := m.SimulateAll(ctx, rollouts, solution.Policy)
	if err != nil {
		return nil, err
	}
	runs = slices.DeleteFunc(runs, func(run *sim.Run) bool { return run.Outcome != sim.Timeout })
	tolerance := 0.0
	for _, run := range runs {
		tolerance += 0.1 * math.Abs(run.Return) / float64(len(runs))
	}
	for _, run := range runs {
		switch restReward := computeLateRewardRate(m, run) * d.EffectiveHorizon(); {
		case restReward > tolerance:
			return nil, errNonTerminating
		case restReward >= -tolerance && !m.MustTerminate():
			points = append(points, run.States[run.PeriodCount()])
		}
	}
	return points, nil
}

// computeLateRewardRate returns the mean running reward over the last tenth of a run.
func computeLateRewardRate(m *sim.Model, run *sim.Run) float64 {
	late := run.PeriodCount() * 9 / 10
	rates := sim.NewBatch(m.Dim()+1, len(run.Times)-late)
	m.Rates(sim.BatchOf(run.States[late:]...), sim.BatchOf(run.Controls[late:]...), rates[:m.Dim()], rates[m.Dim()])
	return m.Sense.Sign() * stat.Mean(rates[m.Dim()], nil)
}

// checkTermination rejects an undiscounted solution in which no run from the usual starts ends or comes to rest.
func checkTermination(v *scheme.ValueFunction) error {
	m := v.Model
	if m.HasBoundedReturn() || v.ComputeLeastScale() >= 0 {
		return nil
	}
	if math.IsInf(sim.Field(v.InterpolateBounded).At(m.Starts[0]), -1) {
		return nil // it is true that no run is admissible
	}
	return errNonTerminating
}

// With noise, the mean time to end can be exponentially longer than any time scale of the dynamics, so the
// stopping value is lowered by stoppingFactor at a time, up to maxStoppingFactor, while it binds at the usual starts.
const stoppingFactor, maxStoppingFactor = 64, 1 << 24

// isStoppingValueBinding reports whether a diffusion's value is of the size of the stopping value at half of the usual starts.
func isStoppingValueBinding(v *scheme.ValueFunction) bool {
	if v.Model.Noise == nil || v.Model.HasBoundedReturn() {
		return false
	}
	values := make([]float64, 64)
	v.InterpolateBounded(sim.SampleKronecker(v.Model.UsualBox(), len(values)), values)
	values = slices.DeleteFunc(values, func(value float64) bool { return math.IsInf(value, -1) })
	slices.Sort(values)
	return len(values) > 0 && values[len(values)/2] < float64(v.StoppingValue)*0.6
}

// solveTerminating is solveAssembled, repeated until the values are those of runs that end.
func (e *bellmanEquation) solveTerminating(ctx context.Context, initialValues []float32, isFinal bool) (*scheme.ValueFunction, mdp.Result, error) {
	if e.hasFreeCycles {
		initialValues = e.lowerValues(initialValues)
	}
	v, result, err := e.solveAssembled(ctx, initialValues, isFinal)
	if err == nil && !e.hasFreeCycles && mayHaveFreeCycles(v.Model) && hasEndlessWalk(v, e.MDP, result.Policy) {
		e.hasFreeCycles = true
		v, result, err = e.solveAssembled(ctx, nil, isFinal)
	}
	for err == nil && e.loweringFactor > 0 && isStoppingValueBinding(v) {
		if e.loweringFactor == maxStoppingFactor || !result.Converged { // those runs really never end
			e.stoppingValue /= e.loweringFactor
			e.loweringFactor = 0
			return e.solveAssembled(ctx, nil, isFinal)
		}
		e.loweringFactor *= stoppingFactor
		e.stoppingValue *= stoppingFactor
		e.StoppingValue = e.stoppingValue
		v, result, err = e.solveAssembled(ctx, v.Values, isFinal)
	}
	return v, result, err
}

// lowerValues returns initial values that are below the solution, so that no free cycle can keep one that is too high.
func (e *bellmanEquation) lowerValues(values []float32) []float32 {
	if values == nil {
		return nil
	}
	margin := float32(max(e.NewValueFunction(values).ComputeScale(), 0))
	lowered := make([]float32, len(values))
	for vertex, value := range values {
		lowered[vertex] = value - margin
	}
	return lowered
}

// solveUndiscounted is solveBySweeps with remedies for the two ways in which sweeps stall without a discount. The value of a
// state that can neither end nor rest falls by one row's cost per sweep, so it restarts from the stopping value. That of a
// chain which ends only by numerical diffusion rises as slowly, and Newton's method finishes it.
func solveUndiscounted(ctx context.Context, s *mdp.Solver, m *mdp.MDP, values []float32, _ bool, o mdp.Options) (mdp.Result, error) {
	const usualSweeps, probeSweeps = 400, 50
	sweep := func(count int) (mdp.Result, error) {
		o.MaxSweeps = count
		return s.Solve(ctx, m, values, o)
	}
	if result, err := sweep(usualSweeps); err != nil || result.Converged {
		return result, err
	}
	before := slices.Clone(values)
	if result, err := sweep(probeSweeps); err != nil || result.Converged {
		return result, err
	}
	for vertex, value := range values {
		if value < before[vertex]-o.Tolerance {
			values[vertex] = m.StoppingValue
		}
	}
	if result, err := sweep(usualSweeps); err != nil || result.Converged {
		return result, err
	}
	copy(before, values)
	if result, err := m.SolveNewton(ctx, values, o); err != nil || result.Converged {
		return result, err
	}
	copy(values, before)
	return sweep(0)
}
