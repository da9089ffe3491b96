package sweep

import (
	"context"
	"math"
	"slices"

	"bellmesh/control"
	"bellmesh/control/adaptive"
	"bellmesh/control/methods"
	"bellmesh/internal/par"
	"bellmesh/internal/vec"
	"bellmesh/sim"
)

// The sizes of warm meshes, as fractions of the last cold one's. They serve a few states, where that one served all usual starts.
const (
	// calibrationFraction is the size at which the error is compared with that of the cold solve.
	calibrationFraction = 0.5
	// minSizeFraction keeps enough resolution elsewhere to notice when another route becomes optimal.
	minSizeFraction = 0.25
)

// Ratios of a warm solve's estimated error to the reference.
const (
	// targetErrorRatio is what the next size is chosen for, so that a drift seldom causes a second solve.
	targetErrorRatio = 0.8
	// acceptedErrorRatio allows for the scatter of the estimates.
	acceptedErrorRatio = 1.25
	// maxErrorRatio is accepted on a moved mesh of the full size, where the problem itself has become harder. Beyond it the solve is cold.
	maxErrorRatio = 2.5
)

// minReferenceError is the relative tolerance to which the discretized equation is solved. Smaller errors do not fall with the mesh.
const minReferenceError = 1e-5

// warmSolver solves each model from the last solution, on the smallest mesh that is as accurate at the sweep's states as
// the last cold solve was.
type warmSolver struct {
	*Sweep
	continuation *adaptive.Continuation
	// fullSize and referenceError are those of the last cold solve.
	fullSize       int
	referenceError float64
	wasInfinite    []bool // per state, in that solve
	// uncalibrated is the model of that solve, until calibrate has set leastSize. No warm mesh is smaller than that.
	uncalibrated        *sim.Model
	leastSize, nextSize int
	// After failureCount warm starts in a row have failed, the next skipCount solves are cold, so that little time is lost.
	failureCount, skipCount int
	solved                  [2][]int // the indices of the last two points that were solved, the latest second
}

func newWarmSolver(s *Sweep) *warmSolver {
	return &warmSolver{Sweep: s, continuation: adaptive.NewContinuation(s.Options)}
}

// solvePoint sets the point's solution and answers.
func (w *warmSolver) solvePoint(ctx context.Context, m *sim.Model, p *Point) (err error) {
	defer func() {
		if err == nil {
			w.solved = [2][]int{w.solved[1], p.Indices}
		}
	}()
	var focus [][]float64
	if p.Answers, focus = w.validateStates(m); focus == nil {
		return p.Answers[0].Err
	}
	if err := methods.Validate(m, w.Options); err != nil {
		return err
	}
	if err := w.Evaluation.Validate(m); err != nil {
		return err
	}
	if w.skipCount > 0 {
		w.skipCount--
	} else if w.continuation.CanAdvance(m) {
		if p.IsWarm = w.solveWarm(ctx, m, focus, p); p.IsWarm {
			w.failureCount = 0
			return nil
		}
		w.skipCount = 1<<min(w.failureCount, 4) - 1
		w.failureCount++
	}
	if adaptive.SupportsContinuation(m, w.Options) {
		p.Solution, err = w.continuation.Start(ctx, m)
	} else {
		p.Solution, err = methods.Solve(ctx, m, w.Options)
	}
	if err != nil {
		return err
	}
	var isMeshUsed bool
	w.referenceError, isMeshUsed, err = w.queryStates(ctx, p)
	w.fullSize = p.Solution.Status.Vertices
	w.leastSize = int(minSizeFraction * float64(w.fullSize))
	w.wasInfinite = markInfiniteValues(p)
	// A smaller mesh could miss that a state has become feasible.
	if !w.continuation.CanMoveVertices() || slices.Contains(w.wasInfinite, true) {
		w.leastSize = w.fullSize
	}
	if w.nextSize, w.uncalibrated = w.leastSize, nil; isMeshUsed && w.leastSize < w.fullSize {
		w.uncalibrated = m
	}
	return err
}

// calibrate finds the size at which a focused mesh is as accurate as the cold one, on the cold solve's own model. A later
// model whose errors are smaller must keep that size, since a separate solve of it would have smaller errors too.
func (w *warmSolver) calibrate(ctx context.Context) (isSolved bool) {
	m, size := w.uncalibrated, int(calibrationFraction*float64(w.fullSize))
	answers, focus := w.validateStates(m)
	ratio, isSolved := w.advance(ctx, adaptive.Step{Model: m, VertexCount: size, Focus: focus}, &Point{Answers: answers})
	w.leastSize = w.predictSize(size, ratio*targetErrorRatio, m)
	w.nextSize, w.uncalibrated = w.leastSize, nil
	return isSolved
}

