package window

import (
	"math"
	"strings"

	"bellmesh/internal/vec"
	"bellmesh/render"
	"bellmesh/render/widget"
	"bellmesh/sim"
)

// The heights of the scoreboard's parts.
const (
	headlineHeight   = 24
	scoreRowHeight   = 17
	noteLineCount    = 2
	scoreboardHeight = headlineHeight + (3+noteLineCount)*scoreRowHeight + 2
)

var headlineFont = render.Font{Size: 15, Bold: true}

// layoutScoreboard lays out the score at the top of r, and returns the remaining area.
func (a *app) layoutScoreboard(r render.Rect) render.Rect {
	a.ui.Add(&widget.Canvas{
		Box: render.NewRect(r.Min.X+4, r.Min.Y, r.Width()-8, scoreboardHeight), Label: "Score", OnDraw: a.drawScoreboard,
		Tooltip: "The return is the payoff collected. The loss is V at the start, less your return so far and the discounted V where you are: " +
			"what you would fall short by if the optimum took over now. It is only as accurate as the value function V",
	})
	return r.Crop(0, scoreboardHeight, 0, 0)
}

// drawScoreboard draws the headline, the results of the attempt and the optimum, and a note.
func (a *app) drawScoreboard(drawing *render.Drawing, box render.Rect) {
	p := &a.session.player
	d := p.drive
	m := p.simulatedModel()
	optimal := p.getOptimalRun(p.selectedTrack())
	best := p.records.findBestRun(d.key, d.side)
	if a.isDriveOutdated() {
		optimal, best = nil, nil
	}
	step := computeScoreStep(optimal, d.run)
	headline, color := a.formatHeadline(optimal, step)
	drawing.DrawText(headlineFont.Truncate(headline, box.Width()), render.Pt(box.Min.X, box.Min.Y+headlineHeight/2), render.AlignLeft, headlineFont, color)
	y := box.Min.Y + headlineHeight + scoreRowHeight/2
	drawRow := func(name string, marker render.Color, run *sim.Run, placeholder string) {
		drawing.FillCircle(render.Pt(box.Min.X+5, y), 4.5, marker)
		cells := [4]string{name, placeholder}
		if run != nil {
			cells = [4]string{name, render.DescribeOutcome(m, run), "time " + render.FormatFixed(run.Duration(), m.Limit/2000), "return " + render.FormatFixed(run.Return, step)}
		}
		if run == d.run && run.Outcome == sim.Running && !run.AvoidEntry.IsEntered && !run.TargetEntry.IsEntered {
			cells[1] = "so far"
		}
		edges := [5]float64{16, 88, 0.56 * box.Width(), 0.76 * box.Width(), box.Width() + 6}
		for k, text := range cells {
			drawing.DrawText(render.SmallFont.Truncate(text, edges[k+1]-edges[k]-6), render.Pt(box.Min.X+edges[k], y), render.AlignLeft, render.SmallFont, render.ForegroundColor)
		}
		y += scoreRowHeight
	}
	drawRow("You", drivenColor, d.run, "")
	drawRow("Optimum", render.RunColor(p.selected).ScaleAlpha(0.55), optimal, "…")
	drawRow("Your best", render.GridColor, best, "none yet")
	for k, line := range render.SmallFont.Wrap(a.formatDriveNote(optimal), box.Width(), noteLineCount) {
		drawing.DrawText(line, render.Pt(box.Min.X, y+3+(scoreRowHeight-1)*float64(k)), render.AlignLeft, render.SmallFont, widget.AccentColor)
	}
}

// computeScoreStep returns the resolution of the scores: a 500th of the first finite, nonzero return.
func computeScoreStep(runs ...*sim.Run) float64 {
	for _, run := range runs {
		if run != nil && vec.IsFinite(run.Return) && run.Return != 0 {
			return math.Abs(run.Return) / 500
		}
	}
	return 0.002
}

