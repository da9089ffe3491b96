package bounds

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"bellmesh/control/fit"
	"bellmesh/sim"
)

func newRandomFeatures(r *rand.Rand, m *MDP) *fit.Design {
	rows := make([][]float64, m.states)
	size := 1 + r.IntN(m.states-1)
	for x := range rows {
		rows[x] = sampleNormals(r, size)
		rows[x][0] = 1
	}
	return fit.DesignOf(rows)
}

// testCase is a random MDP on which a property is checked.
type testCase struct {
	*testing.T
	*Optimum
	seed     uint64
	random   *rand.Rand
	mu       []float64
	features *fit.Design
}

// checkBound checks loss ≤ bound, up to rounding.
func (c *testCase) checkBound(name string, loss, bound float64) {
	c.Helper()
	if !(loss <= bound+1e-9) {
		c.Errorf("seed %d: %s: loss is %v, expected at most %v", c.seed, name, loss, bound)
	}
}

// checkStochastic checks that each row of a theorem's matrices is a distribution.
func (c *testCase) checkStochastic(theorem func(mu []float64) (Bound, error)) {
	c.Helper()
	for x := range c.MDP.states {
		for _, row := range must(theorem(c.MDP.newIndicator(x))).Distributions {
			if err := c.MDP.checkDistribution(row); err != nil {
				c.Errorf("seed %d, row %d: %v", c.seed, x, err)
			}
		}
	}
}

// checkProperty checks a property, which returns the loss that it bounded, on random MDPs.
func checkProperty(t *testing.T, ergodic bool, property func(*testCase) float64) {
	const caseCount = 300
	suboptimalCount := 0
	for seed := range uint64(caseCount) {
		r := sim.NewRandomStream(4, seed)
		m := newRandomMDP(r, ergodic)
		if property(&testCase{t, must(m.Solve(t.Context())), seed, r, newRandomDistribution(r, m.states), newRandomFeatures(r, m)}) > 1e-6 {
			suboptimalCount++
		}
	}
	if suboptimalCount < caseCount/10 {
		t.Errorf("%d policies have a positive loss, expected at least %d for a meaningful test", suboptimalCount, caseCount/10)
	}
}

func computeMaxNorm(errors [][]float64, norm fit.Norm, mu []float64) (maxNorm float64) {
	for _, e := range errors {
		maxNorm = max(maxNorm, norm.Of(e, mu))
	}
	return maxNorm
}

func (c *testCase) computeLastLoss(run Run) []float64 {
	_, policy := run.Last()
	return must(c.Loss(c.Context(), policy))
}

func (c *testCase) drawSampling() Sampling {
	return Sampling{States: 300 * c.random.IntN(2), Seed: c.seed}
}

func TestValueIterationBounds(t *testing.T) {
	checkProperty(t, false, func(c *testCase) float64 {
		ctx := c.Context()
		m := c.MDP
		steps := c.random.IntN(25)
		fitNorm := []fit.Norm{fit.L1, fit.L2, fit.Sup}[c.seed%3]
		run := must(ValueIteration{c.features, fitNorm, c.mu, steps, c.drawSampling()}.Run(ctx, m))
		loss := c.computeLastLoss(run)
		epsilon := must(m.FitErrors(run))
		constant := must(m.Concentration(ctx, c.mu))
		transient := ValueTransient(m.gamma, steps, computeSupNorm(c.Value))
		c.checkBound("(27)", computeSupNorm(loss), SupBound(m.gamma, computeMaxNorm(epsilon, fit.Sup, c.mu))+transient)
		for _, norm := range []fit.Norm{fit.L1, fit.L2} {
			c.checkBound("Theorem 3", norm.Of(loss, c.mu), must(c.Theorem3(ctx, run, norm, c.mu)).Loss)
			c.checkBound("Theorem 4", norm.Of(loss, c.mu), Theorem4(m.gamma, constant, norm, computeMaxNorm(epsilon, norm, c.mu))+transient)
		}
		c.checkStochastic(func(mu []float64) (Bound, error) { return c.Theorem3(ctx, run, fit.L1, mu) })
		return computeSupNorm(loss)
	})
}

