// Package sweep solves a problem over a range of one or two of its parameters, each solve starting from the last.
package sweep

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"bellmesh/control"
	"bellmesh/control/methods"
	"bellmesh/internal/par"
	"bellmesh/internal/spell"
	"bellmesh/internal/vec"
	"bellmesh/sim"
	"bellmesh/sim/formula"
	"bellmesh/sim/problem"
)

// MaxCount is the largest number of values of one parameter.
const MaxCount = 10_000

// Range is Count evenly spaced values of a parameter, from First to Last. A Count of 1 is First alone.
type Range struct {
	Name        string
	First, Last float64
	Count       int
}

// ParseRange reads name=lo:hi:count. The bounds may be constant formulas, such as pi/2.
func ParseRange(text string) (r Range, err error) {
	name, bounds, _ := strings.Cut(text, "=")
	parts := strings.Split(bounds, ":")
	if r.Name = strings.TrimSpace(name); len(parts) != 3 {
		return r, errors.New("expected NAME=LO:HI:COUNT")
	}
	if r.First, err = formula.EvaluateConstant(parts[0]); err != nil {
		return r, fmt.Errorf("LO is %q: %w", parts[0], err)
	}
	if r.Last, err = formula.EvaluateConstant(parts[1]); err != nil {
		return r, fmt.Errorf("HI is %q: %w", parts[1], err)
	}
	if r.Count, err = strconv.Atoi(strings.TrimSpace(parts[2])); err != nil {
		return r, fmt.Errorf("COUNT is %q, expected an integer from 1 to %d", parts[2], MaxCount)
	}
	return r, nil
}

// ComputeValue returns the value with an index. It rounds away the error of the interpolation, so that 0:1:11 has 0.3.
func (r Range) ComputeValue(index int) float64 {
	switch index {
	case 0:
		return r.First
	case r.Count - 1:
		return r.Last
	}
	fraction := float64(index) / float64(r.Count-1)
	value := r.First + fraction*(r.Last-r.First)
	decimalCount := 14 - int(math.Ceil(math.Log10(max(math.Abs(r.First), math.Abs(r.Last)))))
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'f', max(decimalCount, 0), 64), 64)
	if math.Abs(rounded-value) > 1e-6*math.Abs(r.Last-r.First) { // the range is so narrow that its values differ in those digits
		return value
	}
	if rounded == 0 { // not −0
		return 0
	}
	return rounded
}

// Sweep is a problem, the parameters to vary, and the states at which its value is needed.
type Sweep struct {
	Problem *problem.Problem
	// Ranges has one or two entries. The last one varies fastest, in alternating directions.
	Ranges []Range
	// States are validated anew for each combination of values, whose box may differ.
	States [][]float64
	// Options are those of a separate solve. From, Focus, Rest and Publish must be unset.
	Options    control.Options
	Evaluation control.Evaluation
	// BuildRunOptions, if set, adds a run from each state. A state's run meets the same noise at every point.
	BuildRunOptions func(*sim.Model) (control.RunOptions, error)
}

// Point is the result for one combination of the parameters' values.
type Point struct {
	// Indices and Parameters have an entry per range.
	Indices    []int
	Parameters []float64
	// Err says why this point has no solution. The fields below are then nil.
	Err error
	// Solution is as accurate as a separate solve at the sweep's states, but may be coarser elsewhere.
	Solution *control.Solution
	// IsWarm says that the solve started from an earlier point's solution.
	IsWarm bool
	// Answers has an entry per state of the sweep.
	Answers []Answer
}

// Answer is the query of one state.
type Answer struct {
	// State is as the model has validated it, and Result has one entry. Neither is valid if Err is set.
	State  []float64
	Result *control.QueryResult
	// Run has only its endpoints. It is nil without [Sweep.BuildRunOptions].
	Run *sim.Run
	Err error
}

