package sim

import "math"

// minSmoothingFraction is the least spread of the noise over MinCrossingTime, as a fraction of a range, that smooths the value along it.
// A jump then becomes a layer several cells wide on a mesh of the usual size.
const minSmoothingFraction = 0.03

// HasSmoothingNoise reports whether noise is strong enough on average that optimal runs cannot follow a kink or a jump of
// the value across a mesh's cells. It must be strong along some axis, and along every axis that the controls act on. Continuous
// controls may act on a single weak axis if runs never end: the value then has no jumps, and any kink lies along the other axes.
func (m *Model) HasSmoothingNoise() bool { return m.isSmoothing(m.Scales.variances) }

// HasSmoothingNoiseEverywhere is HasSmoothingNoise for the least noise at any sampled state and control.
func (m *Model) HasSmoothingNoiseEverywhere() bool { return m.isSmoothing(m.Scales.leastVariances) }

func (m *Model) isSmoothing(variances []float64) bool {
	weakCount, controlsWeakAxis := 0, false
	for i, variance := range variances {
		if !(math.Sqrt(variance*m.Scales.MinCrossingTime) >= minSmoothingFraction*m.States[i].Range.Width()) {
			weakCount++
			controlsWeakAxis = controlsWeakAxis || m.Scales.ControlDependentRates[i]
		}
	}
	canEnd := len(m.Regions) > 0 || m.HasFiniteHorizon() || !m.Scales.TerminalRewards.Exit.IsEmpty()
	return weakCount < len(variances) && (!controlsWeakAxis || weakCount == 1 && !canEnd && m.HasContinuousControls())
}
