package study

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"bellmesh/control"
	"bellmesh/control/learn"
	"bellmesh/control/methods"
	"bellmesh/internal/par"
	"bellmesh/sim"
)

// learningStudy is the study of chapter 2, with its size parameters.
type learningStudy struct {
	sequences  [2]gridSequence
	pointCount int // states at which errors are measured and runs start
	dpi        int
}

// gridSequence is a problem with a sequence of increasingly fine grids.
type gridSequence struct {
	problem, key, title string
	cellCounts          []int // along each axis
	// samplesPerCell is the transition count for each vertex and action, per cell along an axis: longer paths need more samples.
	samplesPerCell int
	// referenceVertexCount is the size of the adaptive solution that errors are measured against.
	referenceVertexCount int
}

// The indices of learningStudy.sequences.
const (
	plateauIndex = iota
	carIndex
)

var fullLearning = learningStudy{
	sequences: [...]gridSequence{
		plateauIndex: {"plateau", "plateau", "The plateau", []int{12, 24, 48, 96, 192}, 64, 8000},
		carIndex:     {"car-on-hill", "car", "The car", []int{10, 20, 40, 80}, 24, 100_000},
	},
	pointCount: 500, dpi: 300,
}

var learningParameters = []parameter{seedParameter}

// learners are the methods that are compared.
var learners = [...]struct{ key, name, method, variant string }{
	{"differences", "direct, finite differences", learn.Direct, "finite-difference"},
	{"simplex", "direct, simplex", learn.Direct, "simplex"},
	{"multilinear", "direct, multilinear", learn.Direct, "multilinear"},
	{"indirect", "indirect", learn.Indirect, ""},
	{"q_per_cell", "Q-learning, per cell", learn.QLearning, "per-cell"},
	{"q_fixed_step", "Q-learning, fixed step", learn.QLearning, "fixed-step"},
}

// learnerResult is the result of one learner on one grid.
type learnerResult struct {
	solution *control.Solution
	// valueError is the mean of |V − reference|, and regret is the mean of the reference minus the greedy return.
	valueError, regret float64
}

// sequenceResults holds the measurements of one gridSequence.
type sequenceResults struct {
	gridSequence
	reference    *control.Solution
	sampleCounts []int
	results      [][len(learners)]learnerResult // by grid
}

func (l learningStudy) listProblems() []string {
	return []string{l.sequences[plateauIndex].problem, l.sequences[carIndex].problem}
}

func (l learningStudy) run(ctx context.Context, s *session) (*Report, error) {
	if err := s.prepareOutputs(learningFigure); err != nil {
		return nil, err
	}
	var results learningResults
	for i, sequence := range l.sequences {
		results[i].gridSequence = sequence
		if err := results[i].measure(ctx, s, l.pointCount); err != nil {
			return nil, err
		}
	}
	if err := s.writeFigure(ctx, learningFigure, l.dpi, results.buildPanels()...); err != nil {
		return nil, err
	}
	return &Report{Table: results.formatTable(), Numbers: results.collectNumbers()}, nil
}

func (r *sequenceResults) measure(ctx context.Context, s *session, pointCount int) (err error) {
	model := s.models[r.problem]
	s.logProgress("%s: solving with the model, for reference", r.problem)
	if r.reference, err = methods.Solve(ctx, model, control.Options{Vertices: r.referenceVertexCount}); err != nil {
		return err
	}
	x := sim.SampleKronecker(model.Box(), pointCount)
	referenceValues := make([]float64, pointCount)
	r.reference.Value(x, referenceValues)
	r.results = make([][len(learners)]learnerResult, len(r.cellCounts))
	for i, cells := range r.cellCounts {
		samples := r.samplesPerCell * cells * len(model.Actions) * int(math.Pow(float64(cells+1), float64(model.Dim())))
		r.sampleCounts = append(r.sampleCounts, samples)
		s.logProgress("%s: %d cells along each axis, %d samples for each learner", r.problem, cells, samples)
		err := par.TryFor(ctx, 0, len(learners), func(_, j int) error {
			solution, err := methods.Solve(ctx, model, control.Options{
				Method: learners[j].method, Variant: learners[j].variant,
				Uniform: []int{cells + 1}, Samples: samples, Seed: uint64(s.parameterValues["seed"]), Workers: 1,
			})
			if err != nil {
				return err
			}
			returns, _, err := simulateGreedyReturns(ctx, solution, x)
			values := make([]float64, pointCount)
			solution.Value(x, values)
			r.results[i][j] = learnerResult{solution, floats.Distance(values, referenceValues, 1) / float64(pointCount), stat.Mean(referenceValues, nil) - stat.Mean(returns, nil)}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
