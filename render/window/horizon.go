package window

import (
	"slices"

	"bellmesh/render"
	"bellmesh/render/widget"
)

// seekPosition is the absolute time within a finite horizon at which the user paused playback. It may lie outside
// the time span of the runs.
type seekPosition struct {
	time         float64
	playbackTime float64 // the player's value at the seek; a change cancels the seek
}

// startTime returns the time at which track k starts, or 0 without a finite horizon.
func (p *player) startTime(k int) float64 {
	return render.GetTimeCoordinate(p.model, p.tracks[k].start)
}

// startOffset returns the selected track's start time minus that of track k.
func (p *player) startOffset(k int) float64 { return p.startTime(p.selected) - p.startTime(k) }

// absoluteTime returns the current position on the time axis common to all runs.
func (p *player) absoluteTime() float64 {
	if p.seek != nil {
		return p.seek.time
	}
	return p.startTime(p.selected) + p.playbackTime
}

// seekTo pauses playback at absolute time t.
func (p *player) seekTo(t float64) {
	p.pauseAt(max(t-p.startTime(p.selected), 0))
	p.seek = &seekPosition{t, p.playbackTime}
}

// toInitialState returns a copy of x for use as a start. Within one period of the horizon, where a run would end
// immediately, its time is replaced by the selected track's start time.
func (p *player) toInitialState(x []float64) []float64 {
	x = slices.Clone(x)
	timeAxis := p.model.TimeAxis()
	if timeAxis >= 0 && x[timeAxis] > p.model.States[timeAxis].Range.Hi-p.model.Period {
		x[timeAxis] = p.startTime(p.selected)
	}
	return x
}

// newTimeSlider returns the slider for the slice's time. It seeks playback, unless the slice is pinned and time is
// not a plot axis.
func (s *session) newTimeSlider() *widget.Slider {
	timeAxis := s.model.TimeAxis()
	t := s.player.absoluteTime()
	pinned := s.view.Pinned && !slices.Contains(s.view.Axes[:], timeAxis)
	if pinned {
		t = s.view.At[timeAxis]
	}
	timeRange := s.model.States[timeAxis].Range
	return &widget.Slider{Label: "time t", Tooltip: "The time at which the plot shows the solution", Value: s.model.States[timeAxis].Project(t), Range: timeRange, Values: s.model.States[timeAxis].Values, Set: func(t float64) {
		if pinned {
			s.view.At[timeAxis] = t
		} else {
			s.player.seekTo(t)
		}
	}}
}
