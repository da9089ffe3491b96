package figure

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"bellmesh/control"
	"bellmesh/render"
	"bellmesh/sim"
)

// Run is a trajectory downsampled to at most maxRowCount rows, with its legend text.
type Run struct {
	sim.Run
	OutcomeText string
	// Label, if set, replaces the outcome and end time as the legend entry.
	Label string
	// StartTime is the initial time, with a finite horizon.
	StartTime float64
	// Formula is the user's policy or the label of a driven run, or empty for a run of the controller.
	Formula string
	// Ensemble holds additional sample paths from the same initial state, under the same policy.
	Ensemble render.Ensemble
}

// isStochastic reports whether the runs of the simulated system are random.
func (r *Request) isStochastic(m *sim.Model) bool {
	return cmp.Or(r.RunOptions.Plant, m).IsStochastic()
}

// countPaths returns the number of runs per initial state and policy.
func (r *Request) countPaths(m *sim.Model) int {
	if r.isStochastic(m) {
		return max(r.PathCount, 1)
	}
	return 1
}

// simulateRuns returns a group of sample paths per initial state. If the request has a feedback law, each group is
// followed by that law's paths under the same noise. Paths are numbered as in `viz run --repeat`.
func (r *Request) simulateRuns(ctx context.Context, s *control.Solution) (groups [][]*sim.Run, err error) {
	n := r.countPaths(s.Model)
	optimal := r.RunOptions
	var starts [][]float64
	for _, start := range r.Starts {
		starts = append(starts, slices.Repeat([][]float64{start}, n)...)
	}
	optimal = optimal.WithoutLaws()
	optimal.Evaluation = r.Evaluation
	if len(r.Starts) > maxLabeledRuns { // no prediction is shown
		optimal.Evaluation = control.EvaluateMesh
	}
	runs, err := s.SimulateAll(ctx, starts, optimal)
	if err != nil || !r.RunOptions.HasLaw() {
		return slices.Collect(slices.Chunk(runs, n)), err
	}
	lawOptions := r.RunOptions
	lawOptions.Evaluation = control.EvaluateMesh // only the controller's prediction is shown
	lawRuns, err := s.SimulateAll(ctx, starts, lawOptions)
	for k := 0; k < len(runs); k += n {
		groups = append(groups, runs[k:k+n], lawRuns[k:k+n])
	}
	return groups, err
}

// maxEnsembleRowCount is the maximum number of rows of a path in an ensemble.
const maxEnsembleRowCount = 400

// buildRuns converts each group from simulateRuns to a labeled Run of at most rowLimit rows.
func (r *Request) buildRuns(m *sim.Model, groups [][]*sim.Run, rowLimit int) (runs []Run) {
	isComparison := r.RunOptions.HasLaw() || r.DrivenRun != nil
	for k, group := range groups {
		run := group[0]
		runs = append(runs, Run{Run: render.DownsampleRun(run, rowLimit), OutcomeText: render.DescribeOutcome(m, run), StartTime: render.GetTimeCoordinate(m, run.States[0])})
		if len(group) > 1 {
			runs[k].Ensemble = render.NewEnsemble(m, group[1:], min(rowLimit, maxEnsembleRowCount))
		}
		if run == r.DrivenRun {
			runs[k].Formula = r.DrivenLabel
		} else if r.RunOptions.HasLaw() && k%2 == 1 {
			runs[k].Formula = render.FormatPolicyFormulas(m, r.Formulas)
		}
	}
	if len(runs) > maxLabeledRuns {
		return runs
	}
	// The outcome and end time label a run, unless they do not distinguish it from the others.
	// The end time of a reachability run is not that of its entry into a set.
	isAmbiguous := m.Reachability != nil || m.IsAverage || slices.ContainsFunc(runs, func(a Run) bool {
		return a.Outcome == sim.Horizon || slices.ContainsFunc(runs, func(b Run) bool { return a.legendText() == b.legendText() && !slices.Equal(a.States[0], b.States[0]) })
	})
	for k := 0; k < len(runs) && (isAmbiguous || isComparison || runs[k].Ensemble != nil); k++ {
		run := &runs[k]
		var subject []string
		if isComparison {
			subject = append(subject, run.policyName())
		}
		if !isComparison || len(r.Starts) > 1 {
			subject = append(subject, "from "+formatInitialState(m, run.States[0]))
		}
		result := run.legendText() + ", "
		if m.Reachability != nil {
			result = run.OutcomeText + ", "
		} else if run.Outcome == sim.Horizon || run.Outcome == sim.Timeout {
			result = ""
		}
		result += getPayoffName(m) + " " + render.FormatNumber(run.Return, 4)
		if mean := render.EstimateReturn(groups[k]); run.Ensemble != nil {
			result = fmt.Sprintf("mean %s %s", getPayoffName(m), mean)
			if run.Formula == "" {
				result += ", predicted " + mean.FormatValue(run.Predicted)
			}
		}
		if run.Ensemble != nil && !isComparison && len(r.Starts) == 1 {
			run.Label = result
		} else {
			run.Label = strings.Join(subject, " ") + ": " + result
		}
	}
	return runs
}

func getPayoffName(m *sim.Model) string {
	if m.IsAverage {
		return [...]string{sim.Maximize: "average payoff", sim.Minimize: "average cost"}[m.Sense]
	}
	if m.Sense == sim.Minimize && m.Reachability == nil {
		return "cost"
	}
	return "return"
}

