package study

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"bellmesh/control/approx/bounds"
	"bellmesh/control/fit"
	"bellmesh/internal/par"
	"bellmesh/sim"
)

// chainStudy is the chain of §4.2.2 and that of Lagoudakis and Parr, with its size parameters.
type chainStudy struct {
	sizes []int
	dpi   int
}

var fullChain = chainStudy{sizes: []int{10, 20, 50, 100, 200, 500, 1000}, dpi: 300}

var chainParameters = []parameter{
	{name: "gamma", description: "the discount factor", defaultValue: 0.9, lower: 0.01, upper: 0.98},
	{name: "samples", description: "the transitions drawn for each evaluation on four states", defaultValue: 1000, lower: 100, upper: 1e6, isInteger: true},
	seedParameter,
}

const (
	chainFigure          = "chain.png"
	valueIterationSteps  = 10 // of value iteration, whose errors are the same at every step
	policyIterationSteps = 6  // of policy iteration
)

// chainResults holds the study's measurements.
type chainResults struct {
	comparisons      []normComparison
	policyIterations []policyIterationResult
}

func (study chainStudy) run(ctx context.Context, s *session) (*Report, error) {
	if err := s.prepareOutputs(chainFigure); err != nil {
		return nil, err
	}
	results := &chainResults{}
	gamma := s.parameterValues["gamma"]
	for _, size := range study.sizes {
		s.logProgress("C and the three norms on %d states", size)
		chain, err := newAbsorbingChain(gamma, size)
		if err != nil {
			return nil, err
		}
		comparison, err := compareNorms(ctx, chain, newPolynomialFeatures(size, 1), valueIterationSteps)
		if err != nil {
			return nil, err
		}
		results.comparisons = append(results.comparisons, comparison)
	}
	s.logProgress("policy iteration on four states")
	if err := results.runPolicyIterations(ctx, gamma, bounds.Sampling{States: int(s.parameterValues["samples"]), Seed: uint64(s.parameterValues["seed"])}); err != nil {
		return nil, err
	}
	return &Report{Table: results.formatTable(), Numbers: results.collectNumbers()}, s.writeFigure(ctx, chainFigure, study.dpi, results.buildPanels()...)
}

// newChainMDP returns the chain whose two actions, left and right, succeed with probability 0.9.
// move returns the successors of x for a direction of −1 or 1.
func newChainMDP(gamma float64, reward []float64, move func(x, direction int) (success, failure int)) (*bounds.MDP, error) {
	var actions []bounds.Action
	for _, direction := range []int{-1, 1} {
		kernel := make(bounds.Sparse, len(reward))
		for x := range kernel {
			success, failure := move(x, direction)
			kernel[x] = []bounds.Transition{{To: success, Probability: 0.9}, {To: failure, Probability: 0.1}}
		}
		actions = append(actions, bounds.Action{Reward: reward, Kernel: kernel})
	}
	return bounds.New(gamma, actions...)
}

// newAbsorbingChain returns a chain with reward 1 at its two absorbing ends. A failed move leaves the state unchanged.
func newAbsorbingChain(gamma float64, n int) (*bounds.MDP, error) {
	reward := make([]float64, n)
	reward[0], reward[n-1] = 1, 1
	return newChainMDP(gamma, reward, func(x, direction int) (int, int) {
		if reward[x] > 0 {
			return x, x
		}
		return x + direction, x
	})
}

// newFourStateChain returns a chain with reward 1 at its two middle states. A failed move goes in the opposite direction.
func newFourStateChain(gamma float64) (*bounds.MDP, error) {
	return newChainMDP(gamma, []float64{0, 1, 1, 0}, func(x, direction int) (int, int) {
		return min(max(x+direction, 0), 3), min(max(x-direction, 0), 3)
	})
}

func newPolynomialFeatures(states, degree int) *fit.Design {
	return fit.Polynomials([]sim.State{{Range: sim.Interval{Hi: 1}}}, degree+1).Design(sim.Batch{floats.Span(make([]float64, states), 0, 1)})
}

// policyIterationResult is a run of policy iteration on the four states, from LLLL.
type policyIterationResult struct {
	key, name string
	sampling  bounds.Sampling
	policies  []string
	losses    []float64 // in the sup norm
	bound     float64   // Theorem 6 or 7, or NaN if neither applies
}

