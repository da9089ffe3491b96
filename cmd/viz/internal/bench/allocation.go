package bench

import (
	"fmt"
	"math"
	"time"

	"github.com/dustin/go-humanize"

	"bellmesh/cmd/viz/internal/study/terrain"
	"bellmesh/control/mdp/belief"
)

// measureAllocation times belief assessment on terrains with ten observations of each row.
func measureAllocation(s *session) error {
	const samples = 200
	states := max(4, 400*s.Scale)
	s.writeRow("states", "beliefs", "workers", "time", "per sample and belief")
	for _, c := range []struct {
		states  float64
		workers int
	}{{states, 2}, {states, 1}, {10 * states, 2}} {
		t := terrain.New(int(math.Round(math.Sqrt(c.states))), 1)
		for i := range t.Beliefs {
			t.Observe(i, 10)
		}
		elapsed, err := measureMinDuration(3, func() error {
			_, err := t.Assess(s.ctx, belief.Options{Samples: samples, Workers: c.workers})
			return err
		})
		if err != nil {
			return err
		}
		s.writeRow(humanize.Comma(int64(t.MDP.StateCount)), humanize.Comma(int64(len(t.Beliefs))), fmt.Sprint(c.workers), formatMilliseconds(elapsed),
			(elapsed / time.Duration(samples*len(t.Beliefs))).String())
	}
	return nil
}
