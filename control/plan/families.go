package plan

import (
	"cmp"
	"context"
	"math"
	"slices"

	"bellmesh/internal/vec"
	"bellmesh/sim"
)

const (
	maxFamilies = 3
	// Two trajectories are of different families if they are this far apart at some time, as a fraction of a range.
	familyDistance = 0.12
	// maxFamilyLoss is how far a family's score may be below the best one, relative to the return scale.
	maxFamilyLoss = 0.08
	// A trajectory that passes within nearMissDistance of a goal is a guess for reaching it. See goalMetric.
	// Its score is reduced by nearMissPrice return scales per unit of distance.
	nearMissDistance, nearMissPrice = 0.04, 3.0

	familyLevels, familyChildren = 20, 120
	wideBeamFactor               = 8
)

// goalMetric measures the distance to a goal: the largest violation of its constraints, each relative to its variation over the box.
type goalMetric struct {
	status      sim.Status
	constraints sim.Constraints
	payoff      sim.SmoothFunction
	weights     []float64
	outputs     sim.Batch
}

func newGoalMetrics(m *sim.Model) (metrics []*goalMetric) {
	const sampleCount = 64
	x, u := sim.SampleKronecker(m.Box(), sampleCount), sim.NewBatch(len(m.Controls), sampleCount)
	for r, region := range m.Regions {
		status := sim.InRegion + sim.Status(r)
		if ending := m.GetEnding(status); region.Outcome == sim.Goal && ending != nil {
			g := &goalMetric{status: status, constraints: ending.Constraints, payoff: ending.Payoff, outputs: sim.NewBatch(ending.Constraints.OutputCount(), sampleCount)}
			g.constraints.Evaluate(x, u, g.outputs)
			for _, column := range g.outputs {
				g.weights = append(g.weights, 1/max(slices.Max(column)-slices.Min(column), 1e-100))
			}
			metrics = append(metrics, g)
		}
	}
	return metrics
}

// measureDistances returns the distance of each point, in the memory of out.
func (g *goalMetric) measureDistances(x, u sim.Batch, out []float64) []float64 {
	g.outputs = resizeBatch(g.outputs, len(g.outputs), x.Len())
	g.constraints.Evaluate(x, u, g.outputs)
	out = vec.ResizeZeroed(out, x.Len())
	for output, column := range g.outputs {
		for k, value := range column {
			if output < g.constraints.EqualityCount {
				value = -math.Abs(value)
			}
			out[k] = max(out[k], -value*g.weights[output])
		}
	}
	return out
}

// familyFinder records a beam search, and proposes guesses that differ from each other.
type familyFinder struct {
	planner     *Planner
	beam        *beamSearch
	goalMetrics []*goalMetric

	returnScale float64
	states      []state // per node of the beam's history
	candidates  []candidate
	nearestMiss candidate
	distances   []float64
	payoffs     sim.Batch
}

// candidate is the last step of a trajectory of the beam.
type candidate struct {
	link
	end             state
	status          sim.Status
	duration, score float64
	distance        float64 // from the goal that status names
}

func countFamilyChildren(m *sim.Model, width int) int {
	return max(width*familyChildren, 8*len(m.Actions))
}

func newFamilyFinder(p *Planner) *familyFinder {
	f := &familyFinder{planner: p, beam: newBeamSearch(p, countFamilyChildren(p.Model, wideBeamFactor)/2), goalMetrics: newGoalMetrics(p.Model)}
	f.beam.observer = f
	return f
}

func (f *familyFinder) newCandidate(t *sim.TrajectoryBatch, k int, edge link, score float64) candidate {
	c := candidate{link: edge, status: t.Status[k], duration: t.Time[k], score: score}
	t.X.Point(k, c.end[:0])
	return c
}

func (f *familyFinder) observeLeaf(t *sim.TrajectoryBatch, k int, edge link, score float64) {
	if score > f.beam.ended.score-maxFamilyLoss*f.returnScale && score > -1e29 {
		f.candidates = append(f.candidates, f.newCandidate(t, k, edge, score))
	}
}

func (f *familyFinder) observeLevel(kept []int32) {
	b := f.beam
	for k := range kept {
		f.states = append(f.states, state{})
		b.nodes.X.Point(k, f.states[len(f.states)-1][:0])
	}
	for _, metric := range f.goalMetrics {
		f.distances = metric.measureDistances(b.nodes.X, b.nodes.U, f.distances)
		if slices.Min(f.distances) >= max(nearMissDistance, f.nearestMiss.distance) {
			continue
		}
		f.payoffs = resizeBatch(f.payoffs, 1, len(kept))
		metric.payoff.Evaluate(b.nodes.X, b.nodes.U, f.payoffs)
		for k, distance := range f.distances {
			if distance < max(nearMissDistance, f.nearestMiss.distance) {
				// The mesh is pessimistic about a pass through a goal, so this scores as if it ended there.
				score := b.nodes.Return[k] + b.nodes.Discount[k]*b.model.Sense.Sign()*f.payoffs[0][k]
				c := f.newCandidate(b.nodes, k, b.links[kept[k]], score-nearMissPrice*distance*f.returnScale)
				c.status, c.distance = metric.status, distance
				if distance < f.nearestMiss.distance {
					f.nearestMiss = c
				}
				if distance < nearMissDistance {
					f.candidates = append(f.candidates, c)
				}
			}
		}
	}
}

