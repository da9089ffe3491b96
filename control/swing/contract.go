package swing

import (
	"cmp"
	"fmt"

	"bellmesh/sim"
)

// Limits on a contract.
const (
	// MaxDays is five years.
	MaxDays = 1830
	// maxAmount bounds prices and volumes, so that their products and squares stay finite.
	maxAmount = 1e12
	// maxLogStdDev bounds the standard deviation of ln S. Above it the mean of S is dominated by paths too rare to sample.
	maxLogStdDev = 3
)

// Contract lets its holder choose a volume q on each day, for the payoff q (S − Strike) at that day's spot price
//
//	S(t) = Forward exp(σX(t) − σ² Var X(t)/2),   dX = −αX dt + dW,   X(0) = 0.
//
// Day k is at t = k/365, from k = 0.
type Contract struct {
	Days            int
	Strike, Forward float64
	// Reversion is α, Volatility is σ, and Rate is the continuous interest rate. Their unit of time is the year.
	Reversion, Volatility, Rate float64
	// Daily bounds each day's volume. A negative volume is bought on the market and stored.
	Daily sim.Interval
	// Total, if set, bounds the sum of all the volumes. Its ends may be infinite.
	Total *sim.Interval
	// Stock, if set, bounds Opening minus the cumulative volume, after every day. Its ends may be infinite.
	Stock   *sim.Interval
	Opening float64
}

// validate checks the range of each field. [Contract.computeVolumeBounds] checks feasibility.
func (c *Contract) validate() error {
	if c.Days < 1 || c.Days > MaxDays {
		return fmt.Errorf("the number of days is %d, expected 1 to %d", c.Days, MaxDays)
	}
	if err := cmp.Or(
		checkRange("the strike", c.Strike, -maxAmount, maxAmount),
		checkRange("the forward price", c.Forward, 1/maxAmount, maxAmount),
		checkRange("the reversion", c.Reversion, 0, maxAmount),
		checkRange("the volatility", c.Volatility, 0, maxAmount),
		checkRange("the interest rate (0.05 is 5% a year)", c.Rate, -1, 1),
		checkRange("the daily minimum", c.Daily.Lo, -maxAmount, maxAmount),
		checkRange("the daily maximum", c.Daily.Hi, -maxAmount, maxAmount),
		checkInterval("daily", &c.Daily), checkInterval("total", c.Total), checkInterval("stock", c.Stock),
		checkRange("the opening stock", c.Opening, -maxAmount, maxAmount),
	); err != nil {
		return err
	}
	if c.Stock == nil && c.Opening != 0 {
		return fmt.Errorf("the opening stock is %.10g, but no stock range is set", c.Opening)
	}
	if c.Stock != nil && !c.Stock.Contains(c.Opening) {
		return fmt.Errorf("the opening stock %.10g is outside the stock range %s", c.Opening, formatInterval(*c.Stock))
	}
	if logStdDev := c.Volatility * c.computeStdDev(c.Days-1); logStdDev > maxLogStdDev {
		return fmt.Errorf("the volatility %.10g (0.7 is 70%%) gives the last day's log price a standard deviation of %.3g; the limit is %d", c.Volatility, logStdDev, maxLogStdDev)
	}
	return nil
}

func checkRange(name string, x, lower, upper float64) error {
	if lower <= x && x <= upper {
		return nil
	}
	return fmt.Errorf("%s is %.10g, expected a number from %g to %g", name, x, lower, upper)
}

func checkInterval(name string, r *sim.Interval) error {
	switch {
	case r == nil || r.Lo <= r.Hi:
		return nil
	case r.Lo > r.Hi:
		return fmt.Errorf("the %s range %s is reversed: the minimum comes first", name, formatInterval(*r))
	}
	return fmt.Errorf("the %s range %s has an end that is not a number", name, formatInterval(*r))
}

func formatInterval(r sim.Interval) string { return fmt.Sprintf("%.10g:%.10g", r.Lo, r.Hi) }