func (results *chainResults) runPolicyIterations(ctx context.Context, gamma float64, sampling bounds.Sampling) error {
	chain, err := newFourStateChain(gamma)
	if err != nil {
		return err
	}
	optimum, err := chain.Solve(ctx)
	if err != nil {
		return err
	}
	features := newPolynomialFeatures(chain.States(), 2)
	theorem6, theorem7, err := computeLinearBounds(ctx, chain, features)
	if err != nil {
		return err
	}
	var iterations []bounds.PolicyIteration
	add := func(key, name string, evaluator bounds.Evaluator, weights bounds.Weights, bound float64) {
		results.policyIterations = append(results.policyIterations, policyIterationResult{key: key, name: name, bound: bound}, policyIterationResult{key: key + "_sampled", name: name, sampling: sampling, bound: math.NaN()})
		for _, s := range []bounds.Sampling{{}, sampling} {
			iterations = append(iterations, bounds.PolicyIteration{Features: features, Evaluator: evaluator, Weights: weights, Steps: policyIterationSteps, Sampling: s})
		}
	}
	add("residual", "residual", bounds.QuadraticResidual, nil, theorem6)
	add("td", "TD", bounds.TemporalDifference, nil, math.NaN())
	add("td_stationary", "TD, stationary μ", bounds.TemporalDifference, chain.Stationary, theorem7)
	return par.TryFor(ctx, 0, len(results.policyIterations), func(_, k int) error { return results.policyIterations[k].recordRun(ctx, optimum, iterations[k]) })
}

// recordRun runs the iteration and records its policies and losses.
// A small sample may miss a state that is rarely visited, and the run then ends with a singular system.
func (r *policyIterationResult) recordRun(ctx context.Context, optimum *bounds.Optimum, it bounds.PolicyIteration) error {
	run, runErr := it.Run(ctx, optimum.MDP)
	for _, policy := range run.Policies {
		loss, err := optimum.Loss(ctx, policy)
		if err != nil {
			return err
		}
		var letters []byte
		for _, u := range policy {
			letters = append(letters, "LR"[u])
		}
		r.policies = append(r.policies, string(letters))
		r.losses = append(r.losses, slices.Max(loss))
	}
	if r.sampling.States > 0 && errors.Is(runErr, fit.ErrSingular) {
		r.policies = append(r.policies, "singular")
		r.losses = append(r.losses, math.NaN())
		return nil
	}
	return runErr
}

// computeLinearBounds returns Theorems 6 and 7 for the uniform μ.
func computeLinearBounds(ctx context.Context, m *bounds.MDP, features *fit.Design) (theorem6, theorem7 float64, err error) {
	policies, err := m.Policies()
	if err != nil {
		return 0, 0, err
	}
	density, densityErr := m.Density(ctx, m.Uniform())
	kappa, kappaErr := m.Kappa(ctx, m.Uniform(), policies)
	uniform, uniformErr := m.Capacity(ctx, features, nil, policies)
	stationary, stationaryErr := m.Capacity(ctx, features, m.Stationary, policies)
	return bounds.Theorem6(m.Gamma(), density, uniform), bounds.Theorem7(m.Gamma(), density, kappa, stationary), cmp.Or(densityErr, kappaErr, uniformErr, stationaryErr)
}

// computeWorstLoss returns the larger of the last two losses, since the policies may alternate. It is NaN if the run failed.
func (r *policyIterationResult) computeWorstLoss() float64 {
	return slices.Max(r.losses[max(0, len(r.losses)-2):])
}

func (results *chainResults) formatTable() string {
	w := newTextTable()
	fmt.Fprint(w, "Value iteration on the chain of N states, fitted by a + bx in each norm\nN\tC")
	for _, norm := range fitNorms {
		fmt.Fprintf(w, "\t%s error\tbound\tloss", norm.name)
	}
	for _, c := range results.comparisons {
		fmt.Fprintf(w, "\n%d\t%.2f", c.stateCount(), c.concentration)
		for _, r := range c.results {
			fmt.Fprintf(w, "\t%.4f\t%.4g\t%.3g", r.epsilon, r.bound, r.loss)
		}
	}
	fmt.Fprintln(w, "\n\nPolicy iteration on Lagoudakis and Parr's four states, fitted by a + bx + cx²\nevaluation\tfrom\tpolicies\tsup loss\tTheorem 6 or 7")
	for _, iteration := range results.policyIterations {
		from := "the model"
		if iteration.sampling.States > 0 {
			from = fmt.Sprintf("%d samples", iteration.sampling.States)
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", iteration.name, from, strings.Join(iteration.policies, " "), strings.ReplaceAll(fmt.Sprintf("%.3g\t%.5g", iteration.computeWorstLoss(), iteration.bound), "NaN", "-"))
	}
	return w.String()
}

func (results *chainResults) collectNumbers() map[string]float64 {
	numbers := map[string]float64{}
	for _, c := range results.comparisons {
		c.addNumbers(numbers)
	}
	for _, iteration := range results.policyIterations {
		numbers[iteration.key+"_loss"] = iteration.computeWorstLoss()
		numbers[iteration.key+"_bound"] = iteration.bound
	}
	return deleteNonFinite(numbers)
}
