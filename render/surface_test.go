package render

import (
	"math"
	"testing"

	"bellmesh/sim"
)

// rasterizeSurface renders f on the unit square, and returns a function that reads the pixel at a
// point of the unit cube.
func rasterizeSurface(f func(x, y float64) float64) func(x, y, z float64) Color {
	unit := Axis{Range: sim.Interval{Hi: 1}}
	m := &Map{X: unit, Y: unit, Scale: unit, Field: newGrid(NewRect(0, 0, 1, 1), 101, 101)}
	for k := range m.Field.Values {
		p := m.Field.NodePosition(k)
		m.Field.Values[k] = float32(f(p.X, p.Y))
	}
	s := NewSurface(m, Layout{Bounds: NewRect(0, 0, 300, 240), PixelScale: 1})
	img := s.Rasterize(2)
	return func(x, y, z float64) Color {
		p := s.toScreen(x, y, z).Sub(s.Area.Min)
		return Color(img.RGBAAt(int(p.X/s.Area.Width()*float64(img.Rect.Dx())), int(p.Y/s.Area.Height()*float64(img.Rect.Dy()))))
	}
}

func isSimilarColor(a, b Color) bool {
	return math.Abs(float64(a.R)-float64(b.R))+math.Abs(float64(a.G)-float64(b.G))+math.Abs(float64(a.B)-float64(b.B)) < 12 && a.A == b.A
}

func TestSurfaceProjectionAndOcclusion(t *testing.T) {
	colorAt := rasterizeSurface(func(x, y float64) float64 {
		switch {
		case x > 0.5 && y < 0.5:
			return 0.9
		case x < 0.3 && y < 0.3:
			return math.Inf(-1)
		}
		return 0.1
	})
	const intensity = 0.78 // the intensity on a horizontal plane
	high, low := applyLighting(Viridis.At(0.9), intensity), applyLighting(Viridis.At(0.1), intensity)
	for name, c := range map[string][2]Color{
		"the block's top":     {colorAt(0.75, 0.25, 0.9), high},
		"the plane beside it": {colorAt(0.25, 0.75, 0.1), low},
		"the background":      {colorAt(0.25, 0.9, 0.9), {}},
		"the skirt":           {colorAt(0, 0.75, 0.05), skirtFill},
		"the non-finite area": {colorAt(0.1, 0.1, 0), {}},
	} {
		if !isSimilarColor(c[0], c[1]) {
			t.Errorf("%s is %v, expected %v", name, c[0], c[1])
		}
	}
	if behind := colorAt(0.9, 0.6, 0.1); isSimilarColor(behind, low) || behind.A == 0 {
		t.Errorf("the block does not occlude the plane behind it: %v", behind)
	}
}

func TestSlopeFacingLightIsBrighter(t *testing.T) {
	towards := rasterizeSurface(func(x, _ float64) float64 { return 0.25 + x/2 })(0.5, 0.5, 0.5)
	away := rasterizeSurface(func(x, _ float64) float64 { return 0.65 - 0.3*x })(0.5, 0.5, 0.5)
	if away.A == 0 || towards.luma() < away.luma()+15 {
		t.Errorf("%v facing the light, %v away from it", towards, away)
	}
}

func TestCameraShowsFieldWhereItsAxesSay(t *testing.T) {
	unit := Axis{Range: sim.Interval{Hi: 1}}
	m := &Map{X: unit, Y: unit, Scale: unit, Field: newGrid(NewRect(0, 0, 1, 1), 2, 2)}
	m.Field.Values = Samples{0, 0.75, 0.25, 1} // 0.75·x + 0.25·y
	for azimuth := -175.0; azimuth < 180; azimuth += 50 {
		m.View.Camera = Camera{azimuth, 40}
		s := NewSurface(m, Layout{Bounds: NewRect(0, 0, 300, 240), PixelScale: 1})
		project := func(x, y float64) (position Point, level float64) {
			right, left := s.getEdges()
			if right.axis == &m.Y {
				x, y = y, x
			}
			return s.toScreen(right.locate(x), left.locate(y), 0), s.levelAt(right.locate(x), left.locate(y))
		}
		from, level := project(0.2, 0.6)
		if math.Abs(level-0.3) > 1e-6 {
			t.Errorf("azimuth %g: the height at the ticks (0.2, 0.6) is %g, expected 0.3", azimuth, level)
		}
		// On the screen, x points along (cos, sin) of the azimuth, up to the scale of each direction.
		to, _ := project(0.8, 0.6)
		if expected := Polar(1, azimuth*math.Pi/180); (to.X-from.X)*expected.X <= 0 || (to.Y-from.Y)*expected.Y <= 0 {
			t.Errorf("azimuth %g: x points along %v, expected the signs of %v", azimuth, to.Sub(from), expected)
		}
	}
}
