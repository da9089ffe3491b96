package plan

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bellmesh/sim"
)

// smoothProblem is a model prepared for Newton's method. A continuous control at whose fixed value κ the dynamics
// have a kink, as in abs(u), is split into a part below κ and a part above it, in each of which they are smooth.
// It is not safe to use concurrently.
type smoothProblem struct {
	original *sim.Model
	// model has the original's controls, and then the upper part of each split.
	model               *sim.Model
	splitDynamics, path sim.SmoothFunction
	unsplit             struct{ sim.SmoothFunction } // what splitDynamics is made of; see roundKinks
	splits              []controlSplit
	continuous          []int // the indices of the continuous controls in model

	timeJumps          []float64 // the times at which the dynamics jump, in increasing order
	pathScales         []float64 // per output of path, its variation over the box
	isControlDependent []bool    // per output of path
}

// controlSplit represents a control u as lower + upper − kink, with lower ≤ kink ≤ upper.
type controlSplit struct {
	lower, upper int
	kink         float64
}

const (
	maxControlSplits = 3    // each triples the cost of the dynamics
	kinkResolution   = 4e-6 // as a fraction of the control's range; wider than the stencil of a finite difference
)

func newSmoothProblem(m *sim.Model) *smoothProblem {
	model := *m
	model.Controls = slices.Clone(m.Controls)
	p := &smoothProblem{original: m, model: &model, path: m.SmoothForm().Path}
	p.unsplit.SmoothFunction = m.SmoothForm().Dynamics
	p.splitDynamics = &p.unsplit
	samples := m.SampleInputs(32)
	p.measurePath(samples)
	if axis := m.TimeAxis(); axis >= 0 {
		p.timeJumps = findDynamicsJumps(m, samples, axis, m.States[axis].Range, 1e-13, false)
		p.timeJumps = slices.Sorted(slices.Values(slices.Concat(p.timeJumps, m.TimeBreakpoints))) // samples miss those that lie close together
	}
	for i, c := range m.Controls {
		if c.Range == nil || c.Periodic {
			continue
		}
		effective := c.EffectiveRange()
		inset := effective.Width() / 500 // excludes infinite slopes at the bounds
		control := i
		for _, kink := range findDynamicsJumps(m, samples, m.Dim()+i, sim.Interval{Lo: effective.Lo + inset, Hi: effective.Hi - inset}, kinkResolution, true) {
			if len(p.splits) < maxControlSplits && !separatesMaxima(m, samples, i, kink) {
				control = p.splitControl(control, kink, kinkResolution*effective.Width())
			}
		}
	}
	for i, c := range model.Controls {
		if c.Range != nil {
			p.continuous = append(p.continuous, i)
		}
	}
	return p
}

// roundKinks rounds the kinks that are not split, over a radius that shrinks with the relative barrier parameter.
func (p *smoothProblem) roundKinks(barrier float64) {
	if p.hasRoundedKinks() {
		radius := 0.3 * math.Pow(barrier, 0.7)
		p.unsplit.SmoothFunction = p.original.SmoothForm().RoundKinks(math.Exp2(math.Round(math.Log2(radius)))) // few radii, since each is compiled
	}
}

func (p *smoothProblem) hasRoundedKinks() bool { return p.original.SmoothForm().RoundKinks != nil }

// measurePath sets pathScales and isControlDependent from the derivatives at the samples.
func (p *smoothProblem) measurePath(samples sim.Batch) {
	m := p.original
	count := p.path.OutputCount()
	if count == 0 {
		return
	}
	d := m.Dim()
	out := sim.NewBatch(count*(1+len(samples)), samples.Len())
	p.path.Linearize(samples[:d], samples[d:], out)
	for output := range count {
		scale, isControlDependent := 0.0, false
		for input, inputs := range samples {
			variation := computeMeanMagnitude(out[count+output*len(samples)+input]) * (slices.Max(inputs) - slices.Min(inputs))
			scale += variation
			isControlDependent = isControlDependent || input >= d && variation > 0
		}
		if scale == 0 {
			scale = 1
		}
		p.pathScales = append(p.pathScales, scale)
		p.isControlDependent = append(p.isControlDependent, isControlDependent)
	}
}

// computeMeanMagnitude is the mean absolute value, in which values that are not finite count as 0.
func computeMeanMagnitude(values []float64) (mean float64) {
	for _, value := range values {
		if math.Abs(value) < math.Inf(1) {
			mean += math.Abs(value) / float64(len(values))
		}
	}
	return mean
}

