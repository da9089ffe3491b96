package window

import (
	"context"
	"math"
	"slices"
	"strings"

	"bellmesh/control"
	"bellmesh/render"
	"bellmesh/sim"
)

// fieldCache caches a field for the readout, since computing it may cost as much as a round.
type fieldCache struct {
	task   task[sim.Field]
	source *control.Solution
	field  sim.Field
}

// update starts load for s unless it is nil or has been started, and reports whether the computation finished.
func (c *fieldCache) update(group taskGroup, s *control.Solution, load func(context.Context) (sim.Field, error)) bool {
	if c.source != s {
		c.task.cancelWork()
		c.source, c.field = nil, nil
	}
	if load != nil && c.source == nil {
		c.source = s
		c.task.start(group, load)
	}
	result, finished := c.task.pollResult()
	if finished && result.err == nil {
		c.field = result.value
	}
	return finished
}

// updateReadoutFields loads σ and the error of a reachability value if isNeeded, and reports whether either has arrived.
func (s *session) updateReadoutFields(isNeeded bool) bool {
	var loadSigma, loadError func(context.Context) (sim.Field, error)
	if solution := s.solution; isNeeded && solution != nil {
		if slices.Contains(solution.FieldNames(), "sigma") {
			loadSigma = func(ctx context.Context) (sim.Field, error) { return solution.Field(ctx, "sigma") }
		}
		if solution.Model.Reachability != nil {
			loadError = solution.LoadValueError
		}
	}
	changed := s.sigma.update(s.tasks, s.solution, loadSigma)
	return s.valueError.update(s.tasks, s.solution, loadError) || changed
}

// formatVerdict returns the verdict on a reachability value at x, with the error that it allows for. Until that
// error is known, every state is uncertain.
func (s *session) formatVerdict(solution *control.Solution, x []float64, value float64) string {
	if s.valueError.field == nil || s.valueError.source != solution {
		return ", " + string(control.Uncertain)
	}
	valueError := s.valueError.field.At(x)
	return " ± " + render.FormatNumber(valueError, 2) + ", " + string(control.ClassifyValue(solution.Model.Reachability, value, valueError))
}

// formatReadout describes the solution at the pointer.
func (a *app) formatReadout() string {
	s := a.session
	if !a.isOverPlot(a.pointer) {
		return ""
	}
	solution := s.renderer.current.solution
	view := a.plot.Map.View
	m := solution.Model
	x := a.computeStateAt(a.pointer)
	var parts, sizes []string
	appendPart := func(name, value string) { parts = append(parts, render.FormatSymbol(name)+" = "+value) }
	cell := []int32{0}
	u := sim.NewBatch(len(m.Controls), 1)
	if family := a.plot.Map.Family; family != nil {
		appendPart(view.CurveState, render.FormatNumber(x[family.StateIndex], 6))
	}
	for side, i := range view.ListAxes(m) {
		appendPart(m.States[i].Name, render.FormatCoordinate(&m.States[i], x[i], s.view.visibleRange(s.model, side).Width()/500))
		if solution.Mesh != nil {
			solution.Mesh.Locate(sim.BatchOf(x), cell)
			sizes = append(sizes, render.FormatNumber(solution.Mesh.CellSize(int(cell[0]), i), 2))
		}
	}
	evaluated := solution
	if trajectories := s.renderer.current.trajectories; trajectories != nil {
		evaluated = solution.WithSlice(trajectories)
	}
	value := evaluated.Value.At(x)
	appendPart("V", render.FormatNumber(value, 4))
	if m.Reachability != nil {
		parts[len(parts)-1] += s.formatVerdict(solution, x, value)
	}
	if r := s.renderer.current.request.selectReference(); r.HasValue() && r.Value.Field != nil {
		appendPart("difference", render.FormatNumber(value-r.Value.Field.At(x), 3))
	}
	if math.IsInf(value, 0) {
		return strings.Join(append(parts, render.DescribeInfeasibleSet(m)), "    ")
	}
	if err := evaluated.Policy(sim.BatchOf(x), u); err != nil {
		return strings.Join(append(parts, err.Error()), "    ")
	}
	for i, c := range m.Controls {
		if text := render.FormatControl(m, i, u[i][0]); c.IsEvent {
			parts = append(parts, text)
		} else if render.IsControlUsed(m, i, u.Point(0, nil)) {
			appendPart(c.Name, text)
		}
	}
	if s.sigma.field != nil && s.sigma.source == solution {
		appendPart("σ", render.FormatNumber(s.sigma.field.At(x), 2))
	}
	if view.Field == "error-bound" {
		appendPart("error bound", render.FormatNumber(a.plot.Map.Field.Interpolate(a.plot.ToData(a.pointer)), 2))
	}
	if sizes != nil {
		parts = append(parts, "cell "+strings.Join(sizes, " × "))
	}
	return strings.Join(parts, "    ")
}
