package study

import (
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/stat"
)

const (
	allocationFigure = "allocation.png"
	allocationData   = "allocation.csv"
)

// averageOverSeeds returns the mean of a metric over the terrains, and its standard error.
func (r *allocationResults) averageOverSeeds(metric func(seed int) float64) (mean, stdErr float64) {
	x := make([]float64, r.seedCount)
	for seed := range x {
		x[seed] = metric(seed)
	}
	mean, deviation := stat.MeanStdDev(x, nil)
	return mean, stat.StdErr(deviation, float64(len(x)))
}

func (r *allocationResults) computeMeanLoss(distribution, strategy, round int) (mean, stdErr float64) {
	return r.averageOverSeeds(func(seed int) float64 { return r.runs[distribution][strategy][seed].losses[round] })
}

func (r *allocationResults) computeMeanExpectedLoss(distribution, round int) (mean, stdErr float64) {
	return r.averageOverSeeds(func(seed int) float64 { return r.runs[distribution][byLoss][seed].expectedLosses[round] })
}

// findMatchingBudget returns the budget at which a strategy's mean loss first falls to the final loss of uniform allocation,
// interpolated on logarithmic scales, or NaN if it never does.
func (r *allocationResults) findMatchingBudget(distribution, strategy int) float64 {
	target, _ := r.computeMeanLoss(distribution, uniformly, len(r.budgets)-1)
	for round, budget := range r.budgets {
		loss, _ := r.computeMeanLoss(distribution, strategy, round)
		if loss > target {
			continue
		}
		if round == 0 || loss == 0 {
			return float64(budget)
		}
		before, _ := r.computeMeanLoss(distribution, strategy, round-1)
		return float64(budget) * math.Pow(float64(r.budgets[round-1])/float64(budget), math.Log(target/loss)/math.Log(before/loss))
	}
	return math.NaN()
}

// compareWithUniform counts the terrains on which a strategy ends with a smaller and with a larger loss than uniform allocation.
func (r *allocationResults) compareWithUniform(distribution, strategy int) (betterCount, worseCount int) {
	last := len(r.budgets) - 1
	for seed, run := range r.runs[distribution][strategy] {
		if uniformLoss := r.runs[distribution][uniformly][seed].losses[last]; run.losses[last] < uniformLoss {
			betterCount++
		} else if run.losses[last] > uniformLoss {
			worseCount++
		}
	}
	return betterCount, worseCount
}

func (r *allocationResults) formatTable() string {
	var text strings.Builder
	for i, distribution := range startDistributions {
		w := newTextTable()
		writeRow := func(name string, metric func(round int) (mean, stdErr float64)) {
			fmt.Fprint(w, "\n", name)
			for round := 0; round < len(r.budgets); round += 4 {
				mean, stdErr := metric(round)
				fmt.Fprintf(w, "\t%.3f ± %.3f", 100*mean, 100*stdErr)
			}
		}
		fmt.Fprintf(w, "True loss %s, in %% of the optimal value: mean ± standard error over %d terrains\nobservations", distribution.name, r.seedCount)
		for round := 0; round < len(r.budgets); round += 4 {
			fmt.Fprintf(w, "\t%d", r.budgets[round])
		}
		for j, strategy := range strategies {
			writeRow(strategy.name, func(round int) (float64, float64) { return r.computeMeanLoss(i, j, round) })
			if j == byLoss {
				writeRow("  as its beliefs expect", func(round int) (float64, float64) { return r.computeMeanExpectedLoss(i, round) })
			}
		}
		fmt.Fprintln(w)
		text.WriteString(w.String())
		for j, strategy := range strategies[:uniformly] {
			summary := "never reaches the last loss of even spending"
			if match := r.findMatchingBudget(i, j); !math.IsNaN(match) {
				summary = fmt.Sprintf("matches even spending with %.0f%% of its budget", 100*match/float64(r.budgets[len(r.budgets)-1]))
			}
			betterCount, worseCount := r.compareWithUniform(i, j)
			fmt.Fprintf(&text, "Spending %s %s; it ends better on %d terrains and worse on %d.\n", strategy.name, summary, betterCount, worseCount)
		}
		fmt.Fprintln(&text)
	}
	return strings.TrimSuffix(text.String(), "\n")
}

func (r *allocationResults) collectNumbers() map[string]float64 {
	numbers := map[string]float64{"seeds": float64(r.seedCount)}
	for i, distribution := range startDistributions {
		for j, strategy := range strategies {
			prefix := distribution.key + "_" + strategy.key
			for round, budget := range r.budgets {
				key := fmt.Sprintf("%s_%d", prefix, budget)
				numbers[key+"_mean"], numbers[key+"_error"] = r.computeMeanLoss(i, j, round)
				if j == byLoss {
					numbers[key+"_expected"], _ = r.computeMeanExpectedLoss(i, round)
				}
			}
			if j != uniformly {
				betterCount, worseCount := r.compareWithUniform(i, j)
				numbers[prefix+"_match"] = r.findMatchingBudget(i, j)
				numbers[prefix+"_wins"] = float64(betterCount)
				numbers[prefix+"_defeats"] = float64(worseCount)
			}
		}
	}
	return deleteNonFinite(numbers)
}

func (r *allocationResults) writeCSV(w io.Writer) error {
	records := [][]string{{"starts", "strategy", "seed", "observations", "loss"}}
	for i, distribution := range startDistributions {
		for j, strategy := range strategies {
			for seed, run := range r.runs[i][j] {
				for round, loss := range run.losses {
					records = append(records, []string{distribution.key, strategy.key, strconv.Itoa(seed), strconv.Itoa(r.budgets[round]), strconv.FormatFloat(loss, 'g', -1, 64)})
				}
			}
		}
	}
	return csv.NewWriter(w).WriteAll(records)
}
