package window

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"bellmesh/render"
	"bellmesh/render/widget"
	"bellmesh/sim"
)

const rowHeight = 22

// table is the bounds of the run table: a heading, a row for each track, and one for the user policy.
type table render.Rect

// rowBounds returns the bounds of the row for track k, or of the heading for k = −1.
func (t table) rowBounds(k int) render.Rect {
	return render.NewRect(t.Min.X, t.Min.Y+rowHeight*float64(k+1), t.Max.X-t.Min.X, rowHeight)
}

// addRunTable adds the run table, whose rows select their tracks.
func (a *app) addRunTable(c *widget.Column) {
	p := &a.session.player
	top := c.Height()
	c.AddRow(rowHeight, &widget.Canvas{Tooltip: "Return is the payoff that the simulated run has collected. Predicted is the value function at its start, so the two agree if the solution is accurate"})
	for k := range p.tracks {
		c.AddRow(rowHeight, &widget.Button{Kind: widget.Row, Tooltip: "Select this run, and play it from its start", On: k == p.selected && len(p.tracks) > 1, Action: func() { p.selectTrack(k) }})
	}
	a.addDrivenRow(c)
	if p.userPolicy.formulas != nil {
		c.AddSpace(rowHeight)
	}
	c.AddOverlay(top, &widget.Canvas{OnDraw: func(d *render.Drawing, box render.Rect) { a.drawTable(d, table(box)) }})
}

// isOutdated reports whether a track's run is of other parameters than the user has set.
func (w *workspace) isOutdated(t *track) bool {
	p := &w.session.player
	return t.predicted != nil && (w.isProblemChanging() || w.plant.isPending() || t.simulated != [2]*sim.Model{p.model, p.options.Plant})
}

func (w *workspace) hasOutdatedRuns() bool {
	return slices.ContainsFunc(w.session.player.tracks, w.isOutdated)
}

// drawTable draws each run's start and result, followed by the user policy's. An outdated result is left out.
func (a *app) drawTable(d *render.Drawing, l table) {
	p := &a.session.player
	model := p.simulatedModel()
	largest := 0.0
	for _, t := range p.tracks {
		if t.predicted != nil {
			for _, x := range []float64{t.predicted.Return, t.predicted.Predicted} {
				if !math.IsInf(x, 0) {
					largest = max(largest, math.Abs(x))
				}
			}
		}
	}
	formatPayoff := func(x float64) string { return render.FormatFixed(x, cmp.Or(largest, 1)/500) } // a common precision aligns the decimal points
	headings := []string{"outcome", "time", "switches", "return", "predicted"}
	if p.isStochastic() { // the mean needs two columns
		headings = []string{"this path", "return", "", "mean ± s.e.", "predicted"}
	}
	if model.IsAverage {
		headings[slices.Index(headings, "return")] = "average"
	}
	formatResult := func(run *sim.Run, mean render.ReturnEstimate) []string {
		switch {
		case p.isStochastic() && mean.PathCount == 0:
			return []string{render.DescribeOutcome(model, run), formatPayoff(run.Return), "", "…"}
		case p.isStochastic():
			return []string{render.DescribeOutcome(model, run), formatPayoff(run.Return), "", mean.String()}
		}
		return []string{render.DescribeOutcome(model, run), render.FormatFixed(run.Duration(), model.Limit/2000), render.DescribeSwitches(model, run), formatPayoff(run.Return)}
	}
	names := model.StateNames()
	for i, name := range names {
		names[i] = render.FormatSymbol(name)
	}
	l.drawRow(d, -1, render.Font{Size: 11.5}, render.MutedColor, append([]string{"start (" + strings.Join(names, ", ") + ")"}, headings...)...)
	for k, t := range p.tracks {
		coordinates := make([]string, len(t.start))
		for i, x := range t.start {
			coordinates[i] = render.FormatCoordinate(&model.States[i], x, model.States[i].Range.Width()/100)
		}
		cells := []string{strings.Join(coordinates, ", "), "…"}
		if run := t.predicted; run != nil && !a.isOutdated(t) {
			cells = append(append(cells[:1], formatResult(run, t.fan.mean)...), formatPayoff(run.Predicted))
			if t.fan.mean.PathCount > 0 {
				cells[5] = t.fan.mean.FormatValue(run.Predicted)
			}
		}
		d.FillCircle(render.Pt(l.Min.X+13, l.rowBounds(k).Center().Y), 4.5, render.RunColor(k))
		l.drawRow(d, k, render.SmallFont, render.ForegroundColor, cells...)
	}
	k := len(p.tracks)
	if t := p.findDrivenTrack(); t != nil {
		a.drawDrivenRow(d, l, t, formatResult(p.driven.run, render.ReturnEstimate{}))
		k++
	}
	if p.userPolicy.formulas == nil {
		return
	}
	formulas := render.FormatPolicyFormulas(model, p.userPolicy.formulas)
	d.FillCircle(render.Pt(l.Min.X+13, l.rowBounds(k).Center().Y), 4.5, userPolicyColor)
	switch r, run := l.rowBounds(k).Crop(26, 0, 8, 0), p.userPolicy.run; {
	case p.userPolicy.err != nil:
		d.DrawText(render.SmallFont.Truncate(p.userPolicy.err.Error(), r.Width()), render.Pt(r.Min.X, r.Center().Y), render.AlignLeft, render.SmallFont, widget.ErrorColor)
	case run == nil || a.isOutdated(p.selectedTrack()):
		l.drawRow(d, k, render.SmallFont, userPolicyColor, formulas, "…")
	default:
		l.drawRow(d, k, render.SmallFont, userPolicyColor, append(append([]string{formulas}, formatResult(run, p.userPolicy.fan.mean)...), p.formatPolicyGap())...)
	}
}

