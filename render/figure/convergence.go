package figure

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"bellmesh/control"
	"bellmesh/render"
)

// DefaultMeasurementPaths is the default number of sample paths whose mean return evaluates a round.
const DefaultMeasurementPaths = 200

// MeasureRound returns the predicted and realized return of s from the first initial state, for [Request.Rounds].
// With noise, all rounds use common random numbers.
func (r *Request) MeasureRound(ctx context.Context, s *control.Solution) (render.RoundStats, error) {
	o := r.RunOptions
	progress := render.RoundStats{Round: s.Status.Rounds, VertexCount: s.Status.Vertices, SampleCount: s.Status.Samples}
	o.EndpointsOnly = true
	o = o.WithoutLaws() // evaluate the solution's policy, not the user's
	o.Evaluation = control.EvaluateMesh
	if r.isStochastic(s.Model) {
		progress.PathCount = cmp.Or(r.PathCount, DefaultMeasurementPaths)
	}
	runs, err := render.SimulateSamplePaths(ctx, s, r.Starts[0], max(progress.PathCount, 1), o)
	if err != nil {
		return render.RoundStats{}, err
	}
	progress.Predicted = runs[0].Predicted
	progress.Realized = render.EstimateReturn(runs).Mean
	return progress, nil
}

func buildConvergenceCharts(ctx context.Context, s *control.Solution, r *Request) ([]render.Chart, error) {
	rounds := r.Rounds
	if rounds == nil {
		if !slices.Equal(r.Starts[0], s.Model.Starts[0]) {
			return nil, fmt.Errorf("a saved solution has no history for initial state %v, only for %v; for another state, give the problem instead", r.Starts[0], s.Model.Starts[0])
		}
		for k, record := range s.Status.History[:max(len(s.Status.History)-1, 0)] {
			rounds = append(rounds, render.RoundStats{Round: k + 1, VertexCount: record.Vertices, SampleCount: record.Samples, Predicted: record.Value, Realized: math.NaN()})
		}
		last, err := r.MeasureRound(ctx, s)
		if err != nil {
			return nil, err
		}
		rounds = append(rounds, last)
	}
	colorIndex := 0
	if r.ColorIndices != nil {
		colorIndex = r.ColorIndices[0]
	}
	returns, gaps := render.BuildConvergenceCharts(rounds, render.RunColor(colorIndex))
	return []render.Chart{returns, gaps}, nil
}
