package scheme

import (
	"slices"

	"bellmesh/control/mdp"
	"bellmesh/sim"
)

// In a game a point's rows pair each choice of the controller with each response of the opponent, as in [mdp.Operator].
// There is one step length. A player who could choose among several would take a long step whenever the other's
// frozen input is about to become a poor one.

// Respond replaces the disturbances in u by the worst ones for its other controls. Their rows last equally long, and at
// least a period. Against a poor control, the worst row would otherwise be the slowest, which holds that control longest.
func (v *ValueFunction) Respond(x, u sim.Batch) error {
	w := v.acquireWorkspace(v.Model.Period)
	defer w.release()
	w.sharesDurations = true
	filter, count := v.forPolicy(), v.ResponseCount()
	operator := v.newOperator(count)
	for from := 0; from < x.Len(); from += v.batchSize {
		to := min(x.Len(), from+v.batchSize)
		w.stateView, w.controlView = x.View(from, to, w.stateView), u.View(from, to, w.controlView)
		tolerances := w.generator.tuneResponses(v, w.stateView, w.controlView)
		if err := w.assembleResponses(v.Grid, w.stateView, w.controlView, w.rows.Slice(0, (to-from)*count, operator.RowWidth)); err != nil {
			return err
		}
		for k := range to - from {
			rows := w.rows.Slice(k*count, (k+1)*count, operator.RowWidth)
			response, isViolating := filter.findViolatingRow(rows)
			if !isViolating {
				filter.filterRows(rows, 0)
				response = v.findWorstRow(rows)
			}
			// The tuned response varies smoothly with the state, so it is preferred within the interpolation's error.
			if tolerances != nil && !isViolating && float64(rows.ComputeQValue(count-1, v.Values)-rows.ComputeQValue(response, v.Values)) <= tolerances[k] {
				response = count - 1
			}
			for i := v.Model.OwnControlCount(); i < len(u); i++ {
				u[i][from+k] = v.getResponse(response, i, u[i][from+k])
			}
		}
	}
	return nil
}

// equalizeDurations replaces each run of count durations by its least.
func equalizeDurations(durations []float64, count int) {
	for run := range slices.Chunk(durations, count) {
		least := slices.Min(run)
		for k := range run {
			run[k] = least
		}
	}
}

// findWorstRow returns the index of the first row with the least Q-value.
func (v *ValueFunction) findWorstRow(rows mdp.Rows) (worst int) {
	least := -infeasible
	for row := range rows.Reward {
		if q := rows.ComputeQValue(row, v.Values); q < least {
			worst, least = row, q
		}
	}
	return worst
}

// getResponse returns control i, a disturbance, in one of the responses. The model's samples come first, and then the tuned value.
func (d *Discretizer) getResponse(response, i int, tuned float64) float64 {
	if response < d.sampledResponseCount {
		return d.Model.Actions[response][i]
	}
	return tuned
}

// assembleResponses writes the rows of one choice at each point, with every response. u holds the choice with its tuned response.
func (w *workspace) assembleResponses(g *Grid, x, u sim.Batch, rows mdp.Rows) error {
	b, count := w.trajectories, w.ResponseCount()
	b.Resize(x.Len() * count)
	repeatPoints(b.X, x, count)
	repeatPoints(b.U, u, count)
	for i := w.Model.OwnControlCount(); i < len(u); i++ {
		for k, tuned := range b.U[i] {
			b.U[i][k] = w.getResponse(k%count, i, tuned)
		}
	}
	return w.assemble(g, rows)
}

// computeMaximin returns the maximum over a point's choices of the least score among their responses.
func computeMaximin(rowCount, responseCount int, score func(row int) float32) float32 {
	best := infeasible
	for first := 0; first < rowCount; first += responseCount {
		worst := score(first)
		for row := first + 1; row < first+responseCount; row++ {
			worst = min(worst, score(row))
		}
		best = max(best, worst)
	}
	return best
}
