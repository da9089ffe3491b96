package window

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"bellmesh/control"
	"bellmesh/control/reference"
	"bellmesh/internal/par"
	"bellmesh/render"
	"bellmesh/render/figure"
)

// animation is what a GIF shows, by its name in `viz figure --animate`.
type animation string

const (
	noAnimation    animation = ""
	runAnimation   animation = "run"
	roundAnimation animation = "refinement"
)

// figureJob specifies a figure of a snapshot. It is immutable, so any goroutine may use it.
type figureJob struct {
	*snapshot
	figureContent
	kinds []figure.Kind

	// These need no new panels.
	format      figure.Format
	width       string // page.Width as typed
	page        figure.Page
	noLegend    bool
	legend      figure.Legend
	legendTexts []string // the automatic ones, by which a command numbers the edits; nil without edits
	edit        figure.Edit
	camera      render.Camera
}

// figureContent holds the settings that a panel's data depend on.
type figureContent struct {
	animation       animation
	sliceEvaluation control.Evaluation
	aspect          render.Aspect
	isSelectedOnly  bool
	pathCount       int
}

// panelKey identifies a panel of a snapshot.
type panelKey struct {
	figureContent
	sourceIndex int // for the true error, whose panels show all sources, the index among those panels
	kind        figure.Kind
}

func (j *figureJob) hasKind(matches func(figure.Kind) bool) bool {
	return slices.ContainsFunc(j.kinds, matches)
}

// showsDrivenRun reports whether a panel draws a run that the user has driven.
func (j *figureJob) showsDrivenRun() bool {
	hasRunsOverlay := j.view.Overlays.Has(render.RunsOverlay) || j.animation == runAnimation
	return j.driven != nil && j.hasKind(func(kind figure.Kind) bool {
		return kind != figure.Surface && kind != figure.Convergence && (hasRunsOverlay || !kind.HasSlice())
	})
}

// listPanels returns the figure's panels in order.
func (j *figureJob) listPanels() (keys []panelKey) {
	var differences []panelKey // they follow the sources' own panels, as in `viz figure`
	for sourceIndex := range j.sources {
		for _, kind := range j.kinds {
			if key := (panelKey{j.figureContent, sourceIndex, kind}); kind == figure.Convergence && j.hasErrorPlot() {
				continue
			} else if !j.isDifference || !kind.HasField() {
				keys = append(keys, key)
			} else if sourceIndex == 0 {
				differences = append(differences, key)
			}
		}
	}
	keys = append(keys, differences...)
	for index := 0; index < figure.ErrorPanelCount && j.hasErrorPlot() && slices.Contains(j.kinds, figure.Convergence); index++ {
		keys = append(keys, panelKey{j.figureContent, index, figure.Convergence})
	}
	return keys
}

// formatPanelTitle names the source of a panel in a figure of two.
func (j *figureJob) formatPanelTitle(key panelKey) string {
	if key.kind == figure.Convergence && j.hasErrorPlot() {
		return [figure.ErrorPanelCount]string{"Error against size", "Error against time"}[key.sourceIndex]
	}
	if j.isDifference && key.kind.HasField() {
		return j.sources[0].title + " − " + j.sources[1].title
	}
	return j.sources[key.sourceIndex].title
}

// listStarts returns the starts, with their colors on the screen unless those are in order. The selected start comes
// first, since a figure poses the first run and measures the convergence of the first.
func (j *figureJob) listStarts() (starts [][]float64, colorIndices []int) {
	colorIndices = []int{j.selected}
	starts = [][]float64{j.starts[j.selected]}
	for k, start := range j.starts {
		if k != j.selected && !j.isSelectedOnly {
			colorIndices = append(colorIndices, k)
			starts = append(starts, start)
		}
	}
	if j.selected == 0 {
		return starts, nil
	}
	return starts, colorIndices
}

func (j *figureJob) newRequest(key panelKey) (r figure.Request, err error) {
	source := &j.sources[key.sourceIndex]
	r = figure.Request{
		Kind: key.kind, View: j.view, Evaluation: j.sliceEvaluation, SliceCache: source.cache, Reference: source.reference, Options: source.options,
		Progress:  func(fraction float64) { j.optimizedPercent.Store(int64(100 * fraction)) },
		PathCount: j.pathCount, Formulas: j.formulas, Animated: j.animation == runAnimation,
	}
	r.Starts, r.ColorIndices = j.listStarts()
	if j.driven != nil {
		r.DrivenRun = j.driven.run
		r.DrivenLabel = "driven by hand"
		if j.driven.side == render.Opponent {
			r.DrivenLabel = "opponent played by hand"
		}
		if j.driven.isAssisted {
			r.DrivenLabel += " and autopilot"
		}
	}
	r.View.Aspect = j.aspect
	if j.isDifference {
		r.Reference = reference.FromSolution(j.sources[1].getSolution())
	}
	if r.Animated {
		r.View.Overlays |= render.RunsOverlay
	}
	r.RunOptions, err = withLaw(j.runOptions, source.getSolution(), j.formulas)
	if j.driven == nil || key.kind == figure.Convergence { // otherwise the optimal run must meet the driven run's noise
		r.RunOptions.Path = 0
	}
	return r, err
}

