package learn

import (
	"cmp"
	"fmt"
	"math"

	"github.com/dustin/go-humanize"

	"bellmesh/control"
	"bellmesh/meshes"
	"bellmesh/sim"
)

// gridSizer derives the grid size from the sample budget, and vice versa.
type gridSizer struct {
	*variant
	spec  *sim.Spec
	noisy bool
}

// computeNominalSamples returns a budget that takes a few seconds. The cost of a transition grows with noise and with
// the state count.
func (s gridSizer) computeNominalSamples() float64 {
	samples := s.nominalSamples * math.Pow(2/float64(max(2, len(s.spec.States))), 1.5)
	if s.noisy {
		return min(samples, 10e6)
	}
	return samples
}

// computeRequiredSamples returns the number of samples appropriate for a grid with the given vertex count.
func (s gridSizer) computeRequiredSamples(vertexCount int) float64 {
	verticesPerAxis := math.Pow(float64(vertexCount), 1/float64(len(s.spec.States)))
	return float64(vertexCount*len(s.spec.Actions)) * s.samplesPerRow(verticesPerAxis, s.noisy)
}

// computeDefaultBudget returns the default sample budget of a grid. A small grid gets up to four times the required
// samples.
func (s gridSizer) computeDefaultBudget(vertexCount int) int {
	required := s.computeRequiredSamples(vertexCount)
	return int(min(max(required, min(4*required, s.computeNominalSamples())), 10*s.computeNominalSamples()))
}

// estimateMemory bounds the bytes used by the mesh, the learner's arrays and two published copies.
func (s gridSizer) estimateMemory(vertexCount int) uint64 {
	d := len(s.spec.States)
	perRow := 4 * 4
	perVertex := 120 + 16*d + 4<<d
	if s.method == Indirect {
		row := 4 + 8*countBranches(d, s.noisy)*(d+1)
		perRow += row + 4*4*countEstimateColumns(d, s.noisy)
		perVertex += row
	}
	return uint64(vertexCount) * uint64(perVertex+perRow*len(s.spec.Actions))
}

// checkBudgets returns an error if a grid with the given vertex count exceeds a budget or the index range.
func (s gridSizer) checkBudgets(vertexCount int, o control.Options) error {
	switch bytes := control.ProgramBytes + s.estimateMemory(vertexCount); {
	case o.Vertices > 0 && vertexCount > o.Vertices:
		return fmt.Errorf("the mesh needs %d vertices, but the vertex budget allows %d", vertexCount, o.Vertices)
	case bytes > o.MemoryBudget():
		return fmt.Errorf("a grid of %d vertices needs %s, but the memory budget is %s", vertexCount, humanize.Bytes(bytes), humanize.Bytes(o.MemoryBudget()))
	case vertexCount*len(s.spec.Actions) > math.MaxInt32:
		return fmt.Errorf("a grid of %d vertices with %d actions has more than the maximum of %d Q-values", vertexCount, len(s.spec.Actions), math.MaxInt32)
	}
	return nil
}

// maxVerticesPerAxis limits automatically sized grids. Transitions would be far longer than finer cells.
const maxVerticesPerAxis = 1000

// buildMesh returns the grid that the options specify, or else the finest that their budget supports.
func (s gridSizer) buildMesh(o control.Options) (*meshes.Tree, error) {
	counts := o.Uniform
	if counts == nil {
		samples := cmp.Or(float64(o.Samples), s.computeNominalSamples())
		if o.Samples == 0 && o.Time > 0 {
			samples *= o.Time.Seconds() / 5
		}
		isWithinBudget := func(verticesPerAxis int) bool {
			vertexCount := int(math.Pow(float64(verticesPerAxis), float64(len(s.spec.States))))
			affordable := verticesPerAxis <= maxVerticesPerAxis && s.computeRequiredSamples(vertexCount) <= samples
			if o.Vertices > 0 { // explicit size, unless o.Time is too short to build the grid and visit its rows
				affordable = o.Time == 0 || float64(vertexCount*len(s.spec.Actions)) <= s.computeNominalSamples()*o.Time.Seconds()/20
			}
			return affordable && vertexCount <= meshes.MaxVertices && s.checkBudgets(vertexCount, o) == nil
		}
		counts = []int{2}
		for step := 1 << 26; step > 0; step /= 2 {
			verticesPerAxis := counts[0] + step
			if math.Pow(float64(verticesPerAxis), float64(len(s.spec.States))) <= meshes.MaxVertices && isWithinBudget(verticesPerAxis) {
				counts[0] = verticesPerAxis
			}
		}
	}
	axes, vertexCount, err := control.BuildUniformAxes(s.spec.States, counts)
	if err == nil {
		err = s.checkBudgets(vertexCount, o)
	}
	if err != nil {
		return nil, err
	}
	return meshes.NewGrid(axes)
}
