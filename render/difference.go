package render

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"bellmesh/control/reference"
	"bellmesh/internal/vec"
	"bellmesh/sim"
)

// DifferenceField is the field that shows a solution's value less [Source.Reference].
const DifferenceField = "difference"

// IsDifference reports whether the named field of m needs a reference. A definition of that name takes precedence.
func IsDifference(m *sim.Model, field string) bool {
	return field == DifferenceField && !slices.Contains(ListDefinitions(m), field)
}

// ValidateComparable returns an error unless the values of two models can be subtracted.
func ValidateComparable(m, other *sim.Model) error {
	if !slices.Equal(m.StateNames(), other.StateNames()) {
		return fmt.Errorf("the field difference needs the same states in both sources, but they are (%s) and (%s)",
			strings.Join(m.StateNames(), ", "), strings.Join(other.StateNames(), ", "))
	}
	if m.Sense != other.Sense {
		return errors.New("the field difference needs the same sense in both sources, but one maximises and the other minimises")
	}
	return nil
}

// sampleDifference sets the field to value − r.Value. Data are subtracted at their own points, and the field is empty
// between them unless they form a lattice.
func (m *Map) sampleDifference(ctx context.Context, model *sim.Model, value sim.Field, r *reference.Reference, g, coarse *Grid) (err error) {
	m.Reference = m.newReferenceLayer(model, r.Label, r.Value, value)
	var difference sim.Field
	if r.Value.Field != nil {
		difference = reference.Subtract(value, r.Value.Field)
	} else {
		difference = m.interpolateLattice(model, m.Reference)
	}
	if difference == nil {
		difference = func(_ sim.Batch, out []float64) {
			for k := range out {
				out[k] = math.NaN()
			}
		}
	} else if m.InfeasibleSet, err = m.View.sampleSet(ctx, coarse, "either value infinite or unknown", difference, isUnplottable); err != nil {
		return err
	}
	err = m.sampleField(ctx, model, g, difference)
	if err == nil {
		m.measureDifference()
	}
	return err
}

// isUnplottable reports whether x is not finite in the 32 bits of a [Grid].
func isUnplottable(x float64) bool { return !vec.IsFinite(float32(x)) }

// HasPointDifferences reports whether the field is a difference that is known only at the points of data.
func (m *Map) HasPointDifferences() bool {
	return m.Reference != nil && m.Reference.IsSubtracted && m.Reference.DataCount > 0
}

// measureDifference replaces the layer of a difference by one with the magnitudes within the present axes.
func (m *Map) measureDifference() {
	if m.Reference == nil || !m.Reference.IsSubtracted {
		return
	}
	layer := new(*m.Reference)
	layer.Largest, layer.Mean, layer.VisibleCount = 0, 0, 0
	addDifference := func(difference float64) {
		layer.VisibleCount++
		layer.Largest = max(layer.Largest, math.Abs(difference))
		layer.Mean += (math.Abs(difference) - layer.Mean) / float64(layer.VisibleCount)
	}
	for _, s := range m.ListReferenceSamples() {
		addDifference(s.Value)
	}
	for _, curve := range m.ListCurves() {
		for at, difference := range m.IterateSamples(curve.Field) {
			if layer.DataCount == 0 && vec.IsFinite(difference) && (m.IsCurve() || !m.isInRegion(at)) {
				addDifference(float64(difference))
			}
		}
	}
	m.Reference = layer
}

// listDifferenceEntries states the largest and the mean magnitude of a difference.
func (m *Map) listDifferenceEntries() []LegendEntry {
	layer := m.Reference
	if layer == nil || !layer.IsSubtracted || layer.VisibleCount == 0 {
		return nil
	}
	text := "|difference|"
	if layer.DataCount > 0 {
		text += fmt.Sprintf(" at %d of %d points", layer.VisibleCount, layer.DataCount)
	}
	return []LegendEntry{{Text: text + ": largest " + FormatNumber(layer.Largest, 3) + ", mean " + FormatNumber(layer.Mean, 3), StaticOnly: true, CanWrap: true}}
}
