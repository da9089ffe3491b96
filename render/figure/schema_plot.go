package figure

import (
	"bellmesh/render"
	"bellmesh/sim"
)

// The stored types of what a panel draws: maps, charts and their geometry. The rules in schema.go apply to them.

type storedView struct {
	Axes               [2]int
	Limits             [2]storedInterval
	At                 []float64
	Field, Control     string
	Target             []float64
	Overlays           uint8
	Cover              *storedInterval
	Projected          bool
	Decades            int
	ScaleRange         storedInterval
	Aspect             render.Aspect
	Azimuth, Elevation float64
	VerticalState      string
	CurveState         string
}

func convertView(d direction, s *storedView, l *render.View) {
	convertValue(d, &s.Axes, &l.Axes)
	convertInterval(d, &s.Limits[0], &l.Limits[0])
	convertInterval(d, &s.Limits[1], &l.Limits[1])
	convertValue(d, &s.At, &l.SliceState)
	convertValue(d, &s.Field, &l.Field)
	convertValue(d, &s.Control, &l.Control)
	convertValue(d, &s.Target, &l.Target)
	convertEnum(d, &s.Overlays, &l.Overlays)
	convertPointer(d, &s.Cover, &l.IncludedRange, convertInterval)
	convertValue(d, &s.Projected, &l.Projected)
	convertValue(d, &s.Decades, &l.MaxDecades)
	convertInterval(d, &s.ScaleRange, &l.ScaleRange)
	convertValue(d, &s.Aspect, &l.Aspect)
	convertValue(d, &s.Azimuth, &l.Camera.Azimuth)
	convertValue(d, &s.Elevation, &l.Camera.Elevation)
	convertValue(d, &s.VerticalState, &l.VerticalState)
	convertValue(d, &s.CurveState, &l.CurveState)
}

type storedMap struct {
	View              storedView
	X, Y, Scale       storedAxis
	Palette           uint8
	Extent            storedInterval
	Caption           string
	Source            string
	Bare              bool
	Controls          []string
	Meanings          [][]float64
	Control           int
	Contours          bool
	EqualScales       bool
	Field             *storedGrid
	ClassBoundaries   []storedClassBoundary
	Cells             []storedRect
	Points            []storedPoint
	Stencil           *storedStencil
	Gamma             [][]storedPoint
	Flow              []storedVelocity
	Regions           []storedRegion
	Void              *storedRegion
	RewardSign        float64
	OpponentGamma     [][]storedPoint
	Boundary          [][]storedPoint
	BoundaryName      string
	ReachabilitySets  []storedRegion
	IndifferentSet    *storedRegion
	Volume            *storedVolume
	Family            *storedFamily
	CurveLabel        string
	EventRegions      []storedRegion
	UnusedControlName string
	EventNames        []string
	IsDiscreteTime    bool
	Reference         *storedReference
}

