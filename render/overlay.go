package render

import (
	"fmt"
	"slices"

	"bellmesh/internal/spell"
	"bellmesh/sim"
)

// Overlays is a set of layers that are drawn over the field.
//
// To add an overlay, append a constant and its name below, store its data in a field of [Map] in
// [SampleView], and draw that in [Plot.Draw]. [Map.LegendEntries] gives its legend entry, and the recipe of
// render/figure stores the field.
type Overlays uint8

// The overlays. Files store these numbers.
const (
	MeshOverlay              Overlays = 1 << iota // the cells that intersect the slice, or the cloud points near it
	SwitchingOverlay                              // Γ, where the policy switches
	RunsOverlay                                   // trajectories, projected on the slice
	FlowOverlay                                   // the direction of motion under the policy
	StencilOverlay                                // the stencil at [View.SliceState]; with [NoField] and no limits, it fills the view
	BoundaryOverlay                               // the zero level set of a reachability value, or the edge of the feasible set
	OpponentSwitchingOverlay                      // the opponent's Γ
)

// overlayNames holds the name of the overlay 1<<k at index k.
var overlayNames = []string{"mesh", "gamma", "runs", "flow", "stencil", "boundary", "opponent-gamma"}

// ListInapplicableOverlays returns the overlays that have no meaning for m.
func ListInapplicableOverlays(m *sim.Model) (set Overlays) {
	if !HasBoundary(m) {
		set |= BoundaryOverlay
	}
	if !m.HasOpponent() {
		set |= OpponentSwitchingOverlay
	}
	if m.IsHybrid() {
		set |= StencilOverlay
	}
	if continuous, _ := m.ListAxes(); continuous == nil {
		set |= FlowOverlay
	}
	return set
}

// Has reports whether the set contains layer.
func (o Overlays) Has(layer Overlays) bool { return o&layer != 0 }

// Names returns the names of the set's layers, as [ParseOverlays] takes them.
func (o Overlays) Names() (names []string) {
	for k, name := range overlayNames {
		if o.Has(1 << k) {
			names = append(names, name)
		}
	}
	return names
}

// ParseOverlays returns the set of the named layers; "none" adds no layer.
func ParseOverlays(names []string) (Overlays, error) {
	var set Overlays
	for _, name := range names {
		if k := slices.Index(overlayNames, name); k >= 0 {
			set |= 1 << k
		} else if name != "none" {
			return 0, fmt.Errorf("unknown overlay %q%s", name, spell.FormatHint(name, append(slices.Clip(overlayNames), "none")))
		}
	}
	return set, nil
}
