package window

import (
	"bellmesh/render"
	"bellmesh/render/widget"
)

// newValueSelector returns the menu of a discrete state's values on the slice. For a curve it also offers all of them at once.
func (a *app) newValueSelector(axis int) *widget.Button {
	s := a.session
	v, state := &s.view, &s.model.States[axis]
	hasCurves := v.CurveState == state.Name
	current := s.computeSliceState()[axis]
	choice := render.FormatNumber(current, 6)
	if hasCurves {
		choice = "each"
	}
	button := &widget.Button{
		Kind: widget.MenuButton, Label: render.RegularFont.Truncate(render.FormatSymbol(state.Name), 80) + ": " + choice,
		Tooltip: "The value of " + state.Name + " that the plot shows",
	}
	return a.attachMenu(button, func() (items []*widget.Button) {
		if v.isCurve() {
			items = append(items, &widget.Button{Label: "A curve for each", On: hasCurves, Action: func() { v.CurveState = state.Name }})
		}
		for _, value := range state.Values {
			items = append(items, &widget.Button{Label: render.FormatNumber(value, 6), On: !hasCurves && value == current, Action: func() {
				s.pinSlice()
				v.At[axis] = value
				if hasCurves {
					v.CurveState = ""
				}
			}})
		}
		return items
	})
}
