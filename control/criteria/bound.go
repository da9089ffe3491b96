package criteria

import (
	"context"
	"math"
	"slices"

	"bellmesh/control/mdp"
	"bellmesh/sim"
)

// getBoundOptions solve equation (14) more finely than its input is known, and end where no discount makes it converge.
func (in *Input) getBoundOptions() mdp.Options {
	return mdp.Options{Tolerance: 0.25, MaxSweeps: 1000, Workers: in.Workers}
}

// computeBoundField estimates how far the value is from the true one: the bound at the vertices,
// interpolated, plus the error of interpolating the value at the point itself.
// It is 0 where the value is not interpolated: in a region, and where it is infinite.
func (in *Input) computeBoundField(ctx context.Context) (sim.Field, error) {
	l, err := in.estimateLocalErrors(ctx)
	if err != nil {
		return nil, err
	}
	bound, _, err := l.rows.ComputeErrorBound(ctx, in.Values, l.writeSmoothErrors, in.getBoundOptions())
	if err != nil {
		return nil, err
	}
	chain, err := l.rows.BuildChain(ctx, l.policy, in.Workers)
	if err != nil {
		return nil, err
	}
	policyErrors, err := in.estimatePolicyErrors(ctx, l, chain)
	if err != nil {
		return nil, err
	}
	policyBound, _, err := chain.ComputeErrorBound(ctx, in.Values, func(block int, errors []float32) { copy(errors, policyErrors[block*mdp.BlockSize:]) }, in.getBoundOptions())
	if err != nil {
		return nil, err
	}
	// No error is greater than that between two values of the largest size and opposite signs.
	valueFunction := in.ValueFunction
	c := l.curvature
	ceiling := 2 * max(slices.Max(in.Values), -slices.Min(in.Values))
	for v := range bound {
		bound[v] += policyBound[v]
		if !(bound[v] < ceiling) {
			bound[v] = ceiling
		}
	}
	return func(x sim.Batch, out []float64) {
		width := len(x) + 1
		stencils := mdp.NewRows(len(out), width)
		valueFunction.Mesh.ComputeStencils(x, stencils.Next, stencils.Weight, nil)
		valueFunction.EvaluateInSense(x, math.Inf(1), out)
		for k, value := range out {
			out[k] = 0
			if math.IsInf(value, 0) {
				continue
			}
			vertices, weights := stencils.Next[k*width:][:width], stencils.Weight[k*width:][:width]
			out[k] = float64(c.estimateInterpolationError(vertices, weights))
			for j, v := range vertices {
				out[k] += float64(weights[j] * bound[v])
			}
		}
		valueFunction.Model.VisitRegionPayoffs(x, func(k int, _ float64) { out[k] = 0 })
	}, nil
}

// scoreErrorBound splits where that lowers the bound at the starts most: the fall of equation (16)
// times the influence in the chain of equation (14).
func scoreErrorBound(ctx context.Context, in *Input) ([]float32, error) {
	l, err := in.estimateLocalErrors(ctx)
	if err != nil {
		return nil, err
	}
	_, worst, err := l.rows.ComputeErrorBound(ctx, in.Values, l.writeSmoothErrors, in.getBoundOptions())
	if err != nil {
		return nil, err
	}
	for v, a := range worst.Policy {
		if a == mdp.StopAction {
			worst.Policy[v] = l.policy[v]
		}
	}
	chain, err := l.rows.BuildChain(ctx, worst.Policy, in.Workers)
	if err != nil {
		return nil, err
	}
	starts := in.computeStartMass()
	influence, err := chain.ComputeInfluence(ctx, starts, InfluenceTolerance)
	if err != nil {
		return nil, err
	}
	influenceMass := in.distributeToCells(influence)
	scores, err := in.scoreCells(ctx, func(cell int, scores []float32) {
		corners := in.Mesh.Corners(cell)
		pair := 0
		for i := range scores {
			for k := range i + 1 {
				var sum float32
				for _, v := range corners {
					sum += l.at(v)[pair]
				}
				pair++
				// Over a cell, (16) averages Hᵢᵢhᵢ²/12 per axis and Hᵢₖhᵢhₖ/12 per pair of axes.
				e := sum / float32(len(corners)) * float32(in.computeWidthFraction(cell, i)*in.computeWidthFraction(cell, k)/12) * influenceMass[cell]
				if k == i {
					scores[i] += e * 3 / 4
				} else {
					scores[i], scores[k] = scores[i]+e/2, scores[k]+e/2
				}
			}
		}
	})
	if err == nil {
		err = in.addConstraintErrors(ctx, scores, starts, influenceMass)
	}
	return scores, err
}
