package bench

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"bellmesh/control/swing"
	"bellmesh/sim"
)

// measureSwingPricing times each method on a year's contract. A Scale below 1 reduces its days and the effort.
func measureSwingPricing(s *session) error {
	scale := min(s.Scale, 1)
	days := max(4, int(364*scale))
	fraction := float64(days) / 364
	c := swing.Contract{Days: days, Strike: 20, Forward: 20, Reversion: 4, Volatility: 0.7,
		Daily: sim.Interval{Hi: 6}, Total: &sim.Interval{Lo: 1300 * fraction, Hi: 1900 * fraction}}
	s.writeRow("method", "price", "standard error", "fresh paths", "time")
	for _, method := range swing.Methods() {
		var r *swing.Result
		elapsed, err := measureMinDuration(1, func() (err error) {
			r, err = swing.Price(s.ctx, c, swing.Options{Method: method, Effort: max(scale, swing.MinEffort)})
			return err
		})
		if err != nil {
			return err
		}
		s.writeRow(method, fmt.Sprintf("%.2f", r.Price), fmt.Sprintf("%.2f", r.StdErr), humanize.Comma(int64(r.Paths)), formatMilliseconds(elapsed))
	}
	return nil
}
