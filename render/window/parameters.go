package window

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"bellmesh/render"
	"bellmesh/render/widget"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

// parameterEditor recompiles the problem in the background with the user's parameter values.
type parameterEditor struct {
	base *problem.Problem // as opened; determines the slider ranges
	parameterOverrides
}

// parameterOverrides holds the parameter values set by the user.
type parameterOverrides struct {
	values map[string]float64
	dirty  bool // values have changed since the last compilation
	task   task[*problem.Problem]
	// compiling are the values of the task, and applied those of the last one that succeeded.
	compiling, applied map[string]float64
}

// isPending reports whether the values have yet to take effect.
func (o *parameterOverrides) isPending() bool { return o.dirty || o.task.isBusy() }

// startCompiling compiles base with the values in the background.
func (o *parameterOverrides) startCompiling(group taskGroup, base *problem.Problem) {
	values := maps.Clone(o.values)
	o.compiling = values
	o.dirty = false
	o.task.start(group, func(context.Context) (*problem.Problem, error) { return base.WithOverrides(values) })
}

// pollProblem returns the compiled problem once. After an error, the values return to those that are in effect.
func (o *parameterOverrides) pollProblem() (result taskResult[*problem.Problem], finished bool) {
	result, finished = o.task.pollResult()
	switch {
	case !finished:
	case result.err == nil:
		o.applied = o.compiling
	case !o.dirty:
		o.values = maps.Clone(o.applied)
	}
	return result, finished
}

func (o *parameterOverrides) set(values map[string]float64) {
	for name, value := range values {
		if old, ok := o.values[name]; !ok || old != value {
			if o.values == nil {
				o.values = map[string]float64{}
			}
			o.values[name] = value
			o.dirty = true
		}
	}
}

// updateParameters passes each recompiled problem to the sessions. It waits for the previous variant's first
// round; otherwise a continuous drag would keep restarting the solver and never show a result.
func (a *app) updateParameters() bool {
	e := &a.parameters
	s := a.session
	result, finished := e.pollProblem()
	if finished && result.err != nil {
		a.showNotification(result.err.Error(), widget.ErrorColor)
	} else if finished {
		a.applyProblemVariant(result.value)
	}
	if e.dirty && !e.task.isBusy() && (!s.stale || s.runner == nil) {
		e.startCompiling(a.tasks, e.base)
	}
	return finished
}

func (a *app) applyProblemVariant(p *problem.Problem) {
	a.plant.dirty = a.plant.dirty || len(a.plant.values) > 0 // reapply the plant's overrides to the new problem
	a.session.applyProblemVariant(p)
	if a.comparison != nil {
		a.comparison.applyProblemVariant(p)
	}
}

// computeSliderRange returns p.Range if it is set, and otherwise the interval from 0 to twice p.Value (−1 to 1 for 0).
func computeSliderRange(p problem.Parameter) sim.Interval {
	switch {
	case p.Range != nil && p.Range.Width() > 0:
		return *p.Range
	case p.Value == 0:
		return sim.Interval{Lo: -1, Hi: 1}
	}
	return sim.Interval{Lo: math.Min(0, 2*p.Value), Hi: math.Max(0, 2*p.Value)}
}

func (a *app) newParameterSlider(p problem.Parameter) *widget.Slider {
	overrides := a.activeOverrides()
	value, ok := overrides.values[p.Name]
	if !ok {
		value, _ = a.session.player.simulatedModel().System.(*problem.Problem).Parameter(p.Name)
	}
	return &widget.Slider{
		Label: render.FormatSymbol(p.Name), Value: value, Range: computeSliderRange(p).Include(value), IsUnbounded: true,
		Tooltip: fmt.Sprintf("The parameter %s, which was %s. Drag it, or click the number to type any value", p.Name, render.FormatNumber(p.Value, 6)),
		Set:     func(v float64) { overrides.set(map[string]float64{p.Name: v}) },
	}
}

func isNoiseScale(p problem.Parameter) bool { return p.Name == problem.NoiseScale }

// layoutNoiseSlider lays out the noise scale's slider, if the problem has one, at the bottom of r and returns the
// remaining area. The slider is visible with every panel.
func (a *app) layoutNoiseSlider(r render.Rect) render.Rect {
	c := a.newColumn(r)
	if k := slices.IndexFunc(a.parameters.base.Parameters, isNoiseScale); k >= 0 {
		slider := a.newParameterSlider(a.parameters.base.Parameters[k])
		slider.Tooltip = "A factor on all the noise; 0 makes the problem deterministic"
		c.AddSpace(widget.Gap)
		c.AddRow(widget.SliderHeight, slider)
	}
	return a.addAtBottom(r, c)
}

func (a *app) addParameterSliders(c *widget.Column) {
	for _, p := range a.parameters.base.Parameters {
		if !isNoiseScale(p) {
			c.AddRow(widget.SliderHeight, a.newParameterSlider(p))
		}
	}
}

func (a *app) newParameterButtons() []*widget.Button {
	overrides := a.activeOverrides()
	return []*widget.Button{
		{Label: "Restore", Tooltip: "Undo all changes to the parameters", Disabled: len(overrides.values) == 0, Action: func() { overrides.values, overrides.dirty = nil, true }},
		{
			Kind: widget.CheckBox, Label: "Plant only", On: a.plant.enabled, Action: a.togglePlant,
			Tooltip: "Change the simulated system alone, and keep the controller, to see how it copes with a wrong model",
		},
	}
}
