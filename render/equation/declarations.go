package equation

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"bellmesh/sim"
	"bellmesh/sim/formula"
	"bellmesh/sim/problem"
)

func (c *composer) addDefinitions() {
	if c.Definitions == nil {
		return
	}
	c.addHeading("Definitions", c.Definitions[0].Line)
	var rows []row
	for _, d := range c.Definitions {
		rows = append(rows, row{left: c.symbols.byName[d.Name], relation: equals, right: c.formatValue(d.Syntax), sourceLine: d.Line})
	}
	c.addRows(rows)
}

// tableDescriptions says how each interpolation joins the points.
var tableDescriptions = map[string]string{"linear": "linear between", "step": "a step at each of", "spline": "a cubic spline through"}

// addTables writes the points of each table.
func (c *composer) addTables() {
	if len(c.Tables) == 0 {
		return
	}
	const maxPointCount = 6
	var rows []row
	for _, table := range c.Tables {
		var points []atom
		for k, x := range table.X {
			if k < maxPointCount-1 || k == len(table.X)-1 {
				points = append(points, fence{parentheses, list{c.formatValue(formula.NewNumberSyntax(x)), boundComma, c.formatValue(formula.NewNumberSyntax(table.Y[k]))}})
			} else if k == maxPointCount-1 {
				points = append(points, ellipsis)
			}
		}
		remark := fmt.Sprintf("%s these %d points", tableDescriptions[table.Interpolation], len(table.X))
		if table.File != "" {
			remark += " of " + table.File
		}
		rows = append(rows, row{c.symbols.byName[table.Name], newRelation(upright(":")), join(points, comma), prose(remark), table.Line})
	}
	c.addHeading("Tables", rows[0].sourceLine)
	c.addRows(rows)
	c.addText(0, prose("A table is constant beyond its first and its last point."))
}

// maxListLength is the most values of a variable that are shown.
const maxListLength = 25

// formatList returns numbers with commas between. The middle of a long list is elided.
func (c *composer) formatList(expressions []problem.Expression) list {
	var items []atom
	for i, e := range expressions {
		if i < maxListLength-1 || i == len(expressions)-1 {
			items = append(items, c.formatInline(e.Syntax))
		} else if i == maxListLength-1 {
			items = append(items, ellipsis)
		}
	}
	return join(items, comma)
}

// newRemark returns a variable's label, unless that is its name, and a description. It is nil if there is neither.
func newRemark(name, text string, description prose) atom {
	switch {
	case text == name && description == "":
		return nil
	case text == name:
		return description
	case description == "":
		return label(text)
	}
	return list{label(text), prose(";"), space{0.25, phrasePenalty}, description}
}

// addInputs writes the sets of the controls with indices in [from, to), if there are any.
func (c *composer) addInputs(title string, from, to int) {
	var rows []row
	for i, control := range c.model.Controls[from:to] {
		if control.IsEvent {
			continue
		}
		written := c.Controls[from+i]
		r := c.newSetRow(control.Name, written.Values, written.Range, written.Levels)
		description := describeLevels(written.Levels)
		if control.Periodic {
			description = "periodic"
		}
		r.remark = newRemark(control.Name, control.Label, description)
		rows = append(rows, r)
	}
	if rows != nil {
		c.addHeading(title, rows[0].sourceLine)
		c.addRows(rows)
	}
}

// newSetRow states that a variable lies in a list of values, or else in a range or among its evenly spaced levels.
func (c *composer) newSetRow(name string, values, bounds []problem.Expression, levelCount int) row {
	r := row{left: c.symbols.byName[name], relation: memberOf, sourceLine: slices.Concat(values, bounds)[0].Line}
	switch {
	case values != nil:
		r.right = fence{braces, c.formatList(values)}
	case levelCount == 0:
		r.right = fence{squareBrackets, c.formatList(bounds)}
	case levelCount == 2:
		r.right = fence{braces, c.formatList(bounds)}
	default:
		r.right = fence{braces, list{c.formatList(bounds[:1]), comma, ellipsis, comma, c.formatList(bounds[1:])}}
	}
	return r
}

func describeLevels(levelCount int) prose {
	if levelCount == 0 {
		return ""
	}
	return prose(fmt.Sprintf("%d evenly spaced values", levelCount))
}

// edgeDescriptions completes "… at both ends" and the like.
var edgeDescriptions = map[sim.Edge]prose{sim.Exit: "exit", sim.Clamp: "clamped", sim.Constrain: "constrained"}