func TestPolicyIterationBounds(t *testing.T) {
	checkProperty(t, false, func(c *testCase) float64 {
		ctx := c.Context()
		m := c.MDP
		steps := c.random.IntN(8)
		it := PolicyIteration{c.features, []Evaluator{QuadraticResidual, TemporalDifference}[c.seed%2], nil, nil, steps, c.drawSampling()}
		run := must(it.Run(ctx, m))
		loss := c.computeLastLoss(run)
		transient := PolicyTransient(m.gamma, steps, computeSupNorm(must(c.Loss(ctx, run.Policies[0]))))
		c.checkBound("(30)", computeSupNorm(loss), SupBound(m.gamma, computeMaxNorm(must(m.EvaluationErrors(ctx, run, ValueError)), fit.Sup, c.mu))+transient)
		v, policy := run.Last()
		improved, _, _ := m.Greedy(v)
		for _, measure := range []Measure{BellmanResidual, ValueError} {
			c.checkBound("Theorem 5", fit.L2.Of(loss, c.mu), must(c.Theorem5(ctx, run, measure, c.mu)).Loss)
			if mat.Equal(buildDenseKernel(m, policy), buildDenseKernel(m, improved)) {
				c.checkBound("Theorem 5 as printed", fit.L2.Of(loss, c.mu), must(c.PrintedTheorem5(ctx, run, measure, c.mu)).Loss)
			}
			if c.seed < 50 {
				c.checkStochastic(func(mu []float64) (Bound, error) { return c.Theorem5(ctx, run, measure, mu) })
				c.checkStochastic(func(mu []float64) (Bound, error) { return c.PrintedTheorem5(ctx, run, measure, mu) })
			}
		}
		return computeSupNorm(loss)
	})
}

func TestTheorems6And7(t *testing.T) {
	const steps = 12
	checkProperty(t, true, func(c *testCase) float64 {
		ctx := c.Context()
		m := c.MDP
		density := must(m.Density(ctx, c.mu))
		transient := PolicyTransient(m.gamma, steps, computeSupNorm(must(c.Loss(ctx, make(Policy, m.states)))))
		run := must(PolicyIteration{Features: c.features, Evaluator: QuadraticResidual, Weights: Fixed(c.mu), Steps: steps}.Run(ctx, m))
		capacity := must(m.Capacity(ctx, c.features, Fixed(c.mu), run.Policies))
		c.checkBound("Theorem 6", computeSupNorm(c.computeLastLoss(run)), Theorem6(m.gamma, density, capacity)+transient)
		residuals := must(m.EvaluationErrors(ctx, run, BellmanResidual))
		c.checkBound("the lemma of Theorem 6", computeMaxNorm(residuals, fit.L2, c.mu), (1+m.gamma*math.Sqrt(density))*capacity)
		if c.seed < 10 {
			c.checkBound("ε_Φ of all policies", capacity, must(m.Capacity(ctx, c.features, Fixed(c.mu), must(m.Policies()))))
		}

		run = must(PolicyIteration{Features: c.features, Weights: m.Stationary, Steps: steps}.Run(ctx, m))
		capacity = must(m.Capacity(ctx, c.features, m.Stationary, run.Policies))
		kappa := must(m.Kappa(ctx, c.mu, run.Policies))
		c.checkBound("Theorem 7", computeSupNorm(c.computeLastLoss(run)), Theorem7(m.gamma, density, kappa, capacity)+transient)
		errors := must(m.EvaluationErrors(ctx, run, ValueError))
		c.checkBound("the lemma of Theorem 7", computeMaxNorm(errors, fit.L2, c.mu), math.Sqrt(kappa)*capacity/(1-m.gamma))
		return computeSupNorm(c.computeLastLoss(run))
	})
}

