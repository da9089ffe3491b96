package swing

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/floats/scalar"
	"pgregory.net/rapid"

	_ "bellmesh/internal/seeded"
	"bellmesh/sim"
)

// generateFeasibleContract samples volumes first, and then bounds that they satisfy, often with no slack.
func generateFeasibleContract(t *rapid.T) Contract {
	slack := rapid.SampledFrom([]float64{0, 0, 0.3, 1, 2.7, 9})
	c := newGasContract(rapid.IntRange(1, 7).Draw(t, "days"), nil)
	c.Strike = rapid.Float64Range(15, 25).Draw(t, "strike")
	c.Daily.Lo = rapid.SampledFrom([]float64{-4, -0.7, 0, 0.1, 2}).Draw(t, "minimum")
	c.Daily.Hi = c.Daily.Lo + slack.Draw(t, "range")
	sum := 0.0
	sums := sim.Interval{}
	for range c.Days {
		sum += c.Daily.Lo + c.Daily.Width()*rapid.SampledFrom([]float64{0, 0.37, 1}).Draw(t, "fraction")
		sums = sim.Interval{Lo: min(sums.Lo, sum), Hi: max(sums.Hi, sum)}
	}
	if rapid.Bool().Draw(t, "total") {
		c.Total = newInterval(sum-slack.Draw(t, "below"), sum+slack.Draw(t, "above"))
	}
	if rapid.Bool().Draw(t, "stock") {
		c.Opening = 3
		c.Stock = newInterval(3-sums.Hi-slack.Draw(t, "under"), 3-sums.Lo+slack.Draw(t, "over"))
	}
	return c
}

func TestPathsSatisfyBounds(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		c := generateFeasibleContract(r)
		method := rapid.SampledFrom(Methods()).Draw(r, "method")
		result, err := Price(t.Context(), c, Options{Method: method, Effort: MinEffort, Paths: minPaths, Workers: 1})
		if err != nil || math.IsNaN(result.Price+result.StdErr) {
			r.Fatal(result, err)
		}
		isWithin := func(bounds *sim.Interval, x float64) bool { return bounds == nil || math.Abs(bounds.Clamp(x)-x) < 1e-9 }
		p := newPathBatch(result.problem.days)
		p.simulate(sim.NewRandomStream(1, 1), result.policy.newRule())
		for i := range batchSize {
			sum := 0.0
			for k := range c.Days {
				q := c.Daily.Lo + c.Daily.Width()*(p.cumulative[k+1][i]-p.cumulative[k][i])
				sum += q
				if !isWithin(&c.Daily, q) || !isWithin(c.Stock, c.Opening-sum) {
					r.Fatalf("day %d takes %v, for a sum of %v", k, q, sum)
				}
			}
			if !isWithin(c.Total, sum) {
				r.Fatalf("the total is %v", sum)
			}
		}
	})
}

func TestThresholdPolicyIsBangBangForIntegerTotals(t *testing.T) {
	r := must(Price(t.Context(), newGasContract(20, newInterval(42, 78)), Options{Method: Threshold, Effort: 0.02, Paths: minPaths, Workers: 1}))
	p := newPathBatch(r.problem.days)
	p.simulate(sim.NewRandomStream(1, 1), r.policy.newRule())
	for k, cumulative := range p.cumulative {
		for _, x := range cumulative {
			if !scalar.EqualWithinAbs(x, math.Round(x), 1e-9) {
				t.Fatalf("the normalized cumulative volume is %v before day %d, expected an integer", x, k)
			}
		}
	}
}

func TestPathwiseGradientMatchesFiniteDifference(t *testing.T) {
	for _, c := range []Contract{newGasContract(9, newInterval(17, 34)), newStorageContract(9)} {
		p := must(newProblem(c, Options{}))
		network := must(p.newNetworkPolicy())
		surface := p.newThresholdSurface()
		for policy, coefficients := range map[trainablePolicy][]float64{network: network.alpha, surface: surface.thresholds} {
			policy.setSmoothing(0.4)
			w := p.newGradientBatch(policy)
			direction := make([]float64, policy.gradientSize())
			random := sim.NewRandomStream(2, 0)
			for i := range direction {
				direction[i] = random.NormFloat64()
			}
			perturbAndSimulate := func(step float64) (cash float64) {
				floats.AddScaled(coefficients, step, direction)
				w.simulate(sim.NewRandomStream(3, 0), w.decide)
				for k, payoff := range w.payoff {
					cash += floats.Dot(payoff, w.cumulative[k+1]) - floats.Dot(payoff, w.cumulative[k])
				}
				return cash
			}
			const h = 1e-6 // rounding gives the central difference a relative error of up to 1e-8
			perturbAndSimulate(0)
			w.computeGradient()
			if got, expected := floats.Dot(w.gradient, direction), (perturbAndSimulate(h)-perturbAndSimulate(-2*h))/(2*h); !scalar.EqualWithinAbs(got/expected, 1, 1e-7) {
				t.Errorf("%T on %+v: the slope is %v, expected %v", policy, c, got, expected)
			}
		}
	}
}
