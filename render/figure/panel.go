package figure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"bellmesh/control"
	"bellmesh/control/plan"
	"bellmesh/internal/spell"
	"bellmesh/render"
	"bellmesh/sim"
)

// Kind is the type of plot in a panel.
type Kind string

// The kinds of panel.
const (
	Map         Kind = "map"         // a field and overlays on a slice
	Contour     Kind = "contour"     // like Map, as filled contours
	Surface     Kind = "surface"     // a field as a shaded surface
	Isosurface  Kind = "isosurface"  // the zero level set of a reachability value, in three states
	Mesh        Kind = "mesh"        // every cell, or every point of a cloud, projected on two axes
	Scene       Kind = "scene"       // runs in the problem's animation, with poses at equal times
	Time        Kind = "time"        // variables along the runs
	Convergence Kind = "convergence" // the predicted and the realized return per round
)

// Kinds returns all kinds of panel.
func Kinds() []Kind { return []Kind{Map, Contour, Surface, Isosurface, Mesh, Scene, Time, Convergence} }

// ParseKind returns the kind with the given name.
func ParseKind(name string) (Kind, error) {
	var names []string
	for _, k := range Kinds() {
		names = append(names, string(k))
		if string(k) == name {
			return k, nil
		}
	}
	return "", fmt.Errorf("unknown kind %q%s", name, spell.FormatHint(name, names))
}

// HasField reports whether the kind shows a view's field.
func (k Kind) HasField() bool { return k == Map || k == Contour || k.HasCamera() }

// HasCamera reports whether the kind is a projection of three dimensions.
func (k Kind) HasCamera() bool { return k == Surface || k == Isosurface }

// HasSlice reports whether the kind shows two of the states along its axes.
func (k Kind) HasSlice() bool { return k.HasField() || k == Mesh }

// Panel is one plot of a figure. It holds no reference to a solution.
type Panel struct {
	// Kind is empty for a panel that has only Charts.
	Kind  Kind
	Title string
	// LegendNote is an extra line of the legend.
	LegendNote string
	// Provenance is nil unless the panel shows a problem file.
	Provenance *Provenance

	Map *render.Map
	// Charts are stacked, and share their x axis.
	Charts []render.Chart
	Runs   []Run
	// ColorIndices, if set, holds the argument of [render.RunColor] for each run.
	ColorIndices []int
	// Snapshots show the moving regions and the runs at several times on a static map.
	Snapshots []Snapshot

	// Markers are states to draw on the map as crosses.
	Markers [][]float64
	// MarkerLabel is their legend entry.
	MarkerLabel string
	// DashedLines holds polylines to draw over the map.
	DashedLines [][]render.Point
	// DashedLabel is their legend entry.
	DashedLabel string

	// Limits and Labels override those of a scene's axes, unless they are zero.
	Limits [2]sim.Interval
	Labels [2]string

	model  *sim.Model    // the runs' model; nil in a decoded panel
	frames []*render.Map // the slice for each GIF frame, if the view fixes the time axis
}

// Limits on a panel's runs.
const (
	maxRunCount = 1000
	maxRowCount = 4000 // per run; fewer if there are over 100 runs
)

// maxCharts is the maximum number of charts in one panel.
const maxCharts = 16

// samplingResolution is independent of the page, so that a recipe holds the same data at any size.
// It resolves a full-width page at 300 dpi.
var samplingResolution = render.Resolution{Width: 1680, Height: 1260, NodeCount: 840}

// NewPanel simulates the runs and samples the fields that r specifies, using all cores.
// Once ctx is cancelled it returns ctx's error, but may still read s and r in the background.
func NewPanel(ctx context.Context, s *control.Solution, r Request) (Panel, error) {
	return runCancellable(ctx, func() (Panel, error) { return buildPanel(ctx, s, r) })
}

func buildPanel(ctx context.Context, s *control.Solution, r Request) (p Panel, err error) {
	if err := r.Validate(s.Model); err != nil {
		return p, err
	}
	p = Panel{Kind: r.Kind, Provenance: newProvenance(s, &r), model: cmp.Or(r.RunOptions.Plant, s.Model)}
	if status := s.Status; status.Rounds > 0 && !status.Converged {
		p.LegendNote = fmt.Sprintf("not converged (round %d, residual %s)", status.Rounds, render.FormatNumber(status.Residual, 2))
	}
	var groups [][]*sim.Run
	if r.hasRuns() {
		groups, err = r.simulateRuns(ctx, s)
		if err != nil {
			return p, err
		}
		if r.DrivenRun != nil {
			groups = append(groups, []*sim.Run{r.DrivenRun})
		}
	}
	rowLimit := min(maxRowCount, 100*maxRowCount/max(len(groups)*r.countPaths(s.Model), 1))
	p.Runs = r.buildRuns(p.model, groups, rowLimit)
	p.ColorIndices = r.listRunColors()
	switch r.Kind {
	case Scene:
	case Time:
		variables, _ := r.resolveVariables(adaptToPlant(s, p.model)) // r has been validated
		var runs []*sim.Run
		for _, group := range groups {
			runs = append(runs, group[0])
		}
		for _, v := range variables {
			p.Charts = append(p.Charts, render.BuildTimeChart(p.model, v, runs, rowLimit, p.listEnsembles()...))
		}
	case Convergence:
		p.Charts, err = buildConvergenceCharts(ctx, s, &r)
	default:
		err = p.sampleSlice(ctx, s, &r)
	}
	return p, err
}

