package window

import (
	"math"
	"slices"

	"bellmesh/render"
	"bellmesh/sim"
)

// timeWindow is the interval of a run that the time plots show, in the time since its start.
type timeWindow struct {
	zoomed sim.Interval // zero to fit the run

	fittedRun    *sim.Run
	settlingTime float64 // of fittedRun
}

// computeSettlingTime returns the time from which each state of a run stays within a hundredth of its variation of its final value.
// A clock never settles, so a run with a horizon has its whole duration.
func computeSettlingTime(m *sim.Model, run *sim.Run) float64 {
	final := run.States[len(run.States)-1]
	settlingTime := 0.0
	for i := range m.States {
		getDistance := func(x []float64) float64 { return math.Abs(m.States[i].Difference(final[i], x[i])) }
		variation := 0.0
		for _, x := range run.States {
			variation = max(variation, getDistance(x))
		}
		for k, x := range slices.Backward(run.States) {
			if getDistance(x) > variation/100 {
				settlingTime = max(settlingTime, run.Times[min(k+1, len(run.Times)-1)])
				break
			}
		}
	}
	return settlingTime
}

// getInterval returns the part of the times from 0 to span that is shown. Unless zoomed, that leaves out most of the
// time for which a run that has no end rests, and its later events if they are many.
func (w *timeWindow) getInterval(m *sim.Model, run *sim.Run, span float64) sim.Interval {
	if w.zoomed.Width() > 0 && w.zoomed.Lo < span {
		return sim.Interval{Lo: w.zoomed.Lo, Hi: min(w.zoomed.Hi, span)}
	}
	if run != w.fittedRun {
		w.fittedRun, w.settlingTime = run, computeSettlingTime(m, run)
	}
	if run.Outcome == sim.Timeout && w.settlingTime > 0 {
		span = min(span, 1.5*w.settlingTime)
	}
	if legible := render.ComputeLegibleDuration(run); legible < run.Duration() {
		span = min(span, legible)
	}
	return sim.Interval{Hi: span}
}

// zoom scales the shown interval by a factor about a fraction of it, within the times from 0 to span.
func (w *timeWindow) zoom(shown sim.Interval, fraction, factor, minWidth, span float64) {
	width := min(max(factor*shown.Width(), minWidth), span)
	lo := min(max(shown.Lo+fraction*(shown.Width()-width), 0), span-width)
	w.zoomed = sim.Interval{Lo: lo, Hi: lo + width}
}

// cropRun returns the rows of a run that span an interval of time, sharing their memory.
func cropRun(run *sim.Run, times sim.Interval) *sim.Run {
	from, to := run.FindRow(times.Lo), min(run.FindRow(times.Hi)+2, len(run.Times))
	if times.Lo <= 0 { // events may fire at the start
		from = 0
	}
	cropped := *run
	if run.Events != nil {
		cropped.Events = run.Events[from:to]
	}
	cropped.Times, cropped.States, cropped.Controls = run.Times[from:to], run.States[from:to], run.Controls[from:to]
	return &cropped
}
