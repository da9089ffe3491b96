package control

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"bellmesh/control/plan"
	"bellmesh/internal/vec"
	"bellmesh/sim"
)

// Evaluation says where a solution's value and policy come from.
type Evaluation string

// The evaluations. The zero value is EvaluateAuto.
const (
	// EvaluateAuto is EvaluateTrajectory for a deterministic problem solved by the default method, wherever the
	// mesh's estimated error exceeds 0.3%, and otherwise EvaluateMesh, as it is for games and reachability.
	EvaluateAuto Evaluation = "auto"
	// EvaluateMesh uses the stored function.
	EvaluateMesh Evaluation = "mesh"
	// EvaluateTrajectory uses the return and the first control of an optimized trajectory from each state.
	EvaluateTrajectory Evaluation = "trajectory"
)

const (
	// meshTolerance is the estimated relative error up to which [EvaluateAuto] accepts the mesh.
	meshTolerance = 0.003
	// defaultMethod is the method that [EvaluateAuto] improves on. The others are there to be seen as they are.
	defaultMethod = "adaptive"
)

// Validate reports an evaluation that is unknown, or that the model does not support.
func (e Evaluation) Validate(m *sim.Model) error {
	switch e {
	case "", EvaluateAuto, EvaluateMesh:
		return nil
	case EvaluateTrajectory:
		if m.Noise != nil {
			return errors.New(`the evaluation "trajectory" needs deterministic dynamics, but the problem has noise; choose auto or mesh`)
		}
		return validatePlanning(m, `the evaluation "trajectory"`, "auto or mesh")
	}
	return fmt.Errorf("unknown evaluation %q; choose %s, %s or %s", e, EvaluateAuto, EvaluateMesh, EvaluateTrajectory)
}

// SupportsPlanning reports whether the trajectories of package plan apply to a model. They maximize an integral over all
// inputs, so they would make an opponent an ally, and would find no payoff in a reachability problem. They have no jumps.
func SupportsPlanning(m *sim.Model) bool {
	return m.Reachability == nil && !m.HasOpponent() && !m.IsHybrid()
}

// validatePlanning returns an error that names an option and its alternatives, unless the model supports planning.
func validatePlanning(m *sim.Model, option, alternatives string) error {
	if SupportsPlanning(m) {
		return nil
	}
	kind := "reachability problems"
	if m.IsHybrid() {
		kind = "a problem with " + m.NameHybridConstruct()
	} else if m.Reachability == nil {
		kind = "games, and the problem has the disturbance " + m.Controls[m.OwnControlCount()].Name
	}
	return fmt.Errorf("%s does not apply to %s; choose %s", option, kind, alternatives)
}

// mayUseTrajectories reports whether a valid evaluation can differ from [EvaluateMesh].
// Only a deterministic model has EstimateErrorUpTo.
func (s *Solution) mayUseTrajectories(evaluation Evaluation) bool {
	return evaluation == EvaluateTrajectory || evaluation != EvaluateMesh && s.Method == defaultMethod && s.EstimateErrorUpTo != nil && SupportsPlanning(s.Model)
}

// newErrorLimit returns a function that gives the largest estimated error with which [EvaluateAuto] accepts a value of
// the mesh. It is relative to the value's magnitude, or to its variation if an offset makes the magnitude larger.
func (s *Solution) newErrorLimit() func(value float64) float64 {
	variation := s.ComputeValueVariation()
	return func(value float64) float64 { return meshTolerance * min(math.Abs(value), variation) }
}

// ComputeValueVariation returns the width of the range of the finite values where runs usually start, or 0 without any.
func (s *Solution) ComputeValueVariation() float64 {
	values := make([]float64, 256)
	s.Value(sim.SampleKronecker(s.Model.UsualBox(), len(values)), values)
	values = slices.DeleteFunc(values, vec.IsNonFinite)
	if len(values) == 0 {
		return 0
	}
	return slices.Max(values) - slices.Min(values)
}

// findTrajectory returns an optimized trajectory with a finite return, or nil. A start in a region needs none,
// and a formula that fails on the way leaves the mesh's answer valid, so neither is an error.
func findTrajectory(ctx context.Context, planner *plan.Planner, start []float64) *plan.Trajectory {
	t, err := planner.FindTrajectory(ctx, start)
	if err != nil || t == nil || vec.IsNonFinite(t.Return) {
		return nil
	}
	return t
}
