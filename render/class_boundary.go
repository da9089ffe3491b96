package render

import (
	"image"
	"math"
	"slices"

	"bellmesh/internal/vec"
)

// ClassBoundary is a smooth curve between two classes of a policy field. Near it, it overrides the field's grid.
type ClassBoundary struct {
	Points []Point
	// Left and Right are the classes on the two sides, looking along Points with the y axis upward.
	Left, Right int
	// Margin bounds the distance to the grid's staircase along each axis.
	Margin Point
}

// findClassBoundaries returns the switching curves that separate two classes of the field.
func (m *Map) findClassBoundaries(curves []switchingCurve) (boundaries []ClassBoundary) {
	g := m.Field
	if m.Scale.Classes == nil || m.IsCurve() || m.View.hasBands() {
		return nil
	}
	for _, curve := range curves {
		margin := g.toData(Point{curve.tolerance + 1, curve.tolerance + 1}).Sub(g.Bounds.Min)
		left, right := g.findClassBeside(curve.traced, 0.3), g.findClassBeside(curve.traced, -0.3)
		if left != right && min(left, right) >= 0 {
			boundaries = append(boundaries, ClassBoundary{curve.points, left, right, margin})
		}
	}
	return boundaries
}

// findClassBeside returns the most frequent class at a signed offset to the left of line, which is in grid
// coordinates, or −1 if the field is not finite there.
func (g *Grid) findClassBeside(line []Point, offset float64) int {
	var counts [maxCategories]int
	for k := 1; k < len(line); k++ {
		p := line[k-1].Lerp(line[k], 0.5).Add(line[k].Sub(line[k-1]).Unit().Perp().Mul(offset))
		if class := g.interpolateClass(g.locatePoint(g.toData(p))); vec.IsFinite(class) {
			counts[int(class)]++
		}
	}
	if maxCount := slices.Max(counts[:]); maxCount > 0 {
		return slices.Index(counts[:], maxCount)
	}
	return -1
}

// paintClassBoundaries colors each pixel near a boundary by its side of the nearest one, with antialiasing.
func (m *Map) paintClassBoundaries(img *image.RGBA) {
	size := Point{float64(img.Rect.Dx()), float64(img.Rect.Dy())}
	toPixel := func(p Point) Point { return Point{m.X.Normalize(p.X) * size.X, (1 - m.Y.Normalize(p.Y)) * size.Y} }
	distances := slices.Repeat([]float32{math.MaxFloat32}, img.Rect.Dx()*img.Rect.Dy())
	for _, b := range m.ClassBoundaries {
		margin := max(b.Margin.X/m.X.Range.Width()*size.X, b.Margin.Y/m.Y.Range.Width()*size.Y, 1)
		left, right := m.Palette.classColor(b.Left, len(m.Scale.Classes)), m.Palette.classColor(b.Right, len(m.Scale.Classes))
		isOpen := b.Points[0] != b.Points[len(b.Points)-1]
		for k := 1; k < len(b.Points); k++ {
			from, to := toPixel(b.Points[k-1]), toPixel(b.Points[k])
			direction, length := to.Sub(from).Unit(), to.Sub(from).Len()
			box := ComputeBoundingBox([]Point{from, to}).Inset(-margin)
			pixels := image.Rect(int(box.Min.X), int(box.Min.Y), int(box.Max.X)+1, int(box.Max.Y)+1).Intersect(img.Rect)
			for y := pixels.Min.Y; y < pixels.Max.Y; y++ {
				for x := pixels.Min.X; x < pixels.Max.X; x++ {
					offset := Point{float64(x) + 0.5, float64(y) + 0.5}.Sub(from)
					along, across := offset.Dot(direction), offset.Cross(direction)
					if math.Abs(across) > margin || isOpen && (k == 1 && along < 0 || k == len(b.Points)-1 && along > length) {
						continue
					}
					distance := Point{max(-along, along-length, 0), across}.Len()
					// Beyond a corner both segments are equally near, and the one that faces the pixel has the right side.
					rank := float32(distance - 1e-3*math.Abs(across))
					if nearest := &distances[y*img.Rect.Dx()+x]; distance <= margin && rank < *nearest {
						*nearest = rank
						setPixel(img.Pix[img.PixOffset(x, y):], right.Mix(left, 0.5+math.Copysign(min(distance, 0.5), across)))
					}
				}
			}
		}
	}
}
