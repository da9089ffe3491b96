package figure

import (
	"bellmesh/render"
)

// maxStretch is the factor by which a panel may exceed its preferred height to match the others in its row.
const maxStretch = 1.7

// panelGrid aligns panels: their frames have one width, with common margins in each column and each row.
type panelGrid struct {
	panels []preparedPanel
	// Of each column's margins only the horizontal ones count, and of each row's the vertical ones.
	columnMargins, rowMargins []render.Margins
	columnWidths, rowHeights  []float64
	frameWidth                float64
}

func newPanelGrid(panels []preparedPanel, columnCount int, width float64) *panelGrid {
	rowCount := (len(panels) + columnCount - 1) / columnCount
	g := &panelGrid{
		panels: panels, columnMargins: make([]render.Margins, columnCount), rowMargins: make([]render.Margins, rowCount),
		columnWidths: make([]float64, columnCount), rowHeights: make([]float64, rowCount),
	}
	// The ticks, and so the margins, depend on the heights, which depend on the margins. Margins only grow, and a
	// second pass measures them at the heights from the first.
	for pass := range 2 {
		for k, p := range panels {
			if p.measureMargins == nil {
				continue
			}
			height := p.height
			if pass > 0 {
				height = g.computeFrameSize(k).Y + p.measureMargins(p.height).Height()
			}
			margins := p.measureMargins(height)
			g.columnMargins[k%columnCount] = g.columnMargins[k%columnCount].Union(margins)
			g.rowMargins[k/columnCount] = g.rowMargins[k/columnCount].Union(margins)
		}
		g.fitColumns(width)
		g.fitRows()
	}
	return g
}

// fitColumns divides width so that all frames are equally wide. A column without frames gets an equal part.
func (g *panelGrid) fitColumns(width float64) {
	equalWidth := (width+gutter)/float64(len(g.columnWidths)) - gutter
	var totalWidth, framedCount float64
	for _, margins := range g.columnMargins {
		if margins.Width() > 0 {
			totalWidth += equalWidth - margins.Width()
			framedCount++
		}
	}
	g.frameWidth = max(totalWidth/max(framedCount, 1), 20)
	for column, margins := range g.columnMargins {
		g.columnWidths[column] = equalWidth
		if margins.Width() > 0 {
			g.columnWidths[column] = g.frameWidth + margins.Width()
		}
	}
}

// fitRows makes each row as high as its highest panel prefers.
func (g *panelGrid) fitRows() {
	clear(g.rowHeights)
	for k, p := range g.panels {
		row := k / len(g.columnWidths)
		height := p.height
		if p.measureMargins != nil {
			height = g.computePreferredFrameHeight(p) + g.rowMargins[row].Height()
		}
		g.rowHeights[row] = max(g.rowHeights[row], height)
	}
}

// computePreferredFrameHeight lets a frame with a fixed aspect ratio grow to fill its column, unless that is wide.
func (g *panelGrid) computePreferredFrameHeight(p preparedPanel) float64 {
	height := p.height - p.measureMargins(p.height).Height()
	if p.aspectRatio == 0 {
		return height
	}
	return min(p.aspectRatio*g.frameWidth, max(height, min(1.25*g.frameWidth, 330)))
}

// computeFrameSize returns the width and the height of the frame of panel k.
func (g *panelGrid) computeFrameSize(k int) render.Point {
	p := g.panels[k]
	row := k / len(g.columnWidths)
	height := min(g.rowHeights[row]-g.rowMargins[row].Height(), maxStretch*g.computePreferredFrameHeight(p))
	if p.aspectRatio == 0 {
		return render.Pt(g.frameWidth, height)
	}
	width := min(g.frameWidth, height/p.aspectRatio)
	return render.Pt(width, p.aspectRatio*width)
}

// placePanel returns the layout and the cell of panel k, given the top left corner of its row.
func (g *panelGrid) placePanel(k int, rowOrigin render.Point) (placement render.Layout, cell render.Rect) {
	row, column := k/len(g.columnWidths), k%len(g.columnWidths)
	for _, width := range g.columnWidths[:column] {
		rowOrigin.X += width + gutter
	}
	cell = render.NewRect(rowOrigin.X, rowOrigin.Y, g.columnWidths[column], g.rowHeights[row])
	placement = render.Layout{Bounds: cell, NoLegend: true}
	if p := g.panels[k]; p.measureMargins == nil {
		excess := max(cell.Height()-1.2*p.height, 0) / 2
		placement.Bounds = cell.Crop(0, excess, 0, excess)
		return placement, cell
	}
	margins := g.columnMargins[column]
	margins.Top = g.rowMargins[row].Top
	margins.Bottom = g.rowMargins[row].Bottom
	size := g.computeFrameSize(k)
	left := cell.Min.X
	if len(g.rowHeights) == 1 { // there is no frame above or below to align with
		left += (g.frameWidth - size.X) / 2
	}
	placement.Bounds = render.NewRect(left, cell.Min.Y, size.X+margins.Width(), size.Y+margins.Height())
	placement.MinMargins = margins
	return placement, cell
}
