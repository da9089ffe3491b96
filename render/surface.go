package render

import (
	"cmp"
	"context"
	"image"
	"math"

	"bellmesh/internal/par"
)

// Surface is the field of a [Map] as a shaded height field, in parallel projection from the view's [Camera].
// Its coordinates are normalized to the unit cube, with the origin at the base plane's nearest corner: x runs from
// there to the right, and y to the left.
type Surface struct {
	source *Map
	// Area is the bounding box of the projected cube.
	Area Rect

	field  *Grid   // the map's field, extrapolated into the infeasible set
	bounds Rect    // including the labels
	scale  float64 // pixels per drawing unit
	origin Point   // the projection of the base plane's nearest corner
	x, y   Point   // the projections of the unit vectors along x and y
	height float64 // the projected length of the z axis

	quarterTurns int     // from the map's axes to x and y
	angle        float64 // between the screen and x
	xFraction    float64 // the fraction of the width that x spans
	light        Point   // the horizontal part of the unit vector toward the light
}

// lightHeight is the vertical part of the unit vector toward the light.
const lightHeight = 0.78

var skirtFill = RGB(0xd5d9e0) // the vertical faces below the surface's near edges

// NewSurface lays out a map of two states whose field varies continuously.
func NewSurface(m *Map, layout Layout) *Surface {
	camera := cmp.Or(m.View.Camera, DefaultCamera)
	s := &Surface{source: m, field: m.extrapolateField(), bounds: layout.Bounds, scale: layout.PixelScale}
	s.quarterTurns, s.angle = camera.splitAzimuth()
	s.xFraction = 1 / (1 + math.Tan(s.angle))
	_, defaultAngle := DefaultCamera.splitAzimuth()
	s.light = Polar(0.628, 2.982+defaultAngle-s.angle) // on the viewer's left
	zFraction := 1 / (1 + camera.computeDepthRatio()/DefaultCamera.computeDepthRatio())
	r := s.computeArea(zFraction)
	depth := (1 - zFraction) * r.Height()
	s.Area = r
	s.origin = Point{r.Max.X - s.xFraction*r.Width(), r.Max.Y}
	s.x = Point{s.xFraction * r.Width(), -(1 - s.xFraction) * depth}
	s.y = Point{-(1 - s.xFraction) * r.Width(), -s.xFraction * depth}
	s.height = zFraction * r.Height()
	return s
}

// toScreen projects a point of the unit cube to drawing coordinates.
func (s *Surface) toScreen(x, y, z float64) Point {
	return s.origin.Add(s.x.Mul(x)).Add(s.y.Mul(y)).Sub(Point{Y: z * s.height})
}

// toMapFractions converts a point of the base plane to fractions of the map's axes.
func (s *Surface) toMapFractions(p Point) Point {
	for range s.quarterTurns {
		p = Point{p.Y, 1 - p.X}
	}
	return p
}

// levelAt returns the field at (x, y) as a fraction of the scale, which it may exceed, or NaN where it is not finite.
func (s *Surface) levelAt(x, y float64) float64 {
	g := s.field
	p := s.toMapFractions(Point{x, y})
	v := float64(g.interpolateBilinear(locateFraction(p.X, g.ColumnCount), locateFraction(p.Y, g.RowCount)))
	return s.source.Scale.Normalize(v) + (v - v) // NaN unless v is finite
}

// heightAt is [Surface.levelAt] clamped to the unit cube.
func (s *Surface) heightAt(x, y float64) float64 { return min(max(s.levelAt(x, y), 0), 1) }

// isInfeasible reports whether a point of the base plane is in the infeasible set.
func (s *Surface) isInfeasible(p Point) bool {
	if s.source.InfeasibleSet == nil {
		return false
	}
	p = s.toMapFractions(p)
	return s.source.isInfeasible(s.field.toData(Point{p.X * float64(s.field.ColumnCount-1), p.Y * float64(s.field.RowCount-1)}))
}

