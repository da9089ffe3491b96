package mdp

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// backUpGame applies the operator of a game at one state, written from the equation alone.
func backUpGame(m *MDP, s int, value []float32) float32 {
	rows, best := m.Rows(s, s+1), m.StoppingValue
	for first := 0; first < m.ActionCount; first += m.ResponseCount {
		worst := float32(math.Inf(1))
		for response := range m.ResponseCount {
			worst = min(worst, rows.ComputeQValue(first+response, value))
		}
		best = max(best, worst)
	}
	return best
}

// A discounted game has one fixed point, so a small residual proves a solution.
func TestGameSolversReachTheFixedPoint(t *testing.T) {
	m := newRandomMDP(rand.New(rand.NewPCG(19, 1)), BlockSize+300, 12, 30)
	m.ResponseCount, m.StoppingValue = 3, -20
	addStrategyIteration := func(solve SolveFunc) SolveFunc {
		return func(ctx context.Context, m *MDP, value []float32, o Options) (Result, error) {
			return new(GameSolver).Solve(ctx, m, value, o, solve)
		}
	}
	for name, solve := range map[string]SolveFunc{
		"value iteration": new(Solver).Solve, "sweeps": addStrategyIteration(new(Solver).Solve), "Newton": addStrategyIteration(solveByNewton),
	} {
		var values [2][]float32
		for index := range values {
			value := make([]float32, m.StateCount)
			result, err := solve(t.Context(), m, value, Options{Tolerance: 1e-5, Workers: 1 + index})
			if err != nil || !result.Converged {
				t.Fatalf("%s: Converged is %v, with the error %v", name, result.Converged, err)
			}
			for s, v := range value {
				rows := m.Rows(s, s+1)
				backup, policyValue := backUpGame(m, s, value), m.computeQValue(&rows, 0, result.Policy[s], value)
				if !(math.Abs(float64(backup-v)) < 1e-4 && math.Abs(float64(policyValue-v)) < 1e-4) {
					t.Fatalf("%s: state %d has the value %g, the backup %g and the policy's Q-value %g", name, s, v, backup, policyValue)
				}
			}
			values[index] = value
		}
		if !slices.Equal(values[0], values[1]) {
			t.Errorf("%s: the values depend on the number of workers", name)
		}
	}
}

// Policy iteration for both players is Newton's method, which cycles on an S-shaped backup.
func TestGameSolverConvergesWhereJointImprovementCycles(t *testing.T) {
	m := New(1, 4, 1)
	m.ResponseCount = 2
	// The backup is max(min(0.9 V + 1, 0), 0.9 V − 1), with its fixed point at 0. From 20 Newton's method goes to −10 and 10 in turn.
	copy(m.Blocks[0].Reward, []float32{1, 0, -1, -1})
	copy(m.Blocks[0].Weight, []float32{0.9, 0, 0.9, 0.9})
	options := Options{Tolerance: 1e-6}
	if result, _ := m.SolveNewton(t.Context(), []float32{20}, options); result.Converged {
		t.Fatal("joint improvement converged, so the example tests nothing")
	}
	value := []float32{20}
	result, err := new(GameSolver).Solve(t.Context(), m, value, options, solveByNewton)
	if err != nil || !result.Converged || math.Abs(float64(value[0])) > 1e-5 {
		t.Errorf("the value is %g, Converged is %v and the error is %v; expected 0, true and nil", value[0], result.Converged, err)
	}
}

func solveByNewton(ctx context.Context, m *MDP, value []float32, o Options) (Result, error) {
	return m.SolveNewton(ctx, value, o)
}

func TestGapsCountBothPlayers(t *testing.T) {
	infinity := float32(math.Inf(1))
	operator := Operator{ActionCount: 6, ResponseCount: 2, StoppingValue: -infinity}
	q := []float32{5, 3, 1, 9, 8, -infinity}
	operator.computeGaps(q)
	if expected := []float32{2, 0, 2, 10, infinity, infinity}; !slices.Equal(q, expected) {
		t.Errorf("the gaps are %v, expected %v", q, expected)
	}
}
