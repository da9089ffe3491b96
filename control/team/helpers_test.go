package team

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"

	"bellmesh/control/team/dpomdp"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parseModel(text string) *dpomdp.Model {
	return must(dpomdp.Read(context.Background(), "test", strings.NewReader(text)))
}

// generateTask returns a random task with 1 to 3 agents of unequal sizes, and distributions with some zeros.
func generateTask(random *rand.Rand, horizon int) task {
	var text strings.Builder
	agents, states := 1+random.IntN(3), 1+random.IntN(3)
	writeDistribution := func(size int) {
		weights := make([]float64, size)
		sum := 0.0
		for sum == 0 {
			for i := range weights {
				weights[i] = float64(random.IntN(4))
				sum += weights[i]
			}
		}
		for _, w := range weights {
			fmt.Fprint(&text, w/sum, " ")
		}
		fmt.Fprintln(&text)
	}
	writeSpace := func(keyword string, minSize int) int {
		fmt.Fprintln(&text, keyword)
		size := 1
		for range agents {
			n := minSize + random.IntN(2)
			fmt.Fprintln(&text, n)
			size *= n
		}
		return size
	}
	fmt.Fprintf(&text, "agents: %d\ndiscount: 0.8\nvalues: reward\nstates: %d\nstart:\n", agents, states)
	writeDistribution(states)
	actions, observations := writeSpace("actions:", 2), writeSpace("observations:", 1)
	for a := range actions {
		for s := range states {
			fmt.Fprintf(&text, "R: %d : %d : * : * : %v\nT: %[1]d : %[2]d :\n", a, s, random.NormFloat64())
			writeDistribution(states)
			fmt.Fprintf(&text, "O: %d : %d :\n", a, s)
			writeDistribution(observations)
		}
	}
	return task{parseModel(text.String()), horizon}
}

func generatePolicies(random *rand.Rand, k task) (policies []policy) {
	for i := range k.Agents {
		actions, observations := k.getAgentSizes(i)
		p := make(policy, int(countSequences(observations, k.horizon)))
		for j := range p {
			p[j] = random.IntN(actions)
		}
		policies = append(policies, p)
	}
	return policies
}

// path is one possible prefix of an episode.
type path struct {
	p         float64
	state     int
	sequences []int
}

func listInitialPaths(k task) (paths []path) {
	for _, s := range k.Start {
		paths = append(paths, path{s.P, s.Index, make([]int, len(k.Agents))})
	}
	return paths
}

func (p path) selectAction(k task, policies []policy) (action int) {
	for i, sequence := range p.sequences {
		action = k.Actions.ReplaceComponent(action, i, policies[i][sequence])
	}
	return action
}

// listSuccessors returns the paths one step longer, and the joint observation of each.
func (p path) listSuccessors(k task, action int) (paths []path, observations []int) {
	for _, to := range k.Transition[k.Row(p.state, action)] {
		for _, o := range k.Observation[k.Row(to.Index, action)] {
			next := path{p: p.p * to.P * o.P, state: to.Index}
			for i, sequence := range p.sequences {
				next.sequences = append(next.sequences, extendSequence(sequence, k.Observations.Component(o.Index, i), len(k.Observations.Names[i])))
			}
			paths = append(paths, next)
			observations = append(observations, o.Index)
		}
	}
	return paths, observations
}
