package hybrid

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"bellmesh/sim"
)

const (
	// courantNumber is the length of a flow's step, in cells.
	courantNumber = 1.3
	// minSpeedFraction of the policy's typical speed is the least that sets a step. It makes the steps of a state that
	// hardly moves shrink with its cell.
	minSpeedFraction = 0.25
	// minSpread is the standard deviation of a step's noise, in cells. A control that is held cannot react to noise, which
	// costs in proportion to the duration, while a shorter step would end within the cell that it starts in.
	minSpread = 1.5
	// maxEventCount is the most random events that are expected within a step.
	maxEventCount = 0.2
)

// computeResolution returns the number of vertices along each axis of a uniform mesh of the same size.
func (v *ValueFunction) computeResolution() float64 {
	return math.Pow(float64(v.Layers.VertexCount())/float64(len(v.Layers.Trees)), 1/float64(v.Layers.Dim()))
}

// chooseDurations sets the duration of each vertex's step from its cell and its speed, under its continuous controls and the
// fastest listed ones. All controls of a state share it, so that a search compares like with like.
func (p *policyIteration) chooseDurations(ctx context.Context) error {
	if !p.hasDurations {
		return nil
	}
	m, axes, n := p.Model, p.Layers.ContinuousAxes, len(p.values)
	speeds, variances, intensities := sim.NewBatch(len(axes), n), sim.NewBatch(len(axes), n), make([]float64, n)
	listed := p.options[0].sampleListedControls()
	err := p.visitVertices(ctx, p.workerCount, func(w *worker, from, to int) error {
		p.loadDecisions(w, from, to)
		for _, vector := range listed.vectors {
			for j, i := range listed.controls {
				for k := range to - from {
					w.continuing.u[i][k] = vector[j]
				}
			}
			if err := w.includeMotion(speeds.View(from, to, nil), variances.View(from, to, nil), intensities[from:to]); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	// Where the value is linear, cells stay large. Steps must shrink there too, beside the slowest time that matters.
	slowTime := 0.0
	minSpeeds := make([]float64, len(axes))
	for i, axis := range axes {
		width := m.States[axis].Range.Width()
		typical := max(stat.Mean(speeds[i], nil), 0.05*width/m.Scales.CrossingTimes[axis])
		if minSpeeds[i] = minSpeedFraction * typical; typical > 0 {
			slowTime = max(slowTime, width/typical)
		}
	}
	slowTime = min(cmp.Or(slowTime, m.Scales.MaxCrossingTime), 1/m.Discount, 4/stat.Mean(intensities, nil))
	maxDuration := 4 * slowTime / max(p.computeResolution(), 16)
	squaredSpread := minSpread * minSpread * max(1, p.computeResolution()/200) // bounds the steps in which the chain mixes
	if m.Scales.ControlDependentDiffusion {                                    // the controls then follow the value's curvature, which only several cells resolve
		squaredSpread *= 16
	}
	p.durations = make([]float64, n)
	widths := p.measureCellWidths()
	for vertex := range p.durations {
		squaredRate, leastVariance := 0.0, math.Inf(1) // in cells, along the axes with noise
		for i, minSpeed := range minSpeeds {
			cellsPerTime := max(speeds[i][vertex], minSpeed) / widths[i][vertex]
			squaredRate += cellsPerTime * cellsPerTime
			if variance := variances[i][vertex] / (widths[i][vertex] * widths[i][vertex]); variance > 0 {
				leastVariance = min(leastVariance, variance)
			}
		}
		p.durations[vertex] = min(courantNumber/math.Sqrt(squaredRate), maxDuration, maxEventCount/intensities[vertex])
		if !math.IsInf(leastVariance, 1) {
			p.durations[vertex] = min(p.durations[vertex], squaredSpread/leastVariance)
		}
	}
	return nil
}

// includeMotion raises the speeds and the variances along the continuous axes, and the intensities, to those of w.continuing.
func (w *worker) includeMotion(speeds, variances sim.Batch, intensities []float64) error {
	m, p := w.Model, w.continuing
	measured, err := w.kernel.MeasureMotion(p.x, p.u, p.scores)
	if err != nil {
		return err
	}
	sigma := m.NewDiffusionBatch(p.len())
	if m.Noise != nil {
		m.Noise.Matrix(p.x, p.u, sigma)
	}
	for k, intensity := range p.scores {
		intensities[k] = max(intensities[k], intensity)
		for i, axis := range w.Layers.ContinuousAxes {
			speeds[i][k] = max(speeds[i][k], measured[axis][k])
			if variance := m.Noise.Covariance(sigma, axis, axis, k); variance > variances[i][k] {
				variances[i][k] = variance
			}
		}
	}
	return nil
}

// measureCellWidths returns, per continuous axis and vertex, the greatest width of the cells that have it as a corner.
func (v *ValueFunction) measureCellWidths() sim.Batch {
	widths := sim.NewBatch(v.Layers.Dim(), len(v.values))
	v.visitCells(func(layer, cell, first int, corners []int32) {
		for i, column := range widths {
			width := v.Layers.Trees[layer].CellSize(cell, i)
			for _, corner := range corners {
				column[first+int(corner)] = max(column[first+int(corner)], width)
			}
		}
	})
	return widths
}

// visitCells calls visit for each cell of each layer. Its corners count from the layer's first vertex.
func (v *ValueFunction) visitCells(visit func(layer, cell, first int, corners []int32)) {
	for layer, tree := range v.Layers.Trees {
		first, _ := v.Layers.VertexRange(layer)
		for cell := 0; tree != nil && cell < tree.CellCount(); cell++ {
			visit(layer, cell, first, tree.Corners(cell))
		}
	}
}

// maxStepFactor is the most by which lengthenSteps multiplies a duration.
const maxStepFactor = 6

// lengthenSteps extends the step of each vertex to half the time for which the last evaluated chain keeps its decision.
// Every interpolation blurs the value, and without noise or continuous controls nothing is lost by holding a decision.
func (p *policyIteration) lengthenSteps() {
	if !p.hasDurations || p.Model.IsStochastic() || hasContinuousStage(p.options[:1]) {
		return
	}
	isSame := func(a int, b int32) bool {
		return p.events[a] == p.events[b] && !slices.ContainsFunc(p.controls, func(column []float64) bool { return column[a] != column[b] })
	}
	stepCounts := slices.Repeat([]uint8{2 * maxStepFactor}, len(p.values)) // until the decision may change
	for range 2 * maxStepFactor {
		for vertex := range stepCounts {
			next, _ := p.chain.Entries(vertex)
			for _, to := range next {
				isResting := len(next) == 1 && int(to) == vertex // its step must stay short enough to try leaving
				if stepCounts[vertex] = min(stepCounts[vertex], stepCounts[to]+1); isResting || !isSame(vertex, to) {
					stepCounts[vertex] = 0
				}
			}
		}
	}
	for vertex, count := range stepCounts {
		if p.events[vertex] == continuation {
			p.durations[vertex] *= max(float64(count)/2, 1)
		}
	}
}
