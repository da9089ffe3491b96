package reference

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"bellmesh/control"
	"bellmesh/internal/par"
	"bellmesh/internal/vec"
	"bellmesh/sim"
)

const (
	// maxSolveCount is the number of budgets of a study.
	maxSolveCount = 6
	// probeCount is the number of usual starts at which a formula is compared, and the most states at which the error is estimated.
	probeCount = 512
)

// Study is the error of one method's stored value at several budgets.
type Study struct {
	Name string
	// CountsSamples says that the sizes are numbers of samples, not of vertices or coefficients.
	CountsSamples bool
	// MeshDim is the number of continuous axes of the mesh, or 0 if the size is not that of a mesh.
	MeshDim int
	// Solves are in order of increasing size.
	Solves []Solve
}

// Solve is one complete solve of a [Study].
type Solve struct {
	Size        int
	Duration    time.Duration
	IsConverged bool
	// Errors are |V − reference| at each state, and Estimates the solution's own estimates of them, or NaN.
	Errors, Estimates []float64
}

// MeasureConvergence solves the model with the options, and then with smaller budgets. Each is a solve of its own from
// the beginning, since the rounds before a solve's last are solved only roughly. Of o.From it takes only the method and the size.
func MeasureConvergence(ctx context.Context, solve control.Solver, m *sim.Model, o control.Options, value *Function) (*Study, error) {
	if len(control.ListContinuousStates(m)) == 0 {
		return nil, errors.New("a problem with only discrete states is solved at every state, so its error has no convergence plot; the field difference shows it")
	}
	if from := o.From; from != nil {
		o = o.WithDefaultsFrom(from)
		if o.Vertices == 0 && o.Samples == 0 && o.Uniform == nil && o.Time == 0 && o.Tolerance == 0 {
			o.Samples = from.Status.Samples
			if o.Uniform = listUniformCounts(from); o.Uniform == nil {
				o.Vertices = from.Status.Vertices
			}
		}
	}
	o.From, o.Publish, o.Focus, o.Rest = nil, nil, nil, nil
	states, expected := value.listProbes(m)
	if states == nil {
		return nil, errors.New("the reference is not finite at any of the compared states outside goals and obstacles")
	}
	study := new(Study)
	for range maxSolveCount {
		began := time.Now()
		s, err := solve(ctx, m, o)
		duration := time.Since(began)
		if err != nil && (ctx.Err() != nil || study.Solves == nil) {
			return nil, err
		} else if err != nil && len(study.Solves) == 1 {
			return nil, fmt.Errorf("the convergence plot needs a second solve, smaller than the size %d: %w", study.Solves[0].Size, err)
		} else if err != nil { // the budget is below the method's least
			break
		}
		if study.Solves == nil {
			study.describeMethod(s, o)
		}
		size := s.Status.Vertices
		if study.CountsSamples {
			size = s.Status.Samples
		}
		if study.Solves != nil && size >= study.Solves[0].Size {
			break
		}
		result := Solve{Size: size, Duration: duration, IsConverged: s.Status.Converged}
		if result.Errors, result.Estimates, err = measureErrors(ctx, s, states, expected, o.Workers); err != nil {
			return nil, err
		}
		study.Solves = slices.Insert(study.Solves, 0, result)
		o = study.reduceBudget(o, size)
	}
	if len(study.Solves) < 2 {
		return nil, fmt.Errorf("the method %s has the same size %d under a smaller budget, so it has no convergence plot", study.Name, study.Solves[0].Size)
	}
	return study, nil
}

// listUniformCounts returns the [control.Options.Uniform] that s was solved with, or nil.
func listUniformCounts(s *control.Solution) (counts []int) {
	mesh := s.Mesh
	if s.Layers != nil && s.Layers.Dim() > 0 {
		mesh = s.Layers.Trees[0]
	}
	if mesh == nil || s.Status.Stopped != control.StoppedByUniformMesh {
		return nil
	}
	for i, axis := range mesh.Axes() {
		if counts = append(counts, axis.RootCount); !axis.Periodic {
			counts[i]++
		}
	}
	return counts
}

func (study *Study) describeMethod(s *control.Solution, o control.Options) {
	study.Name = s.Method
	if o.Uniform != nil {
		study.Name += ", uniform"
	}
	study.CountsSamples = s.Status.Samples > 0
	if !study.CountsSamples && (s.Mesh != nil || s.Cloud != nil || s.Layers != nil) {
		study.MeshDim = len(control.ListContinuousStates(s.Model))
	}
}

