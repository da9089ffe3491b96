package window

import (
	"cmp"
	"slices"

	"bellmesh/control/stationary"
	"bellmesh/render"
	"bellmesh/render/widget"
)

// fieldButtons describes the fields that have a button.
var fieldButtons = []struct{ name, label, key, tooltip string }{
	{"value", "Value", "V", "The value function V: the best return that any run can collect from each state"},
	{"policy", "Policy", "P", "The optimal control at each state"},
	{"sigma", "σ", "S", "σ: the standard deviation of the return that interpolation on the mesh introduces. It is large where nearby runs have very different futures, so that the value is uncertain"},
	{"influence", "Influence", "I", "Influence: how much each state's value counts in the values that matter, such as those of the starts. It is large where optimal runs pass. Click in the plot for the influence on one state"},
	{"criterion", "Criterion", "C", "The score by which cells are chosen for refinement: a cell's error times its influence"},
	{"error-bound", "Error bound", "%", "An estimated bound on the error of the mesh's value at each state"},
}

func (a *app) newFieldButtons() []*widget.Button {
	m := a.session.model
	var buttons []*widget.Button
	for _, f := range fieldButtons {
		button := &widget.Button{
			Kind: widget.RadioButton, Label: f.label, Key: f.key, Tooltip: f.tooltip, On: a.display.field == f.name && !a.showsOpponentPolicy(), Disabled: a.lacksField(f.name),
			Action: func() {
				view := &a.session.view
				if a.display.field == "policy" && f.name == "policy" && m.EventControl() >= 0 && !a.showsOpponentPolicy() {
					view.Control = findNextName(cmp.Or(view.Control, m.Controls[0].Name), m.ControlNames()[:m.OwnControlCount()])
				} else {
					view.Control = ""
				}
				a.display.field = f.name
			},
		}
		if button.Disabled && (m.Reachability != nil || m.IsHybrid()) { // no method offers it
			continue
		}
		if f.name == "policy" && m.EventControl() >= 0 {
			button.Tooltip += ", and where each optional event fires. Press again for the next control"
		}
		if f.name == "value" && m.Reachability != nil {
			button.Tooltip = "The value function V: the margin by which the controller succeeds, in blue, or fails, in red"
		}
		buttons = append(buttons, button)
		if f.name == "policy" && m.HasOpponent() {
			buttons = append(buttons, a.newOpponentButton())
		}
	}
	if name := stationary.FieldName(m); name != "" {
		buttons = append(buttons, &widget.Button{
			Kind: widget.RadioButton, Label: "Density", Key: "Shift+I", IsKeyHidden: true, On: a.display.field == name, Disabled: a.lacksField(name),
			Help: "The stationary distribution", Tooltip: "The stationary distribution: where the state is in the long run under the optimal policy",
			Action: func() { a.display.field = name },
		})
	}
	return append(buttons, a.newDifferenceButtons()...)
}

func (a *app) showsOpponentPolicy() bool {
	s := a.session
	return a.display.field == "policy" && slices.Index(s.model.ControlNames(), s.view.Control) >= s.model.OwnControlCount()
}

// newOpponentButton returns a button that cycles the policy field through the disturbances.
func (a *app) newOpponentButton() *widget.Button {
	s := a.session
	return &widget.Button{
		Kind: widget.RadioButton, Label: "Opponent", Key: "Shift+P", IsKeyHidden: true, Help: "The opponent’s policy", On: a.showsOpponentPolicy(),
		Tooltip: "The worst disturbance at each state, in answer to the optimal control. Press again for the next disturbance",
		Action: func() {
			a.display.field = "policy"
			s.view.Control = findNextName(s.view.Control, s.model.ControlNames()[s.model.OwnControlCount():])
		},
	}
}

// newDefinitionButton returns a button that cycles the displayed field through the definitions in names.
func (a *app) newDefinitionButton(names []string) *widget.Button {
	b := &widget.Button{Kind: widget.RadioButton, Label: "Defined", Key: "Shift+D", Help: "The next formula under [define], as a field", Action: func() {
		a.display.field = findNextName(a.display.field, names)
	}}
	b.On = slices.Contains(names, a.display.field)
	if b.On {
		b.Label = render.RegularFont.Truncate(render.FormatSymbol(a.display.field), 90)
	}
	return b
}

