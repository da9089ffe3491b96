package stationary

import (
	"context"
	"slices"
)

const (
	// maxPeriodCount bounds the simulated periods of all runs together, and maxRunLength those of each.
	maxPeriodCount, maxRunLength = 3_000_000, 1 << 17
	// firstWindow is the number of periods in the first window. Each further one is twice as long as the one before.
	firstWindow = 16
	// The control period of a deterministic flow is divided by periodRatio, at most maxPeriodDivisions times.
	periodRatio, maxPeriodDivisions = 4, 3
)

// simulate averages runs over windows of time that double until their moments agree.
func (l *closedLoop) simulate(ctx context.Context) (*Distribution, error) {
	m := l.model
	e, err := l.selectEnsemble(ctx)
	if err != nil {
		return nil, err
	}
	w, err := e.convergeWindows(ctx, m.Period, firstWindow, 2*m.Scales.MaxCrossingTime)
	if err != nil {
		return nil, err
	}
	// A policy that is sampled overshoots its thresholds, by an error of first order in the period.
	for period, count := m.Period, 0; m.Map == nil && !m.IsStochastic() && count < maxPeriodDivisions && e.canAfford(2*periodRatio*w.length); count++ {
		period /= periodRatio
		previous := w
		if w, err = e.convergeWindows(ctx, period, max(w.length/2, firstWindow), 0); err != nil {
			return nil, err
		}
		periodErrors := l.measureErrors(w.estimate, previous.estimate, 1.0/(periodRatio-1))
		if w.errors.include(periodErrors); slices.Max(periodErrors) <= tolerance/2 {
			break
		}
	}
	d := &Distribution{Statistics: l.listStatistics(w.estimate, w.errors), EndedFraction: e.countEndings().computeTotal(), Method: Simulation, Size: e.periodCount}
	return d, l.setSampledDensity(ctx, d, w)
}

// convergeWindows returns the first window after minTime that agrees with the one before, or the last that the budget allows.
func (e *ensemble) convergeWindows(ctx context.Context, period float64, length int, minTime float64) (*window, error) {
	var previous *window
	for time := 0.0; ; length *= 2 {
		w, err := e.simulateWindow(ctx, period, length)
		if err != nil {
			return nil, err
		}
		if w == nil {
			return nil, e.countEndings().newError()
		}
		if time += float64(length) * period; previous != nil {
			changes := e.measureErrors(w.estimate, previous.estimate, 1.0/3) // mostly the error of the earlier window
			w.errors.include(changes)
			if e.model.IsStochastic() { // only then do longer runs reduce the standard errors
				changes = w.errors
			}
			if slices.Max(changes) <= tolerance && time >= minTime || !e.canAfford(2*length) {
				if endings := e.countEndings(); endings.computeTotal() > maxEndedFraction {
					return nil, endings.newError()
				}
				return w, nil
			}
		}
		previous = w
	}
}

// setSampledDensity sets the density from a window's samples. Its cells are wide enough to show a point mass or a cycle.
func (l *closedLoop) setSampledDensity(ctx context.Context, d *Distribution, w *window) error {
	const minSpread, minCellSize, maxDensityVertexCount = 1.0 / 16, 1.0 / 16, 4000
	mesh, err := l.newRootMesh()
	if err != nil {
		return err
	}
	vertexCount := maxDensityVertexCount
	if l.model.IsStochastic() { // each needs many independent samples
		vertexCount /= 4
	}
	layers := groupParticles(mesh, w.samples.x, w.samples.weights)
	if mesh, err = l.buildMesh(ctx, layers, l.measureSpread(layers, minSpread).deviations, minCellSize, vertexCount); err != nil {
		return err
	}
	masses := make([]float64, mesh.VertexCount())
	projectWeights(mesh, w.samples.x, w.samples.weights, masses)
	d.Density = newDensityField(mesh, masses)
	return nil
}
