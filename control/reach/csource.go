package reach

import (
	"math"
	"slices"

	"bellmesh/internal/csource"
	"bellmesh/meshes"
)

// DefineC adds the data with which reach.c of control/cexport/runtime computes [ValueFunction.Evaluate], and
// [ValueFunction.ChooseInputs] and [ValueFunction.EvaluateHold] at the elapsed time 0.
func (v *ValueFunction) DefineC(unit *csource.Unit) {
	m, r := v.Model, v.Model.Reachability
	axes, _ := m.ListAxes()
	meshes.DefineC(unit, axes, v.Mesh)
	timeToGo := math.Inf(1)
	if v.hasTimeToGo() {
		timeToGo = r.Horizon
	}
	snapshots := v.snapshots
	if shortest := timeToGo - v.getRankingStep(); r.Target == nil { // only a target's ranking reads shorter horizons
		first := v.findSnapshot(shortest)
		if first > 0 && shortest < snapshots[first].horizon {
			first--
		}
		snapshots = snapshots[first:]
	}
	var values, slopes []float32
	for _, s := range snapshots {
		values, slopes = append(values, s.values...), s.getReconstruction().AppendSlopes(slopes)
	}
	actions := v.listActions(0)
	unit.Define(csource.Definitions{
		"SNAPSHOT_COUNT": len(snapshots), "VERTEX_COUNT": v.Mesh.VertexCount(), "values": values, "slopes": slopes, "errors": v.errors,
		"horizons": csource.Collect(snapshots, func(s snapshot) float64 { return s.horizon }), "TIME_TO_GO": timeToGo,
		"HAS_AVOID": r.Avoid != nil, "HAS_TARGET": r.Target != nil, "UNAVAILABLE": unavailable, "SUBSTEP_COUNT": substepCount,
		"RANKING_STEP": v.getRankingStep(), "SATURATION_TOLERANCE": saturationTolerance * v.scale,
		"VECTOR_COUNT": len(actions.vectors), "RESPONSE_COUNT": actions.responseCount, "vectors": slices.Concat(actions.vectors...),
	})
}
