package swing

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/sim"
)

func newInterval(lo, hi float64) *sim.Interval { return &sim.Interval{Lo: lo, Hi: hi} }

// newGasContract returns the contract of the reference prices, with the given days and total.
func newGasContract(days int, total *sim.Interval) Contract {
	return Contract{Days: days, Strike: 20, Forward: 20, Reversion: 4, Volatility: 0.7, Daily: *newInterval(0, 6), Total: total}
}

// newStorageContract returns a storage contract that starts and ends empty.
func newStorageContract(days int) Contract {
	return Contract{Days: days, Forward: 20, Reversion: 30, Volatility: 1.5, Rate: 0.1, Daily: *newInterval(-4, 6), Total: newInterval(0, 0), Stock: newInterval(0, 10)}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestMethodsMatchTreePrice(t *testing.T) {
	forced := newGasContract(7, newInterval(23, 30))
	forced.Strike = 21
	forced.Reversion = 0
	forced.Daily.Lo = 1
	for name, c := range map[string]Contract{"swing": newGasContract(8, newInterval(14, 28)), "storage": newStorageContract(6), "forced": forced} {
		expected := must(Price(t.Context(), c, Options{})).Price
		for _, method := range Methods()[1:] {
			r := must(Price(t.Context(), c, Options{Method: method, Effort: 0.2, Paths: 20_000, Workers: 1}))
			if gap := r.Price - expected; !(gap <= 4*r.StdErr && gap >= -0.01*math.Abs(expected)-2*r.StdErr && r.StdErr <= 0.003*math.Abs(expected)) || r.Paths != 20_000 {
				t.Errorf("%s by %s: %v ± %v over %d paths, expected %v", name, method, r.Price, r.StdErr, r.Paths, expected)
			}
		}
	}
}

// The price is a small fraction of the loss from one unit left in storage.
func TestTrainedPoliciesUseStorageAtLowVolatility(t *testing.T) {
	empty := Contract{Days: 10, Forward: 20, Reversion: 20, Volatility: 0.1, Daily: *newInterval(-1, 1), Stock: newInterval(0, 3)}
	full := empty
	full.Strike = 40
	full.Opening = 3
	for _, c := range []Contract{empty, full} {
		expected := must(Price(t.Context(), c, Options{Workers: 1})).Price
		for _, method := range []string{Network, Threshold} {
			if r := must(Price(t.Context(), c, Options{Method: method, Effort: 0.15, Paths: 10_000, Workers: 1})); !scalar.EqualWithinAbs(r.Price, expected, 0.02*expected+3*r.StdErr) {
				t.Errorf("%s at the strike %v: %v ± %v, expected %v", method, c.Strike, r.Price, r.StdErr, expected)
			}
		}
	}
}

func TestMinimumTotalFarOutOfTheMoney(t *testing.T) {
	c := newGasContract(6, newInterval(12, 24))
	c.Strike = 40
	expected := must(Price(t.Context(), c, Options{Workers: 1})).Price
	if r := must(Price(t.Context(), c, Options{Method: Regression, Effort: 0.1, Paths: 2000, Workers: 1})); !scalar.EqualWithinAbs(r.Price/expected, 1, 1e-5) { // the error is 3.8e-6
		t.Errorf("%v ± %v, expected %v", r.Price, r.StdErr, expected)
	}
}

func TestDeterministicPrices(t *testing.T) {
	oneDay := newGasContract(1, newInterval(1, 2.5))
	fixed := newGasContract(5, nil)
	deterministic := newGasContract(5, newInterval(0, 15))
	oneDay.Strike = 18
	fixed.Strike = 15
	fixed.Daily = *newInterval(2, 2)
	deterministic.Strike = 10
	deterministic.Volatility = 0
	deterministic.Rate = 0.365
	for expected, c := range map[float64]Contract{5: oneDay, 50: fixed, 60 + 60*math.Exp(-0.001) + 30*math.Exp(-0.002): deterministic} {
		for _, method := range Methods() {
			if r := must(Price(t.Context(), c, Options{Method: method, Effort: 0.1, Paths: 1000, Workers: 1})); !scalar.EqualWithinAbs(r.Price/expected, 1, 1e-12) || !(r.StdErr <= 1e-9) {
				t.Errorf("%s: %v ± %v, expected %v", method, r.Price, r.StdErr, expected)
			}
		}
	}
}

// The tree's policy has a known price, so simulating it detects both bias and a wrong standard error.
func TestStandardErrorIsCalibrated(t *testing.T) {
	const runs = 100
	tree := must(Price(t.Context(), newGasContract(12, newInterval(20, 45)), Options{Paths: 2000, Workers: 1}))
	var sum, squares float64
	for seed := range uint64(runs) {
		var r Result
		tree.problem.Seed = seed
		if err := tree.problem.estimatePrice(t.Context(), tree.policy, &r); err != nil {
			t.Fatal(err)
		}
		z := (r.Price - tree.Price) / r.StdErr
		sum += z
		squares += z * z
	}
	if mean, stdDev := sum/runs, math.Sqrt(squares/runs); !(math.Abs(mean) <= 0.35) || !scalar.EqualWithinAbs(stdDev, 1, 0.25) {
		t.Errorf("the standardized errors have mean %v and standard deviation %v, expected 0 and 1", mean, stdDev)
	}
}

func TestResultDependsOnSeedNotWorkers(t *testing.T) {
	for _, method := range Methods() {
		price := func(seed uint64, workers int) float64 {
			return must(Price(t.Context(), newStorageContract(6), Options{Method: method, Effort: 0.02, Paths: 1000, Seed: seed, Workers: workers})).Price
		}
		one := price(1, 1)
		three := price(1, 3)
		other := price(2, 1)
		if one != three || (one == other) != (method == Tree) {
			t.Errorf("%s: %v on one worker, %v on three, %v with another seed", method, one, three, other)
		}
	}
}

func TestCancelling(t *testing.T) {
	for _, method := range Methods() {
		ctx, cancel := context.WithCancel(t.Context())
		if method == Tree {
			cancel()
		}
		_, err := Price(ctx, newGasContract(30, nil), Options{Method: method, Progress: func(float64) { cancel() }})
		cancel()
		if !errors.Is(err, context.Canceled) {
			t.Errorf("%s returned %v", method, err)
		}
	}
}

func TestInvalidInputIsRejected(t *testing.T) {
	for expected, invalidate := range map[string]func(*Contract, *Options){
		"days is 0, expected 1 to 1830":    func(c *Contract, _ *Options) { c.Days = 0 },
		"days is 1831, expected 1 to 1830": func(c *Contract, _ *Options) { c.Days = MaxDays + 1 },
		"the strike":                       func(c *Contract, _ *Options) { c.Strike = math.NaN() },
		"the forward price":                func(c *Contract, _ *Options) { c.Forward = 0 },
		"the reversion":                    func(c *Contract, _ *Options) { c.Reversion = -1 },
		"the volatility is":                func(c *Contract, _ *Options) { c.Volatility = -0.7 },
		"the limit is 3":                   func(c *Contract, _ *Options) { c.Volatility = 70 },
		"the interest rate":                func(c *Contract, _ *Options) { c.Rate = 5 },
		"the daily maximum":                func(c *Contract, _ *Options) { c.Daily.Hi = math.Inf(1) },
		"daily range 7:6 is reversed":      func(c *Contract, _ *Options) { c.Daily.Lo = 7 },
		"total range 2:1 is reversed":      func(c *Contract, _ *Options) { c.Total = newInterval(2, 1) },
		"not a number":                     func(c *Contract, _ *Options) { c.Total = newInterval(0, math.NaN()) },
		"allow only 0:60 over 10 days":     func(c *Contract, _ *Options) { c.Total = newInterval(60.001, 70) },
		"allow only 10:60": func(c *Contract, _ *Options) {
			c.Daily.Lo = 1
			c.Total = newInterval(0, 9)
		},
		"leaves 0:9 by day 5": func(c *Contract, _ *Options) {
			c.Daily.Lo = 2
			c.Stock = newInterval(0, 9)
			c.Opening = 9
		},
		"outside the stock range":       func(c *Contract, _ *Options) { c.Stock = newInterval(1, 9) },
		"no stock range is set":         func(c *Contract, _ *Options) { c.Opening = 1 },
		`did you mean "network"`:        func(_ *Contract, o *Options) { o.Method = "netwrok" },
		"paths is -1, expected 1000 to": func(_ *Contract, o *Options) { o.Paths = -1 },
		"the effort":                    func(_ *Contract, o *Options) { o.Effort = math.NaN() },
	} {
		c := newGasContract(10, nil)
		o := Options{}
		invalidate(&c, &o)
		if _, err := Price(t.Context(), c, o); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected %q", err, expected)
		}
	}
}

func TestBoundary(t *testing.T) {
	free := must(Price(t.Context(), newGasContract(40, nil), Options{}))
	capped := must(Price(t.Context(), newGasContract(40, newInterval(0, 100)), Options{}))
	if boundary := free.Boundary(20, 60); !scalar.EqualWithinAbs(boundary, 20, 0.005) { // interpolating between nodes gives an error of 0.0025
		t.Errorf("without a total the boundary is at %v, not at the strike", boundary)
	}
	if early, late := capped.Boundary(20, 30), capped.Boundary(20, 80); !(20 < early && early < late) {
		t.Errorf("a cap gives the boundaries %v and %v", early, late)
	}
	if boundary, reachable := capped.Boundary(20, 101), capped.GetReachableVolumes(20); !math.IsNaN(boundary) || !scalar.EqualWithinAbs(reachable.Hi, 100, 1e-9) {
		t.Errorf("past the cap the boundary is %v, and the reachable range is %v", boundary, reachable)
	}
}

func BenchmarkPrice(b *testing.B) {
	for _, method := range Methods() {
		b.Run(method, func(b *testing.B) {
			for b.Loop() {
				must(Price(b.Context(), newGasContract(364, newInterval(1300, 1900)), Options{Method: method}))
			}
		})
	}
}
