// Package dpomdp reads decentralised POMDPs in the .dpomdp format of the MADP toolbox.
package dpomdp

import (
	"math/rand/v2"
	"strings"
)

// Model is a Dec-POMDP: agents share a reward, and each receives only its own observations.
type Model struct {
	Agents, States        []string
	Actions, Observations JointSpace
	Discount              float64
	// Costs is set if the file's values are to be minimised. Reward then holds their negatives.
	Costs bool
	Start Distribution
	// Transition is the distribution of the next state, and Reward the expected reward, at each [Model.Row].
	Transition []Distribution
	Reward     []float64
	// Observation is the distribution of the joint observation, at the Row of the next state and the joint action.
	Observation []Distribution
}

// Row is the index of a state and a joint action in the model's tables.
func (m *Model) Row(state, action int) int { return state*m.Actions.Size + action }

// JointSpace indexes the joint actions, or the joint observations. The last agent's index varies fastest.
type JointSpace struct {
	// Names lists each agent's own actions or observations.
	Names [][]string
	// Size is the number of joint indices.
	Size int
	// Stride is the change of the joint index per unit of each agent's index.
	Stride []int

	components [][]uint16 // by agent and joint index
}

func newJointSpace(names [][]string) JointSpace {
	s := JointSpace{Names: names, Size: 1, Stride: make([]int, len(names))}
	for i := len(names) - 1; i >= 0; i-- {
		s.Stride[i] = s.Size
		s.Size *= len(names[i])
	}
	for i, agentNames := range names {
		components := make([]uint16, s.Size)
		for joint := range components {
			components[joint] = uint16(joint / s.Stride[i] % len(agentNames))
		}
		s.components = append(s.components, components)
	}
	return s
}

// Component returns an agent's index within a joint index.
func (s *JointSpace) Component(joint, agent int) int { return int(s.components[agent][joint]) }

// ReplaceComponent returns joint with the index of agent replaced by component.
func (s *JointSpace) ReplaceComponent(joint, agent, component int) int {
	return joint + (component-s.Component(joint, agent))*s.Stride[agent]
}

func (s *JointSpace) formatName(joint int) string {
	words := make([]string, len(s.Names))
	for i := range words {
		words[i] = s.Names[i][s.Component(joint, i)]
	}
	return strings.Join(words, " ")
}

// Distribution lists the outcomes of positive probability, by increasing index. Their probabilities sum to 1.
type Distribution []Outcome

// Outcome is an index and its probability.
type Outcome struct {
	Index int
	P     float64
}

// Sample returns a random index.
func (d Distribution) Sample(random *rand.Rand) int {
	last := len(d) - 1
	if last > 0 {
		u := random.Float64()
		for _, o := range d[:last] {
			u -= o.P
			if u < 0 {
				return o.Index
			}
		}
	}
	return d[last].Index
}
