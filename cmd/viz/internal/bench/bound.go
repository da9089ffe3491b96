package bench

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"bellmesh/control"
	"bellmesh/control/methods"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

// measureErrorBound times the error-bound field and one refocus relative to the preceding solve.
func measureErrorBound(s *session) error {
	s.writeRow("problem", "vertices", "solve", "error-bound", "refocus", "its rounds")
	for _, name := range []string{"car-on-hill", "cart-pole"} {
		p, err := problem.Load(name, nil)
		if err != nil {
			return err
		}
		for _, vertices := range []int{s.scaleSize(100_000), s.scaleSize(1_000_000)} {
			var focus [][]float64
			var first, latest *control.Solution
			_, err := methods.Solve(s.ctx, p.Model, control.Options{
				Vertices: vertices,
				Focus:    func() [][]float64 { return focus },
				Publish:  func(s *control.Solution) { latest = s },
				Rest: func(context.Context) bool {
					if first != nil {
						return false
					}
					first = latest
					focus = [][]float64{sim.SampleKronecker(p.Model.UsualBox(), 4).Point(3, nil)}
					return true
				},
			})
			if err != nil {
				return err
			}
			startTime := time.Now()
			if _, err := first.Field(s.ctx, "error-bound"); err != nil {
				return err
			}
			before, after := first.Status, latest.Status
			s.writeRow(name, humanize.Comma(int64(vertices)), formatMilliseconds(before.Elapsed), formatMilliseconds(time.Since(startTime)), formatMilliseconds(after.Elapsed-before.Elapsed), fmt.Sprint(after.Rounds-before.Rounds))
		}
	}
	return nil
}
