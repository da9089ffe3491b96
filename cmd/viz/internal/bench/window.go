package bench

import (
	"slices"
	"time"

	"bellmesh/control"
	"bellmesh/control/methods"
	"bellmesh/render/window"
	"bellmesh/sim/problem"
)

// measureFrameTimes times each problem's window while the solver refines toward a vertex budget that it cannot reach in time.
func measureFrameTimes(s *session) error {
	s.writeRow("problem", "frame, median", "99th percentile", "new slice, median", "slowest")
	for _, name := range benchmarkProblems {
		p, err := problem.Load(name, nil)
		if err != nil {
			return err
		}
		c := window.Config{Problem: p, Solve: methods.Solve, Options: control.Options{Vertices: s.scaleSize(4_000_000)}}
		timing, err := window.MeasureTiming(s.ctx, c, time.Duration(max(s.Scale, 0.07)*float64(12*time.Second)))
		if err != nil {
			return err
		}
		s.writeRow(name, formatQuantile(timing.FrameTimes, 0.5), formatQuantile(timing.FrameTimes, 0.99), formatQuantile(timing.SliceLatencies, 0.5), formatQuantile(timing.SliceLatencies, 1))
	}
	return nil
}

// formatQuantile sorts times in place, and formats the quantile at fraction.
func formatQuantile(times []time.Duration, fraction float64) string {
	if len(times) == 0 {
		return "none"
	}
	slices.Sort(times)
	return formatMilliseconds(times[min(int(fraction*float64(len(times))), len(times)-1)])
}
