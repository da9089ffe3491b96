package window

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"bellmesh/control"
	"bellmesh/render"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

// estimateLoss returns how much worse than V(x₀) the return of run is if the optimum completes it: V(x₀) − collected −
// e^(−βt) V(x), signed so that a loss of the side is positive. It is infinite if only V(x) is, and NaN if V(x₀) is.
func estimateLoss(s *control.Solution, side render.Player, run *sim.Run) float64 {
	m := s.Model
	initial := s.Value.At(run.States[0])
	if math.IsInf(initial, 0) {
		return math.NaN()
	}
	if m.Reachability != nil {
		return side.GetSense(m).Sign() * (initial - estimateReachabilityReturn(s, run))
	}
	remaining := 0.0
	if run.Outcome == sim.Running || run.Outcome == sim.Timeout {
		x := slices.Clone(run.States[len(run.States)-1])
		m.ProjectOntoDomain(x) // a plant's box may be larger
		if remaining = s.Value.At(x); !math.IsInf(remaining, 0) {
			remaining *= math.Exp(-m.Discount * run.Duration())
		}
	}
	collected := run.Return
	if m.IsAverage { // the value counts the payoff in excess of the optimal average
		collected = (run.Return - s.AveragePayoff) * run.Duration()
	}
	return side.GetSense(m).Sign() * (initial - collected - remaining)
}

// estimateReachabilityReturn returns the return of run if both sides complete it optimally, or NaN if the solution fails.
// That is the lesser of the return so far and the value that remains, which the depth in the set to avoid so far bounds below.
func estimateReachabilityReturn(s *control.Solution, run *sim.Run) float64 {
	if run.Outcome != sim.Running {
		return run.Return
	}
	m := s.Model
	state := slices.Clone(run.States[len(run.States)-1])
	m.ProjectOntoDomain(state)
	remaining := []float64{s.Value.At(state)}
	if s.PolicyAt != nil && run.Duration() > 0 { // Value is for the whole horizon
		x, u := sim.BatchOf(state), sim.NewBatch(len(m.Controls), 1)
		if s.PolicyAt(run.Duration(), x, u) != nil || s.EvaluateHold(run.Duration(), x, u, remaining) != nil {
			return math.NaN()
		}
	}
	if r := m.Reachability; r.Target != nil && r.Avoid != nil {
		clearances := make([]float64, len(run.States))
		r.Avoid(sim.BatchOf(run.States...), clearances)
		remaining[0] = max(remaining[0], -slices.Min(clearances))
	}
	return min(run.Return, remaining[0])
}

// The results of rankRun.
const (
	rankInfeasible = iota
	rankUnfinished
	rankFinished
)

// rankRun orders runs whose returns cannot be compared: one that breaks a constraint is worse than one that times out
// with an unbounded return still to come, and that is worse than any other.
func rankRun(m *sim.Model, run *sim.Run) int {
	switch {
	case run.Outcome == sim.Infeasible:
		return rankInfeasible
	case run.Outcome == sim.Timeout && m.Discount == 0 && m.Reachability == nil && !m.IsAverage:
		return rankUnfinished
	}
	return rankFinished
}

// compareRuns returns +1 if run is better for a side than other, −1 if it is worse, and 0 if they are as good.
func compareRuns(m *sim.Model, side render.Player, run, other *sim.Run) int {
	if side == render.Opponent {
		run, other = other, run
	}
	sign := m.Sense.Sign()
	return cmp.Or(cmp.Compare(rankRun(m, run), rankRun(m, other)), cmp.Compare(sign*run.Return, sign*other.Return))
}

// formatGap returns how a side's return compares with the optimal one. A reachability return is a margin, whose
// ratios say nothing, so its gap is absolute.
func formatGap(m *sim.Model, side render.Player, achieved, optimal float64) string {
	relative := formatRelativeGap(side.GetSense(m), achieved, optimal)
	switch gap := side.GetSense(m).Sign() * (optimal - achieved); {
	case m.Reachability == nil || relative == equalGapText:
		return relative
	case gap < 0:
		return render.FormatNumber(-gap, 2) + " better"
	default:
		return render.FormatNumber(gap, 2) + " worse"
	}
}

