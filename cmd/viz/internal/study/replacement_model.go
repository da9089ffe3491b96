package study

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bellmesh/control/approx/bounds"
	"bellmesh/control/fit"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

// assetGrid is the built-in problem of optimal replacement (§4.2.3), with the wear rounded to the centers of equal cells.
// Its actions are to keep and to replace.
type assetGrid struct {
	*bounds.MDP
	rate, limit, cost, slope float64 // the problem's lambda, x_max, cost and slope
	wear, maintenanceCosts   []float64
}

// discretizeServicedAsset approximates the paper's asset, whose costs are not published. A cell pays for a service if it
// overlaps one of the given width, which is to widen each service by half a cell at both ends.
func discretizeServicedAsset(width float64, cellCount int) (*assetGrid, error) {
	const limit, rounding = 10, 1e-9
	margin := limit/float64(2*cellCount) - rounding
	return discretizeAsset(map[string]float64{
		"lambda": 0.6, "x_max": limit, "cost": 50, "slope": 2, "service_cost": 25, "first_service": 1 - margin, "service_width": width + 2*margin,
	}, cellCount)
}

// discretizeAsset returns the problem with some parameters overridden.
func discretizeAsset(overrides map[string]float64, cellCount int) (*assetGrid, error) {
	p, err := problem.Load("replacement", overrides)
	if err != nil {
		return nil, err
	}
	getParameter := func(name string) float64 {
		value, _ := p.Parameter(name)
		return value
	}
	g := &assetGrid{rate: getParameter("lambda"), limit: getParameter("x_max"), cost: getParameter("cost"), slope: getParameter("slope")}
	step := g.limit / float64(cellCount)
	for k := range cellCount {
		g.wear = append(g.wear, (float64(k)+0.5)*step)
	}
	x := sim.Batch{g.wear}
	evaluateUpkeep, _ := p.CompileDefinition("upkeep")
	g.maintenanceCosts = make([]float64, cellCount)
	evaluateUpkeep(x, nil, g.maintenanceCosts)

	var actions []bounds.Action
	for _, u := range p.Model.Actions {
		rewards := make([]float64, cellCount)
		p.Model.Map.EvaluateChange(x, sim.Batch{slices.Repeat(u, cellCount)}, sim.NewBatch(1, cellCount), rewards)
		floats.Scale(p.Model.Sense.Sign(), rewards)
		actions = append(actions, bounds.Action{Kernel: wearKernel{cellCount, math.Exp(-g.rate * step), u[0] == 1}, Reward: rewards})
	}
	g.MDP, err = bounds.New(getParameter("gamma"), actions...)
	return g, err
}

// computeClosedForm returns the constants of V* without services. Below the threshold x̄, the cost is ax − b(e^(k(x − x̄)) − 1).
func (g *assetGrid) computeClosedForm() (a, b, k float64) {
	a, k = g.slope/(1-g.Gamma()), g.rate*(1-g.Gamma())
	return a, a * g.Gamma() / k, k
}

// computeExactThreshold returns the root of ax + b(e^(−kx) − 1) = cost. The function is convex, so Newton's method converges monotonically.
func (g *assetGrid) computeExactThreshold() float64 {
	a, b, k := g.computeClosedForm()
	x := g.cost / g.slope
	for range 20 {
		x -= (a*x + b*math.Expm1(-k*x) - g.cost) / (a - b*k*math.Exp(-k*x))
	}
	return x
}

// computeExactValue returns the closed form of V*, as a reward.
func (g *assetGrid) computeExactValue(threshold, x float64) float64 {
	a, b, k := g.computeClosedForm()
	x = min(x, threshold)
	return -a*x + b*math.Expm1(k*(x-threshold))
}

func (g *assetGrid) newCosineFeatures(size int) *fit.Design {
	return fit.Cosines([]sim.State{{Range: sim.Interval{Hi: g.limit}}}, size).Design(sim.Batch{g.wear})
}

// findThreshold returns the wear at which V's greedy policy first replaces, interpolated between cells.
func (g *assetGrid) findThreshold(v []float64) (float64, error) {
	q, err := g.Q(v)
	if err != nil {
		return 0, err
	}
	advantage := floats.SubTo(q[0], q[0], q[1])
	k := 1
	for k < len(advantage)-1 && advantage[k] > 0 {
		k++
	}
	return max(0, g.wear[k-1]+(g.wear[k]-g.wear[k-1])*advantage[k-1]/(advantage[k-1]-advantage[k])), nil
}

// wearKernel is the problem's transition, integrated exactly over each cell. Its rows are dense, but the exponential
// distribution is memoryless, so a product takes only O(cellCount).
type wearKernel struct {
	cellCount           int
	crossingProbability float64 // the probability that wear which enters a cell leaves it
	restart             bool    // from 0, and not from the center of the state's cell
}

func (w wearKernel) States() int { return w.cellCount }

// computeExpectedCycles returns the mean number of times that wear starts from 0 in a period, given that it does so at least once.
func (w wearKernel) computeExpectedCycles() float64 {
	return 1 / (1 - math.Pow(w.crossingProbability, float64(w.cellCount)))
}

func (w wearKernel) Expect(v, out []float64) {
	// tailMean is the mean of v, given that wear enters the next cell. Cell 0 follows the last.
	tailMean := 0.0
	leave := math.Sqrt(w.crossingProbability)
	for x := w.cellCount - 1; x >= 0; x-- {
		tailMean = (1-w.crossingProbability)*v[x] + w.crossingProbability*tailMean
	}
	tailMean *= w.computeExpectedCycles()
	for x := w.cellCount - 1; x >= 0; x-- {
		out[x] = tailMean
		if !w.restart {
			out[x] = (1-leave)*v[x] + leave*tailMean
			tailMean = (1-w.crossingProbability)*v[x] + w.crossingProbability*tailMean
		}
	}
}

func (w wearKernel) Advance(mu, out []float64) {
	// inflow is the mass that enters a cell.
	inflow := 0.0
	stay := 1 - math.Sqrt(w.crossingProbability)
	leave := math.Sqrt(w.crossingProbability)
	if w.restart {
		inflow = floats.Sum(mu)
		stay = 0
		leave = 0
	} else {
		for _, mass := range mu {
			inflow = w.crossingProbability*inflow + leave*mass
		}
	}
	inflow *= w.computeExpectedCycles()
	for y, mass := range mu {
		out[y] = stay*mass + (1-w.crossingProbability)*inflow
		inflow = w.crossingProbability*inflow + leave*mass
	}
}
