package approx

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"

	"bellmesh/control"
	"bellmesh/control/fit"
	"bellmesh/sim"
)

const (
	pointsPerCoefficient = 8
	// A time step crosses cellsPerStep of the approximator's cells, clamped to these fractions of the fastest state's range.
	// A shorter step accumulates more approximation error and needs more sweeps, and a longer one delays switches.
	cellsPerStep, minStepFraction, maxStepFraction = 3, 0.04, 0.15
	// samplesPerRow is the number of samples of each row in a noisy environment.
	samplesPerRow = 4
)

// defaultSizes are the numbers of coefficients unless the work limit requires fewer.
var defaultSizes = map[string]int{radial: 4096, polynomials: 225, cosines: 400, network: 700}

// configuration holds the approximator and the dimensions of a solve.
type configuration struct {
	transitionLayout
	spec            *sim.Spec
	approximator    string
	norm            fit.Norm
	family          fit.Approximator
	advantageFamily fit.Linear // the family of the advantages; nil with a model
	pointCount      int
	decisionPeriod  float64 // the time between the decisions of a rollout that ranks checkpoints
	// resamples is set if each iteration has new points, which needs the model and a fit that is not tied to them.
	resamples bool
}

// newConfiguration calibrates on the environment, and selects the largest approximator that the budgets allow.
func (s *solver) newConfiguration() (c configuration, pilot calibration, err error) {
	o := s.options
	spec := s.environment.Specification()
	c.spec = spec
	c.approximator = s.chooseApproximator()
	c.norm = fit.Norm(cmp.Or(o.Norm, Norms[0]))
	c.resamples = c.approximator == network && o.Method == FittedValue && !s.isModelFree()
	pilotCount := 256
	c.actions = chooseActions(spec, maxModelActions)
	if s.isModelFree() {
		c.actions = chooseActions(spec, maxSampledActions)
		pilotCount = min(pilotCount, o.Samples/20)
		if minSamples := max(100, 2*samplesPerRow*len(c.actions)); o.Samples < minSamples {
			return c, pilot, fmt.Errorf("Options.Samples is %d, expected at least %d samples for method %s on this problem", o.Samples, minSamples, o.Method)
		}
		s.training.AddSamples(2 * pilotCount)
	}
	if pilot, err = calibrate(s.environment, c.actions, pilotCount, o.Seed); err != nil {
		return c, pilot, err
	}
	c.branchCount = 1
	switch {
	case !s.isModelFree():
		c.branchCount = s.cubature.branchCount()
	case pilot.noisy:
		c.branchCount = samplesPerRow
	}
	if err := s.chooseSize(&c); err != nil {
		return c, pilot, err
	}
	cells := math.Pow(float64(c.family.Size()), 1/float64(len(spec.States)))
	if s.minimizesResidual() && c.approximator != radial {
		cells /= 2 // over a short step, any smooth function has a small residual; radial fits have [solver.computeWarmStart]
	}
	timeStep := pilot.crossingTime * min(max(cellsPerStep/cells, minStepFraction), maxStepFraction)
	decisionsPerStep := 1.0
	if c.resamples {
		timeStep = chooseResampledTimeStep(s.cubature.model, c.actions, pilot.crossingTime)
		decisionsPerStep = 6 // a network's policy can stall at a run's period where it would not at the time step
	}
	c.timeStep = max(min(timeStep, computeHorizon(spec)/4), spec.Period)
	c.decisionPeriod = max(c.timeStep/decisionsPerStep, spec.Period)
	return c, pilot, nil
}

// chooseApproximator resolves the default. From four states on, a grid of radial functions has too few along each axis,
// so fitted value iteration takes a network if the model is there to resample its points.
func (s *solver) chooseApproximator() string {
	const minNetworkStates = 4
	switch o := s.options; {
	case cmp.Or(o.Approximator, auto) != auto:
		return o.Approximator
	case s.previous != nil:
		return s.previous.approximator
	case o.Method == FittedValue && !s.isModelFree() && s.cubature.model.Dim() >= minNetworkStates:
		return network
	}
	return radial
}

func (s *solver) minimizesResidual() bool {
	return s.options.Method == PolicyResidual || s.options.Method == BellmanResidual
}

