package window

import (
	"cmp"
	"slices"

	"bellmesh/render"
)

// tessellator converts polygons and polylines, in pixels, to triangles. It antialiases edges with a one-pixel
// alpha fringe, which is much cheaper than multisampling.
type tessellator struct {
	vertices []meshVertex
	indices  []uint32
	ring     []uint32 // scratch buffer of fillPolygon
}

type meshVertex struct {
	position render.Point
	color    render.Color
}

func (t *tessellator) reset() { t.vertices, t.indices = t.vertices[:0], t.indices[:0] }

func (t *tessellator) addQuad(a, b, c, d uint32) { t.indices = append(t.indices, a, b, c, a, c, d) }

// computeDirection returns the unit vector from one point to another, or the zero vector if they coincide.
func computeDirection(from, to render.Point) render.Point {
	if from == to {
		return render.Point{}
	}
	return to.Sub(from).Unit()
}

// computeMiter returns the offset of a vertex that moves both adjacent edges one pixel along their normals, given their directions.
func computeMiter(in, out render.Point) render.Point {
	in, out = cmp.Or(in, out), cmp.Or(out, in)
	normal := in.Add(out).Mul(0.5).Perp()
	return normal.Mul(1 / max(normal.Dot(normal), 0.25)) // miter limit for sharp corners
}

// isSharpCorner reports whether a line turns by over 100° at a vertex, so that a miter would be long.
func isSharpCorner(previous, at, following render.Point) bool {
	in, out := at.Sub(previous), following.Sub(at)
	return in.Dot(out) < 0 && in.Unit().Dot(out.Unit()) < -0.17
}

// strokePolyline strokes a line in pieces that meet in round joins at its sharp corners. A limited miter there would
// narrow both segments along their whole length.
func (t *tessellator) strokePolyline(line []render.Point, width float64, c render.Color) {
	const minJoinWidth = 2.5 // below it, the notch between two pieces is not visible
	last := len(line) - 1
	isClosed := last > 2 && line[0] == line[last]
	start := 0
	for k := 1; k <= last; k++ {
		if k < last && !isSharpCorner(line[k-1], line[k], line[k+1]) {
			continue
		}
		isWholeLoop := isClosed && start == 0 && k == last && !isSharpCorner(line[last-1], line[0], line[1])
		t.strokeMitered(line[start:k+1], width, c, isWholeLoop)
		if (k < last || isClosed && !isWholeLoop) && width >= minJoinWidth {
			t.fillPolygon(render.Circle(line[k], width/2), c)
		}
		start = k
	}
}

func (t *tessellator) strokeMitered(line []render.Point, width float64, c render.Color, closed bool) {
	if width < 1 {
		c = c.ScaleAlpha(width)
		width = 1
	}
	last := len(line) - 1
	first := uint32(len(t.vertices))
	transparent := c.ScaleAlpha(0)
	var in render.Point
	if closed {
		in = computeDirection(line[last-1], line[0])
	}
	for k, p := range line {
		following := line[min(k+1, last)]
		if closed && k == last {
			following = line[1]
		}
		out := computeDirection(p, following)
		normal := computeMiter(in, out)
		in = out
		inner, outer := normal.Mul(width/2-0.5), normal.Mul(width/2+0.5)
		t.vertices = append(t.vertices, meshVertex{p.Add(outer), transparent}, meshVertex{p.Add(inner), c}, meshVertex{p.Sub(inner), c}, meshVertex{p.Sub(outer), transparent})
	}
	for k := range uint32(last) {
		for band := range uint32(3) {
			i := first + 4*k + band
			t.addQuad(i, i+1, i+5, i+4)
		}
	}
}

func (t *tessellator) fillPolygon(polygon []render.Point, c render.Color) {
	n := len(polygon)
	first := uint32(len(t.vertices))
	doubleArea := 0.0
	previous := polygon[n-1]
	for _, p := range polygon {
		doubleArea += previous.Cross(p)
		previous = p
	}
	orientation := 1.0
	if doubleArea < 0 {
		orientation = -1
	}
	t.ring = t.ring[:0]
	convex := true
	transparent := c.ScaleAlpha(0)
	in := computeDirection(previous, polygon[0])
	for k, p := range polygon {
		nextIndex := k + 1
		if nextIndex == n {
			nextIndex = 0
		}
		following := polygon[nextIndex]
		out := computeDirection(p, following)
		inward := computeMiter(in, out).Mul(0.5 * orientation)
		t.vertices = append(t.vertices, meshVertex{p.Add(inward), c}, meshVertex{p.Sub(inward), transparent})
		i, next := first+2*uint32(k), first+2*uint32(nextIndex)
		t.addQuad(i, i+1, next+1, next)
		t.ring = append(t.ring, uint32(k))
		convex = convex && orientation*p.Sub(previous).Cross(following.Sub(p)) > -1e-6
		previous, in = p, out
	}
	emit := func(a, b, c uint32) { t.indices = append(t.indices, first+2*a, first+2*b, first+2*c) }
	// Ear clipping for a concave polygon. If no ear is found the polygon self-intersects, and the remainder is drawn
	// as a triangle fan, like a convex polygon.
	for k, misses := 0, 0; !convex && len(t.ring) > 3 && misses < len(t.ring); {
		k %= len(t.ring)
		a := t.ring[(k+len(t.ring)-1)%len(t.ring)]
		b := t.ring[k]
		c := t.ring[(k+1)%len(t.ring)]
		if t.isEar(polygon, polygon[a], polygon[b], polygon[c], orientation) {
			emit(a, b, c)
			t.ring = slices.Delete(t.ring, k, k+1)
			misses = 0
		} else {
			misses++
		}
		k++
	}
	for k := 2; k < len(t.ring); k++ {
		emit(t.ring[0], t.ring[k-1], t.ring[k])
	}
}

// isEar reports whether vertex b is convex and triangle abc contains no other vertex.
func (t *tessellator) isEar(polygon []render.Point, a, b, c render.Point, orientation float64) bool {
	side := func(from, to, p render.Point) float64 { return orientation * to.Sub(from).Cross(p.Sub(from)) }
	if side(a, b, c) < 0 {
		return false
	}
	for _, k := range t.ring {
		if p := polygon[k]; p != a && p != b && p != c && side(c, a, p) >= 0 && side(a, b, p) > 0 && side(b, c, p) > 0 {
			return false
		}
	}
	return true
}
