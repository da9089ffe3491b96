package criteria

import (
	"context"
	"math"

	"bellmesh/control/mdp"
	"bellmesh/control/scheme"
	"bellmesh/internal/par"
	"bellmesh/internal/vec"
	"bellmesh/meshes"
	"bellmesh/sim"
)

// Input is what a criterion reads: a solved value function with its policy's Markov chain. Criteria never modify it.
type Input struct {
	*scheme.ValueFunction
	Policy        []mdp.Action
	LocalControls []float64 // see [scheme.Discretization]
	Chain         *mdp.Chain
	// GetMDP returns the rows of all actions. It may have to assemble them.
	GetMDP func(context.Context) (*mdp.MDP, error)
	// GetReconstruction returns the result of [scheme.ValueFunction.Reconstruct], which it computes once.
	GetReconstruction func(context.Context) (*meshes.Reconstruction, error)

	Focus [][]float64 // see [control.Options]
	// FocusFactor, if above 1, multiplies the weight of Focus.
	FocusFactor float64
	Iteration   int // of the refinement; it seeds the criteria that sample
	Workers     int
}

// GetVertexControl returns the policy's control vector at a vertex.
func (in *Input) GetVertexControl(vertex int32) []float64 {
	return in.GetControl(in.Policy[vertex], in.LocalControls, int(vertex))
}

// computeGreedyChain sets Policy, LocalControls and Chain by a backup at every vertex.
func (in *Input) computeGreedyChain(ctx context.Context) error {
	n := in.Space.VertexCount()
	controlSize := in.LocalControlSize()
	in.Policy = make([]mdp.Action, n)
	in.LocalControls = make([]float64, n*controlSize)
	in.Chain = mdp.NewChain(n, in.RowWidth())
	return par.ForChunks(ctx, in.Workers, n, mdp.BlockSize/16, func(_, from, to int) error {
		x := sim.NewBatch(in.Model.Dim(), to-from)
		in.Space.Positions(from, x)
		return in.Backup(x, in.Policy[from:to], in.Chain.Rows(from, to), in.LocalControls[from*controlSize:])
	})
}

// FiniteMagnitude is |x|, or 0 if x is infinite.
func FiniteMagnitude(x float32) float32 {
	if math.IsInf(float64(x), 0) {
		return 0
	}
	return vec.Abs32(x)
}
