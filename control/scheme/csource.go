package scheme

import (
	"math"

	"bellmesh/internal/csource"
	"bellmesh/meshes"
	"bellmesh/sim"
)

// DefineC adds the data with which the files scheme_*.c of control/cexport/runtime compute the value and
// [ValueFunction.GreedyPolicy]. It needs a [meshes.Tree] and the scheme [SemiLagrangian].
func (v *ValueFunction) DefineC(unit *csource.Unit) {
	m := v.Model
	axes, _ := m.ListAxes()
	meshes.DefineC(unit, axes, v.Mesh)
	stepCells := make([]float64, v.StepCount())
	for step := range stepCells {
		stepCells[step] = 1 // a squared speed, which becomes the duration
		v.Scheme.(SemiLagrangian).computeDurations(v.Grid, step, stepCells[step:step+1])
	}
	inverseSpans := make([]float64, policySpanCount+1)
	for j := range inverseSpans {
		inverseSpans[j] = math.Ldexp(1, -j)
	}
	var attractor []float64
	for _, side := range v.Attractor {
		attractor = append(attractor, side.Lo, side.Hi)
	}
	unit.Define(csource.Definitions{
		"values": v.Values, "STOPPING_VALUE": float64(v.StoppingValue), "OFFSET_LEVEL": v.Offset.Level, "OFFSET_RATE": v.Offset.Rate,
		"HAS_MARGINS": v.Margins() != nil, "margins": v.Margins(), "FORBIDDEN_VERTEX": forbiddenVertex, "UNAVAILABLE_MARGIN": unavailableMargin,
		"MARGIN_SOLVER_ERROR": new(viabilityKernel).withSolverError().solverError,
		"violations":          v.TerminalViolations, "MAX_VIOLATION": v.MaxTerminalViolation(), "POLICY_VIOLATION_BOUND": v.getPolicyViolationBound(), "OUTLIER_RATIO": outlierRatio,
		"HAS_THIN_WALLS": v.thinWallCells != nil, "thinWallCells": v.thinWallCells, "THIN_WALL_COUNT": len(v.thinWalls), "thinWalls": v.thinWalls,
		"HAS_RIDGES": v.hasRidges, "MAX_RIDGE_EXTENSIONS": maxRidgeExtensions, "HAS_ATTRACTOR": v.Attractor != nil, "attractor": attractor,
		"STEP_COUNT": len(stepCells), "stepCells": stepCells, "MAX_STEP": v.maxStep, "FORBIDS_RESTING": m.MustTerminate() && m.Noise == nil,
		"SAMPLE_COUNT": len(newController(m).samples), "CHOICE_COUNT": v.actions.count() / v.ResponseCount(), "RESPONSE_COUNT": v.ResponseCount(),
		"SPAN_COUNT": policySpanCount, "inverseSpans": inverseSpans, "STORAGE_ERROR": storageError, "MAX_PASSES": maxPasses,
		"PENALTY_SLOPE": v.PenaltySlope, "penaltyWidths": csource.Collect(m.Terminal, func(c sim.TerminalCondition) float64 { return v.getPenaltyWidth(&c) }),
	})
}