func TestResidualBounds(t *testing.T) {
	checkProperty(t, false, func(c *testCase) float64 {
		ctx := c.Context()
		m := c.MDP
		v := floats.AddScaledTo(m.newVector(), c.Value, 5*c.random.Float64(), sampleNormals(c.random, m.states))
		policy, target, _ := m.Greedy(v)
		loss := must(c.Loss(ctx, policy))
		uniform := ResidualBound(m.gamma, computeSupNorm(subtractVectors(target, v)))
		c.checkBound("(38)", computeSupNorm(loss), uniform)
		for _, norm := range []fit.Norm{fit.L1, fit.L2} {
			bound := must(c.Theorem8(ctx, v, norm, c.mu)).Loss
			c.checkBound("Theorem 8", norm.Of(loss, c.mu), bound)
			c.checkBound("Theorem 8 against (38)", bound, uniform)
		}
		c.checkStochastic(func(mu []float64) (Bound, error) { return c.Theorem8(ctx, v, fit.L1, mu) })
		return computeSupNorm(loss)
	})
}

func TestFormulas(t *testing.T) {
	got := []float64{
		SupBound(0.5, 3), Theorem4(0.5, 9, fit.L1, 3), Theorem4(0.5, 9, fit.L2, 3), Theorem4(0.5, 9, fit.Sup, 3),
		Theorem6(0.5, 4, 3), Theorem7(0.5, 4, 9, 3), ResidualBound(0.5, 3), ValueTransient(0.5, 2, 3), PolicyTransient(0.5, 2, 3),
	}
	if expected := []float64{12, 108, 36, 12, 48, 144, 12, 1.5, 0.75}; !floats.EqualApprox(got, expected, 1e-12) {
		t.Errorf("got %v, expected %v", got, expected)
	}
}

// The matrices are multiplied out as the paper writes them.
func TestDistributionsMatchDenseMatrices(t *testing.T) {
	ctx := t.Context()
	r := sim.NewRandomStream(5, 0)
	m := newRandomMDP(r, true)
	o := must(m.Solve(ctx))
	mu := newRandomDistribution(r, m.states)
	g := m.gamma
	all := must(m.Policies())
	run := Run{[][]float64{sampleNormals(r, m.states), sampleNormals(r, m.states), sampleNormals(r, m.states)}, []Policy{all[1], all[6], all[5]}}
	improved, _, _ := m.Greedy(run.Values[2])
	multiply := func(factors ...mat.Matrix) *mat.Dense {
		var p mat.Dense
		p.Product(factors...)
		return &p
	}
	addScaled := func(a mat.Matrix, scale float64, b mat.Matrix) *mat.Dense {
		var sum mat.Dense
		sum.Scale(scale, b)
		sum.Add(a, &sum)
		return &sum
	}
	var identity mat.Dense
	identity.Pow(buildDenseKernel(m, improved), 0)
	resolvent := func(p mat.Matrix) *mat.Dense {
		a := addScaled(&identity, -g, p)
		return must(a, a.Inverse(a))
	}
	check := func(name string, b Bound, scale float64, s mat.Matrix) {
		if expected := floats.ScaleTo(m.newVector(), scale, multiply(mat.NewDense(1, m.states, mu), s).RawRowView(0)); !floats.EqualApprox(b.Distributions[0], expected, 1e-12) {
			t.Errorf("%s: got %v, expected %v", name, b.Distributions[0], expected)
		}
	}
	best := buildDenseKernel(m, o.Policy)
	p1 := buildDenseKernel(m, run.Policies[1])
	p2 := buildDenseKernel(m, run.Policies[2])
	p3 := buildDenseKernel(m, improved)
	check("S₂₀", must(o.Theorem3(ctx, run, fit.L1, mu)), (1-g)/2, multiply(resolvent(p2), addScaled(multiply(best, best), 1, multiply(p2, p1))))
	check("S₂", must(o.PrintedTheorem5(ctx, run, BellmanResidual, mu)), (1-g)*(1-g)/2, multiply(resolvent(best), addScaled(multiply(p3, resolvent(p3)), 1, multiply(best, resolvent(p2)))))
	check("S̃₂", must(o.PrintedTheorem5(ctx, run, ValueError, mu)), (1-g)*(1-g)/2, multiply(resolvent(best), addScaled(multiply(p3, resolvent(p3), addScaled(&identity, g, p2)), 1, best)))
	check("S_α", must(o.Theorem8(ctx, run.Values[2], fit.L2, mu)), (1-g)/2, addScaled(resolvent(best), 1, resolvent(p3)))
}
