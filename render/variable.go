package render

import (
	"fmt"
	"math"
	"slices"

	"bellmesh/control"
	"bellmesh/internal/spell"
	"bellmesh/internal/vec"
	"bellmesh/sim"
)

// Variable is a quantity that can be plotted against time.
type Variable struct {
	Name string
	// Player is [Opponent] for a disturbance.
	Player Player
	// axis has its label set; the caller sets its range.
	axis Axis

	// fullRange holds the values that the variable can take or, for a formula, usually takes. It may be zero.
	fullRange sim.Interval
	isControl bool

	piecewiseConstant bool // takes listed values
	isDiscreteTime    bool
	// isUsed, set for a control of a model with optional events, is [IsControlUsed].
	isUsed func(u []float64) bool
	// isImpulse marks a control that only events use.
	isImpulse     bool
	evaluateBatch func(x, u sim.Batch, out []float64)
}

// ListVariables returns a model's states, excluding the time axis, followed by its controls. The event control is
// left out, since every plot marks the events.
func ListVariables(m *sim.Model) (variables []Variable) {
	for i, s := range m.States {
		if !s.IsTime() {
			variables = append(variables, newStateVariable(m, i))
		}
	}
	for i, c := range m.Controls {
		if c.IsEvent {
			continue
		}
		axis := Axis{Label: FormatAxisLabel(c.Name, c.Label)}
		if FindPlayer(m, i) == Opponent {
			axis.Label = "opponent: " + axis.Label
		}
		if c.Periodic {
			axis.Period = c.Range.Width()
			axis.Angular = isAngularRange(*c.Range)
		}
		v := Variable{
			Name: c.Name, Player: FindPlayer(m, i), axis: axis, fullRange: computeControlRange(m, i), isControl: true, piecewiseConstant: c.Range == nil,
			evaluateBatch: func(_, u sim.Batch, out []float64) { copy(out, u[i]) }, isDiscreteTime: m.Map != nil,
		}
		if m.EventControl() >= 0 {
			v.isUsed = func(u []float64) bool { return IsControlUsed(m, i, u) }
			v.isImpulse = m.IgnoredControls>>i&1 == 1
		}
		variables = append(variables, v)
	}
	return variables
}

// computeControlRange returns the range of the values that control i usually takes.
func computeControlRange(m *sim.Model, i int) sim.Interval {
	if c := &m.Controls[i]; c.Range != nil {
		return c.EffectiveRange()
	}
	r := sim.Interval{Lo: m.Actions[0][i], Hi: m.Actions[0][i]}
	for _, action := range m.Actions {
		r = r.Include(action[i])
	}
	return r
}

func newStateVariable(m *sim.Model, i int) Variable {
	s := m.States[i]
	return Variable{
		Name: s.Name, axis: newStateAxis(s, sim.Interval{}), fullRange: s.Range, piecewiseConstant: s.IsDiscrete(), isDiscreteTime: m.Map != nil,
		evaluateBatch: func(x, _ sim.Batch, out []float64) { copy(out, x[i]) },
	}
}

// FindDefinedVariable returns a definition of the problem, and whether there is one of that name.
func FindDefinedVariable(m *sim.Model, name string) (Variable, bool) {
	formula, ok := findDefinition(m, name)
	if !ok {
		return Variable{}, false
	}
	return newFormulaVariable(m, name, FormatSymbol(name), formula), true
}

// newFormulaVariable returns a variable whose full range is the interquartile range of a sample of its values.
func newFormulaVariable(m *sim.Model, name, label string, formula func(x, u sim.Batch, out []float64)) Variable {
	const sampleCount = 32
	u := sim.NewBatch(len(m.Controls), sampleCount)
	for k := range sampleCount {
		u.Set(k, m.Actions[k*len(m.Actions)/sampleCount])
	}
	values := make([]float64, sampleCount)
	formula(sim.SampleKronecker(m.Box(), sampleCount), u, values)
	values = slices.DeleteFunc(values, func(v float64) bool { return !vec.IsFinite(v) })
	slices.Sort(values)
	v := Variable{Name: name, axis: Axis{Label: label}, evaluateBatch: formula, isDiscreteTime: m.Map != nil}
	if n := len(values); n > 0 {
		v.fullRange = sim.Interval{Lo: values[n/4], Hi: values[3*n/4]}
	}
	return v
}

