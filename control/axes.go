package control

import (
	"fmt"
	"math"

	"bellmesh/meshes"
	"bellmesh/sim"
)

// BuildAxes returns a model's box as the axes of a mesh with the given root cells.
func BuildAxes(model *sim.Model, roots []int) []meshes.Axis { return buildAxes(model.States, roots) }

func buildAxes(states []sim.State, roots []int) []meshes.Axis {
	axes := make([]meshes.Axis, len(states))
	for i, s := range states {
		axes[i] = meshes.Axis{Lo: s.Range.Lo, Hi: s.Range.Hi, RootCount: roots[i], Periodic: s.IsPeriodic()}
	}
	return axes
}

// BuildUniformAxes returns the axes of the grid that [Options.Uniform] asks for, and its number of vertices.
func BuildUniformAxes(states []sim.State, counts []int) ([]meshes.Axis, int, error) {
	if len(counts) != 1 && len(counts) != len(states) {
		return nil, 0, fmt.Errorf("a uniform mesh takes one number of vertices, or one for each of the %d states, not %d", len(states), len(counts))
	}
	total := 1.0
	roots := make([]int, len(states))
	for i, s := range states {
		count := counts[i%len(counts)]
		if count < 2 {
			return nil, 0, fmt.Errorf("a uniform mesh has at least 2 vertices along each axis, not %d", count)
		}
		roots[i] = count - 1
		total *= float64(count)
		if s.IsPeriodic() {
			roots[i]++
		}
	}
	if total > meshes.MaxVertices {
		return nil, 0, fmt.Errorf("a mesh has at most %d vertices, not %.3g", meshes.MaxVertices, total)
	}
	return buildAxes(states, roots), int(total), nil
}

// ComputeUniformSide is the most vertices along each of dim axes of a grid that has at most so many in all.
func ComputeUniformSide(dim, vertices int) int {
	return int(math.Pow(float64(vertices), 1/float64(dim)) + 1e-9)
}
