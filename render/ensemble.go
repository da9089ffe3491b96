package render

import (
	"context"
	"math"
	"slices"

	"bellmesh/control"
	"bellmesh/sim"
)

// Ensemble is a set of sample paths of a stochastic system from one initial state, downsampled for drawing.
type Ensemble []sim.Run

// SimulateSamplePaths simulates pathCount sample paths from start, numbered from o.Path.
func SimulateSamplePaths(ctx context.Context, s *control.Solution, start []float64, pathCount int, o control.RunOptions) ([]*sim.Run, error) {
	return s.SimulateAll(ctx, slices.Repeat([][]float64{start}, pathCount), o)
}

// NewEnsemble downsamples runs to about rowCount rows each. It keeps more rows where a periodic state
// changes fast, since a step of half a period would be drawn in the wrong direction.
func NewEnsemble(m *sim.Model, runs []*sim.Run, rowCount int) Ensemble {
	ensemble := make(Ensemble, len(runs))
	for k, run := range runs {
		stride := run.PeriodCount()/rowCount + 1
		for i, state := range m.States {
			for row := 1; row < len(run.States) && state.IsPeriodic(); row++ {
				if step := math.Abs(state.Difference(run.States[row-1][i], run.States[row][i])); step*float64(stride) > state.Range.Width()/3 {
					stride = max(int(state.Range.Width()/3/step), 1)
				}
			}
		}
		ensemble[k] = DownsampleRun(run, run.PeriodCount()/stride+1)
	}
	return ensemble
}

// Duration is the time at which the last path ends.
func (e Ensemble) Duration() (t float64) {
	for k := range e {
		t = max(t, e[k].Duration())
	}
	return t
}

// InterpolateStates returns the paths' states at time t.
func (e Ensemble) InterpolateStates(m *sim.Model, t float64) [][]float64 {
	states := make([][]float64, len(e))
	for k := range e {
		states[k] = m.InterpolateState(&e[k], t)
	}
	return states
}

// ComputeCurves returns a variable along each path. It returns nil for a discrete variable, whose steps would fill the plot.
func (e Ensemble) ComputeCurves(v *Variable) (curves [][]Point) {
	for k := 0; k < len(e) && !v.piecewiseConstant; k++ {
		curves = append(curves, v.ComputeCurve(&e[k], len(e[k].Times)))
	}
	return curves
}

// StrokeSamplePaths adds polylines of an ensemble of pathCount paths. Their alpha decreases with pathCount, so
// that their density is visible.
func (d *Drawing) StrokeSamplePaths(pathCount int, c Color, lines ...[]Point) {
	d.Stroke(0.8, c.ScaleAlpha(min(max(2/math.Sqrt(float64(pathCount)), 0.06), 0.5)), lines...)
}

// DrawEnsemble adds the paths up to time t. It adds nothing to a curve, on which all paths would coincide.
func (p *Plot) DrawEnsemble(d *Drawing, e Ensemble, t float64, c Color) {
	if p.Map.IsCurve() {
		return
	}
	// The visibility of thin lines depends on luma contrast, hardly on hue.
	switch {
	case p.Map.hasLightBackground():
	case p.Map.computeMeanLuma(e) < 100:
		c = c.Mix(White, 0.62)
	default:
		c = c.Mix(RGB(0x300000), 0.55)
	}
	d.WithClip(p.Area, func() {
		if p.Map.IsDiscreteTime {
			p.drawEnsemblePoints(d, e, t, c)
			return
		}
		for k := range e {
			lines, _ := p.splitTrajectory(CutTrajectory(&e[k], t))
			d.StrokeSamplePaths(len(e), c, lines...)
		}
	})
}

// drawEnsemblePoints adds the states of paths in discrete time, as one small dot for those that nearly coincide.
func (p *Plot) drawEnsemblePoints(d *Drawing, e Ensemble, t float64, c Color) {
	var states [][]float64
	for k := range e {
		states = append(states, CutTrajectory(&e[k], t).States...)
	}
	for _, at := range p.listDistinctPositions(states) {
		d.Fill(Rect{at, at}.Inset(-0.7).Corners(), c.ScaleAlpha(0.6))
	}
}

// computeMeanLuma returns the mean luma of the field's colors along the paths.
func (m *Map) computeMeanLuma(e Ensemble) int {
	sum := 0
	n := 0
	colorAt := m.newColorFunc()
	for _, path := range e {
		for row := 0; row < len(path.States); row += 1 + len(path.States)/8 {
			if fraction := m.Scale.Normalize(m.Field.Interpolate(m.projectState(path.States[row]))); !math.IsNaN(fraction) {
				sum += colorAt(fraction).luma()
				n++
			}
		}
	}
	return sum / max(n, 1)
}

// DrawEnsembleCurves adds the curves of an ensemble.
func (a *Axes) DrawEnsembleCurves(d *Drawing, curves [][]Point, c Color) {
	for _, curve := range curves {
		d.StrokeSamplePaths(2*len(curves), c, a.PolylinesToScreen(SplitAtNonFinite(curve))...) // they are denser than on a map
	}
}

// DrawSampleStates adds a small marker at each state, such as the current states of an ensemble.
func (p *Plot) DrawSampleStates(d *Drawing, states [][]float64, c Color) {
	for _, x := range states {
		if position := p.StateToScreen(x); p.Area.Inset(-1).Contains(position) {
			d.DrawSampleMarker(position, c)
		}
	}
}

// DrawSampleMarker adds the marker of a sample path's current or final state.
func (d *Drawing) DrawSampleMarker(position Point, c Color) {
	d.FillCircle(position, 2.3, White.ScaleAlpha(0.85))
	d.FillCircle(position, 1.6, c)
}
