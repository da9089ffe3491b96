package plan

import (
	"context"
	"math"

	"bellmesh/sim"
)

// maxRunSteps is the number of periods up to which a run has a step for each. Longer runs hold a control for several.
const maxRunSteps = 1500

// searchContinuous is [Planner.Search] for continuous controls, given the policy's run.
func (p *Planner) searchContinuous(ctx context.Context, policyRun *sim.Run, effort Effort) (*sim.Run, error) {
	o := p.acquireOptimizer().(*continuousOptimizer)
	defer p.optimizers.Put(o)
	start := policyRun.States[0]
	if effort == PreviewEffort {
		for _, guess := range [...]*sim.Run{p.WarmStart, policyRun} {
			if run := o.previewRun(ctx, guess, start); run != nil && (guess == policyRun || p.isBetter(run, policyRun)) {
				return o.chooseRun(run, policyRun), nil
			}
		}
	}
	switching := newSwitchingOptimizer(p, policyRun)
	searchRun, err := p.replanRun(ctx, policyRun, effort, switching)
	if err == nil {
		searchRun, err = switching.improveRun(ctx, searchRun, effort)
	}
	if err != nil {
		return nil, err
	}
	if effort == PreviewEffort {
		return o.chooseRun(o.previewRun(ctx, searchRun, start), searchRun), ctx.Err()
	}
	optima, err := p.optimizeRuns(ctx, o, policyRun, searchRun, effort)
	if err != nil || len(optima) == 0 {
		return searchRun, err
	}
	run := o.chooseRun(o.realize(ctx, optima[0]), policyRun)
	// Between runs that time out, a small advantage of the search's staircase is the value function's error at its end.
	const minAdvantage = 0.002
	advantage := p.Model.Sense.Sign() * (p.completeReturn(searchRun) - p.completeReturn(run))
	if run.Outcome == sim.Timeout && searchRun.Outcome == sim.Timeout && advantage < minAdvantage*p.computeReturnScale(run.Return) {
		return run, ctx.Err()
	}
	return o.chooseRun(run, searchRun), ctx.Err()
}

// chooseRun returns the better of an optimized run, which may be nil, and another. Where they differ
// by less than the optimizer's tolerance, it avoids one that chatters.
func (o *continuousOptimizer) chooseRun(optimized, other *sim.Run) *sim.Run {
	const minChatterSwitches = 8
	m := o.original
	if optimized == nil {
		return other
	}
	isTie := optimized.Outcome == other.Outcome && math.Abs(optimized.Return-other.Return) <= returnTolerance*o.costScale
	if o.planner.isBetter(optimized, other) || isTie && m.CountSwitches(other) >= m.CountSwitches(optimized)+minChatterSwitches {
		return optimized
	}
	return other
}

// previewRun optimizes a run, moved to a start, on one coarse grid. It returns nil if that fails, or if run is nil.
func (o *continuousOptimizer) previewRun(ctx context.Context, run *sim.Run, start []float64) *sim.Run {
	if run == nil || len(run.States[0]) != len(start) {
		return nil
	}
	guess := o.planner.newGuess(run)
	guess.States.Set(0, start)
	if !o.canOptimize(guess, start) {
		return nil
	}
	grid := o.includeBreakpoints(o.newInitialGrid(guess, start), guess, start)
	return o.optimizeRun(ctx, guess, nil, grid, 1)
}

// realize returns a run that follows an optimum with controls held for whole periods, or nil if it finds none.
func (o *continuousOptimizer) realize(ctx context.Context, optimum *Trajectory) *sim.Run {
	solution := optimum.solution
	if solution == nil {
		return nil
	}
	grid := accumulateDurations(solution.trajectory.Durations)
	return o.optimizeRun(ctx, solution.trajectory, solution, grid, maxRunSteps)
}

// optimizeRun optimizes a guess on a grid that it rounds to periods and refines to about stepCount steps, and simulates the result.
func (o *continuousOptimizer) optimizeRun(ctx context.Context, guess *Trajectory, solution *shootingSolution, grid timeGrid, stepCount int) *sim.Run {
	const maxAttempts, maxIterations = 3, 80
	m := o.original
	start := guess.States.Point(0, nil)
	o.clearance, o.minTimeScale = minClearance, minTimeScale
	o.setProjected(solution != nil && solution.isProjected || solution == nil && reachesClamp(m, guess))
	for range maxAttempts {
		barrier := warmBarrier
		if solution == nil {
			barrier = coldBarrier
		}
		periods := o.roundToPeriods(grid, guess.Status, stepCount)
		o.load(guess, solution, start, periods, freeLastStep)
		ok := o.minimize(ctx, barrier, maxIterations)
		if !ok {
			return nil
		}
		run, err := m.Simulate(ctx, start, o.newTrackingPolicy(periods))
		if err != nil {
			return nil
		}
		if o.planner.getStatus(run) == guess.Status && (guess.Status == sim.Active || run.Duration() < periods.getEnd()+maxTimeScale*o.steps[len(o.steps)-1].duration) {
			return run
		}
		solution = o.saveSolution()
		guess = solution.trajectory
		grid = accumulateDurations(guess.Durations)
		o.clearance *= 20
	}
	return nil
}

// roundToPeriods returns a grid whose inner nodes are multiples of the period, with long steps split into about stepCount in all.
func (o *continuousOptimizer) roundToPeriods(grid timeGrid, status sim.Status, stepCount int) timeGrid {
	m := o.model
	end := grid.getEnd()
	lastNode := math.Ceil(end/m.Period-1e-6) - 1
	splitEnd := lastNode // steps beyond the time limit are never simulated
	switch status {
	case sim.Active:
		splitEnd = min(lastNode, float64(m.MaxPeriods()))
	case sim.AtHorizon:
	default: // the free last step needs room to shrink
		lastNode--
	}
	stride := math.Ceil(splitEnd / float64(stepCount))
	rounded := timeGrid{0}
	previous := 0.0
	for _, time := range grid[1:] {
		node := min(math.Round(time/m.Period), lastNode)
		for previous < node {
			previous += stride
			if previous > node || previous > splitEnd {
				previous = node
			}
			rounded = append(rounded, previous*m.Period)
		}
	}
	return append(rounded, end)
}

// newTrackingPolicy returns the policy that applies the solved transcription's controls, corrected by the Riccati
// recursion's feedback at the start of each step. Where it has no end, the planner's policy takes over from it.
func (o *continuousOptimizer) newTrackingPolicy(grid timeGrid) sim.Policy {
	m := o.model
	period, step := -1, -1
	var controls []float64
	return func(x, u sim.Batch) error {
		period++
		time := (float64(period) + 0.5) * m.Period
		if o.status == sim.Active && time > grid.getEnd()/horizonFactor {
			return o.planner.Policy(x, u)
		}
		if k := grid.findStep(time); k != step {
			step = k
			controls = o.computeFeedback(k, x.Point(0, nil), controls)
		}
		u.Set(0, controls)
		return nil
	}
}
