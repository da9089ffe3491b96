package bench

import (
	"fmt"
	"math"
	"time"

	"bellmesh/control"
	"bellmesh/control/plan"
)

// measureEvaluation times a query and a slice through each problem's first start. It compares the mesh and
// the slice with trajectories that are optimized separately from the same points of that slice.
func measureEvaluation(s *session) error {
	s.writeRow("problem", "mesh, a state", "trajectory, a state", "slice", "mesh's difference", "its value_error", "slice's difference")
	names := benchmarkProblems
	if s.Scale < 0.1 { // so few vertices give the optimizer no useful guess in four states
		names = names[:2]
	}
	for _, name := range names {
		solution, err := s.solve(name, control.Options{Vertices: s.scaleSize(100_000)})
		if err != nil {
			return err
		}
		m := solution.Model
		slice := plan.Slice{Axes: []int{0, 1}, Ranges: m.UsualBox()[:2], At: m.Starts[0]}
		x := control.SampleSlice(slice, max(3, int(100*min(s.Scale, 1))))
		cells := []string{name}
		var results [2]*control.QueryResult
		for k, evaluation := range []control.Evaluation{control.EvaluateMesh, control.EvaluateTrajectory} {
			startTime := time.Now()
			if results[k], err = solution.Query(s.ctx, x, control.QueryOptions{Evaluation: evaluation, Workers: 1}); err != nil {
				return err
			}
			cells = append(cells, fmt.Sprintf("%.2f ms", 1000*time.Since(startTime).Seconds()/float64(x.Len())))
		}
		mesh, reference := results[0], results[1].Values
		startTime := time.Now()
		solved, err := solution.SolveSlice(s.ctx, slice, plan.SliceOptions{Resolution: max(4, int(256*min(s.Scale, 1)))})
		if err != nil {
			return err
		}
		cells = append(cells, formatMilliseconds(time.Since(startTime)))
		sliceValues := make([]float64, x.Len())
		solution.WithSlice(solved).Value(x, sliceValues)
		s.writeRow(append(cells,
			formatRelativeMean(reference, func(k int) float64 { return mesh.Values[k] - reference[k] }),
			formatRelativeMean(reference, func(k int) float64 { return mesh.ValueErrors[k] }),
			formatRelativeMean(reference, func(k int) float64 { return sliceValues[k] - reference[k] }))...)
	}
	return nil
}

// formatRelativeMean formats the mean magnitude of the finite differences over that of their references.
func formatRelativeMean(reference []float64, getDifference func(k int) float64) string {
	var differenceSum, referenceSum float64
	for k, value := range reference {
		if difference := math.Abs(getDifference(k)); difference+math.Abs(value) < math.Inf(1) {
			differenceSum += difference
			referenceSum += math.Abs(value)
		}
	}
	return fmt.Sprintf("%.2f%%", 100*differenceSum/referenceSum)
}
