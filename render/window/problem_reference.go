package window

import (
	"bellmesh/render"
	"bellmesh/render/widget"
	"bellmesh/sim/problem"
)

// referenceRows summarize docs/reference/problem-file.md: some code, and what it means. A row without a meaning is a heading.
var referenceRows = [][2]string{
	{"Formulas, in quotes"},
	{"+ - * / % ^", "Write 2*x, not 2x"},
	{"< <= > >= == !=", "Join with and, or, not"},
	{"c ? a : b", "a if c holds, or else b"},
	{"pi sin cos tan", "Angles are in radians"},
	{"asin acos atan atan2", "atan2(y, x)"},
	{"sinh cosh tanh exp log", "log is natural"},
	{"sqrt abs sign floor", "One argument"},
	{"min max hypot", "Two or more arguments"},
	{"At the top"},
	{`title = "…"  about = "…"`, "Shown in the window"},
	{`admissible = "x + u < 1"`, "A constraint that always holds"},
	{"[parameters]"},
	{"g = 9.81", "A constant, with a slider"},
	{"β = 0.3", `Type \beta and press Tab`},
	{"m = {value=1, range=[0,5]}", "The slider's ends"},
	{"[[state]], one for each"},
	{`name = "x"`, "Required"},
	{"range = [-1, 1]", "Required if continuous"},
	{`rate = "v"`, "dx/dt, or"},
	{`next = "x + u + w"`, "the next x, in discrete time"},
	{"values = [0, 1]", "Discrete: no range, no rate"},
	{`edge = "exit"`, "Or clamp, constrain or wrap"},
	{`noise = ["0.1*x"]`, "One for each Brownian motion"},
	{"usual = [0, 1]", "Where runs usually begin"},
	{`label = "x (m)"`, "Text for the axis"},
	{"[[control]], one for each"},
	{`name = "u"`, "Required"},
	{"values = [-1, 0, 1]", "A discrete control, or"},
	{"range = [-1, 1]", "a continuous one"},
	{"levels = 5", "Only so many values of range"},
	{"wrap = true", "The control is an angle"},
	{"[[disturbance]], one for each"},
	{`name = "d"`, "The opponent's input"},
	{"range = [-1, 1]", "Any keys of [[control]]"},
	{"[[event]], one for each"},
	{`name = "bounce"`, "Required"},
	{`when = "h <= 0"`, "Alone: fires on entering it"},
	{"intensity = 0.2", "Fires at random, at this rate"},
	{"optional = true", "The controller may fire it"},
	{`reset = {v = "-v/2"}`, "The state after it"},
	{"value = 1", "Its payoff"},
	{"stop = true", "It ends the run"},
	{"[[shock]], in discrete time"},
	{`name = "w"`, "Drawn anew in each step"},
	{"normal = [0, 1]", "Mean and deviation, or"},
	{"uniform = [0, 1]", "the two ends, or"},
	{"values = [0, 1]", "a list, with"},
	{"probabilities = [0.9, 0.1]", "one for each value"},
	{"[[table]], one for each"},
	{`name = "price"`, "Formulas call price(t)"},
	{"points = [[0, 1], [2, 4]]", "Pairs of x and y, or"},
	{`file = "prices.csv"`, "a file of them"},
	{`interpolation = "linear"`, "Or step or spline"},
	{"[define]"},
	{`energy = "v^2/2"`, "A named formula"},
	{"[objective]"},
	{`sense = "minimize"`, "Or maximize; required"},
	{`running = "x^2 + u^2"`, "The payoff per unit time"},
	{"discount = 0.1", "The rate β in exp(−βt)"},
	{"discount_factor = 0.95", "Per step, in discrete time"},
	{"average = true", "The long-run mean payoff"},
	{"exit = 10", "The payoff on leaving a range"},
	{"horizon = 5", "Runs end then; t is the time"},
	{`final = "x^2"`, "The payoff at the horizon"},
	{`terminal = "x == 0"`, "Must hold at the horizon"},
	{"[reachability], in place of [objective]"},
	{`avoid = "abs(x) - 1"`, "Negative in the set to avoid"},
	{`target = "2 - x"`, "Negative in the set to reach"},
	{"horizon = 5", "Optional; t is then the time"},
	{"[[goal]] and [[obstacle]]"},
	{`when = "abs(x) < 0.1"`, "A run ends where it holds"},
	{"value = 1", "The payoff then"},
	{"[run]"},
	{"starts = [[1, 0], [0, 1]]", "In the order of the states"},
	{"period = 0.01", "Between two decisions"},
	{"limit = 20", "Runs stop then"},
}

// layoutReference lays out the reference at the bottom of r, and returns the remaining area.
func (a *app) layoutReference(r render.Rect) render.Rect {
	const rowHeight, codeWidth = 18, 206
	codeFont := render.Font{Size: 12, Family: render.Mono}
	pane := r.Crop(0, 0.6*r.Height(), 0, 0)
	a.ui.Add(&widget.Canvas{Box: pane, OnDraw: func(d *render.Drawing, box render.Rect) {
		widget.DrawCard(d, box, 5, widget.BackgroundColor.Mix(render.White, 0.5), render.GridColor)
	}})
	viewport := pane.Crop(8, 4, 12, 4)
	c := a.newColumn(viewport)
	for _, row := range referenceRows {
		c.AddRow(rowHeight, &widget.Canvas{OnDraw: func(d *render.Drawing, box render.Rect) {
			at := render.Pt(box.Min.X, box.Center().Y)
			if row[1] == "" {
				d.DrawText(row[0], at, render.AlignLeft, render.Font{Size: 12, Bold: true}, tokenColors[problem.HeadingToken])
				return
			}
			d.DrawText(row[0], at.Add(render.Pt(8, 0)), render.AlignLeft, codeFont, render.ForegroundColor)
			d.DrawText(row[1], at.Add(render.Pt(codeWidth, 0)), render.AlignLeft, render.Font{Size: 12}, render.MutedColor)
		}})
	}
	a.ui.AddColumn(c, viewport, &a.problemPanel.referenceScroll)
	r.Max.Y = pane.Min.Y - 2*widget.Gap
	return r
}
