package scheme

import (
	"math"
	"slices"

	"bellmesh/control/margin"
	"bellmesh/control/mdp"
	"bellmesh/sim"
)

// This file measures the margins of an MDP's rows, for the equation of package margin. Margins are in units of margin.Unit, and lie between −1 and 1.
//
// The margin g of an available row is its least distance to a forcing constraint. Other constraints only make rows
// unavailable: a run may have to rest on them, which would leave no state a positive margin. The margin of
// an unavailable row is the depth to which it would violate the constraint, so that W is smooth across its zero level set.

// forbiddenVertex is the stored margin of a vertex that lies in an infeasible region and tells nothing of its surroundings.
const forbiddenVertex = -2

// getGreatestMargin returns the value at which positive margins saturate. Where W jumps, as at the stable manifold of a saddle,
// interpolation acts as noise whose variance is inversely proportional to the rows' length, and the chain takes the shortest rows
// while W is negative and the longest while it is positive. This ratio of the two deviations keeps the zero level set at the jump.
func (d *Discretizer) getGreatestMargin() float32 {
	const safetyFactor = 0.7 // allows for the chain's choice among controls, which also differ in their variance
	if s, ok := d.Scheme.(SemiLagrangian); ok {
		return safetyFactor * float32(math.Sqrt(s.CourantNumbers[0]/s.CourantNumbers[len(s.CourantNumbers)-1]))
	}
	return safetyFactor
}

// rowMargins has the arrays of a margin equation that the rows of an MDP lack.
type rowMargins struct {
	margins, growth []float32

	// With noise, each row has the stencil of an Euler step as well. Noise can hold a state where its drift is worst,
	// while the row's own path drifts away from there.
	eulerWidth   int // 0 without noise
	eulerNext    []int32
	eulerWeights []float32
}

// resize makes room for rowCount rows, if the model has constraints.
func (r *rowMargins) resize(m *sim.Model, rowCount int) {
	if !m.HasConstraints() {
		return
	}
	if m.Noise != nil {
		r.eulerWidth = m.Dim() + 1
	}
	r.margins, r.growth = resizeSlice(r.margins, rowCount), resizeSlice(r.growth, rowCount)
	r.eulerNext, r.eulerWeights = resizeSlice(r.eulerNext, rowCount*r.eulerWidth), resizeSlice(r.eulerWeights, rowCount*r.eulerWidth)
}

func resizeSlice[T any](s []T, length int) []T { return slices.Grow(s[:0], length)[:length] }

// slice returns the rows from up to to, sharing their memory, or none without constraints.
func (r rowMargins) slice(from, to int) rowMargins {
	if r.margins == nil {
		return r
	}
	width := r.eulerWidth
	return rowMargins{r.margins[from:to], r.growth[from:to], width, r.eulerNext[from*width : to*width], r.eulerWeights[from*width : to*width]}
}

// startMargins begins to track the workspace's trajectories, which have just started, if it has rowMargins to fill.
func (w *workspace) startMargins() {
	if w.rowMargins.margins == nil {
		return
	}
	if w.marginTracker == nil {
		w.marginTracker = w.Model.NewMarginTracker(w.getConstraints(), margin.Unit*float64(w.getGreatestMargin()), w.capacity())
	}
	w.marginTracker.Start(w.trajectories)
}

// writeMargins completes the rows of a step, whose rewards have been written, if the workspace has rowMargins to fill.
func (w *workspace) writeMargins(g *Grid, step int, rows mdp.Rows) {
	if w.rowMargins.margins == nil {
		return
	}
	b, tracker := w.trajectories, w.marginTracker
	tracker.Update(b)
	growthRate := 1 / (margin.GrowthTime * w.Model.Scales.MaxCrossingTime)
	for k, time := range b.Time {
		row := k*w.StepCount() + step
		w.rowMargins.growth[row] = float32(min(growthRate*time, 0.5))
		if rows.Reward[row] == infeasible {
			w.rowMargins.margins[row] = margin.ScaleViolation(tracker.PredictViolation(b, k))
		} else {
			w.rowMargins.margins[row] = margin.ScaleClearance(tracker.Least[k])
		}
	}
	if width := w.rowMargins.eulerWidth; width > 0 {
		w.computeStencils(g, tracker.ComputeEulerPoints(b))
		for k := range b.Time {
			first := (k*w.StepCount() + step) * width
			next, weights := w.stencils.Entries(k)
			copy(w.rowMargins.eulerNext[first:], next)
			copy(w.rowMargins.eulerWeights[first:], weights)
		}
	}
}

// ConvertViolationProbabilities returns the margins that classify every state as the array "risk" of a version 1
// file does: feasible up to a probability of 0.3, without counting the vertices in infeasible regions, which hold 2.
func ConvertViolationProbabilities(probabilities []float32) []float32 {
	margins := make([]float32, len(probabilities))
	for vertex, p := range probabilities {
		margins[vertex] = 0.3 - p
		if p == 2 {
			margins[vertex] = forbiddenVertex
		}
	}
	return margins
}
