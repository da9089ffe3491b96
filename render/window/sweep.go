package window

import (
	"bytes"
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"

	"bellmesh/control"
	"bellmesh/control/sweep"
	"bellmesh/render/figure"
	"bellmesh/sim/problem"
)

// sweepValueCount is the number of a slider's values that are solved.
const sweepValueCount = 11

// parameterSweep computes the value at the selected start over the range of one slider, in the background.
type parameterSweep struct {
	name   string // of the parameter; empty for none
	inputs sweepInputs
	task   task[struct{}]
	// results is nil until the inputs' sweep has started. drawnCount is the number of its points that are on the screen.
	results    *sweepResults
	drawnCount int
}

// isComplete reports whether every value has its result.
func (p *parameterSweep) isComplete() bool { return p.drawnCount == sweepValueCount }

// sweepInputs is everything that a sweep's results depend on.
type sweepInputs struct {
	base   *problem.Problem
	values sweep.Range
	// overrides leave out the swept parameter, so that moving its slider keeps the results.
	overrides  map[string]float64
	start      []float64
	options    control.Options
	evaluation control.Evaluation
}

func (in sweepInputs) equals(other sweepInputs) bool {
	if in.base != other.base {
		return false
	}
	in.base, other.base = nil, nil
	return reflect.DeepEqual(in, other)
}

// sweepResults is written by the sweep's task, and read by the game loop.
type sweepResults struct {
	mutex      sync.Mutex
	plot       *figure.SweepPlot // nil before the first point
	table      bytes.Buffer      // the rows, as `viz sweep` prints them
	pointCount int
	// firstError is the first failure of a point, or of the whole sweep.
	firstError string
}

// readSweepInputs returns the inputs as they are on the screen. They are zero if no parameter of the problem is chosen.
func (a *app) readSweepInputs() sweepInputs {
	base, s := a.parameters.base, a.session
	index := slices.IndexFunc(base.Parameters, func(p problem.Parameter) bool { return p.Name == a.sweep.name })
	if index < 0 {
		return sweepInputs{}
	}
	bounds := computeSliderRange(base.Parameters[index])
	in := sweepInputs{
		base: base, values: sweep.Range{Name: a.sweep.name, First: bounds.Lo, Last: bounds.Hi, Count: sweepValueCount},
		overrides: map[string]float64{}, start: slices.Clone(s.player.selectedTrack().start),
		options: s.supportedOptions(), evaluation: s.player.evaluation,
	}
	in.options.From, in.options.Focus, in.options.Rest, in.options.Publish = nil, nil, nil, nil
	maps.Copy(in.overrides, a.parameters.values)
	delete(in.overrides, a.sweep.name)
	return in
}

// updateSweep discards stale results, starts the sweep once its plot is visible and no drag is under way, and
// reports whether the plot has changed.
func (a *app) updateSweep() (changed bool) {
	p := &a.sweep
	if inputs := a.readSweepInputs(); !inputs.equals(p.inputs) {
		p.task.cancelWork()
		p.inputs, p.results, p.drawnCount = inputs, nil, 0
		changed = true
	}
	isDragging := a.session.player.dragging || a.display.sliding
	if p.results == nil && p.inputs.base != nil && a.panel == parametersPanel && !isDragging {
		inputs, results := p.inputs, new(sweepResults)
		p.results = results
		p.task.start(a.session.tasks, func(ctx context.Context) (struct{}, error) { return struct{}{}, results.compute(ctx, inputs) })
	}
	if p.results == nil {
		return changed
	}
	result, finished := p.task.pollResult()
	p.results.mutex.Lock()
	defer p.results.mutex.Unlock()
	if result.err != nil {
		p.results.firstError = result.err.Error()
	}
	changed = changed || finished || p.results.pointCount != p.drawnCount
	p.drawnCount = p.results.pointCount
	return changed
}

func (r *sweepResults) compute(ctx context.Context, in sweepInputs) error {
	p, err := in.base.WithOverrides(in.overrides)
	if err != nil {
		return err
	}
	s := &sweep.Sweep{Problem: p, Ranges: []sweep.Range{in.values}, States: [][]float64{in.start}, Options: in.options, Evaluation: in.evaluation}
	if err := s.Validate(); err != nil {
		return err
	}
	plot, err := figure.NewSweepPlot(s)
	if err != nil {
		return err
	}
	var pending bytes.Buffer // never fails
	rows, _ := s.NewRowWriter(&pending)
	for point := range s.Solve(ctx) {
		_ = rows.WritePoint(point)
		r.mutex.Lock()
		plot.AddPoint(point)
		_, _ = pending.WriteTo(&r.table)
		r.plot = plot
		r.pointCount++
		if point.Err != nil && r.firstError == "" {
			r.firstError = s.FormatPoint(point) + ": " + point.Err.Error()
		}
		r.mutex.Unlock()
	}
	return ctx.Err()
}

// takeSnapshot returns the panels and the CSV of the points so far, which are nil if there are none, and the first failure.
func (r *sweepResults) takeSnapshot() (panels []figure.Panel, table []byte, firstError string) {
	if r == nil {
		return nil, nil, ""
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.plot != nil {
		panels = r.plot.BuildPanels()
	}
	return panels, bytes.Clone(r.table.Bytes()), r.firstError
}
