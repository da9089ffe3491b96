package scene

import (
	"math"
	"slices"

	"bellmesh/render"
	"bellmesh/sim"
)

// Viewport maps a scene into a rectangle of a drawing.
type Viewport struct {
	// Area is the rectangle that the scene fills, excluding any axes.
	Area render.Rect

	scene   *Scene
	origin  render.Point // the scene's origin in drawing coordinates
	scale   float64      // drawing units per scene unit
	isPrint bool
	// minTickWidth aligns the y label of a top view with those of other plots.
	minTickWidth float64
}

// The margins for the axes of a top view.
const marginLeft, marginTop, marginRight, marginBottom = 50, 8, 12, 42

// ComputeHeight returns the preferred height of the scene at the given width.
func (s *Scene) ComputeHeight(width float64) float64 {
	aspect := min(max(s.bounds.Height()/s.bounds.Width(), 0.3), 1.2)
	if s.isTopView {
		return (width-marginLeft-marginRight)*aspect + marginTop + marginBottom
	}
	return width * aspect
}

// IsAnimated reports whether the scene animates the run, instead of showing only its initial state.
func (s *Scene) IsAnimated(pb Playback) bool { return pb.Selected || s.isTopView }

// AspectRatio returns the height of a top view over its width, and 0 for a scene without axes.
func (s *Scene) AspectRatio() float64 {
	if !s.isTopView {
		return 0
	}
	return s.bounds.Height() / s.bounds.Width()
}

// MeasureMargins returns the margins of a top view in bounds of the given height.
func (s *Scene) MeasureMargins(height float64) render.Margins {
	return (&Viewport{scene: s}).buildAxes().MeasureMargins(height)
}

// NewAlignedViewport is [Scene.NewViewport] with the margins of a top view taken from layout.
func (s *Scene) NewAlignedViewport(layout render.Layout) *Viewport {
	if !s.isTopView {
		return s.NewViewport(layout.Bounds.Crop(0, 0, 0, 4))
	}
	vp := s.NewViewport(layout.MinMargins.Crop(layout.Bounds).Crop(-marginLeft, -marginTop, -marginRight, -marginBottom))
	vp.minTickWidth = layout.MinMargins.TickWidths[0]
	return vp
}

// NewViewport fits the scene into area at the largest scale that preserves its aspect ratio.
func (s *Scene) NewViewport(area render.Rect) *Viewport {
	if s.isTopView {
		area = area.Crop(marginLeft, marginTop, marginRight, marginBottom)
	}
	scale := min(max(area.Width(), 1)/s.bounds.Width(), max(area.Height(), 1)/s.bounds.Height())
	if s.isTopView {
		dx := (area.Width() - scale*s.bounds.Width()) / 2
		dy := (area.Height() - scale*s.bounds.Height()) / 2
		area = area.Crop(dx, dy, dx, dy)
	}
	mid := s.bounds.Center()
	if s.hasGround {
		mid.Y += 0.3 * (area.Height()/scale - s.bounds.Height()) // put 80% of the extra height above the scene
	}
	return &Viewport{Area: area, scene: s, scale: scale, origin: area.Center().Add(render.Pt(-mid.X, mid.Y).Mul(scale))}
}

// toDrawing converts scene coordinates to drawing coordinates.
func (vp *Viewport) toDrawing(x, y float64) render.Point {
	return vp.origin.Add(render.Pt(x, -y).Mul(vp.scale))
}

// toScene is the inverse of toDrawing.
func (vp *Viewport) toScene(p render.Point) render.Point {
	return render.Pt(p.X-vp.origin.X, vp.origin.Y-p.Y).Mul(1 / vp.scale)
}

// Playback is a run at one time of its playback.
type Playback struct {
	// Run may be nil, in which case the body is drawn at Start.
	Run   *sim.Run
	Start []float64
	Time  float64
	// Plan, if set, is drawn as the predicted path.
	Plan *sim.Run
	// Ensemble holds additional sample paths of a noisy run.
	Ensemble render.Ensemble
	Color    render.Color
	Selected bool
	// IsGhost draws the body translucent and without its controls.
	IsGhost bool
}