func describeEdges(state sim.State) prose {
	low, high := edgeDescriptions[state.Edges[0]], edgeDescriptions[state.Edges[1]]
	switch {
	case state.IsPeriodic():
		return "periodic"
	case low == "": // a discrete state that must stay among its values
		return ""
	case low == high:
		return low + " at both ends"
	}
	return low + " below, " + high + " above"
}

func (c *composer) addStates() {
	var rows []row
	for i, written := range c.States {
		state := c.model.States[i]
		r := c.newSetRow(state.Name, written.Values, written.Range, written.Levels)
		levels, edges := describeLevels(written.Levels), describeEdges(state)
		if levels != "" && edges != "" {
			levels += ", "
		}
		if remark := newRemark(state.Name, state.Label, levels+edges); remark != nil {
			r.remark = located{remark, written.EdgeLine}
		}
		rows = append(rows, r)
	}
	if c.model.HasFiniteHorizon() {
		end := c.formatInline(c.horizon.Syntax)
		times := fence{squareBrackets, list{upright("0"), comma, end}}
		if c.model.Map != nil {
			times = fence{braces, list{upright("0"), comma, ellipsis, comma, end}}
		}
		rows = append(rows, row{c.time, memberOf, times, prose("time"), c.Horizon.Line})
	}
	c.addHeading("States", rows[0].sourceLine)
	c.addRows(rows)

	var sentences []string
	if c.hasEdge(sim.Exit) {
		sentences = append(sentences, "Passing an exit ends the run.")
	}
	if c.hasEdge(sim.Clamp) {
		sentences = append(sentences, c.describeClamping())
	}
	if c.hasEdge(sim.Constrain) {
		sentences = append(sentences, "The controls must keep the state from passing a constrained end.")
	}
	if sentences != nil {
		c.addText(0, prose(strings.Join(sentences, " ")))
	}
}

func (c *composer) describeClamping() string {
	text := "A clamped end reflects the state."
	switch {
	case c.model.Map != nil:
		return "A step past a clamped end stops at that end."
	case c.model.Noise == nil:
		text = "At a clamped end, an outward rate counts as 0."
	}
	if slices.ContainsFunc(c.Events, func(e problem.EventFormulation) bool { return e.Reset != nil }) {
		text += " A reset past it stops there."
	}
	return text
}

// hasEdge reports whether one of the file's own states has a kind of edge.
func (c *composer) hasEdge(kind sim.Edge) bool {
	return slices.ContainsFunc(c.model.States[:len(c.States)], func(s sim.State) bool { return slices.Contains(s.Edges[:], kind) })
}

// addToleranceNote says how closely a run must meet some comparisons.
func (c *composer) addToleranceNote(subject string, sourceLine int) {
	c.addText(sourceLine, prose(fmt.Sprintf("A run may miss %s by %g%% of the span of its two sides’ difference.", subject, 100*sim.TerminalTolerance)))
}

func (c *composer) addRegions(title string, regions []problem.RegionFormulation) {
	for i, region := range regions[:min(len(regions), maxRowCount)] {
		heading := title
		if region.Name != "" {
			heading += " “" + region.Name + "”"
		} else if len(regions) > 1 {
			heading += " " + strconv.Itoa(i+1)
		}
		c.addHeading(heading, region.When.Line)
		c.addRows([]row{{right: c.formatCondition(region.When.Syntax), sourceLine: region.When.Line}})
		if region.IsRelaxed {
			c.addToleranceNote("each equality", region.When.Line)
		}
	}
	c.addOmission(len(regions) - maxRowCount)
}

func (c *composer) addConstraints() {
	var rows []row
	for _, condition := range c.Admissible {
		rows = append(rows, row{right: c.formatCondition(condition.Syntax), remark: prose("at all times"), sourceLine: condition.Line})
	}
	if c.Terminal.Syntax != nil {
		rows = append(rows, row{right: c.formatCondition(c.Terminal.Syntax), remark: c.describeHorizon(), sourceLine: c.Terminal.Line})
	}
	if rows != nil {
		c.addHeading("Constraints", rows[0].sourceLine)
		c.addRows(rows)
	}
	if len(c.model.Terminal) > 0 {
		c.addToleranceNote("each final condition", c.Terminal.Line)
	}
}

// addIndicatorNote explains the brackets around a condition that is used as a number, if there are any.
func (c *composer) addIndicatorNote() {
	if c.hasIndicator {
		c.addHeading("Notation", 0)
		c.addText(0, prose("A condition in square brackets is 1 where it holds, and 0 elsewhere."))
	}
}
