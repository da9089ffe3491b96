package team

// lambda is the trace decay of the critic's TD(λ) targets, as in the COMA paper.
const lambda = 0.8

// critic is COMA's centralized Q(s, τ, u), of the state, all agents' histories and the joint action.
// Each entry is a mean over its own visits, initialized with the mean over all histories with the
// same step, state and action. A critic of the state alone would be biased, because the agents' later
// actions depend on their observations.
type critic struct {
	task
	byStep    []runningMean
	byState   []runningMean // by step and row
	byHistory []runningMean // by augmented state and joint action

	jointHistories  map[[3]int32]int32 // indices by previous joint history, action and observation
	augmentedStates map[[2]int32]int32 // indices by joint history and state
	offsets         []tableOffsets     // at each step of the episode
}

// tableOffsets locates a step's joint actions in byState and byHistory. The latter offset is negative
// for an augmented state that exceeded the capacity.
type tableOffsets struct{ byState, byHistory int }

// runningMean is a mean with exponential forgetting of old samples.
type runningMean struct{ value, count float64 }

func (m *runningMean) add(x float64) {
	m.count++
	m.value += computeStepSize(m.count) * (x - m.value)
}

func newCritic(k task) *critic {
	return &critic{
		task: k, byStep: make([]runningMean, k.horizon), byState: make([]runningMean, k.horizon*len(k.Reward)),
		jointHistories: map[[3]int32]int32{}, augmentedStates: map[[2]int32]int32{}, offsets: make([]tableOffsets, k.horizon),
	}
}

// indexEpisode sets c.offsets for an episode, as [critic.getQValue] and [critic.updateValues] require.
func (c *critic) indexEpisode(episode []step) {
	history := int32(0)
	for t, s := range episode {
		hasCapacity := len(c.byHistory) < maxCells
		augmentedState := int32(-1)
		if history >= 0 {
			augmentedState = internKey(c.augmentedStates, [2]int32{history, int32(s.state)}, 0, hasCapacity)
			c.byHistory = padTo(c.byHistory, len(c.augmentedStates)*c.Actions.Size)
			if t < c.horizon-1 {
				history = internKey(c.jointHistories, [3]int32{history, int32(s.action), int32(s.observation)}, 1, hasCapacity)
			}
		}
		c.offsets[t] = tableOffsets{t*len(c.Reward) + c.Row(s.state, 0), int(augmentedState) * c.Actions.Size}
	}
}

// internKey returns the index of key, counting from first. A new key gets −1 unless hasCapacity.
func internKey[K comparable](indices map[K]int32, key K, first int, hasCapacity bool) int32 {
	n, ok := indices[key]
	if !ok {
		if !hasCapacity {
			return -1
		}
		n = int32(first + len(indices))
		indices[key] = n
	}
	return n
}

// getQValue returns Q of a joint action at step t, from the finest table that has a sample of it.
func (c *critic) getQValue(t, action int) float64 {
	offset := c.offsets[t]
	if offset.byHistory >= 0 && c.byHistory[offset.byHistory+action].count > 0 {
		return c.byHistory[offset.byHistory+action].value
	}
	if m := c.byState[offset.byState+action]; m.count > 0 {
		return m.value
	}
	return c.byStep[t].value
}

func (c *critic) updateValues(episode []step) {
	continuation := 0.0
	for t := c.horizon - 1; t >= 0; t-- {
		offset := c.offsets[t]
		action := episode[t].action
		target := episode[t].reward + c.Discount*continuation
		c.byStep[t].add(target)
		c.byState[offset.byState+action].add(target)
		if offset.byHistory >= 0 {
			m := &c.byHistory[offset.byHistory+action]
			if m.count == 0 {
				*m = runningMean{c.byState[offset.byState+action].value, 2}
			}
			m.add(target)
		}
		continuation = lambda*target + (1-lambda)*c.getQValue(t, action)
	}
}
