package figure

import (
	"errors"
	"fmt"
	"slices"

	"bellmesh/render"
	"bellmesh/render/scene"
)

// preparedPanel is a measured panel, ready for layout.
type preparedPanel struct {
	height float64 // preferred, including the margins
	// measureMargins returns the margins around the axes' frame in bounds of a height. It is nil if there is no frame.
	measureMargins func(height float64) render.Margins
	aspectRatio    float64 // the frame's height over its width, or 0 if that is free
	// specificEntries are the legend entries that may conflict with another panel's: the runs in order, then the pose interval.
	specificEntries []render.LegendEntry
	entries         []render.LegendEntry
	// rasterize does the expensive rendering for the assigned area, and returns the value for draw.
	rasterize func(render.Layout) drawFunc
	draw      drawFunc
}

// drawFunc draws a panel with its runs up to time t, and returns the area within its axes.
type drawFunc func(d *render.Drawing, t float64) render.Rect

// prepare measures the panel for a width in drawing units.
func (p *Panel) prepare(width float64, isGrayscale bool) (result preparedPanel, err error) {
	m := p.Map
	if m != nil && isGrayscale {
		m = m.WithGrayPalette()
	}
	switch {
	case p.Kind == Scene:
		result, err = p.prepareScene(width)
	case p.Kind == Surface && m != nil:
		result = prepareSurface(m, width)
	case m != nil && m.Volume != nil:
		result = p.prepareIsosurface(m, width)
	case m != nil:
		result = p.prepareMap(m, width)
	case p.Charts != nil:
		result = p.prepareCharts(width)
	default:
		err = fmt.Errorf("panel of kind %q has no map or charts", p.Kind)
	}
	result.specificEntries = append(p.buildRunEntries(), result.specificEntries...)
	result.entries = append(result.entries, p.buildEnsembleEntries()...)
	if p.Provenance != nil && p.Provenance.Plant != nil && (p.Runs != nil || p.Kind == Convergence) {
		result.entries = append(result.entries, render.LegendEntry{Text: p.Provenance.describePlant()})
	}
	if m != nil && m.Source != "" {
		result.entries = append(result.entries, render.LegendEntry{Text: m.Source})
	}
	return result, err
}

// computePlaneHeight returns the height of a panel with a state on each axis.
func computePlaneHeight(width float64) float64 { return 0.72*width + 20 }

var markerColor = render.RunColor(5) // sky blue, which does not occur in Magma

func (p *Panel) prepareMap(m *render.Map, width float64) preparedPanel {
	m = p.includeFrames(m)
	height := computePlaneHeight(width)
	entries := m.LegendEntries()
	if m.IsCurve() {
		height = 0.55*width + 30
	}
	for _, frame := range p.frames {
		frame = new(*frame)
		frame.Scale = m.Scale
		frame.DataRange = m.DataRange
		frame.Reference = m.Reference
		for _, e := range frame.LegendEntries() {
			if !slices.ContainsFunc(entries, func(existing render.LegendEntry) bool { return existing.Text == e.Text }) {
				entries = append(entries, e)
			}
		}
	}
	if p.Snapshots != nil {
		entries = append(entries, snapshotEntry)
	}
	if p.Markers != nil {
		entries = append(entries, render.NewMarkerEntry(p.MarkerLabel, render.CrossMarker, markerColor))
	}
	if p.DashedLabel != "" {
		entries = append(entries, render.LegendEntry{Text: p.DashedLabel, DrawSymbol: func(d *render.Drawing, box render.Rect) {
			drawDashedLines(d, []render.Point{render.Pt(box.Min.X, box.Center().Y), render.Pt(box.Max.X, box.Center().Y)})
		}})
	}
	return preparedPanel{height: height, measureMargins: m.MeasureMargins, aspectRatio: m.AspectRatio(), entries: entries, rasterize: func(placement render.Layout) drawFunc {
		plot := render.NewPlot(m, placement)
		var background render.Drawing
		plot.Draw(&background, plot.Rasterize())
		background.WithClip(plot.Area, func() { drawDashedLines(&background, plot.PolylinesToScreen(p.DashedLines)...) })
		return func(d *render.Drawing, t float64) render.Rect {
			if t == staticTime || p.frames == nil {
				d.Shapes = append(d.Shapes, background.Shapes...)
			} else {
				framePlot := render.NewPlot(p.selectFrame(t, m), placement)
				framePlot.Draw(d, framePlot.Rasterize())
			}
			p.drawRuns(d, plot, t)
			if t == staticTime {
				p.drawSnapshots(d, plot)
			}
			for _, x := range p.Markers {
				if point := plot.StateToScreen(x); plot.Area.Inset(-1).Contains(point) {
					d.DrawMarker(render.CrossMarker, point, 4, markerColor)
				}
			}
			if m.Stencil != nil {
				plot.DrawStencil(d, m.Stencil)
			}
			return plot.Area
		}
	}}
}