// formatRelativeGap returns how a return compares with the optimal one, such as "12% worse", or "" if a ratio says nothing.
func formatRelativeGap(sense sim.Sense, achieved, optimal float64) string {
	fraction := sense.Sign() * (optimal - achieved) / math.Abs(optimal)
	switch magnitude := math.Abs(fraction); {
	case magnitude < 0.0005 || achieved == 0 && optimal == 0:
		return equalGapText
	case !(magnitude < 10): // includes NaN
		return ""
	case fraction < 0:
		return formatPercentage(magnitude) + " better"
	}
	return formatPercentage(fraction) + " worse"
}

const equalGapText = "as good"

// formatPercentage formats a positive fraction to two digits, or to a whole percentage if that has more.
func formatPercentage(fraction float64) string {
	if fraction >= 1 {
		return render.FormatFixed(100*fraction, 1) + "%"
	}
	return render.FormatNumber(100*fraction, 2) + "%"
}

// describeGap compares a finished run with the optimal one in a sentence. order is that of compareRuns, or 0 for a negligible gap.
func describeGap(m *sim.Model, side render.Player, run, optimal *sim.Run) (text string, order int) {
	order = compareRuns(m, side, run, optimal)
	relative := formatRelativeGap(m.Sense, run.Return, optimal.Return)
	switch {
	case side == render.Opponent && min(rankRun(m, run), rankRun(m, optimal)) < rankFinished:
		return describeOpponentRank(rankRun(m, run), rankRun(m, optimal))
	case run.Outcome == sim.Infeasible && optimal.Outcome == sim.Infeasible:
		return "You broke a constraint, and so did the optimum", 0
	case run.Outcome == sim.Infeasible:
		return "You broke a constraint: infinitely worse", order
	case optimal.Outcome == sim.Infeasible:
		return "You kept a constraint that the optimum broke", order
	case rankRun(m, run) < rankRun(m, optimal):
		return "Out of time, with your run unfinished", order
	case rankRun(m, run) > rankRun(m, optimal):
		return "You finished, and the optimum ran out of time", order
	case relative == equalGapText:
		return "As good as the optimum", 0
	}
	text = "Worse than the optimum by "
	if order > 0 {
		text = "Better than the optimum by "
	}
	gap := math.Abs(run.Return - optimal.Return)
	text += render.FormatNumber(gap, 3)
	if relative != "" && m.Reachability == nil {
		text += " (" + formatPercentage(gap/math.Abs(optimal.Return)) + ")"
	}
	return text, order
}

// describeOpponentRank is describeGap for the opponent, if the controller did not finish the run or the optimal one.
func describeOpponentRank(rank, optimalRank int) (text string, order int) {
	text = [...]string{
		rankInfeasible: "You made the controller break a constraint",
		rankUnfinished: "You held the controller off until the time limit",
		rankFinished:   "The controller finished",
	}[rank]
	order = cmp.Compare(optimalRank, rank)
	return text + [...]string{": worse than the optimum", ", as the optimum did", ": better than the optimum"}[order+1], order
}

// recordKey identifies a side, a start, a problem variant and a sample path by value, so that it survives compiling the problem again.
type recordKey struct {
	side               render.Player
	start              stateKey
	source, parameters string
	path               uint64
}

// driveRecords holds the endpoints of the user's best runs.
type driveRecords map[recordKey]*sim.Run

func newRecordKey(key runKey, side render.Player) recordKey {
	simulated := cmp.Or(key.plant, key.model).System.(*problem.Problem)
	record := recordKey{side: side, start: key.start, source: simulated.Source, path: key.path}
	for _, p := range simulated.Parameters {
		record.parameters += fmt.Sprintln(p.Value)
	}
	return record
}

// findBestRun returns the best run for key, or nil.
func (r driveRecords) findBestRun(key runKey, side render.Player) *sim.Run {
	return r[newRecordKey(key, side)]
}

// addRun keeps run if it is the best for key and side, and not a controller's infeasible one. It reports whether it has beaten an earlier run.
func (r *driveRecords) addRun(key runKey, side render.Player, run *sim.Run) bool {
	best := r.findBestRun(key, side)
	if run.Outcome == sim.Infeasible && side == render.Controller || best != nil && compareRuns(key.model, side, run, best) <= 0 {
		return false
	}
	if *r == nil {
		*r = driveRecords{}
	}
	endpoints := *run
	endpoints.KeepEndpoints()
	(*r)[newRecordKey(key, side)] = &endpoints
	return best != nil
}
