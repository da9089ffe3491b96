package sim

import (
	"cmp"
	"math"
	"slices"

	"bellmesh/internal/csource"
)

// DefineC adds the constants with which control/cexport/runtime integrates the model as an [Integrator] at [LowPrecision] does.
func (m *Model) DefineC(unit *csource.Unit) {
	rk := newRungeKutta(m, 1, LowPrecision)
	unit.Define(csource.Definitions{
		"SIGN": m.Sense.Sign(), "DISCOUNT": m.Discount, "STEP_DISCOUNT": math.Exp(-m.Discount), "PERIOD": m.Period, "MIN_CROSSING_TIME": m.Scales.MinCrossingTime,
		"HAS_HORIZON": m.HasFiniteHorizon(), "HAS_BOUNDED_RETURN": m.HasBoundedReturn(), "IS_DISCRETE_TIME": m.Map != nil,
		"HAS_CONSTRAINTS": m.HasConstraints(), "HAS_ADMISSIBLE": m.Admissible != nil,
		"SOURCE_COUNT": m.Noise.sourceCount(), "NOISE_RANK": m.NoiseRank(), "HAS_CONTROLLED_NOISE": m.Scales.ControlDependentDiffusion, "DIFFUSION_SPEED": DiffusionSpeed(1, 1),

		"NONLINEARITY_TOLERANCE": LowPrecision.NonlinearityTolerance, "ABSOLUTE_TOLERANCE": LowPrecision.AbsoluteTolerance, "MAX_STEPS": LowPrecision.MaxSteps,
		"TYPICAL_PAYOFF": rk.payoff.typicalPayoff, "MIN_PAYOFF_ERROR": rk.payoff.minError, "PAYOFF_BASELINE": rk.baseline,
		"CORRECTS_DISCOUNT": m.Discount > 0 && m.Scales.RunningPayoff != (Interval{}),
		"MAX_FORKS":         maxForks, "MIN_INTERVAL": minInterval, "MAX_BRACKET_EVALUATIONS": maxBracketEvaluations,
		"BREAKPOINT_COUNT": len(m.TimeBreakpoints), "BREAKPOINT_GAP": breakpointGap, "timeBreakpoints": m.TimeBreakpoints,

		"TERMINAL_COUNT": len(m.Terminal), "TERMINAL_TOLERANCE": TerminalTolerance,
		"PENALTY_SLOPE": 0.0, "penaltyWidths": []float64{}, // a solver that relaxes the conditions replaces these
		"terminalSpans":      csource.Collect(m.Terminal, func(c TerminalCondition) float64 { return c.Span }),
		"isTerminalEquality": csource.Collect(m.Terminal, func(c TerminalCondition) bool { return c.IsEquality }),
	})
	m.defineStatesInC(unit, rk)
	m.defineControlsInC(unit)
	m.defineShapesInC(unit)
	m.defineFeaturesInC(unit)
}

func (m *Model) defineStatesInC(unit *csource.Unit, rk *rungeKutta) {
	var edges []Edge
	var exitBounds, values []float64
	valueOffsets := []int{0}
	for i, s := range m.States {
		edges, exitBounds = append(edges, s.Edges[:]...), append(exitBounds, rk.axes[i].exitLo, rk.axes[i].exitHi)
		values = append(values, s.Values...)
		valueOffsets = append(valueOffsets, len(values))
	}
	unit.Define(csource.Definitions{
		"DIM": m.Dim(), "edges": edges, "exitBounds": exitBounds, "isControlledState": m.Scales.ControlDependentRates[:m.Dim()],
		"HAS_DISCRETE_STATES": values != nil, "stateValues": values, "valueOffsets": valueOffsets, "VALUE_TOLERANCE": valueTolerance,
		"stateLo":         csource.Collect(m.States, func(s State) float64 { return s.Range.Lo }),
		"stateHi":         csource.Collect(m.States, func(s State) float64 { return s.Range.Hi }),
		"isPeriodicState": csource.Collect(m.States, State.IsPeriodic),
		"edgeStatuses":    csource.Collect(edges, func(e Edge) Status { return edgeEvents[e].status }),
	})
}

