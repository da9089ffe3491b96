package adaptive

import (
	"fmt"
	"math"
	"time"

	"github.com/dustin/go-humanize"

	"bellmesh/control"
	"bellmesh/control/hybrid"
	"bellmesh/control/reach"
	"bellmesh/control/scheme"
	"bellmesh/meshes"
	"bellmesh/sim"
)

// getGrowthFactor is the factor by which an iteration multiplies the vertices: a fifth more along each axis.
// More axes need fewer iterations, since an iteration can halve a cell along each.
func getGrowthFactor(dim int) float64 { return min(math.Pow(1.2, float64(max(2, dim))), 2.2) }

// budget decides how far each iteration may grow the mesh, and when to stop.
type budget struct {
	maxVertices  int
	limitName    string // what set that bound
	isUniform    bool
	dim          int
	growthFactor float64

	// isDefault says that the options leave maxVertices to the solver, which may raise it up to ceiling.
	isDefault                bool
	ceiling, defaultVertices int
	memoryVertices           int // the most that fit in memory
	memoryName               string

	maxTime   time.Duration
	startTime time.Time
	previous  time.Duration // elapsed at the last call of planNextSize
}

// newBudget returns the budget of a mesh with dim axes.
func newBudget(dim, defaultVertices int, bytesPerVertex uint64, o control.Options) (*budget, error) {
	if err := o.CheckMeshBudgets(); err != nil {
		return nil, err
	}
	b := &budget{maxVertices: o.Vertices, limitName: "vertex budget", isUniform: o.Uniform != nil, dim: dim, maxTime: o.Time, startTime: time.Now()}
	b.defaultVertices = max(defaultVertices, 4<<dim)
	b.growthFactor = getGrowthFactor(dim)
	b.isDefault = o.Vertices == 0 && o.Time == 0 && !b.isUniform
	if b.isDefault {
		b.maxVertices = b.defaultVertices
	} else if o.Vertices == 0 {
		b.maxVertices = meshes.MaxVertices
	}
	bytes := o.MemoryBudget()
	b.memoryVertices = int(min((bytes-min(bytes, control.ProgramBytes))/bytesPerVertex, meshes.MaxVertices))
	b.memoryName = control.StoppedByMemory + humanize.Bytes(bytes)
	if b.memoryVertices < b.maxVertices {
		b.maxVertices, b.limitName = b.memoryVertices, b.memoryName
	}
	return b, b.checkSize(1 << dim)
}

// A long series of breakpoints in time raises the default budget by verticesPerBreakpoint each, up to maxLatticeVertices.
const verticesPerBreakpoint, maxLatticeVertices = 24, 1_000_000

// DefaultVertices is the vertex budget when none is given: one that takes a few seconds.
func DefaultVertices(model *sim.Model) int {
	if model.Reachability != nil {
		return reach.NewDiscretizer(model).DefaultVertices()
	}
	if model.IsHybrid() {
		return (&hybridSolver{Solver: hybrid.NewDiscretizer(model).NewSolver(0)}).getDefaultVertices()
	}
	vertices := [...]int{1: 4000, 2: 100_000, 3: 300_000, 4: 400_000, 5: 400_000, 6: 400_000}[model.Dim()]
	divisor := getProfile(model).budgetDivisor
	if model.HasContinuousControls() && model.Dim() > 1 && model.Dim() < 4 { // as with noise, rows cost more and values are smoother
		divisor = 2
	}
	sampleCount := 2_000_000                                  // of vertices times actions
	if model.HasOpponent() && model.HasContinuousControls() { // each trial of a control searches for its response
		sampleCount /= 2
	}
	return max(min(vertices/divisor, sampleCount/len(model.Actions))/max(1, model.NoiseRank()-1), 4<<model.Dim(), countLatticeVertices(model))
}

// countLatticeVertices returns the least default budget that a model's breakpoints in time need; see chooseRootCounts.
func countLatticeVertices(model *sim.Model) int {
	return min(model.FindTimeLattice()*verticesPerBreakpoint*control.CountLayers(model), maxLatticeVertices)
}

// estimateBytesPerVertex bounds the peak memory: the discretization, two chains, two meshes with their arrays, and the solver.
func estimateBytesPerVertex(d *scheme.Discretizer) uint64 {
	p := getProfile(d.Model)
	bytes := d.BytesPerVertex() + 2*(4+8*d.RowWidth()) + 120 + 30*d.Model.Dim() + p.solverBytes + p.solverBytesPerEntry*d.RowWidth()
	if d.Model.Noise != nil { // the coarser solve of richardsonEstimate
		bytes += bytes / 4
	}
	return uint64(bytes)
}

// lowerDefault reduces a budget that the options left to the solver, once vertices have proved dearer than assumed.
func (b *budget) lowerDefault(vertices int) {
	if !b.isDefault || vertices >= b.defaultVertices || b.maxVertices != b.defaultVertices {
		return
	}
	if b.ceiling < b.memoryVertices {
		b.ceiling = b.ceiling * vertices / b.defaultVertices
	}
	b.maxVertices, b.defaultVertices = vertices, vertices
}

// checkSize reports whether a mesh of the given size fits.
func (b *budget) checkSize(vertices int) error {
	if vertices > b.maxVertices {
		return fmt.Errorf("the mesh needs %d vertices, but the %s allows %d", vertices, b.limitName, b.maxVertices)
	}
	return nil
}

func (b *budget) elapsed() time.Duration { return time.Since(b.startTime) }

// getUsedFraction is the fraction of the budget that is spent.
func (b *budget) getUsedFraction(vertices int) float64 {
	fraction := float64(vertices) / float64(b.maxVertices)
	if b.maxTime > 0 {
		fraction = max(fraction, b.elapsed().Seconds()/b.maxTime.Seconds())
	}
	return min(fraction, 1)
}

// publish completes a round's status, hands the solution out, and returns its history.
func (b *budget) publish(solution *control.Solution, o control.Options) []control.Round {
	solution.Status.Elapsed = b.elapsed()
	solution.Status.Progress = b.getUsedFraction(solution.Status.Vertices)
	history := solution.RecordRound()
	if o.Publish != nil {
		b.runUntimed(func() { o.Publish(solution) })
	}
	return history
}

// runUntimed runs f without counting its time.
func (b *budget) runUntimed(f func()) {
	from := time.Now()
	f()
	b.startTime = b.startTime.Add(time.Since(from))
}

// planNextSize returns the size of the next iteration's mesh, or why there is no next iteration.
func (b *budget) planNextSize(vertices int) (target int, stopReason string) {
	now := b.elapsed()
	n := float64(vertices)
	iterationTime := now - b.previous
	b.previous = now
	// The last iteration would cost as much as this one for next to nothing.
	maxFactor := float64(b.maxVertices) / n
	switch {
	case b.isUniform:
		return 0, control.StoppedByUniformMesh
	case maxFactor < 1.02 || b.maxVertices-vertices < 1<<b.dim:
		return 0, b.limitName
	}
	// Equal factors that end exactly on the budget.
	factor := math.Pow(maxFactor, 1/math.Ceil(math.Log(maxFactor)/math.Log(b.growthFactor)-0.05))
	if b.maxTime > 0 {
		// What is left must cover this iteration's solve, the next iteration, and its tighter final solve.
		affordable := ((b.maxTime-now).Seconds()/iterationTime.Seconds() - 0.5) / 2
		if affordable < 1.1 {
			return 0, control.StoppedByTime
		}
		factor = min(factor, affordable)
	}
	return min(b.maxVertices, max(int(math.Round(n*min(factor, maxFactor))), vertices+1<<b.dim)), ""
}
