package stationary

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"bellmesh/control/mdp"
)

// The limit of time averages equals that of the discounted occupancy as the discount vanishes (Abel's limit), for periodic
// chains and for those with several closed classes too. A horizon is the mean of the exponential time that a discount stands for.

// maxLeak is the probability with which a run that has settled may end within the time of a long run.
const maxLeak = 0.01

// maxHorizonStepCount bounds a horizon in typical steps, so that the discount of a step is well above rounding.
const maxHorizonStepCount = 1e9

// occupancy is the expected number of visits to each vertex before a horizon.
type occupancy []float64

// computeOccupancy returns the occupancy from an initial distribution. guess may be nil, and otherwise is nearly right.
func (c *chain) computeOccupancy(ctx context.Context, initial []float64, horizon float64, guess occupancy) (occupancy, error) {
	const maxAttempts = 8
	reduction, maxResidual := 1e-6, 1e-4
	if guess != nil {
		reduction, maxResidual = 1e-3, 1e-2
	}
	discounted := mdp.SparseChain{Starts: c.rows.Starts, Next: c.rows.Next, Weight: slices.Clone(c.rows.Weight)}
	for vertex, duration := range c.durations {
		_, weights := discounted.Entries(vertex)
		floats.Scale(1/(1+duration/horizon), weights)
	}
	transposed, visits := discounted.Transpose(), make(occupancy, len(initial))
	copy(visits, guess)
	var solver mdp.SparseSolver
	for range maxAttempts {
		if _, err := solver.Solve(ctx, transposed, initial, visits, reduction); err != nil {
			return nil, err
		}
		residual := 0.0 // bounds the error of the distribution in total variation
		for vertex, count := range visits {
			residual += math.Abs(initial[vertex] + transposed.Multiply(vertex, visits) - count)
		}
		if residual <= maxResidual+1e-14*floats.Norm(visits, 1) {
			noise := 1e-12 * slices.Max(visits)
			for vertex, count := range visits {
				if count < noise {
					visits[vertex] = 0
				}
			}
			return visits, nil
		}
	}
	return nil, errNotSolved
}

var errNotSolved = errors.New("the equations of the stationary distribution did not converge")

// chainSolution is the stationary distribution of a chain, given that runs have not ended.
type chainSolution struct {
	// visitRates is the number of steps from each vertex per unit time, and probabilities the fraction of the time spent in them.
	visitRates, probabilities []float64
	endings                   endings
	// excessEnding is the amount of ending over what is negligible; above 1 there is no stationary distribution.
	excessEnding float64
}

// solve returns the stationary distribution that is reached from an initial one.
func (c *chain) solve(ctx context.Context, initial []float64) (*chainSolution, error) {
	m := c.model
	runTime, horizon := max(m.Limit, 25*m.Scales.MaxCrossingTime), 1e6*m.Scales.MaxCrossingTime
	if c.mesh.Dim() == 0 { // its steps are longer, so rounding allows more
		horizon *= 1000
	}
	horizon = min(horizon, maxHorizonStepCount*stat.Quantile(0.5, stat.Empirical, c.sortPositiveDurations(), nil))
	s := &chainSolution{probabilities: initial}
	// The second pass removes what is left of the transient, also where a leak has cut the first one short.
	var visits occupancy
	for pass := range 2 {
		var err error
		if visits, err = c.computeOccupancy(ctx, s.probabilities, horizon, visits); err != nil {
			return nil, err
		}
		if pass == 0 {
			s.endings = c.countEndings(visits)
		}
		time := floats.Dot(visits, c.durations)
		if time == 0 {
			return nil, s.endings.newError()
		}
		s.visitRates = floats.ScaleTo(make([]float64, len(visits)), 1/time, visits)
		s.probabilities = floats.MulTo(make([]float64, len(visits)), s.visitRates, c.durations)
	}
	s.excessEnding = floats.Dot(s.visitRates, c.endProbabilities) * runTime / maxLeak
	if s.excessEnding <= 1 && len(s.endings) > 0 {
		visits, err := c.computeOccupancy(ctx, initial, 10*runTime, nil)
		if err != nil {
			return nil, err
		}
		s.endings = c.countEndings(visits)
		s.excessEnding = (s.endings.computeTotal() - 10*maxLeak*s.excessEnding) / maxEndedFraction
	}
	return s, nil
}

// sortPositiveDurations returns the durations of the steps that take time, or the period if none does.
func (c *chain) sortPositiveDurations() []float64 {
	durations := slices.DeleteFunc(slices.Clone(c.durations), func(duration float64) bool { return duration == 0 })
	if len(durations) == 0 {
		return []float64{c.model.Period}
	}
	slices.Sort(durations)
	return durations
}

// countEndings returns the fractions of the runs that end during an occupancy.
func (c *chain) countEndings(visits occupancy) endings {
	e := endings{}
	for vertex, count := range visits {
		if probability := count * c.endProbabilities[vertex]; probability > 0 {
			outcome, name := c.model.GetOutcome(c.endings[vertex])
			e[ending{outcome, name}] += probability
		}
	}
	return e
}

// computeEstimate returns the moments and the events' rates under a solution of the chain.
func (c *chain) computeEstimate(s *chainSolution) (estimate, error) {
	a := c.newAccumulator()
	var vertices []int
	var times, firings []float64
	for vertex, rate := range s.visitRates {
		if rate == 0 || !c.isFeasible[vertex] {
			continue
		}
		vertices, times, firings = append(vertices, vertex), append(times, s.probabilities[vertex]), append(firings, 0)
		if c.getOptionalEvent(vertex) != noEvent {
			firings[len(firings)-1] = rate
		}
	}
	for from := 0; from < len(vertices); from += batchSize {
		to := min(from+batchSize, len(vertices))
		if err := c.accumulate(a, len(c.variables), gatherPoints(c.x, vertices[from:to]), gatherPoints(c.u, vertices[from:to]), times[from:to], firings[from:to]); err != nil {
			return nil, err
		}
	}
	for event, counts := range c.eventCounts {
		a.eventCounts[event] = floats.Dot(s.visitRates, counts)
	}
	return a.computeEstimate(), nil
}
