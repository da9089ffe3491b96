package adaptive

import (
	"math"
	"math/rand/v2"
	"slices"

	"bellmesh/control/mdp"
	"bellmesh/control/scheme"
	"bellmesh/sim"
)

const (
	walkCount    = 48
	maxWalkSteps = 3000
	// A row with a discount factor below minContinuation ends a walk.
	minContinuation = 0.01
)

// attractorFinder locates the attractor on successive meshes.
type attractorFinder struct {
	// ends are those of the last mesh's walks. A diffusion's steps on a fine mesh are so short that its walks must continue from there to arrive.
	ends [][]float64
}

// find returns a box around most of the states where the policy's chain ends or stays, or nil if no start has a
// finite value. Walks that end count
// only if they end nearly as well as the best, so that states which cannot avoid a costly exit do not hide a goal.
func (f *attractorFinder) find(v *scheme.ValueFunction, m *mdp.MDP, policy []mdp.Action) sim.Box {
	w := newWalker(v, m, policy)
	starts := listWalkStarts(v.Model)
	if v.Model.Noise != nil && !v.Model.HasFiniteHorizon() && w.stepCount == maxWalkSteps && len(f.ends) > 0 {
		starts = f.ends
	}
	ends := w.sampleEnds(starts)
	f.ends = w.listPositions(ends)
	if len(ends) == 0 {
		return nil
	}
	if staying := slices.DeleteFunc(slices.Clone(ends), w.isTerminal); v.Model.Noise != nil && 2*len(staying) > len(ends) {
		ends = staying // the few starts beside an exit say nothing about a well
	}
	best, worst := float32(math.Inf(-1)), float32(math.Inf(1))
	for _, end := range ends {
		best, worst = max(best, v.Values[end]), min(worst, v.Values[end])
	}
	ends = slices.DeleteFunc(ends, func(end int32) bool { return w.isTerminal(end) && v.Values[end] < (best+worst)/2 })
	x := sim.BatchOf(w.listPositions(ends)...)
	box := make(sim.Box, len(x))
	for i, column := range x {
		slices.Sort(column)
		outlierCount := len(column) / 10
		box[i] = sim.Interval{Lo: column[outlierCount], Hi: column[len(column)-1-outlierCount]}
	}
	return box
}

// hasEndlessWalk reports whether a sampled walk of the policy's chain does not end.
func hasEndlessWalk(v *scheme.ValueFunction, m *mdp.MDP, policy []mdp.Action) bool {
	w := newWalker(v, m, policy)
	return slices.ContainsFunc(w.sampleEnds(listWalkStarts(v.Model)), func(end int32) bool { return !w.isTerminal(end) })
}

// walker samples paths of a policy's chain, without its discount.
type walker struct {
	v         *scheme.ValueFunction
	mdp       *mdp.MDP
	policy    []mdp.Action
	random    *rand.Rand
	stepCount int
}

func newWalker(v *scheme.ValueFunction, m *mdp.MDP, policy []mdp.Action) *walker {
	verticesPerAxis := math.Pow(float64(m.StateCount), 1/float64(v.Model.Dim()))
	return &walker{v, m, policy, rand.New(rand.NewPCG(1, 1)), min(maxWalkSteps, int(16*verticesPerAxis))}
}

// listWalkStarts returns a sample of the usual box, and the listed starts.
func listWalkStarts(m *sim.Model) [][]float64 {
	return append(sim.SampleKronecker(m.UsualBox(), walkCount).Points(), m.Starts...)
}

func (w *walker) listPositions(vertices []int32) [][]float64 {
	points := make([][]float64, len(vertices))
	for k, vertex := range vertices {
		points[k] = make([]float64, w.v.Model.Dim())
		w.v.Space.Position(int(vertex), points[k])
	}
	return points
}

// sampleEnds returns the last vertices of the walks from those of the starts that have finite values.
func (w *walker) sampleEnds(starts [][]float64) (ends []int32) {
	for _, vertex := range w.v.FindNearestVertices(starts) {
		if end := w.walk(vertex); w.hasFiniteValue(vertex) && w.hasFiniteValue(end) {
			ends = append(ends, end)
		}
	}
	return ends
}

func (w *walker) hasFiniteValue(vertex int32) bool {
	return w.v.IsFeasible(vertex) && w.policy[vertex] != mdp.StopAction && !w.v.IsStopped(float64(w.v.Values[vertex]))
}

// getRow returns the successors and weights of the policy's row at a vertex, and the weights' sum.
func (w *walker) getRow(vertex int32) (next []int32, weights []float32, total float32) {
	if w.policy[vertex] == mdp.StopAction {
		return nil, nil, 0
	}
	rows := w.mdp.Rows(int(vertex), int(vertex)+1)
	next, weights = rows.Entries(int(w.policy[vertex]))
	for _, weight := range weights {
		total += weight
	}
	return next, weights, total
}

func (w *walker) isTerminal(vertex int32) bool {
	_, _, total := w.getRow(vertex)
	return total < minContinuation
}

// walk returns the last vertex of a path. One that reaches the horizon starts again from the same state, a few times,
// since runs from a wide box may need longer than the horizon to arrive.
func (w *walker) walk(vertex int32) int32 {
	m := w.v.Model
	restartCount := 0
	for range w.stepCount {
		next, weights, total := w.getRow(vertex)
		if total < minContinuation {
			if !m.HasFiniteHorizon() || restartCount == 8 {
				break
			}
			point := make([]float64, m.Dim())
			w.v.Space.Position(int(vertex), point)
			point[m.TimeAxis()] = m.States[m.TimeAxis()].Range.Lo
			vertex = w.v.FindNearestVertices([][]float64{point})[0]
			restartCount++
			continue
		}
		threshold := w.random.Float32() * total
		for j, weight := range weights {
			if weight > 0 && threshold >= 0 {
				vertex = next[j]
				threshold -= weight
			}
		}
	}
	return vertex
}