// usesStoredHistory reports whether a source's convergence comes from its solution's history, for lack of the earlier rounds.
func (j *figureJob) usesStoredHistory(source *figureSource) bool {
	return len(source.rounds) == 1 && len(source.getSolution().Status.History) > 1 && slices.Equal(j.starts[j.selected], j.problem.Model.Starts[0])
}

// newPanelBuilder returns a function that builds a panel of the round at an index. Calls must have increasing indices.
func (j *figureJob) newPanelBuilder(key panelKey) func(ctx context.Context, roundIndex int) (figure.Panel, error) {
	source := &j.sources[key.sourceIndex]
	r, err := j.newRequest(key)
	return func(ctx context.Context, roundIndex int) (figure.Panel, error) {
		for err == nil && key.kind == figure.Convergence && !j.usesStoredHistory(source) && len(r.Rounds) <= roundIndex {
			var stats render.RoundStats
			stats, err = r.MeasureRound(ctx, source.rounds[len(r.Rounds)])
			r.Rounds = append(r.Rounds, stats)
		}
		if err != nil {
			return figure.Panel{}, err
		}
		defer j.optimizedPercent.Store(0)
		return figure.NewPanel(ctx, source.rounds[roundIndex], r)
	}
}

// buildFigure returns the figure of the displayed round. The snapshot keeps its panels for other styles.
func (j *figureJob) buildFigure(ctx context.Context) (*figure.Figure, error) {
	var panels []figure.Panel
	for _, key := range j.listPanels() {
		load, _ := j.panels.LoadOrStore(key, par.Memoize(func(ctx context.Context) (figure.Panel, error) {
			if key.kind == figure.Convergence && j.hasErrorPlot() {
				errorPanels, err := j.loadErrorPanels(ctx)
				if err != nil {
					return figure.Panel{}, err
				}
				return errorPanels[key.sourceIndex], nil
			}
			return j.newPanelBuilder(key)(ctx, len(j.sources[key.sourceIndex].rounds)-1)
		}))
		panel, err := load.(func(context.Context) (figure.Panel, error))(ctx)
		if err != nil {
			return nil, err
		}
		panels = append(panels, panel)
	}
	return j.assembleFigure(panels, j.sources[0].getSolution())
}

// assembleFigure returns the panels of a round in the job's style.
func (j *figureJob) assembleFigure(panels []figure.Panel, round *control.Solution) (*figure.Figure, error) {
	for k := range panels {
		if err := panels[k].SetProjection(render.AutoAspect, j.camera); err != nil {
			return nil, err
		}
	}
	f := &figure.Figure{Page: j.page, NoLegend: j.noLegend, Legend: j.legend, Panels: panels}
	err := j.edit.Apply(f)
	if j.animation == roundAnimation {
		f.AppendRoundToTitle(round)
	}
	return f, err
}

// writeFigure encodes the figure, and calls report with a description of each stage.
func (j *figureJob) writeFigure(ctx context.Context, w io.Writer, report func(stage string)) error {
	if j.animation == roundAnimation {
		return j.writeRounds(ctx, w, report)
	}
	report("sampling")
	f, err := j.buildFigure(ctx)
	if err != nil {
		return err
	}
	report("drawing")
	return f.Write(ctx, w, j.format)
}

// writeRounds encodes a GIF with a frame for each round of the only source.
func (j *figureJob) writeRounds(ctx context.Context, w io.Writer, report func(stage string)) error {
	var builders []func(context.Context, int) (figure.Panel, error)
	for _, key := range j.listPanels() {
		builders = append(builders, j.newPanelBuilder(key))
	}
	rounds := j.sources[0].rounds
	frames := make([]*figure.Figure, len(rounds))
	for roundIndex, round := range rounds {
		report(fmt.Sprintf("round %d of %d", roundIndex+1, len(rounds)))
		panels := make([]figure.Panel, len(builders))
		var err error
		for k := 0; k < len(panels) && err == nil; k++ {
			panels[k], err = builders[k](ctx, roundIndex)
		}
		if err == nil {
			frames[roundIndex], err = j.assembleFigure(panels, round)
		}
		if err != nil {
			return err
		}
	}
	report("drawing")
	return figure.WriteRounds(ctx, w, frames)
}

// formatSubject returns the part of the default file name that follows the problem's name.
func (j *figureJob) formatSubject() string {
	var parts []string
	for _, kind := range j.kinds {
		if kind == figure.Map {
			parts = append(parts, j.view.Field)
		} else {
			parts = append(parts, string(kind))
		}
	}
	if j.animation == roundAnimation {
		parts = append(parts, "rounds")
	}
	return strings.Join(parts, "-")
}

// hasChangingSlice reports whether the frames of the animation differ in their field, which then comes from the
// mesh, since each would need trajectories of its own.
func (j *figureJob) hasChangingSlice() bool {
	return j.animation == roundAnimation || j.animation == runAnimation && j.view.IsTimeSlice(j.problem.Model)
}