func (a *app) newOverlayButton(layer render.Overlays, label, key, tooltip string) *widget.Button {
	return &widget.Button{Kind: widget.CheckBox, Label: label, Key: key, Tooltip: tooltip, On: a.display.overlays.Has(layer), Disabled: a.showsSurface(), Action: func() {
		a.display.overlays ^= layer
		if layer == render.SwitchingOverlay {
			a.isSwitchingOverlayAutomatic = false
		}
	}}
}

func (a *app) newOverlayButtons() []*widget.Button {
	stencil := a.newOverlayButton(render.StencilOverlay, "Stencil", "*", "")
	stencil.Help = "The best transition from the state at the pointer"
	stencil.Disabled = stencil.Disabled || a.lacksStencil()
	runs := a.newOverlayButton(render.RunsOverlay, "Runs", "R", "The trajectories from the starts: solid so far, and dashed where predicted")
	runs.Disabled = runs.Disabled && !a.showsIsosurface()
	flow := a.newOverlayButton(render.FlowOverlay, "Flow", "F", "Arrows in the direction in which the optimal control moves the state")
	buttons := []*widget.Button{
		a.newOverlayButton(render.MeshOverlay, "Mesh", "M", "The cells on which the equation is solved. They are small where refinement has found that it pays"),
		a.newOverlayButton(render.SwitchingOverlay, "Γ", "G", "Γ: the switching boundaries, across which the optimal control jumps from one value to another"),
		runs,
		flow,
		stencil,
		{
			Kind: widget.CheckBox, Label: "Cloud", Key: "K", Help: "Scatter starts over the plot", Tooltip: "Scatter starts over the plot, and colour each by how its run ends",
			On: a.session.cloud.starts != nil, Disabled: a.showsSurface(), Action: a.session.toggleCloud,
		},
	}
	inapplicable := render.ListInapplicableOverlays(a.session.model)
	flow.Disabled = flow.Disabled || inapplicable.Has(render.FlowOverlay)
	if stencil.Disabled && a.session.model.Reachability != nil || inapplicable.Has(render.StencilOverlay) {
		buttons = slices.DeleteFunc(buttons, func(b *widget.Button) bool { return b == stencil })
	}
	if a.session.model.HasOpponent() {
		opponent := a.newOverlayButton(render.OpponentSwitchingOverlay, "Opponent’s Γ", "Shift+G", "The boundaries across which the worst disturbance jumps, dotted")
		opponent.IsKeyHidden = true
		buttons = slices.Insert(buttons, 2, opponent)
	}
	if render.HasBoundary(a.session.model) {
		boundary := a.newOverlayButton(render.BoundaryOverlay, "Boundary", "Shift+B", "The zero level set of a reachability value, or the edge of the feasible set")
		boundary.IsKeyHidden = true
		buttons = slices.Insert(buttons, 1, boundary)
	}
	return buttons
}

func (a *app) newPlaybackButtons() []*widget.Button {
	p := &a.session.player
	pause := &widget.Button{Kind: widget.RadioButton, Label: "Pause", Key: "Space", Help: "Pause the runs", On: p.paused, Action: func() { p.paused = !p.paused }}
	rate := &widget.Button{Label: render.FormatNumber(p.rate, 3) + "×", Key: "/", Help: "The next playing speed", Action: p.selectNextRate}
	if p.drive != nil {
		return a.newDriveButtons(pause, rate)
	}
	return append(a.newDriveEntryButtons(), []*widget.Button{
		pause,
		{Label: "Step", Key: ".", Help: "One period on; the comma goes one back", Action: func() { p.stepPeriods(1) }},
		{Label: "Shove", Key: "!", Help: "Disturb the selected run, and plan again", Action: a.session.applyDisturbance},
		rate,
	}...)
}