// adaptToPlant returns a solution with the plant's definitions, whose value function is that of s
// after projecting the state onto the domain of s.Model.
func adaptToPlant(s *control.Solution, plant *sim.Model) *control.Solution {
	return &control.Solution{Model: plant, Value: func(x sim.Batch, out []float64) {
		for k := range out {
			state := x.Point(k, nil)
			s.Model.ProjectOntoDomain(state)
			out[k] = s.Value.At(state)
		}
	}}
}

// sampleSlice sets the panel's map, and its frames and snapshots if the problem has a finite horizon.
func (p *Panel) sampleSlice(ctx context.Context, s *control.Solution, r *Request) (err error) {
	view := r.resolveView(s.Model)
	switch r.Kind {
	case Surface, Isosurface:
		view.Overlays = 0
	case Mesh:
		if s.Mesh == nil && s.Cloud == nil && s.Layers == nil {
			return fmt.Errorf("method %s has no mesh", s.Method)
		}
		view.Field = render.NoField
		view.Projected = true
		view.Overlays |= render.MeshOverlay
	}
	source := render.Source{Solution: s}
	if r.FindReference(s.Model) != nil {
		source.Reference = r.Reference
	}
	switch {
	case r.Animated && r.Kind != Mesh && r.Kind != Isosurface && p.endTime() > 0 && view.IsTimeSlice(s.Model):
		// Every frame is a different slice, whose trajectories would take seconds.
		view.IncludedRange, err = p.sampleFrames(ctx, source, r.Kind, view)
	case view.DependsOnEvaluation(s) && (source.Reference == nil || !source.Reference.IsSolution):
		source.Trajectories, err = r.evaluateSlice(ctx, s)
	}
	if err != nil {
		return err
	}
	p.Map, err = sampleMap(ctx, source, r.Kind, view, samplingResolution)
	if err == nil && r.Kind != Isosurface {
		p.Snapshots = p.sampleSnapshots(p.model)
		runs, _ := p.listTrajectories()
		p.Map.EventNames = render.ListFiredEventNames(p.model, runs)
	}
	return err
}

// evaluateSlice returns the trajectories of the view's slice, or nil if the evaluation selects the stored function.
func (r *Request) evaluateSlice(ctx context.Context, s *control.Solution) (*plan.SliceSolution, error) {
	if err := (render.Source{Solution: s, Reference: r.Reference}).ValidateField(r.View.Field); err != nil { // fails before the long solve
		return nil, err
	}
	o := plan.SliceOptions{Workers: r.Options.Workers}
	if r.Progress != nil {
		o.Publish = func(_ *plan.SliceSolution, fraction float64) { r.Progress(fraction) }
	}
	return r.SliceCache.Evaluate(ctx, s, r.Evaluation, r.View.ComputeSlice(s.Model), o)
}

func sampleMap(ctx context.Context, source render.Source, kind Kind, view render.View, resolution render.Resolution) (*render.Map, error) {
	m, err := render.Sample(ctx, source, view, resolution)
	if err != nil {
		return nil, err
	}
	m.Contours = kind == Contour
	if (m.Contours || kind == Surface) && !m.IsContinuous() {
		return nil, fmt.Errorf("kind %s requires a continuous field, but %q is not one", kind, view.Field)
	}
	if (m.Contours || kind == Surface) && m.HasPointDifferences() && !m.Reference.IsLattice {
		return nil, fmt.Errorf("kind %s requires a field, but the difference from scattered data is known only at its points; --kind map draws those", kind)
	}
	return m, nil
}

// loadModel returns the model of the panel's runs. For a decoded panel it compiles the stored problem.
func (p *Panel) loadModel() (*sim.Model, error) {
	if p.model != nil {
		return p.model, nil
	}
	if p.Provenance == nil {
		return nil, errors.New("the panel has no problem source")
	}
	problem, err := p.Provenance.compileWithOverrides(slices.Concat(p.Provenance.Overrides, p.Provenance.Plant))
	if err != nil {
		return nil, err
	}
	m := problem.Model
	for _, run := range p.listAllPaths() {
		if slices.ContainsFunc(run.Events, func(number int) bool { return number > len(m.Events) }) {
			return nil, fmt.Errorf("a run has an event beyond the problem's %d", len(m.Events))
		}
		if len(run.States[0]) != m.Dim() || len(run.Controls[0]) != len(m.Controls) {
			return nil, fmt.Errorf("a run has %d states and %d controls, expected %d and %d",
				len(run.States[0]), len(run.Controls[0]), m.Dim(), len(m.Controls))
		}
	}
	return m, nil
}