// advance sets a point's solution and answers by one warm solve. It returns the ratio of their estimated error to the
// reference, which is NaN if the solve failed or both are infinite.
func (w *warmSolver) advance(ctx context.Context, step adaptive.Step, p *Point) (errorRatio float64, isSolved bool) {
	var err error
	step.ExpectedError = w.referenceError
	if p.Solution, err = w.continuation.Advance(ctx, step); err != nil || !p.Solution.Status.Converged {
		return math.NaN(), false
	}
	estimate, isMeshUsed, err := w.queryStates(ctx, p)
	if err != nil || !slices.Equal(markInfiniteValues(p), w.wasInfinite) { // a change of feasibility is left to a cold solve
		return math.NaN(), false
	}
	if !isMeshUsed {
		return 0, true
	}
	return estimate / max(w.referenceError, minReferenceError), true
}

// maxAttemptCount bounds the warm solves of one model. The last has the full size.
const maxAttemptCount = 3

// solveWarm reports whether a warm solve succeeded and was accurate enough. Each further attempt has more vertices,
// which are placed for this model.
func (w *warmSolver) solveWarm(ctx context.Context, m *sim.Model, focus [][]float64, p *Point) bool {
	if w.uncalibrated != nil && !w.calibrate(ctx) {
		return false
	}
	size := w.nextSize
	for attempt := range maxAttemptCount {
		ratio, isSolved := w.advance(ctx, adaptive.Step{Model: m, VertexCount: size, Focus: focus, RepeatsChange: w.isCollinear(p)}, p)
		if !isSolved {
			return false
		}
		if ratio <= acceptedErrorRatio || size == w.fullSize && w.continuation.CanMoveVertices() && !(ratio > maxErrorRatio) {
			w.nextSize = w.predictSize(size, ratio, m)
			return true
		}
		if size == w.fullSize && attempt > 0 || !w.continuation.CanMoveVertices() {
			break
		}
		if size = w.predictSize(size, ratio, m); attempt == maxAttemptCount-2 {
			size = w.fullSize
		}
	}
	return false
}

// markInfiniteValues reports, for each state, whether it has been queried and its value is infinite.
func markInfiniteValues(p *Point) (isInfinite []bool) {
	for _, a := range p.Answers {
		isInfinite = append(isInfinite, a.Result != nil && math.IsInf(a.Result.Values[0], 0))
	}
	return isInfinite
}

// isCollinear reports whether a point and the last two that were solved are evenly spaced along a line.
func (w *warmSolver) isCollinear(p *Point) bool {
	for k, index := range w.solved[0] {
		if p.Indices[k]+index != 2*w.solved[1][k] {
			return false
		}
	}
	return w.solved[0] != nil
}

// predictSize returns the size at which the error would be targetErrorRatio of the reference, if it is of second order.
func (w *warmSolver) predictSize(size int, errorRatio float64, m *sim.Model) int {
	continuous, _ := m.ListAxes()
	predicted := float64(size) * math.Pow(errorRatio/targetErrorRatio, float64(len(continuous))/2)
	if !(predicted < float64(w.fullSize)) {
		return w.fullSize
	}
	return max(int(predicted), w.leastSize)
}

// queryStates fills in the point's answers. It returns their mean estimated error, as a fraction of the value's variation, and
// whether any of them comes from the mesh and not from an optimized trajectory.
func (w *warmSolver) queryStates(ctx context.Context, p *Point) (meanError float64, isMeshUsed bool, err error) {
	querier, err := p.Solution.NewQuerier(ctx, control.QueryOptions{Evaluation: w.Evaluation, Workers: 1})
	if err != nil {
		return 0, false, err
	}
	err = par.TryFor(ctx, w.Options.Workers, len(p.Answers), func(_, k int) (err error) {
		if a := &p.Answers[k]; a.Err == nil {
			a.Result, err = querier.Query(ctx, sim.BatchOf(a.State))
		}
		return err
	})
	if err != nil {
		return 0, false, err
	}
	scale := max(p.Solution.ComputeValueVariation(), p.Solution.MinVariation) * float64(len(p.Answers))
	for _, a := range p.Answers {
		if a.Err != nil {
			continue
		}
		if e := a.Result.ValueErrors[0]; vec.IsNonFinite(e) {
			meanError = math.Inf(1)
		} else if e > 0 {
			meanError += e / scale
		}
		isMeshUsed = isMeshUsed || a.Result.TrajectoryCount == 0
	}
	return meanError, isMeshUsed, nil
}
