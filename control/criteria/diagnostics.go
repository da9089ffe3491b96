package criteria

import (
	"context"
	"slices"
	"sync/atomic"

	"bellmesh/control"
	"bellmesh/internal/par"
	"bellmesh/meshes"
	"bellmesh/sim"
)

// AttachDiagnostics adds to a solution on a tree the fields σ, influence, the criterion and the error bound, in that order.
// The input needs no policy or chain: they take one more discretization, which is done on first use.
func (c *Criterion) AttachDiagnostics(solution *control.Solution, input Input) {
	analyze := par.Memoize(func(ctx context.Context) (*Input, error) {
		in := input
		return &in, in.computeGreedyChain(ctx)
	})
	newDiagnostic := func(name string, compute func(context.Context, *Input) (sim.Field, error)) control.Diagnostic {
		return control.Diagnostic{Name: name, Load: par.Memoize(func(ctx context.Context) (sim.Field, error) {
			in, err := analyze(ctx)
			if err != nil {
				return nil, err
			}
			return compute(ctx, in)
		})}
	}
	solution.Diagnostics = []control.Diagnostic{
		newDiagnostic("sigma", computeSigmaField),
		newDiagnostic("influence", c.computeInfluenceField),
		newDiagnostic("criterion", c.computeScoreField),
		{Name: "error-bound", Load: par.Memoize(input.computeBoundField)}, // it reads every row, and no chain
	}
	// The last result is cached, since every slice of it asks again.
	type cacheEntry struct {
		states []float64
		field  sim.Field
	}
	var cache atomic.Pointer[cacheEntry]
	solution.ComputeInfluence = func(ctx context.Context, states [][]float64) (sim.Field, error) {
		key := slices.Concat(states...)
		if entry := cache.Load(); entry != nil && slices.Equal(entry.states, key) {
			return entry.field, nil
		}
		in, err := analyze(ctx)
		if err != nil {
			return nil, err
		}
		mass := make([]float32, in.Mesh.VertexCount())
		in.addMass(mass, states, 1)
		field, err := in.computeInfluenceDensity(ctx, mass)
		if err == nil {
			cache.Store(&cacheEntry{key, field})
		}
		return field, err
	}
}

func newInterpolant(mesh *meshes.Tree, values []float32) sim.Field {
	return func(x sim.Batch, out []float64) { mesh.Interpolate(values, x, out) }
}

func computeSigmaField(ctx context.Context, in *Input) (sim.Field, error) {
	sigma, err := in.computeSigma(ctx)
	return newInterpolant(in.Mesh, sigma), err
}

// computeInfluenceField returns the density of the influence that the criterion uses.
func (c *Criterion) computeInfluenceField(ctx context.Context, in *Input) (sim.Field, error) {
	if c.influenceSource != nil {
		return in.computeInfluenceDensity(ctx, c.influenceSource(in))
	}
	return in.computeInfluenceDensity(ctx, in.computeStartMass())
}

func (in *Input) computeInfluenceDensity(ctx context.Context, source []float32) (sim.Field, error) {
	influence, err := in.Chain.ComputeInfluence(ctx, source, InfluenceTolerance/10)
	if err != nil {
		return nil, err
	}
	return newInterpolant(in.Mesh, in.computeDensity(influence)), nil
}

// computeScoreField returns each cell's highest score per unit of volume.
func (c *Criterion) computeScoreField(ctx context.Context, in *Input) (sim.Field, error) {
	scores, err := c.Score(ctx, in)
	if err != nil {
		return nil, err
	}
	return func(x sim.Batch, out []float64) {
		cells := make([]int32, len(out))
		in.Mesh.Locate(x, cells)
		for k, cell := range cells {
			out[k] = float64(slices.Max(scores[int(cell)*len(x):][:len(x)])) / in.computeVolumeFraction(int(cell))
		}
	}, nil
}
