package figure

import (
	"cmp"
	"fmt"
	"slices"

	"bellmesh/render"
)

// LegendPosition is where a figure's legend is drawn. The corners are those of the first panel's frame.
type LegendPosition string

// The positions of a legend.
const (
	LegendBelow       LegendPosition = ""
	LegendRight       LegendPosition = "right"
	LegendTopLeft     LegendPosition = "top-left"
	LegendTopRight    LegendPosition = "top-right"
	LegendBottomLeft  LegendPosition = "bottom-left"
	LegendBottomRight LegendPosition = "bottom-right"
)

// LegendPositions returns all positions, the default first.
func LegendPositions() []LegendPosition {
	return []LegendPosition{LegendBelow, LegendRight, LegendTopLeft, LegendTopRight, LegendBottomLeft, LegendBottomRight}
}

func (p LegendPosition) String() string { return cmp.Or(string(p), "below") }

// Validate returns an error if the position is unknown.
func (p LegendPosition) Validate() error {
	if !slices.Contains(LegendPositions(), p) {
		return fmt.Errorf("the legend's position is %q, expected one of %v", string(p), LegendPositions())
	}
	return nil
}

// Legend holds the user's settings of a figure's legend. The zero value is the automatic legend, below the panels.
type Legend struct {
	Position LegendPosition
	// Edits are in the order of drawing. Entries without one follow them.
	Edits []LegendEdit
}

// LegendEdit changes one entry. It names that by its automatic text, so it never applies to another entry
// when the figure changes.
type LegendEdit struct {
	Original string
	// Text replaces Original, unless it is empty.
	Text     string
	IsHidden bool
}

// ListLegendTexts returns the automatic texts of the entries that a [LegendEdit] can change, in their automatic order.
func (f *Figure) ListLegendTexts() ([]string, error) {
	columns, err := f.ValidateGrid(len(f.Panels))
	if err != nil {
		return nil, err
	}
	prepared, err := f.preparePanels(f.Page.contentBounds(0).Width(), columns)
	return listEntryTexts(mergeLegends(prepared)), err
}

func listEntryTexts(entries []render.LegendEntry) (texts []string) {
	for _, e := range entries {
		texts = append(texts, e.Text)
	}
	return texts
}

// MatchEdits returns an edit for each of the automatic texts, and their indices in the order of drawing.
func (l Legend) MatchEdits(texts []string) (edits []LegendEdit, order []int) {
	edits = make([]LegendEdit, len(texts))
	candidates := slices.Clone(l.Edits)
	for _, text := range texts {
		candidates = append(candidates, LegendEdit{Original: text})
	}
	for _, edit := range candidates {
		for index, text := range texts { // two runs may have the same text
			if text == edit.Original && !slices.Contains(order, index) {
				edits[index], order = edit, append(order, index)
				break
			}
		}
	}
	return edits, order
}

// SetEdits is the inverse of [Legend.MatchEdits].
func (l *Legend) SetEdits(edits []LegendEdit, order []int) {
	l.Edits = nil
	for _, index := range order {
		l.Edits = append(l.Edits, edits[index])
	}
}

func (l Legend) applyEdits(entries []render.LegendEntry) (edited []render.LegendEntry) {
	edits, order := l.MatchEdits(listEntryTexts(entries))
	for _, index := range order {
		if e := entries[index]; !edits[index].IsHidden {
			if text := edits[index].Text; text != "" {
				e.Text, e.CanWrap = text, true
			}
			edited = append(edited, e)
		}
	}
	return edited
}

// legendPadding is the space around a legend in a corner, both inside and outside its box.
const legendPadding = 5

func (l *layout) getLegendPosition() LegendPosition {
	if l.NoLegend || len(l.entries) == 0 {
		return LegendBelow
	}
	return l.Legend.Position
}

func (l *layout) newSideLegend() *render.LegendColumn {
	return render.NewLegendColumn(l.entries, 0.3*l.Page.contentBounds(0).Width())
}

// getFirstFrame returns the area within the axes of the first panel.
func (l *layout) getFirstFrame() render.Rect {
	return l.placements[0].MinMargins.Crop(l.placements[0].Bounds)
}

// placeCornerLegend returns the legend for a corner, and its box.
func (l *layout) placeCornerLegend() (*render.LegendColumn, render.Rect) {
	room := l.getFirstFrame().Inset(legendPadding)
	column := render.NewLegendColumn(l.entries, room.Width()-2*legendPadding)
	size, origin := column.Size.Add(render.Pt(2*legendPadding, legendPadding)), room.Min
	if p := l.Legend.Position; p == LegendTopRight || p == LegendBottomRight {
		origin.X = room.Max.X - size.X
	}
	if p := l.Legend.Position; p == LegendBottomLeft || p == LegendBottomRight {
		origin.Y = room.Max.Y - size.Y
	}
	return column, render.NewRect(origin.X, origin.Y, size.X, size.Y)
}

// measureLegendBottom returns the y at which the panels and the legend end, or an error if the legend does not fit.
func (l *layout) measureLegendBottom() (float64, error) {
	switch l.getLegendPosition() {
	case LegendBelow:
		return l.legendTop + render.MeasureLegendHeight(l.entries, l.Page.contentBounds(0).Width()), nil
	case LegendRight:
		return max(l.legendTop, l.getFirstFrame().Min.Y+l.newSideLegend().Size.Y), nil
	}
	if _, box := l.placeCornerLegend(); box.Height() > l.getFirstFrame().Height()-legendPadding {
		return 0, fmt.Errorf("the legend's %d entries are higher than the first panel; hide some, or put the legend below or on the right", len(l.entries))
	}
	return l.legendTop, nil
}

// drawLegend draws the legend, which is centered on centerX if it is below the panels.
func (l *layout) drawLegend(d *render.Drawing, centerX float64) {
	switch l.getLegendPosition() {
	case LegendBelow:
		d.DrawLegend(l.entries, l.bounds, centerX)
	case LegendRight:
		column := l.newSideLegend()
		column.Draw(d, render.Pt(l.bounds.Max.X-column.Size.X, l.getFirstFrame().Min.Y))
	default:
		column, box := l.placeCornerLegend()
		d.Fill(box.Corners(), render.White.ScaleAlpha(0.92))
		d.Stroke(0.6, render.MutedColor, render.ClosePolygon(box.Corners()))
		column.Draw(d, box.Min.Add(render.Pt(legendPadding, legendPadding/2.0)))
	}
}
