package render

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"bellmesh/control"
	"bellmesh/internal/spell"
	"bellmesh/sim"
)

// View specifies what to show of a solution.
type View struct {
	// Axes are the indices of the states along x and y. With one state, or if a hybrid problem has
	// the same state on both, the field is drawn as a curve.
	Axes [2]int
	// Limits are the visible parts of those states' ranges; a zero interval selects the whole range.
	Limits [2]sim.Interval
	// SliceState is a state that the slice passes through.
	SliceState []float64
	// Field is "value", "policy", a diagnostic of the solution, a definition of the problem,
	// [DifferenceField] or [NoField].
	Field string
	// Control names the control that "policy" shows. If it is empty, a few combinations of several
	// controls are shown together, and otherwise the first control. It may name a disturbance.
	Control string
	// Target, if set, makes "influence" the influence on the value at this state.
	Target []float64
	// Overlays are drawn over the field.
	Overlays Overlays
	// IncludedRange, if set, is a range that the field's scale must include, which keeps colors consistent between slices.
	IncludedRange *sim.Interval
	// Projected makes the mesh overlay show every cell, projected on the axes, not only those in the slice.
	Projected bool
	// MaxDecades is the maximum number of powers of ten that a logarithmic scale spans; 0 selects 7.
	MaxDecades int
	// ScaleRange, unless zero, replaces the fitted range of a field that varies continuously.
	ScaleRange sim.Interval
	// Aspect selects equal scales along the two axes.
	Aspect Aspect
	// Camera is the direction from which the field is seen as a [Surface].
	Camera Camera
	// VerticalState, if set, names the third axis of an [Isosurface], for which the map then has a [Volume].
	VerticalState string
	// CurveState, if set, names a discrete state for each of whose values a curve is drawn.
	CurveState string

	axisValues [2][]float64 // of the axes' discrete states, during sampling
}

// IsCurve reports whether the view has one state, along x.
func (v *View) IsCurve(m *sim.Model) bool { return m.Dim() == 1 || v.Axes[0] == v.Axes[1] }

// ListAxes returns the indices of the one or two states along the axes.
func (v *View) ListAxes(m *sim.Model) []int {
	if v.IsCurve(m) {
		return []int{v.Axes[0]}
	}
	return []int{v.Axes[0], v.Axes[1]}
}

// NoField is the field of a view that shows its overlays alone, on white. It needs two states.
const NoField = "none"

// ListFields lists the fields that a solution offers, apart from its problem's definitions.
func ListFields(s *control.Solution) []string {
	return slices.Insert(s.FieldNames(), 1, "policy")
}

// ValidateField returns an error unless name is a field of a method with these diagnostics, or a
// definition of the problem.
func ValidateField(m *sim.Model, method string, diagnostics []string, name string) error {
	known := slices.Concat([]string{"value", "policy"}, diagnostics, ListDefinitions(m))
	if slices.Contains(known, name) || name == NoField && m.Dim() > 1 {
		return nil
	}
	if name == DifferenceField {
		return errors.New("the field difference needs a reference for the value, or a second source, to subtract")
	}
	return fmt.Errorf("the method %s has no field %q%s", method, name, spell.FormatHint(name, known))
}

// definitionProvider is a system with named formulas, such as one read from a problem file.
type definitionProvider interface {
	Definitions() []string
	CompileDefinition(name string) (func(x, u sim.Batch, out []float64), bool)
}

// ListDefinitions lists the named formulas of a problem, which can be drawn as fields.
func ListDefinitions(m *sim.Model) []string {
	if d, ok := m.System.(definitionProvider); ok {
		return d.Definitions()
	}
	return nil
}

func findDefinition(m *sim.Model, name string) (func(x, u sim.Batch, out []float64), bool) {
	if d, ok := m.System.(definitionProvider); ok {
		return d.CompileDefinition(name)
	}
	return nil, false
}

// Validate returns an error if the view is invalid for m. It checks only what is known before solving.
func (v *View) Validate(m *sim.Model) error {
	for _, axis := range v.Axes[:min(2, m.Dim())] {
		if axis < 0 || axis >= m.Dim() {
			return fmt.Errorf("view axis has the state index %d, expected 0 to %d", axis, m.Dim()-1)
		}
	}
	if m.Dim() > 1 && v.Axes[0] == v.Axes[1] && !m.IsHybrid() {
		return fmt.Errorf("the two axes must differ, but both are %s", m.States[v.Axes[0]].Name)
	}
	if v.Control != "" && !slices.Contains(m.ControlNames(), v.Control) {
		return fmt.Errorf("unknown control %q%s", v.Control, spell.FormatHint(v.Control, m.ControlNames()))
	}
	if v.ScaleRange != (sim.Interval{}) {
		if err := (&Axis{Range: v.ScaleRange}).validate("colour range"); err != nil {
			return err
		}
	}
	_, err := m.ValidateInitialState(v.SliceState)
	if err == nil && v.Aspect == EqualAspect && !v.IsCurve(m) {
		err = ValidateEqualScales(v.newAxis(m, 0).Range, v.newAxis(m, 1).Range)
	}
	if v.Field == NoField && m.Dim() > 1 && v.IsCurve(m) && !slices.Contains(ListDefinitions(m), NoField) {
		return errors.New("the field none needs two axes")
	}
	return cmp.Or(err, v.Camera.Validate(), v.validateVerticalState(m), v.validateCurveState(m))
}

// newAxis returns the x axis (side 0) or the y axis (side 1) of the view.
func (v *View) newAxis(m *sim.Model, side int) Axis {
	state := m.States[v.Axes[side]]
	visible := v.Limits[side]
	if visible.Width() <= 0 {
		visible = ComputeAxisRange(&state)
	}
	return newStateAxis(state, visible)
}

// isAxis reports whether state i is one of the view's axes.
func (v *View) isAxis(i int) bool { return i == v.Axes[0] || i == v.Axes[1] }

// formatCaption describes the coordinates that are fixed in the slice.
func (v *View) formatCaption(s *control.Solution) string {
	var names, parts []string
	for i, state := range s.Model.States {
		if !v.isAxis(i) && state.Name != v.VerticalState && state.Name != v.CurveState {
			names = append(names, FormatSymbol(state.Name))
			parts = append(parts, FormatSymbol(state.Name)+" = "+FormatCoordinate(&state, v.SliceState[i], state.Range.Width()/300))
		}
	}
	switch {
	case parts == nil:
		return ""
	case v.Projected && s.Cloud != nil:
		return "all points, projected along " + strings.Join(names, ", ")
	case v.Projected:
		return "all cells, projected along " + strings.Join(names, ", ")
	}
	return "slice at " + strings.Join(parts, ", ")
}

// writeState writes to x the state at the point p of the slice.
func (v *View) writeState(p Point, x []float64) {
	copy(x, v.SliceState)
	x[v.Axes[1]] = snapToValue(v.axisValues[1], p.Y)
	x[v.Axes[0]] = snapToValue(v.axisValues[0], p.X) // last, since both axes of a curve are the same state
}

// FormatCoordinate formats a value of a discrete state as it is listed, and one of a continuous state to resolve differences of step.
func FormatCoordinate(s *sim.State, x, step float64) string {
	if s.IsDiscrete() {
		return FormatNumber(x, 6)
	}
	return FormatFixed(x, step)
}
