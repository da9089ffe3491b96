package team

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/control/team/dpomdp"
	"bellmesh/sim"
)

func TestValueMatchesPathEnumeration(t *testing.T) {
	for seed := range uint64(60) {
		random := sim.NewRandomStream(seed, 0)
		k := generateTask(random, 1+int(seed%4))
		policies := generatePolicies(random, k)
		expected := 0.0
		paths := listInitialPaths(k)
		for step := range k.horizon {
			var extended []path
			for _, p := range paths {
				action := p.selectAction(k, policies)
				expected += math.Pow(k.Discount, float64(step)) * p.p * k.Reward[k.Row(p.state, action)]
				if step < k.horizon-1 {
					next, _ := p.listSuccessors(k, action)
					extended = append(extended, next...)
				}
			}
			paths = extended
		}
		e := must(k.evaluatePolicies(t.Context(), policies))
		if !scalar.EqualWithinAbs(e.value, expected, 1e-10) {
			t.Errorf("seed %d: the value is %v, expected %v", seed, e.value, expected)
		}

		const episodeCount = 2000
		env := newEnvironment(k, random)
		sum := 0.0
		for range episodeCount {
			current := path{sequences: make([]int, len(k.Agents))}
			env.reset()
			for step, isRunning := 0, true; isRunning; step++ {
				isRunning = env.applyAction(step, current.selectAction(k, policies))
				sum += math.Pow(k.Discount, float64(step)) * env.episode[step].reward
				for i := range current.sequences {
					current.sequences[i] = extendSequence(current.sequences[i], k.Observations.Component(env.episode[step].observation, i), len(k.Observations.Names[i]))
				}
			}
		}
		if !scalar.EqualWithinAbs(sum/episodeCount, expected, 0.15) {
			t.Errorf("seed %d: the mean sampled return is %v, expected %v", seed, sum/episodeCount, expected)
		}
	}
}

func TestPolicyEnumerationMatchesPublishedOptimum(t *testing.T) {
	k := task{parseModel(dpomdp.DecTiger), 2}
	best := math.Inf(-1)
	for n := range 27 * 27 {
		best = max(best, must(k.evaluatePolicies(t.Context(), []policy{{n % 3, n / 3 % 3, n / 9 % 3}, {n / 27 % 3, n / 81 % 3, n / 243}})).value)
	}
	if !scalar.EqualWithinAbs(best, -4, 1e-12) {
		t.Errorf("the best value is %v", best)
	}
}

func TestTreeOmitsUnreachableHistories(t *testing.T) {
	k := task{parseModel(dpomdp.DecTiger + "O: * listen : * : * : 0\nO: * listen : * : * roar-right : 0.5\n"), 3}
	e := must(k.evaluatePolicies(t.Context(), []policy{{0, 0, 0, 0, 0, 0, 0}, {0, 0, 1, 0, 0, 2, 0}}))
	tree := e.buildTree(1, 0)
	if expected := "listen\n└─ roar-right → left\n   ├─ roar-left → right\n   └─ roar-right → listen\n"; tree.String() != expected || tree.Next[0].Next[1].Probability != 0.5 {
		t.Errorf("the tree is\n%s", tree)
	}
}

func TestHistoriesShareIndexAtCapacity(t *testing.T) {
	h := newHistoryTable(task{parseModel(dpomdp.DecTiger), 3}, 0)
	h.capacity = 2
	agentAction, shared := h.extendHistory(0, 0, 0, 1), h.extendHistory(0, 0, 1, 1)
	if agentAction == shared || h.extendHistory(0, 2, 0, 1) != shared {
		t.Fatalf("histories %d and %d", agentAction, shared)
	}
	// An unvisited history takes the action of one with the same last observation.
	last := h.extendHistory(agentAction, 0, 1, 2)
	h.getScores(last)[2] = 1
	h.visits[last] = 1
	if got := h.extractGreedyPolicy(); !slices.Equal(got, policy{0, 0, 0, 0, 2, 0, 2}) {
		t.Errorf("the policy is %v", got)
	}
}
