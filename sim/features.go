package sim

import (
	"math"

	"bellmesh/internal/vec"
)

// Feature is a part of a system's formulas with peaks or troughs so narrow that samples would miss them.
type Feature struct {
	// Enclose bounds it over a box of the states and then the controls. It must be safe to call concurrently.
	Enclose func(lo, hi []float64) Interval
	Height  float64 // the range of its values
	Bounds  Box     // holds the states at which it is steep
	// Widths is, per state, its least width at half height, or +Inf where it is not narrow.
	Widths []float64
	Peak   []float64 // the states and then the controls at one of its peaks or troughs

	IsJump            bool // its edges are jumps, or far steeper than its width suggests
	IsTerminal        bool // it is in a terminal payoff, and not in the rates or the running payoff
	MovesWithControls bool // it is not confined to a narrow part of the box, because the controls shift it
}

// Features returns the system's narrow features, of which there are none unless it is [Bounded].
// The first call finds them.
func (m *Model) Features() []Feature { return m.getFeatures() }

func (m *Model) findFeatures() []Feature {
	if system, ok := m.System.(Bounded); ok && m.Map == nil {
		return system.FindFeatures(m)
	}
	return nil
}

// computeFeatureCrossingTime is the time to cross the narrowest feature at mean speed. A controller needs
// several decisions within it to stop on a peak, unless noise crosses it sooner.
func (m *Model) computeFeatureCrossingTime() float64 {
	least := math.Inf(1)
	for _, f := range m.Features() {
		if time := f.computeCrossingTime(m); time < m.ComputeDiffusionTime(&f) {
			least = min(least, time)
		}
	}
	return least
}

// ComputeDiffusionTime is the time in which noise of mean strength spreads over a feature's width, or +Inf without noise.
func (m *Model) ComputeDiffusionTime(f *Feature) float64 {
	least := math.Inf(1)
	for i, variance := range m.Scales.variances {
		least = min(least, f.Widths[i]*f.Widths[i]/variance)
	}
	return least
}

func (f *Feature) computeCrossingTime(m *Model) float64 {
	least := math.Inf(1)
	for i, width := range f.Widths {
		least = min(least, m.Scales.CrossingTimes[i]*width/m.States[i].Range.Width())
	}
	return least
}

// estimateFeaturePayoff returns the least running payoff that crossing a feature adds to what samples show, or 0 if
// none adds any. Errors far below it do not matter, such as those in the tails of a peak.
func (m *Model) estimateFeaturePayoff() (least float64) {
	d := m.Dim()
	rates := NewBatch(d+1, 1)
	for _, f := range m.Features() {
		m.System.Rates(BatchOf(f.Peak[:d]), BatchOf(f.Peak[d:]), rates[:d], rates[d])
		excess := math.Abs(rates[d][0] - m.Scales.RunningPayoff.Clamp(rates[d][0]))
		if payoff := excess * f.computeCrossingTime(m); payoff > 0 && vec.IsFinite(payoff) && (least == 0 || payoff < least) {
			least = payoff
		}
	}
	return least
}

// MeasureVariation returns the fraction of its height by which a feature may change within a box.
func (f *Feature) MeasureVariation(lo, hi []float64) float64 {
	if !f.Bounds.intersects(lo, hi) {
		return 0
	}
	return min(max(f.Enclose(lo, hi).Width()/f.Height, 0), 1)
}

// MeasureSpan returns a box's longest side, in widths of a feature.
func (f *Feature) MeasureSpan(lo, hi []float64) (span float64) {
	for i, width := range f.Widths {
		span = max(span, (hi[i]-lo[i])/width)
	}
	return span
}

// IsFixedInDynamics reports whether a feature is a part of the rates or the running payoff that the controls do not shift.
func (f *Feature) IsFixedInDynamics() bool { return !f.IsTerminal && !f.MovesWithControls }
