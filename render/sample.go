package render

import (
	"cmp"
	"context"
	"slices"

	"bellmesh/control"
	"bellmesh/control/plan"
	"bellmesh/control/reference"
	"bellmesh/internal/par"
	"bellmesh/sim"
)

// Resolution specifies how finely a view is sampled.
type Resolution struct {
	// Width and Height are the map's size in pixels. Mesh cells too small to see at that size are merged.
	Width, Height int
	// NodeCount is the number of nodes along the longer side. The policy is sampled on half as many.
	NodeCount int
}

// SampleView evaluates a view of a solution's stored function. It uses all cores, and stops early if ctx is cancelled.
func SampleView(ctx context.Context, s *control.Solution, v View, resolution Resolution) (*Map, error) {
	return Sample(ctx, Source{Solution: s}, v, resolution)
}

// Source holds the functions that a view is sampled from.
type Source struct {
	Solution *control.Solution
	// Trajectories, which [SliceCache.Evaluate] returns for the view's slice, give the value and the policy.
	// If they are nil, the stored function does.
	Trajectories *plan.SliceSolution
	// Reference, if set, is drawn with the value and the policy, and is the subtrahend of [DifferenceField].
	Reference *reference.Reference
}

// ValidateField returns an error unless the source has the named field.
func (s Source) ValidateField(name string) error {
	if name == DifferenceField && s.Reference.HasValue() {
		return nil
	}
	return ValidateField(s.Solution.Model, s.Solution.Method, s.Solution.FieldNames()[1:], name)
}

// Sample is [SampleView] for any source.
func Sample(ctx context.Context, source Source, v View, resolution Resolution) (*Map, error) {
	s := source.Solution
	trajectories := source.Trajectories
	model := s.Model
	if err := cmp.Or(v.Validate(model), source.ValidateField(v.Field)); err != nil {
		return nil, err
	}
	v.SliceState, _ = model.ValidateInitialState(v.SliceState)
	if model.Dim() == 1 {
		v.Axes = [2]int{}
	}
	if v.CurveState != "" {
		return sampleFamily(ctx, source, v, resolution)
	}
	v.bindValues(model)
	var stencil *Stencil
	var err error
	if v.Overlays.Has(StencilOverlay) {
		if stencil, err = SampleStencil(ctx, s, v); err != nil {
			return nil, err
		}
		if v.Field == NoField && !v.Projected && v.Limits == [2]sim.Interval{} && model.Dim() > 1 {
			for side, limit := range stencil.limits() {
				fullRange := model.States[v.Axes[side]].Range
				v.Limits[side] = sim.Interval{Lo: fullRange.Clamp(limit.Lo), Hi: fullRange.Clamp(limit.Hi)}
			}
		}
	}
	m := &Map{View: v, X: v.newAxis(model, 0), Y: v.newAxis(model, 1), Caption: v.formatCaption(s), Stencil: stencil}
	m.Source = v.describeSource(s, trajectories)
	m.EventNames, m.IsDiscreteTime = ListEventNames(model), model.Map != nil
	m.EqualScales = v.HasEqualScales(model)
	initialStride := policyStride
	switch {
	case trajectories != nil:
		s = s.WithSlice(trajectories)
		initialStride = 2 // their policy is cheap, and its thin regions are real
	case model.HasContinuousControls():
		initialStride /= 2
	}
	bounds := Rect{Point{m.X.Range.Lo, m.Y.Range.Lo}, Point{m.X.Range.Hi, m.Y.Range.Hi}}
	allocateGrid := func(nodeCount int) *Grid {
		countNodes := func(pixels int) int {
			return (nodeCount*pixels/max(resolution.Width, resolution.Height, 1)/policyStride+1)*policyStride + 1
		}
		if v.IsCurve(model) {
			return newGrid(bounds, 4*countNodes(resolution.Width)-3, 1)
		}
		return newGrid(bounds, countNodes(resolution.Width), countNodes(resolution.Height))
	}

	m.Regions = sliceRegionsWithin(model, &v, bounds)
	if !v.Projected {
		if m.ReachabilitySets, err = v.sampleReachabilitySets(ctx, model, allocateGrid(resolution.NodeCount/2)); err != nil {
			return nil, err
		}
	}
	formula, isDefinition := findDefinition(model, v.Field)
	isSolutionField := slices.Contains(ListFields(s), v.Field)
	m.OverlaysOnly = v.Field == NoField && !isDefinition && model.Dim() > 1
	if !v.Projected {
		if m.InfeasibleSet, err = v.sampleInfeasibleSet(ctx, s, allocateGrid(resolution.NodeCount/2)); err != nil {
			return nil, err
		}
	}
	var policy *controlGrids
	if v.Field == "policy" || isDefinition && !isSolutionField || v.Overlays.Has(SwitchingOverlay|OpponentSwitchingOverlay) {
		if policy, err = v.samplePolicy(ctx, s, allocateGrid(resolution.NodeCount/2), initialStride); err != nil {
			return nil, err
		}
	}
	var curves []switchingCurve
	if policy != nil {
		if curves, err = m.setSwitchingCurves(ctx, s, policy, trajectories, allocateGrid); err != nil {
			return nil, err
		}
		if v.Field == "policy" || v.Overlays.Has(SwitchingOverlay) {
			m.EventRegions = m.findEventRegions(policy)
		}
	}
	switch {
	case m.OverlaysOnly:
		m.Field = newGrid(bounds, 2, 2)
		m.Scale.Range = sim.Interval{Hi: 1}
	case v.Field == "policy":
		m.setPolicyField(policy)
		m.ClassBoundaries = m.findClassBoundaries(curves)
	case IsDifference(model, v.Field):
		err = m.sampleDifference(ctx, model, s.Value, source.Reference, allocateGrid(resolution.NodeCount), allocateGrid(resolution.NodeCount/2))
	case isSolutionField:
		var field sim.Field
		if v.Field == "influence" && v.Target != nil && s.ComputeInfluence != nil {
			field, err = s.ComputeInfluence(ctx, [][]float64{v.Target})
		} else {
			field, err = s.Field(ctx, v.Field)
		}
		if err == nil {
			err = m.sampleField(ctx, model, allocateGrid(resolution.NodeCount), field)
		}
	default:
		err = m.sampleField(ctx, model, allocateGrid(resolution.NodeCount), policy.newClosedLoopField(&v, formula))
	}
	if f := v.FindReference(model, source.Reference); err == nil && f != nil && m.Reference == nil {
		err = m.sampleReference(ctx, model, source.Reference.Label, f, allocateGrid(resolution.NodeCount/2))
	}
	if err != nil {
		return nil, err
	}
	m.updateCurveAxis()
	if v.ScaleRange != (sim.Interval{}) && m.IsContinuous() {
		if m, err = m.WithScaleRange(v.ScaleRange); err != nil {
			return nil, err
		}
	}
	if v.Overlays.Has(BoundaryOverlay) && HasBoundary(model) {
		if err := m.sampleBoundary(ctx, s, allocateGrid(resolution.NodeCount)); err != nil {
			return nil, err
		}
	}
	if v.VerticalState != "" {
		if m.Volume, err = v.sampleVolume(ctx, model, s.Value, bounds, 17+resolution.NodeCount/10); err != nil {
			return nil, err
		}
	}
	if v.Overlays.Has(FlowOverlay) {
		if m.Flow, err = m.sampleFlow(s); err != nil {
			return nil, err
		}
	}
	if v.Overlays.Has(MeshOverlay) && (s.Mesh != nil || s.Layers != nil) {
		m.Cells = sliceMesh(ctx, s, &v, bounds, resolution)
	}
	if v.Overlays.Has(MeshOverlay) && s.Cloud != nil {
		m.CloudPoints = sliceCloud(s, &v, bounds, resolution)
	}
	m.View.axisValues = [2][]float64{}
	return m, ctx.Err()
}

