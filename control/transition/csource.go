package transition

import (
	"bellmesh/internal/csource"
	"bellmesh/sim"
)

// DefineC adds the data with which hybrid_transition.c of control/cexport/runtime computes the transitions of a [Kernel].
func DefineC(unit *csource.Unit, m *sim.Model, settings Quadrature) {
	var shocks []sim.Shock
	var values, weights, normalWeights []float64
	offsets := []int{0}
	if m.Map != nil {
		shocks = m.Map.Shocks
		q := New(m, 1).quadrature
		q.configure(settings)
		for _, r := range q.rules {
			values, weights = append(values, r.values...), append(weights, r.weights...)
			offsets = append(offsets, len(values))
		}
		for depth := 0; depth <= tabulatedDepth && q.hasAdaptive; depth++ {
			for _, panel := range getNormalWeights()[depth] {
				normalWeights = append(normalWeights, panel[:]...)
			}
		}
	}
	unit.Define(csource.Definitions{
		"LEAST_VIOLATION": leastViolation, "TICK_RATE": 1 / m.Scales.MaxCrossingTime,
		"ruleOffsets": append(offsets, len(values)), "ruleValues": values, "ruleWeights": weights, "normalWeights": normalWeights,
		"HAS_ADAPTIVE_SHOCKS": normalWeights != nil, "QUADRATURE_TOLERANCE": settings.Tolerance, "MAX_DEVIATIONS": sim.MaxDeviations,
		"ROOT_PANEL_COUNT": rootPanelCount, "MAX_PANEL_DEPTH": maxPanelDepth, "TABULATED_DEPTH": tabulatedDepth,
		"isNormalShock": csource.Collect(shocks, func(s sim.Shock) bool { return s.Distribution == sim.Normal }),
		"shockCenters":  csource.Collect(shocks, func(s sim.Shock) float64 { return s.Center }),
		"shockScales":   csource.Collect(shocks, func(s sim.Shock) float64 { return s.Scale }),
	})
}
