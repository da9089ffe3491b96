package scene

import (
	"math"
	"slices"

	"bellmesh/render"
	"bellmesh/sim"
)

// ComputePoseInterval returns the time between two poses of [Viewport.DrawStroboscopic].
func (s *Scene) ComputePoseInterval(runs []*sim.Run) float64 {
	maxDuration := s.Model.Period
	for _, run := range runs {
		maxDuration = max(maxDuration, run.Duration())
	}
	if _, ok := s.findTimeDependentShapes(); ok {
		return render.ComputeSnapshotInterval(maxDuration)
	}
	return (&render.Axis{Range: sim.Interval{Hi: maxDuration}}).ComputeTicks(12)[1].Value
}

// DrawStroboscopic draws a static figure: complete runs with poses at equal intervals, the earlier ones faded.
// Each ensemble is drawn behind the run with the same index.
func (vp *Viewport) DrawStroboscopic(d *render.Drawing, runs []*sim.Run, colors []render.Color, ensembles ...render.Ensemble) {
	runs = slices.Clone(runs)
	for k, run := range runs {
		runs[k] = vp.scene.frame.extendRun(run)
	}
	printView := new(*vp)
	interval := vp.scene.ComputePoseInterval(runs)
	printView.isPrint = true
	printView.drawWithBackground(d, nil, func() {
		for k, ensemble := range ensembles {
			printView.drawEnsemble(d, ensemble, ensemble.Duration(), colors[k])
		}
		for k, run := range runs {
			printView.drawTrail(d, run, run.Duration(), colors[k])
		}
		for k, run := range runs {
			if k > 0 && !vp.scene.isTopView {
				continue // in a side view, further runs' poses would occlude the first's
			}
			// Poses are at the same absolute times in all runs.
			end := run.Duration()
			startTime := render.GetTimeCoordinate(vp.scene.Model, run.States[0])
			for t := max(math.Ceil(startTime/interval-1e-9)*interval-startTime, 0); t < end-interval/3; t += interval {
				style := bodyStyle{color: colors[k], fadeFraction: 0.7 - 0.45*t/end}
				vp.scene.renderer.drawBody(d, printView, vp.scene.interpolateState(run, t), run.Controls[run.FindRow(t)], style)
			}
			vp.scene.renderer.drawBody(d, printView, run.States[len(run.States)-1], nil, bodyStyle{color: colors[k]})
		}
		printView.drawTimeDependentShapes(d, runs, interval)
		for k, run := range runs {
			if start := vp.scene.renderer.locateTrail(printView, run.States[0], 0); isDrawable(start) {
				d.DrawStartMarker(start, 4, colors[k])
			}
		}
	})
}

// findTimeDependentShapes returns the scene's renderer, and whether it has shapes that depend on time only.
func (s *Scene) findTimeDependentShapes() (*shapeRenderer, bool) {
	r, ok := s.renderer.(*shapeRenderer)
	return r, ok && slices.Contains(r.dependencies, timeDependent)
}

// drawTimeDependentShapes draws the shapes that depend on time only at each pose time,
// and labels them and the runs with that time.
func (vp *Viewport) drawTimeDependentShapes(d *render.Drawing, runs []*sim.Run, interval float64) {
	r, ok := vp.scene.findTimeDependentShapes()
	if !ok {
		return
	}
	m := r.model
	inputs := r.joinInputs(nil, nil)
	for t := 0.0; t <= m.States[m.TimeAxis()].Range.Hi; t += interval {
		hasActiveRun := false
		for _, run := range runs {
			if elapsed := t - render.GetTimeCoordinate(m, run.States[0]); elapsed >= 0 && elapsed <= run.Duration() {
				if at := r.locateTrail(vp, m.InterpolateState(run, elapsed), 0); isDrawable(at) {
					d.DrawTimeLabel(t, at.Add(pt(0, -13)), vp.Area)
				}
				hasActiveRun = true
			}
		}
		inputs[m.TimeAxis()] = t
		if hasActiveRun {
			r.drawShapes(d, vp, timeDependent, inputs, bodyStyle{color: darkGray})
		}
	}
}
