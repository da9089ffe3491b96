package adaptive

import (
	"context"
	"math"
	"slices"

	"bellmesh/control/criteria"
	"bellmesh/control/mdp"
	"bellmesh/control/scheme"
	"bellmesh/internal/vec"
	"bellmesh/meshes"
	"bellmesh/sim"
)

// Residuals, relative to the value's scale, at which an MDP counts as solved.
const (
	finalTolerance = 1e-5
	roughTolerance = 1e-3 // enough to choose what to refine
)

// bellmanEquation is the discretized equation with its solver. It keeps its memory from one iteration to the next.
type bellmanEquation struct {
	*scheme.Discretization
	discretizer *scheme.Discretizer
	solver      mdp.Solver
	gameSolver  mdp.GameSolver
	rewardScale float32 // the largest magnitude of a vertex's best reward; 0 until measured
	workers     int

	// stoppingValue is that of the problem. The MDP's is higher while the exit bound is active.
	stoppingValue  float32
	exitBound      sim.ExitBound
	loweringFactor float32     // by which stoppingValue has been multiplied; 0 once that has proved useless
	hasFreeCycles  bool        // a solve has ended on one; see mayHaveFreeCycles
	prefersNewton  bool        // with a discount
	restPoints     [][]float64 // see findRestPoints

	calibration     *scheme.Calibration // for the next assembly; nil before the first
	measuredSpace   meshes.Space        // the last one on which the attractor was found
	attractorFinder attractorFinder
}

func newBellmanEquation(d *scheme.Discretizer, workers int) *bellmanEquation {
	e := &bellmanEquation{Discretization: d.NewDiscretization(), discretizer: d, workers: workers, loweringFactor: 1}
	e.stoppingValue = e.StoppingValue
	if d.Model.Noise != nil || d.Model.HasSmallDiscount() || len(d.Model.Features()) > 0 {
		e.Decays = []float32{}
	}
	return e
}

// solveAssembled returns the solution of the assembled MDP, starting from initialValues, which it does not change, or from nil.
func (e *bellmanEquation) solveAssembled(ctx context.Context, initialValues []float32, isFinal bool) (*scheme.ValueFunction, mdp.Result, error) {
	isColdStart := initialValues == nil
	values := slices.Clone(initialValues)
	if e.rewardScale == 0 {
		e.measureRewards()
	}
	e.updateStoppingValue(values)
	if isColdStart {
		values = slices.Repeat([]float32{e.getColdStartValue()}, e.StateCount)
	}
	v := e.NewValueFunction(values)
	tolerance := roughTolerance
	if isFinal {
		tolerance = finalTolerance
	}
	computeScale := func() float64 { return max(v.ComputeLeastScale(), 1e-12*float64(e.rewardScale)) }
	assumedScale := float64(e.rewardScale) / 2
	if !isColdStart {
		assumedScale = computeScale()
	}
	solveMDP := getProfile(v.Model).solveMDP
	// The cells of a narrow feature are so small that a cycle in them keeps an earlier round's error below any tolerance.
	hasShortCycles := isFinal && len(v.Model.Features()) > 0
	if (hasShortCycles || e.prefersNewton) && v.Model.Discount > 0 {
		solveMDP = solveByNewton
	} else if start := e.getColdStartValue(); hasShortCycles && start < 0 {
		copy(values, slices.Repeat([]float32{start}, len(values)))
		isColdStart = true
	}
	solve := e.addStrategyIteration(func(ctx context.Context, m *mdp.MDP, values []float32, o mdp.Options) (mdp.Result, error) {
		return solveMDP(ctx, &e.solver, m, values, isColdStart, o)
	})
	for {
		result, err := solve(ctx, e.MDP, values, mdp.Options{Tolerance: float32(tolerance * assumedScale), Workers: e.workers})
		maxValue := -e.stoppingValue
		if result.Converged && v.Model.Noise != nil {
			maxValue *= maxStoppingFactor
		}
		if err == nil && slices.Max(values) > maxValue {
			err = errNonTerminating
		}
		if err != nil {
			return nil, result, err
		}
		// The tolerance came from the values before the solve, which may have been far too large.
		scale := computeScale()
		if !result.Converged || !(assumedScale > 2*scale) {
			return v, result, nil
		}
		assumedScale = scale
	}
}

// addStrategyIteration returns a solver of games that calls solve for each MDP. It is solve itself where a cycle may be free or
// profitable: a fixed response would let the values overshoot there, and nothing would bring them back. Value iteration does not overshoot.
func (e *bellmanEquation) addStrategyIteration(solve mdp.SolveFunc) mdp.SolveFunc {
	if m := e.discretizer.Model; m.Noise == nil && !m.HasBoundedReturn() && !hasPositiveRunningCost(m) {
		return solve
	}
	return func(ctx context.Context, m *mdp.MDP, values []float32, o mdp.Options) (mdp.Result, error) {
		return e.gameSolver.Solve(ctx, m, values, o, solve)
	}
}

// measureRewards sets the reward scale and the stopping value from the assembled rows.
func (e *bellmanEquation) measureRewards() {
	var largest float32
	e.rewardScale = 1e-20
	for _, rows := range e.Blocks {
		for rewards := range slices.Chunk(rows.Reward, e.ActionCount) {
			if !slices.ContainsFunc(rewards, func(reward float32) bool { return vec.Abs32(reward) > e.rewardScale }) {
				continue
			}
			// A row that no policy would take, such as consuming almost nothing, can be of any magnitude.
			e.rewardScale = max(e.rewardScale, criteria.FiniteMagnitude(slices.Max(rewards)))
			for _, reward := range rewards {
				largest = max(largest, criteria.FiniteMagnitude(reward))
			}
		}
	}
	if m := e.discretizer.Model; !m.HasBoundedReturn() {
		worst, best := m.RunningRewardRange()
		if m.Noise != nil { // a row may end with any small probability, and then holds only that part of a terminal payoff
			depth := e.NewValueFunction(nil).Offset.Level - max(m.Scales.TerminalRewards.Exit.Hi, m.Scales.TerminalRewards.Goal.Hi)
			largest = max(largest, criteria.FiniteMagnitude(float32(depth)))
		}
		runningCost := float32(e.discretizer.EffectiveHorizon() * max(-worst, best))
		e.stoppingValue = -max(e.loweringFactor, 1) * (2*max(largest, e.rewardScale) + runningCost)
	}
}

// updateStoppingValue gives the MDP the higher of the stopping value and the exit bound. Values that were
// at the previous one, which they may have been solved with, move to it.
func (e *bellmanEquation) updateStoppingValue(values []float32) {
	previous := e.NewValueFunction(nil)
	e.StoppingValue = e.stoppingValue
	if e.exitBound.IsActive() {
		e.StoppingValue = max(e.StoppingValue, float32(e.exitBound.Value()-previous.Offset.ComputeMaximum(previous.Model)))
	}
	for vertex, value := range values {
		if value < e.StoppingValue || previous.IsStopped(float64(value)) && !math.IsInf(float64(e.StoppingValue), -1) {
			values[vertex] = e.StoppingValue
		}
	}
}

// getColdStartValue returns the value that a solve without initial values starts from. Without a discount,
// values rise from the stopping value in a few sweeps, but would fall from 0 by one step's cost per sweep.
func (e *bellmanEquation) getColdStartValue() float32 {
	if m := e.discretizer.Model; !m.HasBoundedReturn() && (hasPositiveRunningCost(m) || mayHaveFreeCycles(m)) {
		return e.StoppingValue
	}
	return 0
}
