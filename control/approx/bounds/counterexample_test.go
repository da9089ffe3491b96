package bounds

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"bellmesh/control/fit"
)

// newExitChain returns a chain of the states 0 … length. Action 0 advances with zero reward. Action 1 at state j − 1 has the reward
// exits[j−1] and leads to a side state, length + j. The chain's last state and the side states lead to one absorbing state.
func newExitChain(gamma float64, exits []float64) *MDP {
	length := len(exits)
	absorbing := 2*length + 1
	advanceKernel := Sparse(slices.Repeat([][]Transition{{{absorbing, 1}}}, absorbing+1))
	reward := make([]float64, absorbing+1)
	exitKernel := slices.Clone(advanceKernel)
	for j, exit := range exits {
		advanceKernel[j] = []Transition{{j + 1, 1}}
		exitKernel[j] = []Transition{{length + j + 1, 1}}
		reward[j] = exit
	}
	return must(New(gamma, Action{make([]float64, absorbing+1), advanceKernel}, Action{reward, exitKernel}))
}

// Each step's error is on one state, one nearer to the start than the previous step's, so all propagate to the start at once and
// make it take its costly exit. The printed C counts only one of those states. This is periodic, so it is the limit superior too.
func TestTheorem4FailsWithThePrintedConstant(t *testing.T) {
	const gamma, length, scale = 0.5, 12, 1e-3
	ctx := t.Context()
	mu := make([]float64, 2*length+2)
	exits := slices.Repeat([]float64{-1e12}, length)
	exits[0] = 0
	for j := 1; j <= length; j++ {
		mu[j] = scale * float64(j) * math.Pow(gamma, float64(j-1))
		mu[length+j] = mu[j]
		exits[0] -= 0.999 * math.Pow(gamma, float64(j)) / mu[j]
	}
	mu[0] = 0.5
	mu[2*length+1] = 1 - floats.Sum(mu)
	m := newExitChain(gamma, exits)
	run := Run{}
	for step, v := 0, make([]float64, len(mu)); step <= 3*length; step++ {
		policy, next, _ := m.Greedy(v)
		run.Values = append(run.Values, v)
		run.Policies = append(run.Policies, policy)
		v = next
		j := length - step%length
		v[j] -= 1 / mu[j]
	}
	o := must(m.Solve(ctx))
	epsilon := computeMaxNorm(must(m.FitErrors(run)), fit.L1, mu)
	c := computeConstants(t, m, mu)
	loss := fit.L1.Of(must(o.Loss(ctx, run.Policies[3*length])), mu)
	printed := Theorem4(gamma, c[0], fit.L1, epsilon)
	corrected := Theorem4(gamma, c[1], fit.L1, epsilon)
	t.Logf("the loss is %.2f times the printed bound, and %.2f times the corrected one", loss/printed, loss/corrected)
	if !(1.4*printed <= loss && loss <= corrected) {
		t.Fail()
	}
}

// Each step's error moves the policy's exit one state nearer to the start, where it costs more, and then the cycle repeats.
func TestTheorem5FailsAsPrintedIfPoliciesCycle(t *testing.T) {
	const gamma, length = 0.3, 8
	magnitude := func(j int) float64 { return 1 / math.Sqrt(float64(j)*math.Pow(gamma, float64(j-1))) }
	ctx := t.Context()
	exits := make([]float64, length+1)
	for j := length; j > 0; j-- {
		exits[j-1] = gamma * (exits[j] - 1.999*magnitude(j))
	}
	m := newExitChain(gamma, exits[:length])
	o := must(m.Solve(ctx))
	mu := m.newIndicator(0)
	for _, measure := range []Measure{BellmanResidual, ValueError} {
		run := Run{}
		policy := o.Policy
		printed := 0.0
		for step := range 3*length + 1 {
			j := length - step%length
			e := m.newVector()
			c := m.newChain(policy)
			e[j], e[length+j] = -magnitude(j), magnitude(j)
			if measure == BellmanResidual {
				e = c.applyResolvent(ctx, c.computeExpectation, e)
			}
			floats.Add(e, must(m.Value(ctx, policy)))
			run.Values, run.Policies = append(run.Values, e), append(run.Policies, policy)
			printed = max(printed, must(o.PrintedTheorem5(ctx, run, measure, mu)).Loss)
			policy, _, _ = m.Greedy(e)
		}
		loss := must(o.Loss(ctx, run.Policies[3*length]))[0]
		corrected := must(o.Theorem5(ctx, run, measure, mu)).Loss
		t.Logf("the loss is %.2f times the printed bound, and %.4f times the corrected one", loss/printed, loss/corrected)
		if !(1.15*printed <= loss && loss <= corrected) {
			t.Fail()
		}
	}
}
