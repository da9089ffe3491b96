package window

import (
	"math"
	"slices"

	"bellmesh/render"
	"bellmesh/render/widget"
	"bellmesh/sim"
)

// stateKey is a state as a comparable array.
type stateKey = [sim.MaxAxes]float64

// viewport is the displayed part of the state space. It is saved with a solution, so its JSON keys are part of the
// .hjb format.
type viewport struct {
	Axes   [2]int          `json:"axes"`
	Limits [2]sim.Interval `json:"limits"` // zero for the whole range
	// Pinned fixes the off-axis coordinates to At; otherwise they follow the selected run.
	Pinned bool     `json:"pinned"`
	At     stateKey `json:"at"`
	// HasTarget restricts the influence field to the influence on Target.
	HasTarget bool     `json:"aimed"`
	Target    stateKey `json:"target"`

	// Control is the control or the disturbance that the policy field shows; see [render.View.Control].
	Control string `json:"control,omitzero"`
	// CurveState is the discrete state that has a curve for each value; see [render.View.CurveState].
	CurveState string `json:"curves,omitzero"`

	Aspect render.Aspect `json:"aspect,omitzero"`
	// IsSurface shows a continuous field as a surface, seen from Camera.
	IsSurface bool          `json:"surface,omitzero"`
	Camera    render.Camera `json:"camera,omitzero"`
	Held      heldRange     `json:"held,omitzero"`
}

func (v *viewport) isCurve() bool { return v.Axes[0] == v.Axes[1] }

// countAxes returns the number of states along the plot's axes.
func (v *viewport) countAxes() int { return len(slices.Compact(slices.Clone(v.Axes[:]))) }

// showsState reports whether the plot shows all values of a state, along an axis or as curves.
func (v *viewport) showsState(m *sim.Model, index int) bool {
	return slices.Contains(v.Axes[:], index) || m.States[index].Name == v.CurveState
}

// hasContinuousSliceState reports whether a continuous state is fixed in the slice, which then moves with a run.
func (s *session) hasContinuousSliceState() bool {
	continuous, _ := s.model.ListAxes()
	return slices.ContainsFunc(continuous, func(i int) bool { return !s.view.showsState(s.model, i) })
}

// visibleRange returns the visible interval of the horizontal (side 0) or vertical (side 1) axis.
func (v *viewport) visibleRange(m *sim.Model, side int) sim.Interval {
	domain := render.ComputeAxisRange(&m.States[v.Axes[side]])
	l := v.Limits[side]
	if l.Width() > 0 && domain.Contains(l.Lo) && domain.Contains(l.Hi) {
		return l
	}
	return domain
}

// zoomAndPan scales the view by factor about anchor, translates it by shift, and clamps it to the domain. anchor
// and shift are fractions of the view's size.
func (v *viewport) zoomAndPan(m *sim.Model, anchor render.Point, factor float64, shift render.Point) {
	for side := range v.countAxes() {
		domain := render.ComputeAxisRange(&m.States[v.Axes[side]])
		old := v.visibleRange(m, side)
		fraction := [2]float64{anchor.X, anchor.Y}[side]
		offset := [2]float64{shift.X, shift.Y}[side]
		width := min(max(old.Width()*factor, domain.Width()*1e-5), domain.Width())
		lo := max(min(old.Lo+fraction*(old.Width()-width)+offset*width, domain.Hi-width), domain.Lo)
		v.Limits[side] = sim.Interval{Lo: lo, Hi: min(lo+width, domain.Hi)}
		if width == domain.Width() {
			v.Limits[side] = sim.Interval{}
		}
	}
}

// selectNextAxis assigns the next state to a side, and swaps the axes if that state is on the other side.
// In a hybrid problem, the vertical axis shows the field instead of that swap.
func (v *viewport) selectNextAxis(m *sim.Model, side int) {
	next := (v.Axes[side] + 1) % m.Dim()
	if side == 0 && v.isCurve() {
		v.Axes[1] = next
	} else if next == v.Axes[1-side] && !(side == 1 && m.IsHybrid()) {
		v.Axes[1-side] = v.Axes[side]
	}
	v.Axes[side] = next
	v.CurveState = render.SelectCurveState(m, v.Axes)
	v.Limits = [2]sim.Interval{}
	v.Aspect = render.AutoAspect
}

// computeSliceState returns the state that the slice passes through.
func (s *session) computeSliceState() []float64 {
	x := slices.Clone(s.player.currentState())
	if timeAxis := s.model.TimeAxis(); timeAxis >= 0 {
		x[timeAxis] = s.player.absoluteTime() // continues after the selected run has ended
		if s.model.Map != nil {
			x[timeAxis] = math.Floor(x[timeAxis])
		}
	}
	if s.view.Pinned {
		copy(x, s.view.At[:])
	}
	s.model.ProjectOntoDomain(x)
	return x
}

