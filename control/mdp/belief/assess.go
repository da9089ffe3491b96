package belief

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"bellmesh/control/mdp"
	"bellmesh/internal/par"
)

// Options configure [Model.Assess].
type Options struct {
	// Samples is the number of MDPs to sample and solve, at least 2; 0 means 200.
	Samples int
	Seed    uint64
	// Workers is the number of threads; 0 means all cores. Results do not depend on it.
	Workers int
}

// Estimate is a mean over samples, with its standard error.
type Estimate struct{ Mean, StdErr float64 }

// Assessment is the expected loss due to a model's uncertainty.
type Assessment struct {
	Plan
	// Loss is L, the expected loss of the plan's policy from Model.Starts.
	Loss Estimate
	// Contributions has σ ∂L/∂σ for each belief, where σ is its standard deviation: reducing σ by 1%
	// at a fixed mean reduces the loss by 1% of this. It is estimator (19) times σ, which makes
	// beliefs of different units comparable.
	Contributions []Estimate
}

// Assess is the sampling procedure of §3.6.4. It plans for the beliefs' means, then samples MDPs from
// the beliefs, solves them, and averages the plan's loss and that loss's derivatives.
func (m *Model) Assess(ctx context.Context, o Options) (*Assessment, error) {
	sampleCount := cmp.Or(o.Samples, 200)
	if sampleCount < 2 {
		return nil, fmt.Errorf("Options.Samples is %d, expected at least 2", sampleCount)
	}
	bindings, err := m.bindBeliefs()
	if err != nil {
		return nil, err
	}
	plan, err := m.solveMeanMDP(ctx, bindings, o.Workers)
	if err != nil {
		return nil, err
	}
	// Samples are computed in batches and summed in index order, so the result is independent of the workers.
	samplers := make([]*sampler, par.ResolveWorkerCount(o.Workers))
	moments := make([]momentSums, 1+len(bindings))
	batch := make([][]float64, min(sampleCount, 8*len(samplers)))
	for k := range batch {
		batch[k] = make([]float64, len(moments))
	}
	for done := 0; done < sampleCount; done += len(batch) {
		batch = batch[:min(len(batch), sampleCount-done)]
		err := par.TryFor(ctx, o.Workers, len(batch), func(w, k int) error {
			if samplers[w] == nil {
				samplers[w] = newSampler(plan, bindings, m.Starts)
			}
			return samplers[w].evaluateSample(ctx, rand.New(rand.NewPCG(o.Seed, uint64(done+k))), batch[k])
		})
		if err != nil {
			return nil, err
		}
		for _, sample := range batch {
			for i, x := range sample {
				moments[i].add(x)
			}
		}
	}
	a := &Assessment{Plan: *plan, Loss: moments[0].computeEstimate(sampleCount), Contributions: make([]Estimate, len(bindings))}
	for i, sums := range moments[1:] {
		a.Contributions[i] = sums.computeEstimate(sampleCount)
	}
	return a, nil
}

type momentSums struct{ sum, squares float64 }

func (m *momentSums) add(x float64) {
	m.sum += x
	m.squares += x * x
}

func (m momentSums) computeEstimate(sampleCount int) Estimate {
	n := float64(sampleCount)
	return Estimate{m.sum / n, math.Sqrt(max(0, m.squares-m.sum*m.sum/n) / (n - 1) / n)}
}

// sampler is one worker's MDP and scratch space.
type sampler struct {
	plan      *Plan
	bindings  []binding
	starts    []float32
	sampled   *mdp.MDP
	rows      []mdp.Rows // each binding's row in sampled
	latent    []float64
	value     []float32
	solver    mdp.Solver
	tolerance float32
}

// sampleTolerance is the residual of a sample's values, relative to the plan's largest.
const sampleTolerance = 1e-6

func newSampler(plan *Plan, bindings []binding, starts []float32) *sampler {
	s := &sampler{plan: plan, bindings: bindings, starts: starts, sampled: cloneParameters(plan.MDP), value: slices.Clone(plan.Value)}
	s.tolerance = sampleTolerance * max(slices.Max(s.value), -slices.Min(s.value))
	for _, b := range bindings {
		s.rows = append(s.rows, s.sampled.Row(b.row.State, b.row.Action))
		s.latent = append(s.latent, make([]float64, b.to-b.from)...)
	}
	return s
}

// evaluateSample samples and solves an MDP, and writes to out its loss and then each belief's contribution.
func (s *sampler) evaluateSample(ctx context.Context, r *rand.Rand, out []float64) error {
	for i := range s.bindings {
		b := &s.bindings[i]
		b.writeSample(r, s.rows[i], b.original, b.gamma, s.latent[b.from:b.to])
	}
	copy(s.value, s.plan.Value)
	loss, err := s.solver.Loss(ctx, s.sampled, s.plan.Policy, s.value, s.starts, mdp.Options{Tolerance: s.tolerance, Workers: 1})
	if err != nil {
		return err
	}
	clear(out)
	out[0] = loss.Total
	if loss.Total == 0 { // the policy is optimal at every reachable state, also under small perturbations
		return nil
	}
	for i := range s.bindings {
		if b := &s.bindings[i]; loss.Involves(b.row.State, b.row.Action) {
			out[1+i] = b.computeContribution(loss, b.original, s.latent[b.from:b.to])
		}
	}
	return nil
}
