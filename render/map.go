package render

import (
	"bellmesh/sim"
)

// Map is a sampled view of a solution, in state coordinates. It references neither the solution
// nor the model, so it can be stored and redrawn. It must not be modified once shared.
type Map struct {
	View View
	// X and Y are the axes. For a curve, Y is Scale.
	X, Y Axis
	// Scale is the axis of the field's values, and Palette its color map.
	Scale   Axis
	Palette Palette
	// DataRange is the range of the field's visible, finite values, which may exceed the scale.
	DataRange   sim.Interval
	fittedRange sim.Interval // zero in a decoded map
	// Caption gives the slice's fixed coordinates, if there are any.
	Caption string
	// Source says where the value and the policy come from. It is empty if there is no alternative, as with noise.
	Source string
	// OverlaysOnly is set if the view has [NoField]; Field and Scale are then placeholders.
	OverlaysOnly bool
	// ControlNames names the controls that a policy field shows. [Map.ClassControls] holds their values for
	// each class of Scale.
	ControlNames  []string
	ClassControls [][]float64
	// ControlIndex is the index of the control that a policy on a numerical scale shows.
	ControlIndex int
	// RewardSign is set for a reachability value, whose colors diverge from 0: +1 if positive values are good, and −1 if negative ones are.
	RewardSign float64
	// Contours draws the field in bands, with a line at each level.
	Contours bool
	// EqualScales gives a unit the same length along both axes.
	EqualScales bool

	Field           *Grid
	ClassBoundaries []ClassBoundary // between the classes of Field
	Cells           []Rect          // overlay [MeshOverlay], for a tree
	CloudPoints     []Point         // overlay [MeshOverlay], for a cloud
	Stencil         *Stencil        // overlay [StencilOverlay]
	SwitchingCurves [][]Point       // overlay [SwitchingOverlay]; single points for a curve
	Flow            []Velocity      // overlay [FlowOverlay]
	Regions         []Region
	OpponentCurves  [][]Point // overlay [OpponentSwitchingOverlay], like SwitchingCurves
	Boundary        [][]Point // overlay [BoundaryOverlay]; single points for a curve
	BoundaryName    string    // its legend text
	// ReachabilitySets are the target and the set to avoid. Unlike Regions, they do not hide the field.
	ReachabilitySets []Region
	// IndifferentSet is where the policy field of a reachability problem is nearly arbitrary, or nil. It has no outline.
	IndifferentSet *Region
	// Volume is set if the view has a [View.VerticalState].
	Volume *Volume
	// InfeasibleSet is the set where the value is infinite, or nil if that is empty. The field is not finite there.
	InfeasibleSet *Region

	// Reference is set if the field is drawn with a reference, or is the difference from one.
	Reference *ReferenceLayer

	// Family is set if the view has a [View.CurveState], whose symbol is CurveLabel. Field is then its first curve.
	Family     *CurveFamily
	CurveLabel string
	// EventRegions are where the policy fires each optional event. They come with Γ or a policy field, and have no outline.
	EventRegions []Region
	// UnusedControlName is the control of a policy field, if the field has gaps where that control has no effect.
	UnusedControlName string
	// EventNames are the legend's texts for the events on runs; see [ListEventEntries].
	EventNames []string
	// IsDiscreteTime draws runs as points.
	IsDiscreteTime bool
}

// IsCurve reports whether the view has one state, so that the field is drawn as a curve.
func (m *Map) IsCurve() bool { return m.Field.RowCount == 1 }
