package window

import (
	"context"
	"slices"

	"bellmesh/control"
	"bellmesh/render"
	"bellmesh/render/figure"
	"bellmesh/sim"
)

// Sizes of a fan. The first drawnPathCount paths are drawn; the mean return uses all averagedPathCount.
const (
	drawnPathCount    = 24
	averagedPathCount = figure.DefaultMeasurementPaths
	dragPathCount     = 8 // drawn during a drag with continuous controls, which are slow to optimize
	fanRowCount       = 150
)

// fan holds the sample paths of a stochastic system from one start. All fans use common random numbers, which
// reduces the sampling error of a difference between two policies or methods.
type fan struct {
	paths render.Ensemble // nil until computed
	mean  render.ReturnEstimate

	requested     fanKey
	meanRequested bool // meanTask has been started for requested
	pathTask      task[fanResult]
	meanTask      task[render.ReturnEstimate]
}

// fanKey holds every input that a fan depends on.
type fanKey struct {
	solution  *control.Solution
	plant     *sim.Model
	start     stateKey
	pathCount int
}

type fanResult struct {
	paths render.Ensemble
	mean  render.ReturnEstimate
}

func (f *fan) isBusy() bool { return f.pathTask.isBusy() || f.meanTask.isBusy() }

func (f *fan) clear() {
	f.pathTask.cancelWork()
	f.meanTask.cancelWork()
	*f = fan{}
}

// pollResults stores the results of finished tasks and reports whether there were any. It ignores errors, which
// the played run reports.
func (f *fan) pollResults() bool {
	paths, pathsFinished := f.pathTask.pollResult()
	if pathsFinished {
		f.paths, f.mean = paths.value.paths, paths.value.mean
	}
	mean, meanFinished := f.meanTask.pollResult()
	if meanFinished && mean.err == nil {
		f.mean = mean.value
	}
	return pathsFinished || meanFinished
}

// fanDetail selects how much of a fan is computed.
type fanDetail uint8

const (
	dragDetail fanDetail = iota
	pathDetail           // only the drawn paths, since the next round replaces them
	meanDetail           // also the mean over averagedPathCount paths
)

// startUpdate starts recomputing the drawn paths if they are outdated, and otherwise the mean. Non-nil formulas
// replace the solution's policy.
func (f *fan) startUpdate(group taskGroup, s *control.Solution, start []float64, o control.RunOptions, formulas []string, detail fanDetail) {
	key := fanKey{solution: s, plant: o.Plant, pathCount: drawnPathCount}
	if detail == dragDetail && s.Model.HasContinuousControls() {
		key.pathCount = dragPathCount
	}
	copy(key.start[:], start)
	o.Path = 0
	o.Workers = 1 // leave the other threads to the solver and the animation
	samplePaths := func(ctx context.Context, pathCount int) ([]*sim.Run, error) {
		o, err := withLaw(o, s, formulas)
		o.EndpointsOnly = pathCount > drawnPathCount
		if err != nil {
			return nil, err
		}
		return render.SimulateSamplePaths(ctx, s, start, pathCount, o)
	}
	switch {
	case f.pathTask.isBusy():
	case key != f.requested:
		f.meanTask.cancelWork()
		f.requested = key
		f.meanRequested = false
		f.pathTask.start(group, func(ctx context.Context) (fanResult, error) {
			runs, err := samplePaths(ctx, key.pathCount)
			if err != nil {
				return fanResult{}, err
			}
			return fanResult{render.NewEnsemble(s.Model, runs, fanRowCount), render.EstimateReturn(runs)}, nil
		})
	case detail == meanDetail && !f.meanRequested && f.paths != nil:
		f.meanRequested = true
		f.meanTask.start(group, func(ctx context.Context) (render.ReturnEstimate, error) {
			runs, err := samplePaths(ctx, averagedPathCount)
			if err != nil {
				return render.ReturnEstimate{}, err
			}
			return render.EstimateReturn(runs), nil
		})
	}
}

// updateFans updates the selected start's fan immediately and the others one at a time. Means are computed only if
// solverIdle. It reports whether a result arrived.
func (p *player) updateFans(group taskGroup, s *control.Solution, solverIdle bool) (changed bool) {
	if s == nil {
		return false
	}
	policyFan := &p.userPolicy.fan
	anyBusy := false
	detail := pathDetail
	if solverIdle {
		detail = meanDetail
	}
	if p.dragging {
		detail = dragDetail
	}
	for _, t := range p.tracks {
		changed = t.fan.pollResults() || changed
		if !p.isStochastic() {
			t.fan.clear()
		}
		anyBusy = anyBusy || t.fan.isBusy()
	}
	changed = policyFan.pollResults() || changed
	if !p.isStochastic() {
		policyFan.clear()
		return changed
	}
	if p.userPolicy.formulas != nil {
		policyFan.startUpdate(group, s, p.selectedTrack().start, p.runOptions(), p.userPolicy.formulas, detail)
	}
	for _, k := range slices.Backward(p.listDrawOrder()) {
		if t := p.tracks[k]; k == p.selected || !anyBusy && !p.dragging {
			t.fan.startUpdate(group, s, t.start, p.runOptions(), nil, detail)
			anyBusy = anyBusy || t.fan.isBusy()
		}
	}
	return changed
}

// setSamplePath selects the sample path. The displayed runs remain until the new ones are computed.
func (p *player) setSamplePath(path uint64) {
	if path != p.options.Path {
		p.options.Path = path
		p.invalidateRuns()
	}
}

// replay restarts playback. With noise it first requests the next sample path, and waits until every track has it.
func (p *player) replay() {
	if p.isStochastic() && !p.nextPathRequested && p.driven == nil { // a driven run is comparable only on its own path
		p.nextPathRequested = true
		p.setSamplePath(p.options.Path + 1)
	}
	if !p.isStochastic() || !slices.ContainsFunc(p.tracks, func(t *track) bool { return t.pathIndex != p.options.Path }) {
		p.rewind()
	}
}