func (m *Model) defineControlsInC(unit *csource.Unit) {
	lo, hi := m.GetInputRanges()
	effectiveRanges := csource.Collect(m.Controls, func(c Control) Interval {
		if c.Range == nil {
			return Interval{}
		}
		return c.EffectiveRange()
	})
	shockCount := 0
	if m.Map != nil {
		shockCount = len(m.Map.Shocks)
	}
	unit.Define(csource.Definitions{
		"CONTROL_COUNT": len(m.Controls), "OWN_CONTROL_COUNT": m.OwnControlCount(), "EVENT_CONTROL": m.EventControl(),
		"SHOCK_COUNT": shockCount, "INPUT_COUNT": len(m.Controls) + 1 + shockCount,
		"HAS_OPPONENT": m.HasOpponent(), "HAS_CONTINUOUS_CONTROLS": m.HasContinuousControls(),
		"ACTION_COUNT": len(m.Actions), "SAMPLED_RESPONSE_COUNT": m.ResponseCount(), "actions": slices.Concat(m.Actions...),
		"controlLo": lo[m.Dim():], "controlHi": hi[m.Dim():],
		"effectiveLo":         csource.Collect(effectiveRanges, func(v Interval) float64 { return v.Lo }),
		"effectiveHi":         csource.Collect(effectiveRanges, func(v Interval) float64 { return v.Hi }),
		"isContinuousControl": csource.Collect(m.Controls, func(c Control) bool { return c.Range != nil }),
		"isPeriodicControl":   csource.Collect(m.Controls, func(c Control) bool { return c.Periodic }),
		"GUARD_DEVIATIONS":    guardDeviations, "GUARD_BISECTIONS": guardBisections,
	})
	if m.Noise != nil && m.HasConstraints() {
		g := newGuard(m)
		unit.Define(csource.Definitions{"CANDIDATE_COUNT": len(g.candidates), "guardCandidates": slices.Concat(g.candidates...), "controlSpans": g.spans})
	}
}

func (m *Model) defineShapesInC(unit *csource.Unit) {
	locator := eventLocator{model: m}
	isConcave := make([]bool, len(m.shapes))
	for index := range isConcave {
		isConcave[index] = locator.isConcave(index)
	}
	unit.Define(csource.Definitions{
		"REGION_COUNT": len(m.Regions), "shapeBounds": m.flattenBoxes(m.shapeBounds), "isConcaveShape": isConcave,
		"hidesInterior":     csource.Collect(m.Regions, m.HidesInterior),
		"isForbiddenRegion": csource.Collect(m.Regions, func(r Region) bool { return r.Outcome == Infeasible }),

		"EVENT_COUNT": len(m.Events), "HAS_FORCED_EVENTS": m.HasTrigger(Forced), "eventPayoffs": m.Scales.EventPayoffs,
		"MAX_INSTANT_EVENTS": maxInstantEvents, "MAX_RAPID_EVENTS": maxRapidEvents, "MAX_LOCATED_EVENTS": maxLocatedEvents,
		"VANISHING_PAYOFF": vanishingPayoff, "MINOR_PAYOFF": minorPayoff, "ZENO_STEP": zenoFraction * m.Scales.MinCrossingTime,
		"triggers":        csource.Collect(m.Events, func(e Event) Trigger { return e.Trigger }),
		"isStoppingEvent": csource.Collect(m.Events, func(e Event) bool { return e.Stops }),
		"contactAxes":     csource.Collect(m.Events, func(e Event) uint64 { return e.ContactAxes }),
	})
}

func (m *Model) defineFeaturesInC(unit *csource.Unit) {
	features := m.Features()
	unit.Define(csource.Definitions{
		"FEATURE_COUNT": len(features), "MAX_SMOOTH_SPAN": maxSmoothSpan, "MAX_EDGE_SPAN": maxEdgeSpan, "MAX_JUMP_SPAN": maxJumpSpan, "MAX_BRANCH_SPAN": maxBranchSpan,
		"MIN_JUMP_VARIATION": minJumpVariation, "MIN_FLANK_VARIATION": minFlankVariation,
		"featureBounds":     m.flattenBoxes(csource.Collect(features, func(f Feature) Box { return f.Bounds })),
		"featureWidths":     slices.Concat(csource.Collect(features, func(f Feature) []float64 { return f.Widths })...),
		"featureHeights":    csource.Collect(features, func(f Feature) float64 { return f.Height }),
		"isJumpFeature":     csource.Collect(features, func(f Feature) bool { return f.IsJump }),
		"isTerminalFeature": csource.Collect(features, func(f Feature) bool { return f.IsTerminal }),
		"isFixedFeature":    csource.Collect(features, func(f Feature) bool { return f.IsFixedInDynamics() }),
	})
}

// flattenBoxes returns the lower and upper bound of each side of each box, or of one box if there are none. A nil box is empty.
func (m *Model) flattenBoxes(boxes []Box) (bounds []float64) {
	for index := range cmp.Or(len(boxes), 1) {
		for i := range m.Dim() {
			side := emptyInterval
			if index < len(boxes) && boxes[index] != nil {
				side = boxes[index][i]
			}
			bounds = append(bounds, side.Lo, side.Hi)
		}
	}
	return bounds
}
