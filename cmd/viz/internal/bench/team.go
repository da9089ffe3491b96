package bench

import (
	"fmt"
	"strings"
	"time"

	"bellmesh/control/team"
	"bellmesh/control/team/dpomdp"
)

// measureTeamMethods times each method of viz team, with its default restarts.
func measureTeamMethods(s *session) error {
	m, err := dpomdp.Read(s.ctx, "Dec-Tiger", strings.NewReader(dpomdp.DecTiger))
	if err != nil {
		return err
	}
	s.writeRow("method", "value", "restarts that reach it", "time", "million steps a second")
	for _, method := range team.Methods() {
		o := team.Options{Horizon: 4, Method: method, Episodes: s.scaleSize(100_000)}
		if method == team.RLaR {
			o.Rehearsal = s.scaleSize(1_000_000)
		}
		startTime := time.Now()
		r, err := team.Learn(s.ctx, m, o)
		if err != nil {
			return err
		}
		elapsed := time.Since(startTime)
		restarts := r.Options.Restarts
		steps := float64(o.Horizon * (o.Rehearsal + restarts*o.Episodes))
		s.writeRow(method, fmt.Sprintf("%.6f", r.Value), fmt.Sprintf("%d of %d", r.CountHits(r.Value), restarts), formatMilliseconds(elapsed), fmt.Sprintf("%.1f", steps/elapsed.Seconds()/1e6))
	}
	return nil
}
