package scheme

import (
	"math"

	"bellmesh/sim"
)

// Barycentric is the scheme of Munos 2004, §3.1.2 and §3.4: a [SemiLagrangian] scheme with one row per
// control, which ends on entering the next simplex. With noise it ends after one cell, and then branches.
// It needs a [meshes.Tree].
//
// A hanging vertex is no corner of the cell that it enters, so the next simplex can be arbitrarily near. Such a row
// would collect a coarse cell's interpolation error in almost no time, and the MDP's policy would cycle through it wherever
// that error is a gain. So a row from any point other than a corner crosses the width of the cell.
type Barycentric struct {
	// HasShortHangingSteps ends those rows in the next simplex too.
	HasShortHangingSteps bool
}

var oneCellSteps = SemiLagrangian{CourantNumbers: []float64{1}}

// faceOvershoot is the fraction of a step by which it passes a face, so that its end is interpolated beyond the face.
const faceOvershoot = 1e-4

func (Barycentric) getLayout(m *sim.Model) rowLayout {
	layout := oneCellSteps.getLayout(m)
	layout.isCorrectable = false
	return layout
}

func (s Barycentric) newAssembler(w *workspace) assembler {
	if w.Model.BranchCount() > 1 {
		return newCharacteristicAssembler(w, sim.LieSplitting, oneCellSteps.computeDurations)
	}
	return newCharacteristicAssembler(w, sim.LieSplitting, func(g *Grid, step int, durations []float64) {
		w.computeSimplexExitTimes(g, step, durations)
		if !s.HasShortHangingSteps {
			w.extendHangingSteps(durations)
		}
	})
}

// extendHangingSteps sets the duration of each trajectory that starts at no corner of its cell
// to the time in which it crosses the cell's width along the fastest axis.
func (w *workspace) extendHangingSteps(durations []float64) {
	const cornerTolerance = 1e-6 // cells
	b := w.trajectories
	for k := range durations {
		isHanging, cellsPerTime := false, 0.0
		for i, column := range w.inverseSpacing {
			cells := (b.X[i][k] - w.Model.States[i].Range.Lo) * column[k] // whole at a corner
			isHanging = isHanging || math.Abs(cells-math.RoundToEven(cells)) > cornerTolerance
			cellsPerTime = max(cellsPerTime, math.Abs(b.Rate[i][k])*column[k])
		}
		if isHanging {
			durations[k] = (1 + faceOvershoot) / cellsPerTime
		}
	}
}

// computeSimplexExitTimes is the [stepRule] that ends each step in the next simplex.
func (w *workspace) computeSimplexExitTimes(g *Grid, _ int, durations []float64) {
	const offset = 1e-4 // cells: enough to tell which of a vertex's simplices the trajectory enters
	b := w.trajectories
	for k, squaredSpeed := range durations {
		durations[k] = offset / math.Sqrt(squaredSpeed+1e-300)
	}
	for i, column := range w.offsetStates {
		x, rates := b.X[i][:len(column)], b.Rate[i][:len(column)]
		for k := range column {
			column[k] = x[k] + durations[k]*rates[k]
		}
		w.Model.States[i].ProjectAll(column)
	}
	g.Mesh.ComputeSimplexExitTimes(w.offsetStates, b.Rate, durations)
	for k := range durations {
		durations[k] *= 1 + faceOvershoot
	}
}
