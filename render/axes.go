package render

// Dimensions of a plot's decorations, in drawing units.
const (
	tickLength    = 4
	colorBarGap   = 10
	colorBarWidth = 12
	lineHeight    = 18
)

// Axes is a rectangle of a drawing with a scale along each side.
type Axes struct {
	X, Y Axis
	Area Rect
	// MinTickWidth is the least space for the ticks' labels along y, which aligns the y label with those of other axes.
	MinTickWidth float64
	// NoYLabels draws the ticks along y without labels.
	NoYLabels bool
}

// Margins is the space that a plot's ticks, labels and color bar need around its area.
type Margins struct {
	// Left and Right exclude TickWidths.
	Left, Top, Right, Bottom float64
	// TickWidths are the widths of the ticks' labels along y and along the color bar.
	TickWidths [2]float64
}

// The margins that every pair of axes needs.
var axesMargins = Margins{Left: tickLength + lineHeight + 6, Top: 8, Right: 16, Bottom: tickLength + 2*lineHeight + 4}

// Union returns margins that are enough for both m and other.
func (m Margins) Union(other Margins) Margins {
	return Margins{
		max(m.Left, other.Left), max(m.Top, other.Top), max(m.Right, other.Right), max(m.Bottom, other.Bottom),
		[2]float64{max(m.TickWidths[0], other.TickWidths[0]), max(m.TickWidths[1], other.TickWidths[1])},
	}
}

// Width returns the total of the left and right margins.
func (m Margins) Width() float64 { return m.Left + m.Right + m.TickWidths[0] + m.TickWidths[1] }

// Height returns the total of the top and bottom margins.
func (m Margins) Height() float64 { return m.Top + m.Bottom }

// Crop returns bounds less the margins.
func (m Margins) Crop(bounds Rect) Rect {
	return bounds.Crop(m.Left+m.TickWidths[0], m.Top, m.Right+m.TickWidths[1], m.Bottom)
}

// MeasureMargins returns the margins of the axes in bounds of the given height.
func (a *Axes) MeasureMargins(height float64) Margins {
	margins := axesMargins
	margins.TickWidths[0] = measureWidestTick(computeVerticalTicks(&a.Y, height-margins.Height()))
	return margins
}

// ToScreen converts data coordinates to drawing coordinates.
func (a *Axes) ToScreen(p Point) Point {
	return Point{a.Area.Min.X + a.Area.Width()*a.X.Normalize(p.X), a.Area.Max.Y - a.Area.Height()*a.Y.Normalize(p.Y)}
}

// ToData is the inverse of [Axes.ToScreen], for linear axes.
func (a *Axes) ToData(p Point) Point {
	return Point{
		a.X.Range.Lo + a.X.Range.Width()*(p.X-a.Area.Min.X)/a.Area.Width(),
		a.Y.Range.Lo + a.Y.Range.Width()*(a.Area.Max.Y-p.Y)/a.Area.Height(),
	}
}

// PolylinesToScreen applies [Axes.ToScreen] to polylines, and drops the points that make no visible difference.
func (a *Axes) PolylinesToScreen(lines [][]Point) [][]Point {
	transformed := make([][]Point, len(lines))
	for i, line := range lines {
		transformed[i] = make([]Point, len(line))
		for k, p := range line {
			transformed[i][k] = a.ToScreen(p)
		}
		transformed[i] = simplifyPolyline(transformed[i], 0.08)
	}
	return transformed
}

func computeVerticalTicks(a *Axis, height float64) []Tick {
	ticks := a.ComputeTicks(int(height / 38))
	for targetCount := 4; len(ticks) < 3 && targetCount < 8 && float64(targetCount) < height/15; targetCount++ { // two ticks are too few to read the scale
		ticks = a.ComputeTicks(targetCount)
	}
	return ticks
}

