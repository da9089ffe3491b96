package policy

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"bellmesh/control"
	_ "bellmesh/internal/seeded"
	"bellmesh/sim"
)

// bilinearEnvironment is an environment without a model. Until time 1, dx/dt = u (1 + x/2), whose slope depends on u;
// the running payoff is x u/2, and the terminal payoff is −(x − 1/2)².
type bilinearEnvironment struct{}

const discountRate = 0.7

func (bilinearEnvironment) Specification() *sim.Spec {
	return &sim.Spec{
		States: []sim.State{
			{Range: sim.Interval{Lo: -2, Hi: 6}, Usual: &sim.Interval{Hi: 1}},
			{Range: sim.Interval{Hi: 1}, Usual: &sim.Interval{}, Edges: [2]sim.Edge{sim.Clamp, sim.Deadline}},
		},
		Controls: []sim.Control{{}}, Actions: [][]float64{{-1}, {1}}, Discount: discountRate, Period: 0.01, Limit: 1,
	}
}

func (bilinearEnvironment) NewObserver(int, uint64, uint64) sim.Observer {
	return func(p *sim.Transitions) error {
		for k, duration := range p.Duration {
			x := p.From[0][k]
			t := p.From[1][k]
			u := p.U[0][k]
			h := min(duration, 1-t)
			to := (x+2)*math.Exp(u*h/2) - 2
			discount := math.Exp(-discountRate * h)
			p.To[0][k] = to
			p.To[1][k] = t + h
			p.Time[k] = h
			p.Reward[k] = h * u * (x + to*discount) / 4
			p.Discount[k] = discount
			if duration >= 1-t {
				p.To[1][k] = 1
				p.Discount[k] = 0
				p.Reward[k] -= discount * (to - 0.5) * (to - 0.5)
			}
		}
		return nil
	}
}

func TestEstimatesMatchMeanDynamicsGradient(t *testing.T) {
	family := must(NewSoftmax(bilinearEnvironment{}.Specification(), 20))
	alpha := family.InitializeCoefficients(3)
	computeProbabilities := family.NewProbabilityFunction(1)
	floats.Scale(4, alpha)
	exact := fd.Gradient(nil, func(alpha []float64) (total float64) {
		const stepCount = 2000
		x := 1.0
		for step := range stepCount {
			time := float64(step) / stepCount
			u := 2*computeProbabilities(alpha, sim.BatchOf([]float64{x, time}))[1][0] - 1
			total += math.Exp(-discountRate*time) * x * u / 2 / stepCount
			x += u * (1 + x/2) / stepCount
		}
		return total - math.Exp(-discountRate)*(x-0.5)*(x-0.5)
	}, alpha, &fd.Settings{Formula: fd.Central})

	const repeats = 100
	means := sim.NewBatch(2, len(alpha))
	estimate := family.NewEstimator(bilinearEnvironment{}, 400, 1, 0)
	for range repeats {
		e := must(estimate(t.Context(), alpha, []float64{1, 0}))
		floats.AddScaled(means[0], 1.0/repeats, e.Pathwise)
		floats.AddScaled(means[1], 1.0/repeats, e.Centered)
	}
	for i, tolerance := range []float64{0.015, 0.2} { // the measured errors are 0.0064 and 0.12
		if relativeError := floats.Distance(means[i], exact, 2) / floats.Norm(exact, 2); !(relativeError < tolerance) {
			t.Errorf("estimator %d has relative error %v, expected less than %v", i, relativeError, tolerance)
		}
	}
}

func TestLearnsWithoutModel(t *testing.T) {
	var last actorCritic
	o := control.Options{Variant: Pathwise, Samples: 100_000, Vertices: 100}
	err := train(t.Context(), bilinearEnvironment{}, o, func(_ *control.Training, ac actorCritic, _ control.Status) { last = ac })
	if err != nil {
		t.Fatal(err)
	}
	// Near the horizon the Hamiltonian is u (x/2 − (2x − 1)(1 + x/2)).
	u := sim.NewBatch(1, 2)
	last.policy.newDeterministicPolicy(last.alpha)(sim.BatchOf([]float64{0, 0.9}, []float64{1.3, 0.9}), u)
	if u[0][0] != 1 || u[0][1] != -1 {
		t.Errorf("the controls below and above the target are %v, expected [1 -1]", u[0])
	}
}

func TestRegressionRecoversAffineIncrements(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		terms := rapid.IntRange(1, maxTerms).Draw(t, "terms")
		random := sim.NewRandomStream(rapid.Uint64().Draw(t, "seed"), 0)
		var slope matrix
		for i := range terms {
			for j := range terms {
				slope[i][j] = random.NormFloat64()
			}
		}
		// Action 0 has its own slope. Action 1 is observed once, so it gets the pooled slope, which its offset must not
		// affect.
		r := regression{termCount: terms, groupIndex: make([]int32, 2)}
		for n := range 60 {
			var x, y vector
			action := int32(n / 59)
			for j := range terms {
				x[j] = random.NormFloat64()
			}
			for i := range terms {
				y[i] = 100*float64(action) + floats.Dot(slope[i][:], x[:])
			}
			r.addObservation(action, &x, &y)
		}
		r.solveSlopes()
		for action := range int32(2) {
			for i := range terms {
				if got := r.getSlope(action)[i]; !floats.EqualApprox(got[:], slope[i][:], 1e-7) {
					t.Fatalf("action %d: %v, expected %v", action, got, slope[i])
				}
			}
		}
	})
}