// formatInitialState formats the coordinates of x, and its time unless that is 0.
func formatInitialState(m *sim.Model, x []float64) string {
	var parts []string
	for _, v := range x[:render.CountNonTimeStates(m)] {
		parts = append(parts, render.FormatNumber(v, 3))
	}
	text := "(" + strings.Join(parts, ", ") + ")"
	if len(parts) == 1 {
		text = render.FormatSymbol(m.States[0].Name) + " = " + parts[0]
	}
	if t := render.GetTimeCoordinate(m, x); t != 0 {
		text += " at t = " + render.FormatNumber(t, 3)
	}
	return text
}

func (r *Run) legendText() string {
	if r.Label != "" {
		return r.Label
	}
	if r.Outcome == sim.Timeout && r.OutcomeText != r.Outcome.String() { // the limit is not the settling time
		return r.OutcomeText + " (run to t = " + render.FormatNumber(r.endTime(), 3) + ")"
	}
	return r.OutcomeText + ", t = " + render.FormatNumber(r.endTime(), 3)
}

func (r *Run) policyName() string {
	if r.Formula != "" {
		return r.Formula
	}
	return "optimal"
}

// endTime returns the absolute time at which the run ends.
func (r *Run) endTime() float64 { return r.StartTime + r.Duration() }

// elapsedTime returns the time since the run's start at absolute time t, clamped to its duration.
func (r *Run) elapsedTime(t float64) float64 { return min(max(t-r.StartTime, 0), r.Duration()) }

// endTime returns the latest end time of the panel's runs and ensembles.
func (p *Panel) endTime() (t float64) {
	for k := range p.Runs {
		t = max(t, p.Runs[k].endTime(), p.Runs[k].StartTime+p.Runs[k].Ensemble.Duration())
	}
	return t
}

func (p *Panel) listTrajectories() (runs []*sim.Run, colors []render.Color) {
	for k := range p.Runs {
		runs = append(runs, &p.Runs[k].Run)
		colors = append(colors, p.runColor(k))
	}
	return runs, colors
}

func (p *Panel) listEnsembles() (ensembles []render.Ensemble) {
	for _, run := range p.Runs {
		ensembles = append(ensembles, run.Ensemble)
	}
	return ensembles
}

// listAllPaths returns the runs, each followed by the paths of its ensemble.
func (p *Panel) listAllPaths() (runs []*sim.Run) {
	for k := range p.Runs {
		run := &p.Runs[k]
		runs = append(runs, &run.Run)
		for j := range run.Ensemble {
			runs = append(runs, &run.Ensemble[j])
		}
	}
	return runs
}

// buildEnsembleEntries returns the legend entry for the ensembles, or nil if there are none.
func (p *Panel) buildEnsembleEntries() []render.LegendEntry {
	if len(p.Runs) == 0 || p.Runs[0].Ensemble == nil {
		return nil
	}
	return []render.LegendEntry{{Text: fmt.Sprintf("%d sample paths, the first in bold", len(p.Runs[0].Ensemble)+1)}}
}

// maxLabeledRuns is the maximum number of runs with individual colors. More are colored by outcome or by policy.
const maxLabeledRuns = 6

// classifyRun returns the color index of run k, and the legend text of all runs with that color.
func (p *Panel) classifyRun(k int) (colorIndex int, entry string) {
	switch run := &p.Runs[k]; {
	case p.ColorIndices != nil:
		return p.ColorIndices[k], run.legendText()
	case len(p.Runs) <= maxLabeledRuns:
		return k, run.legendText()
	case p.Runs[1].Formula != "":
		return k % 2, "runs: " + run.policyName()
	case slices.Contains(render.ReachabilityOutcomes[:], run.OutcomeText):
		return slices.Index(render.ReachabilityOutcomes[:], run.OutcomeText), "runs: " + run.OutcomeText
	case run.Outcome == sim.Timeout:
		return int(run.Outcome - sim.Goal), "runs: " + p.describeTimeouts()
	case run.Outcome == sim.Exited || run.Outcome == sim.Stopped: // the palette has no seventh color
		return int(sim.Exited - sim.Goal), "runs: " + p.describeOutcomes(sim.Exited, sim.Stopped)
	default:
		return int(run.Outcome - sim.Goal), "runs: " + run.Outcome.String()
	}
}

// describeTimeouts returns the distinct descriptions of the runs that lasted until the time limit.
func (p *Panel) describeTimeouts() string {
	var texts []string
	for k := range p.Runs {
		if run := &p.Runs[k]; run.Outcome == sim.Timeout && !slices.Contains(texts, run.OutcomeText) {
			texts = append(texts, run.OutcomeText)
		}
	}
	return strings.Join(texts, " or ")
}

// describeOutcomes names those of the outcomes that a run has.
func (p *Panel) describeOutcomes(outcomes ...sim.Outcome) string {
	var names []string
	for _, outcome := range outcomes {
		if slices.ContainsFunc(p.Runs, func(run Run) bool { return run.Outcome == outcome }) {
			names = append(names, outcome.String())
		}
	}
	return strings.Join(names, " or ")
}

func (p *Panel) runColor(k int) render.Color {
	colorIndex, _ := p.classifyRun(k)
	return render.RunColor(colorIndex)
}

func (p *Panel) buildRunEntries() (entries []render.LegendEntry) {
	listed := map[int]bool{}
	for k := range p.Runs {
		if colorIndex, text := p.classifyRun(k); !listed[colorIndex] {
			listed[colorIndex] = true
			entries = append(entries, render.NewRunEntry(text, render.RunColor(colorIndex)))
		}
	}
	return entries
}
