package study

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat"

	"bellmesh/control/approx/bounds"
	"bellmesh/internal/par"
)

// replacementStudy is the study of §4.2.3, with its size parameters.
type replacementStudy struct {
	sizes           []int // of the grids of Table 1; Figure 13 shows the second
	stepCount       int   // of value iteration
	fineCellCount   int   // for the threshold
	coarseCellCount int   // for fitted value iteration from samples
	sampleCounts    []int // states drawn at each step
	seedCount       int
	dpi             int
}

var fullReplacement = replacementStudy{
	sizes: []int{100, 200, 500, 1000, 2000}, stepCount: 20, fineCellCount: 50_000, coarseCellCount: 400, sampleCounts: []int{300, 1000, 3000, 10_000}, seedCount: 12, dpi: 300,
}

var replacementParameters = []parameter{
	{name: "cost", description: "the price of replacing in the problem with a closed form", defaultValue: 30, upper: 10_000},
	{name: "service", description: "the wear over which a service is paid in Figure 13", defaultValue: 0.01, lower: 0.001, upper: 1.5},
	seedParameter,
}

const (
	replacementFigure      = "figure-13.png"
	replacementNormsFigure = "table-1.png"
	thresholdFigure        = "threshold.png"

	servicedCosineCount  = 21 // the paper's 20, and the constant
	plainCosineCount     = 30
	successorSampleCount = 5
)

// replacementResults holds the study's measurements.
type replacementResults struct {
	replacementStudy
	serviced                         []*assetGrid // by size, like the next three
	comparisons                      []normComparison
	printedConcentrations, densities []float64

	plain, sampled            *assetGrid
	optimum                   *bounds.Optimum // of plain
	threshold, exactThreshold float64
	fittedThresholds          [][]float64 // by sample count and seed
	fittedValue               []float64   // at the largest sample count
}

func (r replacementStudy) run(ctx context.Context, s *session) (*Report, error) {
	if err := s.prepareOutputs(replacementFigure, replacementNormsFigure, thresholdFigure); err != nil {
		return nil, err
	}
	results := &replacementResults{replacementStudy: r}
	for _, size := range r.sizes {
		s.logProgress("C and the three norms on %d cells", size)
		if err := results.addNormComparison(ctx, s.parameterValues["service"], size); err != nil {
			return nil, err
		}
	}
	s.logProgress("the threshold on %d cells", r.fineCellCount)
	if err := results.solvePlainAsset(ctx, s.parameterValues["cost"]); err != nil {
		return nil, err
	}
	for _, samples := range r.sampleCounts {
		s.logProgress("%d runs of fitted value iteration from %d states a step", r.seedCount, samples)
		if err := results.fitFromSamples(ctx, samples, uint64(s.parameterValues["seed"])); err != nil {
			return nil, err
		}
	}
	panels, err := results.buildServicedPanels()
	if err != nil {
		return nil, err
	}
	if err := s.writeFigure(ctx, replacementFigure, r.dpi, panels...); err != nil {
		return nil, err
	}
	if err := s.writeFigure(ctx, replacementNormsFigure, r.dpi, results.buildGridSizePanels()...); err != nil {
		return nil, err
	}
	return &Report{Table: results.formatTable(), Numbers: results.collectNumbers()}, s.writeFigure(ctx, thresholdFigure, r.dpi, results.buildThresholdPanels()...)
}

func (results *replacementResults) addNormComparison(ctx context.Context, serviceWidth float64, size int) error {
	g, err := discretizeServicedAsset(serviceWidth, size)
	if err != nil {
		return err
	}
	comparison, err := compareNorms(ctx, g.MDP, g.newCosineFeatures(servicedCosineCount), results.stepCount)
	if err != nil {
		return err
	}
	printed, err := g.PrintedConcentration(ctx, g.Uniform())
	if err != nil {
		return err
	}
	density, err := g.Density(ctx, g.Uniform())
	results.serviced = append(results.serviced, g)
	results.comparisons = append(results.comparisons, comparison)
	results.printedConcentrations = append(results.printedConcentrations, printed)
	results.densities = append(results.densities, density)
	return err
}

