package adaptive

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"bellmesh/control"
	"bellmesh/control/mdp"
	"bellmesh/control/scheme"
	"bellmesh/sim"
)

// computeStencil reads the best transition from x off its row. Interpolation is exact on linear
// functions, so each branch is the mean of its vertices.
func computeStencil(v *scheme.ValueFunction, x []float64) *control.Stencil {
	d := len(x)
	row := mdp.NewRows(1, v.RowWidth())
	if v.Backup(sim.BatchOf(x), make([]mdp.Action, 1), row, make([]float64, v.LocalControlSize())) != nil {
		return nil
	}
	stencil := &control.Stencil{Mean: make([]float64, d)}
	total := 0.0
	for first := 0; first < len(row.Next); first += d + 1 {
		branch := control.Branch{Point: make([]float64, d)}
		for j, w := range row.Weight[first:][:d+1] {
			if w == 0 {
				continue
			}
			vertex := slices.Clone(x)
			v.Space.Position(int(row.Next[first+j]), vertex)
			for i := range vertex {
				vertex[i] = x[i] + v.Model.States[i].Difference(x[i], vertex[i])
			}
			floats.AddScaled(branch.Point, float64(w), vertex)
			branch.Vertices = append(branch.Vertices, vertex)
			branch.Weights = append(branch.Weights, float64(w))
		}
		if weight := floats.Sum(branch.Weights); weight > 0 {
			floats.Add(stencil.Mean, branch.Point)
			floats.Scale(1/weight, branch.Point)
			stencil.Branches = append(stencil.Branches, branch)
			total += weight
		}
	}
	if total == 0 {
		return nil
	}
	floats.Scale(1/total, stencil.Mean)
	return stencil
}
