package render

import (
	"image"
	"math"
	"slices"

	"gonum.org/v1/gonum/spatial/r3"
)

// Isosurface is the zero level set of a map's [Volume] as a shaded surface, in the projection and the axes of a [Surface].
// Each face has the color of the set that lies behind it. Positions are fractions of the volume's sides.
type Isosurface struct {
	// Area is the bounding box of the projected volume.
	Area Rect

	source *Map
	frame  *Surface
	// The unit vectors toward the viewer and toward the light.
	viewer, light r3.Vec
	image         *image.RGBA
	depths        []float32 // per pixel, along the line of sight; +Inf where there is no surface
}

// NewIsosurface lays out and rasterizes a map that has a volume. oversample is that of [Surface.Rasterize].
func NewIsosurface(m *Map, layout Layout, oversample float64) *Isosurface {
	frame := NewSurface(&Map{View: m.View, X: m.X, Y: m.Y, Scale: m.Volume.Z}, layout)
	s := &Isosurface{Area: frame.Area, source: m, frame: frame}
	away := Point{1 - frame.xFraction, frame.xFraction}
	rise := -(away.X*frame.x.Y + away.Y*frame.y.Y) / frame.height // makes the projection of the line of sight a point
	away = frame.toMapFractions(away).Sub(frame.toMapFractions(Point{}))
	s.viewer = r3.Unit(r3.Vec{X: -away.X, Y: -away.Y, Z: rise})
	left := r3.Unit(r3.Cross(s.viewer, r3.Vec{Z: 1}))
	s.light = r3.Unit(r3.Add(s.viewer, r3.Add(r3.Scale(0.75, left), r3.Scale(0.55, r3.Cross(left, s.viewer)))))

	w, h := max(int(oversample*layout.PixelScale*s.Area.Width()), 1), max(int(oversample*layout.PixelScale*s.Area.Height()), 1)
	s.image = image.NewRGBA(image.Rect(0, 0, w, h))
	s.depths = slices.Repeat([]float32{float32(math.Inf(1))}, w*h)
	m.Volume.visitTriangles(s.paintTriangle)
	return s
}

func (s *Isosurface) toScreen(position r3.Vec) Point {
	p := Point{position.X, position.Y}
	for range s.frame.quarterTurns { // the inverse of toMapFractions
		p = Point{1 - p.Y, p.X}
	}
	return s.frame.toScreen(p.X, p.Y, position.Z)
}

func (s *Isosurface) toPixel(position r3.Vec) Point {
	p := s.toScreen(position).Sub(s.Area.Min)
	return Point{p.X / s.Area.Width() * float64(s.image.Rect.Dx()), p.Y / s.Area.Height() * float64(s.image.Rect.Dy())}
}

// getFaceColor returns the color of a face behind which the value has the given sign.
func (m *Map) getFaceColor(sign float64) Color { return m.Palette.At(0.5 + 0.3*sign*m.RewardSign) }

// paintTriangle rasterizes a triangle with a depth test and Blinn–Phong shading.
func (s *Isosurface) paintTriangle(a, b, c surfaceVertex) {
	pa, pb, pc := s.toPixel(a.position), s.toPixel(b.position), s.toPixel(c.position)
	area := pb.Sub(pa).Cross(pc.Sub(pa))
	if area == 0 {
		return
	}
	signBehind := math.Copysign(1, area) // the screen's y axis points down
	color := s.source.getFaceColor(signBehind)
	halfway := r3.Unit(r3.Add(s.light, s.viewer))
	box := ComputeBoundingBox([]Point{pa, pb, pc})
	pixels := image.Rect(int(box.Min.X), int(box.Min.Y), int(box.Max.X)+1, int(box.Max.Y)+1).Intersect(s.image.Rect)
	const edgeTolerance = 1e-9 // leaves no pixel between two triangles
	for y := pixels.Min.Y; y < pixels.Max.Y; y++ {
		for x := pixels.Min.X; x < pixels.Max.X; x++ {
			offset := Point{float64(x) + 0.5, float64(y) + 0.5}.Sub(pa)
			wb, wc := offset.Cross(pc.Sub(pa))/area, pb.Sub(pa).Cross(offset)/area
			if min(wb, wc, 1-wb-wc) < -edgeTolerance {
				continue
			}
			blend := func(a, b, c r3.Vec) r3.Vec {
				return r3.Add(r3.Scale(1-wb-wc, a), r3.Add(r3.Scale(wb, b), r3.Scale(wc, c)))
			}
			depth := float32(-r3.Dot(blend(a.position, b.position, c.position), s.viewer))
			if nearest := &s.depths[y*s.image.Rect.Dx()+x]; depth < *nearest {
				*nearest = depth
				normal := s.viewer
				if gradient := blend(a.gradient, b.gradient, c.gradient); r3.Norm(gradient) > 0 {
					normal = r3.Scale(-signBehind, r3.Unit(gradient))
				}
				diffuse := 0.7*max(r3.Dot(normal, s.light), 0) + 0.3*max(r3.Dot(normal, s.viewer), 0)
				shaded := color.Mix(RGB(0), 0.6*max(0.8-diffuse, 0)).Mix(White, 0.16*diffuse*diffuse+0.25*math.Pow(max(r3.Dot(normal, halfway), 0), 24))
				setPixel(s.image.Pix[s.image.PixOffset(x, y):], shaded)
			}
		}
	}
}

