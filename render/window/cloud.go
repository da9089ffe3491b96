package window

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"bellmesh/control"
	"bellmesh/render"
	"bellmesh/render/widget"
	"bellmesh/sim"
)

// cloudSize is the number of starts in a cloud.
var cloudSize = 120

// maxCloudRowCount bounds the rows of the runs that are simulated together, and so their memory.
const maxCloudRowCount = 300_000

// startCloud is a set of initial states, each colored by the outcome of its run.
type startCloud struct {
	starts   [][]float64
	outcomes []string // per start; nil until computed
	source   *control.Solution
	task     task[[]string]
}

func (s *session) toggleCloud() {
	if s.cloud.starts == nil {
		s.sampleCloud()
	} else {
		s.cloud.clear()
	}
}

func (c *startCloud) clear() {
	c.task.cancelWork()
	*c = startCloud{}
}

// isWithinDomain reports whether every start is within the ranges of m's states.
func (c *startCloud) isWithinDomain(m *sim.Model) bool {
	for _, x := range c.starts {
		for i := range x {
			if m.States[i].Project(x[i]) != x[i] {
				return false
			}
		}
	}
	return true
}

// sampleCloud replaces the cloud by starts over the visible part of the slice.
func (s *session) sampleCloud() {
	s.cloud.clear()
	s.pinSlice() // the starts lie in this slice
	samples := sim.SampleKronecker(sim.Box{s.view.visibleRange(s.model, 0), s.view.visibleRange(s.model, 1)}, cloudSize)
	for k := range cloudSize {
		x := s.computeSliceState()
		x[s.view.Axes[1]] = samples[1][k]
		x[s.view.Axes[0]] = samples[0][k] // assigned last, since a 1-D plot has the same state on both axes
		if i := slices.Index(s.model.StateNames(), s.view.CurveState); i >= 0 {
			x[i] = s.model.States[i].Values[k%len(s.model.States[i].Values)]
		}
		s.model.ProjectOntoDomain(x)
		s.cloud.starts = append(s.cloud.starts, x)
	}
}

// update recomputes the outcomes when s changes. It uses one worker, which leaves the other threads to the solver.
func (c *startCloud) update(group taskGroup, s *control.Solution, o control.RunOptions) (changed bool, err error) {
	result, changed := c.task.pollResult()
	if changed {
		c.outcomes = result.value
	}
	if starts := c.starts; starts != nil && s != nil && s != c.source && !c.task.isBusy() {
		c.source = s
		o.Preview = true
		o.Workers = 1
		if s.Model.HasContinuousControls() { // a search per start would take seconds in total
			o.Controller = control.Greedy
		}
		c.task.start(group, func(ctx context.Context) (outcomes []string, err error) {
			// Whether a run has settled depends on its whole path, so the runs keep their rows.
			for batch := range slices.Chunk(starts, max(int(maxCloudRowCount*s.Model.Period/s.Model.Limit), 1)) {
				o.Path = uint64(len(outcomes))
				runs, err := s.SimulateAll(ctx, batch, o)
				if err != nil {
					return nil, err
				}
				for _, run := range runs {
					outcomes = append(outcomes, render.DescribeOutcome(cmp.Or(o.Plant, s.Model), run))
				}
			}
			return outcomes, nil
		})
	}
	return changed, result.err
}

// draw draws the starts in the plot, with a legend at the top left.
func (c *startCloud) draw(d *render.Drawing, plot *render.Plot) {
	counts := map[string]int{}
	for _, outcome := range c.outcomes {
		counts[outcome]++
	}
	kinds := slices.Sorted(maps.Keys(counts))
	for k, x := range c.starts {
		color := render.MutedColor
		if c.outcomes != nil {
			color = render.RunColor(slices.Index(kinds, c.outcomes[k]))
		}
		if at := plot.StateToScreen(x); plot.Area.Contains(at) {
			d.DrawStateMarker(at, 3.2, color)
		}
	}
	width := 0.0
	labels := make([]string, min(len(kinds), 8))
	for k := range labels {
		labels[k] = render.SmallFont.Truncate(fmt.Sprintf("%d %s", counts[kinds[k]], kinds[k]), 170)
		width = max(width, render.SmallFont.MeasureWidth(labels[k]))
	}
	if len(labels) == 0 {
		return
	}
	box := render.NewRect(plot.Area.Min.X+6, plot.Area.Min.Y+6, width+30, 17*float64(len(labels))+7)
	widget.DrawCard(d, box, 5, render.White, render.GridColor)
	for k, label := range labels {
		at := box.Min.Add(render.Pt(12, 12+17*float64(k)))
		d.FillCircle(at, 3.5, render.RunColor(k))
		d.DrawText(label, at.Add(render.Pt(10, 0)), render.AlignLeft, render.SmallFont, render.ForegroundColor)
	}
}
