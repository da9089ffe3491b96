package render

import (
	"math"
	"slices"
)

// labelPlacer positions short labels beside markers, without overlapping the markers or each other.
type labelPlacer struct {
	area     Rect
	markers  []Point
	occupied []Rect
	segments [][2]Point // segments that a label overlaps only at a penalty
}

func (l *labelPlacer) addMarker(position Point, radius float64) {
	l.markers = append(l.markers, position)
	l.occupied = append(l.occupied, Rect{position, position}.Inset(-radius))
}

// drawLabel adds text beside the marker with this position and radius, or omits it if no candidate position is free.
func (l *labelPlacer) drawLabel(d *Drawing, text string, position Point, radius float64, f Font, c Color) {
	halfSize := Point{f.MeasureWidth(text)/2 + 1, 0.42 * f.Size}
	best := Rect{}
	minPenalty := math.MaxInt
	for _, direction := range []Point{{1, -1}, {-1, -1}, {1, 1}, {-1, 1}, {0, -1.2}, {0, 1.2}, {1.2, 0}, {-1.2, 0}} {
		center := position.Add(Point{direction.X * (halfSize.X + radius + 0.1), direction.Y * (halfSize.Y + radius + 0.1)})
		box := Rect{center.Sub(halfSize), center.Add(halfSize)}
		penalty := 0
		if !l.area.Contains(box.Min) || !l.area.Contains(box.Max) || slices.ContainsFunc(l.occupied, func(r Rect) bool {
			return r.Min.X < box.Max.X && box.Min.X < r.Max.X && r.Min.Y < box.Max.Y && box.Min.Y < r.Max.Y
		}) {
			continue
		}
		if slices.ContainsFunc(l.markers, func(other Point) bool { return other.Sub(center).Len() < position.Sub(center).Len() }) {
			penalty += 3 // the label would appear to belong to the other marker
		}
		for _, segment := range l.segments {
			for fraction := 0.0; fraction <= 1; fraction += 1.0 / 32 {
				if box.Contains(segment[0].Lerp(segment[1], fraction)) {
					penalty++
					break
				}
			}
		}
		if penalty < minPenalty {
			best, minPenalty = box, penalty
		}
	}
	if minPenalty < math.MaxInt {
		l.occupied = append(l.occupied, best)
		d.DrawText(text, best.Center(), AlignCenter, f, c)
	}
}