// computeIntensity returns the diffuse intensity at (x, y), from 0 to 1, by Lambert's law.
func (s *Surface) computeIntensity(x, y float64) float64 {
	// The differences span several nodes; otherwise the grid would show as stripes on a discontinuity.
	h := 3 / float64(s.source.Field.ColumnCount)
	var dx, dy float64
	for _, offset := range [3]float64{-h, 0, h} {
		dx += (s.heightAt(x+h, y+offset) - s.heightAt(x-h, y+offset)) / (6 * h)
		dy += (s.heightAt(x+offset, y+h) - s.heightAt(x+offset, y-h)) / (6 * h)
	}
	cosine := (lightHeight - s.light.Dot(Point{dx, dy})) / math.Sqrt(1+dx*dx+dy*dy)
	if math.IsNaN(cosine) {
		return lightHeight
	}
	return max(cosine, 0)
}

// Rasterize returns the surface on a transparent background, to fill Area. It uses the floating-horizon
// algorithm: each pixel column is a line across the base plane, traversed front to back.
// The image has oversample pixels per pixel of the layout: 2 is smooth, and under 1 a quick draft.
func (s *Surface) Rasterize(oversample float64) *image.RGBA {
	w, h := max(int(oversample*s.scale*s.Area.Width()), 1), max(int(oversample*s.scale*s.Area.Height()), 1)
	stepsPerSide := max(float64(h), min(oversample, 1)*float64(s.field.ColumnCount))
	exceeded := s.source.findExceededEnds()
	rightSkirtFill := skirtFill.Mix(ForegroundColor, 0.2*math.Sin(s.angle))
	img := image.NewRGBA(image.Rect(0, 0, w, h))
	row := func(x, y, z float64) float64 {
		return (s.toScreen(x, y, z).Y - s.Area.Min.Y) / s.Area.Height() * float64(h)
	}
	_ = par.For(context.Background(), 0, w, func(_, column int) { // fails only if the context is cancelled
		// The column's line is s.xFraction·x − (1 − s.xFraction)·y = offset.
		offset := (float64(column)+0.5)/float64(w) - (1 - s.xFraction)
		near := Point{max(offset, 0) / s.xFraction, max(-offset, 0) / (1 - s.xFraction)}
		direction := Point{1 - s.xFraction, s.xFraction}
		far := near.Add(direction.Mul(min((1-near.X)/direction.X, (1-near.Y)/direction.Y)))
		stepCount := 1 + int(far.Sub(near).Len()*stepsPerSide)
		horizon := int(math.Round(row(near.X, near.Y, 0)))
		atEdge := true
		for k := range stepCount + 1 {
			p := near.Lerp(far, float64(k)/float64(stepCount))
			level := s.levelAt(p.X, p.Y)
			z := min(max(level, 0), 1)
			baseRow := row(p.X, p.Y, 0)
			if s.isInfeasible(p) {
				// The infeasible set is hatched on the base plane and, since the surface may hide that, on the
				// back planes.
				top := baseRow
				if k == stepCount {
					top = row(p.X, p.Y, 1)
				}
				horizon = min(horizon, h)
				for ; horizon > max(int(math.Round(top)), 0); horizon-- {
					setPixel(img.Pix[img.PixOffset(column, horizon-1):], computeHatchColor(column, horizon, oversample*s.scale))
				}
				z = math.NaN()
			}
			if math.IsNaN(z) {
				horizon = min(horizon, int(math.Round(baseRow)))
				atEdge = true
				continue
			}
			if top := max(int(math.Round(row(p.X, p.Y, z))), 0); top < horizon {
				intensity := s.computeIntensity(p.X, p.Y)
				horizon = min(horizon, h)
				for ; horizon > top; horizon-- {
					c := skirtFill
					switch {
					case !atEdge && horizon <= top+2 && exceeded[int(z)] && isBeyondScale(level):
						c = s.source.getExtendedColor(int(z))
					case !atEdge:
						c = applyLighting(s.source.getColor(min(z, (baseRow-float64(horizon-1))/(s.height/s.Area.Height()*float64(h)))), intensity)
					case offset > 0:
						c = rightSkirtFill
					}
					setPixel(img.Pix[img.PixOffset(column, horizon-1):], c)
				}
			}
			atEdge = false
		}
	})
	return img
}

// applyLighting darkens c at low intensity, and adds a highlight at high intensity.
func applyLighting(c Color, intensity float64) Color {
	return c.Mix(RGB(0), 0.6*max(0.85-intensity, 0)).Mix(White, 0.22*math.Pow(intensity, 8))
}
