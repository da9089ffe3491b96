package render

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"bellmesh/internal/spell"
	"bellmesh/sim"
)

// Volume holds a reachability value on a box of three states: those of a map's axes, and a vertical one.
type Volume struct {
	// Z is the vertical axis, and StateIndex the index of its state.
	Z          Axis
	StateIndex int
	// Layers are uniformly spaced along Z, including its ends, and all of one size.
	Layers []Grid
}

// ValidateIsosurface returns an error unless the named field of m has a zero level set that can be drawn as a surface.
func ValidateIsosurface(m *sim.Model, field string) error {
	switch {
	case m.Reachability == nil:
		return errors.New("an isosurface is the zero level set of a reachability value, but the problem has no [reachability]")
	case m.Dim() < 3:
		return fmt.Errorf("an isosurface needs three states, but the problem has %d; the overlay boundary draws its zero level set", m.Dim())
	case field != "value":
		return fmt.Errorf("an isosurface shows the field value, not %q", field)
	}
	return nil
}

// SelectVerticalState returns the default of [View.VerticalState]: the first state after the y axis, cyclically, that is
// not the x axis. m must have three states or more.
func SelectVerticalState(m *sim.Model, axes [2]int) string {
	index := (axes[1] + 1) % m.Dim()
	if index == axes[0] {
		index = (index + 1) % m.Dim()
	}
	return m.States[index].Name
}

func (v *View) validateVerticalState(m *sim.Model) error {
	switch index := slices.Index(m.StateNames(), v.VerticalState); {
	case v.VerticalState == "":
		return nil
	case index < 0:
		return fmt.Errorf("unknown state %q%s", v.VerticalState, spell.FormatHint(v.VerticalState, m.StateNames()))
	case v.isAxis(index):
		return fmt.Errorf("the three axes must differ, but %s is repeated", v.VerticalState)
	}
	return ValidateIsosurface(m, v.Field)
}

// sampleVolume evaluates the value on nodeCount nodes along each side of the view's box.
func (v *View) sampleVolume(ctx context.Context, model *sim.Model, value sim.Field, bounds Rect, nodeCount int) (*Volume, error) {
	index := slices.Index(model.StateNames(), v.VerticalState)
	state := model.States[index]
	volume := &Volume{Z: newStateAxis(state, state.Range), StateIndex: index}
	layerView := View{Axes: v.Axes, SliceState: slices.Clone(v.SliceState)}
	for k := range nodeCount {
		layerView.SliceState[index] = state.Range.Clamp(state.Range.Lo + state.Range.Width()*float64(k)/float64(nodeCount-1))
		g := newGrid(bounds, nodeCount, nodeCount)
		if err := layerView.fillGrid(ctx, g, value); err != nil {
			return nil, err
		}
		volume.Layers = append(volume.Layers, *g)
	}
	return volume, nil
}

// isValid reports whether a decoded volume can be drawn, for states of dimension dim.
func (v *Volume) isValid(dim int) bool {
	return len(v.Layers) > 1 && v.Z.isValid() && !v.Z.Log && v.StateIndex >= 0 && v.StateIndex < dim && !slices.ContainsFunc(v.Layers, func(g Grid) bool {
		return !g.isValid() || g.RowCount < 2 || g.RowCount != v.Layers[0].RowCount || g.ColumnCount != v.Layers[0].ColumnCount
	})
}

// resample returns the volume interpolated on other horizontal bounds.
func (v *Volume) resample(bounds Rect) *Volume {
	resampled := &Volume{Z: v.Z, StateIndex: v.StateIndex}
	for _, old := range v.Layers {
		g := newGrid(bounds, old.ColumnCount, old.RowCount)
		for k := range g.Values {
			g.Values[k] = float32(old.Interpolate(g.NodePosition(k)))
		}
		resampled.Layers = append(resampled.Layers, *g)
	}
	return resampled
}
