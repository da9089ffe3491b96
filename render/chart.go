package render

import (
	"math"
	"strings"

	"bellmesh/internal/vec"
	"bellmesh/sim"
)

// Chart is a line chart. Like a [Map], it is plain data.
type Chart struct {
	X, Y   Axis
	Series []Series
	// EventNames are the legend's texts for the series' jumps; see [ListEventEntries].
	EventNames []string
}

// Series is one line of a chart. A point that is not finite, or not positive on a logarithmic
// axis, is omitted and breaks the line.
type Series struct {
	Name   string
	Color  Color
	Marker Marker
	Points []Point
	// ReferenceLines draws a dashed horizontal line at each point's y, instead of joining the points.
	ReferenceLines bool
	// IsEstimate draws a thin dashed line with open markers.
	IsEstimate bool
	// SamplePaths holds additional sample paths, which are drawn translucent behind all series.
	SamplePaths [][]Point
	// Band holds the lower and the upper end of a translucent band, such as that of an error, at each of its positions.
	Band [][]Point
	// Jumps are the events of a run, at which Points has gaps.
	Jumps []Jump
}

// NewLogAxis returns a logarithmic axis that contains the positive, finite values and at least two powers of ten.
func NewLogAxis(label string, values []float64) Axis {
	lo, hi := math.Inf(1), math.Inf(-1)
	for _, v := range values {
		if v > 0 && vec.IsFinite(v) {
			lo, hi = min(lo, math.Log10(v)), max(hi, math.Log10(v))
		}
	}
	if lo > hi {
		lo, hi = 0, 1
	}
	pad := max(hi-lo, 1) / 20
	lo, hi = lo-pad, hi+pad
	if math.Floor(hi) <= math.Ceil(lo) {
		lo = math.Floor(lo)
		hi = math.Ceil(hi)
	}
	return Axis{Label: label, Log: true, Range: sim.Interval{Lo: math.Pow(10, lo), Hi: math.Pow(10, hi)}}
}

// computeMinorTicks returns 2 to 9 times each power of ten, if the axis is logarithmic and length is sufficient.
func (a *Axis) computeMinorTicks(length float64) (values []float64) {
	if !a.Log || !(length/math.Log10(a.Range.Hi/a.Range.Lo) >= 35) {
		return nil
	}
	for power := math.Pow(10, math.Floor(math.Log10(a.Range.Lo))); power < a.Range.Hi; power *= 10 {
		for digit := 2.0; digit < 10; digit++ {
			if a.Range.Contains(digit * power) {
				values = append(values, digit*power)
			}
		}
	}
	return values
}

// isPlottable reports whether x has a position along the axis, inside or outside its range.
func (a *Axis) isPlottable(x float64) bool { return vec.IsFinite(x) && (x > 0 || !a.Log) }

// LegendEntries returns a legend entry for each named event and series.
func (c *Chart) LegendEntries() []LegendEntry {
	entries := ListEventEntries(c.EventNames)
	for _, s := range c.Series {
		if s.Name != "" {
			entries = append(entries, LegendEntry{Text: s.Name, CanWrap: true, DrawSymbol: func(d *Drawing, box Rect) {
				s.strokeLine(d, horizontalMidline(box))
				s.drawMarker(d, box.Center())
			}})
		}
	}
	return entries
}

const markerRadius = 2.9

func (s *Series) drawMarker(d *Drawing, center Point) {
	d.DrawMarker(s.Marker, center, markerRadius, s.Color)
	if s.IsEstimate && s.Marker != NoMarker {
		d.Fill(s.Marker.buildPolygon(center, markerRadius-1), White)
	}
}

func (s *Series) strokeLine(d *Drawing, line []Point) {
	if s.ReferenceLines || s.IsEstimate {
		d.Stroke(0.9, s.Color, SplitIntoDashes(line, 4, 3)...)
	} else {
		d.Stroke(1.5, s.Color, line)
	}
}

// Draw adds the chart without its legend, the first series on top, and returns the axes as laid out.
func (c *Chart) Draw(d *Drawing, bounds Rect) Axes {
	return DrawStackedCharts(d, Layout{Bounds: bounds}, *c)[0]
}

// maxStackLabelLines is the maximum number of lines of a y label in stacked charts.
const maxStackLabelLines = 3