// chooseSize sets the families and the number of points.
func (s *solver) chooseSize(c *configuration) error {
	o := s.options
	size := defaultSizes[c.approximator]
	if c.resamples {
		size = resampledSize
	}
	workLimit := 1.0
	if s.previous != nil {
		size = len(s.previous.value.alpha)
		workLimit = maxWork
	}
	if o.Vertices > 0 {
		size = min(o.Vertices, 1<<20)
		workLimit = maxWork
	}
	if o.Time > 0 && s.previous == nil {
		workLimit = min(workLimit, max(1, o.Time.Seconds()/2))
	}
	for ; size > 0; size = size * 19 / 20 {
		family, err := newFamily(c.approximator, c.spec.States, size)
		if err != nil && c.family == nil {
			return err
		} else if err != nil {
			break
		}
		c.family = family
		if s.deriveSizes(c) && c.estimateWork(o.Method) <= workLimit && c.estimateMemory() <= float64(o.MemoryBudget()) {
			return nil
		}
	}
	// Even the smallest family is over a budget. That is an error if the user set it.
	if bytes := c.estimateMemory(); bytes > float64(o.MemoryBudget()) {
		return fmt.Errorf("memory budget is %s, expected at least %s for the smallest approximator", humanize.IBytes(o.MemoryBudget()), humanize.IBytes(uint64(min(bytes, 1<<63))))
	}
	if o.Vertices > 0 && c.coefficientCount() > o.Vertices {
		return fmt.Errorf("Options.Vertices is %d, expected at least %d coefficients for method %s on this problem", o.Vertices, c.coefficientCount(), o.Method)
	}
	return nil
}

// deriveSizes sets the number of points and the advantage family from p.family, and reports whether they are
// within the sample budget and the limit on the coefficients.
func (s *solver) deriveSizes(c *configuration) bool {
	size := c.family.Size()
	c.pointCount = max(pointsPerCoefficient*size, 256)
	if c.resamples {
		c.pointCount = countResampledPoints(size, c.transitionsPerPoint())
	}
	if !s.isModelFree() {
		return true
	}
	c.pointCount = (s.training.RemainingSamples() - s.options.Samples/8) / c.transitionsPerPoint() // an eighth is reserved for rollouts
	supported := max(c.pointCount/pointsPerCoefficient, 1)
	bound := cmp.Or(s.options.Vertices, math.MaxInt)
	c.advantageFamily = fit.Radial(c.spec.States, min(size, supported, bound/2/len(c.actions)))
	if c.approximator == radial {
		c.advantageFamily = c.family.(fit.Linear)
	}
	return (size <= supported || c.approximator == network) && c.coefficientCount() <= bound
}

func (c *configuration) coefficientCount() int {
	if c.advantageFamily == nil {
		return c.family.Size()
	}
	return c.family.Size() + len(c.actions)*c.advantageFamily.Size()
}

// maxWork is the largest multiple of the default work that Options.Vertices can request.
const maxWork = 16

// estimateWork returns the work of a solve, relative to the default of a few seconds. Samples beyond those
// that the approximator needs are the user's choice, and do not count.
func (c *configuration) estimateWork(method string) float64 {
	size := float64(c.family.Size())
	if c.resamples {
		return size / resampledSize
	}
	points := float64(pointsPerCoefficient * c.family.Size())
	linear, ok := c.family.(fit.Linear)
	if !ok {
		return points * float64(c.transitionsPerPoint()) * (size/8 + 24) / 8e6
	}
	overlap := float64(linear.Overlap())
	sweep := points * float64(c.transitionsPerPoint()) * (overlap + 24)
	assembly := points * overlap * overlap
	if overlap == size {
		assembly /= 4 // dense rows are added by SIMD instructions
	}
	system := assembly + size*math.Pow(c.estimateBandwidth(linear), 2)/2
	switch {
	case method == PolicyTD:
		return max(sweep/2e7, system/6e7)
	case method != FittedValue:
		return max(sweep/1e7, system/2e7)
	case c.norm != fit.L2:
		return max(sweep/8e6, system/2e6)
	}
	return max(sweep/8e6, system/1e9)
}

// estimateBandwidth returns the approximate bandwidth of Φ′Φ.
func (c *configuration) estimateBandwidth(family fit.Linear) float64 {
	size := float64(family.Size())
	if family.Overlap() == family.Size() {
		return size
	}
	cells := 4.0
	if c.spec.States[0].IsPeriodic() {
		cells *= 2
	}
	return size * min(1, cells/float64(family.Counts()[0]))
}

// estimateMemory returns the approximate bytes of the program, the table, the design matrices and the linear systems.
func (c *configuration) estimateMemory() float64 {
	points := float64(c.pointCount)
	total := control.ProgramBytes + points*float64(c.transitionsPerPoint())*8*(sim.MaxStates+6)
	linear, _ := c.family.(fit.Linear)
	for _, family := range slices.Compact([]fit.Linear{linear, c.advantageFamily}) {
		if family != nil {
			total += 12*points*float64(family.Overlap()*(4+2*c.branchCount)) + 64*float64(family.Size())*c.estimateBandwidth(family)
		}
	}
	return total
}
