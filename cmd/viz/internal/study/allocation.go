package study

import (
	"context"
	"math"
	"slices"

	"bellmesh/cmd/viz/internal/study/terrain"
	"bellmesh/control/mdp"
	"bellmesh/control/mdp/belief"
	"bellmesh/internal/par"
)

// allocationStudy is the study of §3.6, with its size parameters.
type allocationStudy struct {
	side          int // of the terrains
	seedCount     int // one terrain each
	sampleCount   int // MDPs drawn for one assessment
	doublingCount int // of the observations, from one per row; each takes two rounds
	dpi           int
	meshes        criterionComparison
}

var fullAllocation = allocationStudy{
	side: 8, seedCount: 60, sampleCount: 100, doublingCount: 6, dpi: 300,
	meshes: criterionComparison{
		problems: []string{"car-on-hill", "pendulum", "double-integrator"},
		budgets:  []int{2800, 3400, 4000, 4800, 5800}, fineVertexCount: 40_000, startCount: 200,
	},
}

// allocationStrategy distributes observations over the rows of an MDP.
type allocationStrategy struct {
	key, name string
	// computeWeights returns the contributions that are passed to [belief.Allocate].
	computeWeights func(context.Context, *terrain.Terrain, *belief.Assessment) ([]belief.Estimate, error)
}

// The indices of strategies.
const (
	byLoss = iota
	byVisits
	uniformly
)

var strategies = [...]allocationStrategy{
	byLoss: {"loss", "by contribution to the loss", func(_ context.Context, _ *terrain.Terrain, a *belief.Assessment) ([]belief.Estimate, error) {
		return a.Contributions, nil
	}},
	byVisits: {"visits", "by the policy's visits", computeVisitWeights},
	uniformly: {"even", "evenly", func(_ context.Context, t *terrain.Terrain, _ *belief.Assessment) ([]belief.Estimate, error) {
		return make([]belief.Estimate, len(t.Beliefs)), nil
	}},
}

// computeVisitWeights is a cheap baseline that samples no MDPs: a row's weight is
// the policy's discounted visit count of its state, times the row's variance.
func computeVisitWeights(ctx context.Context, t *terrain.Terrain, a *belief.Assessment) ([]belief.Estimate, error) {
	g, err := a.MDP.Sensitivity(ctx, a.Policy, a.Value, t.Starts)
	if err != nil {
		return nil, err
	}
	weights := make([]belief.Estimate, len(t.Beliefs))
	for i, count := range t.ComputeEffectiveCounts() {
		weights[i].Mean = float64(g.Influence[t.Row(i).State]) / count
	}
	return weights, nil
}

// startDistribution is the distribution of the initial state: the first cell, or uniform.
type startDistribution struct {
	key, name string
	isUniform bool
}

var startDistributions = [...]startDistribution{{"corner", "from the far corner", false}, {"anywhere", "from anywhere", true}}

// allocationRun is the result of one strategy on one terrain.
type allocationRun struct {
	// losses and expectedLosses are, at each budget, the plan's true loss and the beliefs' estimate of it
	// if they were assessed, as fractions of the true optimal value.
	losses, expectedLosses []float64
	observationCounts      []float64 // by state
}

// allocationResults holds the study's measurements.
type allocationResults struct {
	allocationStudy
	budgets []int
	runs    [len(startDistributions)][len(strategies)][]allocationRun // by seed
}

func (a allocationStudy) run(ctx context.Context, s *session) (*Report, error) {
	if err := s.prepareOutputs(allocationFigure, allocationData); err != nil {
		return nil, err
	}
	r := &allocationResults{allocationStudy: a}
	for round := range 2*a.doublingCount + 1 {
		r.budgets = append(r.budgets, int(math.Round(float64(a.countRows())*math.Exp2(float64(round)/2))))
	}
	for i, distribution := range startDistributions {
		for j, strategy := range strategies {
			s.logProgress("%d terrains, %s, spending %s", a.seedCount, distribution.name, strategy.name)
			r.runs[i][j] = make([]allocationRun, a.seedCount)
			err := par.TryFor(ctx, 0, a.seedCount, func(_, seed int) (err error) {
				r.runs[i][j][seed], err = r.runStrategy(ctx, distribution, j, uint64(seed))
				return err
			})
			if err != nil {
				return nil, err
			}
		}
	}
	if err := s.writeFigure(ctx, allocationFigure, a.dpi, r.buildPanels()...); err != nil {
		return nil, err
	}
	if err := s.writeFile(ctx, allocationData, r.writeCSV); err != nil {
		return nil, err
	}
	report := &Report{Table: r.formatTable(), Numbers: r.collectNumbers()}
	return report, a.meshes.run(ctx, s, report)
}

// countRows returns the number of uncertain rows in a terrain.
func (a allocationStudy) countRows() int { return len(terrain.New(a.side, 0).Beliefs) }

// runStrategy applies a strategy to the terrain with the given seed. Every strategy begins with one observation of each row.
func (r *allocationResults) runStrategy(ctx context.Context, distribution startDistribution, strategy int, seed uint64) (run allocationRun, err error) {
	t := terrain.New(r.side, seed)
	if distribution.isUniform {
		n := t.TrueMDP.StateCount
		t.Starts = slices.Repeat([]float32{1 / float32(n)}, n)
	}
	run.observationCounts = make([]float64, t.TrueMDP.StateCount)
	allocated := slices.Repeat([]int{1}, len(t.Beliefs))
	for round, budget := range r.budgets {
		for i, count := range allocated {
			t.Observe(i, count)
			run.observationCounts[t.Row(i).State] += float64(count)
		}
		// The complement keeps these seeds distinct from the terrains', which count up from 0.
		a, err := assessBeliefs(ctx, t, strategy == byLoss, belief.Options{Samples: r.sampleCount, Seed: ^(seed<<16 + uint64(round)), Workers: 1})
		if err != nil {
			return run, err
		}
		loss, optimalValue, err := computeTrueLoss(ctx, t, a.Policy)
		if err != nil {
			return run, err
		}
		run.losses = append(run.losses, loss/optimalValue)
		run.expectedLosses = append(run.expectedLosses, a.Loss.Mean/optimalValue)
		if round == len(r.budgets)-1 {
			break
		}
		weights, err := strategies[strategy].computeWeights(ctx, t, a)
		if err != nil {
			return run, err
		}
		if allocated, err = belief.Allocate(weights, t.ComputeEffectiveCounts(), r.budgets[round+1]-budget); err != nil {
			return run, err
		}
	}
	return run, nil
}

// assessBeliefs plans for the terrain's beliefs, and samples MDPs from them only if sample is true.
func assessBeliefs(ctx context.Context, t *terrain.Terrain, sample bool, o belief.Options) (*belief.Assessment, error) {
	if sample {
		return t.Assess(ctx, o)
	}
	plan, err := t.Plan(ctx, o.Workers)
	if err != nil {
		return nil, err
	}
	return &belief.Assessment{Plan: *plan}, nil
}

// computeTrueLoss returns a policy's loss under the true probabilities, and the optimal value, both from the starts.
func computeTrueLoss(ctx context.Context, t *terrain.Terrain, policy []mdp.Action) (loss, optimalValue float64, err error) {
	value := make([]float32, t.TrueMDP.StateCount)
	l, err := new(mdp.Solver).Loss(ctx, t.TrueMDP, policy, value, t.Starts, mdp.Options{Workers: 1})
	if err != nil {
		return 0, 0, err
	}
	for s, v := range value {
		optimalValue += float64(t.Starts[s] * v)
	}
	return l.Total, optimalValue, nil
}
