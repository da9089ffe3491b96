package render

import (
	"math"
	"slices"
	"strings"

	"bellmesh/sim"
)

func findNearestAction(actions [][]float64, u []float64) int {
	best := 0
	minDistance := math.Inf(1)
	for k, action := range actions {
		distance := 0.0
		for i, x := range action {
			distance += (x - u[i]) * (x - u[i])
		}
		if distance == 0 {
			return k
		}
		if distance < minDistance {
			best, minDistance = k, distance
		}
	}
	return best
}

// findControl returns the index of the control that the policy field shows.
func (v *View) findControl(m *sim.Model) int {
	return max(slices.Index(m.ControlNames(), v.Control), 0)
}

// showsCombinedControls reports whether the policy field has a class for each combination of several controls.
func (v *View) showsCombinedControls(m *sim.Model) bool {
	return v.Control == "" && m.OwnControlCount() > 1 && m.Controls[0].Range == nil && Controller.HasFewActions(m) && m.EventControl() < 0
}

// setPolicyField sets the map's field and scale from the sampled policy.
func (m *Map) setPolicyField(policy *controlGrids) {
	model := policy.model
	c := m.View.findControl(model)
	m.ControlIndex = c
	if model.Controls[c].Range != nil {
		m.maskUnusedControl(policy, c, policy.grids[c])
		m.setContinuousControlField(&model.Controls[c], formatPolicyLabel(model, c), policy.grids[c])
		return
	}
	player := FindPlayer(model, c)
	first, end := player.GetControlSpan(model)
	actions := player.listActions(model)
	actionValues := make([]float64, len(actions)) // the field value of each action
	if m.View.showsCombinedControls(model) {
		m.Palette = Qualitative
		m.Scale = Axis{Label: "policy (" + strings.Join(model.ControlNames()[:end], ", ") + ")"}
		m.ControlNames = model.ControlNames()[:end]
		m.ClassControls = actions
		for k, action := range actions {
			parts := make([]string, len(action))
			for i, u := range action {
				parts[i] = FormatNumber(u, 3)
			}
			actionValues[k] = float64(k)
			m.Scale.Classes = append(m.Scale.Classes, strings.Join(parts, ", "))
		}
	} else {
		for k, action := range actions {
			actionValues[k] = action[c-first]
		}
		m.ControlNames = model.ControlNames()[c : c+1]
		levels := slices.Compact(slices.Sorted(slices.Values(actionValues)))
		m.Scale = Axis{Label: formatPolicyLabel(model, c), Range: sim.Interval{Lo: levels[0], Hi: levels[len(levels)-1]}}
		if len(levels) <= maxCategories || model.Controls[c].IsEvent {
			m.Palette = LightDiverging
			for k, u := range actionValues {
				actionValues[k] = float64(min(slices.Index(levels, u), maxCategories-1))
			}
			for _, u := range levels[:min(len(levels), maxCategories)] {
				m.Scale.Classes = append(m.Scale.Classes, FormatControl(model, c, u))
				m.ClassControls = append(m.ClassControls, []float64{u})
			}
			if len(levels) > maxCategories { // their regions are named on the map
				m.Scale.Classes[maxCategories-1] = "other events"
			}
			if model.Controls[c].IsEvent && len(levels) > 2 {
				m.Palette = Qualitative
			}
		}
	}
	if n := len(m.Scale.Classes); n > 0 {
		m.Scale.Range = sim.Interval{Lo: -0.5, Hi: float64(n) - 0.5}
	}
	g := policy.grids[0]
	u := make([]float64, len(model.Controls))
	m.Field = newGrid(g.Bounds, g.ColumnCount, g.RowCount)
	for k := range g.Values {
		m.Field.Values[k] = float32(actionValues[findNearestAction(actions, policy.readControls(k, u)[first:end])])
	}
	m.maskUnusedControl(policy, c, m.Field)
	m.maskInfeasibleSet(m.Field)
	m.DataRange = m.computeVisibleRange()
}

// setContinuousControlField sets the map's field and scale from the grid of a continuous control.
func (m *Map) setContinuousControlField(c *sim.Control, label string, g *Grid) {
	m.maskInfeasibleSet(g)
	m.Field = g
	m.ControlNames = []string{c.Name}
	m.DataRange = m.computeVisibleRange()
	m.Scale = Axis{Label: label, Range: m.DataRange}
	switch {
	case m.UnusedControlName != "" && m.IsCurve() && c.Range.Contains(0) && !c.Periodic: // runs lie along the bottom where it is not used
		m.Scale.Range = m.Scale.Range.Include(0)
	case c.Periodic:
		m.Palette = Cyclic
		m.Scale.Range = *c.Range
		m.Scale.Angular = isAngularRange(*c.Range)
		return
	case c.Range.Lo < 0 && c.Range.Hi > 0 && !m.IsCurve():
		m.Palette = Diverging
	}
	m.fitScale()
}

func formatPolicyLabel(m *sim.Model, index int) string {
	c := &m.Controls[index]
	prefix := [...]string{Controller: "policy", Opponent: "opponent’s policy"}[FindPlayer(m, index)]
	if c.IsEvent {
		return prefix
	}
	if (c.Range != nil || m.HasOpponent()) && c.Label != c.Name {
		return prefix + ": " + c.Label
	}
	return prefix + " " + FormatAxisLabel(c.Name, c.Label)
}
