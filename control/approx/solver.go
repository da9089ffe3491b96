package approx

import (
	"context"
	"slices"

	"bellmesh/control"
	"bellmesh/control/fit"
	"bellmesh/control/trained"
	"bellmesh/sim"
)

// solver runs one of the methods. When it learns from samples, it has no model.
type solver struct {
	environment sim.Environment
	cubature    cubature
	options     control.Options
	training    *control.Training
	previous    *estimate // the estimate to resume from; may be nil
	publish     func(*estimate, control.Status)
	// isCoarseLevel is set if the result only initializes the solver of a larger family.
	isCoarseLevel bool

	configuration
	noisy           bool
	table           *table
	sampler         *pointSampler // moves the table's points; nil if they are fixed
	backup          *backup       // of the latest function
	fitter          *fitter       // of a linear family's values
	advantageFitter *fitter       // of the advantages
	supports        fit.Supports  // of radial features
	lastFit         []float64     // the last fit of a backup, before clamping and damping
	mu              []float64     // the points' weights in systems (33) and (34)
	history         []checkpoint
}

func (s *solver) isModelFree() bool { return s.cubature.model == nil }

// hasSampledNoise reports whether a row's branches are random samples.
func (s *solver) hasSampledNoise() bool { return s.isModelFree() && s.noisy }

func (s *solver) solve(ctx context.Context) error {
	config, pilot, err := s.newConfiguration()
	if err != nil {
		return err
	}
	s.configuration = config
	s.noisy = pilot.noisy
	if s.previous == nil {
		s.publish(s.newZeroEstimate(), control.Status{})
	}
	if err := s.prepare(ctx); err != nil {
		return err
	}
	f, err := s.initializeFunction(ctx)
	if err != nil {
		return err
	}
	if s.usesWarmStart() {
		if f, err = s.computeWarmStart(ctx, f); err != nil {
			return err
		}
	}
	return s.iterate(ctx, s.selectAlgorithm(), f)
}

// newZeroEstimate returns an estimate whose coefficients are all zero.
func (s *solver) newZeroEstimate() *estimate {
	e := &estimate{
		approximator: s.approximator, actions: s.actions, timeStep: s.timeStep, valueBounds: sim.Interval{Lo: -1},
		value: fittedFunction{s.family, make([]float64, s.family.Size()), 1},
	}
	if s.isModelFree() {
		e.advantages = slices.Repeat([]fittedFunction{{s.advantageFamily, s.advantageFamily.Start(0), 1}}, len(s.actions))
	}
	return e
}

// prepare builds the table and the regressions.
func (s *solver) prepare(ctx context.Context) (err error) {
	o := s.options
	newObserver := observerFactory(s.cubature.newObserver)
	if s.isModelFree() {
		newObserver = s.environment.NewObserver
		s.training.AddSamples(s.pointCount * s.transitionsPerPoint())
	}
	var x sim.Batch
	if s.resamples {
		s.sampler, x = newPointSampler(s.cubature, s.transitionLayout, s.pointCount, o.Workers, sim.NewRandomStream(o.Seed, descentStream))
	} else {
		x = samplePoints(s.spec, s.pointCount, o.Seed)
	}
	if s.table, err = newTable(ctx, o.Workers, s.spec, newObserver, s.transitionLayout, x, o.Seed); err != nil {
		return err
	}
	s.backup = s.table.newBackup()
	s.mu = newUniformWeights(s.pointCount)
	if linear, ok := s.family.(fit.Linear); ok {
		if s.fitter, err = newFitter(ctx, o.Workers, linear, s.table.x); err != nil {
			return err
		}
		s.fitter.Tolerance = 0.02
		if s.approximator == radial {
			s.supports = s.fitter.phi.FindSupports()
		}
		if s.canCacheFeatures(linear) {
			if err := s.table.cacheFeatures(ctx, o.Workers, linear); err != nil {
				return err
			}
		}
	}
	s.advantageFitter = s.fitter
	if s.isModelFree() && s.approximator != radial {
		s.advantageFitter, err = newFitter(ctx, o.Workers, s.advantageFamily, s.table.x)
	}
	return err
}

// canCacheFeatures reports whether the features at the table's points and successors fit in the memory budget. Those
// of a dense family are many times the table's size, so they also have a fixed limit.
func (s *solver) canCacheFeatures(family fit.Linear) bool {
	const maxDenseBytes = 1 << 27
	bytes := float64((s.pointCount + len(s.table.reward)) * family.TabulatedBytes())
	return bytes <= float64(s.options.MemoryBudget())-s.estimateMemory() && (s.approximator == radial || bytes <= maxDenseBytes)
}

// initializeFunction returns the initial iterate.
func (s *solver) initializeFunction(ctx context.Context) (f fittedFunction, err error) {
	f = fittedFunction{s.family, s.family.Start(s.options.Seed), 1}
	switch resumes := s.previous != nil; {
	case resumes && len(s.previous.value.alpha) == len(f.alpha):
		f = s.previous.value
	case s.fitter == nil:
		s.previous = nil
		f.scale = max(-s.table.valueBounds.Lo, s.table.valueBounds.Hi) / 2
	case resumes:
		f.alpha, err = s.project(ctx, s.previous.value)
	case s.hasCoarseLevel():
		f.alpha, err = s.solveCoarseLevel(ctx)
	default:
		if baseline := trained.EstimateBaseline(s.table.reward, s.table.discount); baseline != 0 {
			f.alpha, err = s.fitter.Fit(ctx, fit.L2, slices.Repeat([]float64{baseline}, s.pointCount))
		}
	}
	return f, err
}

// project returns the coefficients of the least-squares fit to a function of another family.
func (s *solver) project(ctx context.Context, f fittedFunction) ([]float64, error) {
	if err := f.evaluateParallel(ctx, s.options.Workers, s.table.x, s.backup.values); err != nil {
		return nil, err
	}
	return s.fitter.Fit(ctx, fit.L2, s.backup.values)
}
