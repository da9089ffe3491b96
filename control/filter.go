package control

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"bellmesh/internal/csource"
	"bellmesh/internal/vec"
	"bellmesh/sim"
)

// SafetyFilter keeps a controller out of the set to avoid of a reachability problem, and otherwise leaves its controls alone.
// With a target too, it keeps the target within reach. It is safe to use concurrently.
type SafetyFilter struct {
	solution       *Solution
	estimateErrors sim.Field
	// A run that the filter holds at the boundary can travel along it, so the error at its present state is not enough.
	// boundaryError is the value's error there, and playLoss what optimal play, one period at a time, falls short of the value.
	boundaryError, playLoss float64
}

// ValidateFilter reports a model that has nothing for a [SafetyFilter] to keep out of.
func ValidateFilter(m *sim.Model) error {
	if m.Reachability == nil || m.Reachability.Avoid == nil {
		return errors.New("the safety filter needs a set to avoid, which is the key avoid of [reachability]; it does not apply to the constraints or obstacles of an [objective]")
	}
	return nil
}

// NewSafetyFilter returns the filter of a solution whose problem has a set to avoid. It simulates a few runs to set its margin.
func (s *Solution) NewSafetyFilter(ctx context.Context) (*SafetyFilter, error) {
	if err := ValidateFilter(s.Model); err != nil {
		return nil, err
	}
	if s.EvaluateHold == nil || s.LoadValueError == nil {
		return nil, fmt.Errorf("the safety filter needs the value's error, which the method %s does not estimate", s.Method)
	}
	estimateErrors, err := s.LoadValueError(ctx)
	if err != nil {
		return nil, err
	}
	f := &SafetyFilter{solution: s, estimateErrors: estimateErrors}
	states := s.sampleBoundary()
	if len(states) == 0 {
		return f, nil
	}
	const errorQuantile = 0.99 // the largest errors are those of a jump in the value, and apply only beside it
	f.boundaryError = stat.Quantile(errorQuantile, stat.Empirical, slices.Sorted(slices.Values(evaluateField(estimateErrors, states))), nil)
	if f.playLoss, err = f.measurePlayLoss(ctx, states); err != nil {
		return nil, err
	}
	return f, nil
}

// sampleBoundary returns the states, of a low-discrepancy sample of the box, whose values are nearest to 0, in that order.
func (s *Solution) sampleBoundary() (states [][]float64) {
	const sampleCount, boundaryCount = 8192, 256
	points := sim.SampleKronecker(s.Model.Box(), sampleCount).Points()
	distances := evaluateField(s.Value, points)
	for k, value := range distances {
		distances[k] = math.Abs(value)
	}
	indices := make([]int, sampleCount)
	floats.ArgsortStable(distances, indices)
	for k, index := range indices[:boundaryCount] {
		if vec.IsFinite(distances[k]) {
			states = append(states, points[index])
		}
	}
	return states
}

// measurePlayLoss returns the most by which runs of both optimal policies fall short of the value, from the first few safe states.
func (f *SafetyFilter) measurePlayLoss(ctx context.Context, states [][]float64) (loss float64, err error) {
	const maxRunCount, maxCrossingCount = 32, 4
	s, m := f.solution, *f.solution.Model
	if m.Reachability.Horizon == 0 {
		m.Limit = min(m.Limit, maxCrossingCount*m.Scales.MaxCrossingTime)
	}
	var rollouts []sim.Rollout
	for _, x := range states {
		if len(rollouts) < maxRunCount && m.Sense.Sign()*s.Value.At(x) > f.estimateErrors.At(x) {
			rollouts = append(rollouts, sim.Rollout{Start: x, EndpointsOnly: true})
		}
	}
	if len(rollouts) == 0 {
		return 0, nil
	}
	runs, err := s.simulateOptimalPlay(ctx, &m, rollouts)
	for _, run := range runs {
		isUnfinished := run.Outcome == sim.Timeout && m.Reachability.Target != nil && !run.AvoidEntry.IsEntered
		if !isUnfinished && vec.IsFinite(run.Return) {
			loss = max(loss, m.Sense.Sign()*(s.Value.At(run.States[0])-run.Return))
		}
	}
	return loss, err
}

// ComputeMargins is the [sim.Field] of the distance from 0 at which the filter keeps the value. It protects a run only
// from a start whose value is safe by more than that.
func (f *SafetyFilter) ComputeMargins(x sim.Batch, out []float64) {
	f.estimateErrors(x, out)
	for k, valueError := range out {
		out[k] = max(valueError, f.boundaryError) + f.playLoss
	}
}

// DefineC adds the constants of the filter's margin for package cexport.
func (f *SafetyFilter) DefineC(unit *csource.Unit) {
	unit.Define(csource.Definitions{"BOUNDARY_ERROR": f.boundaryError, "PLAY_LOSS": f.playLoss})
}

// Apply replaces the controls in u by the optimal ones wherever holding them for the model's period, against the worst
// disturbance, would not leave the value safe by more than the margin. It sets isFiltered where that changes them.
// elapsed is the time since the run's start. u has a column for each disturbance too, which Apply ignores.
func (f *SafetyFilter) Apply(elapsed float64, x, u sim.Batch, isFiltered []bool) error {
	s, m := f.solution, f.solution.Model
	holdValues, margins := make([]float64, x.Len()), make([]float64, x.Len())
	// The error is known only for the whole horizon. Without a target, that value is a lower bound of those for shorter ones.
	holdTime := 0.0
	if m.Reachability.Target != nil {
		holdTime = elapsed
	}
	if err := s.EvaluateHold(holdTime, x, u, holdValues); err != nil {
		return err
	}
	f.ComputeMargins(x, margins)
	clear(isFiltered)
	unsafe := pointSubset{points: make(sim.Batch, len(x))}
	for k, value := range holdValues {
		if !(m.Sense.Sign()*value > margins[k]) {
			unsafe.addPoint(x, k)
		}
	}
	if len(unsafe.indices) == 0 {
		return nil
	}
	optimal := sim.NewBatch(len(u), len(unsafe.indices))
	if err := s.evaluatePolicyAt(elapsed, unsafe.points, optimal); err != nil {
		return err
	}
	for i, column := range optimal[:m.OwnControlCount()] {
		for j, k := range unsafe.indices {
			isFiltered[k] = isFiltered[k] || u[i][k] != column[j]
			u[i][k] = column[j]
		}
	}
	return nil
}