// reduceBudget returns the options of the next smaller solve after one of the given size.
func (study *Study) reduceBudget(o control.Options, size int) control.Options {
	ratio := float64(max(study.MeshDim, 2)) // cells widen by a similar factor in any dimension
	o.Time, o.Tolerance = 0, 0
	switch budget := max(int(float64(size)/ratio), 1); {
	case study.CountsSamples:
		o.Samples = budget
	case o.Uniform != nil:
		o.Uniform = slices.Clone(o.Uniform)
		for i, count := range o.Uniform {
			o.Uniform[i] = 1 + int(math.Round(float64(count-1)/math.Pow(ratio, 1/float64(max(study.MeshDim, 1)))))
		}
	default:
		o.Vertices = budget
	}
	return o
}

// listProbes returns the usual starts, or the data's states, that lie in no region and have a finite reference.
func (f *Function) listProbes(m *sim.Model) (states [][]float64, values []float64) {
	candidates, expected := f.States, f.Values
	if f.Field != nil {
		x := m.SampleUsualStates(0, probeCount)
		candidates, expected = x.Points(), make([]float64, probeCount)
		f.Field(x, expected)
	}
	for k, x := range candidates {
		if vec.IsFinite(expected[k]) && m.FindRegion(x) < 0 {
			states, values = append(states, x), append(values, expected[k])
		}
	}
	return states, values
}

func measureErrors(ctx context.Context, s *control.Solution, states [][]float64, expected []float64, workers int) (actual, estimates []float64, err error) {
	actual, estimates = make([]float64, len(states)), slices.Repeat([]float64{math.NaN()}, len(states))
	s.Value(sim.BatchOf(states...), actual)
	for k := range actual {
		actual[k] = math.Abs(actual[k] - expected[k])
	}
	estimateErrors, err := s.LoadErrorField(ctx)
	if err != nil {
		return nil, nil, err
	}
	indices := make([]int, min(len(states), probeCount))
	for k := range indices {
		indices[k] = k * len(states) / len(indices)
	}
	return actual, estimates, par.ForChunks(ctx, workers, len(indices), 32, func(_, from, to int) error {
		x, out := sim.NewBatch(s.Model.Dim(), to-from), make([]float64, to-from)
		for k, index := range indices[from:to] {
			x.Set(k, states[index])
		}
		estimateErrors(x, out)
		for k, index := range indices[from:to] {
			estimates[index] = out[k]
		}
		return nil
	})
}

// ComputeMeans returns each solve's mean error and mean estimate, which is NaN without one. They are over the states at
// which every solve's value is finite, so that all sizes measure the same thing; stateCount is their number.
func (study *Study) ComputeMeans() (actual, estimated []float64, stateCount int) {
	var common []int
	for k := range study.Solves[0].Errors {
		if !slices.ContainsFunc(study.Solves, func(s Solve) bool { return !vec.IsFinite(s.Errors[k]) }) {
			common = append(common, k)
		}
	}
	computeMean := func(values []float64) float64 {
		var sum, count float64
		for _, k := range common {
			if vec.IsFinite(values[k]) {
				sum, count = sum+values[k], count+1
			}
		}
		return sum / count
	}
	for _, s := range study.Solves {
		actual, estimated = append(actual, computeMean(s.Errors)), append(estimated, computeMean(s.Estimates))
	}
	return actual, estimated, len(common)
}

// FitOrder returns the p of the least-squares fit log error = c − p log size over the positive errors, and its standard
// error. The first is NaN with fewer than two of them, and the second with fewer than three.
func FitOrder(sizes, errors []float64) (order, standardError float64) {
	var x, y []float64
	for k, e := range errors {
		if e > 0 {
			x, y = append(x, math.Log(sizes[k])), append(y, math.Log(e))
		}
	}
	if len(x) < 2 {
		return math.NaN(), math.NaN()
	}
	intercept, slope := stat.LinearRegression(x, y, nil, false)
	if len(x) == 2 {
		return -slope, math.NaN()
	}
	squaredResidual, n := 0.0, float64(len(x))
	for k := range x {
		squaredResidual += math.Pow(y[k]-intercept-slope*x[k], 2)
	}
	return -slope, math.Sqrt(squaredResidual / (n - 2) / ((n - 1) * stat.Variance(x, nil)))
}
