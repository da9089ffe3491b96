package approx

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bellmesh/control/fit"
	"bellmesh/internal/par"
	"bellmesh/sim"
)

// fitter fits a linear family to values at a table's points, with uniform weights.
type fitter struct {
	*fit.Regression
	family fit.Linear
	phi    *fit.Design
}

func newFitter(ctx context.Context, workers int, family fit.Linear, x sim.Batch) (*fitter, error) {
	phi := family.Design(x)
	r, err := fit.NewRegression(ctx, workers, phi, newUniformWeights(x.Len()))
	return &fitter{r, family, phi}, err
}

func newUniformWeights(n int) []float64 { return slices.Repeat([]float64{1}, n) }

// fitAdvantages fits, for each action, its Q-values minus the mean Q-value at each point. Subtracting the
// common term keeps its fitting error from dominating the differences between actions.
func (f *fitter) fitAdvantages(ctx context.Context, workers int, qValues []float64) ([]fittedFunction, error) {
	n := f.phi.Rows()
	actionCount := len(qValues) / n
	means := make([]float64, n)
	for k := range means {
		means[k] = floats.Sum(qValues[k*actionCount:][:actionCount]) / float64(actionCount)
	}
	fitted := make([]fittedFunction, actionCount)
	return fitted, par.TryFor(ctx, workers, actionCount, func(_, a int) error {
		y := make([]float64, n)
		for k, mean := range means {
			y[k] = qValues[k*actionCount+a] - mean
		}
		alpha, err := f.Fit(ctx, fit.L2, y)
		fitted[a] = fittedFunction{f.family, alpha, 1}
		return err
	})
}

// computeFittedAdvantages returns the fitted advantage of each row. Selecting actions by these instead of
// the noisy Q-values avoids maximisation bias.
func (f *fitter) computeFittedAdvantages(ctx context.Context, workers int, qValues []float64) ([]float64, error) {
	fitted, err := f.fitAdvantages(ctx, workers, qValues)
	if err != nil {
		return nil, err
	}
	scores := make([]float64, len(qValues))
	column := make([]float64, f.phi.Rows())
	for a, advantage := range fitted {
		f.phi.Apply(advantage.alpha, column)
		for k, v := range column {
			scores[k*len(fitted)+a] = v
		}
	}
	return scores, nil
}
