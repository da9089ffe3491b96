package swing

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"bellmesh/internal/vec"
	"bellmesh/sim"
)

const (
	daysPerYear = 365
	// batchSize is the number of paths that are simulated together.
	batchSize = 64
)

// marketDay is the market on one date. The methods represent a price by its z-score z = X/sd(X), which is
// standard normal on every day but the first, where it is 0.
type marketDay struct {
	forward, strike         float64 // both discounted
	logStdDev               float64 // the standard deviation of ln S
	correlation, shockScale float64 // the next day's z-score is correlation·z + shockScale·ε
}

// computeStdDev returns the standard deviation of X on day k.
func (c *Contract) computeStdDev(k int) float64 {
	t := float64(k) / daysPerYear
	if decay := 2 * c.Reversion * t; decay > 1e-12 {
		t *= -math.Expm1(-decay) / decay
	}
	return math.Sqrt(t)
}

func (c *Contract) computeDiscount(k int) float64 {
	return math.Exp(-c.Rate * float64(k) / daysPerYear)
}

func (c *Contract) buildMarketDays() []marketDay {
	days := make([]marketDay, c.Days)
	for k := range days {
		current, next := c.computeStdDev(k), c.computeStdDev(k+1)
		days[k] = marketDay{
			forward: c.computeDiscount(k) * c.Forward, strike: c.computeDiscount(k) * c.Strike, logStdDev: c.Volatility * current,
			correlation: math.Exp(-c.Reversion/daysPerYear) * current / next, shockScale: c.computeStdDev(1) / next,
		}
	}
	return days
}

// computeLogRatio returns ln(S/Forward) at the z-score z.
func (d *marketDay) computeLogRatio(z float64) float64 { return d.logStdDev * (z - d.logStdDev/2) }

// computePayoff returns the discounted unit payoff S − Strike at the z-score z.
func (d *marketDay) computePayoff(z float64) float64 {
	return d.forward*math.Exp(d.computeLogRatio(z)) - d.strike
}

// computePayoffs is [marketDay.computePayoff] for a slice of z-scores.
func (d *marketDay) computePayoffs(dst, z []float64) {
	for i, z := range z {
		dst[i] = d.computeLogRatio(z)
	}
	vec.Exp(dst, dst)
	for i, ratio := range dst {
		dst[i] = d.forward*ratio - d.strike
	}
}

// computeBreakEven returns the z-score above which the payoff is positive. It may be infinite.
func (d *marketDay) computeBreakEven() float64 {
	if d.strike <= 0 || d.logStdDev == 0 {
		return math.Copysign(math.Inf(1), d.strike-d.forward)
	}
	return math.Log(d.strike/d.forward)/d.logStdDev + d.logStdDev/2
}

// priceCall returns the mean of the payoff's positive part, by Black's formula.
func (d *marketDay) priceCall() float64 {
	z := d.computeBreakEven()
	return d.forward*distuv.UnitNormal.CDF(d.logStdDev-z) - d.strike*distuv.UnitNormal.CDF(-z)
}

// pathBatch is a batch of simulated paths of a contract, with a column for each day.
type pathBatch struct {
	days          []marketDay
	score, payoff sim.Batch
	innovation    sim.Batch // the payoff minus its conditional mean given the previous day
	cumulative    sim.Batch // normalized volume before each day, and after the last
}

func newPathBatch(days []marketDay) *pathBatch {
	n := len(days)
	return &pathBatch{days, sim.NewBatch(n, batchSize), sim.NewBatch(n, batchSize), sim.NewBatch(n, batchSize), sim.NewBatch(n+1, batchSize)}
}

// simulate samples new prices from their exact distribution, and applies decide along them.
func (p *pathBatch) simulate(random *rand.Rand, decide decisionRule) {
	for k := range p.days {
		d, innovation := &p.days[k], p.innovation[k]
		if k > 0 {
			previous := &p.days[k-1]
			for i, z := range p.score[k-1] {
				p.score[k][i] = previous.correlation*z + previous.shockScale*random.NormFloat64()
				innovation[i] = previous.correlation*z + d.logStdDev*previous.shockScale*previous.shockScale/2 // the z-score of the conditional mean payoff
			}
		}
		d.computePayoffs(p.payoff[k], p.score[k])
		d.computePayoffs(innovation, innovation)
		floats.SubTo(innovation, p.payoff[k], innovation)
		decide(k, p.score[k], p.cumulative[k], p.cumulative[k+1])
	}
}