func convertMap(d direction, s *storedMap, l *render.Map) {
	convertView(d, &s.View, &l.View)
	convertAxis(d, &s.X, &l.X)
	convertAxis(d, &s.Y, &l.Y)
	convertAxis(d, &s.Scale, &l.Scale)
	convertEnum(d, &s.Palette, &l.Palette)
	convertInterval(d, &s.Extent, &l.DataRange)
	convertValue(d, &s.Caption, &l.Caption)
	convertValue(d, &s.Source, &l.Source)
	convertValue(d, &s.Bare, &l.OverlaysOnly)
	convertValue(d, &s.Controls, &l.ControlNames)
	convertValue(d, &s.Meanings, &l.ClassControls)
	convertValue(d, &s.Control, &l.ControlIndex)
	convertValue(d, &s.Contours, &l.Contours)
	convertValue(d, &s.EqualScales, &l.EqualScales)
	convertPointer(d, &s.Field, &l.Field, convertGrid)
	convertSlice(d, &s.Cells, &l.Cells, convertRect)
	convertSlice(d, &s.Points, &l.CloudPoints, convertPoint)
	convertPointer(d, &s.Stencil, &l.Stencil, convertStencil)
	convertSlice(d, &s.ClassBoundaries, &l.ClassBoundaries, convertClassBoundary)
	convertSlice(d, &s.Gamma, &l.SwitchingCurves, convertPolyline)
	convertSlice(d, &s.Flow, &l.Flow, convertVelocity)
	convertSlice(d, &s.Regions, &l.Regions, convertRegion)
	convertPointer(d, &s.Void, &l.InfeasibleSet, convertRegion)
	convertValue(d, &s.RewardSign, &l.RewardSign)
	convertSlice(d, &s.OpponentGamma, &l.OpponentCurves, convertPolyline)
	convertSlice(d, &s.Boundary, &l.Boundary, convertPolyline)
	convertValue(d, &s.BoundaryName, &l.BoundaryName)
	convertSlice(d, &s.ReachabilitySets, &l.ReachabilitySets, convertRegion)
	convertPointer(d, &s.IndifferentSet, &l.IndifferentSet, convertRegion)
	convertPointer(d, &s.Volume, &l.Volume, convertVolume)
	convertPointer(d, &s.Family, &l.Family, convertFamily)
	convertValue(d, &s.CurveLabel, &l.CurveLabel)
	convertSlice(d, &s.EventRegions, &l.EventRegions, convertRegion)
	convertValue(d, &s.UnusedControlName, &l.UnusedControlName)
	convertValue(d, &s.EventNames, &l.EventNames)
	convertValue(d, &s.IsDiscreteTime, &l.IsDiscreteTime)
	convertPointer(d, &s.Reference, &l.Reference, convertReference)
}

type storedVolume struct {
	Z          storedAxis
	StateIndex int
	Layers     []storedGrid
}

func convertVolume(d direction, s *storedVolume, l *render.Volume) {
	convertAxis(d, &s.Z, &l.Z)
	convertValue(d, &s.StateIndex, &l.StateIndex)
	convertSlice(d, &s.Layers, &l.Layers, convertGrid)
}

type storedClassBoundary struct {
	Points      []storedPoint
	Left, Right int
	Margin      storedPoint
}

func convertClassBoundary(d direction, s *storedClassBoundary, l *render.ClassBoundary) {
	convertPolyline(d, &s.Points, &l.Points)
	convertValue(d, &s.Left, &l.Left)
	convertValue(d, &s.Right, &l.Right)
	convertPoint(d, &s.Margin, &l.Margin)
}

type storedAxis struct {
	Label      string
	Range      storedInterval
	Period     float64
	Angle, Log bool
	Classes    []string
	Walls      []storedWall
	Values     []float64
}

func convertAxis(d direction, s *storedAxis, l *render.Axis) {
	convertValue(d, &s.Label, &l.Label)
	convertInterval(d, &s.Range, &l.Range)
	convertValue(d, &s.Period, &l.Period)
	convertValue(d, &s.Angle, &l.Angular)
	convertValue(d, &s.Log, &l.Log)
	convertValue(d, &s.Classes, &l.Classes)
	convertSlice(d, &s.Walls, &l.Constraints, convertWall)
	convertValue(d, &s.Values, &l.Values)
}

type storedWall struct {
	At    float64
	Upper bool
}

func convertWall(d direction, s *storedWall, l *render.ConstraintBound) {
	convertValue(d, &s.At, &l.Value)
	convertValue(d, &s.Upper, &l.Upper)
}

type storedGrid struct {
	Bounds storedRect
	W, H   int
	Values render.Samples
	Cycle  storedInterval
}

func convertGrid(d direction, s *storedGrid, l *render.Grid) {
	convertRect(d, &s.Bounds, &l.Bounds)
	convertValue(d, &s.W, &l.ColumnCount)
	convertValue(d, &s.H, &l.RowCount)
	convertValue(d, &s.Values, &l.Values)
	convertInterval(d, &s.Cycle, &l.PeriodicRange)
}

type storedStencil struct {
	From, Drifted storedPoint
	Branches      []storedBranch
	Vertices      []storedPoint
	Weights       []float64
	Frame         storedRect
	Cells         []storedRect
	Points        []storedPoint
}