// pinSlice fixes the slice at its current position.
func (s *session) pinSlice() {
	copy(s.view.At[:], s.computeSliceState())
	s.view.Pinned = true
}

// computeStateAt returns the state of the displayed slice at a point of the plot.
func (a *app) computeStateAt(at render.Point) []float64 {
	x := slices.Clone(a.plot.Map.View.SliceState)
	a.newPlotHandle(x).Move(x, at)
	a.session.model.ProjectOntoDomain(x)
	return x
}

// handleNavigation zooms with the wheel and pans with the right or middle button. It reports whether it did either.
func (a *app) handleNavigation(in widget.Input, previousPointer render.Point) bool {
	s := a.session
	s.panning = in.Panning && (s.panning || a.isOverPlot(in.Pointer)) && a.plot != nil
	if !s.panning && (in.Wheel == 0 || !a.isOverPlot(in.Pointer)) {
		return false
	}
	area := a.plot.Area
	shift := render.Point{}
	if s.panning {
		shift = render.Pt((previousPointer.X-in.Pointer.X)/area.Width(), (in.Pointer.Y-previousPointer.Y)/area.Height())
	}
	anchor := render.Pt((in.Pointer.X-area.Min.X)/area.Width(), (area.Max.Y-in.Pointer.Y)/area.Height())
	s.view.zoomAndPan(s.model, anchor, math.Pow(0.8, in.Wheel), shift)
	return true
}

// layoutSliceControls lays out the readout and the slice controls at the bottom of r and returns the remaining area.
func (a *app) layoutSliceControls(r render.Rect) render.Rect {
	s := a.session
	m := s.model
	v := &s.view
	tools := []*widget.Button{
		{Label: "Whole box", Key: "H", Help: "Undo zooming and panning", Disabled: v.Limits == [2]sim.Interval{}, Action: func() { v.Limits = [2]sim.Interval{} }},
	}
	if names := render.ListDefinitions(m); len(names) > 0 {
		tools = append(tools, a.newDefinitionButton(names))
	}
	var sliderAxes []int
	hasFixedState := false
	for i := range m.States {
		hasFixedState = hasFixedState || !v.showsState(m, i)
		isVertical := a.showsIsosurface() && s.renderer.current.Volume.StateIndex == i
		switch state := &m.States[i]; {
		case (slices.Contains(v.Axes[:], i) || isVertical) && !state.IsTime():
		case render.CanHaveCurves(state) && !slices.Contains(v.Axes[:], i):
			tools = append(tools, a.newValueSelector(i))
		default:
			sliderAxes = append(sliderAxes, i)
		}
	}
	if hasFixedState {
		tools = append(tools, &widget.Button{Kind: widget.CheckBox, Label: "Follow run", Key: "L", Help: "Slice through the selected run, or hold still", On: !v.Pinned, Action: func() {
			pinned := v.Pinned
			s.pinSlice()
			v.Pinned = !pinned
		}})
	}
	for side := 0; side < 2 && m.Dim() > 1; side++ {
		name := render.RegularFont.Truncate(render.FormatSymbol(m.States[v.Axes[side]].Name), 60)
		if side == 1 && v.isCurve() {
			name = "field"
		}
		tools = append(tools, &widget.Button{
			Label: []string{"Across: ", "Up: "}[side] + name, Key: []string{"X", "Y"}[side],
			Help: []string{"The next state across", "The next state upwards"}[side], Action: func() { v.selectNextAxis(m, side) },
		})
	}
	c := a.newColumn(r)
	c.AddButtons(append(tools, a.newViewMenuButton()))
	c.AddSpace(widget.Gap)
	for axes := range slices.Chunk(sliderAxes, 2) {
		sliders := make([]widget.Widget, min(len(sliderAxes), 2))
		for k, axis := range axes {
			sliders[k] = s.newSliceSlider(axis)
		}
		c.AddRow(widget.SliderHeight, sliders...)
	}
	r = a.addAtBottom(r, c)
	r.Max.Y -= 20
	a.layout.readout = render.NewRect(r.Min.X, r.Max.Y, r.Width(), 20)
	return r
}

// newSliceSlider returns the slider for the slice's coordinate along an axis.
func (s *session) newSliceSlider(axis int) *widget.Slider {
	state := &s.model.States[axis]
	if state.IsTime() {
		return s.newTimeSlider()
	}
	return &widget.Slider{
		Label: render.FormatSymbol(state.Name), Tooltip: "The value of " + state.Name + " on the slice that the plot shows",
		Value: s.computeSliceState()[axis], Range: state.Range, Values: state.Values,
		Set: func(value float64) {
			s.pinSlice()
			s.view.At[axis] = value
		},
	}
}