// LabelFits reports whether the y label fits untruncated beside a stacked chart of this height.
func (c *Chart) LabelFits(height float64) bool {
	return !strings.Contains(strings.Join(verticalLabelFont.Wrap(c.Y.Label, height+labelOverhang, maxStackLabelLines), ""), "…")
}

// stackGap is the distance between stacked charts.
const stackGap = 12

// computeChartHeight returns the height of each of chartCount charts in a stack of the given height.
func computeChartHeight(stackHeight float64, chartCount int) float64 {
	return (stackHeight+stackGap)/float64(chartCount) - stackGap
}

// MeasureStackMargins returns the margins of stacked charts in bounds of the given height.
func MeasureStackMargins(height float64, charts ...Chart) Margins {
	margins := axesMargins
	height = computeChartHeight(height-margins.Height(), len(charts))
	for _, c := range charts {
		lineCount := len(verticalLabelFont.Wrap(c.Y.Label, height+labelOverhang, maxStackLabelLines))
		margins.Left = max(margins.Left, axesMargins.Left+labelLineHeight*float64(lineCount-1))
		margins.TickWidths[0] = max(margins.TickWidths[0], measureWidestTick(computeVerticalTicks(&c.Y, height)))
	}
	return margins
}

// DrawStackedCharts adds charts stacked vertically, which share the x axis of the last.
func DrawStackedCharts(d *Drawing, layout Layout, charts ...Chart) []Axes {
	extraHeight := axesMargins.Union(layout.MinMargins).Height() - axesMargins.Height()
	margins := MeasureStackMargins(layout.Bounds.Height()-extraHeight, charts...).Union(layout.MinMargins)
	area := margins.Crop(layout.Bounds)
	height := computeChartHeight(area.Height(), len(charts))
	stack := make([]Axes, len(charts))
	for k, c := range charts {
		stack[k] = Axes{X: c.X, Y: c.Y, Area: NewRect(area.Min.X, area.Min.Y+float64(k)*(height+stackGap), area.Width(), height)}
		c.drawContent(d, &stack[k])
		stack[k].drawFrame(d, k == len(charts)-1, margins.TickWidths[0], maxStackLabelLines)
	}
	return stack
}

func (c *Chart) drawContent(d *Drawing, a *Axes) {
	r := a.Area
	a.DrawGrid(d, GridColor)
	a.hatchBeyondConstraints(d)
	d.WithClip(r, func() {
		for _, s := range c.Series {
			s.drawBand(d, a)
			a.DrawEnsembleCurves(d, s.SamplePaths, s.Color)
		}
	})
	for k := len(c.Series) - 1; k >= 0; k-- {
		c.Series[k].draw(d, a)
	}
	for _, v := range a.X.computeMinorTicks(r.Width()) {
		x := a.ToScreen(Point{X: v}).X
		d.DrawLine(0.7, ForegroundColor, Point{x, r.Max.Y}, Point{x, r.Max.Y + 3})
	}
	for _, v := range a.Y.computeMinorTicks(r.Height()) {
		y := a.ToScreen(Point{Y: v}).Y
		d.DrawLine(0.7, ForegroundColor, Point{r.Min.X, y}, Point{r.Min.X - 3, y})
	}
}

func (s *Series) draw(d *Drawing, a *Axes) {
	var markers []Point
	lines := [][]Point{nil}
	for _, p := range s.Points {
		if !a.X.isPlottable(p.X) || !a.Y.isPlottable(p.Y) {
			lines = append(lines, nil)
			continue
		}
		position := a.ToScreen(p)
		if s.ReferenceLines {
			lines = append(lines, []Point{{a.Area.Min.X, position.Y}, {a.Area.Max.X, position.Y}})
		} else {
			lines[len(lines)-1] = append(lines[len(lines)-1], position)
		}
		if a.X.Range.Contains(p.X) && a.Y.Range.Contains(p.Y) {
			markers = append(markers, position)
		}
	}
	d.WithClip(a.Area, func() {
		for _, line := range lines {
			if s.SamplePaths != nil {
				d.Stroke(3.2, White.ScaleAlpha(0.85), simplifyPolyline(line, 0.05))
			}
			s.strokeLine(d, simplifyPolyline(line, 0.05))
		}
	})
	a.DrawJumps(d, s.Jumps, s.Color, Color{})
	for _, position := range markers {
		s.drawMarker(d, position)
	}
}