func convertStencil(d direction, s *storedStencil, l *render.Stencil) {
	convertPoint(d, &s.From, &l.Origin)
	convertPoint(d, &s.Drifted, &l.Mean)
	convertSlice(d, &s.Branches, &l.Branches, convertBranch)
	convertSlice(d, &s.Vertices, &l.Vertices, convertPoint)
	convertValue(d, &s.Weights, &l.Weights)
	convertRect(d, &s.Frame, &l.Bounds)
	convertSlice(d, &s.Cells, &l.Cells, convertRect)
	convertSlice(d, &s.Points, &l.CloudPoints, convertPoint)
}

type storedBranch struct {
	At       storedPoint
	Vertices []int
}

func convertBranch(d direction, s *storedBranch, l *render.Branch) {
	convertPoint(d, &s.At, &l.Position)
	convertValue(d, &s.Vertices, &l.VertexIndices)
}

type storedVelocity struct{ At, Rate storedPoint }

func convertVelocity(d direction, s *storedVelocity, l *render.Velocity) {
	convertPoint(d, &s.At, &l.Position)
	convertPoint(d, &s.Rate, &l.Rate)
}

type storedRegion struct {
	Name        string
	Outcome     uint8
	Depth       *storedGrid
	Outline     [][]storedPoint
	EventNumber int
}

func convertRegion(d direction, s *storedRegion, l *render.Region) {
	convertValue(d, &s.Name, &l.Name)
	convertEnum(d, &s.Outcome, &l.Outcome)
	convertPointer(d, &s.Depth, &l.LevelSet, convertGrid)
	convertSlice(d, &s.Outline, &l.Outline, convertPolyline)
	convertValue(d, &s.EventNumber, &l.EventNumber)
}

type storedChart struct {
	X, Y       storedAxis
	Series     []storedSeries
	EventNames []string
}

func convertChart(d direction, s *storedChart, l *render.Chart) {
	convertAxis(d, &s.X, &l.X)
	convertAxis(d, &s.Y, &l.Y)
	convertSlice(d, &s.Series, &l.Series, convertSeries)
	convertValue(d, &s.EventNames, &l.EventNames)
}

type storedSeries struct {
	Name       string
	Colour     storedColor
	Marker     uint8
	Points     []storedPoint
	Level      bool
	Fan        [][]storedPoint
	Jumps      []storedJump
	Band       [][]storedPoint
	IsEstimate bool
}

func convertSeries(d direction, s *storedSeries, l *render.Series) {
	convertValue(d, &s.Name, &l.Name)
	convertColor(d, &s.Colour, &l.Color)
	convertEnum(d, &s.Marker, &l.Marker)
	convertSlice(d, &s.Points, &l.Points, convertPoint)
	convertValue(d, &s.Level, &l.ReferenceLines)
	convertSlice(d, &s.Fan, &l.SamplePaths, convertPolyline)
	convertSlice(d, &s.Band, &l.Band, convertPolyline)
	convertSlice(d, &s.Jumps, &l.Jumps, convertJump)
	convertValue(d, &s.IsEstimate, &l.IsEstimate)
}

type storedColor struct{ R, G, B, A uint8 }

func convertColor(d direction, s *storedColor, l *render.Color) {
	convertValue(d, &s.R, &l.R)
	convertValue(d, &s.G, &l.G)
	convertValue(d, &s.B, &l.B)
	convertValue(d, &s.A, &l.A)
}

type storedInterval struct{ Lo, Hi float64 }

func convertInterval(d direction, s *storedInterval, l *sim.Interval) {
	convertValue(d, &s.Lo, &l.Lo)
	convertValue(d, &s.Hi, &l.Hi)
}

type storedRect struct{ Min, Max storedPoint }

func convertRect(d direction, s *storedRect, l *render.Rect) {
	convertPoint(d, &s.Min, &l.Min)
	convertPoint(d, &s.Max, &l.Max)
}

type storedPoint struct{ X, Y float64 }

func convertPoint(d direction, s *storedPoint, l *render.Point) {
	convertValue(d, &s.X, &l.X)
	convertValue(d, &s.Y, &l.Y)
}

func convertPolyline(d direction, s *[]storedPoint, l *[]render.Point) {
	convertSlice(d, s, l, convertPoint)
}
