package figure

import (
	"math"
	"testing"

	"bellmesh/render"
	"bellmesh/sim"
)

func TestFramesAlignAcrossRowsAndColumns(t *testing.T) {
	newAxis := func(label string, hi float64) render.Axis {
		return render.Axis{Label: label, Range: sim.Interval{Hi: hi}}
	}
	newMap := func(yRange, scaleRange float64, caption string) Panel {
		field := &render.Grid{Bounds: render.NewRect(0, 0, 1, yRange), ColumnCount: 2, RowCount: 2, Values: make([]float32, 4)}
		return Panel{Kind: Map, Map: &render.Map{X: newAxis("x", 1), Y: newAxis("y", yRange), Scale: newAxis("V", max(scaleRange, 1)), OverlaysOnly: scaleRange == 0, Field: field, Caption: caption}}
	}
	chart := Panel{Title: "A title that is long enough to be wrapped over two lines of its column", Charts: []render.Chart{{X: newAxis("x", 1), Y: newAxis("y", 0.001)}}}
	f := &Figure{Page: Page{Width: FullWidth, DPI: 100}, Panels: []Panel{newMap(5, 20000, "slice at z = 0"), chart, newMap(30000, 0, ""), newMap(5, 5, "")}}
	l := must(f.computeLayout(t.Context()))
	var frames []render.Rect
	var labelXs []float64
	for _, p := range l.prepared {
		var d render.Drawing
		frames = append(frames, p.draw(&d, staticTime))
		for _, s := range d.Shapes {
			if s.Text == "y" {
				labelXs = append(labelXs, s.Points[0].X)
			}
		}
	}
	for k := range 2 {
		above, below := frames[k], frames[k+2]
		left, right := frames[2*k], frames[2*k+1]
		for name, gap := range map[string]float64{
			"left sides": above.Min.X - below.Min.X, "right sides": above.Max.X - below.Max.X, "y labels": labelXs[k] - labelXs[k+2],
			"tops": left.Min.Y - right.Min.Y, "bottoms": left.Max.Y - right.Max.Y, "widths": left.Width() - right.Width(),
		} {
			if math.Abs(gap)*f.Page.pixelsPerUnit() > 2 { // both sides of a frame are rounded to pixels
				t.Errorf("row or column %d: the %s differ by %g, expected at most two pixels", k, name, gap)
			}
		}
	}
}
