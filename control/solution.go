// Package control holds what all solution methods share: the [Solution] they produce, the
// controllers that act on it, and the [Runner] that solves in the background.
package control

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"bellmesh/control/mdp"
	"bellmesh/internal/csource"
	"bellmesh/meshes"
	"bellmesh/sim"
)

// Solution is a value function with its policy. It is immutable and safe to use concurrently.
type Solution struct {
	Model  *sim.Model
	Method string
	// Criterion is the [Options.Criterion] that the mesh was refined by.
	Criterion string
	Form      Form
	Status    Status

	// Value is the value function in the problem's own sense; in a region, that region's payoff.
	// It is infinitely bad where no admissible run exists.
	Value sim.Field
	// Heuristic, if set, is what a search should go by in place of Value: it worsens towards the edge
	// of the feasible set, where Value may be the most tempting.
	Heuristic sim.Field
	// Policy is the method's own feedback law, without search. It is safe to call concurrently, and a
	// state's control does not depend on the rest of its batch; see [sim.Policy.IsolateFailures].
	Policy sim.Policy
	// Respond, set for a game, replaces the disturbances in u by the worst ones for its other controls.
	Respond TimedPolicy
	// PolicyAt is set where the best controls depend on the time since a run's start, which is not a state: for
	// reachability with a horizon. Policy is then its value at the start.
	PolicyAt TimedPolicy
	// EvaluateHold, set for reachability, writes the value of holding the own controls of u for one period against the worst
	// disturbance, and of playing optimally from then on. elapsed is the time since the run's start.
	EvaluateHold func(elapsed float64, x, u sim.Batch, out []float64) error
	// IsGuarded says that runs apply Policy through [sim.Model.GuardPolicy], which needs the equations.
	IsGuarded bool
	// Controller is the one that runs use unless told otherwise.
	Controller Controller
	// LoadValueError, if set, gives the estimated absolute error of Value. With noise its first call solves on a coarser mesh.
	LoadValueError func(context.Context) (sim.Field, error)
	// EstimateErrorUpTo, if set, is a quicker form of that field, which may write any number above a point's limit
	// in place of an estimate that exceeds it.
	EstimateErrorUpTo func(x sim.Batch, limits, out []float64)
	// MinVariation is the least variation of Value that the method's arithmetic resolves. It stands in for that of a constant value.
	MinVariation float64
	// Diagnostics are the further fields that the method offers, such as "sigma".
	Diagnostics []Diagnostic
	// ComputeInfluence, if set, gives the density of the influence on the value at some states
	// (Munos 2004, §3.3.1). Its cost is that of a [Diagnostic].
	ComputeInfluence func(ctx context.Context, states [][]float64) (sim.Field, error)
	// Discretize, if set, builds the finite MDP again, and returns it with its solution, which
	// the caller must not change. Both are rewards to maximize.
	Discretize func(context.Context) (*mdp.MDP, []float32, error)
	// ComputeVertexOffsets, set with Discretize, returns what each vertex's value exceeds that MDP's solution by, or nil if they are equal.
	ComputeVertexOffsets func() []float64
	// PaysCostlyExit, if set, reports whether a value is that of a state which cannot avoid an exit or an obstacle
	// whose cost dwarfs all other values. Such states do not set the scale of errors.
	PaysCostlyExit func(value float64) bool
	// DefineC, if set, adds the data with which package cexport computes Value and Policy in C.
	DefineC func(*csource.Unit)
	// AveragePayoff is the optimal long-run mean payoff, where that is the objective. Value is then 0 at the first start.
	AveragePayoff float64

	// Mesh is nil for a method that has none, and for a model with discrete states.
	Mesh *meshes.Tree
	// Layers is the mesh of a model for which [sim.Spec.IsHybrid] holds. Without discrete states its one tree is Mesh.
	Layers *Layers
	// Cloud is the vertices of a method that has scattered ones instead.
	Cloud *meshes.Cloud
	// Stencil, if set, returns the best transition from a state, or nil if it has none.
	Stencil func(x []float64) *Stencil
	// View is how a window showed the solution when it saved it, as JSON; usually nil.
	View []byte
	// Data is what the method needs to make this solution again.
	Data Data
}

// TimedPolicy is a [sim.Policy] that is also told the time since the run's start.
type TimedPolicy func(elapsed float64, x, u sim.Batch) error

// Form is the [Options] of those names that a solution was trained with; "" is the method's default.
type Form struct {
	Variant      string `json:"variant,omitempty"`
	Approximator string `json:"approximator,omitempty"`
	Norm         string `json:"norm,omitempty"`
}

