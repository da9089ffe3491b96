package study

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"bellmesh/control"
	"bellmesh/control/methods"
	"bellmesh/sim"
)

// criterionComparison compares the policies that result from the refinement criteria by their loss, as in §3.6.
type criterionComparison struct {
	problems []string
	// budgets are close together, to average out the large variation of the loss between similar meshes.
	budgets         []int
	fineVertexCount int // of an additional solution, whose runs contribute to the best returns
	startCount      int
}

// run adds to report the regret of the greedy controller from the usual starts, under every criterion.
func (c criterionComparison) run(ctx context.Context, s *session, report *Report) error {
	w := newTextTable()
	fmt.Fprintf(w, "\nShortfall of the greedy return on %d meshes of %d to %d vertices: median (least, most)\ncriterion\t%s\n",
		len(c.budgets), slices.Min(c.budgets), slices.Max(c.budgets), strings.Join(c.problems, "\t"))
	criteria := listComparedCriteria()
	lines := slices.Clone(criteria)
	for _, name := range c.problems {
		s.logProgress("refining %s by each criterion", name)
		regrets, err := c.computeRegrets(ctx, s.models[name], criteria)
		if err != nil {
			return err
		}
		for k, x := range regrets {
			slices.Sort(x)
			minimum := x[0]
			median := x[len(x)/2]
			maximum := x[len(x)-1]
			lines[k] += fmt.Sprintf("\t%.4f (%.4f, %.4f)", median, minimum, maximum)
			key := strings.ReplaceAll(name+"_"+criteria[k], "-", "_")
			report.Numbers[key+"_least"] = minimum
			report.Numbers[key+"_median"] = median
			report.Numbers[key+"_most"] = maximum
		}
	}
	fmt.Fprintln(w, strings.Join(lines, "\n"))
	report.Table += w.String()
	report.Numbers = deleteNonFinite(report.Numbers)
	return nil
}

// computeRegrets returns, by criterion and budget, the mean difference from the best return that any solution realizes from each start.
func (c criterionComparison) computeRegrets(ctx context.Context, m *sim.Model, criteria []string) ([][]float64, error) {
	starts := sim.SampleKronecker(m.UsualBox(), c.startCount)
	best := slices.Repeat([]float64{math.Inf(-1)}, c.startCount)
	computeMeanReturn := func(o control.Options) (float64, error) {
		solution, err := methods.Solve(ctx, m, o)
		if err != nil {
			return 0, err
		}
		returns, _, err := simulateGreedyReturns(ctx, solution, starts)
		for k, greedyReturn := range returns {
			best[k] = max(best[k], m.Sense.Sign()*greedyReturn)
		}
		return m.Sense.Sign() * stat.Mean(returns, nil), err
	}
	if _, err := computeMeanReturn(control.Options{Vertices: c.fineVertexCount}); err != nil {
		return nil, err
	}
	regrets := make([][]float64, len(criteria))
	for k, criterion := range criteria {
		for _, budget := range c.budgets {
			meanReturn, err := computeMeanReturn(buildMeshOptions("", criterion, budget))
			if err != nil {
				return nil, err
			}
			regrets[k] = append(regrets[k], -meanReturn)
		}
	}
	for _, x := range regrets {
		floats.AddConst(stat.Mean(best, nil), x)
	}
	return regrets, nil
}