// CurrentState returns the state at the playback's time.
func (pb *Playback) CurrentState(m *sim.Model) []float64 {
	if pb.Run == nil {
		return pb.Start
	}
	return m.InterpolateState(pb.Run, pb.Time)
}

// Draw draws one frame of the animation. Later playbacks are drawn on top.
func (vp *Viewport) Draw(d *render.Drawing, playbacks []Playback) {
	playbacks = slices.Clone(playbacks)
	states := make([][]float64, len(playbacks))
	for k := range playbacks {
		pb := &playbacks[k]
		pb.Run, pb.Plan = vp.scene.frame.extendRun(pb.Run), vp.scene.frame.extendRun(pb.Plan)
		states[k] = pb.Start
		if pb.Run != nil {
			states[k] = vp.scene.interpolateState(pb.Run, pb.Time)
		}
	}
	vp.drawWithBackground(d, states, func() {
		hasGhost := slices.ContainsFunc(playbacks, func(pb Playback) bool { return pb.IsGhost })
		if !vp.scene.isTopView && !hasGhost { // a faded pose at the start would look like a second ghost
			for _, pb := range playbacks {
				vp.scene.renderer.drawBody(d, vp, pb.Start, nil, bodyStyle{pb.Color, 0.72})
			}
		}
		for _, pb := range playbacks {
			if !vp.scene.IsAnimated(pb) {
				continue
			}
			vp.drawEnsemble(d, pb.Ensemble, pb.Time, pb.Color)
			if pb.Plan != nil {
				for _, line := range vp.buildTrail(pb.Plan, pb.Plan.Duration()) {
					d.Stroke(1.5, vp.adjustForBackground(pb.Color).ScaleAlpha(0.75), render.SplitIntoDashes(line, 5, 4)...)
				}
			}
			if pb.Run != nil {
				vp.drawTrail(d, pb.Run, pb.Time, pb.Color)
			}
		}
		for k, pb := range playbacks {
			var u []float64
			if pb.Run != nil && (pb.Time < pb.Run.Duration() || pb.Run.Outcome == sim.Running) {
				u = pb.Run.Controls[pb.Run.FindRow(pb.Time)]
			}
			if pb.IsGhost {
				vp.drawGhost(d, states[k], pb.Color)
			} else if vp.scene.IsAnimated(pb) {
				vp.scene.renderer.drawBody(d, vp, states[k], u, bodyStyle{color: pb.Color})
			}
		}
	})
}

// drawGhost draws a translucent body at state x.
func (vp *Viewport) drawGhost(d *render.Drawing, x []float64, c render.Color) {
	first := len(d.Shapes)
	c.A = 255
	vp.scene.renderer.drawBody(d, vp, x, nil, bodyStyle{color: c})
	for k := first; k < len(d.Shapes); k++ {
		d.Shapes[k].Color = d.Shapes[k].Color.ScaleAlpha(0.5)
	}
}

func (vp *Viewport) drawWithBackground(d *render.Drawing, states [][]float64, drawContent func()) {
	d.WithClip(vp.Area, func() {
		vp.scene.renderer.drawBackground(d, vp, states)
		drawContent()
	})
	if vp.scene.isTopView {
		vp.buildAxes().Draw(d)
	}
}

func (vp *Viewport) buildAxes() *render.Axes {
	b := vp.scene.bounds
	return &render.Axes{
		X:    render.Axis{Label: vp.scene.axisLabel(0, vp.scene.Axes[0]), Range: sim.Interval{Lo: b.Min.X, Hi: b.Max.X}},
		Y:    render.Axis{Label: vp.scene.axisLabel(1, vp.scene.Axes[1]), Range: sim.Interval{Lo: b.Min.Y, Hi: b.Max.Y}},
		Area: vp.Area, MinTickWidth: vp.minTickWidth,
	}
}

