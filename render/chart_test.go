package render

import (
	"math"
	"testing"
)

func TestLogAxisContainsValuesAndTwoTicks(t *testing.T) {
	for _, values := range [][]float64{{256, 1e6}, {0.02, 0.03}, {1}, {0, -1, math.NaN(), math.Inf(1), 5}, nil} {
		a := NewLogAxis("", values)
		for _, v := range values {
			if fraction := a.Normalize(v); a.isPlottable(v) && !(fraction > 0 && fraction < 1) {
				t.Errorf("%v: %g is not inside %v", values, v, a.Range)
			}
		}
		if ticks := a.ComputeTicks(6); len(ticks) < 2 || len(ticks) > 6 {
			t.Errorf("%v has the ticks %v", values, ticks)
		}
	}
}

func TestPowerLawIsStraightAndZeroBreaksLine(t *testing.T) {
	red := RGB(0xff0000)
	c := Chart{X: NewLogAxis("n", []float64{1, 1e4}), Y: NewLogAxis("error", []float64{1e-8, 1}), Series: []Series{
		{Color: red, Points: []Point{{1, 1}, {10, 1e-2}, {100, 1e-4}, {1000, 0}, {1e4, 1e-8}}},
	}}
	var d Drawing
	area := c.Draw(&d, NewRect(0, 0, 400, 300)).Area
	var lines [][]Point
	markerCount := 0
	for _, s := range d.Shapes {
		if s.Color == red && s.Kind == Polyline {
			lines = append(lines, s.Points)
		} else if s.Color == red {
			markerCount++
		}
	}
	if len(lines) != 1 || len(lines[0]) != 2 || markerCount != 4 { // a straight line is simplified to its endpoints
		t.Fatalf("%d markers, and the lines %v", markerCount, lines)
	}
	if l := lines[0]; !(l[1].Sub(area.Center()).Len() <= 1e-9 && l[0].Y <= l[1].Y) {
		t.Errorf("the line is %v, expected a descent to %v", l, area.Center())
	}
}

func TestMarkersAreCenteredWithSimilarAreas(t *testing.T) {
	for m := range StarMarker + 1 {
		outline := ClosePolygon(m.buildPolygon(Point{}, 1))
		area := 0.0
		moment := Point{}
		for k, p := range outline[1:] {
			area = area + outline[k].Cross(p)/2
			moment = moment.Add(p)
		}
		if !(area >= 2.5 && area <= 5 && moment.Len() <= 1e-9) {
			t.Errorf("marker %d has the area %g, and its corners sum to %v", m, area, moment)
		}
	}
}
