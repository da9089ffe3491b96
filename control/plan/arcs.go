package plan

import (
	"context"
	"math"
	"slices"

	"bellmesh/internal/vec"
	"bellmesh/sim"
)

// Limits on the size and the work of one optimization.
const (
	maxArcs     = 40
	maxArcSteps = 600
	// In linearizations, from a run and from a neighboring optimum.
	maxColdEvaluations, maxWarmEvaluations = 150, 48
)

// arcOptimizer is the [optimizer] for discrete controls. It optimizes the durations of a sequence of arcs, each with
// one action, and changes the sequence: arcs that vanish are removed, and arcs of zero duration are inserted where
// Pontryagin's principle fails (Egerstedt, Wardi and Axelsson, 2006). A singular arc or a boundary arc that no action
// follows is approximated by ever more switches, for as long as those pay.
type arcOptimizer struct {
	planner       *Planner
	model         *sim.Model
	dim           int
	costSign      float64 // converts a payoff to a cost
	inverseWidths state
	nonZeros      [][2]int // the outputs and states of the dynamics' Jacobian that are not always 0
	maxStep       float64
	shooter       *shooter
	replayer      *replayer

	// The problem being solved.
	status               sim.Status
	ending               *sim.Ending // nil if it is truncated
	exitFace             int
	finalTime            float64 // if that is fixed
	endsOutsideObstacles bool
	timeScale, costScale float64
	tolerance            float64 // on the cost
	maxNonlinearity      float64 // of a step; see shooter
	// marginFactor widens all margins, and extraFinalMargin those of the ending.
	marginFactor, extraFinalMargin float64
	maxMove                        float64 // of a node in the next step; see maxNodeMove

	current, trial, corrected       *arcIterate
	multipliers, bestMultipliers    []multiplier
	best                            arcGrid
	step, correction                sqpStep
	evaluationCount, maxEvaluations int

	// Buffers.
	program                  quadraticProgram
	batch, x, u              sim.Batch
	h, changes               []float64
	weights, stage, triangle sim.Batch
	point, pointOutputs      sim.Batch
	pathOutputs              [2]sim.Batch
	tangents                 []state
	insertions               []insertion
}

// arcSolution is what an optimized trajectory keeps for a warm start.
type arcSolution struct {
	actions     []int
	multipliers []multiplier
}

func newArcOptimizer(p *Planner) *arcOptimizer {
	m := p.Model
	o := &arcOptimizer{
		planner: p, model: m, dim: m.Dim(), costSign: -m.Sense.Sign(), maxStep: m.Scales.MinCrossingTime / 8,
		shooter: newShooter(m), replayer: newReplayer(p), point: sim.NewBatch(m.Dim()+len(m.Controls), 1),
		current: &arcIterate{}, trial: &arcIterate{}, corrected: &arcIterate{},
	}
	if m.Discount > 0 {
		o.maxStep = min(o.maxStep, 0.3/m.Discount)
	}
	for i, s := range m.States {
		o.inverseWidths[i] = 1 / s.Range.Width()
		for output := range o.dim + 1 {
			if o.shooter.dynamics.DependsOn(output, i) {
				o.nonZeros = append(o.nonZeros, [2]int{output, i})
			}
		}
	}
	return o
}

func (o *arcOptimizer) optimize(ctx context.Context, guess *Trajectory, start []float64) *Trajectory {
	if !o.load(guess, start) {
		return nil
	}
	returnScale := o.planner.computeReturnScale(guess.Return)
	o.tolerance = optimalityTolerance * returnScale
	estimatedError, ok := o.optimizeSequence(ctx, returnScale)
	if !ok {
		return nil
	}
	o.current.grid, o.best = o.best, o.current.grid
	o.multipliers, o.bestMultipliers = o.bestMultipliers, o.multipliers
	// The replay interpolates differently, so a trajectory that grazes a constraint may need wider margins.
	for ; o.marginFactor < 1000 && o.linearize(o.current) && o.restoreFeasibility(); o.marginFactor *= 8 {
		o.computeCostates(o.current)
		if t := o.verify(o.newTrajectory(estimatedError)); t != nil {
			return t
		}
	}
	return nil
}

// optimizeSequence alternates between optimizing the durations and inserting arcs. It leaves the best grid
// in o.best, and returns the estimated error of its cost, or false if there is none.
func (o *arcOptimizer) optimizeSequence(ctx context.Context, returnScale float64) (estimatedError float64, ok bool) {
	bestCost, violation := math.Inf(1), math.Inf(1)
	for isRefined := false; ctx.Err() == nil; {
		result := o.solveDurations()
		it := o.current
		if result == sqpFailed || result == sqpInfeasible && (ok || it.violation > 0.7*violation) {
			break
		}
		o.computeCostates(it)
		if result == sqpInfeasible {
			violation = it.violation
			if !o.insertArcs(0) {
				break
			}
			continue
		}
		integrationError := o.estimateIntegrationError(it)
		improvement := bestCost - (it.cost + o.step.costChange)
		needsRefinement := !isRefined && integrationError > maxIntegrationError*returnScale
		if improvement > 0 {
			estimatedError = integrationError + 10*o.tolerance
			if ok { // further arcs gain less than the last ones did
				estimatedError += improvement
			}
			bestCost, ok = it.cost+o.step.costChange, true
			o.applyStep(it, o.step.change, o.corrected)
			o.best, o.corrected.grid = o.corrected.grid, o.best
			o.bestMultipliers = append(o.bestMultipliers[:0], o.multipliers...)
		}
		if result == sqpUnfinished {
			estimatedError += 4 * math.Abs(o.step.decrease)
			break
		} else if needsRefinement {
			isRefined = true
			o.maxNonlinearity /= 4
			bestCost += 2 * integrationError
		} else if improvement < minImprovement*returnScale {
			break
		} else if !o.insertArcs(10 * minImprovement * returnScale) {
			estimatedError = integrationError + 10*o.tolerance
			break
		}
	}
	return estimatedError, ok
}

