package render

import (
	"image"
	"math"

	"bellmesh/control"
)

// sliceCloud returns the cloud's points that lie within bounds and near the slice, or at any distance from it
// in a projection. The threshold is half the spacing of a uniform distribution. It keeps one point per pixel.
func sliceCloud(s *control.Solution, v *View, bounds Rect, resolution Resolution) (points []Point) {
	n := s.Cloud.VertexCount()
	x := make([]float64, len(v.SliceState))
	maxDistance := math.Pow(float64(n), -1/float64(len(x))) / 2
	seen := map[image.Point]bool{}
vertices:
	for vertex := range n {
		s.Cloud.Position(vertex, x)
		for i := range x {
			if state := &s.Model.States[i]; !v.isAxis(i) && !v.Projected && math.Abs(state.Difference(v.SliceState[i], x[i])) > maxDistance*state.Range.Width() {
				continue vertices
			}
		}
		p := Point{x[v.Axes[0]], x[v.Axes[1]]}
		pixel := image.Pt(int((p.X-bounds.Min.X)/bounds.Width()*float64(resolution.Width)), int((p.Y-bounds.Min.Y)/bounds.Height()*float64(resolution.Height)))
		if bounds.Contains(p) && !seen[pixel] {
			points = append(points, p)
			seen[pixel] = true
		}
	}
	return points
}

// paintCloud draws the points as antialiased discs, whose radius decreases with their number.
func (m *Map) paintCloud(img *image.RGBA, scale float64) {
	w, h := float64(img.Rect.Dx()), float64(img.Rect.Dy())
	radius := min(max(0.13*math.Sqrt(w*h/float64(len(m.CloudPoints))), 0.45*scale), 1.6*scale)
	color := RGB(0)
	opacity := 0.7
	switch {
	case m.OverlaysOnly:
		color = ForegroundColor
		opacity = 1
	case m.Palette == Magma:
		color = White
	}
	for _, p := range m.CloudPoints {
		center := Point{m.X.Normalize(p.X) * w, (1 - m.Y.Normalize(p.Y)) * h}
		if !(Rect{Max: Point{w, h}}).Contains(center) {
			continue
		}
		box := image.Rect(int(center.X-radius-1), int(center.Y-radius-1), int(center.X+radius+2), int(center.Y+radius+2)).Intersect(img.Rect)
		for y := box.Min.Y; y < box.Max.Y; y++ {
			for x := box.Min.X; x < box.Max.X; x++ {
				if coverage := min(radius+0.5-center.Sub(Point{float64(x) + 0.5, float64(y) + 0.5}).Len(), 1); coverage > 0 {
					pixel := img.Pix[img.PixOffset(x, y):]
					setPixel(pixel, Color{pixel[0], pixel[1], pixel[2], 255}.Mix(color, opacity*coverage))
				}
			}
		}
	}
}
