package figure

import "bellmesh/render"

// The stored types of references and legends. The rules in schema.go apply to them.

type storedReference struct {
	Label        string
	Grids        []storedGrid
	Samples      []storedSample
	IsLattice    bool
	DataCount    int
	IsSubtracted bool
	Largest      float64
	Mean         float64
	VisibleCount int
}

func convertReference(d direction, s *storedReference, l *render.ReferenceLayer) {
	convertValue(d, &s.Label, &l.Label)
	convertSlice(d, &s.Grids, &l.Grids, convertGrid)
	convertSlice(d, &s.Samples, &l.Samples, convertSample)
	convertValue(d, &s.IsLattice, &l.IsLattice)
	convertValue(d, &s.DataCount, &l.DataCount)
	convertValue(d, &s.IsSubtracted, &l.IsSubtracted)
	convertValue(d, &s.Largest, &l.Largest)
	convertValue(d, &s.Mean, &l.Mean)
	convertValue(d, &s.VisibleCount, &l.VisibleCount)
}

type storedSample struct {
	Position   storedPoint
	Value      float64
	CurveIndex int
}

func convertSample(d direction, s *storedSample, l *render.ReferenceSample) {
	convertPoint(d, &s.Position, &l.Position)
	convertValue(d, &s.Value, &l.Value)
	convertValue(d, &s.CurveIndex, &l.CurveIndex)
}

type storedLegend struct {
	Position LegendPosition
	Edits    []storedLegendEdit
}

func convertLegend(d direction, s *storedLegend, l *Legend) {
	convertValue(d, &s.Position, &l.Position)
	convertSlice(d, &s.Edits, &l.Edits, convertLegendEdit)
}

type storedLegendEdit struct {
	Original string
	Text     string
	IsHidden bool
}

func convertLegendEdit(d direction, s *storedLegendEdit, l *LegendEdit) {
	convertValue(d, &s.Original, &l.Original)
	convertValue(d, &s.Text, &l.Text)
	convertValue(d, &s.IsHidden, &l.IsHidden)
}