// Relative to the scale of the return.
const (
	optimalityTolerance = 5e-6
	maxIntegrationError = 3e-4
	minImprovement      = 1e-4 // from the arcs that were inserted last
)

// load sets the problem and the current iterate from a guess, and reports whether that can be optimized.
func (o *arcOptimizer) load(guess *Trajectory, start []float64) bool {
	m := o.model
	outcome, _ := m.GetOutcome(guess.Status)
	if outcome == sim.Infeasible || !(guess.Duration() > 0) {
		return false
	}
	o.status, o.ending = guess.Status, m.GetEnding(guess.Status)
	o.endsOutsideObstacles = outcome != sim.Obstacle
	o.timeScale, o.finalTime = guess.Duration(), guess.Duration()
	o.maxNonlinearity = 0.04
	o.marginFactor, o.extraFinalMargin = 1, 0
	o.evaluationCount = 0
	it := o.current
	if guess.arcs == nil {
		it.grid = newArcGrid(m, guess, o.maxStep/3)
		o.multipliers = o.multipliers[:0]
		o.maxEvaluations = maxColdEvaluations
	} else {
		it.grid = vec.ResizeZeroed(it.grid, len(guess.Durations)+1)
		for k := range it.grid {
			guess.States.Point(k, it.grid[k].start[:0])
		}
		for k, action := range guess.arcs.actions {
			it.grid[k].action, it.grid[k].duration = action, guess.Durations[k]
		}
		o.multipliers = append(o.multipliers[:0], guess.arcs.multipliers...)
		o.maxEvaluations = maxWarmEvaluations
	}
	if len(it.grid) > maxArcSteps || it.grid.countArcs() > maxArcs {
		return false
	}
	copy(it.grid[0].start[:], start)
	switch o.status {
	case sim.AtHorizon:
		o.finalTime = m.RemainingTime(sim.BatchOf(start), 0)
	case sim.AtExit:
		o.exitFace = findExitFace(m, it.grid[it.grid.stepCount()].start[:])
	}
	if !o.linearize(it) {
		return false
	}
	o.costScale = max(o.timeScale*max(slices.Max(it.gradient), -slices.Min(it.gradient)), 1e-3*o.planner.computeReturnScale(guess.Return), 1e-100)
	return true
}

// findExitFace returns the exit face that is nearest to x, as 2·axis + side.
func findExitFace(m *sim.Model, x []float64) (nearest int) {
	least := math.Inf(1)
	for face := range 2 * m.Dim() {
		s := &m.States[face/2]
		if distance := math.Abs(x[face/2]-getFacePosition(m, face)) / s.Range.Width(); s.Edges[face%2] == sim.Exit && distance < least {
			nearest, least = face, distance
		}
	}
	return nearest
}

// newTrajectory returns the current iterate, whose costates must be set, without its empty arcs.
func (o *arcOptimizer) newTrajectory(estimatedError float64) *Trajectory {
	m, it := o.model, o.current
	g := append(o.corrected.grid[:0], it.grid...).removeShortArcs(0)
	o.corrected.grid = g
	n := g.stepCount()
	t := &Trajectory{
		States: sim.NewBatch(o.dim, n+1), Controls: sim.NewBatch(len(m.Controls), n), Durations: make([]float64, n), Gradient: make([]float64, o.dim),
		Status: o.status, Return: o.costSign * it.cost, Error: estimatedError,
		arcs: &arcSolution{make([]int, n), slices.Clone(o.multipliers)},
	}
	for k, step := range g {
		t.States.Set(k, step.start[:])
		if k < n {
			t.Controls.Set(k, m.Actions[step.action])
			t.Durations[k], t.arcs.actions[k] = step.duration, step.action
		}
	}
	addScaled(t.Gradient, o.costSign, it.costates[0][:])
	if axis := m.TimeAxis(); o.status == sim.AtHorizon { // a later start leaves less time
		t.Gradient[axis] += o.costSign * (it.costates[len(it.steps)][o.dim] - it.finalGradient[o.dim])
	}
	// An arc that is shorter than the accuracy of the durations does not count as the first.
	first := 0
	for next := g.findArcEnd(0); next < n && g.sumDurations(0, next) < 2e-3*o.timeScale; next = g.findArcEnd(next) {
		first = next
	}
	t.FirstControl = m.Actions[o.breakTie(it, g[first].action)]
	// Arcs steer along a clamped edge, where the true control may push against it. The mesh knows which.
	if o.touchesClampEarly(it) {
		x, _ := o.loadPoint(&g[0].start, 0)
		if u := sim.NewBatch(len(m.Controls), 1); o.planner.Policy(x, u) == nil {
			t.FirstControl = u.Point(0, nil)
		}
	}
	return t
}

// verify replays a trajectory, and returns it with the replay's return, or nil if the replay disagrees.
func (o *arcOptimizer) verify(t *Trajectory) *Trajectory {
	status, replayed := o.replayer.replay(t)
	if status != t.Status || math.IsInf(replayed, 0) {
		return nil
	}
	t.Error += math.Abs(replayed - t.Return) // for a truncated trajectory, that is the whole value of its last state
	t.Return = replayed
	return t
}
