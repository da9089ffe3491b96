package mdp

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"gonum.org/v1/gonum/mat"
)

// denseMDP is an MDP in float64, where a finite difference is not lost in rounding.
type denseMDP struct {
	*MDP
	reward []float64
	weight *mat.Dense // rows by successors
}

func newDenseMDP(m *MDP) denseMDP {
	d := denseMDP{m, nil, mat.NewDense(m.StateCount*m.ActionCount, m.StateCount, nil)}
	for row, r := range m.Blocks[0].Reward {
		d.reward = append(d.reward, float64(r))
		for j := row * m.RowWidth; j < (row+1)*m.RowWidth; j++ {
			d.weight.RawRowView(row)[m.Blocks[0].Next[j]] += float64(m.Blocks[0].Weight[j])
		}
	}
	return d
}

func (d denseMDP) evaluate(policy []Action) *mat.VecDense {
	a := mat.NewDense(d.StateCount, d.StateCount, nil)
	v := mat.NewVecDense(d.StateCount, nil)
	for s, action := range policy {
		v.SetVec(s, float64(d.StoppingValue))
		if action != StopAction {
			v.SetVec(s, d.reward[s*d.ActionCount+int(action)])
			for to, w := range d.weight.RawRowView(s*d.ActionCount + int(action)) {
				a.Set(s, to, -w)
			}
		}
		a.Set(s, s, a.At(s, s)+1)
	}
	if err := v.SolveVec(a, v); err != nil {
		panic(err)
	}
	return v
}

// solveOptimal is policy iteration.
func (d denseMDP) solveOptimal(policy []Action) *mat.VecDense {
	for policy = slices.Clone(policy); ; {
		v := d.evaluate(policy)
		stable := true
		for s := range policy {
			best := v.AtVec(s) + 1e-12
			for a := StopAction; int(a) < d.ActionCount; a++ {
				q := float64(d.StoppingValue)
				if row := s*d.ActionCount + int(a); a != StopAction {
					q = d.reward[row] + mat.Dot(d.weight.RowView(row), v)
				}
				if q > best {
					best, policy[s], stable = q, a, false
				}
			}
		}
		if stable {
			return v
		}
	}
}

func TestTheoremsEqualFiniteDifferences(t *testing.T) {
	var solver Solver
	nonZero := 0
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(seed, 1))
		m := newRandomMDP(r, 1+r.IntN(10), 1+r.IntN(3), 4)
		policy := make([]Action, m.StateCount)
		starts := make([]float32, m.StateCount)
		mu := mat.NewVecDense(m.StateCount, nil)
		for s := range policy {
			if a := Action(r.IntN(m.ActionCount)); m.Row(s, a).Reward[0] > -1e30 {
				policy[s] = a
			}
			starts[s] = float32(r.IntN(3)) / float32(m.StateCount)
			mu.SetVec(s, float64(starts[s]))
		}
		if seed%4 == 0 {
			m.StoppingValue, policy[0] = -0.5, StopAction
		}
		l, err := solver.Loss(t.Context(), m, policy, make([]float32, m.StateCount), starts, Options{})
		if err != nil {
			t.Fatal(err)
		}
		d := newDenseMDP(m)
		measure := func() (value, loss float64) {
			value = mat.Dot(mu, d.solveOptimal(l.Optimal.Policy))
			return value, value - mat.Dot(mu, d.evaluate(policy))
		}
		expect := func(what string, got, expected float64) {
			if !(math.Abs(expected) <= 0.01) {
				nonZero++
			}
			if !(math.Abs(got-expected) <= 1e-3*(1+math.Abs(expected))) {
				t.Errorf("seed %d: %s is %v, expected %v", seed, what, got, expected)
			}
		}
		differentiate := func(what string, x *float64, scale, value, loss float64) {
			const h = 1e-7
			previous := *x
			*x = previous + h*scale
			v1, l1 := measure()
			*x = previous - h*scale
			v0, l0 := measure()
			*x = previous
			expect("∂V/∂"+what, value, (v1-v0)/(2*h))
			expect("∂L/∂"+what, loss, (l1-l0)/(2*h))
		}
		_, total := measure()
		expect("L", l.Total, total)
		best := d.solveOptimal(policy)
		local := d.evaluate(policy)
		for s := range m.StateCount {
			expect("L(x)", float64(l.ByState[s]), best.AtVec(s)-local.AtVec(s))
			for a := range Action(m.ActionCount) {
				row := s*m.ActionCount + int(a)
				differentiate("r", &d.reward[row], 1, l.Optimal.Reward(s, a), l.Reward(s, a))
				for to := range m.StateCount {
					differentiate("p", &d.weight.RawRowView(row)[to], m.Discount(s, a), l.Optimal.Probability(s, a, to), l.Probability(s, a, to))
				}
			}
		}
	}
	if nonZero < 1000 {
		t.Errorf("only %d derivatives are not 0", nonZero)
	}
}

