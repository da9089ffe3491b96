package window

import (
	"context"
	"math"
	"slices"

	"bellmesh/control"
	"bellmesh/control/plan"
	"bellmesh/sim"
)

// updatePreview keeps the predicted path of the dragged start up to date.
func (p *player) updatePreview(group taskGroup, s *control.Solution) (changed bool, err error) {
	t := p.selectedTrack()
	result, changed := p.preview.pollResult()
	if changed {
		t.predicted = result.value
		t.simulated = [2]*sim.Model{s.Model, p.options.Plant}
		p.warmStart = result.value
	}
	if start := t.start; !p.preview.isBusy() && !slices.Equal(start, p.previewStart) {
		o := p.runOptions()
		p.previewStart = start
		o.Preview = true
		o.WarmStart = p.warmStart
		p.preview.start(group, func(ctx context.Context) (*sim.Run, error) {
			return s.Simulate(ctx, start, o)
		})
	}
	return changed, result.err
}

// updateRuns simulates the tracks that are outdated with respect to s, in round-robin order.
func (p *player) updateRuns(group taskGroup, s *control.Solution) (changed bool, err error) {
	result, changed := p.simulation.pollResult()
	if changed {
		t := p.tracks[p.simulatedTrack]
		t.predicted = result.value[0]
		t.nextRun = result.value[1]
		t.pathIndex = p.simulatedPath
		t.simulated = p.simulatedModels
		if t.run == nil || t.predicted == nil || p.paused || !p.nextPathRequested && p.areRunsClose(t.run, t.nextRun) {
			t.run = t.nextRun
		}
	}
	for range p.tracks {
		if p.simulation.isBusy() {
			break
		}
		p.simulatedTrack = (p.simulatedTrack + 1) % len(p.tracks)
		if t := p.tracks[p.simulatedTrack]; t.source != s && !(t.hasRequestedRun && p.isDeferringWork) {
			start := t.start
			o := p.runOptions()
			o.Evaluation = p.evaluation
			// While the solver refines, a track's first run is a preview, which the full search then replaces.
			if o.Preview = !t.hasRequestedRun && s.Status.Stopped == "" && s.UsesSearch(o); !o.Preview {
				t.source = s
			}
			t.hasRequestedRun = true
			p.simulatedPath = o.Path
			p.simulatedModels = [2]*sim.Model{s.Model, o.Plant}
			p.simulation.start(group, func(ctx context.Context) ([2]*sim.Run, error) {
				run, err := s.Simulate(ctx, start, o)
				if err != nil || o.Plant != nil || !allowsTrajectories(s.Model) || s.Status.Samples > 0 { // a regulator needs an exact model
					return [2]*sim.Run{run, run}, err
				}
				return [2]*sim.Run{run, appendStabilization(ctx, s.Model, run)}, nil
			})
		}
	}
	return changed, result.err
}

// appendStabilization extends run by LQR stabilization at the equilibrium in its goal, if there is one. The
// extension lasts as long as run, and at least 100 periods.
func appendStabilization(ctx context.Context, m *sim.Model, run *sim.Run) *sim.Run {
	stabilized := plan.Stabilize(ctx, m, run, max(run.Duration(), 100*m.Period))
	if stabilized == nil {
		return run
	}
	extended := *run
	n := run.PeriodCount()
	extended.Times = slices.Clone(run.Times[:n])
	extended.States = slices.Concat(run.States[:n], stabilized.States)
	extended.Controls = slices.Concat(run.Controls[:n], stabilized.Controls)
	for _, t := range stabilized.Times {
		extended.Times = append(extended.Times, run.Duration()+t)
	}
	return &extended
}

// areRunsClose reports whether playback can switch from a to b at the current time without a visible jump.
func (p *player) areRunsClose(a, b *sim.Run) bool {
	x, y := p.model.InterpolateState(a, p.playbackTime), p.model.InterpolateState(b, p.playbackTime)
	for i := range x {
		if state := &p.model.States[i]; math.Abs(state.Difference(x[i], y[i])) > state.Range.Width()/50 {
			return false
		}
	}
	return true
}