// isVisible reports whether the surface leaves a position in view, or hides it by no more than depthTolerance.
func (s *Isosurface) isVisible(position r3.Vec, depthTolerance float64) bool {
	p := s.toPixel(position)
	pixel := image.Pt(int(p.X), int(p.Y))
	return !pixel.In(s.image.Rect) || -r3.Dot(position, s.viewer) <= float64(s.depths[pixel.Y*s.image.Rect.Dx()+pixel.X])+depthTolerance
}

// splitByVisibility projects polylines, and returns their visible and their hidden parts. It drops those outside the volume.
func (s *Isosurface) splitByVisibility(depthTolerance float64, lines ...[]r3.Vec) (visible, hidden [][]Point) {
	const stepLength, maxStepCount, margin = 0.004, 500, 1e-6
	for _, line := range lines {
		var previous *[][]Point
		for k := 1; k < len(line); k++ {
			stepCount := 1 + int(min(r3.Norm(r3.Sub(line[k], line[k-1]))/stepLength, maxStepCount))
			for step := range stepCount {
				from, to := lerpVec(line[k-1], line[k], float64(step)/float64(stepCount)), lerpVec(line[k-1], line[k], float64(step+1)/float64(stepCount))
				parts := &hidden
				switch middle := lerpVec(from, to, 0.5); {
				case !(min(middle.X, middle.Y, middle.Z) >= -margin && max(middle.X, middle.Y, middle.Z) <= 1+margin):
					previous = nil
					continue
				case s.isVisible(middle, depthTolerance):
					parts = &visible
				}
				if parts != previous {
					*parts = append(*parts, []Point{s.toScreen(from)})
				}
				last := &(*parts)[len(*parts)-1]
				*last = append(*last, s.toScreen(to))
				previous = parts
			}
		}
	}
	for k, part := range visible {
		visible[k] = simplifyPolyline(part, 0.03)
	}
	return visible, hidden
}

// Draw adds the axes and the surface, with its horizontal sections, which show its shape, and its edges on the box.
func (s *Isosurface) Draw(d *Drawing) {
	const sectionCount = 16
	const depthTolerance = 0.015 // keeps a curve that lies on the surface visible
	volume := s.source.Volume
	s.frame.drawBaseGrid(d)
	s.frame.Draw(d, s.image)
	for k := 1; k < sectionCount; k++ {
		visible, _ := s.splitByVisibility(depthTolerance, volume.traceSection(2, float64(k)/sectionCount)...)
		d.Stroke(0.5, ForegroundColor.ScaleAlpha(0.4), visible...)
	}
	for face := range 6 {
		visible, _ := s.splitByVisibility(depthTolerance, volume.traceSection(face/2, float64(face%2))...)
		d.Stroke(0.9, ForegroundColor, visible...)
	}
	if !slices.ContainsFunc(s.depths, func(depth float32) bool { return depth < math.MaxFloat32 }) {
		text := "V ≤ 0 throughout the box"
		if volume.Layers[0].Values[0] > 0 {
			text = "V > 0 throughout the box"
		}
		d.DrawText(text, s.Area.Center(), AlignCenter, LabelFont, MutedColor)
	}
}

// DrawTrajectory adds the trajectory through states, from a start marker to a dot. It is dashed behind the surface.
func (s *Isosurface) DrawTrajectory(d *Drawing, states [][]float64, c Color) {
	m := s.source
	axes := [3]*Axis{&m.X, &m.Y, &m.Volume.Z}
	indices := [3]int{m.View.Axes[0], m.View.Axes[1], m.Volume.StateIndex}
	var lines [][]r3.Vec
	for k, x := range states {
		var position [3]float64
		startsLine := k == 0
		for side, axis := range axes {
			position[side] = axis.Normalize(x[indices[side]])
			startsLine = startsLine || axis.Period > 0 && math.Abs(x[indices[side]]-states[k-1][indices[side]]) > axis.Period/2
		}
		if startsLine {
			lines = append(lines, nil)
		}
		lines[len(lines)-1] = append(lines[len(lines)-1], r3.Vec{X: position[0], Y: position[1], Z: position[2]})
	}
	visible, hidden := s.splitByVisibility(0, lines...)
	for _, part := range hidden {
		d.StrokeWithHalo(1.1, c, White.ScaleAlpha(0.45), SplitIntoDashes(part, 3, 3)...)
	}
	d.StrokeWithHalo(2, c, White, visible...)
	lastLine := lines[len(lines)-1]
	if end := s.toScreen(lastLine[len(lastLine)-1]); s.Area.Contains(end) {
		d.DrawStateMarker(end, 3.5, c)
	}
	if start := s.toScreen(lines[0][0]); s.Area.Contains(start) {
		d.DrawStartMarker(start, 4, c)
	}
}

// listIsosurfaceEntries returns the legend entries of the two faces.
func (m *Map) listIsosurfaceEntries() (entries []LegendEntry) {
	names := [2]string{"V = 0, unsafe set behind", "V = 0, safe set behind"}
	if m.RewardSign < 0 {
		names = [2]string{"V = 0, winning set behind", "V = 0, losing set behind"}
	}
	for k, name := range names {
		entries = append(entries, LegendEntry{Text: name, DrawSymbol: func(d *Drawing, box Rect) { d.Fill(box.Corners(), m.getFaceColor(float64(2*k-1))) }})
	}
	return entries
}
