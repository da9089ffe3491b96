package figure

import (
	"context"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/plot/vg"

	"bellmesh/internal/par"
	"bellmesh/render"
)

// maxPanelCount allows one letter per panel.
const maxPanelCount = 26

const (
	gutter        = 10 // between columns
	titleHeight   = 18 // of one line
	maxTitleLines = 3
)

// ValidateGrid returns the number of columns for panelCount panels, or an error if they do not fit on the page.
func (f *Figure) ValidateGrid(panelCount int) (columns int, err error) {
	if err := f.Page.Validate(); err != nil {
		return 0, err
	}
	if panelCount == 0 || panelCount > maxPanelCount || f.Columns < 0 {
		return 0, fmt.Errorf("the figure has %d panels in %d columns, expected 1 to %d panels and a nonnegative column count", panelCount, f.Columns, maxPanelCount)
	}
	columns = f.Columns
	if columns == 0 {
		columns = min(max(int(f.Page.Width/(6*vg.Centimeter)), 1), 2)
	}
	columns = min(columns, panelCount)
	if requiredWidth := minWidth * vg.Length(columns); f.Page.Width < requiredWidth-1e-6 {
		return 0, fmt.Errorf("width is %.3g cm, but %d columns require at least %g cm", f.Page.Width/vg.Centimeter, columns, math.Round(float64(requiredWidth/vg.Centimeter)))
	}
	return columns, nil
}

// layout is a figure whose panels are positioned and rasterized, and can be drawn at any animation time.
type layout struct {
	*Figure
	prepared   []preparedPanel
	placements []render.Layout
	headers    []render.Rect // for each panel's letter and title
	entries    []render.LegendEntry
	bounds     render.Rect
	legendTop  float64
}

func (f *Figure) computeLayout(ctx context.Context) (*layout, error) {
	columns, err := f.ValidateGrid(len(f.Panels))
	if err != nil {
		return nil, err
	}
	l := &layout{Figure: f}
	content := f.Page.contentBounds(0)
	if l.prepared, err = f.preparePanels(content.Width(), columns); err != nil {
		return nil, err
	}
	l.entries = l.buildLegend()
	if l.getLegendPosition() == LegendRight {
		content.Max.X -= l.newSideLegend().Size.X + gutter
		if content.Width() < float64(columns)*float64(0.8*minWidth/unit) {
			return nil, errors.New("the legend on the right leaves too little width for the panels; choose another position, a larger width or fewer columns")
		}
		if l.prepared, err = f.preparePanels(content.Width(), columns); err != nil {
			return nil, err
		}
	}
	top := content.Min.Y + titleHeight*float64(len(l.wrapTitle()))
	grid := newPanelGrid(l.prepared, columns, content.Width())
	for row, height := range grid.rowHeights {
		first := row * columns
		last := min(first+columns, len(l.prepared))
		lineCount := min(len(l.prepared)-1, 1)
		for k := first; k < last; k++ {
			lineCount = max(lineCount, len(l.wrapPanelTitle(k, grid.columnWidths[k-first])))
		}
		headerHeight := titleHeight * float64(lineCount)
		for k := first; k < last; k++ {
			placement, cell := grid.placePanel(k, render.Pt(content.Min.X, top+headerHeight))
			placement.PixelScale = f.Page.pixelsPerUnit()
			l.placements = append(l.placements, placement)
			l.headers = append(l.headers, render.NewRect(cell.Min.X, top, cell.Width(), headerHeight))
		}
		top += headerHeight + height
	}
	l.legendTop = top
	bottom, err := l.measureLegendBottom()
	if err != nil {
		return nil, err
	}
	l.bounds = f.Page.contentBounds(bottom - content.Min.Y)
	if area := l.bounds.Width() * l.bounds.Height() * f.Page.pixelsPerUnit() * f.Page.pixelsPerUnit(); area > maxPixelCount {
		return nil, fmt.Errorf("the figure has %.0f million pixels, expected at most %d million pixels", area/1e6, maxPixelCount/1_000_000)
	}
	return l, par.For(ctx, 0, len(l.prepared), func(_, k int) { l.prepared[k].draw = l.prepared[k].rasterize(l.placements[k]) })
}

// preparePanels measures the panels for columns that share a width.
func (f *Figure) preparePanels(width float64, columns int) (prepared []preparedPanel, err error) {
	prepared = make([]preparedPanel, len(f.Panels))
	for k := 0; k < len(prepared) && err == nil; k++ {
		prepared[k], err = f.Panels[k].prepare((width+gutter)/float64(columns)-gutter, f.Page.Grayscale)
	}
	return prepared, err
}

var boldLabel = render.Font{Size: render.TextSize, Bold: true, Math: true}

func (l *layout) wrapTitle() []string {
	return boldLabel.Wrap(l.Title, l.Page.contentBounds(0).Width(), maxTitleLines)
}

// letterWidth returns the width reserved for a panel's letter; 0 if there is only one panel.
func (l *layout) letterWidth() float64 { return 24 * float64(min(len(l.Panels)-1, 1)) }

func (l *layout) wrapPanelTitle(k int, width float64) []string {
	return render.LabelFont.Wrap(l.Panels[k].Title, width-l.letterWidth(), maxTitleLines)
}

// pageDrawing is a complete drawing with its page size.
type pageDrawing struct {
	render.Drawing
	page   Page
	height float64 // in drawing units, a whole number of pixels
}

// drawPage draws the figure with its runs up to time t.
func (l *layout) drawPage(t float64) *pageDrawing {
	d := &pageDrawing{page: l.Page, height: l.Page.ceilToPixel(l.bounds.Max.Y + margin)}
	centerX := l.bounds.Center().X
	for k, line := range l.wrapTitle() {
		d.DrawText(line, render.Pt(centerX, l.bounds.Min.Y+titleHeight*(float64(k)+0.5)), render.AlignCenter, boldLabel, render.ForegroundColor)
	}
	for k, p := range l.prepared {
		bounds := l.headers[k]
		area := p.draw(&d.Drawing, t)
		anchor := render.Pt(bounds.Min.X, bounds.Min.Y+titleHeight/2)
		if len(l.prepared) > 1 {
			d.DrawText(fmt.Sprintf("(%c)", 'a'+k), anchor, render.AlignLeft, boldLabel, render.ForegroundColor)
		} else {
			centerX = area.Center().X
		}
		lines := l.wrapPanelTitle(k, bounds.Width())
		indent := area.Min.X
		for _, line := range lines {
			indent = min(indent, bounds.Max.X-render.LabelFont.MeasureWidth(line))
		}
		for i, line := range lines {
			d.DrawText(line, render.Pt(max(indent, anchor.X+l.letterWidth()), anchor.Y+titleHeight*float64(i)), render.AlignLeft, render.LabelFont, render.ForegroundColor)
		}
	}
	l.drawLegend(&d.Drawing, centerX)
	if l.Page.Grayscale {
		d.ConvertToGrayscale()
	}
	return d
}
