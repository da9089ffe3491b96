package sim

import "math"

// vectorWidth is the number of trajectories that the assembly kernels process at once, so every column
// has capacity for a multiple of it. They give the same bits as the Go kernels of this file, whose
// float64 conversions prevent fused multiply-add.
const vectorWidth = 4

// The kernels in use. Processors with AVX2 replace them at start-up.
var (
	computeTrialPoints = computeTrialPointsGo
	combineStages      = combineStagesGo
	measureSeparation  = measureSeparationGo
	estimateStepError  = estimateStepErrorGo
)

// newColumns is [NewBatch] with a capacity that is a multiple of vectorWidth.
func newColumns(dim, n int) Batch {
	b := NewBatch(dim, (n+vectorWidth-1)/vectorWidth*vectorWidth)
	b.Resize(n)
	return b
}

// axisLimits keeps a coordinate in range: it wraps by period, unless that is 0, and clamps to lo and hi.
type axisLimits struct{ lo, hi, period, inversePeriod, origin float64 }

func (f *axisLimits) apply(x float64) float64 {
	x -= float64(f.period * math.Floor((x-f.origin)*f.inversePeriod))
	if x < f.lo {
		return f.lo
	}
	if x > f.hi {
		return f.hi
	}
	return x
}

// computeTrialPointsGo writes x + fraction·size·slope, kept within the limits.
func computeTrialPointsGo(out, x, slope, size []float64, fraction float64, f *axisLimits) {
	for k := range out {
		out[k] = f.apply(x[k] + float64(fraction*size[k]*slope[k]))
	}
}

// axisStep is one axis's part in a step.
type axisStep struct {
	x, size, k1, k2, k3, k4 []float64
	// Results: the displacement, the end point within the limits, and bounds on the path.
	displacement, end, lo, hi []float64
	// Sums over the axes, as fractions of their ranges: the rates' second difference, and the step's length.
	nonlinearity, length []float64
	// clearance is lowered to the path's distance from exitLo and exitHi.
	clearance []float64

	limits         axisLimits
	inverseWidth   float64 // 1 over the range
	exitLo, exitHi float64
}

func combineStagesGo(a *axisStep) {
	for k, h := range a.size {
		x := a.x[k]
		outer := a.k1[k] + a.k4[k]
		inner := a.k2[k] + a.k3[k]
		third := h * (1.0 / 3)
		move := float64(third * (float64(0.5*outer) + inner))
		end := x + move
		a.displacement[k], a.end[k] = move, a.limits.apply(end)
		a.nonlinearity[k] += float64(math.Abs(h*(outer-inner)) * a.inverseWidth)
		a.length[k] += float64(math.Abs(move) * a.inverseWidth)
		// The path is the cubic with these control points, and lies within their hull.
		second, penultimate := x+float64(third*a.k1[k]), end-float64(third*a.k4[k])
		lo, hi := computeHull(x, second, penultimate, end)
		if a.limits.period > 0 && (lo < a.limits.lo || hi > a.limits.hi) { // across the seam
			lo, hi = a.limits.lo, a.limits.hi
		}
		a.lo[k], a.hi[k] = lo, hi
		a.clearance[k] = min(a.clearance[k], lo-a.exitLo, a.exitHi-hi)
	}
}

// measureSeparationGo raises gap to the distance between side and the interval from lo to hi.
func measureSeparationGo(gap, lo, hi []float64, sideLo, sideHi float64) {
	for k := range gap {
		gap[k] = max(gap[k], sideLo-hi[k], lo[k]-sideHi)
	}
}

// payoffStep is the running payoff's part in a step, and the step's error estimate.
type payoffStep struct {
	size, r1, r2, r3, r4, halfDiscount, length []float64
	// Results: the reward, discounted to the step's start, and the estimated error over the allowed one.
	reward     []float64
	errorRatio []float64 // holds axisStep.nonlinearity on entry

	sixth                                    float64 // the sense's sign over 6
	nonlinearityTolerance, absoluteTolerance float64 // see Precision
	typicalPayoff                            float64 // a size for the running payoff
	minError                                 float64 // an error in the reward that any step may make
}

func estimateStepErrorGo(p *payoffStep) {
	for k, h := range p.size {
		outer := p.r1[k] + p.r4[k]
		inner := p.r2[k] + p.r3[k]
		halfDiscount := p.halfDiscount[k]
		p.reward[k] = p.sixth * h * (p.r1[k] + float64(halfDiscount*(inner+inner+float64(halfDiscount*p.r4[k]))))
		p.errorRatio[k] = p.errorRatio[k]/(float64(p.nonlinearityTolerance*p.length[k])+p.absoluteTolerance) + h*math.Abs(outer-inner)/(float64(p.nonlinearityTolerance*h*(p.typicalPayoff+math.Abs(outer)))+p.minError)
	}
}
