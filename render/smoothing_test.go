package render

import (
	"math"
	"slices"
	"testing"

	"bellmesh/sim"
)

// samplePolicyMap returns the map of a policy that is 1 where isPositive holds at the center of a slice's cell.
func samplePolicyMap(t *testing.T, isPositive func(Point) bool) *Map {
	s, _ := newAnalyticSolution(t)
	snapToCell := func(x float64) float64 { return (math.Floor(x*sliceCellCount/2) + 0.5) * 2 / sliceCellCount }
	s.Policy = func(x, u sim.Batch) error {
		for k := range u[0] {
			u[0][k] = -1
			if isPositive(Pt(snapToCell(x[0][k]), snapToCell(x[1][k]))) {
				u[0][k] = 1
			}
		}
		return nil
	}
	view := newXYView("policy", 0.9, SwitchingOverlay)
	view.Limits = [2]sim.Interval{{Lo: -1, Hi: 1}, {Lo: -1, Hi: 1}}
	m, err := SampleView(t.Context(), s, view, Resolution{Width: 1680, Height: 1680, NodeCount: 840})
	if err != nil || len(m.SwitchingCurves) != 1 {
		t.Fatalf("map %v, error %v; expected one switching curve", m != nil, err)
	}
	return m
}

// listTurningAngles returns the absolute angles between consecutive segments of line.
func listTurningAngles(line []Point) (angles []float64) {
	for k := 1; k+1 < len(line); k++ {
		before, after := line[k].Sub(line[k-1]), line[k+1].Sub(line[k])
		angles = append(angles, math.Abs(math.Atan2(before.Cross(after), before.Dot(after))))
	}
	return angles
}

const cellSize = 2.0 / sliceCellCount

func TestSwitchingCurveHasNoStaircase(t *testing.T) {
	for name, computeDistance := range map[string]func(Point) float64{
		"shallow line": func(p Point) float64 { return p.Y - 0.06*p.X },
		"steep line":   func(p Point) float64 { return (p.Y - 1.3*p.X) / math.Hypot(1, 1.3) },
		"circle":       func(p Point) float64 { return p.Len() - 0.6 },
	} {
		line := samplePolicyMap(t, func(p Point) bool { return computeDistance(p) > 0 }).SwitchingCurves[0]
		for _, p := range line[1 : len(line)-1] {
			if distance := math.Abs(computeDistance(p)); !(distance < 0.6*cellSize) {
				t.Errorf("%s: Γ is %.2f cells from the boundary at %v", name, distance/cellSize, p)
			}
		}
		if angle := slices.Max(append(listTurningAngles(line), 0)); !(angle < 0.12) {
			t.Errorf("%s: Γ turns by %.2f rad at one point", name, angle)
		}
	}
}

func TestSwitchingCurveKeepsCorner(t *testing.T) {
	corner := Pt(0.11, -0.23)
	line := samplePolicyMap(t, func(p Point) bool { return p.Y-corner.Y > 0.7*math.Abs(p.X-corner.X) }).SwitchingCurves[0]
	angles := listTurningAngles(line)
	k := slices.Index(angles, slices.Max(angles))
	if expected := 2 * math.Atan(0.7); !(math.Abs(angles[k]-expected) < 0.15 && line[k+1].Sub(corner).Len() < 1.5*cellSize) {
		t.Errorf("Γ turns by %.2f rad at %v, expected %.2f at %v", angles[k], line[k+1], expected, corner)
	}
}

func TestPolicyColorsFollowSmoothBoundary(t *testing.T) {
	const size = 1680
	m := samplePolicyMap(t, func(p Point) bool { return p.Len() < 0.6 })
	img := m.rasterize(size, size, 1)
	for k := range size * size {
		x, y := k%size, k/size
		distance := Pt(float64(x)+0.5-size/2, float64(y)+0.5-size/2).Len() - 0.3*size
		class := 0
		if distance < 0 {
			class = 1
		}
		// The staircase reaches 4 pixels from the circle.
		if math.Abs(distance) > 2 && Color(img.RGBAAt(x, y)) != m.Palette.classColor(class, 2) {
			t.Fatalf("pixel (%d, %d), %.1f pixels from the boundary, does not have the color of class %d", x, y, distance, class)
		}
	}
}
