package stationary

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bellmesh/sim"
)

// moments accumulates a weighted mean and variance (Chan, Golub and LeVeque, 1979).
type moments struct{ weight, mean, variance float64 }

func (a *moments) add(b moments) {
	if b.weight == 0 {
		return
	}
	a.weight += b.weight
	fraction, difference := b.weight/a.weight, b.mean-a.mean
	a.mean += fraction * difference
	a.variance = (1-fraction)*(a.variance+fraction*difference*difference) + fraction*b.variance
}

// accumulator holds the sums over weighted states from which an [estimate] follows.
type accumulator struct {
	variables   []moments
	eventCounts []float64
}

func (l *closedLoop) newAccumulator() accumulator {
	return accumulator{make([]moments, len(l.variables)), make([]float64, len(l.model.Events))}
}

// addScaled adds the sums of b with their weights multiplied by a factor.
func (a accumulator) addScaled(factor float64, b accumulator) {
	for i, m := range b.variables {
		m.weight *= factor
		a.variables[i].add(m)
	}
	floats.AddScaled(a.eventCounts, factor, b.eventCounts)
}

// accumulate adds states and their controls to the first count variables, with the time spent in each
// and the number of optional events fired from it.
func (l *closedLoop) accumulate(a accumulator, count int, x, u sim.Batch, times, firings []float64) error {
	values := make([]float64, x.Len())
	for i, v := range l.variables[:count] {
		if err := v.evaluate(x, u, values); err != nil {
			return err
		}
		weights := times
		if v.isPerFiring {
			weights = firings
		}
		for k, value := range values {
			a.variables[i].add(moments{weights[k], value, 0})
		}
	}
	return nil
}

// estimate has the mean and the standard deviation of each variable in turn, and then the rate of each event.
type estimate []float64

func (a accumulator) computeEstimate() (e estimate) {
	for _, m := range a.variables {
		if m.weight == 0 {
			m.mean, m.variance = math.NaN(), math.NaN()
		}
		e = append(e, m.mean, math.Sqrt(m.variance))
	}
	for _, count := range a.eventCounts {
		e = append(e, count/a.variables[0].weight)
	}
	return e
}

// relativeErrors has an entry for each of an estimate, as in [Statistic.Error].
type relativeErrors []float64

// include raises each entry to that of other.
func (e relativeErrors) include(other relativeErrors) {
	for index := range e {
		e[index] = max(e[index], other[index])
	}
}

// measureErrors returns a factor times the differences between two estimates, on the scale of the first.
// So that a point mass has a scale, a standard deviation counts as at least minSpread times its variable's variation,
// and minRelativeSpread times its mean.
func (l *closedLoop) measureErrors(a, b estimate, factor float64) relativeErrors {
	const minSpread, minRelativeSpread = 0.01, 3e-4
	errors := make(relativeErrors, len(a))
	include := func(index int, scale float64) {
		if relative := math.Abs(a[index]-b[index]) / scale; !math.IsNaN(relative) {
			errors[index] = factor * relative
		}
	}
	for i, v := range l.variables {
		mean, deviation := math.Abs(a[2*i]), a[2*i+1]
		spread := max(deviation, minSpread*v.variation, minRelativeSpread*mean)
		include(2*i, max(mean, spread))
		if i < len(l.variables)-1 {
			include(2*i+1, spread)
		}
	}
	for index := 2 * len(l.variables); index < len(a); index++ {
		include(index, max(a[index], minSpread/l.model.Scales.MaxCrossingTime))
	}
	return errors
}

// extrapolate removes the leading error from an estimate, given the coarser one whose error is larger by a factor.
func (l *closedLoop) extrapolate(fine, coarse estimate, factor float64) estimate {
	result := slices.Clone(fine)
	for index := range result {
		if correction := (fine[index] - coarse[index]) / (factor - 1); !math.IsNaN(correction) {
			result[index] += correction
		}
		if result[index]*fine[index] <= 0 && fine[index]*coarse[index] >= 0 { // as a probability or a deviation that tends to 0
			result[index] = 0
		}
		if index%2 == 0 && index/2 < l.model.Dim() {
			result[index] = l.model.States[index/2].Range.Clamp(result[index])
		}
	}
	return result
}

// listStatistics names the entries of an estimate.
func (l *closedLoop) listStatistics(e estimate, errors relativeErrors) (statistics []Statistic) {
	add := func(name string, index int) {
		statistics = append(statistics, Statistic{name, e[index], errors[index]})
	}
	last := len(l.variables) - 1
	name := "mean_running"
	for i, v := range l.variables[:last] {
		add("mean_"+v.name, 2*i)
		add("sd_"+v.name, 2*i+1)
		if v.name == "running" {
			name = "viz.mean_running"
		}
	}
	add(name, 2*last)
	for index, event := range l.model.Events {
		add("rate_"+event.Name, 2*len(l.variables)+index)
	}
	return statistics
}
