package adaptive

import (
	"context"

	"bellmesh/control"
	"bellmesh/control/mdp"
	"bellmesh/sim"
)

// profile holds the settings that differ between deterministic dynamics and diffusions.
type profile struct {
	courantNumbers []float64
	controller     control.Controller
	solveMDP       func(ctx context.Context, s *mdp.Solver, m *mdp.MDP, values []float32, isColdStart bool, o mdp.Options) (mdp.Result, error)
	// solveMDP's extra memory per vertex is solverBytes plus solverBytesPerEntry for each entry of a row.
	solverBytes, solverBytesPerEntry int
	// budgetDivisor reduces the default vertex budget where rows cost more and values are smoother.
	budgetDivisor int
	// uniformFraction1D is the fraction of that budget for finite differences on one axis. With noise their
	// time step is the square of the spacing, and is soon lost in the rounding of the weights.
	uniformFraction1D float64
	// hasEquilibria says that a run can stay at one state for ever.
	hasEquilibria bool
}

var (
	deterministicProfile = profile{
		courantNumbers: []float64{1.3, 4, 12}, controller: control.Search, solveMDP: solveBySweeps,
		budgetDivisor: 1, uniformFraction1D: 1, hasEquilibria: true,
	}
	// A control that is held for long cannot react to noise, so the steps are shorter.
	diffusionProfile = profile{
		courantNumbers: []float64{0.5, 2.5}, controller: control.Greedy, solveMDP: solveByNewton,
		solverBytes: 340, solverBytesPerEntry: 24, budgetDivisor: 2, uniformFraction1D: 0.25,
	}
)

// smoothProfile says for which models a kind of mesh can rely on a smooth value, and its only step length there.
type smoothProfile struct {
	isApplicable  func(*sim.Model) bool
	courantNumber float64
}

var (
	smoothTreeProfile = smoothProfile{(*sim.Model).HasSmoothingNoise, 0.5}
	// A cloud's correction comes from wider differences. It is less exact, and wrong where the noise vanishes and the value is singular.
	smoothCloudProfile = smoothProfile{(*sim.Model).HasSmoothingNoiseEverywhere, 1.5}
)

func getProfile(m *sim.Model) *profile {
	p := deterministicProfile
	if m.Noise != nil {
		p = diffusionProfile
	}
	if m.HasOpponent() { // a player who could choose a long step would exploit the other's frozen input
		p.courantNumbers, p.controller = p.courantNumbers[:1], control.Greedy
	}
	switch {
	case m.HasSmallDiscount(): // a run that never ends takes as many rows as a diffusion
		p.solveMDP = solveByNewton
		p.solverBytes, p.solverBytesPerEntry = diffusionProfile.solverBytes, diffusionProfile.solverBytesPerEntry
	case m.Noise == nil && !m.HasBoundedReturn() && !canOpponentStallValues(m):
		p.solveMDP = solveUndiscounted
	}
	return &p
}

func solveBySweeps(ctx context.Context, s *mdp.Solver, m *mdp.MDP, values []float32, _ bool, o mdp.Options) (mdp.Result, error) {
	return s.Solve(ctx, m, values, o)
}

// solveByNewton initializes Newton's method with a few sweeps, or with many if that does not converge.
func solveByNewton(ctx context.Context, s *mdp.Solver, m *mdp.MDP, values []float32, isColdStart bool, o mdp.Options) (result mdp.Result, err error) {
	for _, sweeps := range [2]int{20, 3000} {
		o.MaxSweeps = sweeps
		if isColdStart {
			o.MaxSweeps *= 5
		}
		if _, err = s.Solve(ctx, m, values, o); err == nil {
			result, err = m.SolveNewton(ctx, values, mdp.Options{Tolerance: 10 * o.Tolerance, Workers: o.Workers})
		}
		if err != nil || result.Converged {
			break
		}
	}
	return result, err
}
