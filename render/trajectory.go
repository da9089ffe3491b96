package render

import (
	"iter"
	"math"
	"slices"

	"bellmesh/internal/vec"
	"bellmesh/sim"
)

// SelectRows yields the row indices of a run up to time t. It subsamples a long run uniformly, which
// bounds the cost of a frame, but keeps the rows of events.
func SelectRows(run *sim.Run, t float64) iter.Seq[int] {
	const maxRows = 4000
	return func(yield func(int) bool) {
		last := run.FindRow(t)
		stride := 1 + len(run.Times)/maxRows
		step := stride
		if run.Events != nil {
			step = 1
		}
		for k := 0; k <= last; k += step {
			if (k%stride == 0 || getEventNumber(run, k) > 0 || getEventNumber(run, k-1) > 0) && !yield(k) {
				return
			}
		}
	}
}

// Trajectory is a sequence of states. Events has the number of the event that fires from each of the first states, or 0.
type Trajectory struct {
	States [][]float64
	Events []int
}

// CutTrajectory returns all rows of a run up to time t.
func CutTrajectory(run *sim.Run, t float64) Trajectory {
	end := run.FindRow(t) + 1
	return Trajectory{run.States[:end], run.Events[:min(end, len(run.Events))]}
}

// CollectTrajectory returns a run's [SelectRows] up to time t, and then its state at t.
func CollectTrajectory(m *sim.Model, run *sim.Run, t float64) (path Trajectory) {
	for k := range SelectRows(run, t) {
		path.States = append(path.States, run.States[k])
		if run.Events != nil {
			path.Events = append(path.Events, run.Events[k])
		}
	}
	path.States = append(path.States, m.InterpolateState(run, t))
	return path
}

// splitTrajectory returns the motion between a trajectory's events in drawing coordinates, and its jumps in data coordinates.
func (p *Plot) splitTrajectory(path Trajectory) (lines [][]Point, jumps []Jump) {
	m, first := p.Map, 0
	for k, number := range path.Events {
		if number > 0 {
			lines = append(lines, m.projectTrajectory(path.States[first:k+1])...)
			jumps = append(jumps, Jump{m.projectState(path.States[k]), m.projectState(path.States[min(k+1, len(path.States)-1)]), number})
			first = k + 1
		}
	}
	return p.PolylinesToScreen(append(lines, m.projectTrajectory(path.States[first:])...)), jumps
}

// DrawTrajectory adds a trajectory with its events, ending in a dot, the marker of a final event, or a cross if failed is set.
func (p *Plot) DrawTrajectory(d *Drawing, path Trajectory, c Color, failed bool) {
	lines, jumps := p.splitTrajectory(path)
	switch {
	case p.Map.IsDiscreteTime:
		p.drawSteps(d, path.States, lines, c)
	case p.Map.Family != nil:
		d.WithClip(p.Area, func() { p.highlightCurves(d, lines, c) })
	default:
		d.WithClip(p.Area, func() { d.StrokeWithHalo(2, c, White, lines...) })
	}
	p.DrawJumps(d, jumps, c, p.Map.getJumpHalo())
	last := len(path.Events) - 1
	switch end := p.StateToScreen(path.States[len(path.States)-1]); {
	case !p.Area.Inset(-1).Contains(end):
	case failed:
		d.DrawMarker(CrossMarker, end, 5, c)
	case last > 0 && path.Events[last-1] > 0 && p.ToScreen(jumps[len(jumps)-1].From) == end: // an event has stopped it
		d.DrawMarker(getEventMarker(path.Events[last-1]), end, 4.5, c)
	default:
		d.DrawStateMarker(end, 3.5, c)
	}
}

// getJumpHalo returns the color that keeps a thin line visible on a dark map, and is otherwise transparent.
func (m *Map) getJumpHalo() Color {
	if m.IsCurve() || m.hasLightBackground() {
		return Color{}
	}
	return White.ScaleAlpha(0.45)
}

