package render

import (
	"context"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"

	"bellmesh/control"
	"bellmesh/control/plan"
	"bellmesh/internal/vec"
	"bellmesh/sim"
)

// sliceCellCount is the number of cells along each axis to which a [SliceCache] resolves switching curves.
const sliceCellCount = 256

// maxCachedSlices is the capacity of a [SliceCache].
const maxCachedSlices = 4

// ComputeSlice returns the visible part of the state space. Views that differ only in what they draw have equal slices.
func (v *View) ComputeSlice(m *sim.Model) plan.Slice {
	slice := plan.Slice{At: slices.Clone(v.SliceState)}
	m.ProjectOntoDomain(slice.At)
	for side, axis := range v.ListAxes(m) {
		visible := v.newAxis(m, side).Range
		slice.Axes = append(slice.Axes, axis)
		slice.Ranges = append(slice.Ranges, visible)
		slice.At[axis] = visible.Lo
	}
	return slice
}

// DependsOnEvaluation reports whether the view draws anything that optimized trajectories can replace.
func (v *View) DependsOnEvaluation(s *control.Solution) bool {
	return !v.Projected && (v.hasEvaluatedField(s) || v.Overlays.Has(SwitchingOverlay|OpponentSwitchingOverlay|FlowOverlay))
}

// hasEvaluatedField reports whether the field is the value, its difference, the policy or a definition.
func (v *View) hasEvaluatedField(s *control.Solution) bool {
	isDiagnostic := slices.Contains(s.FieldNames()[1:], v.Field)
	return !isDiagnostic && (v.Field != NoField || slices.Contains(ListDefinitions(s.Model), NoField))
}

// describeSource returns [Map.Source].
func (v *View) describeSource(s *control.Solution, trajectories *plan.SliceSolution) string {
	stored := "fitted function"
	switch {
	case s.Model.IsStochastic(), s.Model.IsHybrid(), v.Projected, v.Field == NoField && !v.DependsOnEvaluation(s):
		return ""
	case s.Mesh != nil:
		stored = "mesh"
	case s.Cloud != nil:
		stored = "point cloud"
	}
	if trajectories == nil {
		return "source: " + stored
	}
	optimized := "optimised trajectories"
	if percent := math.Round(100 * measureFallbackFraction(s, v.ComputeSlice(s.Model), trajectories)); percent >= 1 {
		optimized += fmt.Sprintf(" (%.0f%% %s)", percent, stored)
	}
	if v.Field == NoField || v.hasEvaluatedField(s) {
		return "source: " + optimized
	}
	var overlays []string
	if v.Overlays.Has(SwitchingOverlay) {
		overlays = append(overlays, "Γ")
	}
	if v.Overlays.Has(FlowOverlay) {
		overlays = append(overlays, "flow")
	}
	return "source: " + stored + "; " + strings.Join(overlays, " and ") + ": " + optimized
}

// measureFallbackFraction returns the fraction of the slice's finite values outside regions that have no trajectory,
// and so come from the stored function.
func measureFallbackFraction(s *control.Solution, slice plan.Slice, trajectories *plan.SliceSolution) float64 {
	const sampleCount = 1024
	samples := sim.SampleKronecker(slice.Ranges, sampleCount)
	x, u := slices.Clone(slice.At), make([]float64, len(s.Model.Controls))
	var optimizedCount, fallbackCount float64
	for k := range sampleCount {
		for side, axis := range slice.Axes {
			x[axis] = samples[side][k]
		}
		if _, _, ok := trajectories.Evaluate(x, u); ok {
			optimizedCount++
		} else if s.Model.FindRegion(x) < 0 && vec.IsFinite(s.Value.At(x)) {
			fallbackCount++
		}
	}
	return fallbackCount / max(optimizedCount+fallbackCount, 1)
}

// SliceCache holds the optimized trajectories of the most recent slices of one model. The zero value is an empty
// cache. It is safe for concurrent use.
type SliceCache struct {
	mutex   sync.Mutex // held during a solve, so that concurrent requests for one slice solve it once
	entries []cachedSlice
}

type cachedSlice struct {
	model        *sim.Model
	slice        plan.Slice
	trajectories *plan.SliceSolution
}

// Evaluate returns the trajectories of a slice, or nil if the evaluation selects the stored function there
// or the optimizer finds none. It overrides o.Resolution. A nil cache solves on every call.
func (c *SliceCache) Evaluate(ctx context.Context, s *control.Solution, evaluation control.Evaluation, slice plan.Slice, o plan.SliceOptions) (*plan.SliceSolution, error) {
	if usesTrajectories, err := s.UsesTrajectories(evaluation, slice); err != nil || !usesTrajectories {
		return nil, err
	}
	if c == nil {
		c = new(SliceCache)
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, entry := range c.entries {
		if entry.model == s.Model && reflect.DeepEqual(entry.slice, slice) {
			return entry.trajectories, nil
		}
	}
	o.Resolution = sliceCellCount
	trajectories, err := s.SolveSlice(ctx, slice, o)
	if err != nil {
		return nil, err
	}
	if measureFallbackFraction(s, slice, trajectories) == 1 {
		trajectories = nil
	}
	c.entries = slices.Delete(c.entries, 0, max(len(c.entries)+1-maxCachedSlices, 0))
	c.entries = append(c.entries, cachedSlice{s.Model, slice, trajectories})
	return trajectories, nil
}