func getValueLabel(m *sim.Model) string {
	if m.IsAverage {
		return "relative value V"
	}
	if m.Sense == sim.Minimize && m.Reachability == nil {
		return "cost to go V"
	}
	return "value V"
}

// evaluateNodes evaluates f in parallel at the nodes nodeIndex(0) to nodeIndex(n−1), and stores
// column i of its output in grids[i].
func (v *View) evaluateNodes(ctx context.Context, grids []*Grid, n int, nodeIndex func(int) int, f func(x, out sim.Batch) error) error {
	const batchSize = 512
	return par.ForChunks(ctx, 0, n, batchSize, func(_, first, end int) error {
		size := end - first
		dim := len(v.SliceState)
		buffer := sim.NewBatch(dim+len(grids), size)
		state := make([]float64, dim)
		x, out := buffer[:dim], buffer[dim:]
		for k := range size {
			v.writeState(grids[0].NodePosition(nodeIndex(first+k)), state)
			x.Set(k, state)
		}
		if err := f(x, out); err != nil {
			return err
		}
		for i, g := range grids {
			for k, value := range out[i] {
				g.Values[nodeIndex(first+k)] = float32(value)
			}
		}
		return nil
	})
}

// fillGrid evaluates f at every node of g.
func (v *View) fillGrid(ctx context.Context, g *Grid, f func(x sim.Batch, out []float64)) error {
	return v.evaluateAllNodes(ctx, []*Grid{g}, func(x, out sim.Batch) error {
		f(x, out[0])
		return nil
	})
}
