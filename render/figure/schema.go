package figure

import (
	"gonum.org/v1/plot/vg"

	"bellmesh/control"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

// The stored types are the schema of a recipe. Gob matches fields by name and silently drops unknown ones,
// so NEVER rename or remove a field of these types; testdata/recipe-fields.txt lists them. The zero value
// of a new field must reproduce what was drawn without it. The live types may be renamed freely.
//
// Each type has one convert function, which pairs its fields with the live ones for both directions.

// direction selects the destination of a conversion. The source is only read.
type direction bool

const toLive, toStored direction = true, false

func convertValue[T any](d direction, stored, live *T) {
	if d == toLive {
		*live = *stored
	} else {
		*stored = *live
	}
}

func convertEnum[T ~uint8](d direction, stored *uint8, live *T) {
	if d == toLive {
		*live = T(*stored)
	} else {
		*stored = uint8(*live)
	}
}

func convertPointer[S, L any](d direction, stored **S, live **L, convert func(direction, *S, *L)) {
	switch {
	case d == toLive && *stored != nil:
		*live = new(L)
	case d == toStored && *live != nil:
		*stored = new(S)
	default:
		return
	}
	convert(d, *stored, *live)
}

func convertSlice[S, L any, Live ~[]L](d direction, stored *[]S, live *Live, convert func(direction, *S, *L)) {
	switch {
	case d == toLive && *stored != nil:
		*live = make(Live, len(*stored))
	case d == toStored && *live != nil:
		*stored = make([]S, len(*live))
	}
	for k := range *stored {
		convert(d, &(*stored)[k], &(*live)[k])
	}
}

type storedFigure struct {
	Page     storedPage
	Columns  int
	Title    string
	NoLegend bool
	Legend   storedLegend
	Panels   []storedPanel
}

func convertFigure(d direction, s *storedFigure, l *Figure) {
	convertPage(d, &s.Page, &l.Page)
	convertValue(d, &s.Columns, &l.Columns)
	convertValue(d, &s.Title, &l.Title)
	convertValue(d, &s.NoLegend, &l.NoLegend)
	convertLegend(d, &s.Legend, &l.Legend)
	convertSlice(d, &s.Panels, &l.Panels, convertPanel)
}

type storedPage struct {
	Width vg.Length
	DPI   int
	Grey  bool
}

func convertPage(d direction, s *storedPage, l *Page) {
	convertValue(d, &s.Width, &l.Width)
	convertValue(d, &s.DPI, &l.DPI)
	convertValue(d, &s.Grey, &l.Grayscale)
}

type storedPanel struct {
	Kind          Kind
	Title, Remark string
	Origin        *storedOrigin
	Map           *storedMap
	Charts        []storedChart
	Runs          []storedRun
	ColorIndices  []int
	Moments       []storedMoment
	Marks         [][]float64
	MarksName     string
	Dashed        [][]storedPoint
	DashedName    string
	Limits        [2]storedInterval
	Labels        [2]string
}

func convertPanel(d direction, s *storedPanel, l *Panel) {
	convertValue(d, &s.Kind, &l.Kind)
	convertValue(d, &s.Title, &l.Title)
	convertValue(d, &s.Remark, &l.LegendNote)
	convertPointer(d, &s.Origin, &l.Provenance, convertOrigin)
	convertPointer(d, &s.Map, &l.Map, convertMap)
	convertSlice(d, &s.Charts, &l.Charts, convertChart)
	convertSlice(d, &s.Runs, &l.Runs, convertRun)
	convertValue(d, &s.ColorIndices, &l.ColorIndices)
	convertSlice(d, &s.Moments, &l.Snapshots, convertMoment)
	convertValue(d, &s.Marks, &l.Markers)
	convertValue(d, &s.MarksName, &l.MarkerLabel)
	convertSlice(d, &s.Dashed, &l.DashedLines, convertPolyline)
	convertValue(d, &s.DashedName, &l.DashedLabel)
	convertInterval(d, &s.Limits[0], &l.Limits[0])
	convertInterval(d, &s.Limits[1], &l.Limits[1])
	convertValue(d, &s.Labels, &l.Labels)
}

type storedOrigin struct {
	Problem, Source   string
	Set               []storedSetting
	Method, Criterion string
	Uniform           []int
	Form              storedForm
	Vertices, Samples int
	Seed              uint64
	View              storedView
	Starts            [][]float64
	Policy            []string
	Plant             []storedSetting
	Evaluation        control.Evaluation
	Tables            []storedTableData
	Reference         []string
	ReferenceLabel    string
}

func convertOrigin(d direction, s *storedOrigin, l *Provenance) {
	convertValue(d, &s.Problem, &l.Problem)
	convertValue(d, &s.Source, &l.Source)
	convertSlice(d, &s.Set, &l.Overrides, convertSetting)
	convertValue(d, &s.Method, &l.Method)
	convertValue(d, &s.Criterion, &l.Criterion)
	convertValue(d, &s.Uniform, &l.Uniform)
	convertForm(d, &s.Form, &l.Form)
	convertValue(d, &s.Vertices, &l.Vertices)
	convertValue(d, &s.Samples, &l.Samples)
	convertValue(d, &s.Seed, &l.Seed)
	convertView(d, &s.View, &l.View)
	convertValue(d, &s.Starts, &l.Starts)
	convertValue(d, &s.Evaluation, &l.Evaluation)
	convertValue(d, &s.Policy, &l.Policy)
	convertSlice(d, &s.Plant, &l.Plant, convertSetting)
	convertSlice(d, &s.Tables, &l.Tables, convertTableData)
	convertValue(d, &s.Reference, &l.Reference)
	convertValue(d, &s.ReferenceLabel, &l.ReferenceLabel)
}

type storedTableData struct {
	Name, File string
	X, Y       []float64
}

func convertTableData(d direction, s *storedTableData, l *problem.TableData) {
	convertValue(d, &s.Name, &l.Name)
	convertValue(d, &s.File, &l.File)
	convertValue(d, &s.X, &l.X)
	convertValue(d, &s.Y, &l.Y)
}

type storedSetting struct {
	Name  string
	Value float64
}

func convertSetting(d direction, s *storedSetting, l *ParameterOverride) {
	convertValue(d, &s.Name, &l.Name)
	convertValue(d, &s.Value, &l.Value)
}

type storedForm struct{ Variant, Approximator, Norm string }

func convertForm(d direction, s *storedForm, l *control.Form) {
	convertValue(d, &s.Variant, &l.Variant)
	convertValue(d, &s.Approximator, &l.Approximator)
	convertValue(d, &s.Norm, &l.Norm)
}

type storedRun struct {
	Run           storedTrajectory
	Ending, Label string
	Begin         float64
	Formula       string
	Fan           []storedTrajectory
}

func convertRun(d direction, s *storedRun, l *Run) {
	convertTrajectory(d, &s.Run, &l.Run)
	convertValue(d, &s.Ending, &l.OutcomeText)
	convertValue(d, &s.Label, &l.Label)
	convertValue(d, &s.Begin, &l.StartTime)
	convertValue(d, &s.Formula, &l.Formula)
	convertSlice(d, &s.Fan, &l.Ensemble, convertTrajectory)
}

type storedTrajectory struct {
	Times             []float64
	States, Controls  [][]float64
	Outcome           uint8
	Region            string
	Return, Predicted float64

	AvoidEntry, TargetEntry storedSetEntry
	Filtered                []bool
	FilteredCount           int
	Events                  []int
	EventCount              int
}

type storedSetEntry struct {
	IsEntered bool
	Time      float64
}

func convertTrajectory(d direction, s *storedTrajectory, l *sim.Run) {
	convertValue(d, &s.Times, &l.Times)
	convertValue(d, &s.States, &l.States)
	convertValue(d, &s.Controls, &l.Controls)
	convertEnum(d, &s.Outcome, &l.Outcome)
	convertValue(d, &s.Region, &l.Region)
	convertValue(d, &s.Return, &l.Return)
	convertValue(d, &s.Predicted, &l.Predicted)
	convertValue(d, (*sim.SetEntry)(&s.AvoidEntry), &l.AvoidEntry)
	convertValue(d, (*sim.SetEntry)(&s.TargetEntry), &l.TargetEntry)
	convertValue(d, &s.Filtered, &l.Filtered)
	convertValue(d, &s.FilteredCount, &l.FilteredCount)
	convertValue(d, &s.Events, &l.Events)
	convertValue(d, &s.EventCount, &l.EventCount)
}

type storedMoment struct {
	Time     float64
	Outlines [][]storedPoint
	Bodies   [][]float64
}

func convertMoment(d direction, s *storedMoment, l *Snapshot) {
	convertValue(d, &s.Time, &l.Time)
	convertSlice(d, &s.Outlines, &l.Outlines, convertPolyline)
	convertValue(d, &s.Bodies, &l.States)
}