// findDynamicsJumps returns the values of an input at which the dynamics jump, or their derivatives by it if
// isDerivative. It omits those that depend on the other inputs, by requiring each at two of the samples.
func findDynamicsJumps(m *sim.Model, samples sim.Batch, input int, interval sim.Interval, resolution float64, isDerivative bool) []float64 {
	dynamics := m.SmoothForm().Dynamics
	d := m.Dim()
	var candidates, jumps []float64
	for sample := range 4 {
		var scales []float64
		combineOutputs := func(points []float64) []float64 {
			z := make(sim.Batch, len(samples))
			out := sim.NewBatch((d+1)*(1+len(samples)), len(points))
			for i := range z {
				z[i] = slices.Repeat(samples[i][sample:sample+1], len(points))
			}
			z[input] = points
			dynamics.Linearize(z[:d], z[d:], out)
			sum := make([]float64, len(points))
			for output, column := range out[:d+1] {
				if isDerivative {
					column = out[d+1+output*len(z)+input]
				}
				if len(scales) == output { // with unequal weights, so that opposite jumps do not cancel
					scales = append(scales, computeMeanMagnitude(column)*math.Sqrt(float64(output+2)))
				}
				if scales[output] > 0 {
					floats.AddScaled(sum, 1/scales[output], column)
				}
			}
			return sum
		}
		intervalCount := 1021
		if isDerivative {
			intervalCount = 61
		}
		candidates = append(candidates, findJumps(combineOutputs, interval, intervalCount, resolution)...)
	}
	slices.Sort(candidates)
	tolerance := 2 * resolution * interval.Width()
	for k := 1; k < len(candidates); k++ {
		if candidates[k]-candidates[k-1] <= tolerance && (jumps == nil || candidates[k]-jumps[len(jumps)-1] > tolerance) {
			jumps = append(jumps, candidates[k])
		}
	}
	return jumps
}

// separatesMaxima reports whether a control's kink may lie between two local maxima, so that the parts of a split would
// climb to both: the reward's slope rises across it, or a rate that has the kink turns back on one side.
func separatesMaxima(m *sim.Model, samples sim.Batch, control int, kink float64) bool {
	d := m.Dim()
	effective := m.Controls[control].EffectiveRange()
	gap := 4 * kinkResolution * effective.Width()
	z := sim.BatchOf(slices.Repeat([][]float64{samples.Point(0, nil)}, 4)...)
	z[d+control] = []float64{effective.Lo, kink - gap, kink + gap, effective.Hi}
	out := sim.NewBatch((d+1)*(1+len(z)), z.Len())
	m.SmoothForm().Dynamics.Linearize(z[:d], z[d:], out)
	for output := range d + 1 {
		slopes := out[d+1+output*len(z)+d+control]
		rise := (slopes[2] - slopes[1]) / (math.Abs(slopes[1]) + math.Abs(slopes[2]))
		turnsBack := slopes[0]*slopes[1] < 0 || slopes[2]*slopes[3] < 0
		if output == d && m.Sense.Sign()*rise > 0.01 || output < d && math.Abs(rise) > 0.01 && turnsBack {
			return true
		}
	}
	return false
}

// findJumps locates the jumps of a function of order 1, at most one in each of intervalCount equal intervals, to a
// fraction resolution of the domain. It bisects towards the larger change for as long as that does not vanish.
func findJumps(evaluate func(points []float64) []float64, domain sim.Interval, intervalCount int, resolution float64) (jumps []float64) {
	type bracket struct{ start, startValue, endValue, minChange float64 }
	points := floats.Span(make([]float64, intervalCount+1), domain.Lo, domain.Hi)
	values := evaluate(points)
	brackets := make([]bracket, intervalCount)
	for k := range brackets {
		brackets[k] = bracket{points[k], values[k], values[k+1], max(1e-6, 0.3*math.Abs(values[k+1]-values[k]))}
	}
	width := domain.Width() / float64(intervalCount)
	for width > resolution*domain.Width() && len(brackets) > 0 {
		width /= 2
		points = points[:len(brackets)]
		for k, b := range brackets {
			points[k] = b.start + width
		}
		for k, value := range evaluate(points) {
			if b := &brackets[k]; math.Abs(value-b.startValue) > math.Abs(b.endValue-value) {
				b.endValue = value
			} else {
				b.start = points[k]
				b.startValue = value
			}
		}
		brackets = slices.DeleteFunc(brackets, func(b bracket) bool { return !(math.Abs(b.endValue-b.startValue) > b.minChange) })
	}
	for _, b := range brackets {
		jumps = append(jumps, b.start+width/2)
	}
	return jumps
}

// splitControl splits a control at a kink, with a gap to either side of it, and returns the index of the upper part.
func (p *smoothProblem) splitControl(control int, kink, gap float64) int {
	m := p.model
	split := controlSplit{control, len(m.Controls), kink}
	whole := *m.Controls[control].Range
	m.Controls = append(m.Controls, m.Controls[control])
	m.Controls[control].Range = &sim.Interval{Lo: whole.Lo, Hi: kink - gap}
	m.Controls[split.upper].Range = &sim.Interval{Lo: kink + gap, Hi: whole.Hi}
	p.splits = append(p.splits, split)
	p.splitDynamics = &splitFunction{whole: p.splitDynamics, controlSplit: split, stateCount: m.Dim()}
	p.path = &splitFunction{whole: p.path, controlSplit: split, stateCount: m.Dim()}
	return split.upper
}

// splitControls appends the upper parts to a control vector of the original model.
func (p *smoothProblem) splitControls(u []float64) []float64 {
	for _, s := range p.splits {
		u = append(u, max(u[s.lower], s.kink))
		u[s.lower] = min(u[s.lower], s.kink)
	}
	return u
}

// joinControls is the inverse of splitControls, in place. It projects the result onto the controls' ranges.
func (p *smoothProblem) joinControls(u []float64) []float64 {
	for _, s := range slices.Backward(p.splits) {
		u[s.lower] += u[s.upper] - s.kink
	}
	for i := range p.original.Controls {
		if c := &p.original.Controls[i]; c.Range != nil {
			u[i] = c.Project(u[i])
		}
	}
	return u[:len(p.original.Controls)]
}