// FindVariable returns a state, a control, a definition of the problem, or "value", which is
// the solution's value function along the run.
func FindVariable(s *control.Solution, name string) (Variable, error) {
	names := []string{"value"}
	for _, v := range ListVariables(s.Model) {
		names = append(names, v.Name)
		if v.Name == name {
			return v, nil
		}
	}
	if i := slices.Index(s.Model.StateNames(), name); i >= 0 { // the time axis
		return newStateVariable(s.Model, i), nil
	}
	if v, ok := FindDefinedVariable(s.Model, name); ok {
		return v, nil
	}
	if name == "value" {
		return Variable{Name: name, axis: Axis{Label: getValueLabel(s.Model)}, isDiscreteTime: s.Model.Map != nil, evaluateBatch: func(x, _ sim.Batch, out []float64) { s.Value(x, out) }}, nil
	}
	return Variable{}, fmt.Errorf("cannot plot %q against time%s", name, spell.FormatHint(name, append(names, ListDefinitions(s.Model)...)))
}

// Evaluate returns the variable's value at the state x and the control u, or NaN for a control that has no effect.
func (v *Variable) Evaluate(x, u []float64) float64 {
	if v.isUsed != nil && !v.isUsed(u) {
		return math.NaN()
	}
	var out [1]float64
	v.evaluateBatch(sim.BatchOf(x), sim.BatchOf(u), out[:])
	return out[0]
}

// computeYExtent returns the range of the finite y values of curves, which is empty if there are none.
func computeYExtent(curves [][]Point) sim.Interval {
	r := sim.Interval{Lo: math.Inf(1), Hi: math.Inf(-1)}
	for _, curve := range curves {
		for _, p := range curve {
			if vec.IsFinite(p.Y) {
				r = r.Include(p.Y)
			}
		}
	}
	return r
}

// ComputeYRange returns an interval of positive width that contains the finite y values of curves.
// For the curves of a variable, [Variable.ComputeRange] also recognizes those that are constant but for rounding.
func ComputeYRange(curves ...[]Point) sim.Interval {
	r := computeYExtent(curves)
	switch magnitude := max(math.Abs(r.Lo), math.Abs(r.Hi)); {
	case r.IsEmpty() || magnitude == 0:
		return sim.Interval{Lo: -1, Hi: 1}
	case r.Width() < 1e-6*magnitude:
		return sim.Interval{Lo: r.Lo - magnitude/10, Hi: r.Hi + magnitude/10}
	}
	return r
}

// ComputeRange returns the y range of a chart of the variable's curves. It does not magnify a variation that is
// negligible in the variable's full range: a control is then shown in that range, and others in a tenth of its width.
func (v *Variable) ComputeRange(curves ...[]Point) sim.Interval {
	// An optimizer leaves a control off its bound by far more than the integrator's error in a state.
	const controlResolution, stateResolution = 5e-3, 1e-5
	switch r, width := computeYExtent(curves), v.fullRange.Width(); {
	case r.IsEmpty():
	case v.isImpulse && r != sim.Interval{}:
		return r.Include(0)
	case v.isControl && r.Width() < controlResolution*width:
		return v.fullRange.Include(r.Lo).Include(r.Hi)
	case r.Width() < stateResolution*width:
		return sim.Interval{Lo: r.Lo - width/20, Hi: r.Hi + width/20}
	}
	return ComputeYRange(curves...)
}

// padInterval returns r extended on both sides by a fraction of its width.
func padInterval(r sim.Interval, fraction float64) sim.Interval {
	return sim.Interval{Lo: r.Lo - fraction*r.Width(), Hi: r.Hi + fraction*r.Width()}
}

// FormatValue formats a value of a discrete state as it is listed, and any other to resolve differences of step.
func (v *Variable) FormatValue(x, step float64) string {
	return FormatCoordinate(&sim.State{Values: v.axis.Values}, x, step)
}
