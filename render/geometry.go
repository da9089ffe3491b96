package render

import (
	"math"
	"slices"
)

// Point is a position or a displacement in the plane.
type Point struct{ X, Y float64 }

// Pt is shorthand for Point{x, y}.
func Pt(x, y float64) Point { return Point{x, y} }

// Polar returns the point at a distance from the origin and an angle from the x axis.
func Polar(distance, angle float64) Point {
	sin, cos := math.Sincos(angle)
	return Point{distance * cos, distance * sin}
}

// Add returns p + q.
func (p Point) Add(q Point) Point { return Point{p.X + q.X, p.Y + q.Y} }

// Sub returns p − q.
func (p Point) Sub(q Point) Point { return Point{p.X - q.X, p.Y - q.Y} }

// Mul returns k·p.
func (p Point) Mul(k float64) Point { return Point{k * p.X, k * p.Y} }

// Dot is the scalar product.
func (p Point) Dot(q Point) float64 { return p.X*q.X + p.Y*q.Y }

// Cross is the signed area of the parallelogram on p and q.
func (p Point) Cross(q Point) float64 { return p.X*q.Y - p.Y*q.X }

// Len is the distance from the origin.
func (p Point) Len() float64 { return math.Sqrt(p.Dot(p)) }

// Angle is the direction of p, from the x axis towards the y axis.
func (p Point) Angle() float64 { return math.Atan2(p.Y, p.X) }

// Perp returns p rotated by π/2, from the x axis toward the y axis.
func (p Point) Perp() Point { return Point{-p.Y, p.X} }

// Unit returns p scaled to length 1; the origin gives the x axis.
func (p Point) Unit() Point {
	if n := p.Len(); n > 0 {
		return p.Mul(1 / n)
	}
	return Point{1, 0}
}

// Lerp interpolates linearly from p, at fraction 0, to q, at fraction 1.
func (p Point) Lerp(q Point, fraction float64) Point { return p.Add(q.Sub(p).Mul(fraction)) }

// Rect is an axis-aligned rectangle.
type Rect struct{ Min, Max Point }

// NewRect returns the rectangle with its minimum corner at (x, y) and the given size.
func NewRect(x, y, w, h float64) Rect { return Rect{Point{x, y}, Point{x + w, y + h}} }

// Width returns the extent along x.
func (r Rect) Width() float64 { return r.Max.X - r.Min.X }

// Height returns the extent along y.
func (r Rect) Height() float64 { return r.Max.Y - r.Min.Y }

// Center returns the midpoint.
func (r Rect) Center() Point { return r.Min.Lerp(r.Max, 0.5) }

// Contains reports whether p lies in the closed rectangle.
func (r Rect) Contains(p Point) bool {
	return r.Min.X <= p.X && p.X <= r.Max.X && r.Min.Y <= p.Y && p.Y <= r.Max.Y
}

// Inset moves every side inwards by d.
func (r Rect) Inset(d float64) Rect { return r.Crop(d, d, d, d) }

// Crop moves each side inwards by its own distance.
func (r Rect) Crop(left, top, right, bottom float64) Rect {
	return Rect{Point{r.Min.X + left, r.Min.Y + top}, Point{r.Max.X - right, r.Max.Y - bottom}}
}

// FitAspect returns the largest rectangle with the same center whose height is ratio times its width.
func (r Rect) FitAspect(ratio float64) Rect {
	width := min(r.Width(), r.Height()/ratio)
	dx := (r.Width() - width) / 2
	dy := (r.Height() - ratio*width) / 2
	return r.Crop(dx, dy, dx, dy)
}

// Corners returns the rectangle as a polygon.
func (r Rect) Corners() []Point {
	return []Point{r.Min, {r.Max.X, r.Min.Y}, r.Max, {r.Min.X, r.Max.Y}}
}

// RoundCorners returns the rectangle as a polygon with rounded corners.
func (r Rect) RoundCorners(radius float64) []Point {
	radius = min(radius, r.Width()/2, r.Height()/2)
	outline := make([]Point, 0, 4*len(cornerArcs[0]))
	for i, center := range r.Inset(radius).Corners() {
		for _, direction := range cornerArcs[i] {
			outline = append(outline, center.Add(direction.Mul(radius)))
		}
	}
	return outline
}

