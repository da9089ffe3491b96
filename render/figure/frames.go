package figure

import (
	"context"
	"slices"

	"bellmesh/render"
	"bellmesh/sim"
)

// frameResolution is the sampling resolution of a GIF's slices, reduced because each frame has one.
var frameResolution = render.Resolution{Width: 840, Height: 630, NodeCount: 360}

// sampleFrames samples a slice at the time of each GIF frame, and returns the range of their fields.
func (p *Panel) sampleFrames(ctx context.Context, source render.Source, kind Kind, view render.View) (*sim.Interval, error) {
	model := source.Solution.Model
	timeAxis := model.TimeAxis()
	endTime := p.endTime()
	view.Overlays &^= render.StencilOverlay // the panel's stencil is drawn over every frame
	for k := range animationStepCount + 1 {
		view.SliceState = slices.Clone(view.SliceState)
		view.SliceState[timeAxis] = model.States[timeAxis].Range.Clamp(endTime * float64(k) / animationStepCount)
		m, err := sampleMap(ctx, source, kind, view, frameResolution)
		if err != nil {
			return nil, err
		}
		p.frames = append(p.frames, m)
		view.IncludedRange = new(m.FittedRange())
	}
	return view.IncludedRange, nil
}

// includeFrames returns a copy of m whose data range covers the panel's frames, which therefore share one legend.
func (p *Panel) includeFrames(m *render.Map) *render.Map {
	m = new(*m)
	for _, frame := range p.frames {
		m.DataRange = m.DataRange.Include(frame.DataRange.Lo).Include(frame.DataRange.Hi)
	}
	return m
}

// selectFrame returns the slice nearest to time t, with the limits, color scale and labels of template.
func (p *Panel) selectFrame(t float64, template *render.Map) *render.Map {
	k := min(int(t/p.endTime()*animationStepCount+0.5), animationStepCount)
	limits := [2]sim.Interval{template.X.Range, template.Y.Range}
	if template.IsCurve() { // its y axis is the scale
		limits[1] = sim.Interval{}
	}
	m, err := p.frames[k].Crop(limits)
	if err != nil {
		return template
	}
	m.X = template.X
	m.Y = template.Y
	m.Scale = template.Scale
	m.Palette = template.Palette
	m.DataRange = template.DataRange
	m.EqualScales = template.EqualScales
	return m
}