// computeHorizontalTicks has the density of computeVerticalTicks, unless the labels are too wide for it.
func computeHorizontalTicks(a *Axis, width float64) []Tick {
	return a.ComputeTicks(int(width / max(38, measureWidestTick(computeVerticalTicks(a, width))+18)))
}

// DrawGrid adds a line across the area at each tick.
func (a *Axes) DrawGrid(d *Drawing, c Color) {
	r := a.Area
	for _, t := range computeHorizontalTicks(&a.X, r.Width()) {
		x := a.ToScreen(Point{X: t.Value}).X
		d.DrawLine(1, c, Point{x, r.Min.Y}, Point{x, r.Max.Y})
	}
	for _, t := range computeVerticalTicks(&a.Y, r.Height()) {
		y := a.ToScreen(Point{Y: t.Value}).Y
		d.DrawLine(1, c, Point{r.Min.X, y}, Point{r.Max.X, y})
	}
}

// Draw adds the frame, the ticks and the labels.
func (a *Axes) Draw(d *Drawing) { a.drawFrame(d, true, max(a.measureYTicks(), a.MinTickWidth), 1) }

func (a *Axes) measureYTicks() float64 {
	return measureWidestTick(computeVerticalTicks(&a.Y, a.Area.Height()))
}

// drawFrame adds the frame, the ticks and the labels; those of the x axis only if labelX is set.
// The y axis label has at most maxLines lines, and is offset by tickWidth.
func (a *Axes) drawFrame(d *Drawing, labelX bool, tickWidth float64, maxLines int) {
	r := a.Area
	d.Stroke(1, ForegroundColor, ClosePolygon(r.Inset(-0.5).Corners()))
	for _, t := range computeHorizontalTicks(&a.X, r.Width()) {
		x := a.ToScreen(Point{X: t.Value}).X
		d.DrawLine(1, ForegroundColor, Point{x, r.Max.Y}, Point{x, r.Max.Y + tickLength + 1})
		if labelX {
			d.drawTickLabel(t.Label, Point{x, r.Max.Y + tickLength + 10}, AlignCenter)
		}
	}
	if labelX {
		d.DrawText(LabelFont.Truncate(a.X.Label, r.Width()), Point{r.Center().X, r.Max.Y + tickLength + 10 + lineHeight}, AlignCenter, LabelFont, ForegroundColor)
	}
	if !a.NoYLabels {
		d.drawVerticalAxis(&a.Y, r, -1, tickWidth, maxLines)
		return
	}
	for _, t := range computeVerticalTicks(&a.Y, r.Height()) {
		y := a.ToScreen(Point{Y: t.Value}).Y
		d.DrawLine(1, ForegroundColor, Point{r.Min.X, y}, Point{r.Min.X - tickLength - 1, y})
	}
}

// drawVerticalAxis adds ticks and a label along the left (side −1) or right (side 1) edge of r.
func (d *Drawing) drawVerticalAxis(a *Axis, r Rect, side, tickWidth float64, maxLines int) {
	x := r.Min.X
	align := AlignRight
	if side > 0 {
		x = r.Max.X
		align = AlignLeft
	}
	for _, t := range computeVerticalTicks(a, r.Height()) {
		y := r.Max.Y - r.Height()*a.Normalize(t.Value)
		d.DrawLine(1, ForegroundColor, Point{x, y}, Point{x + side*(tickLength+1), y})
		d.drawTickLabel(t.Label, Point{x + side*(tickLength+4), y}, align)
	}
	label := verticalLabelFont.Wrap(a.Label, r.Height()+labelOverhang, maxLines)
	for k, line := range label {
		d.DrawText(line, Point{x + side*(tickLength+tickWidth+15) + labelLineHeight*float64(k+1-len(label)), r.Center().Y}, AlignCenter, verticalLabelFont, ForegroundColor)
	}
}

var verticalLabelFont = Font{Size: TextSize, Vertical: true, Math: true}

const (
	labelOverhang   = 8  // length by which a vertical label may exceed its axis
	labelLineHeight = 14 // distance between the lines of a label
)
