package figure

import (
	"reflect"
	"slices"

	"bellmesh/render"
	"bellmesh/sim"
)

// Snapshot is one time of a finite-horizon problem, as drawn on a static map.
type Snapshot struct {
	Time float64
	// Outlines are those of the moving regions, and States the states of the active runs.
	Outlines [][]render.Point
	States   [][]float64
}

// sampleSnapshots returns snapshots at equally spaced times, or nil if no region moves.
func (p *Panel) sampleSnapshots(m *sim.Model) (snapshots []Snapshot) {
	view := p.Map.View
	endTime := p.endTime()
	if endTime == 0 || !view.IsTimeSlice(m) || len(p.Runs) > maxLabeledRuns {
		return nil
	}
	state := slices.Clone(view.SliceState)
	hasMovingRegion := false
	sliceRegions := func() []render.Region {
		return append(render.SliceRegions(m, view.Axes, state), render.SliceReachabilitySets(m, view.Axes, state)...)
	}
	reference := sliceRegions()
	for k, interval := 0, render.ComputeSnapshotInterval(endTime); float64(k)*interval <= endTime; k++ {
		snapshot := Snapshot{Time: float64(k) * interval}
		state[m.TimeAxis()] = snapshot.Time
		for i, r := range sliceRegions() {
			if r.LevelSet != nil && !reflect.DeepEqual(r.Outline, reference[i].Outline) {
				snapshot.Outlines = append(snapshot.Outlines, r.Outline...)
				hasMovingRegion = true
			}
		}
		for _, run := range p.Runs {
			if run.StartTime < snapshot.Time && snapshot.Time < run.endTime() {
				snapshot.States = append(snapshot.States, m.InterpolateState(&run.Run, run.elapsedTime(snapshot.Time)))
			}
		}
		snapshots = append(snapshots, snapshot)
	}
	if !hasMovingRegion {
		return nil
	}
	return snapshots
}

func strokeSnapshotOutline(d *render.Drawing, outline []render.Point) {
	d.Stroke(2.2, render.White.ScaleAlpha(0.75), outline)
	d.Stroke(0.9, render.ForegroundColor, render.SplitIntoDashes(outline, 3, 2)...)
}

var snapshotEntry = render.LegendEntry{Text: "moving regions and runs at the times shown", StaticOnly: true, DrawSymbol: func(d *render.Drawing, box render.Rect) {
	strokeSnapshotOutline(d, render.ClosePolygon(render.Circle(box.Center(), 6)))
}}

// drawSnapshots draws the snapshots, with a time label on each outline and beside each state.
func (p *Panel) drawSnapshots(d *render.Drawing, plot *render.Plot) {
	var timeLabels render.Drawing
	d.WithClip(plot.Area, func() {
		for _, snapshot := range p.Snapshots {
			for _, outline := range plot.PolylinesToScreen(snapshot.Outlines) {
				strokeSnapshotOutline(d, outline)
				if len(outline) > 0 {
					timeLabels.DrawTimeLabel(snapshot.Time, render.ComputeBoundingBox(outline).Center(), plot.Area)
				}
			}
			for _, x := range snapshot.States {
				d.DrawStateMarker(plot.StateToScreen(x), 2.4, render.ForegroundColor)
				timeLabels.DrawTimeLabel(snapshot.Time, plot.StateToScreen(x).Add(render.Pt(0, -11)), plot.Area)
			}
		}
	})
	d.Shapes = append(d.Shapes, timeLabels.Shapes...)
}
