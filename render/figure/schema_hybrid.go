package figure

import "bellmesh/render"

// The stored types of discrete states and events. The rules in schema.go apply to them.

type storedFamily struct {
	StateIndex int
	Curves     []storedCurve
}

func convertFamily(d direction, s *storedFamily, l *render.CurveFamily) {
	convertValue(d, &s.StateIndex, &l.StateIndex)
	convertSlice(d, &s.Curves, &l.Curves, convertCurve)
}

type storedCurve struct {
	Value                float64
	Field                *storedGrid
	Cells                []storedRect
	Gamma, OpponentGamma [][]storedPoint
	Boundary             [][]storedPoint
	Regions              []storedRegion
}

func convertCurve(d direction, s *storedCurve, l *render.Curve) {
	convertValue(d, &s.Value, &l.Value)
	convertPointer(d, &s.Field, &l.Field, convertGrid)
	convertSlice(d, &s.Cells, &l.Cells, convertRect)
	convertSlice(d, &s.Gamma, &l.SwitchingCurves, convertPolyline)
	convertSlice(d, &s.OpponentGamma, &l.OpponentCurves, convertPolyline)
	convertSlice(d, &s.Boundary, &l.Boundary, convertPolyline)
	convertSlice(d, &s.Regions, &l.Regions, convertRegion)
}

type storedJump struct {
	From, To    storedPoint
	EventNumber int
}

func convertJump(d direction, s *storedJump, l *render.Jump) {
	convertPoint(d, &s.From, &l.From)
	convertPoint(d, &s.To, &l.To)
	convertValue(d, &s.EventNumber, &l.EventNumber)
}