// drawSteps adds the states of a run in discrete time as points. On a map, dotted lines give their order.
func (p *Plot) drawSteps(d *Drawing, states [][]float64, lines [][]Point, c Color) {
	if !p.Map.IsCurve() {
		var segments [][2]Point
		for _, line := range lines {
			for k := 1; k < len(line); k++ {
				segments = append(segments, [2]Point(line[k-1:]))
			}
		}
		d.WithClip(p.Area, func() { d.strokeJumps(segments, c, p.Map.getJumpHalo()) })
	}
	for _, at := range p.listDistinctPositions(states) {
		d.FillCircle(at, 2.8, White)
		d.FillCircle(at, 2.1, c)
	}
}

// listDistinctPositions returns the drawing coordinates of the visible states, with one for those that nearly coincide.
func (p *Plot) listDistinctPositions(states [][]float64) (positions []Point) {
	drawn := map[Point]bool{}
	for _, x := range states {
		at := p.StateToScreen(x)
		if cell := (Point{math.Round(at.X / 2), math.Round(at.Y / 2)}); !drawn[cell] && p.Area.Inset(-1).Contains(at) {
			drawn[cell] = true
			positions = append(positions, at)
		}
	}
	return positions
}

// DrawPlan adds a predicted trajectory as a dashed line with a gap at each jump. It adds nothing in discrete time.
func (p *Plot) DrawPlan(d *Drawing, path Trajectory, c Color) {
	lines, _ := p.splitTrajectory(path)
	d.WithClip(p.Area, func() {
		for k := 0; k < len(lines) && !p.Map.IsDiscreteTime; k++ {
			d.StrokeWithHalo(1.4, c, White.ScaleAlpha(0.8), SplitIntoDashes(lines[k], 6, 4)...)
		}
	})
}

// projectState returns the data coordinates of x on the slice or on the curve.
func (m *Map) projectState(x []float64) Point {
	p := Point{x[m.View.Axes[0]], x[m.View.Axes[1]]}
	if m.IsCurve() {
		field := m.Field
		if m.Family != nil {
			field = m.Family.findCurve(x).Field
		}
		p.Y = field.Interpolate(p)
		if !vec.IsFinite(p.Y) {
			p.Y = m.Y.Range.Lo
		}
	}
	return p
}

// FindPeriodicImages returns x and, if x is on a periodic boundary of the map, its image on the opposite boundary.
func (m *Map) FindPeriodicImages(x []float64) [][]float64 {
	images := [][]float64{x}
	for side, axis := range []*Axis{&m.X, &m.Y} {
		i := m.View.Axes[side]
		for _, shift := range []float64{-axis.Period, axis.Period} {
			if shift != 0 && axis.Range.Contains(x[i]+shift) {
				image := slices.Clone(x)
				image[i] += shift
				images = append(images, image)
			}
		}
	}
	return images
}

// projectTrajectory projects a sequence of states. At a periodic boundary, one polyline leaves the
// map and the next enters from the opposite side.
func (m *Map) projectTrajectory(states [][]float64) [][]Point {
	roundToPeriod := func(difference, period float64) float64 {
		if period == 0 {
			return 0
		}
		return period * math.Round(difference/period)
	}
	var lines [][]Point
	var line []Point
	for _, x := range states {
		p := m.projectState(x)
		if len(line) > 0 {
			last := line[len(line)-1]
			if shift := (Point{roundToPeriod(p.X-last.X, m.X.Period), roundToPeriod(p.Y-last.Y, m.Y.Period)}); shift != (Point{}) {
				lines = append(lines, append(line, p.Sub(shift)))
				line = []Point{last.Add(shift)}
			} else if m.UnusedControlName != "" && m.IsCurve() && (p.Y == m.Y.Range.Lo) != (last.Y == m.Y.Range.Lo) { // the curve begins or ends
				lines, line = append(lines, line), nil
			}
		}
		line = append(line, p)
	}
	return append(lines, line)
}

// HasFailed reports whether a run has violated a constraint by time t.
func HasFailed(run *sim.Run, t float64) bool {
	return run.Outcome == sim.Infeasible && t >= run.Duration()
}
