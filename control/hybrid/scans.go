package hybrid

import (
	"cmp"
	"context"
	"math"
	"slices"

	"bellmesh/sim"
)

// A scan of a few values misses a maximum that is narrower than their spacing. So the searches of some influential vertices are
// compared with many probes, which differ from vertex to vertex. Where those win, the scans of that option get more values.

// maxScanLevels bounds the halvings of a scan's spacing, by the number of continuous controls: to a few thousand trials in all.
var maxScanLevels = [...]int32{0, 8, 4, 2}

// getScanCount returns the number of evenly spaced values from which the global search of a continuous control starts.
func (v *ValueFunction) getScanCount(o *option) int {
	return [...]int{0, 12, 6, 3}[o.continuousCount]<<v.scanLevels[o.index] + 1
}

// calibrateScans gives each option the least scan level at which the probes gain next to nothing over its search, and reports whether any has risen.
func (p *policyIteration) calibrateScans(ctx context.Context, influence []float64) (hasRisen bool, err error) {
	const sampleCount = 32
	trial := *p.ValueFunction
	trial.scanLevels = slices.Clone(p.scanLevels)
	w := trial.acquireWorker(0)
	defer w.release()
	vertices := sampleByWeight(influence, sampleCount)
	// A coarse interpolant has small maxima of its own.
	scale := max(p.variation, 1e-2*math.Abs(p.median))
	tolerance := scale * max(1e-3, 2/cmp.Or(p.resolution, math.Inf(1)))
	for index := range p.options {
		o := &p.options[index]
		if o.continuousCount == 0 {
			continue
		}
		points := newPointSet(p.Model)
		p.loadSample(w, vertices)
		for k, vertex := range vertices {
			if o.event != continuation {
				w.continuing.u.Set(k, p.eventControls.Point(vertex, nil))
			}
		}
		w.selectPoints(w.continuing, func(k int) bool { return o.event == continuation || w.canFire(o.event, k) })
		points.gather(w.continuing, w.indices)
		if points.len() == 0 {
			continue
		}
		probe := scanProbe{worker: w, option: o, points: points, scale: scale}
		bestLevel, leastLoss := int32(0), math.Inf(1)
		for level := bestLevel; level <= maxScanLevels[o.continuousCount] && leastLoss > tolerance; level++ {
			trial.scanLevels[index] = level
			loss, err := probe.measureLoss(ctx)
			if err != nil {
				return false, err
			}
			if loss < leastLoss-tolerance/2 || loss <= tolerance {
				bestLevel, leastLoss = level, loss
			}
		}
		trial.scanLevels[index], hasRisen = bestLevel, hasRisen || bestLevel > p.scanLevels[index]
	}
	p.scanLevels = trial.scanLevels
	return hasRisen, nil
}

// loadSample puts some vertices into w.continuing, with their controls and durations.
func (p *policyIteration) loadSample(w *worker, vertices []int) {
	points := w.continuing
	points.resize(len(vertices))
	for k, vertex := range vertices {
		p.Layers.Positions(vertex, points.x.View(k, k+1, nil))
		points.vertices[k] = -1
		points.u.Set(k, p.controls.Point(vertex, nil))
		if p.durations != nil {
			points.durations[k] = p.durations[vertex]
		}
	}
}

// scanProbe compares the global search of an option at some points with probes of its continuous controls.
type scanProbe struct {
	*worker
	option *option
	points *pointSet
	scale  float64 // bounds the loss at a point
	// bestProbes has the controller's best score at each point; it is nil until measured.
	bestProbes []float64
}

// measureLoss returns the mean, over the points, of what both players' searches lose to the probes over a run.
func (s *scanProbe) measureLoss(ctx context.Context) (loss float64, err error) {
	m, searched := s.Model, newPointSet(s.Model)
	searched.gather(s.points, allIndices[:s.points.len()])
	setControls(searched.u, s.neutralControls) // as a policy's search starts
	if err := s.search(s.option, 0, searched, searchScope{isGlobal: true}); err != nil {
		return 0, err
	}
	if s.bestProbes == nil || m.HasOpponent() { // whose responses depend on the scan
		// The present controls count as a probe, since an earlier scan may have found them.
		if err := s.search(s.option, 0, s.points, searchScope{isGlobal: true, isOpponentOnly: true}); err != nil {
			return 0, err
		}
		if s.bestProbes, err = s.probeControls(ctx, s.points, false); err != nil {
			return 0, err
		}
	}
	worstProbes, err := s.probeControls(ctx, searched, true)
	for k, score := range searched.scores {
		stepCount := 1.0
		if s.option.event == continuation {
			stepCount = min(1/m.Discount, m.Limit, m.Scales.MaxCrossingTime) / s.getStepDuration(searched, k)
		}
		if gap := max(s.bestProbes[k]-score, score-worstProbes[k]); gap > 0 && max(score, s.bestProbes[k]) > minFeasibleScore {
			loss += min(gap*max(stepCount, 1), s.scale) / float64(searched.len())
		}
	}
	return loss, err
}

// getStepDuration returns the typical duration of the continuation at point k.
func (w *worker) getStepDuration(p *pointSet, k int) float64 {
	switch {
	case w.hasDurations:
		return p.durations[k]
	case w.Model.Map != nil:
		return 1
	}
	return w.Model.Scales.MinCrossingTime
}

// probeControls returns the best score for one player at each point, over low-discrepancy values of its continuous controls.
// The opponent's probes keep the controller's controls.
func (s *scanProbe) probeControls(ctx context.Context, points *pointSet, isOpponent bool) ([]float64, error) {
	const maxProbeCount, minProbeCount, work = 512, 32, 1024 // per point; work counts interpolated points
	var rest option
	var controls []int
	var box sim.Box
	for _, st := range s.option.stages {
		if st.vectors == nil && st.isOpponent == isOpponent {
			controls, box = append(controls, st.controls[0]), append(box, *s.Model.Controls[st.controls[0]].Range)
		} else if st.isOpponent || !isOpponent {
			rest.stages = append(rest.stages, st)
		}
	}
	rest.event, rest.index, rest.continuousCount = s.option.event, s.option.index, s.option.continuousCount
	best, trials := slices.Clone(points.scores), newPointSet(s.Model)
	count := min(max(work/(rest.estimateTrialCount()*s.estimateSuccessorCount(s.orders)), minProbeCount), maxProbeCount)
	for k := 0; k < points.len() && len(controls) > 0; k++ {
		for first := 0; first < count; first += s.batchSize {
			probes := sim.SampleKroneckerFrom(box, k*count+first, min(s.batchSize, count-first))
			trials.gather(points, slices.Repeat([]int{k}, probes.Len()))
			for j, i := range controls {
				copy(trials.u[i], probes[j])
			}
			if err := cmp.Or(ctx.Err(), s.search(&rest, 0, trials, searchScope{isGlobal: true})); err != nil {
				return best, err
			}
			if isOpponent {
				best[k] = min(best[k], slices.Min(trials.scores))
			} else {
				best[k] = max(best[k], slices.Max(trials.scores))
			}
		}
	}
	return best, nil
}
