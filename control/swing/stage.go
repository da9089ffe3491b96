package swing

import "math"

// stage is one day of the backward induction over volume levels, for the tree and the regression. The value is
// concave in the cumulative volume, so each price has one optimal target level after the day, and the optimal
// decision is the feasible cumulative volume nearest to it.
type stage struct {
	before, after    []float64  // the levels before and after the day
	minimum, maximum []decision // the extreme decisions from each level in before
}

// decision holds the resulting cumulative volume, the day's volume, and the position among the next levels.
type decision struct {
	cumulative, volume float64
	gridPosition
}

func newStage(bounds volumeBounds, levels [][]float64, k int) *stage {
	s := &stage{before: levels[k], after: levels[k+1]}
	for _, cumulative := range s.before {
		lower, upper := bounds.getNextRange(k, cumulative)
		s.minimum = append(s.minimum, decision{lower, lower - cumulative, locateOnGrid(s.after, lower)})
		s.maximum = append(s.maximum, decision{upper, upper - cumulative, locateOnGrid(s.after, upper)})
	}
	return s
}

// findTarget returns the index of the optimal level, given the unit payoff and each level's continuation value.
func (s *stage) findTarget(payoff float64, continuation []float64) (best int) {
	bestValue := math.Inf(-1)
	for j, cumulative := range s.after {
		if value := continuation[j] + payoff*cumulative; value > bestValue {
			best, bestValue = j, value
		}
	}
	return best
}

// backUpValues writes the value of each level in s.before under the decision nearest to the target level.
func (s *stage) backUpValues(values []float64, payoff float64, continuation []float64, target int) {
	targetVolume := s.after[target]
	for j, cumulative := range s.before {
		if d := &s.maximum[j]; d.cumulative <= targetVolume {
			values[j] = payoff*d.volume + d.interpolate(continuation)
		} else if d := &s.minimum[j]; d.cumulative >= targetVolume {
			values[j] = payoff*d.volume + d.interpolate(continuation)
		} else {
			values[j] = payoff*(targetVolume-cumulative) + continuation[target]
		}
	}
}

// matrixBuffer is a row-major matrix whose storage is reused as its shape changes.
type matrixBuffer struct {
	data        []float64
	columnCount int
}

// reshape leaves the entries undefined.
func (m *matrixBuffer) reshape(rowCount, columnCount int) {
	if cap(m.data) < rowCount*columnCount {
		m.data = make([]float64, 2*rowCount*columnCount)
	}
	m.data = m.data[:rowCount*columnCount]
	m.columnCount = columnCount
}

func (m *matrixBuffer) row(i int) []float64 { return m.data[i*m.columnCount:][:m.columnCount] }
