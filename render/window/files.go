package window

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"bellmesh/control"
	"bellmesh/control/archive"
	"bellmesh/control/reference"
	"bellmesh/render"
	"bellmesh/render/figure"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

// bookmark is the window state saved with a solution. Its JSON keys are part of the .hjb format.
type bookmark struct {
	Starts   [][]float64 `json:"starts"`
	Field    string      `json:"field"`
	Overlays uint8       `json:"overlays"`
	View     viewport    `json:"viewport"`
}

// saveSolution exports the displayed round with the starts and the view.
func (a *app) saveSolution() {
	s := a.session
	solution := *s.getAssessedSolution()
	saved := bookmark{s.player.starts(), a.display.field, uint8(a.display.overlays), s.view}
	a.startExport("solution", archive.Extension, func(_ context.Context, w *bytes.Buffer) (err error) {
		if solution.View, err = json.Marshal(saved); err != nil {
			return err
		}
		return archive.Write(w, &solution)
	})
}

// restoreView applies the view stored in a figure or a saved solution. c.Starts, if set, override the saved starts.
func (a *app) restoreView(c Config) error {
	if v, current := c.view, &a.session.view; v != nil {
		*current = viewport{Axes: v.Axes, Limits: v.Limits, Pinned: true, Control: v.Control, CurveState: v.CurveState, HasTarget: len(v.Target) == len(v.SliceState)}
		current.restoreProjection(v)
		copy(current.At[:], v.SliceState)
		copy(current.Target[:], v.Target)
		a.display.field = v.Field
		a.display.overlays = v.Overlays
		a.isSwitchingOverlayAutomatic = false
		a.display.evaluation = cmp.Or(c.Evaluation, control.EvaluateAuto)
	}
	if c.Options.From == nil || c.Options.From.View == nil {
		return nil
	}
	var saved bookmark
	if err := json.Unmarshal(c.Options.From.View, &saved); err != nil {
		return err
	}
	s := a.session
	view := render.View{Axes: saved.View.Axes, SliceState: s.model.Starts[0], CurveState: saved.View.CurveState, Camera: saved.View.Camera, ScaleRange: saved.View.Held.Range}
	if len(saved.Starts) < 1 || len(saved.Starts) > maxStarts {
		return fmt.Errorf(`"starts" has %d entries, expected 1 to %d`, len(saved.Starts), maxStarts)
	}
	if s.model.Dim() == 1 && view.Axes != [2]int{} {
		return fmt.Errorf(`"axes" is %v, expected [0 0] for a problem with one state`, view.Axes)
	}
	if err := view.Validate(s.model); err != nil {
		return err
	}
	if err := validateStarts(s.model, saved.Starts); err != nil {
		return err
	}
	s.view = saved.View
	a.display.field = saved.Field
	a.display.overlays = render.Overlays(saved.Overlays)
	a.isSwitchingOverlayAutomatic = false
	if c.Starts == nil {
		s.player.initialStarts = saved.Starts
		s.player.setStarts(saved.Starts)
	}
	return nil
}

// withSolution returns c with the solution at path, to be shown as it was saved.
func (c Config) withSolution(path string) (_ Config, err error) {
	o := &c.Options
	if o.From, err = archive.Open(path); err != nil {
		return c, err
	}
	c.Problem = o.From.Model.System.(*problem.Problem)
	c.OriginPath = path
	c.AsSaved = true
	// Use the settings stored in the solution.
	o.Method = ""
	o.Variant = ""
	o.Approximator = ""
	o.Norm = ""
	o.Samples = 0
	return c, nil
}

// WithFigure returns c with the problem, starts and view of the figure at path.
func (c Config) WithFigure(path string) (Config, error) {
	f, err := figure.Open(path)
	if err != nil {
		return c, err
	}
	o, err := f.FindProvenance()
	if err != nil {
		return c, err
	}
	workers, memory := c.Options.Workers, c.Options.Memory // machine-specific, so not stored in a figure
	c.Options = o.Options()
	c.OriginPath = path
	c.Starts = o.Starts
	c.view = &o.View
	c.Options.Workers, c.Options.Memory = workers, memory
	c.Evaluation = cmp.Or(o.Evaluation, control.EvaluateMesh)
	c.Policy = o.Policy
	c.legend = &f.Legend
	if c.Reference, err = reference.Load(slices.DeleteFunc(o.Reference, reference.IsFile), o.ReferenceLabel); err != nil { // a recipe must not name a file to read
		return c, err
	}
	c.Plant = o.PlantOverrides()
	if c.Problem, err = o.Compile(); err != nil {
		return c, err
	}
	if err := validateStarts(c.Problem.Model, c.Starts); err != nil {
		return c, err
	}
	return c, o.View.Validate(c.Problem.Model)
}

func validateStarts(m *sim.Model, starts [][]float64) error {
	for _, x := range starts {
		if _, err := m.ValidateInitialState(x); err != nil {
			return err
		}
	}
	return nil
}
