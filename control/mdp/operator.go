package mdp

// Operator is the Bellman operator
//
//	(TV)(s) = max(StoppingValue, max over a of Q(s, a)),  Q(s, a) = Reward(s, a) + Σⱼ Weight(s, a, j) · V(Next(s, a, j)).
//
// In a game, a state's rows come in runs of ResponseCount: one run per choice of the maximizer, and in it one row per response
// of an opponent who sees that choice. The maximum is then over the choices, of the least Q-value among their responses.
//
// Weights include the discount, so a row's sum is at most 1, and a terminal row's is 0. A row with the
// reward −Inf is an unavailable action. Every solver maximizes through [maximizer], and bounds through clamp.
type Operator struct {
	ActionCount int // rows per state, at most MaxActions
	RowWidth    int // entries per row; unused ones have the weight 0
	// ResponseCount divides ActionCount. It is 0 or 1 without an opponent.
	ResponseCount int
	// StoppingValue is the value of the stop action, which every state has. It keeps values finite where
	// there is no discount and no policy terminates. It is −Inf if stopping is not allowed.
	StoppingValue float32
}

// HasOpponent reports whether the operator is that of a game.
func (op *Operator) HasOpponent() bool { return op.ResponseCount > 1 }

// Action is the index of one of a state's rows, or StopAction.
type Action int16

// StopAction is the action that attains [Operator.StoppingValue].
const StopAction Action = -1

// maximizer reduces a stream of Q-values, state after state, to each state's best action and value.
type maximizer[T float32 | float64] struct {
	actionCount, responseCount int
	stoppingValue              T
	// The state in progress.
	nextAction int
	bestAction Action
	bestValue  T
	// The choice in progress, in a game.
	nextResponse int
	worstAction  Action
	worstValue   T
}

func (op *Operator) newMaximizer[T float32 | float64]() maximizer[T] {
	stop := T(op.StoppingValue)
	return maximizer[T]{actionCount: op.ActionCount, responseCount: op.ResponseCount, stoppingValue: stop, bestAction: StopAction, bestValue: stop}
}

// consume reads the next Q-values, writes the result of each state that they complete, and returns
// the number of those states. Ties go to the first action.
func (m *maximizer[T]) consume(q []T, policy []Action, best []T) (stateCount int) {
	if m.responseCount > 1 {
		return m.consumeGame(q, policy, best)
	}
	next := m.nextAction
	action, value := m.bestAction, m.bestValue
	for _, qValue := range q {
		if qValue > value {
			action, value = Action(next), qValue
		}
		next++
		if next == m.actionCount {
			policy[stateCount], best[stateCount] = action, value
			stateCount++
			next = 0
			action, value = StopAction, m.stoppingValue
		}
	}
	m.nextAction = next
	m.bestAction, m.bestValue = action, value
	return stateCount
}

// maximize returns the value of one state from its Q-values.
func (op *Operator) maximize(q []float32) float32 {
	var policy [1]Action
	var best [1]float32
	reducer := op.newMaximizer[float32]()
	reducer.consume(q, policy[:], best[:])
	return best[0]
}

// improve reads the Q-values of consecutive states, writes their values, and switches the policy wherever another action
// is better by more than rounding: a tie could select a slightly worse cycle, and the policy would never converge.
// It sets hasSwitched there, and returns the number of those states.
func (op *Operator) improve(q []float32, policy []Action, value []float32, hasSwitched []bool) (switchCount int) {
	reducer := op.newMaximizer[float32]()
	actionCount, stoppingValue, hasOpponent := op.ActionCount, op.StoppingValue, op.HasOpponent()
	value = value[:len(policy)]
	for s, action := range policy {
		stateQ, current := q[s*actionCount:][:actionCount], stoppingValue
		if action != StopAction {
			current = stateQ[action]
		}
		isBest := current >= stoppingValue && !hasOpponent
		for _, qValue := range stateQ {
			if qValue > current {
				isBest = false
				break
			}
		}
		if !isBest {
			var bestAction [1]Action
			var best [1]float32
			reducer.consume(stateQ, bestAction[:], best[:])
			if bestAction[0] != action && measureChange(current, best[0]) > 0 {
				policy[s], hasSwitched[s] = bestAction[0], true
				switchCount++
			}
			current = best[0]
		}
		value[s] = flushSubnormal(current)
	}
	return switchCount
}

// clamp turns the Q-value of a fixed action into a value.
func clamp(qValue, stoppingValue float32) float32 {
	if qValue < stoppingValue {
		return stoppingValue
	}
	return flushSubnormal(qValue)
}

// Apply applies the operator to value at each state of rows, and writes the best action and its value.
// best may be part of value, which is then updated a few states at a time.
func (op *Operator) Apply(rows Rows, value []float32, policy []Action, best []float32) {
	var buffer [256]float32
	reducer := op.newMaximizer[float32]()
	rowCount := len(policy) * op.ActionCount
	for from := 0; from < rowCount; from += len(buffer) {
		q := buffer[:min(len(buffer), rowCount-from)]
		rows.Slice(from, from+len(q), op.RowWidth).computeQValues(value, q)
		n := reducer.consume(q, policy, best)
		for s, v := range best[:n] {
			best[s] = flushSubnormal(v)
		}
		policy, best = policy[n:], best[n:]
	}
}

// computeQValue is the value of one action of the state s of rows.
func (op *Operator) computeQValue(rows *Rows, s int, a Action, value []float32) float32 {
	if a == StopAction {
		return op.StoppingValue
	}
	return rows.ComputeQValue(s*op.ActionCount+int(a), value)
}

// flushSubnormal rounds values near 0 to a multiple of about 10⁻²⁷. The far tails of a discounted value would
// otherwise sink to subnormal numbers, on which many processors are a hundred times slower.
func flushSubnormal(v float32) float32 { return v + 1e-20 - 1e-20 }

// SelectRows copies to chain, for each state of rows, the row that the policy chooses.
func (op *Operator) SelectRows(chain, rows Rows, policy []Action) {
	for s, a := range policy {
		op.selectRow(&chain, s, &rows, s, a)
	}
}

// selectRow makes row k of chain the action a of the state s of rows.
func (op *Operator) selectRow(chain *Rows, k int, rows *Rows, s int, a Action) {
	next, weight := chain.Next[k*op.RowWidth:][:op.RowWidth], chain.Weight[k*op.RowWidth:][:op.RowWidth]
	row := s*op.ActionCount + int(max(a, 0))
	chain.Reward[k] = rows.Reward[row]
	for j, to := range rows.Next[row*op.RowWidth:][:op.RowWidth] {
		next[j] = to
		weight[j] = rows.Weight[row*op.RowWidth+j]
	}
	if a == StopAction {
		chain.Reward[k] = op.StoppingValue
		clear(weight)
	}
}