func TestLossAcrossBlocksAndWorkers(t *testing.T) {
	m := newRandomMDP(rand.New(rand.NewPCG(5, 0)), 2*BlockSize+9, 2, 3000)
	policy := make([]Action, m.StateCount)
	starts := slices.Repeat([]float32{1 / float32(m.StateCount)}, m.StateCount)
	var totals []float64
	for _, workers := range []int{1, 3} {
		l, err := new(Solver).Loss(t.Context(), m, policy, make([]float32, m.StateCount), starts, Options{Workers: workers})
		if err != nil {
			t.Fatal(err)
		}
		// L is homogeneous in the rewards, so it is Σ r ∂L/∂r.
		var byState, byReward float64
		for s := range m.StateCount {
			byState += float64(starts[s] * l.ByState[s])
			for a := range Action(m.ActionCount) {
				if l.Involves(s, a) {
					byReward += float64(m.Row(s, a).Reward[0]) * l.Reward(s, a)
				}
			}
		}
		totals = append(totals, l.Total)
		if l.Total < 1 || !scalar.EqualWithinAbs(byState, l.Total, 1e-3) || !scalar.EqualWithinAbs(byReward, l.Total, 1e-3) {
			t.Errorf("the loss is %v, by state %v and by reward %v", l.Total, byState, byReward)
		}
	}
	if totals[0] != totals[1] {
		t.Errorf("the loss depends on the number of workers: %v", totals)
	}
}

func TestSensitivityOfALongLoop(t *testing.T) {
	m := New(1, 1, 1)
	m.Blocks[0].Weight[0] = 0.999
	g, err := m.Sensitivity(t.Context(), []Action{0}, []float32{0}, []float32{1})
	if err != nil || !scalar.EqualWithinAbs(g.Reward(0, 0), 1000, 2) {
		t.Errorf("got %v, %v; expected an influence of 1000", g, err)
	}
	m.Blocks[0].Weight[0] = 1
	if _, err := m.Sensitivity(t.Context(), []Action{0}, []float32{0}, []float32{1}); !errors.Is(err, ErrNotConverged) {
		t.Errorf("an endless loop gave %v", err)
	}
}

func TestSensitivityRejectsInvalidArguments(t *testing.T) {
	m := New(1, 2, 1)
	m.Blocks[0].Reward[1] = float32(math.Inf(-1))
	for name, c := range map[string]struct {
		policy []Action
		start  float32
	}{
		"no policy": {nil, 1}, "an unavailable action": {[]Action{1}, 1}, "an unknown action": {[]Action{2}, 1},
		"stopping without a stopping value": {[]Action{StopAction}, 1}, "a negative start": {[]Action{0}, -1},
	} {
		if _, err := m.Sensitivity(t.Context(), c.policy, []float32{0}, []float32{c.start}); err == nil {
			t.Errorf("%s is accepted", name)
		}
	}
}