func (results *replacementResults) solvePlainAsset(ctx context.Context, cost float64) (err error) {
	overrides := map[string]float64{"cost": cost}
	if results.plain, err = discretizeAsset(overrides, results.fineCellCount); err != nil {
		return err
	}
	if results.sampled, err = discretizeAsset(overrides, results.coarseCellCount); err != nil {
		return err
	}
	if results.optimum, err = results.plain.Solve(ctx); err != nil {
		return err
	}
	results.exactThreshold = results.plain.computeExactThreshold()
	results.threshold, err = results.plain.findThreshold(results.optimum.Value)
	return err
}

func (results *replacementResults) fitFromSamples(ctx context.Context, samples int, seed uint64) error {
	thresholds := make([]float64, results.seedCount)
	features := results.sampled.newCosineFeatures(plainCosineCount)
	results.fittedThresholds = append(results.fittedThresholds, thresholds)
	return par.TryFor(ctx, 0, results.seedCount, func(_, k int) error {
		sampling := bounds.Sampling{States: samples, Draws: successorSampleCount, Seed: seed<<32 + uint64(len(results.fittedThresholds)*results.seedCount+k)}
		run, err := bounds.ValueIteration{Features: features, Steps: results.stepCount, Sampling: sampling}.Run(ctx, results.sampled.MDP)
		if err != nil {
			return fmt.Errorf("from %d samples: %w", samples, err)
		}
		v, _ := run.Last()
		if k == 0 {
			results.fittedValue = v
		}
		thresholds[k], err = results.sampled.findThreshold(v)
		return err
	})
}

// computeValueError returns the largest difference between the computed value and the closed form.
func (results *replacementResults) computeValueError() (maxError float64) {
	for k, x := range results.plain.wear {
		maxError = max(maxError, math.Abs(results.optimum.Value[k]-results.plain.computeExactValue(results.exactThreshold, x)))
	}
	return maxError
}

func (results *replacementResults) formatTable() string {
	w := newTextTable()
	fmt.Fprintln(w, "Table 1: the errors ε of the fits, and the true loss, each in the norm of the fits")
	fmt.Fprintln(w, "N\tC\tprinted C\tlargest density\tsup ε\tC L1 ε\t√C L2 ε\tsup loss\tL1 loss\tL2 loss")
	for k, c := range results.comparisons {
		r := &c.results
		fmt.Fprintf(w, "%d\t%.3f\t%.3f\t%.3f\t%.1f\t%.3f\t%.3f\t%.2g\t%.2g\t%.2g\n", c.stateCount(), c.concentration, results.printedConcentrations[k], results.densities[k],
			r[0].scaled, r[1].scaled, r[2].scaled, r[0].loss, r[1].loss, r[2].loss)
	}
	fmt.Fprintf(w, "\nThe wear at which to replace, at a cost of %g\nclosed form\t%.4f\ncomputed on %d cells\t%.4f\n", results.plain.cost, results.exactThreshold, results.fineCellCount, results.threshold)
	for k, thresholds := range results.fittedThresholds {
		mean, deviation := stat.MeanStdDev(thresholds, nil)
		fmt.Fprintf(w, "fitted from %d states a step\t%.4f ± %.4f\n", results.sampleCounts[k], mean, deviation)
	}
	fmt.Fprintf(w, "± is the standard deviation of %d runs.\n", results.seedCount)
	return w.String()
}

func (results *replacementResults) collectNumbers() map[string]float64 {
	numbers := map[string]float64{"cost": results.plain.cost, "threshold": results.threshold, "threshold_closed_form": results.exactThreshold, "value_error": results.computeValueError()}
	for k, c := range results.comparisons {
		c.addNumbers(numbers)
		numbers[fmt.Sprintf("c_printed_%d", c.stateCount())] = results.printedConcentrations[k]
		numbers[fmt.Sprintf("density_%d", c.stateCount())] = results.densities[k]
	}
	for k, thresholds := range results.fittedThresholds {
		key := fmt.Sprintf("threshold_fitted_%d", results.sampleCounts[k])
		numbers[key], numbers[key+"_deviation"] = stat.MeanStdDev(thresholds, nil)
		numbers["threshold_fitted"] = numbers[key]
	}
	return deleteNonFinite(numbers)
}
