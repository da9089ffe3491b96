package window

import (
	"bellmesh/render"
	"bellmesh/render/widget"
	"bellmesh/sim"
)

// newDriveEntryButtons returns the buttons that enter the drive mode, one for each side.
func (a *app) newDriveEntryButtons() []*widget.Button {
	buttons := []*widget.Button{{
		Label: "Drive", Key: "Enter", Help: "Drive it yourself, against the optimum", Action: func() { a.startDriving(render.Controller) }, Disabled: a.isDriveOutdated(),
		Tooltip: "Take the controls from the selected start, with the keys or the mouse, and race a ghost of the optimal run",
	}}
	if !a.session.model.HasOpponent() {
		return buttons
	}
	return append(buttons, &widget.Button{
		Label: "Oppose", Key: "Shift+Enter", IsKeyHidden: true, Help: "Play the opponent yourself", Action: func() { a.startDriving(render.Opponent) }, Disabled: a.isDriveOutdated(),
		Tooltip: "Take the disturbances from the selected start, and play against the optimal controller",
	})
}

func (a *app) startDriving(side render.Player) {
	a.session.player.driveSettings.side = side
	a.session.prepareDrive()
	if a.panel != timePanel {
		a.selectPanel(runsPanel)
	}
}

// newDriveButtons returns the toolbar of the drive mode, which has the given playback buttons. It also takes the controls' keys.
func (a *app) newDriveButtons(pause, rate *widget.Button) []*widget.Button {
	s := a.session
	p := &s.player
	d := p.drive
	for _, key := range append(d.mapping.listKeys(), autopilotKey) {
		a.ui.AddShortcuts(&widget.Button{Key: key, Action: func() { d.input.pressKey(key) }})
	}
	main := &widget.Button{Kind: widget.PrimaryButton, Label: "Again", Key: "Enter", Help: "Drive from the start again", Action: s.prepareDrive, Disabled: a.isDriveOutdated()}
	if d.phase == driveReady {
		main.Label = "Go"
		main.Help = "Start without touching a control"
		main.Action = p.beginDrivenRun
	}
	buttons := []*widget.Button{main, pause, rate, {
		Kind: widget.CheckBox, Label: "Hint", Key: "Shift+H", IsKeyHidden: true, Help: "Show the optimal control and path", On: p.driveSettings.isHintShown,
		Tooltip: "Mark on each gauge what the solution's policy would do where you are, and show the optimum's whole path",
		Action: func() {
			p.driveSettings.isHintShown = !p.driveSettings.isHintShown
			s.updateDriveEstimates()
		},
	}}
	for _, b := range s.newEventButtons() {
		buttons = append(buttons, b)
		a.ui.AddShortcuts(b, &widget.Button{Key: b.Key, Action: func() {}}) // the key has no other meaning while b is disabled
	}
	if s.model.HasOpponent() {
		buttons = append(buttons, &widget.Button{
			Label: "Swap sides", Key: "Shift+Enter", IsKeyHidden: true, Help: "Start again as the other side", Disabled: a.isDriveOutdated(),
			Action: func() { a.startDriving(render.Opponent - d.side) },
		})
	}
	if p.isStochastic() {
		buttons = append(buttons, &widget.Button{
			Label: "New noise", Tooltip: "Start again on another sample path. Again keeps the same one, so that scores can be compared",
			Action: func() { p.setSamplePath(p.options.Path + 1) },
		})
	}
	return append(buttons, &widget.Button{Label: "Stop", Key: "Esc", Help: "Stop driving", Tooltip: "Stop driving. Your last finished run stays in the table", Action: p.leaveDrive})
}

// eventKeys fire the first optional events in the drive mode.
var eventKeys = []string{"F", "R", "T", "U"}

// newEventButtons returns a button for each optional event, which fires it at the next decision.
func (s *session) newEventButtons() (buttons []*widget.Button) {
	p := &s.player
	d := p.drive
	for index, event := range p.simulatedModel().Events {
		if event.Trigger != sim.Optional || d.side != render.Controller {
			continue
		}
		b := &widget.Button{
			Label: render.RegularFont.Truncate(event.Name, 90), Help: "Fire this event", Tooltip: "Fire the event " + event.Name + " now",
			Disabled: d.phase == driveFinished || !event.Allows(d.getState()),
			Action: func() {
				d.pendingEvent = index + 1
				p.beginDrivenRun()
			},
		}
		if len(buttons) < len(eventKeys) {
			b.Key = eventKeys[len(buttons)]
		}
		buttons = append(buttons, b)
	}
	return buttons
}

// isScoreAbovePlot reports whether the drive mode shows its score in the plot's card, since the scene has no height to spare.
func (a *app) isScoreAbovePlot() bool {
	return a.session.player.drive != nil && (a.size.Y < compactHeight || a.magnification.isPresenting)
}

// measureDashboard returns the height of the gauges and the score below the stage, which is 0 outside the drive mode.
func (a *app) measureDashboard() float64 {
	d := a.session.player.drive
	if d == nil {
		return 0
	}
	height := 2*widget.Gap + gaugeHeight*float64(len(d.mapping.controls))
	if a.isScoreAbovePlot() {
		return height
	}
	return height + scoreboardHeight
}

// layoutDashboard lays out the gauges and the score of the drive mode at the bottom of r, and returns the remaining area.
func (a *app) layoutDashboard(r render.Rect) render.Rect {
	d := a.session.player.drive
	if d == nil {
		return r
	}
	if a.magnification.isPresenting {
		toolbar := a.newColumn(r)
		toolbar.AddButtons(a.newPlaybackButtons())
		r = a.addAtTop(r, toolbar)
	}
	dashboard := r
	r.Max.Y -= a.measureDashboard()
	dashboard.Min.Y = r.Max.Y + widget.Gap
	d.gaugeTracks = map[*userControl]render.Rect{}
	for _, c := range d.mapping.controls {
		a.layoutGauge(c, render.NewRect(r.Min.X, dashboard.Min.Y, r.Width(), gaugeHeight))
		dashboard.Min.Y += gaugeHeight
	}
	if !a.isScoreAbovePlot() {
		a.layoutScoreboard(dashboard.Crop(0, widget.Gap, 0, 0))
	}
	return r
}
