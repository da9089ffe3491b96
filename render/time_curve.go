package render

import (
	"math"
	"slices"

	"bellmesh/internal/vec"
	"bellmesh/sim"
)

// evaluateRows returns the variable at each row of a run. A control that an optional event ignores keeps its value through
// the event, and one that only events use is NaN between them.
func (v *Variable) evaluateRows(run *sim.Run) []float64 {
	values := make([]float64, len(run.Times))
	v.evaluateBatch(sim.BatchOf(run.States...), sim.BatchOf(run.Controls...), values)
	for k := 0; k < len(values) && v.isUsed != nil; k++ {
		switch isUsed := v.isUsed(run.Controls[k]); {
		case v.isImpulse && getEventNumber(run, k) == 0, !isUsed && (v.isImpulse || k == 0):
			values[k] = math.NaN()
		case !isUsed:
			values[k] = values[k-1]
		}
	}
	return values
}

// ComputeCurve returns the variable along a run, at its events and no more than about sampleCount other times. Discrete
// variables, and all in discrete time, are step functions. A NaN point breaks the line at a jump, and where a periodic
// variable wraps around.
func (v *Variable) ComputeCurve(run *sim.Run, sampleCount int) (curve []Point) {
	rows := DownsampleRun(run, sampleCount)
	times, values := rows.Times, v.evaluateRows(&rows)
	for k, y := range values {
		switch {
		case v.isImpulse && math.IsNaN(y):
			continue
		case v.isImpulse:
			curve = append(curve, Point{times[k], math.NaN()})
		case k == 0 || y == values[k-1]:
		case getEventNumber(&rows, k-1) > 0:
			curve = append(curve, Point{times[k], math.NaN()})
		case v.piecewiseConstant || v.isDiscreteTime:
			curve = append(curve, Point{times[k], values[k-1]})
		case v.axis.Period > 0 && math.Abs(y-values[k-1]) > v.axis.Period/2:
			curve = append(curve, Point{times[k], math.NaN()})
		}
		curve = append(curve, Point{times[k], y})
	}
	return curve
}

// ListJumps returns the events of a run on the variable's curve. Those that use an impulse lead from its value to 0.
func (v *Variable) ListJumps(run *sim.Run) (jumps []Jump) {
	if run.Events == nil {
		return nil
	}
	rows := DownsampleRun(run, 1)
	if v.isUsed != nil { // its value at an event may be that of the row before
		rows = *run
	}
	values := v.evaluateRows(&rows)
	for k, number := range rows.Events {
		after := values[min(k+1, len(values)-1)]
		if v.isImpulse {
			after = 0
		}
		if t := rows.Times[k]; number > 0 && vec.IsFinite(values[k]) {
			jumps = append(jumps, Jump{Point{t, values[k]}, Point{t, after}, number})
		}
	}
	return jumps
}

// SplitAtNonFinite splits a curve at the points that are not finite.
func SplitAtNonFinite(curve []Point) (lines [][]Point) {
	for len(curve) > 0 {
		end := slices.IndexFunc(curve, func(p Point) bool { return !vec.IsFinite(p.Y) })
		if end < 0 {
			return append(lines, curve)
		}
		lines = append(lines, curve[:end])
		curve = curve[end+1:]
	}
	return lines
}

// BuildTimeChart plots a variable against time, with a series for each run and the ensemble of the same
// index, if any. With a finite horizon, a run begins at the time coordinate of its initial state.
func BuildTimeChart(m *sim.Model, v Variable, runs []*sim.Run, sampleCount int, ensembles ...Ensemble) Chart {
	c := Chart{X: Axis{Label: "time"}, Y: v.axis, EventNames: ListFiredEventNames(m, runs)}
	var curves [][]Point
	for k, run := range runs {
		startTime := GetTimeCoordinate(m, run.States[0])
		series := Series{Marker: NoMarker, Points: v.ComputeCurve(run, sampleCount), Jumps: v.ListJumps(run)}
		for i := range series.Jumps {
			series.Jumps[i].From.X += startTime
			series.Jumps[i].To.X += startTime
		}
		end := ComputeLegibleDuration(run)
		if k < len(ensembles) {
			series.SamplePaths = ensembles[k].ComputeCurves(&v)
			if end == run.Duration() {
				end = max(end, ensembles[k].Duration())
			}
		}
		for _, curve := range append([][]Point{series.Points}, series.SamplePaths...) {
			for i := range curve {
				curve[i].X += startTime
			}
			curves = append(curves, curve)
		}
		c.Series = append(c.Series, series)
		c.X.Range.Hi = max(c.X.Range.Hi, startTime+end)
	}
	c.Y.Range = padInterval(v.ComputeRange(curves...), 0.08)
	if c.X.Range.Hi == 0 {
		c.X.Range.Hi = 1
	}
	return c
}
