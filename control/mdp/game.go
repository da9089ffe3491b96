package mdp

import (
	"context"
	"math"
	"slices"

	"bellmesh/internal/par"
	"bellmesh/internal/vec"
)

// SolveFunc improves value in place until it solves an MDP, as [Solver.Solve] does.
type SolveFunc func(ctx context.Context, m *MDP, value []float32, o Options) (Result, error)

// GameSolver is the strategy iteration of Hoffman and Karp. Improving both players' policies at once can cycle. So it fixes
// the opponent's response to every choice at every state, solves the MDP that remains, and changes the responses that are then
// strictly worse for the opponent than another. The values fall monotonically, so no set of responses recurs.
//
// Where a cycle costs nothing, the equation has many solutions and it may return any. [Solver.Solve] from below returns the least.
//
// The zero value is ready to use, and keeps its memory from one Solve to the next.
type GameSolver struct {
	reduced   MDP      // the rows of the present responses
	responses []Action // for each row of reduced, its index among the rows of its choice
}

const (
	// maxStrategyIterations bounds the MDPs that one game solves.
	maxStrategyIterations = 200
	// residualReduction is the ratio of the game's residual to the tolerance of the next MDP, which need not be solved
	// beyond the accuracy at which the responses will change again.
	residualReduction = 30
	// maxFinalChange is the largest change of a value by the last iteration, in tolerances. In a chain of many
	// steps, a small residual can hide a large error.
	maxFinalChange = 10
)

// Solve improves value in place until it solves a game, with solve for each MDP. Without an opponent it calls solve once.
func (g *GameSolver) Solve(ctx context.Context, m *MDP, value []float32, o Options, solve SolveFunc) (Result, error) {
	if !m.HasOpponent() {
		return solve(ctx, m, value, o)
	}
	if err := g.reset(ctx, m, o.Workers); err != nil {
		return Result{}, err
	}
	result := Result{Policy: make([]Action, m.StateCount)}
	previous := make([]float32, len(value))
	reducedOptions := o
	var last Result
	for iteration := 0; ; iteration++ {
		gain, err := g.improveResponses(ctx, m, value, result.Policy, o.Workers)
		if err != nil {
			return result, err
		}
		if iteration > 0 {
			result.Residual = last.Residual + gain
			isSettled := gain == 0 || gain <= o.Tolerance && measureLargestChange(previous, value) <= maxFinalChange*o.Tolerance
			isPrecise := reducedOptions.Tolerance == o.Tolerance
			if isSettled && isPrecise || iteration == maxStrategyIterations {
				result.Converged = isSettled && isPrecise && last.Converged
				return result, nil
			}
			reducedOptions.Tolerance = max(o.Tolerance, gain/residualReduction)
		}
		copy(previous, value)
		if last, err = solve(ctx, &g.reduced, value, reducedOptions); err != nil {
			return result, err
		}
		result.Sweeps += last.Sweeps
	}
}

// reset sizes the reduced MDP for a game, and leaves it without responses.
func (g *GameSolver) reset(ctx context.Context, m *MDP, workers int) error {
	r := &g.reduced
	r.Operator = Operator{ActionCount: m.ActionCount / m.ResponseCount, RowWidth: m.RowWidth, StoppingValue: m.StoppingValue}
	g.responses = resize(g.responses, m.StateCount*r.ActionCount)
	for row := range g.responses {
		g.responses[row] = noResponse
	}
	if m.Decays == nil {
		r.Decays = nil
	} else {
		r.Decays = resize(r.Decays, len(g.responses))
	}
	return r.Resize(ctx, m.StateCount, workers)
}

// noResponse marks a row of the reduced MDP that has not been filled in.
const noResponse Action = -1

// improveResponses gives each choice its worst response under value, unless its present one ties with that. It writes the
// greedy policy, and returns the largest amount by which the new responses lower a state's backup.
func (g *GameSolver) improveResponses(ctx context.Context, m *MDP, value []float32, policy []Action, workers int) (float32, error) {
	choiceCount := g.reduced.ActionCount
	gains := make([]float32, len(m.Blocks))
	err := par.For(ctx, workers, len(m.Blocks), func(_, b int) {
		q := make([]float32, m.ActionCount)
		for s, end := m.BlockRange(b); s < end; s++ {
			m.Rows(s, s+1).computeQValues(value, q)
			before, after := m.StoppingValue, m.StoppingValue
			policy[s] = StopAction
			for choice := range choiceCount {
				first := choice * m.ResponseCount
				choiceQ := q[first:][:m.ResponseCount]
				worst, response := findMinimum(choiceQ), g.responses[s*choiceCount+choice]
				if response != noResponse {
					before = max(before, choiceQ[response])
				}
				if response == noResponse || measureChange(choiceQ[worst], choiceQ[response]) > 0 {
					response = Action(worst)
					g.setResponse(m, s, choice, response)
				}
				if choiceQ[response] > after {
					after, policy[s] = choiceQ[response], Action(first)+response
				}
			}
			if gain := measureChange(before, after); gain > gains[b] {
				gains[b] = gain
			}
		}
	})
	return slices.Max(gains), err
}

// setResponse copies the row of a response to the reduced MDP.
func (g *GameSolver) setResponse(m *MDP, s, choice int, response Action) {
	r, action := &g.reduced, Action(choice*m.ResponseCount)+response
	g.responses[s*r.ActionCount+choice] = response
	m.selectRow(&r.Blocks[s/BlockSize], s%BlockSize*r.ActionCount+choice, &m.Blocks[s/BlockSize], s%BlockSize, action)
	if m.Decays != nil {
		r.Decays[s*r.ActionCount+choice] = m.Decays[s*m.ActionCount+int(action)]
	}
}

// findMinimum returns the index of the first least element.
func findMinimum(q []float32) (index int) {
	for k, qValue := range q {
		if qValue < q[index] {
			index = k
		}
	}
	return index
}

// consumeGame is [maximizer.consume] with an opponent. Ties go to the first response, and to the first choice.
func (m *maximizer[T]) consumeGame(q []T, policy []Action, best []T) (stateCount int) {
	for _, qValue := range q {
		if m.nextResponse == 0 || qValue < m.worstValue {
			m.worstAction, m.worstValue = Action(m.nextAction), qValue
		}
		m.nextAction++
		if m.nextResponse++; m.nextResponse < m.responseCount {
			continue
		}
		m.nextResponse = 0
		if m.worstValue > m.bestValue {
			m.bestAction, m.bestValue = m.worstAction, m.worstValue
		}
		if m.nextAction == m.actionCount {
			policy[stateCount], best[stateCount] = m.bestAction, m.bestValue
			stateCount++
			m.nextAction = 0
			m.bestAction, m.bestValue = StopAction, m.stoppingValue
		}
	}
	return stateCount
}

// computeGaps replaces a state's Q-values by how far each row is from optimal play: what its choice loses beside the best,
// plus what its response loses for the opponent. That is +Inf for the rows of an unavailable choice.
func (op *Operator) computeGaps(q []float32) {
	best := op.maximize(q)
	for choiceQ := range slices.Chunk(q, max(op.ResponseCount, 1)) {
		worst := slices.Min(choiceQ)
		for response, qValue := range choiceQ {
			if choiceQ[response] = float32(math.Inf(1)); vec.IsFinite(worst) {
				choiceQ[response] = (best - worst) + (qValue - worst)
			}
		}
	}
}