// formatPolicyGap formats the relative difference between the returns of the user policy and the controller from
// the same start, if both are finite. With noise it compares their means over the same sample paths.
func (p *player) formatPolicyGap() string {
	t := p.selectedTrack()
	if t.predicted == nil || p.userPolicy.fan.mean.PathCount != t.fan.mean.PathCount || p.isStochastic() && t.fan.mean.PathCount == 0 {
		return ""
	}
	policyReturn := p.userPolicy.run.Return
	optimal := t.predicted.Return
	if p.isStochastic() {
		policyReturn = p.userPolicy.fan.mean.Mean
		optimal = t.fan.mean.Mean
	}
	sides := p.userPolicy.listSides(p.model)
	if len(sides) != 1 { // neither side has played against the optimum
		return ""
	}
	return formatGap(p.model, sides[0], policyReturn, optimal)
}

// drawRow draws row k of the table: two text cells followed by numeric cells.
func (t table) drawRow(d *render.Drawing, k int, font render.Font, color render.Color, cells ...string) {
	r := t.rowBounds(k).Crop(26, 0, 8, 0)
	numberWidth := min(max(r.Width()/8.6, 54), 100)
	textWidth := r.Width() - 4*numberWidth - 20
	for i, text := range cells {
		switch at := render.Pt(r.Min.X, r.Center().Y); i {
		case 0:
			d.DrawText(font.Truncate(text, 0.6*textWidth-6), at, render.AlignLeft, font, color)
		case 1:
			d.DrawText(font.Truncate(text, 0.4*textWidth+16), at.Add(render.Pt(0.6*textWidth, 0)), render.AlignLeft, font, color)
		case 3: // a count that mentions chatter may be wider than a number
			fitted := font
			fitted.Size *= min((numberWidth-8)/font.MeasureWidth(text), 1)
			d.DrawText(text, at.Add(render.Pt(textWidth+2*numberWidth, 0)), render.AlignRight, fitted, color)
		case 5:
			d.DrawText(text, render.Pt(r.Max.X, at.Y), render.AlignRight, font, color)
		default:
			d.DrawText(text, at.Add(render.Pt(textWidth+numberWidth*float64(i-1), 0)), render.AlignRight, font, color)
		}
	}
}
