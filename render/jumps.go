package render

import (
	"math"
	"slices"

	"bellmesh/internal/vec"
	"bellmesh/sim"
)

// Jump is an event on a plot of a run. It has no length if the event leaves the plotted quantities unchanged.
type Jump struct {
	From, To Point
	// EventNumber counts from 1.
	EventNumber int
}

// ListEventNames returns the names of a model's events, in the order of their numbers.
func ListEventNames(m *sim.Model) (names []string) {
	for _, e := range m.Events {
		names = append(names, e.Name)
	}
	return names
}

// ListFiredEventNames is [ListEventNames] with "" for each event that none of the runs has.
func ListFiredEventNames(m *sim.Model, runs []*sim.Run) []string {
	if len(m.Events) == 0 {
		return nil
	}
	names := make([]string, len(m.Events))
	for _, run := range runs {
		for _, number := range run.Events {
			if number > 0 {
				names[number-1] = m.GetEventName(number)
			}
		}
	}
	return names
}

// getEventNumber returns the number of the event that fires from a row of a run, or 0.
func getEventNumber(run *sim.Run, row int) int {
	if row < 0 || row >= len(run.Events) {
		return 0
	}
	return run.Events[row]
}

// DownsampleRun is [sim.Run.Downsample], but keeps the rows of every event, without which a jump would look like motion.
func DownsampleRun(run *sim.Run, rowCount int) sim.Run {
	uncounted := *run
	uncounted.EventCount = 0
	downsampled := uncounted.Downsample(rowCount)
	downsampled.EventCount = run.EventCount
	return downsampled
}

// getEventMarker returns the marker of the event with a number. Circles mark states, and crosses failures.
func getEventMarker(number int) Marker {
	markers := [...]Marker{DiamondMarker, TriangleMarker, SquareMarker, InvertedTriangleMarker, PlusMarker, StarMarker}
	return markers[(number-1)%len(markers)]
}

// ListEventEntries returns the legend entry of each event that has a name.
func ListEventEntries(names []string) (entries []LegendEntry) {
	for k, name := range names {
		if name != "" {
			entries = append(entries, NewMarkerEntry(name, getEventMarker(k+1), ForegroundColor))
		}
	}
	return entries
}

// DrawJumps adds a dotted line for each jump, and the marker of its event where it begins.
// It leaves out a line or a marker that would overlap an earlier one. The halo of the lines may be transparent.
func (a *Axes) DrawJumps(d *Drawing, jumps []Jump, c, halo Color) {
	const radius = 3
	var segments [][2]Point
	var marked []Jump
	for _, jump := range jumps {
		from := a.ToScreen(jump.From)
		segments = append(segments, [2]Point{from, a.ToScreen(jump.To)})
		if a.Area.Inset(-1).Contains(from) && !slices.ContainsFunc(marked, func(other Jump) bool {
			return other.EventNumber == jump.EventNumber && math.Abs(other.From.X-from.X)+math.Abs(other.From.Y-from.Y) < 2.5*radius
		}) {
			marked = append(marked, Jump{From: from, EventNumber: jump.EventNumber})
		}
	}
	d.WithClip(a.Area, func() { d.strokeJumps(segments, c, halo) })
	for _, jump := range marked {
		d.DrawMarker(getEventMarker(jump.EventNumber), jump.From, radius, c.Mix(ForegroundColor, 0.35))
	}
}

// strokeJumps draws a dotted line for each segment, but only one of those whose ends nearly coincide, and a bounded number.
func (d *Drawing) strokeJumps(segments [][2]Point, c, halo Color) {
	const cellSize, maxLineCount = 5, 150
	findCell := func(p Point) Point { return Point{math.Round(p.X / cellSize), math.Round(p.Y / cellSize)} }
	drawn := map[[2]Point]bool{}
	for _, segment := range segments {
		from, to := findCell(segment[0]), findCell(segment[1])
		if vec.IsFinite(from.X+from.Y+to.X+to.Y) && from != to && !drawn[[2]Point{from, to}] && !drawn[[2]Point{to, from}] && len(drawn) < maxLineCount {
			drawn[[2]Point{from, to}] = true
			d.StrokeWithHalo(0.9, c.ScaleAlpha(0.85), halo, SplitIntoDashes(segment[:], 1.8, 3.2)...)
		}
	}
}

// ComputeLegibleDuration returns the time for which a run is plotted by default: its duration or, if it has no end, no
// longer than its events can be told apart.
func ComputeLegibleDuration(run *sim.Run) float64 {
	const maxEventCount = 20
	count := 0
	for k := 0; k < len(run.Events) && run.Outcome == sim.Timeout; k++ {
		if run.Events[k] > 0 && run.Times[k] > 0 {
			if count++; count > maxEventCount {
				return run.Times[k]
			}
		}
	}
	return run.Duration()
}

// removeEventRows returns the times and the controls of a run without the rows from which events fire.
func removeEventRows(run *sim.Run) *sim.Run {
	rest := new(sim.Run)
	for k, t := range run.Times {
		if getEventNumber(run, k) == 0 {
			rest.Times, rest.States, rest.Controls = append(rest.Times, t), append(rest.States, run.States[k]), append(rest.Controls, run.Controls[k])
		}
	}
	return rest
}
