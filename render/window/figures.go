package window

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"bellmesh/control"
	"bellmesh/control/reference"
	"bellmesh/render"
	"bellmesh/render/figure"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

// snapshot is what the screen showed at one moment. Any goroutine may use it, since only its last two fields change.
type snapshot struct {
	sources    []figureSource // the left plot's first if solutions are compared, and the minuend first for a difference
	problem    *problem.Problem
	path       string // of the problem's file; "" if it has none
	originPath string // of the solution or the figure that was opened, if any

	isSavedAtOrigin func() bool // reads the file once

	kind       figure.Kind // of the plot
	view       render.View
	evaluation control.Evaluation
	// isContinuous says that the field has a color bar, and scale is the bar's range unless that was fitted to this slice alone.
	isContinuous  bool
	scale         sim.Interval
	isScaleHeld   bool
	timeZoom      sim.Interval // of the time plots; zero unless they are zoomed
	hasScene      bool
	isDifference  bool // of two solutions
	referenceSpec *reference.Spec
	legendEdits   []figure.LegendEdit

	starts             [][]float64
	selected           int
	hasOnlySelectedRun bool
	runOptions         control.RunOptions
	formulas           []string
	driven             *drivenRun // from the selected start; nil if none is on show
	omission           string     // names what is on the screen but in no figure

	optimizedPercent atomic.Int64 // of the trajectories of the panel that is being built
	panels           sync.Map     // from panelKey to a memoized function that builds the panel
}

// figureSource is one solution of a snapshot.
type figureSource struct {
	title     string
	rounds    []*control.Solution // up to the displayed one
	options   control.Options
	cache     *render.SliceCache
	reference *reference.Reference // the user's; may be nil
	// isReproducible says that solving the problem with options gives this solution.
	isReproducible bool
	// hasFollowedStarts says that refinement has weighted the user's starts, which a saved solution does not record.
	hasFollowedStarts bool
}

func (s *figureSource) getSolution() *control.Solution { return s.rounds[len(s.rounds)-1] }

// hasCurrentPlot reports whether the plot shows only solutions of the session's problem.
func (s *session) hasCurrentPlot() bool {
	shown := s.renderer.current
	return !s.stale && shown != nil && shown.solution.Model == s.model && cmp.Or(shown.request.subtrahend, shown.solution).Model == s.model &&
		shown.request.reference == s.referenceCache.compiled
}

// canExportFigure reports whether takeSnapshot may be called, and no export is running.
func (a *app) canExportFigure() bool { return a.canExport() && a.session.hasCurrentPlot() }

// takeSnapshot captures the plot as it was last drawn, which may lag behind the solver and the playing run.
func (a *app) takeSnapshot() *snapshot {
	s := a.session
	p := &s.player
	shown := s.renderer.current
	c := &snapshot{
		sources: []figureSource{s.captureSource()}, problem: s.problem, path: a.entry.document.Path, originPath: a.entry.config.OriginPath,
		kind: figure.Map, view: a.captureView(), evaluation: s.captureEvaluation(a.display.evaluation), isContinuous: shown.IsContinuous(),
		hasScene: s.scene != nil, starts: p.starts(), selected: p.selected, runOptions: p.runOptions(), formulas: p.userPolicy.getValidFormulas(),
		referenceSpec: a.referenceSpec, legendEdits: a.legendEdits,
	}
	c.captureDrivenRun(p)
	if len(c.listPlantOverrides()) == 0 {
		c.runOptions.Plant = nil
	}
	if zoomed := a.timeWindow.zoomed; zoomed.Width() > 0 {
		startTime := render.GetTimeCoordinate(s.model, p.selectedTrack().start)
		c.timeZoom = sim.Interval{Lo: startTime + zoomed.Lo, Hi: startTime + zoomed.Hi}
	}
	if s.cloud.starts != nil {
		c.omission = "the cloud of starts"
	}
	if p.userPolicy.err != nil {
		c.omission = "your policy, which has an error"
	}
	switch other := a.comparison; {
	case other == nil:
	case other.hasCurrentPlot():
		c.sources = slices.Insert(c.sources, 0, other.captureSource())
	default:
		c.omission = "the left plot, which has no solution yet"
	}
	if e := a.entry; e.compiled.err != nil || e.compiled.text != e.editor.Text() {
		c.omission = "your latest edits, and shows the solution of the earlier text"
	}
	a.capturePlotSettings(c)
	c.isSavedAtOrigin = sync.OnceValue(c.compareWithOrigin)
	return c
}

