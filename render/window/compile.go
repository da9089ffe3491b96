package window

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"bellmesh/control"
	"bellmesh/render"
	"bellmesh/render/widget"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

// compileDelay is the pause in typing after which the text is compiled.
const compileDelay = 600 * time.Millisecond

// compiledText is what is known about an entry's text.
type compiledText struct {
	text, filename string // as last compiled
	err            *problem.Error
	// isReloaded says that the text has since come from its file, which restores the parameters.
	isReloaded bool
	isForced   bool // it is to be compiled at once, even if it is unchanged

	revision int           // of the editor, when idleTime began
	idleTime time.Duration // since the last edit
}

// isCompilationDue reports whether the text has changed since it was last compiled.
func (e *problemEntry) isCompilationDue() bool {
	c := &e.compiled
	return c.text != e.editor.Text() || c.filename != e.formatFilename() || c.isReloaded || c.isForced
}

// compilation holds the inputs and the results of compiling a text.
type compilation struct {
	text, filename string
	config         Config             // its Problem is the earlier text's, and then this one's
	sliderValues   map[string]float64 // as they were when the compilation began
	isReloaded     bool
	loadTable      problem.TableLoader

	variant    *problem.Problem   // config.Problem with keptValues
	keptValues map[string]float64 // the slider values that still apply
	err        *problem.Error     // in the text
	warning    error              // why some overrides or options were dropped
}

// startCompiling compiles the text of e, which must be the selected entry, in the background.
func (a *app) startCompiling(e *problemEntry) {
	c := compilation{text: e.editor.Text(), filename: e.formatFilename(), config: e.config, isReloaded: e.compiled.isReloaded, loadTable: e.newTableLoader()}
	if w := e.workspace; w != nil && !w.isPlaceholder {
		c.config = w.config.withProblem(w.parameters.base)
		c.sliderValues = maps.Clone(w.parameters.values)
	}
	a.loadTask.start(a.tasks, func(context.Context) (compilation, error) { return c.compileText(), nil })
}

// newTableLoader returns the loader of the files beside the document. If that came from a solution or a figure, the
// tables stored there apply until it is saved, and afterwards wherever a file is missing.
func (e *problemEntry) newTableLoader() problem.TableLoader {
	loadFile := problem.NewFileLoader(filepath.Dir(cmp.Or(e.document.Path, e.config.OriginPath)))
	if e.config.Path != "" || e.config.Problem == nil {
		return loadFile
	}
	loadStored, isSaved := problem.NewStoredLoader(e.config.Problem.Tables), e.document.Path != ""
	return func(name, file string) (x, y []float64, err error) {
		storedX, storedY, storedErr := loadStored(name, file)
		if isSaved || storedErr != nil {
			if x, y, err = loadFile(name, file); storedErr != nil || !errors.Is(err, fs.ErrNotExist) {
				return x, y, err
			}
		}
		return storedX, storedY, nil
	}
}

// compileText compiles the text. An override is dropped if the editor has changed its parameter's value, or if the text is valid only without it.
func (c compilation) compileText() compilation {
	overrides := maps.Clone(c.config.Overrides)
	if !c.isReloaded {
		c.keptValues = maps.Clone(c.sliderValues)
	}
	if previous := c.config.Problem; previous != nil && c.config.Configure == nil {
		overrides = maps.Clone(previous.Overrides)
		for _, name := range previous.ListEditedParameters(c.text) {
			delete(c.keptValues, name)
			if !c.isReloaded {
				delete(overrides, name)
			}
		}
	}
	base, err := problem.ParseWithLoader(c.filename, []byte(c.text), overrides, c.loadTable)
	if err != nil && len(overrides) > 0 {
		c.warning = err
		base, err = problem.ParseWithLoader(c.filename, []byte(c.text), nil, c.loadTable)
	}
	if c.err, _ = errors.AsType[*problem.Error](err); err != nil {
		return c
	}
	c.config.Problem = base
	c.variant = base
	removeUnknownParameters(c.keptValues, base) // such as the noise scale, which no text lists
	if len(c.keptValues) > 0 {
		if c.variant, err = base.WithOverrides(c.keptValues); err != nil {
			c.variant = base
			c.keptValues = nil
			c.warning = err
		}
	}
	if c.config.Configure != nil {
		if configured, err := c.config.Configure(c.config); err != nil {
			c.config = c.config.withProblem(base)
			c.warning = err
		} else {
			c.config = configured
		}
	}
	return c
}

// removeUnknownParameters deletes the values of parameters that p lacks, and reports whether there were any.
func removeUnknownParameters(values map[string]float64, p *problem.Problem) bool {
	count := len(values)
	maps.DeleteFunc(values, func(name string, _ float64) bool {
		_, exists := p.Parameter(name)
		return !exists
	})
	return len(values) < count
}

