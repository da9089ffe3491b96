package window

import (
	"math"
	"slices"

	"bellmesh/render"
	"bellmesh/render/widget"
	"bellmesh/sim"
)

// panelKind identifies a tab of the left card.
type panelKind uint8

const (
	problemPanel panelKind = iota
	runsPanel
	timePanel
	solverPanel
	parametersPanel
)

const (
	tabsHeight = 30
	// minStageHeight is what a panel leaves for the scene and the hint. A taller panel scrolls.
	minStageHeight = 265
)

// layoutTabs lays out the panels' tabs and the clock at the bottom of r, and returns the remaining area.
func (a *app) layoutTabs(r render.Rect) render.Rect {
	tabs := []*widget.Button{
		problemPanel:    {Label: "Problem", Tooltip: "The equations that are being solved, and an editor for them"},
		runsPanel:       {Label: "Runs", Tooltip: "The starts, and how the run from each ends"},
		timePanel:       {Label: "Time", Tooltip: "The selected run's states and controls against time", Disabled: a.session.scene == nil},
		solverPanel:     {Label: "Solver", Tooltip: "The method, its budget and its rounds"},
		parametersPanel: {Label: "Parameters", Tooltip: "Change the problem's constants, and solve again", Disabled: len(a.parameters.base.Parameters) == 0},
	}
	if tabs[a.panel].Disabled {
		a.panel = runsPanel
	}
	r.Max.Y += widget.Padding/2 - tabsHeight
	a.ui.Add(&widget.Canvas{Box: render.NewRect(r.Min.X, r.Max.Y, r.Width(), tabsHeight), OnDraw: func(d *render.Drawing, box render.Rect) {
		d.Fill(render.NewRect(box.Min.X, box.Min.Y, box.Width(), 1).Corners(), render.GridColor)
	}})
	x := r.Min.X
	for k, b := range tabs {
		b.Kind = widget.Tab
		b.On = a.panel == panelKind(k)
		b.Action = func() { a.selectPanel(panelKind(k)) }
		b.Box = render.NewRect(x, r.Max.Y+1, b.MeasureWidth(), tabsHeight-1)
		a.ui.Add(b)
		x = b.Box.Max.X
	}
	r.Max.Y -= 2 * widget.Gap
	return r
}

func (a *app) selectPanel(panel panelKind) {
	a.panel = panel
	a.panelScroll = widget.Scroll{}
}

// addPanelShortcuts makes the keys of the Runs and Solver panels work while those are hidden, and returns their buttons.
func (a *app) addPanelShortcuts() (runButtons, solverButtons []*widget.Button) {
	runButtons, solverButtons = a.newRunButtons(), a.newSolverButtons()
	a.ui.AddShortcuts(slices.Concat(runButtons, solverButtons)...)
	a.ui.AddShortcuts(&widget.Button{Key: "O", Help: "The next method", Action: a.session.selectNextMethod})
	return runButtons, solverButtons
}

// layoutPanel lays out the selected panel at the bottom of r, and returns the remaining area.
func (a *app) layoutPanel(r render.Rect) render.Rect {
	runButtons, solverButtons := a.addPanelShortcuts()
	r = a.layoutNoiseSlider(r)
	maxHeight := max(r.Height()-minStageHeight-a.measureDashboard()/2, 110)
	c := a.newColumn(r)
	addTools := func(buttons []*widget.Button) { // they do not scroll, and a second row takes its height from the stage
		tools := a.newColumn(r)
		tools.AddSpace(widget.Gap)
		tools.AddButtons(buttons)
		r = a.addAtBottom(r, tools)
		maxHeight -= widget.Gap + widget.ButtonHeight
	}
	switch a.panel {
	case runsPanel:
		if a.session.player.drive != nil { // the dashboard replaces the table
			break
		}
		addTools(runButtons)
		a.addRunTable(c)
	case timePanel:
		c.AddRow(min(a.measureTimePlots(), maxHeight), a.newTimePlots())
	case solverPanel:
		a.addSolverPanel(c, solverButtons, maxHeight)
	case parametersPanel:
		addTools(slices.Concat(a.newParameterButtons(), a.newSweepButtons()))
		r, maxHeight = a.layoutSweep(r, maxHeight)
		a.addParameterSliders(c)
	}
	height := min(c.Height(), maxHeight)
	r.Max.Y -= height
	a.ui.AddColumn(c, render.NewRect(r.Min.X, r.Max.Y, r.Width(), height), &a.panelScroll)
	return r
}

// addSolverPanel adds the convergence chart, as tall as maxHeight allows for the panel, and the solver's controls.
func (a *app) addSolverPanel(c *widget.Column, buttons []*widget.Button, maxHeight float64) {
	s := a.session
	controls := *c
	controls.AddButtons(buttons)
	a.layout.hasHistory = true
	c.AddRow(min(max(maxHeight-controls.Height()-widget.SliderHeight-widget.Gap, 84), 170), &widget.Canvas{
		Tooltip: "For each round, the return that its controller realises from the selected start, and the return that its value predicts",
		OnDraw: func(d *render.Drawing, box render.Rect) {
			a.drawHistory(d, box)
		},
	})
	c.AddRow(widget.SliderHeight, s.newRoundSlider())
	c.AddSpace(widget.Gap)
	c.AddButtons(buttons)
}

func (a *app) newSolverButtons() []*widget.Button {
	s := a.session
	return slices.Concat([]*widget.Button{
		{Kind: widget.RadioButton, Label: "Pause", Key: "Q", Help: "Pause the solver", On: s.paused, Action: func() { s.setSolverPaused(!s.paused) }},
		{Label: "One round", Key: "N", Help: "One more round, then pause", Action: s.stepSolver, Disabled: s.runner == nil},
		{Label: "Restart", Key: "J", Help: "Solve again from a coarse mesh", Action: func() { s.startSolver(nil, roundInterval) }},
		{Label: "Budget ×2", Key: "B", Help: "Double the budget of vertices or samples", Disabled: !s.canExtendBudget(), Action: s.doubleBudget},
	}, a.newMethodButtons(), a.newComparisonButtons(), []*widget.Button{
		{Label: "Save solution", Key: "W", Help: "Save the solution, starts and view", Action: a.saveSolution, Disabled: !a.canExport()},
	})
}

// newRoundSlider returns the slider that selects the displayed round by its number.
func (s *session) newRoundSlider() *widget.Slider {
	slider := &widget.Slider{Label: "Round", Tooltip: "Go back through the rounds of refinement or training", Range: sim.Interval{Hi: 1}, Step: 1, Disabled: len(s.rounds) < 2}
	if s.solution != nil {
		slider.Value = float64(s.solution.Status.Rounds)
	}
	if slider.Disabled {
		return slider
	}
	first := float64(s.rounds[0].Status.Rounds)
	slider.Range = sim.Interval{Lo: first, Hi: max(float64(s.latestRound().Status.Rounds), first+1)}
	slider.Set = func(number float64) {
		distance := math.Inf(1)
		for k, round := range s.rounds { // the numbers may have gaps
			if d := math.Abs(float64(round.Status.Rounds) - number); d <= distance {
				distance, s.roundOffset = d, len(s.rounds)-1-k
			}
		}
	}
	return slider
}
