package render

import "math"

// Marker is the symbol at a data point, which distinguishes series in grayscale too.
type Marker uint8

// The markers.
const (
	CircleMarker Marker = iota
	SquareMarker
	TriangleMarker
	DiamondMarker
	InvertedTriangleMarker
	PlusMarker
	CrossMarker
	StarMarker
	NoMarker
)

// SeriesMarker returns the marker of series k. [StarMarker] is reserved for isolated points.
func SeriesMarker(k int) Marker { return Marker(k % int(StarMarker)) }

// buildPolygon returns the marker as a polygon with about the area of a disc of this radius.
func (m Marker) buildPolygon(center Point, radius float64) []Point {
	var polygon []Point
	// repeatCorners repeats corners n times around center, starting at angle from the upward direction.
	repeatCorners := func(n int, angle float64, corners ...Point) []Point {
		for k := range n {
			radial := Polar(radius, angle-math.Pi/2+2*math.Pi*float64(k)/float64(n))
			for _, c := range corners {
				polygon = append(polygon, center.Add(radial.Mul(c.Y)).Add(radial.Perp().Mul(c.X)))
			}
		}
		return polygon
	}
	arm := []Point{{-0.36, 1.35}, {0.36, 1.35}, {0.36, 0.36}}
	switch m {
	case SquareMarker:
		return repeatCorners(4, math.Pi/4, Point{Y: 1.25})
	case TriangleMarker:
		return repeatCorners(3, 0, Point{Y: 1.45})
	case DiamondMarker:
		return repeatCorners(4, 0, Point{Y: 1.3})
	case InvertedTriangleMarker:
		return repeatCorners(3, math.Pi, Point{Y: 1.45})
	case PlusMarker:
		return repeatCorners(4, 0, arm...)
	case CrossMarker:
		return repeatCorners(4, math.Pi/4, arm...)
	case StarMarker:
		return repeatCorners(5, 0, Point{Y: 2}, Point{0.47, 0.65})
	}
	return Circle(center, radius)
}

// DrawMarker adds a marker with a white halo.
func (d *Drawing) DrawMarker(m Marker, center Point, radius float64, c Color) {
	if m == NoMarker {
		return
	}
	outline := m.buildPolygon(center, radius)
	d.Stroke(1.4, White, ClosePolygon(outline))
	d.Fill(outline, c)
}

// NewMarkerEntry returns the legend entry of a marker.
func NewMarkerEntry(text string, m Marker, c Color) LegendEntry {
	return LegendEntry{Text: text, DrawSymbol: func(d *Drawing, box Rect) { d.DrawMarker(m, box.Center(), 3.5, c) }}
}