// FormatSize says how large the solution is, as in "1,681 vertices, 400,000 samples".
func (s *Solution) FormatSize() string {
	size := humanize.Comma(int64(s.Status.Vertices)) + " vertices"
	if s.Mesh == nil && s.Cloud == nil && s.Layers == nil {
		size = humanize.Comma(int64(s.Status.Vertices)) + " coefficients"
	}
	if s.Status.Samples > 0 {
		size += ", " + humanize.Comma(int64(s.Status.Samples)) + " samples"
	}
	return size
}

// Stencil is a transition of the scheme, as in Figure 9 of Munos 2004. Periodic coordinates are
// unwrapped, so that its points lie around its start.
type Stencil struct {
	// Mean is y, the mean of the Branches.
	Mean []float64
	// Branches are the points z that noise spreads y to, or y alone without noise. Those that end the run are left out.
	Branches []Branch
}

// Branch is a point of a [Stencil] with the vertices that it is interpolated from.
type Branch struct {
	Point    []float64
	Vertices [][]float64
	// Weights has each vertex's probability ρλ, times the discount.
	Weights []float64
}

// Diagnostic is a named field that is worked out on first use.
type Diagnostic struct {
	Name string
	// Load may take as long as a round of the solver the first time. It is safe to call concurrently.
	Load func(context.Context) (sim.Field, error)
}

// Data is a solution's content as named arrays, each a []uint8, []int32, []float32 or []float64.
type Data map[string]any

// Status says how far the solver had come.
type Status struct {
	Rounds int
	// Vertices is the size of the mesh, or for a method without one, the number of coefficients.
	Vertices int
	Cells    int
	// Samples is the number of transitions that a method has learned from; 0 if it uses the model.
	Samples int
	Elapsed time.Duration
	// Progress is the fraction of the budget used, from 0 to 1.
	Progress float64
	// Residual is the largest change that one more backup would make to a value.
	Residual float64
	// Converged reports that the values solve the discretised equation to the solver's tolerance.
	Converged bool
	// Accuracy is nil until it has been measured; see [Solution.MeasureAccuracy] and [Status.IsAccurate].
	Accuracy *Accuracy
	// History has an entry for each round so far, this one included.
	History []Round
	// Stopped says why refinement ended, such as "vertex budget". It is empty while it goes on.
	Stopped string
	// Remark is a sentence that the user must see beside the result, such as which estimator stood in for another.
	Remark string
}

// The values of [Status.Stopped] for a solve that ended before it reached its intended size.
// The size of the budget follows StoppedByMemory.
const (
	StoppedByTime   = "time budget"
	StoppedByMemory = "memory budget of "
	StoppedBySignal = "interrupted"
)

// StoppedByUniformMesh is the [Status.Stopped] of a solve with [Options.Uniform].
const StoppedByUniformMesh = "uniform mesh"

// IsTruncated reports whether time, memory or a signal ended the solve.
func (s Status) IsTruncated() bool {
	return s.Stopped == StoppedByTime || s.Stopped == StoppedBySignal || strings.HasPrefix(s.Stopped, StoppedByMemory)
}

// Round is what is remembered of one round of the solver.
type Round struct {
	Vertices, Samples int
	// Value is that of the problem's first start.
	Value float64
}

// RecordRound adds the solution to its own history, in place of any rounds that were no smaller,
// and returns that. A solver calls it before it shares the solution.
func (s *Solution) RecordRound() []Round {
	earlier := slices.DeleteFunc(slices.Clone(s.Status.History), func(r Round) bool { return r.Vertices >= s.Status.Vertices })
	s.Status.History = append(earlier, Round{Vertices: s.Status.Vertices, Value: s.Value.At(s.Model.Starts[0])})
	return s.Status.History
}

// FieldNames lists what [Solution.Field] accepts.
func (s *Solution) FieldNames() []string {
	names := []string{"value"}
	for _, d := range s.Diagnostics {
		names = append(names, d.Name)
	}
	return names
}

// Field returns "value" or a diagnostic by name. See [Diagnostic] for its cost.
func (s *Solution) Field(ctx context.Context, name string) (sim.Field, error) {
	if name == "value" {
		return s.Value, nil
	}
	for _, d := range s.Diagnostics {
		if d.Name == name {
			return d.Load(ctx)
		}
	}
	return nil, fmt.Errorf("the method %s has no field %q; it has policy, %s", s.Method, name, strings.Join(s.FieldNames(), ", "))
}