// findGuesses returns the best trajectory of each family, best first. The policy's run is one of the candidates.
func (f *familyFinder) findGuesses(ctx context.Context, policyRun *sim.Run, width int) ([]*Trajectory, error) {
	p, m := f.planner, f.planner.Model
	start, policyGuess := policyRun.States[0], p.newGuess(policyRun)
	f.returnScale = p.computeReturnScale(policyGuess.Return)
	f.states, f.candidates, f.nearestMiss = f.states[:0], f.candidates[:0], candidate{distance: math.Inf(1)}
	holdPeriods, lastPeriod := p.computeNaturalHold(policyRun), m.MaxPeriods()
	if policyRun.Outcome == sim.Goal || policyRun.Outcome == sim.Horizon {
		holdPeriods = max(1, min(policyRun.PeriodCount()/familyLevels, 2*holdPeriods), policyRun.PeriodCount()/(4*familyLevels))
		lastPeriod = 2*policyRun.PeriodCount() + 2
	}
	children := countFamilyChildren(m, width)
	pass := beamPass{holdPeriods: holdPeriods, lastPeriod: lastPeriod, children: children, maxChildren: 2 * familyLevels * children}
	if _, err := f.beam.search(ctx, start, pass); err != nil {
		return nil, err
	}
	slices.SortStableFunc(f.candidates, func(a, b candidate) int { return cmp.Compare(b.score, a.score) })
	var guesses []*Trajectory
	addGuess := func(guess *Trajectory) {
		if len(guesses) < maxFamilies && !slices.ContainsFunc(guesses, func(other *Trajectory) bool { return areOneFamily(m, guess, other) }) {
			guesses = append(guesses, guess)
		}
	}
	minScore := max(m.Sense.Sign()*policyGuess.Return, f.beam.ended.score) - maxFamilyLoss*f.returnScale
	for _, c := range f.candidates[:min(len(f.candidates), 24)] {
		if c.score > minScore {
			addGuess(f.newGuess(c, start, holdPeriods))
		}
	}
	// Near misses may all be infeasible, so a trajectory that has ended follows them.
	if i := slices.IndexFunc(f.candidates, func(c candidate) bool { return c.distance == 0 }); i >= 0 && f.candidates[i].score > m.Sense.Sign()*policyGuess.Return {
		guesses = append(guesses, f.newGuess(f.candidates[i], start, holdPeriods))
	}
	guesses = append(guesses, policyGuess)
	if miss := f.nearestMiss; miss.distance < math.Inf(1) && !slices.ContainsFunc(guesses, func(t *Trajectory) bool { return t.Status == miss.status }) {
		guesses = append(guesses, f.newGuess(miss, start, holdPeriods))
	}
	return guesses, nil
}

func (f *familyFinder) newGuess(c candidate, start []float64, holdPeriods int) *Trajectory {
	m := f.planner.Model
	n := 1
	for node := c.parent; node >= 0; node = f.beam.history[node].parent {
		n++
	}
	hold := float64(holdPeriods) * m.Period
	t := &Trajectory{
		States: sim.NewBatch(m.Dim(), n+1), Controls: sim.NewBatch(len(m.Controls), n), Durations: slices.Repeat([]float64{hold}, n),
		Status: c.status, Return: m.Sense.Sign() * c.score, FirstControl: make([]float64, len(m.Controls)),
	}
	t.Durations[n-1] = max(0, c.duration-float64(n-1)*hold)
	t.States.Set(0, start)
	t.States.Set(n, c.end[:])
	for k, edge := n-1, c.link; ; k, edge = k-1, f.beam.history[edge.parent] {
		t.Controls.Set(k, m.Actions[edge.action])
		if k == 0 {
			copy(t.FirstControl, m.Actions[edge.action])
			return t
		}
		t.States.Set(k, f.states[edge.parent][:])
	}
}

// areOneFamily reports whether two trajectories with steps of equal length end alike, and stay close at equal fractions of their durations.
func areOneFamily(m *sim.Model, a, b *Trajectory) bool {
	const sampleCount = 8
	var x, y state
	for sample := 1; sample < sampleCount; sample++ {
		index := func(t *Trajectory) int { return (len(t.Durations)*sample + sampleCount/2) / sampleCount }
		if measureStateDistance(m, a.States.Point(index(a), x[:0]), b.States.Point(index(b), y[:0])) > familyDistance {
			return false
		}
	}
	return a.Status == b.Status
}