// captureDrivenRun adds the run that the user has driven, if it is on show, and hides the runs that the drive mode hides.
func (c *snapshot) captureDrivenRun(p *player) {
	switch {
	case p.isDriving():
		c.omission = "the run that you are driving, which has not ended"
	case p.findDrivenTrack() == p.selectedTrack():
		c.driven = p.driven
	}
	runCount := len(c.starts) + 1
	if c.formulas != nil {
		runCount += len(c.starts)
	}
	if p.drive != nil {
		c.formulas = nil
	} else if c.driven != nil && runCount > maxStarts {
		c.omission = "the other starts, which would leave no colour for the run that you drove"
	} else {
		return
	}
	c.hasOnlySelectedRun = true
}

// captureView returns the view of the plot, with the overlays that are drawn over it.
func (a *app) captureView() render.View {
	s := a.session
	v := s.renderer.current.View
	v.Overlays |= a.display.overlays & (render.RunsOverlay | render.StencilOverlay)
	v.IncludedRange = nil
	v.ScaleRange = sim.Interval{}
	v.SliceState = slices.Clone(v.SliceState)
	point := s.player.selectedTrack().start
	if v.Overlays.Has(render.StencilOverlay) {
		point = a.stencilState()
	}
	for side, axis := range v.ListAxes(s.model) {
		v.SliceState[axis] = point[axis]
		if v.Limits[side] == render.ComputeAxisRange(&s.model.States[axis]) {
			v.Limits[side] = sim.Interval{}
		}
	}
	return v
}

// captureEvaluation returns the evaluation that gives the plot on show, if the user has selected the given one.
func (s *session) captureEvaluation(selected control.Evaluation) control.Evaluation {
	shown := s.renderer.current
	evaluation := s.resolveEvaluation(selected)
	switch e := &s.evaluator; {
	case shown.trajectories != nil && shown.trajectories != e.trajectories:
		return control.EvaluateTrajectory
	case shown.trajectories == nil && (e.progress < 1 || e.trajectories != nil): // the mesh has yet to be replaced
		return control.EvaluateMesh
	}
	return evaluation
}

// hasFollowedStarts reports whether the user's starts may have steered refinement.
func (s *session) hasFollowedStarts() bool { return s.focusUse != nil && s.focusUse.Load() }

func (s *session) captureSource() figureSource {
	solution := s.renderer.current.solution
	index := slices.Index(s.rounds, solution) // −1 if the solver has replaced the round since
	source := figureSource{
		title: s.describeMethod(), rounds: append(slices.Clone(s.rounds[:max(index, 0)]), solution), options: s.supportedOptions(),
		cache: s.evaluator.cache, reference: s.renderer.current.request.reference, hasFollowedStarts: s.hasFollowedStarts(),
	}
	status := solution.Status
	source.isReproducible = s.isFromScratch && index >= 0 && !source.hasFollowedStarts && source.options.Time == 0 && status.Stopped != "" && !status.IsTruncated()
	if s.resumed || index < 0 { // the recipe then takes its budget from the solution
		source.options.From = solution
	}
	return source
}

// listPlantOverrides returns the parameters in which the plant differs from the solved problem.
func (c *snapshot) listPlantOverrides() map[string]float64 {
	if c.runOptions.Plant == nil {
		return nil
	}
	overrides := maps.Clone(c.runOptions.Plant.System.(*problem.Problem).Overrides)
	maps.DeleteFunc(overrides, func(name string, value float64) bool {
		solved, _ := c.problem.Parameter(name)
		return value == solved
	})
	return overrides
}

// explainMissingKind returns why the snapshot cannot be drawn as a kind, or "" if it can.
func (c *snapshot) explainMissingKind(kind figure.Kind) string {
	lacksMesh := func(s figureSource) bool {
		return s.getSolution().Mesh == nil && s.getSolution().Cloud == nil && s.getSolution().Layers == nil
	}
	switch {
	case kind == figure.Scene && !c.hasScene:
		return "This problem has no scene"
	case kind == figure.Isosurface && render.ValidateIsosurface(c.problem.Model, c.view.Field) != nil:
		return "It needs the value of a reachability problem with three states or more"
	case kind != figure.Map && kind.HasSlice() && c.view.IsCurve(c.problem.Model):
		return "It needs two states"
	case kind != figure.Map && kind.HasField() && !c.isContinuous:
		return "It needs a field that varies continuously"
	case kind == figure.Mesh && slices.ContainsFunc(c.sources, lacksMesh):
		return "This method has no mesh"
	}
	return ""
}
