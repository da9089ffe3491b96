package criteria

import (
	"context"
	"math"
	"slices"

	"bellmesh/control/mdp"
	"bellmesh/internal/vec"
	"bellmesh/sim"
)

// InfluenceTolerance is the fraction of the influence that may be left unpropagated.
const InfluenceTolerance = 0.02

// computeVolumeFraction is a cell's fraction of the box.
func (in *Input) computeVolumeFraction(cell int) float64 {
	fraction := 1.0
	for i, a := range in.Mesh.Axes() {
		fraction *= in.Mesh.CellSize(cell, i) / (a.Hi - a.Lo)
	}
	return fraction
}

// containsSwitch reports whether the policy differs between a cell's corners, so that Γ crosses it.
// Corners where nothing is left to choose, because the run has ended, do not count.
func (in *Input) containsSwitch(cell int) bool {
	var first []float64
	for _, v := range in.Mesh.Corners(cell) {
		if row := in.Chain.Rows(int(v), int(v)+1); slices.Max(row.Weight) == 0 {
			continue
		}
		if u := in.GetVertexControl(v); first == nil {
			first = u
		} else if in.Model.IsSwitch(first, u) {
			return true
		}
	}
	return false
}

// computeSwitchIndicator returns 1_Γ: 1 at the corners of the cells that the switching boundary crosses.
func (in *Input) computeSwitchIndicator() []float32 {
	indicator := make([]float32, in.Mesh.VertexCount())
	for cell := range in.Mesh.CellCount() {
		if in.containsSwitch(cell) {
			for _, v := range in.Mesh.Corners(cell) {
				indicator[v] = 1
			}
		}
	}
	return indicator
}

// computeSigma returns, at each vertex, the standard deviation that interpolation gives the chain's return.
// The spread that noise gives it is no error, and does not count (§3.4).
func (in *Input) computeSigma(ctx context.Context) ([]float32, error) {
	chain := *in.Chain
	chain.GroupWidth = in.GroupWidth()
	sigma, err := chain.ComputeVariance(ctx, in.Values, mdp.Options{Tolerance: 1e-3, MaxSweeps: 2000, Workers: in.Workers})
	for v, variance := range sigma {
		sigma[v] = float32(math.Sqrt(float64(variance)))
	}
	return sigma, err
}

// addMass adds to the vertices' mass a total that is shared equally among some states.
func (in *Input) addMass(mass []float32, states [][]float64, total float64) {
	if len(states) == 0 {
		return
	}
	stencils := mdp.NewRows(len(states), in.Model.Dim()+1)
	in.Space.ComputeStencils(sim.BatchOf(states...), stencils.Next, stencils.Weight, nil)
	for j, v := range stencils.Next {
		mass[v] += stencils.Weight[j] * float32(total) / float32(len(states))
	}
}

// distributeToCells divides each vertex's mass among the cells that it is a corner of, by their volumes.
func (in *Input) distributeToCells(mass []float32) []float32 {
	density := in.computeDensity(mass)
	cells := make([]float32, in.Mesh.CellCount())
	for cell := range cells {
		var sum float32
		for _, v := range in.Mesh.Corners(cell) {
			sum += density[v]
		}
		cells[cell] = sum * float32(in.computeVolumeFraction(cell)) / float32(int(1)<<in.Mesh.Dim())
	}
	return cells
}

// computeDensity divides each vertex's mass by the fraction of the box that the vertex stands for.
func (in *Input) computeDensity(mass []float32) []float32 {
	density := vec.ResizeZeroed[float32](nil, len(mass))
	for cell := range in.Mesh.CellCount() {
		fraction := float32(in.computeVolumeFraction(cell)) / float32(int(1)<<in.Mesh.Dim())
		for _, v := range in.Mesh.Corners(cell) {
			density[v] += fraction
		}
	}
	for v, volume := range density {
		density[v] = mass[v] / max(volume, 1e-36)
	}
	return density
}
