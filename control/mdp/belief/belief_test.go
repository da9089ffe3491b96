package belief

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"

	"bellmesh/control/mdp"
)

const discount = 0.9

var lottery = Row{State: 0, Action: 1}

// newLotteryModel has one decision: a certain payoff, or a lottery whose first entry pays 1 and whose others pay 0.
func newLotteryModel(certain float64, beliefs ...Belief) *Model {
	m := mdp.New(3, 2, 3)
	m.Row(0, 0).Reward[0] = float32(certain)
	copy(m.Row(0, 1).Next, []int32{1, 2, 2})
	copy(m.Row(0, 1).Weight, []float32{0, discount / 3, 2 * discount / 3})
	copy(m.Rows(1, 2).Reward, []float32{1, 1})
	return &Model{MDP: m, Starts: []float32{1, 0, 0}, Beliefs: beliefs}
}

func mustAssess(t *testing.T, m *Model, o Options) *Assessment {
	t.Helper()
	a, err := m.Assess(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func checkEstimate(t *testing.T, name string, got Estimate, expected float64) {
	t.Helper()
	if !(math.Abs(got.Mean-expected) <= 4*got.StdErr && got.StdErr < 0.04*math.Abs(expected)) {
		t.Errorf("%s is %+v, expected %v", name, got, expected)
	}
}

func TestEstimatorsEqualClosedForms(t *testing.T) {
	// Each loss is E[(lottery − certain)⁺], as a function of the factor that scales the belief's σ.
	beta := func(a, b, certain float64) func(float64) float64 {
		return func(factor float64) float64 {
			scale := ((a+b+1)/(factor*factor) - 1) / (a + b)
			a, b, c := a*scale, b*scale, certain/discount
			return discount * (a/(a+b)*distuv.Beta{Alpha: a + 1, Beta: b}.Survival(c) - c*distuv.Beta{Alpha: a, Beta: b}.Survival(c))
		}
	}
	uniform := func(halfWidth, gap float64) func(float64) float64 {
		return func(factor float64) float64 { return math.Pow(halfWidth*factor-gap, 2) / (4 * halfWidth * factor) }
	}
	for name, c := range map[string]struct {
		model *Model
		loss  func(factor float64) float64
	}{
		"Gaussian reward": {newLotteryModel(1.5, Reward{lottery, Gaussian{1, 2}}), func(factor float64) float64 {
			return 2*factor*distuv.UnitNormal.Prob(0.25/factor) - 0.5*distuv.UnitNormal.Survival(0.25/factor)
		}},
		"uniform reward":      {newLotteryModel(1.5, Reward{lottery, Uniform{-1, 3}}), uniform(2, 0.5)},
		"uniform probability": {newLotteryModel(0.45, Probability{lottery, 0, Uniform{0.1, 0.7}}), uniform(0.3*discount, 0.45-0.4*discount)},
		"beta probability":    {newLotteryModel(0.45, Probability{lottery, 0, Beta{2, 3}}), beta(2, 3, 0.45)},
		"skewed Dirichlet":    {newLotteryModel(0.3, Dirichlet{lottery, []float64{0.2, 0.5, 0.3}}), beta(0.2, 0.8, 0.3)},
		"narrow Dirichlet":    {newLotteryModel(0.37, Dirichlet{lottery, []float64{40, 0, 60}}), beta(40, 60, 0.37)},
	} {
		const h = 1e-4
		a := mustAssess(t, c.model, Options{Samples: 12_000, Seed: 1})
		checkEstimate(t, name+": the loss", a.Loss, c.loss(1))
		checkEstimate(t, name+": the contribution", a.Contributions[0], (c.loss(1+h)-c.loss(1-h))/(2*h))
	}
}

// newCyclicModel returns a random MDP with cycles. The arguments scale the σ of its reward and probability beliefs.
func newCyclicModel(rewardScale, probabilityScale float64) *Model {
	r := rand.New(rand.NewPCG(4, 0))
	m := &Model{MDP: mdp.New(5, 2, 3), Starts: []float32{0.5, 0.5, 0, 0, 0}}
	for s := range m.MDP.StateCount {
		for a := range mdp.Action(m.MDP.ActionCount) {
			row := m.MDP.Row(s, a)
			counts := make([]float64, 3)
			for j := range counts {
				row.Next[j] = r.Int32N(5)
				row.Weight[j] = 0.8 / 3
				counts[j] = (9/(probabilityScale*probabilityScale) - 1) / 3
			}
			m.Beliefs = append(m.Beliefs, Reward{Row{s, a}, Gaussian{float64(s) + r.Float64()/4, 0.2 * rewardScale}}, Dirichlet{Row{s, a}, counts})
		}
	}
	return m
}

func TestContributionsEqualFiniteDifferencesOfTheLoss(t *testing.T) {
	const h = 0.25
	o := Options{Samples: 6000, Seed: 2}
	all := mustAssess(t, newCyclicModel(1, 1), o).Contributions
	for kind, step := range [][2]float64{{h, 0}, {0, h}} {
		wide := mustAssess(t, newCyclicModel(1+step[0], 1+step[1]), o).Loss
		narrow := mustAssess(t, newCyclicModel(1-step[0], 1-step[1]), o).Loss
		sum := 0.0
		expected := (wide.Mean - narrow.Mean) / (2 * h)
		for i := kind; i < len(all); i += 2 {
			sum += all[i].Mean
		}
		if !(math.Abs(sum-expected) < 0.12*expected) {
			t.Errorf("%T: the contributions add up to %v, expected %v", newCyclicModel(1, 1).Beliefs[kind], sum, expected)
		}
	}
}

func TestElasticityMatchesQuantileDerivative(t *testing.T) {
	const h = 1e-4
	for _, a := range []float64{0.4, 1, 7, 29, 30, 1000} {
		for _, q := range []float64{0.01, 0.3, 0.8, 0.999} {
			expected := math.Log(mathext.GammaIncRegInv(a*(1+h), q)/mathext.GammaIncRegInv(a*(1-h), q)) / (2 * h)
			if got := computeElasticity(a, mathext.GammaIncRegInv(a, q)); !(math.Abs(got-expected) < 3e-3*expected) {
				t.Errorf("count %v, quantile %v: %v, expected %v", a, q, got, expected)
			}
		}
	}
}

func TestAssessDependsOnSeedNotWorkers(t *testing.T) {
	m := newCyclicModel(1, 1)
	one := mustAssess(t, m, Options{Workers: 1})
	many := mustAssess(t, m, Options{Workers: 3})
	other := mustAssess(t, m, Options{Seed: 1})
	if !reflect.DeepEqual(one, many) || one.Loss == other.Loss || !reflect.DeepEqual(m, newCyclicModel(1, 1)) {
		t.Errorf("the losses are %v, %v and with another seed %v, or the model has changed", one.Loss, many.Loss, other.Loss)
	}
}

func TestInvalidModelsAreRejected(t *testing.T) {
	known := Reward{lottery, Gaussian{0, 1}}
	for expected, m := range map[string]*Model{
		"no states":          {},
		"and 0 entries":      {MDP: newLotteryModel(0).MDP},
		"nil":                newLotteryModel(0, nil),
		"Law is nil":         newLotteryModel(0, Reward{Row: lottery}),
		"no action 2":        newLotteryModel(0, Reward{Row{0, 2}, known.Law}),
		"no action 0":        newLotteryModel(math.Inf(-1), Reward{Row{0, 0}, known.Law}),
		"belief 1: an earli": newLotteryModel(0, known, &known),
		"Sigma:-1":           newLotteryModel(0, Reward{lottery, Gaussian{0, -1}}),
		"Min:NaN":            newLotteryModel(0, Reward{lottery, Uniform{math.NaN(), 1}}),
		"Successes:0":        newLotteryModel(0, Probability{lottery, 0, Beta{}}),
		"within [0, 1]":      newLotteryModel(0, Probability{lottery, 0, known.Law}),
		"Entry is 3":         newLotteryModel(0, Probability{lottery, 3, Beta{1, 1}}),
		"other than 0":       newLotteryModel(0, Probability{Row{1, 0}, 0, Beta{1, 1}}),
		"Counts has 2":       newLotteryModel(0, Dirichlet{lottery, []float64{1, 1}}),
		"nonnegative":        newLotteryModel(0, Dirichlet{lottery, []float64{3, -1, 1}}),
		"terminal":           newLotteryModel(0, Dirichlet{Row{1, 0}, []float64{1, 1, 1}}),
	} {
		if _, err := m.Assess(t.Context(), Options{}); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected %q", err, expected)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := newLotteryModel(0, known).Assess(ctx, Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled assessment returned %v", err)
	}
}

func TestAllocate(t *testing.T) {
	for _, c := range []struct {
		contributions []Estimate
		counts        []float64
		expected      []int
	}{
		// Σ coefficient/n is minimal with n ∝ √coefficient.
		{[]Estimate{{Mean: 9}, {Mean: 1}, {Mean: -5}}, []float64{10, 10, 10}, []int{65, 15, 0}},
		{make([]Estimate, 3), []float64{1, 21, 100}, []int{50, 30, 0}},
	} {
		if got, err := Allocate(c.contributions, c.counts, 80); err != nil || !slices.Equal(got, c.expected) {
			t.Errorf("got %v, %v; expected %v", got, err, c.expected)
		}
	}
	for _, counts := range [][]float64{nil, {0}, {1, 1}} {
		if _, err := Allocate(make([]Estimate, 1), counts, 1); err == nil {
			t.Errorf("%v is accepted", counts)
		}
	}
}
