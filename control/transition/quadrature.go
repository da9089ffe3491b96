package transition

import (
	"math"
	"slices"

	"bellmesh/sim"
)

// Adaptive is the order of a shock whose nodes are placed where the integrand bends or jumps.
const Adaptive = 0

// Quadrature says how [Kernel.Map] integrates over the shocks.
type Quadrature struct {
	// Orders has, per shock, the number of Gauss nodes, or Adaptive. A categorical shock ignores its entry.
	Orders []int32
	// IsEvenlySpaced replaces the Gauss nodes of a normal shock by as many evenly spaced ones.
	IsEvenlySpaced bool
	// HasExtremes adds the ends of each shock's support with the weight 0, as constraints do in any case.
	HasExtremes bool
	// An adaptive rule bisects a panel while its error in the mean of reward + discount·Value exceeds Tolerance.
	Tolerance float64
	Value     sim.Field
}

// EstimateNodeCount returns the typical number of outcomes of a step of a model in discrete time.
func (q Quadrature) EstimateNodeCount(m *sim.Model) int {
	count := 1
	for index, s := range m.Map.Shocks {
		switch {
		case s.Distribution == sim.Categorical:
			count *= len(s.Values)
		case q.Orders[index] == Adaptive:
			count *= 8 * rootPanelCount
		default:
			count *= int(q.Orders[index])
		}
	}
	return count
}

// leafBatchSize is the number of outcomes that are computed together.
const leafBatchSize = 256

// quadrature integrates over one shock after another, as a tree. Level 0 has a node per origin, and level i + 1 the
// values of shock i under each node of level i. The leaves are the outcomes.
type quadrature struct {
	*Kernel
	settings    Quadrature
	rules       []rule // per shock; without values for an adaptive one
	hasAdaptive bool
	levels      []level

	// Per leaf.
	next                         sim.Batch
	rewards, discounts, excesses []float64
	origins                      []int32
	statuses                     []sim.Status
	shocks                       sim.Batch // of a batch of leaves
}

// level holds nodes by column.
type level struct {
	parents []int32
	// shocks is the node's value of its shock, and means the mean of the integrand under it.
	shocks, weights, means []float64
	panels, pending        []panel
}

// panel is an interval of an adaptive rule with the nodes at its start, middle and end.
type panel struct {
	depth, index int
	nodes        [3]int
}

func (l *level) addNode(parent int, shock, weight float64) (node int) {
	l.parents = append(l.parents, int32(parent))
	l.shocks, l.weights, l.means = append(l.shocks, shock), append(l.weights, weight), append(l.means, 0)
	return len(l.parents) - 1
}

func newQuadrature(k *Kernel) *quadrature {
	count := len(k.model.Map.Shocks)
	return &quadrature{Kernel: k, levels: make([]level, count+1), next: make(sim.Batch, k.model.Dim()), shocks: sim.NewBatch(count, leafBatchSize)}
}

// Map returns the transitions of one step in discrete time.
func (k *Kernel) Map(x, u sim.Batch, settings Quadrature) (*Rows, error) {
	q, b := k.quadrature, k.load(x, u)
	q.configure(settings)
	if err := k.startRows(b); err != nil {
		return nil, err
	}
	for j, status := range b.Status {
		if status == sim.Active {
			q.levels[0].addNode(j, 0, 1)
		} else if isInfeasible(b, j) {
			k.rows.addViolation(j, 0)
		} else {
			k.rows.addOutcome(j, 1, b, j)
		}
	}
	if err := q.evaluateNodes(0, 0); err != nil {
		return nil, err
	}
	q.writeRows()
	return &k.rows, nil
}

// configure empties the tree, and prepares the rules.
func (q *quadrature) configure(settings Quadrature) {
	if q.rules == nil || !slices.Equal(settings.Orders, q.settings.Orders) || settings.IsEvenlySpaced != q.settings.IsEvenlySpaced || settings.HasExtremes != q.settings.HasExtremes {
		q.rules, q.hasAdaptive = make([]rule, len(settings.Orders)), false
		for index, order := range settings.Orders {
			if s := &q.model.Map.Shocks[index]; settings.IsEvenlySpaced && s.Distribution == sim.Normal {
				q.rules[index] = newMidpointRule(s, int(order))
			} else if order != Adaptive || s.Distribution == sim.Categorical {
				q.rules[index] = newRule(s, int(order), settings.HasExtremes || q.model.HasConstraints())
			} else {
				q.hasAdaptive = true
			}
		}
	}
	q.settings = settings
	for index := range q.levels {
		l := &q.levels[index]
		l.parents, l.shocks, l.weights, l.means = l.parents[:0], l.shocks[:0], l.weights[:0], l.means[:0]
	}
	q.next.Resize(0)
	q.statuses = q.statuses[:0]
	q.rewards, q.discounts, q.excesses, q.origins = q.rewards[:0], q.discounts[:0], q.excesses[:0], q.origins[:0]
}

// evaluateNodes builds the subtrees of a level's nodes from the index from on, and sets their means.
func (q *quadrature) evaluateNodes(depth, from int) error {
	l := &q.levels[depth]
	to := len(l.parents)
	if depth == len(q.rules) {
		for ; from < to; from += leafBatchSize {
			if err := q.evaluateLeaves(from, min(from+leafBatchSize, to)); err != nil {
				return err
			}
		}
		return nil
	}
	children := &q.levels[depth+1]
	first := len(children.parents)
	var err error
	if r := q.rules[depth]; r.values == nil {
		err = q.integrateAdaptively(depth, from, to)
	} else {
		for index, value := range r.values { // consecutive successors then tend to share their discrete states
			for parent := from; parent < to; parent++ {
				children.addNode(parent, value, r.weights[index])
			}
		}
		err = q.evaluateNodes(depth+1, first)
	}
	for child := first; child < len(children.parents) && q.hasAdaptive; child++ {
		l.means[children.parents[child]] += children.weights[child] * children.means[child]
	}
	return err
}

