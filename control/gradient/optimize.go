package gradient

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bellmesh/sim/problem"
)

const (
	iterationCount      = 120
	maxAscents          = 3
	calibrationInterval = 10
	maxStepGrowth       = 16 // maximum factor by which parameter changes may increase the step count
)

// Optimum is the result of [Optimize].
type Optimum struct {
	Values        []float64 // of the parameters
	Before, After *Result   // on paths independent of those used for the optimization
	Converged     bool      // no derivative differs significantly from 0
}

// Optimize maximizes the mean payoff by stochastic gradient ascent, or minimizes it if d.Minimize is set. Each
// iteration draws 1/40 of the paths, and the last half of the iterates are averaged. An ascent that has not converged
// is restarted from its result.
func Optimize(ctx context.Context, d *problem.Diffusion, o Options) (*Optimum, error) {
	j, err := newJob(ctx, d, o)
	if err != nil {
		return nil, err
	}
	best := &Optimum{}
	if best.Before, err = j.estimateDerivatives(); err != nil {
		return nil, err
	}
	for round := 0; round < maxAscents && !best.Converged; round++ {
		ascent := *j
		if round > 0 {
			ascent.Steps = best.After.Steps // discretization bias may have prevented convergence
		}
		if j.offsets, err = ascent.ascendGradient(cmp.Or(best.After, best.Before)); err != nil {
			return nil, err
		}
		j.drawCount = ascent.drawCount
		best.Values = floats.AddTo(make([]float64, len(d.Values)), d.Values, j.offsets)
		if err := j.calibrate(maxSteps); err != nil {
			return nil, err
		}
		if best.After, err = j.estimateDerivatives(); err != nil {
			return nil, err
		}
		best.Converged = best.isStationary(j.offsets)
	}
	return best, nil
}

// isStationary reports whether each derivative is statistically insignificant, or predicts a negligible improvement
// over both the parameter's magnitude and its offset.
func (o *Optimum) isStationary(offsets []float64) bool {
	improvement := math.Abs(o.After.Payoff.Value - o.Before.Payoff.Value)
	for k, derivative := range o.After.Derivatives {
		magnitude := math.Abs(derivative.Value)
		if magnitude > 5*derivative.Error && magnitude*max(math.Abs(o.Values[k]), math.Abs(offsets[k])) > 1e-4*improvement {
			return false
		}
	}
	return true
}

// ascendGradient returns the averaged parameter offsets. A parameter moves by its own step size while its derivative
// is significant, and in proportion to the derivative otherwise. The step size grows while the derivative keeps its
// sign and shrinks when the sign changes, so the method is independent of units.
func (j *job) ascendGradient(initial *Result) (mean []float64, err error) {
	n := len(j.offsets)
	sense := 1.0
	paths := max(minPaths, initial.Paths/40)
	if j.Minimize {
		sense = -1
	}
	stepSizes := make([]float64, n)
	previousDirection := make([]float64, n)
	lastValid := slices.Clone(j.offsets)
	standardErrors := make([]float64, n) // from the previous iteration, so independent of the current derivative
	for k, value := range j.Values {
		stepSizes[k] = 0.1 * cmp.Or(math.Abs(value+j.offsets[k]), 1)
	}
	j.offsets = slices.Clone(lastValid)
	j.beta = nil
	mean = make([]float64, n)
	stepLimit := roundStepCount(maxStepGrowth * max(j.requiredSteps, float64(initial.Steps)))
	for i := range iterationCount {
		stats, err := j.sampleDerivatives(initial, paths, stepLimit, i%calibrationInterval == 0)
		if j.ctx.Err() != nil {
			return nil, j.ctx.Err()
		}
		if err != nil { // the previous update was too large
			copy(j.offsets, lastValid)
			floats.Scale(0.25, stepSizes)
		}
		copy(lastValid, j.offsets)
		if i >= iterationCount/2 {
			floats.AddScaled(mean, 2.0/iterationCount, j.offsets)
		}
		for k := 0; k < n && err == nil; k++ {
			derivative := stats[k].getMean(extrapolated)
			if derivative.Value == 0 {
				continue
			}
			direction := sense * derivative.Value / math.Hypot(derivative.Value, 3*standardErrors[k])
			agreement := direction * previousDirection[k]
			stepSizes[k] *= math.Pow(1.25, 2*agreement/(direction*direction+previousDirection[k]*previousDirection[k]))
			if agreement < -0.3 {
				stepSizes[k] *= 0.7
			}
			j.offsets[k] += direction * stepSizes[k]
			previousDirection[k] = direction
			standardErrors[k] = derivative.Error
		}
	}
	return mean, nil
}

// sampleDerivatives draws a sample at the current offsets.
func (j *job) sampleDerivatives(initial *Result, paths, stepLimit int, recalibrate bool) (statistics, error) {
	if recalibrate {
		if err := j.calibrate(stepLimit); err != nil {
			return nil, err
		}
	}
	chains, err := j.buildChains(initial.Estimator)
	if err != nil {
		return nil, err
	}
	p := j.compilePlan(chains, j.chooseStepCount(initial.Paths))
	if j.beta == nil {
		j.beta = slices.Repeat([][]float64{make([]float64, p.controlVariateCount)}, len(j.Parameters))
	}
	stats, err := j.samplePaths(p, paths)
	if err == nil {
		j.fitControlVariates(stats)
	}
	return stats, err
}