// cornerArcs has a quarter of the unit circle for each of [Rect.Corners]. A window draws hundreds of rounded rectangles per frame.
var cornerArcs = func() (arcs [4][7]Point) {
	for i := range arcs {
		for k := range arcs[i] {
			arcs[i][k] = Polar(1, (float64(i+2)+float64(k)/6)*math.Pi/2)
		}
	}
	return arcs
}()

// Arc returns a polyline along a circle, fine enough for a radius in drawing units.
func Arc(center Point, radius, from, to float64) []Point {
	n := 2 + int(min(math.Abs(to-from)*(1+1.5*math.Sqrt(math.Abs(radius))), 200))
	line := make([]Point, n+1)
	for k := range line {
		line[k] = center.Add(Polar(radius, from+(to-from)*float64(k)/float64(n)))
	}
	return line
}

// Circle returns a circle as a polygon.
func Circle(center Point, radius float64) []Point { return Arc(center, radius, 0, 2*math.Pi)[1:] }

// ClosePolygon returns a polygon as a polyline whose last point repeats the first.
func ClosePolygon(polygon []Point) []Point {
	return append(slices.Clip(polygon), polygon[0])
}

// SplitIntoDashes splits a polyline into dashes, with the given dash and gap lengths.
func SplitIntoDashes(line []Point, dash, gap float64) [][]Point {
	var dashes [][]Point
	if len(line) == 0 {
		return nil
	}
	current := []Point{line[0]}
	inDash := true
	remaining := dash
	for k := 1; k < len(line); k++ {
		from := line[k-1]
		for length := line[k].Sub(from).Len(); length > remaining && length < 1e6; length = line[k].Sub(from).Len() {
			from = from.Lerp(line[k], remaining/length)
			remaining = dash
			if inDash {
				dashes = append(dashes, append(current, from))
				remaining = gap
			}
			current = []Point{from}
			inDash = !inDash
		}
		remaining -= line[k].Sub(from).Len()
		current = append(current, line[k])
	}
	if inDash {
		dashes = append(dashes, current)
	}
	return dashes
}

// simplifyPolyline drops the points of line that lie within tolerance of the result (Douglas–Peucker).
func simplifyPolyline(line []Point, tolerance float64) []Point {
	if len(line) < 3 {
		return line
	}
	kept := []Point{line[0]}
	var split func(a, b int)
	split = func(a, b int) {
		chord := line[b].Sub(line[a])
		maxSquaredDistance := tolerance * tolerance
		farthest := -1
		for k := a + 1; k < b; k++ {
			offset := line[k].Sub(line[a])
			if projection := offset.Dot(chord); projection > 0 {
				offset = offset.Sub(chord.Mul(min(projection/chord.Dot(chord), 1)))
			}
			if d := offset.Dot(offset); d > maxSquaredDistance {
				maxSquaredDistance, farthest = d, k
			}
		}
		if farthest < 0 {
			kept = append(kept, line[b])
			return
		}
		split(a, farthest)
		split(farthest, b)
	}
	split(0, len(line)-1)
	return kept
}

// ComputeBoundingBox returns the smallest rectangle that contains points, which must not be empty.
func ComputeBoundingBox(points []Point) Rect {
	r := Rect{points[0], points[0]}
	for _, p := range points {
		r = Rect{Point{min(r.Min.X, p.X), min(r.Min.Y, p.Y)}, Point{max(r.Max.X, p.X), max(r.Max.Y, p.Y)}}
	}
	return r
}

// Intersect returns the part of r that is in other. It has no area if they are disjoint.
func (r Rect) Intersect(other Rect) Rect {
	corner := Point{max(r.Min.X, other.Min.X), max(r.Min.Y, other.Min.Y)}
	return Rect{corner, Point{max(min(r.Max.X, other.Max.X), corner.X), max(min(r.Max.Y, other.Max.Y), corner.Y)}}
}