// integrateAdaptively adds the children of the nodes from up to to of a level. It halves each panel, and goes on with the
// halves unless the parabola through its three nodes has predicted the two new ones. The rule is closed, so no
// kink or jump can hide between panels.
func (q *quadrature) integrateAdaptively(depth, from, to int) error {
	s, l := &q.model.Map.Shocks[depth], &q.levels[depth+1]
	addNode := func(parent, panelDepth, index int, fraction float64) int {
		start, width := getPanelBounds(s.Distribution, panelDepth, index)
		return l.addNode(parent, s.Center+s.Scale*(start+fraction*width), 0)
	}
	first := len(l.parents)
	l.panels = l.panels[:0]
	for parent := from; parent < to; parent++ {
		for index, end := 0, addNode(parent, 0, 0, 0); index < rootPanelCount; index++ {
			l.panels = append(l.panels, panel{0, index, [3]int{end, addNode(parent, 0, index, 0.5), addNode(parent, 0, index, 1)}})
			end = len(l.parents) - 1
		}
	}
	totals := make([]float64, to-from)
	for unevaluated := first; len(l.panels) > 0; unevaluated = len(l.parents) {
		quarter := len(l.parents)
		for _, p := range l.panels {
			addNode(int(l.parents[p.nodes[0]]), p.depth, p.index, 0.25)
			addNode(int(l.parents[p.nodes[0]]), p.depth, p.index, 0.75)
		}
		if err := q.evaluateNodes(depth+1, unevaluated); err != nil {
			return err
		}
		l.pending = l.pending[:0]
		for j, p := range l.panels {
			halves := [2]panel{
				{p.depth + 1, 2 * p.index, [3]int{p.nodes[0], quarter + 2*j, p.nodes[1]}},
				{p.depth + 1, 2*p.index + 1, [3]int{p.nodes[1], quarter + 2*j + 1, p.nodes[2]}},
			}
			if p.depth < maxPanelDepth && l.estimateError(s.Distribution, p, quarter+2*j) > q.settings.Tolerance {
				l.pending = append(l.pending, halves[:]...)
				continue
			}
			for _, half := range halves {
				for node, weight := range getPanelWeights(s.Distribution, half.depth, half.index) {
					l.weights[half.nodes[node]] += weight
					totals[int(l.parents[p.nodes[0]])-from] += weight
				}
			}
		}
		l.panels, l.pending = l.pending, l.panels
	}
	for node := first; node < len(l.parents); node++ {
		l.weights[node] /= totals[int(l.parents[node])-from]
	}
	return nil
}

// estimateError returns the error of a panel's halves, whose middles are the nodes quarter and quarter + 1. At a kink
// that is a quarter of the panel's own. It is NaN where a constraint is broken.
func (l *level) estimateError(d sim.Distribution, p panel, quarter int) float64 {
	start, middle, end := l.means[p.nodes[0]], l.means[p.nodes[1]], l.means[p.nodes[2]]
	deviation := math.Abs(l.means[quarter]-(3*start+6*middle-end)/8) + math.Abs(l.means[quarter+1]-(3*end+6*middle-start)/8)
	weights := getPanelWeights(d, p.depth, p.index)
	return (weights[0] + weights[1] + weights[2]) * deviation / 8
}

// evaluateLeaves computes the outcomes of consecutive leaves.
func (q *quadrature) evaluateLeaves(from, to int) error {
	b, last := q.scratch, len(q.rules)
	q.shocks.Resize(to - from)
	for leaf := from; leaf < to; leaf++ {
		node := int32(leaf)
		for depth := last; depth > 0; depth-- {
			q.shocks[depth-1][leaf-from], node = q.levels[depth].shocks[node], q.levels[depth].parents[node]
		}
		q.origins = append(q.origins, q.levels[0].parents[node])
	}
	b.Gather(q.start, q.origins[from:to])
	if err := q.integrator.ApplyMap(b, q.shocks); err != nil {
		return err
	}
	for i, column := range b.X {
		q.next[i] = append(q.next[i], column...)
	}
	q.rewards, q.discounts = append(q.rewards, b.Return...), append(q.discounts, b.Discount...)
	q.statuses = append(q.statuses, b.Status...)
	for j := range b.Len() {
		q.excesses = append(q.excesses, q.integrator.GetEdgeExcess(j))
	}
	if !q.hasAdaptive {
		return nil
	}
	means := q.levels[last].means[from:to]
	q.settings.Value(b.X, means)
	for j, reward := range b.Return {
		if means[j] = reward + b.Discount[j]*means[j]; math.IsInf(means[j], 0) {
			means[j] = math.NaN()
		}
	}
	return nil
}

// writeRows adds the leaves to the rows, with the product of the weights above each as its probability.
func (q *quadrature) writeRows() {
	for depth := 1; depth < len(q.levels); depth++ {
		for node, parent := range q.levels[depth].parents {
			q.levels[depth].weights[node] *= q.levels[depth-1].weights[parent]
		}
	}
	r := &q.rows
	for leaf, probability := range q.levels[len(q.rules)].weights {
		origin := int(q.origins[leaf])
		if math.IsInf(q.rewards[leaf], -1) {
			r.addViolation(origin, q.excesses[leaf])
			continue
		}
		r.Reward[origin] += probability * q.rewards[leaf]
		r.Duration[origin] = 1
		if q.discounts[leaf] > 0 {
			r.addSuccessor(origin, probability, q.discounts[leaf], q.next, leaf)
		} else {
			r.addEnding(origin, probability, q.statuses[leaf])
		}
	}
}