// buildTrail returns the trail of run up to time t, split at points that are not drawable, and where an event moves the point.
func (vp *Viewport) buildTrail(run *sim.Run, t float64) [][]render.Point {
	return vp.tracePoint(vp.scene.renderer.locateTrail, run, t)
}

// tracePoint is buildTrail for any point of the system.
func (vp *Viewport) tracePoint(locate func(vp *Viewport, x []float64, fraction float64) render.Point, run *sim.Run, t float64) [][]render.Point {
	var line []render.Point
	end := max(run.Duration(), math.SmallestNonzeroFloat64)
	const resolution = 2
	locateRow := func(k int) render.Point { return locate(vp, run.States[k], run.Times[k]/end) }
	previous := 0
	advanceTo := func(row int) { // also through the events in rows that are skipped
		for k := previous; k < row && run.Events != nil; k++ {
			if run.Events[k] == 0 {
				continue
			}
			before, after := locateRow(k), locateRow(k+1)
			if line = append(line, before); after.Sub(before).Len() > resolution {
				line = append(line, pt(math.NaN(), math.NaN()), after)
			}
		}
		previous = row
	}
	for k := range render.SelectRows(run, t) {
		advanceTo(k)
		if p := locateRow(k); k == 0 || !(p.Sub(line[len(line)-1]).Len() <= resolution) {
			line = append(line, p)
		}
	}
	advanceTo(run.FindRow(t))
	return splitDrawable(append(line, locate(vp, vp.scene.interpolateState(run, t), min(t, end)/end)))
}

func (vp *Viewport) drawTrail(d *render.Drawing, run *sim.Run, t float64, c render.Color) {
	if decorator, ok := vp.scene.renderer.(trailDecorator); ok {
		decorator.decorateTrail(d, vp, run, t)
	}
	if second, ok := vp.scene.renderer.(secondTrailLocator); ok {
		d.Stroke(1.5, darkGray.Mix(c, 0.3), vp.tracePoint(second.locateSecondTrail, run, t)...)
	}
	d.Stroke(2, vp.adjustForBackground(c), vp.buildTrail(run, t)...)
}

// drawEnsemble draws sample paths up to time t, each with a dot at its end.
func (vp *Viewport) drawEnsemble(d *render.Drawing, ensemble render.Ensemble, t float64, c render.Color) {
	var endpoints []render.Point
	for k := range ensemble {
		lines := vp.buildTrail(vp.scene.frame.extendRun(&ensemble[k]), t)
		d.StrokeSamplePaths(2*len(ensemble), vp.adjustForBackground(c), lines...)
		if len(lines) > 0 {
			last := lines[len(lines)-1]
			endpoints = append(endpoints, last[len(last)-1])
		}
	}
	for _, at := range endpoints {
		d.DrawSampleMarker(at, vp.adjustForBackground(c))
	}
}

// adjustForBackground lightens a run's color if the background is dark.
func (vp *Viewport) adjustForBackground(c render.Color) render.Color {
	if _, isDark := vp.scene.renderer.(*spacecraft); isDark && !vp.isPrint {
		return c.Mix(render.White, 0.3)
	}
	return c
}

// Handle is a draggable point that sets part of a state.
type Handle struct {
	At render.Point
	// ArrowBase, if set, is the base of an arrow to the handle, which then sets a velocity or a heading.
	ArrowBase *render.Point
	// IsZeroVelocity marks an arrow that represents zero velocity.
	IsZeroVelocity bool
	// Move changes x to bring the handle as close to the target as possible. The caller projects x onto the domain.
	Move func(x []float64, target render.Point)
}

// Handles returns the drag handles of state x. Their number and order do not depend on x.
func (vp *Viewport) Handles(x []float64) []Handle { return vp.scene.renderer.buildHandles(vp, x) }