// formatHeadline returns what to do, the loss so far with a resolution of step, or the result, and its color.
func (a *app) formatHeadline(optimal *sim.Run, step float64) (string, render.Color) {
	p := &a.session.player
	d := p.drive
	m := p.simulatedModel()
	switch {
	case a.isDriveOutdated():
		return "The problem has changed: waiting for its solution", render.MutedColor
	case d.phase == driveReady && d.side == render.Opponent:
		return "You are the opponent: press " + formatKeyChoice(d.mapping.listKeys()) + " to start", render.ForegroundColor
	case d.phase == driveReady:
		return "Ready: press " + formatKeyChoice(d.mapping.listKeys()) + " to start", render.ForegroundColor
	case d.phase == driveRunning && math.IsNaN(d.loss):
		return "No loss estimate: the start's value is infinite", render.MutedColor
	case d.phase == driveRunning && math.IsInf(d.loss, -1):
		return "The controller has no way on from here (estimate)", widget.SuccessColor
	case d.phase == driveRunning && math.IsInf(d.loss, 1):
		return "Loss so far: ∞ (estimate). No way on from here", widget.ErrorColor
	case d.phase == driveRunning:
		return "Loss so far: " + render.FormatFixed(d.loss, step) + " (estimate)", render.ForegroundColor
	case optimal == nil:
		return "Finished: waiting for the optimal run", render.MutedColor
	}
	text, order := describeGap(m, d.side, d.run, optimal)
	isController := d.side == render.Controller
	switch {
	case m.Reachability != nil && render.HasSucceeded(m, d.run) == isController:
		return "You won. " + text, widget.SuccessColor
	case m.Reachability != nil:
		return "You lost. " + text, widget.ErrorColor
	case order >= 0 && (d.run.Outcome != sim.Infeasible || !isController):
		return text, widget.SuccessColor
	case isController && (rankRun(m, d.run) < rankRun(m, optimal) || d.run.Outcome == sim.Infeasible):
		return text, widget.ErrorColor
	}
	return text, render.ForegroundColor
}

// formatKeyChoice names the keys that start an attempt.
func formatKeyChoice(keys []string) string {
	if len(keys) == 2 {
		return keys[0] + " or " + keys[1]
	}
	return "an arrow key"
}

// formatDriveNote returns the instructions, or what qualifies the result.
func (a *app) formatDriveNote(optimal *sim.Run) string {
	p := &a.session.player
	d := p.drive
	if d.phase == driveFinished {
		return strings.Join(a.listResultNotes(optimal), " ")
	}
	notes := d.mapping.describeControls()
	switch {
	case d.phase == driveReady && a.getBodyLocator(false) != nil:
		notes = append(notes, "Holding the mouse in the scene pushes that way.")
	case d.phase == driveReady:
		notes = append(notes, "The mouse works on the gauge too.")
	case p.paused:
		return "Paused. Space goes on."
	case d.input.isKeyActive(autopilotKey):
		return "The solution's policy is driving, so this run sets no record."
	case p.options.Plant != nil:
		notes = append(notes, "The loss is by the model's value, not the plant's.")
	case a.session.isKnownInaccurate():
		notes = append(notes, "V is not accurate, so neither is the loss.")
	case p.isStochastic():
		notes = append(notes, "The loss includes your luck.")
	}
	return strings.Join(append(notes, "Hold the "+autopilotKey+" key to let the optimum drive."), " ")
}

// listResultNotes returns the sentences that qualify a finished attempt.
func (a *app) listResultNotes(optimal *sim.Run) (notes []string) {
	p := &a.session.player
	d := p.drive
	m := p.simulatedModel()
	if d.isNewRecord {
		notes = append(notes, "A new best!")
	}
	if d.isAssisted {
		notes = append(notes, "The optimum helped, so this run sets no record.")
	}
	order := 0
	if optimal != nil {
		_, order = describeGap(m, d.side, d.run, optimal)
	}
	switch {
	case order > 0 && p.options.Plant != nil:
		notes = append(notes, "The controller was not solved for this plant.")
	case order > 0 && m.IsStochastic():
		notes = append(notes, "The optimum is best on average, not on every path.")
	case order > 0:
		notes = append(notes, "The computed optimum is approximate: a larger budget may beat you.")
	case d.run.Outcome == sim.Infeasible:
		notes = append(notes, describeViolatedBounds(m, d.getState())...)
	case d.run.Outcome == sim.Timeout:
		notes = append(notes, "The return counts only the time up to the limit.")
	}
	return append(notes, "Enter drives again.")
}

// isKnownInaccurate reports whether the displayed round has been assessed, and has failed.
func (s *session) isKnownInaccurate() bool {
	status := s.getAssessedSolution().Status
	return status.Accuracy != nil && !status.IsAccurate()
}

// describeViolatedBounds returns a sentence for each constrained edge of the box that the final state x has reached.
func describeViolatedBounds(m *sim.Model, x []float64) (sentences []string) {
	for i, state := range m.States {
		for side, bound := range [2]float64{state.Range.Lo, state.Range.Hi} {
			if state.Edges[side] == sim.Constrain && x[i] == bound {
				sentences = append(sentences, "The constraint is "+render.FormatSymbol(state.Name)+[2]string{" ≥ ", " ≤ "}[side]+render.FormatNumber(bound, 3)+".")
			}
		}
	}
	return sentences
}