func drawDashedLines(d *render.Drawing, lines ...[]render.Point) {
	for _, line := range lines {
		d.StrokeWithHalo(1.7, render.RunColor(0), render.White.ScaleAlpha(0.8), render.SplitIntoDashes(line, 7, 4)...)
	}
}

func (p *Panel) drawRuns(d *render.Drawing, plot *render.Plot, t float64) {
	for k, run := range p.Runs {
		plot.DrawEnsemble(d, run.Ensemble, t-run.StartTime, p.runColor(k))
	}
	for k, run := range p.Runs {
		var endpoints [][]float64
		for _, path := range run.Ensemble {
			endpoints = append(endpoints, path.States[path.FindRow(t-run.StartTime)])
		}
		plot.DrawSampleStates(d, endpoints, p.runColor(k))
	}
	for k, run := range p.Runs {
		if run.Formula != "" && plot.DrawControlLaw(d, &run.Run, t-run.StartTime, p.runColor(k)) {
			continue
		}
		plot.DrawTrajectory(d, render.CutTrajectory(&run.Run, t-run.StartTime), p.runColor(k), render.HasFailed(&run.Run, t-run.StartTime))
	}
	for k, run := range p.Runs {
		if run.Formula != "" {
			continue // the previous run has the same start marker
		}
		for _, x := range plot.Map.FindPeriodicImages(run.States[0]) {
			if start := plot.StateToScreen(x); plot.Area.Inset(-1).Contains(start) {
				d.DrawStartMarker(start, 4, p.runColor(k))
			}
		}
	}
}

func prepareSurface(m *render.Map, width float64) preparedPanel {
	return preparedPanel{height: computePlaneHeight(width), entries: m.SurfaceEntries(), rasterize: func(placement render.Layout) drawFunc {
		surface := render.NewSurface(m, placement)
		image := surface.Rasterize(2)
		return func(d *render.Drawing, _ float64) render.Rect {
			surface.Draw(d, image)
			return surface.Area
		}
	}}
}

func (p *Panel) prepareIsosurface(m *render.Map, width float64) preparedPanel {
	return preparedPanel{height: 0.85*width + 20, entries: m.SurfaceEntries(), rasterize: func(placement render.Layout) drawFunc {
		surface := render.NewIsosurface(m, placement, 2)
		var background render.Drawing
		surface.Draw(&background)
		return func(d *render.Drawing, t float64) render.Rect {
			d.Shapes = append(d.Shapes, background.Shapes...)
			for k, run := range p.Runs {
				surface.DrawTrajectory(d, run.States[:run.FindRow(t-run.StartTime)+1], p.runColor(k))
			}
			return surface.Area
		}
	}}
}

// maxChartHeight bounds the growth of a chart with the page width or to fit its label.
const maxChartHeight = 260

