// Package criteria estimates the error of a discrete solution: the refinement criteria of Munos 2004,
// §3.2 to §3.6, and the diagnostic fields σ, influence and the error bound.
package criteria

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"bellmesh/internal/par"
	"bellmesh/internal/spell"
	"bellmesh/internal/vec"
)

// Criterion is a refinement criterion.
type Criterion struct {
	Name string
	// Score rates the bisection of each cell along each axis: d numbers per cell, none negative.
	Score scoreFunc
	// IgnoresStarts says that the scores do not depend on the start distribution or the focus.
	IgnoresStarts bool
	// influenceSource, if set, replaces the start distribution as the source of the "influence" field.
	influenceSource func(*Input) []float32
}

type scoreFunc = func(context.Context, *Input) ([]float32, error)

// table has the default first.
var table = []Criterion{
	{Name: "auto", Score: scoreWeightedError},
	{Name: "value-difference", Score: limitAspectRatio(scoreValueDifference), IgnoresStarts: true},
	{Name: "non-linearity", Score: limitAspectRatio(scoreNonLinearity), IgnoresStarts: true},
	{Name: "disagreement", Score: scoreDisagreement, IgnoresStarts: true},
	{Name: "stdev-influence", Score: limitAspectRatio(scoreStdevInfluence), IgnoresStarts: true, influenceSource: (*Input).computeSwitchIndicator},
	{Name: "error-bound", Score: limitAspectRatio(scoreErrorBound)},
	{Name: "loss", Score: scoreLoss},
}

// Names lists the criteria, the default first.
func Names() []string {
	names := make([]string, len(table))
	for i, c := range table {
		names[i] = c.Name
	}
	return names
}

// Find returns the criterion of that name; "" is the default.
func Find(name string) (*Criterion, error) {
	i := slices.Index(Names(), cmp.Or(name, table[0].Name))
	if i < 0 {
		return nil, fmt.Errorf("unknown criterion %q%s", name, spell.FormatHint(name, Names()))
	}
	return &table[i], nil
}

// scoreCells fills in each cell's d scores, on all workers.
func (in *Input) scoreCells(ctx context.Context, score func(cell int, scores []float32)) ([]float32, error) {
	d := in.Mesh.Dim()
	scores := make([]float32, in.Mesh.CellCount()*d)
	return scores, par.ForChunks(ctx, in.Workers, in.Mesh.CellCount(), 1024, func(_, from, to int) error {
		for cell := from; cell < to; cell++ {
			score(cell, scores[cell*d:(cell+1)*d])
		}
		return nil
	})
}

// computeValueDifferences writes, per axis, the mean change of the value along a cell's edges.
func (in *Input) computeValueDifferences(cell int, out []float32) {
	in.computeEdgeDifferences(in.Values, cell, out)
}

// computeEdgeDifferences writes, per axis, the mean change of a function along a cell's edges.
func (in *Input) computeEdgeDifferences(values []float32, cell int, out []float32) {
	corners := in.Mesh.Corners(cell)
	for axis := range out {
		var sum float32
		for c, low := range corners {
			if c>>axis&1 == 0 {
				sum += vec.Abs32(values[corners[c|1<<axis]] - values[low])
			}
		}
		out[axis] = sum * 2 / float32(len(corners))
	}
}

// scoreValueDifference splits where the value changes most across a cell.
func scoreValueDifference(ctx context.Context, in *Input) ([]float32, error) {
	return in.scoreCells(ctx, in.computeValueDifferences)
}

// scoreNonLinearity splits where the local interpolation error is largest (§3.2, Figure 3a).
// The error is weighted by the square root of the cell's size, or a discontinuity would take every vertex.
func scoreNonLinearity(ctx context.Context, in *Input) ([]float32, error) {
	weights := make([]float32, in.Mesh.CellCount())
	for cell := range weights {
		weights[cell] = float32(math.Pow(in.computeVolumeFraction(cell), 0.5/float64(in.Mesh.Dim())))
	}
	scores, err := in.computeWeightedErrors(ctx, weights)
	if err == nil {
		err = in.addConstraintErrors(ctx, scores, nil, weights)
	}
	return scores, err
}

// scoreDisagreement splits the cells that Γ crosses, largest first (§3.2, Figure 3b).
func scoreDisagreement(ctx context.Context, in *Input) ([]float32, error) {
	return in.scoreCells(ctx, func(cell int, scores []float32) {
		if in.containsSwitch(cell) {
			for axis := range scores {
				scores[axis] = 1 / float32(int(1)<<in.Mesh.Level(cell, axis))
			}
		}
	})
}

// scoreWeightedError splits where the local interpolation error times the influence on the starts is largest.
// Summed over cells, that product is the error of the value at the starts, to first order.
func scoreWeightedError(ctx context.Context, in *Input) ([]float32, error) {
	var starts, influenceMass, scores []float32
	// The influence takes one thread, so the errors are estimated beside it.
	err := par.Run(ctx, in.Workers, func() error {
		starts = in.computeStartMass()
		influence, err := in.Chain.ComputeInfluence(ctx, starts, InfluenceTolerance)
		if err == nil {
			influenceMass = in.distributeToCells(influence)
		}
		return err
	}, func() error {
		reconstruction, err := in.GetReconstruction(ctx)
		if err != nil {
			return err
		}
		scores, err = in.scoreCells(ctx, func(cell int, scores []float32) {
			if !in.touchesFeasibleBoundary(cell) {
				reconstruction.EstimateEdgeErrors(cell, scores)
				reconstruction.AddOneSidedErrors(cell, scores)
			}
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	d := in.Mesh.Dim()
	for cell, mass := range influenceMass {
		for k := cell * d; k < (cell+1)*d; k++ {
			scores[k] *= 2 * mass
		}
	}
	if scores, err = in.smoothScores(ctx, scores); err != nil {
		return nil, err
	}
	return scores, in.addConstraintErrors(ctx, scores, starts, influenceMass)
}

// limitAspectRatio prevents slivers, which arise where a score does not decrease as its axis is bisected:
// beyond an aspect ratio of 8, scores move to the longest axis of the cell.
func limitAspectRatio(score scoreFunc) scoreFunc {
	const maxLevelDifference = 3
	return func(ctx context.Context, in *Input) ([]float32, error) {
		scores, err := score(ctx, in)
		d := in.Mesh.Dim()
		for cell := range len(scores) / d {
			cellScores := scores[cell*d:][:d]
			longest := 0
			for axis := range d {
				if in.Mesh.Level(cell, axis) < in.Mesh.Level(cell, longest) {
					longest = axis
				}
			}
			for axis, s := range cellScores {
				if in.Mesh.Level(cell, axis) >= in.Mesh.Level(cell, longest)+maxLevelDifference {
					cellScores[axis], cellScores[longest] = 0, max(cellScores[longest], s)
				}
			}
		}
		return scores, err
	}
}