// Validate reports a mistake that no value of the parameters would mend.
func (s *Sweep) Validate() error {
	if len(s.Ranges) < 1 || len(s.Ranges) > 2 {
		return fmt.Errorf("the sweep varies %d parameters, expected 1 or 2", len(s.Ranges))
	}
	var names []string
	for _, p := range s.Problem.Parameters {
		names = append(names, p.Name)
	}
	for k, r := range s.Ranges {
		switch {
		case len(names) == 0:
			return fmt.Errorf("%s has no parameters to vary", s.Problem.Name)
		case !slices.Contains(names, r.Name):
			return fmt.Errorf("%s has no parameter %q%s", s.Problem.Name, r.Name, spell.FormatHint(r.Name, names))
		case k > 0 && r.Name == s.Ranges[0].Name:
			return fmt.Errorf("the parameter %s is varied twice", r.Name)
		case r.Count < 1 || r.Count > MaxCount:
			return fmt.Errorf("the count of %s is %d, expected 1 to %d", r.Name, r.Count, MaxCount)
		case vec.IsNonFinite(r.Last-r.First) || r.First == r.Last && r.Count > 1:
			return fmt.Errorf("the bounds of %s are %g and %g, expected two different finite numbers", r.Name, r.First, r.Last)
		}
	}
	if len(s.States) == 0 {
		return errors.New("the sweep has no states")
	}
	return methods.ValidateOptions(s.Options)
}

// PointCount returns the number of combinations of the parameters' values.
func (s *Sweep) PointCount() int {
	count := 1
	for _, r := range s.Ranges {
		count *= r.Count
	}
	return count
}

// Solve yields the points of a valid sweep as they are solved, each one a neighbor of the last. It ends early if ctx is
// cancelled. Under a vertex budget the results do not depend on the number of workers.
func (s *Sweep) Solve(ctx context.Context) iter.Seq[*Point] {
	return func(yield func(*Point) bool) {
		solver := newWarmSolver(s)
		for position := range s.PointCount() {
			point := s.newPoint(position)
			overrides := map[string]float64{}
			for k, r := range s.Ranges {
				overrides[r.Name] = point.Parameters[k]
			}
			p, err := s.Problem.WithOverrides(overrides)
			if err == nil {
				err = solver.solvePoint(ctx, p.Model, point)
			}
			// Edge effects change gradually, so warm solves between two assessed ones go without.
			if err == nil && (!point.IsWarm || position == s.PointCount()-1) {
				point.Solution, err = methods.Assess(ctx, point.Solution, s.Options)
			}
			if err == nil && s.BuildRunOptions != nil {
				err = s.simulateRuns(ctx, point)
			}
			if err != nil {
				point = &Point{Indices: point.Indices, Parameters: point.Parameters, Err: err}
			}
			if ctx.Err() != nil || !yield(point) {
				return
			}
		}
	}
}

// simulateRuns adds a run to each of a point's answers.
func (s *Sweep) simulateRuns(ctx context.Context, p *Point) error {
	options, err := s.BuildRunOptions(p.Solution.Model)
	if err != nil {
		return err
	}
	options.EndpointsOnly = true
	return par.For(ctx, s.Options.Workers, len(p.Answers), func(_, k int) {
		if a, o := &p.Answers[k], options; a.Err == nil {
			o.Path = uint64(k)
			a.Run, a.Err = p.Solution.Simulate(ctx, a.State, o)
		}
	})
}

// newPoint returns the unsolved point at a position of the boustrophedon order.
func (s *Sweep) newPoint(position int) *Point {
	p := &Point{Indices: []int{position}}
	if len(s.Ranges) == 2 {
		count := s.Ranges[1].Count
		p.Indices = []int{position / count, position % count}
		if p.Indices[0]%2 == 1 {
			p.Indices[1] = count - 1 - p.Indices[1]
		}
	}
	for k, r := range s.Ranges {
		p.Parameters = append(p.Parameters, r.ComputeValue(p.Indices[k]))
	}
	return p
}

// FormatPoint returns a point's parameters, as in "g = 9.81, length = 2".
func (s *Sweep) FormatPoint(p *Point) string {
	var assignments []string
	for k, r := range s.Ranges {
		assignments = append(assignments, fmt.Sprintf("%s = %g", r.Name, p.Parameters[k]))
	}
	return strings.Join(assignments, ", ")
}

// validateStates returns an unqueried answer for each state, and the states that the model accepts.
func (s *Sweep) validateStates(m *sim.Model) (answers []Answer, valid [][]float64) {
	for _, state := range s.States {
		state, err := m.ValidateInitialState(state)
		answers = append(answers, Answer{State: state, Err: err})
		if err == nil {
			valid = append(valid, state)
		}
	}
	return answers, valid
}
