package hybrid

import (
	"slices"

	"bellmesh/control/transition"
	"bellmesh/internal/csource"
	"bellmesh/meshes"
)

// DefineC adds the data with which the files hybrid_*.c of control/cexport/runtime compute
// [ValueFunction.Evaluate] and [ValueFunction.ChooseControls].
func (v *ValueFunction) DefineC(unit *csource.Unit) {
	meshes.DefineC(unit, v.Layers.ContinuousAxes, v.Layers.Trees...)
	transition.DefineC(unit, v.Model, transition.Quadrature{Orders: v.orders, Tolerance: v.quadratureTolerance})
	var slopes []float32
	for _, r := range v.reconstructions {
		slopes = r.AppendSlopes(slopes)
	}
	unit.Define(csource.Definitions{
		"VERTEX_COUNT": len(v.values), "values": v.values, "centeredValues": v.centered, "slopes": slopes, "STOPPING_VALUE": v.stoppingValue, "MAX_RELATIVE_VALUE": v.maxRelativeValue, "VARIATION": v.variation,
		"HAS_MARGINS": v.margins != nil, "margins": v.margins, "risks": v.risks, "INFEASIBLE_DEFICIT": infeasibleDeficit, "TOLERATED_RISK": toleratedRisk,
		"HAS_DISABLED_EVENTS": v.disabled != nil, "disabledEvents": v.disabled, "WALL_COUNT": len(v.walls), "walls": v.walls, "isBesideWall": v.isBesideWall,
		"IS_PIECEWISE_LINEAR": !v.isCorrected, "MUST_TERMINATE": v.Model.MustTerminate(), "GAIN": v.gain, "EXTRA_DISCOUNT": v.extraDiscount,
		"HAS_DURATIONS": v.hasDurations, "durations": v.durations, "MIN_DURATION": v.getHoldDuration(),
		"DEFICIT_PENALTY": deficitPenalty, "MIN_FEASIBLE_SCORE": minFeasibleScore, "CONTROL_TOLERANCE": controlTolerance, "MAX_LINE_STEPS": maxLineSteps,
		"IS_BOUNDED_AT_EXITS": v.IsBoundedAtExits(), "LEAST_ACCEPTED_SCORE": v.getLeastAcceptedScore(),
		"MAX_LOOKAHEAD": maxLookahead, "CHEAP_EVENT_COST": cheapEventCost, "neutralControls": v.neutralControls, "vertexControls": slices.Concat(v.controls...),
		"isContinuingVertex": csource.Collect(v.events, func(event int8) bool { return event == continuation }),
		"maxControlSpreads":  csource.Collect(v.controlSpans, func(span float64) float64 { return maxControlSpread * span }),
	})
	v.defineOptionsInC(unit)
}

// defineOptionsInC adds the stages of all options in turn. Their vectors have NaN for the controls of other stages.
func (v *ValueFunction) defineOptionsInC(unit *csource.Unit) {
	var stages []stage
	var vectors, signs []float64
	stageOffsets, vectorOffsets := []int{0}, []int{0}
	var scanCounts []int // 0 for a list
	for _, o := range v.options {
		for _, s := range o.stages {
			sign, scanCount := 1.0, v.getScanCount(&o)
			if s.isOpponent {
				sign = -1
			}
			if s.vectors != nil {
				vectors, scanCount = append(vectors, slices.Concat(v.expandVectors(&s)...)...), 0
			}
			signs, scanCounts, vectorOffsets = append(signs, sign), append(scanCounts, scanCount), append(vectorOffsets, len(vectors)/len(v.Model.Controls))
		}
		stages = append(stages, o.stages...)
		stageOffsets = append(stageOffsets, len(stages))
	}
	unit.Define(csource.Definitions{
		"OPTION_COUNT": len(v.options), "optionEvents": csource.Collect(v.options, func(o option) int { return o.event }),
		"STAGE_COUNT": len(stages), "stageOffsets": stageOffsets, "stageSigns": signs, "stageControls": csource.Collect(stages, func(s stage) int { return s.controls[0] }),
		"vectors": vectors, "vectorOffsets": vectorOffsets, "scanCounts": scanCounts, "MAX_SCAN_COUNT": slices.Max(append(scanCounts, 1)),
	})
}
