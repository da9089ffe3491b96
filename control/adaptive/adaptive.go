// Package adaptive solves the Hamilton-Jacobi-Bellman equation on a mesh that it refines
// where that reduces the error most (Munos 2004, §3.1 to §3.3).
package adaptive

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"

	"bellmesh/control"
	"bellmesh/control/criteria"
	"bellmesh/control/scheme"
	"bellmesh/sim"
)

// The names of this package's methods.
const (
	// Adaptive is the default: a semi-Lagrangian scheme with several step lengths on a kd-tree.
	Adaptive = "adaptive"
	// Paper is §3.1: one transition per control, which ends in the next simplex, and the MDP's policy. See [PaperVariant].
	Paper = "paper"
	// FiniteDifference is the scheme of Kushner and Dupuis (§2.1) on successively finer uniform meshes.
	FiniteDifference = "finite-difference"
	// PointCloud is the default scheme on a low-discrepancy point cloud (§3.5).
	PointCloud = "point-cloud"
	// RandomCloud is PointCloud with random points, which depend on the options' Seed.
	RandomCloud = "random-cloud"
)

const stoppedByFinestMesh = "no finer mesh fits"

// method is a combination of a scheme, a way of placing vertices, and a policy.
type method struct {
	// scheme is nil for the semi-Lagrangian scheme, whose Courant numbers depend on the model.
	scheme     scheme.Scheme
	newRefiner func(c *criteria.Criterion, o control.Options) refiner
	// newPolicy, if set, replaces the greedy policy, and runs use it without search.
	newPolicy func(*scheme.ValueFunction) sim.Policy
	// diagnosticCount is the number of diagnostics that it supports; see [criteria.Criterion.AttachDiagnostics].
	diagnosticCount int
	// hasRowsBetweenVertices says that a backup is defined at every point.
	hasRowsBetweenVertices bool
	// smooth, if set, replaces the profile's steps where noise makes the value smooth.
	smooth *smoothProfile
}

var methods = map[string]method{
	Adaptive:         {newRefiner: newTreeRefiner, diagnosticCount: 4, hasRowsBetweenVertices: true, smooth: &smoothTreeProfile},
	Paper:            PaperVariant{}.newMethod(),
	FiniteDifference: {scheme: scheme.FiniteDifference{}, newRefiner: newUniformRefiner, newPolicy: (*scheme.ValueFunction).GradientPolicy, diagnosticCount: 2},
	PointCloud: {hasRowsBetweenVertices: true, smooth: &smoothCloudProfile, newRefiner: func(*criteria.Criterion, control.Options) refiner {
		return &cloudRefiner{}
	}},
	RandomCloud: {hasRowsBetweenVertices: true, smooth: &smoothCloudProfile, newRefiner: func(_ *criteria.Criterion, o control.Options) refiner {
		return &cloudRefiner{random: rand.New(rand.NewPCG(o.Seed, 0x636c6f7564))}
	}},
}

// newDiscretizer applies the method's scheme to a model. Only the semi-Lagrangian scheme uses courantNumbers.
func (m method) newDiscretizer(model *sim.Model, courantNumbers []float64) *scheme.Discretizer {
	if m.scheme != nil {
		return scheme.NewDiscretizer(model, m.scheme)
	}
	isSmooth := len(courantNumbers) == 1 && m.isValueSmooth(model) // a stored solution may have several
	return scheme.NewDiscretizer(model, scheme.SemiLagrangian{CourantNumbers: courantNumbers, IsSmooth: isSmooth})
}

// isValueSmooth reports whether the method can rely on a smooth value; see [scheme.SemiLagrangian].
func (m method) isValueSmooth(model *sim.Model) bool {
	return m.smooth != nil && m.smooth.isApplicable(model) && !model.HasOpponent()
}

// chooseCourantNumbers returns the step lengths of a new solve.
func (m method) chooseCourantNumbers(model *sim.Model) []float64 {
	if m.isValueSmooth(model) {
		return []float64{m.smooth.courantNumber}
	}
	return getProfile(model).courantNumbers
}

// Solve is the [control.Solver] of this package's methods. The options' Method is one of them, or "" for [Adaptive].
func Solve(ctx context.Context, model *sim.Model, o control.Options) (*control.Solution, error) {
	m, ok := methods[cmp.Or(o.Method, Adaptive)]
	if !ok {
		return nil, fmt.Errorf("Options.Method is %q, which is not a mesh method", o.Method)
	}
	if model.Reachability != nil {
		return solveReachability(ctx, model, o)
	}
	if model.IsHybrid() {
		return solveHybrid(ctx, model, o)
	}
	return m.solve(ctx, model, o)
}

func (m method) solve(ctx context.Context, model *sim.Model, o control.Options) (*control.Solution, error) {
	s, err := newSolver(ctx, m, model, nil, o)
	if err != nil {
		return nil, err
	}
	return s.run(ctx)
}

// run is the main loop.
func (s *solver) run(ctx context.Context) (latest *control.Solution, err error) {
	for {
		if err := s.discretize(ctx); err != nil {
			return latest, err
		}
		target, stopReason, err := s.solveRound(ctx)
		if err != nil {
			return latest, err
		}
		if stopReason != "" {
			s.status.Stopped = stopReason
			break
		}
		latest = s.publish()

		estimate, err := s.buildCriterionInput(ctx)
		if err != nil {
			return latest, err
		}
		refined, err := s.refiner.refine(ctx, estimate, target)
		if err != nil {
			return latest, err
		}
		if refined == nil {
			s.status.Stopped = stoppedByFinestMesh
			if err := s.solveFully(ctx); err != nil {
				return latest, err
			}
			break
		}
		s.iterate = *refined
	}
	if err := checkTermination(s.valueFunction); err != nil {
		return latest, err
	}
	return s.followFocus(ctx, s.publish())
}