// updateCompilation compiles the selected entry's text once typing pauses, and reports whether a result has arrived.
func (a *app) updateCompilation(elapsed time.Duration) bool {
	e := a.problems[a.problemIndex]
	state := &e.compiled
	state.idleTime += elapsed
	if revision := e.editor.Revision(); revision != state.revision {
		state.revision = revision
		state.idleTime = 0
	}
	result, finished := a.loadTask.pollResult()
	if c := result.value; finished && c.text == e.editor.Text() && c.isReloaded == state.isReloaded && (e.workspace == nil || maps.Equal(c.sliderValues, e.workspace.parameters.values)) {
		a.applyCompilation(e, c)
	}
	if !a.loadTask.isBusy() && e.isCompilationDue() && (state.idleTime >= compileDelay || state.isReloaded || state.isForced) {
		a.startCompiling(e)
	}
	return finished
}

// applyCompilation shows the result for the selected entry. After an error, its last valid problem keeps running.
func (a *app) applyCompilation(e *problemEntry, c compilation) {
	isFirst := e.compiled.filename == ""
	e.compiled = compiledText{text: c.text, filename: c.filename, err: c.err, revision: e.editor.Revision()}
	switch {
	case c.err != nil:
		if e.workspace == nil {
			a.openPlaceholder()
		}
		if isFirst && !a.ui.IsModal() {
			a.showEditorAt(c.err.Line, c.err.Column)
		}
		return
	case e.workspace == nil || e.workspace.isPlaceholder:
		a.openProblem(c.config, a.getDisplay())
	default:
		a.applyRevision(c)
	}
	if c.warning != nil {
		a.showNotification("Solving without some of your settings: "+c.warning.Error(), widget.ErrorColor)
	} else if c.isReloaded {
		a.showNotification("Reloaded "+c.filename, widget.SuccessColor)
	}
}

// applyRevision replaces the problem on show by that of an edited text, and keeps what the user has set where it still applies.
func (a *app) applyRevision(c compilation) {
	old := a.session.problem
	p := c.variant
	isEquivalent := false
	if a.session.solveErr == nil { // its message has the earlier text's line number
		p, isEquivalent = p.ReuseModel(old)
	}
	a.parameters.task.cancelWork()
	a.plant.dirty = removeUnknownParameters(a.plant.values, p) || a.plant.dirty
	switch {
	case isEquivalent:
		for _, s := range a.listSessions() {
			s.problem = p
		}
	case slices.Equal(p.Model.StateNames(), old.Model.StateNames()) && slices.Equal(p.Model.ControlNames(), old.Model.ControlNames()):
		starts := a.session.selectRevisedStarts(p)
		a.applyProblemVariant(p)
		if player := &a.session.player; starts == nil && !player.dragging {
			player.pushUndo()
			player.initialStarts = p.Model.Starts[:min(len(p.Model.Starts), maxStarts)]
			player.setStarts(player.initialStarts)
		}
	default:
		a.reopenProblem(p)
	}
	a.config.Problem = c.config.Problem
	a.parameters = parameterEditor{base: c.config.Problem, values: c.keptValues, applied: maps.Clone(c.keptValues)}
}

// selectRevisedStarts returns the user's starts, or nil if those of the revised problem p apply: the user has set
// none, or has just edited those in the text.
func (s *session) selectRevisedStarts(p *problem.Problem) [][]float64 {
	starts := s.player.starts()
	isDefault := equalStarts(starts, s.model.Starts[:min(len(s.model.Starts), maxStarts)])
	if isDefault || !equalStarts(p.Spec().Starts, s.problem.Spec().Starts) {
		return nil
	}
	return starts
}

// reopenProblem opens a new workspace for a revision with other states or controls. It keeps the typed texts, the
// plant and the methods, and also the starts and the view if the dimension is the same.
func (a *app) reopenProblem(p *problem.Problem) {
	old := a.workspace
	s := old.session
	hasSameDimension := p.Model.Dim() == s.model.Dim() && p.Model.TimeAxis() == s.model.TimeAxis()
	getOptions := func(s *session) control.Options {
		o := s.options
		if !hasSameDimension {
			o.Uniform = nil
		}
		return o
	}
	c := a.config.withProblem(p)
	c.Options = getOptions(cmp.Or(old.comparison, s))
	c.Plant = old.plant.values
	c.Policy = s.player.userPolicy.formulas
	c.Reference = old.referenceSpec
	a.openProblem(c, a.display)
	a.figureTexts, a.legendEdits = old.figureTexts, old.legendEdits
	a.plant.enabled = old.plant.enabled
	a.session.player.paused = s.player.paused
	if hasSameDimension {
		// An edit that adds or removes a discrete state changes which views exist, and which is best.
		if s.model.IsHybrid() == p.Model.IsHybrid() && slices.EqualFunc(s.model.States, p.Model.States, func(a, b sim.State) bool {
			return a.IsDiscrete() == b.IsDiscrete() && (!a.IsDiscrete() || a.Name == b.Name && render.CanHaveCurves(&a) == render.CanHaveCurves(&b))
		}) {
			a.session.view = s.view
		}
		if starts := s.selectRevisedStarts(p); starts != nil {
			a.session.editStarts(starts, s.player.selected)
		}
	}
	if old.comparison != nil {
		a.openComparison()
		a.session.options = getOptions(s)
		a.session.startSolver(nil, roundInterval)
	}
}
