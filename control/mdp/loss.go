package mdp

import (
	"context"
	"slices"
)

// Loss is what following a policy π̂ costs beside the optimal policy π, with its gradient
// (Munos 2004, §3.6.3, Theorem 2). Î is the influence on the starts μ under π̂, and I that under π.
//
// The theorem's Î(l(x|·)|μ) has a source of both signs. It equals I(x|μ) − Î(x|μ), so two
// influences of μ serve in its place.
type Loss struct {
	// Total is L = Σₓ μ(x) L(x).
	Total float64
	// Immediate is l(x), the cost of taking π̂(x) once and acting optimally from then on.
	Immediate []float32
	// ByState is L(x), the solution of L = l + Q̂L.
	ByState []float32
	// Optimal is the gradient of the value. Its policy is π̂'s wherever that is optimal too.
	Optimal Sensitivity

	policyGradient Sensitivity // of π̂'s chain with the rewards l
}

// Loss solves the MDP, improving value in place as [Solver.Solve] does, and returns the loss of a
// policy. starts weighs each state, and must not be negative. The result shares the MDP, the
// policy and the value.
func (s *Solver) Loss(ctx context.Context, m *MDP, policy []Action, value, starts []float32, o Options) (*Loss, error) {
	chain, err := m.buildValidatedChain(ctx, policy, value, starts, o.Workers)
	if err != nil {
		return nil, err
	}
	order := sortByDescendingValue(value)
	m.presolveInOrder(ctx, value, order, o.Tolerance/2)
	optimal, err := s.SolvePolicy(ctx, m, value, o)
	if err != nil {
		return nil, err
	}
	influence, err := chain.computePreciseInfluence(ctx, starts)
	if err != nil {
		return nil, err
	}
	l := &Loss{Immediate: make([]float32, m.StateCount), ByState: make([]float32, m.StateCount)}
	l.policyGradient = Sensitivity{policy, l.ByState, influence, m}
	for x, a := range policy {
		rows := &m.Blocks[x/BlockSize]
		i := x % BlockSize
		if best, policyValue := m.computeQValue(rows, i, optimal[x], value), m.computeQValue(rows, i, a, value); best > policyValue {
			l.Immediate[x] = best - policyValue
		} else {
			optimal[x] = a
		}
		chain.Blocks[x/BlockSize].Reward[i] = l.Immediate[x]
		l.Total += float64(influence[x]) * float64(l.Immediate[x])
	}
	if slices.Equal(optimal, policy) {
		l.Optimal = Sensitivity{optimal, value, influence, m}
		return l, nil
	}
	// Solving for L, and not for π̂'s value, keeps a small loss from being lost in the rounding of large values.
	chain.presolveInOrder(ctx, l.ByState, order, o.Tolerance/2)
	if _, err := s.SolvePolicy(ctx, &chain.MDP, l.ByState, o); err != nil {
		return nil, err
	}
	best, err := m.Sensitivity(ctx, optimal, value, starts)
	if err != nil {
		return nil, err
	}
	l.Optimal = *best
	return l, nil
}

// SolvePolicy is Solve for a caller that needs only the policy, and for which failing to converge is [ErrNotConverged].
func (s *Solver) SolvePolicy(ctx context.Context, m *MDP, value []float32, o Options) ([]Action, error) {
	result, err := s.Solve(ctx, m, value, o)
	if err == nil && !result.Converged {
		err = ErrNotConverged
	}
	return result.Policy, err
}

// Involves reports whether π or π̂ takes an action. The derivatives in every other row are 0.
func (l *Loss) Involves(s int, a Action) bool {
	return a == l.Optimal.Policy[s] || a == l.policyGradient.Policy[s]
}

// Reward returns ∂L/∂r(s, a) = I(s|μ) 1{a = π(s)} − Î(s|μ) 1{a = π̂(s)}.
func (l *Loss) Reward(s int, a Action) float64 {
	return l.Optimal.Reward(s, a) - l.policyGradient.Reward(s, a)
}

// Probability returns ∂L/∂p(to|s, a) = γ Î(s|μ) L(to) 1{a = π̂(s)} + γ V(to) ∂L/∂r(s, a),
// in the sense of [Sensitivity.Probability].
func (l *Loss) Probability(s int, a Action, to int) float64 {
	return l.policyGradient.Probability(s, a, to) + l.policyGradient.mdp.Discount(s, a)*float64(l.Optimal.Value[to])*l.Reward(s, a)
}
