package team

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/floats/scalar"
	"gonum.org/v1/gonum/stat"

	"bellmesh/control/team/dpomdp"
	"bellmesh/sim"
)

// computeExactModel returns the limit of the rehearsal's estimates of R and Pᵢ(ω | s, a).
func computeExactModel(k task) *rehearsal {
	r := &rehearsal{task: k, reward: k.Reward}
	for i, names := range k.Observations.Names {
		r.observation = append(r.observation, make([]float64, len(k.Reward)*len(names)))
		for row, next := range k.Transition {
			for _, to := range next {
				for _, o := range k.Observation[k.Row(to.Index, row%k.Actions.Size)] {
					r.getObservationRow(i, row)[k.Observations.Component(o.Index, i)] += to.P * o.P
				}
			}
		}
	}
	return r
}

// Q*(h, a) is defined by a sum over the state and the others' histories. RLaR's sum over the state
// and the others' actions must give the same, at every history.
func TestRLaRMarginalization(t *testing.T) {
	for seed := range uint64(30) {
		random := sim.NewRandomStream(seed, 1)
		k := generateTask(random, 3)
		policies := generatePolicies(random, k)
		agent := random.IntN(len(k.Agents))
		m := newRLaRAgent(computeExactModel(k), agent)
		expected := map[int][]float64{}

		// computeValue returns P(h) max Q*(h, ·), given all paths that lead to h.
		var computeValue func(step, history int, paths []path) float64
		computeValue = func(step, history int, paths []path) float64 {
			total := 0.0
			marginals := map[[2]int]float64{}
			for _, p := range paths {
				total += p.p
				marginals[[2]int{p.state, k.Actions.ReplaceComponent(p.selectAction(k, policies), agent, 0)}] += p.p
			}
			for key, p := range marginals {
				m.recordVisit(step, history, key[0], key[1], p)
			}
			q := make([]float64, m.actionCount)
			for agentAction := range q {
				branches := map[int][]path{}
				for _, p := range paths {
					action := k.Actions.ReplaceComponent(p.selectAction(k, policies), agent, agentAction)
					q[agentAction] += p.p * k.Reward[k.Row(p.state, action)] / total
					if step < k.horizon-1 {
						next, observations := p.listSuccessors(k, action)
						for j := range next {
							o := k.Observations.Component(observations[j], agent)
							branches[o] = append(branches[o], next[j])
						}
					}
				}
				for o, branch := range branches {
					q[agentAction] += k.Discount * computeValue(step+1, m.extendHistory(history, agentAction, o, step+1), branch) / total
				}
			}
			expected[history] = q
			return total * floats.Max(q)
		}
		best := computeValue(0, 0, listInitialPaths(k))
		m.backUpScores()
		for history, q := range expected {
			if !floats.EqualApprox(m.getScores(history), q, 1e-10) {
				t.Fatalf("seed %d: Q at history %d is %v, expected %v", seed, history, m.getScores(history), q)
			}
		}
		policies[agent] = m.extractGreedyPolicy()
		if value := must(k.evaluatePolicies(t.Context(), policies)).value; !scalar.EqualWithinAbs(value, best, 1e-10) {
			t.Errorf("seed %d: the greedy policy has the value %v, expected the best response's %v", seed, value, best)
		}
	}
}

func TestRehearsalLearnsModelAndQValues(t *testing.T) {
	k := task{parseModel(dpomdp.DecTiger), 3}
	r := must(runRehearsal(t.Context(), newEnvironment(k, sim.NewRandomStream(1, 0)), 50_000))
	expected := computeExactModel(k)
	if !slices.Equal(r.reward, expected.reward) || !floats.EqualApprox(r.observation[1], expected.observation[1], 0.04) {
		t.Errorf("the model is %v, %v", r.reward, r.observation)
	}
	// With the state observed, the optimal reward is 20 per step.
	if q := r.getQValues(0, 0); !scalar.EqualWithinAbs(q[0], 38, 0.01) || !scalar.EqualWithinAbs(floats.Max(q), 60, 0.01) {
		t.Errorf("the first values are %v", q)
	}
}

// trainCOMABriefly returns a learner with nonuniform policies and a nonzero critic.
func trainCOMABriefly(k task, seed uint64) *coma {
	c := newCOMA(newEnvironment(k, sim.NewRandomStream(seed, 2))).(*coma)
	for range 200 {
		c.learnEpisode(0)
	}
	return c
}

// Given all else, Σ π(u) ∇ log π(u) b is 0. With Q in place of b it is not.
func TestCOMABaselineTermHasZeroMean(t *testing.T) {
	for seed := range uint64(20) {
		c := trainCOMABriefly(generateTask(sim.NewRandomStream(seed, 3), 3), seed)
		c.sampleEpisode()
		gradientNorm := 0.0
		for i, h := range c.agents {
			for step, s := range c.episode {
				baselineTerm, qTerm := make([]float64, h.actionCount), make([]float64, h.actionCount)
				for agentAction, p := range c.probabilities[i][step] {
					values, baseline := c.computeCounterfactuals(i, step, c.Actions.ReplaceComponent(s.action, i, agentAction))
					addScoreFunction(baselineTerm, c.probabilities[i][step], agentAction, p*baseline)
					addScoreFunction(qTerm, c.probabilities[i][step], agentAction, p*values[agentAction])
				}
				if !(floats.Norm(baselineTerm, 2) <= 1e-12) {
					t.Errorf("seed %d: the baseline's term is %v", seed, baselineTerm)
				}
				gradientNorm += floats.Norm(qTerm, 2)
			}
		}
		if !(gradientNorm >= 1e-4) {
			t.Errorf("seed %d: the gradient is only %v", seed, gradientNorm)
		}
	}
}

func TestCOMABaselineReducesVariance(t *testing.T) {
	c := trainCOMABriefly(task{parseModel(dpomdp.DecTiger), 3}, 0)
	terms := make([]float64, 20_000)
	for n := range terms {
		c.sampleEpisode()
		gradient := make([]float64, 3)
		for i := range c.agents {
			for step, s := range c.episode {
				_, baseline := c.computeCounterfactuals(i, step, s.action)
				addScoreFunction(gradient, c.probabilities[i][step], c.Actions.Component(s.action, i), baseline)
			}
		}
		terms[n] = gradient[0]
	}
	if mean, deviation := stat.MeanStdDev(terms, nil); !(math.Abs(mean) < 4*stat.StdErr(deviation, float64(len(terms)))) {
		t.Errorf("the baseline's term has the mean %v and the deviation %v", mean, deviation)
	}
	if v := c.measureVariance(2000); !(0 < v.WithBaseline && 1.5*v.WithBaseline < v.WithoutBaseline) {
		t.Errorf("the variances are %+v", v)
	}
}