func (p *Panel) prepareCharts(width float64) preparedPanel {
	var entries []render.LegendEntry
	chartHeight := min(0.72*width-24, maxChartHeight)
	if n := len(p.Charts); n > 1 {
		chartHeight = max(chartHeight*1.3/float64(n), 70)
	}
	for _, c := range p.Charts {
		for !c.LabelFits(chartHeight) && chartHeight < maxChartHeight {
			chartHeight += 5
		}
		for _, e := range c.LegendEntries() {
			if !slices.Contains(c.EventNames, e.Text) || !slices.ContainsFunc(entries, func(existing render.LegendEntry) bool { return existing.Text == e.Text }) {
				entries = append(entries, e)
			}
		}
	}
	measureMargins := func(height float64) render.Margins { return render.MeasureStackMargins(height, p.Charts...) }
	return preparedPanel{height: (chartHeight+12)*float64(len(p.Charts)) + 40, measureMargins: measureMargins, entries: entries, rasterize: func(placement render.Layout) drawFunc {
		return func(d *render.Drawing, t float64) render.Rect {
			charts := p.Charts
			if p.Kind == Time {
				charts = p.truncateCharts(t)
			}
			return render.DrawStackedCharts(d, placement, charts...)[0].Area
		}
	}}
}

// truncateCharts returns the time plots up to time t, in the colors of their runs.
func (p *Panel) truncateCharts(t float64) []render.Chart {
	truncateCurve := func(curve []render.Point) []render.Point {
		if end := slices.IndexFunc(curve, func(point render.Point) bool { return point.X > t }); end >= 0 {
			return curve[:end]
		}
		return curve
	}
	charts := slices.Clone(p.Charts)
	for i := range charts {
		charts[i].Series = slices.Clone(charts[i].Series)
		for k := range min(len(charts[i].Series), len(p.Runs)) {
			s := &charts[i].Series[k]
			s.Points = truncateCurve(s.Points)
			s.Jumps = slices.DeleteFunc(slices.Clone(s.Jumps), func(jump render.Jump) bool { return jump.From.X > t })
			s.Color = p.runColor(k)
			s.SamplePaths = slices.Clone(s.SamplePaths)
			for j := range s.SamplePaths {
				s.SamplePaths[j] = truncateCurve(s.SamplePaths[j])
			}
		}
	}
	return charts
}

func (p *Panel) prepareScene(width float64) (preparedPanel, error) {
	model, err := p.loadModel()
	if err != nil {
		return preparedPanel{}, err
	}
	animation, err := scene.New(model)
	if animation == nil {
		return preparedPanel{}, errors.Join(errors.New("the panel's problem has no scene"), err)
	}
	animation = animation.TrimBottomMargin(width).WithAxes(p.Limits, p.Labels)
	runs, colors := p.listTrajectories()
	entries := []render.LegendEntry{{Text: "poses Δt = " + render.FormatNumber(animation.ComputePoseInterval(runs), 3) + " apart", StaticOnly: true}}
	result := preparedPanel{height: min(animation.ComputeHeight(width), 0.6*width+170) + 4, aspectRatio: animation.AspectRatio(), specificEntries: entries}
	if result.aspectRatio > 0 {
		result.measureMargins = animation.MeasureMargins
	}
	result.rasterize = func(placement render.Layout) drawFunc {
		viewport := animation.NewAlignedViewport(placement)
		return func(d *render.Drawing, t float64) render.Rect {
			if t == staticTime {
				viewport.DrawStroboscopic(d, runs, colors, p.listEnsembles()...)
				return viewport.Area
			}
			playbacks := make([]scene.Playback, len(runs))
			for k, run := range runs {
				playbacks[k] = scene.Playback{Run: run, Ensemble: p.Runs[k].Ensemble, Start: run.States[0], Time: max(t-p.Runs[k].StartTime, 0), Color: colors[k], Selected: true}
			}
			viewport.Draw(d, playbacks)
			return viewport.Area
		}
	}
	return result, nil
}
