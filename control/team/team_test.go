package team

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/control/team/dpomdp"
	"bellmesh/sim"
)

func newShortOptions(method string, horizon int) Options {
	o := Options{Method: method, Horizon: horizon, Restarts: 4, Episodes: 10_000}
	if method == RLaR {
		o.Rehearsal = 10_000
	}
	return o
}

func TestRLaRAttainsDecTigerOptima(t *testing.T) {
	for horizon, expected := range map[int]float64{2: -4, 3: 5.190812, 4: 4.802755} {
		// The first of the default restarts, so the default can only do better.
		r := must(Learn(t.Context(), parseModel(dpomdp.DecTiger), Options{Horizon: horizon, Restarts: 12}))
		if !scalar.EqualWithinAbs(r.Value, expected, 1e-6) {
			t.Errorf("horizon %d: the values are %v, expected %v", horizon, r.Values, expected)
		}
	}
}

func newMatrixGame(payoffs [9]float64) *dpomdp.Model {
	text := "agents: 2\ndiscount: 1\nvalues: reward\nstates: 1\nstart: 0\nactions:\n3\n3\nobservations:\n1\n1\nT: * : identity\nO: * : uniform\n"
	for a, payoff := range payoffs {
		text += fmt.Sprintf("R: %d : * : * : * : %v\n", a, payoff)
	}
	return parseModel(text)
}

func TestRLaRCoordinatesInGames(t *testing.T) {
	for expected, payoffs := range map[float64][9]float64{11: {11, -30, 0, -30, 7, 6, 0, 0, 5}, 10: {10, 0, -100, 0, 2, 0, -100, 0, 10}} {
		if r := must(Learn(t.Context(), newMatrixGame(payoffs), newShortOptions(RLaR, 1))); r.Value != expected {
			t.Errorf("%v: the values are %v", payoffs, r.Values)
		}
	}
}

// In stateEchoModel each of three agents observes the state, and the cost is lower if all actions equal it.
const stateEchoModel = `agents: 3
discount: 0.5
values: cost
states: 2
start: uniform
actions:
2
2
2
observations:
2
2
2
T: * : identity
O: * : 0 : 0 0 0 : 1
O: * : 1 : 1 1 1 : 1
R: * : * : * : * : 4
R: 0 0 0 : 0 : * : * : 2
R: 1 1 1 : 1 : * : * : 2
`

func TestMethodsMinimizeCosts(t *testing.T) {
	for _, method := range Methods() {
		r := must(Learn(t.Context(), parseModel(stateEchoModel), newShortOptions(method, 2)))
		if next := r.Policies[2].Next; r.Value != 3+0.5*2 || !(r.Values[3] >= r.Value) || next[0].Action != "0" || next[1].Action != "1" {
			t.Errorf("%s: the values are %v, with\n%s", method, r.Values, r.Policies[2])
		}
	}
}

func TestPoliciesAreIndependentOfWorkersAndRewardScale(t *testing.T) {
	for _, method := range Methods() {
		m := parseModel(dpomdp.DecTiger)
		o := newShortOptions(method, 3)
		first := must(Learn(t.Context(), m, o))
		const unit = 0x1p-30
		for row := range m.Reward {
			m.Reward[row] *= unit
		}
		o.Workers = 1
		second := must(Learn(t.Context(), m, o))
		for i := range second.Values {
			second.Values[i] /= unit
		}
		if !reflect.DeepEqual(first.Values, second.Values) || !reflect.DeepEqual(first.Policies, second.Policies) {
			t.Errorf("%s: %v, then %v", method, first.Values, second.Values)
		}
	}
}

func TestMinimalTrainingGivesCompletePolicies(t *testing.T) {
	for seed := range uint64(90) {
		k := generateTask(sim.NewRandomStream(seed, 4), 1+int(seed%4))
		o := newShortOptions(Methods()[seed%3], k.horizon)
		o.Episodes = 1 + int(seed%7)
		o.Rehearsal = min(o.Rehearsal, 1)
		r := must(Learn(t.Context(), k.Model, o))
		depth := 1
		for tree := r.Policies[0]; tree.Next != nil; tree = tree.Next[0] {
			depth++
		}
		if !scalar.EqualWithinAbs(r.Value, 0, 20) || depth != k.horizon {
			t.Errorf("seed %d: the value is %v, and the depth %d", seed, r.Value, depth)
		}
	}
}

func TestInvalidOptionsAreRejected(t *testing.T) {
	tiger := parseModel(dpomdp.DecTiger)
	singleAgent := parseModel("agents: 1\ndiscount: 1\nvalues: cost\nstates: 1\nstart: 0\nactions: 2\nobservations: 400\nT: * : identity\nO: * : uniform")
	for _, c := range []struct {
		model *dpomdp.Model
		Options
		expected string
	}{
		{tiger, Options{}, "at least 1"},
		{tiger, Options{Horizon: 1 << 60}, "the longest for this problem is 13"},
		{singleAgent, Options{Horizon: 3}, "100000 histories"},
		{newMatrixGame([9]float64{}), Options{Horizon: 101}, "100 steps"},
		{tiger, Options{Horizon: 2, Method: "comma"}, `did you mean "coma"`},
		{tiger, Options{Horizon: 2, Restarts: -1}, "restarts"},
		{tiger, Options{Horizon: 2, Method: COMA, Rehearsal: 5}, "only rlar"},
	} {
		if _, err := Learn(t.Context(), c.model, c.Options); err == nil || !strings.Contains(err.Error(), c.expected) {
			t.Errorf("%+v: %v, expected %q", c.Options, err, c.expected)
		}
	}
}

func TestCancellingStopsEveryMethod(t *testing.T) {
	for _, method := range Methods() {
		ctx, cancel := context.WithCancel(t.Context())
		o := newShortOptions(method, 2)
		o.Restarts = 100_000
		o.Progress = func(float64) { cancel() }
		if _, err := Learn(ctx, parseModel(dpomdp.DecTiger), o); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: %v", method, err)
		}
	}
}

func BenchmarkLearn(b *testing.B) {
	m := parseModel(dpomdp.DecTiger)
	for _, method := range Methods() {
		b.Run(method, func(b *testing.B) {
			for b.Loop() {
				must(Learn(b.Context(), m, Options{Method: method, Horizon: 4, Restarts: 16}))
			}
		})
	}
}
