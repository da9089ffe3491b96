package swing

import "math"

// thresholdPolicy is a bang-bang policy. Each cell between two levels has a threshold on each day, and the holder
// takes the feasible part of the cell if the z-score exceeds it.
type thresholdPolicy struct {
	bounds     volumeBounds
	levels     [][]float64 // after each day
	offsets    []int       // the offset of each day's cells in thresholds
	thresholds []float64
	width      float64 // of the smoothed step; 0 is a hard switch
}

func newThresholdPolicy(bounds volumeBounds, levels [][]float64) *thresholdPolicy {
	p := &thresholdPolicy{bounds: bounds, levels: levels[1:], offsets: []int{0}}
	for k, levels := range p.levels {
		p.offsets = append(p.offsets, p.offsets[k]+len(levels)-1)
	}
	p.thresholds = make([]float64, p.offsets[len(p.levels)])
	return p
}

func (p *thresholdPolicy) setSmoothing(width float64) { p.width = width }

// evaluateStep returns the fraction taken at a z-score that is margin above the threshold, and its derivative.
// It is the CDF of Student's t with four degrees of freedom. Its tails give a gradient to a threshold far from every
// price; heavier ones would take so much at unfavorable prices that training converges to taking nothing.
func (p *thresholdPolicy) evaluateStep(margin float64) (fraction, slope float64) {
	if p.width == 0 {
		if margin > 0 {
			return 1, 0
		}
		return 0, 0
	}
	r := 1 / math.Sqrt(margin*margin+p.width*p.width)
	t := margin * r
	u := p.width * p.width * r * r
	return 0.5 + t*(3-t*t)/4, 0.75 * u * u * r
}

func (p *thresholdPolicy) newRule() decisionRule {
	return func(k int, z, cumulative, next []float64) {
		levels := p.levels[k]
		thresholds := p.thresholds[p.offsets[k]:]
		for i, z := range z {
			lower, upper := p.bounds.getNextRange(k, cumulative[i])
			next[i] = lower
			for c, from := findCell(levels, lower), lower; from < upper; c++ {
				to := clamp(levels[c+1], from, upper)
				fraction, _ := p.evaluateStep(z - thresholds[c])
				next[i] += fraction * (to - from)
				from = to
			}
		}
	}
}

func (p *thresholdPolicy) newAdjoint() adjoint {
	return func(k int, z, cumulative, weights, gradient []float64) {
		levels := p.levels[k]
		thresholds := p.thresholds[p.offsets[k]:]
		gradient = gradient[p.offsets[k]:]
		for i, z := range z {
			lower, upper := p.bounds.getNextRange(k, cumulative[i])
			var firstFraction, lastFraction float64 // the fractions taken of the first and last cells
			for c, from := findCell(levels, lower), lower; from < upper; c++ {
				to := clamp(levels[c+1], from, upper)
				fraction, slope := p.evaluateStep(z - thresholds[c])
				gradient[c] -= weights[i] * slope * (to - from)
				lastFraction = fraction
				if from == lower {
					firstFraction = fraction
				}
				from = to
			}
			dLower, dUpper := p.bounds.differentiateNextRange(k, cumulative[i])
			weights[i] *= dLower*(1-firstFraction) + dUpper*lastFraction
		}
	}
}
