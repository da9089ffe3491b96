package window

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"bellmesh/render"
	"bellmesh/render/figure"
	"bellmesh/render/widget"
)

// Sizes, in drawing units.
const (
	initialWidth, initialHeight = 1280, 800
	minWidth, minHeight         = 1024, 640
	// Below these, buttons leave their shortcuts to the tooltips.
	compactWidth, compactHeight = 1240, 720

	headerHeight      = 50
	statusHeight      = 34
	gutter            = 14 // around and between cards
	descriptionHeight = 19 // per line
)

// layout holds the geometry of the parts that are not widgets.
type layout struct {
	about, remark       []string
	sceneCard, plotCard render.Rect
	// These are zero while hidden.
	hint, readout render.Rect
	comparison    comparisonLayout
	hasHistory    bool
}

// updateLayout recomputes the layout and the widgets from the window's size and state.
func (a *app) updateLayout() {
	a.resetLayout()
	a.layoutHeader()
	if a.isPlaceholder {
		a.magnification.isPresenting = false
		a.layoutPlaceholder()
	} else {
		a.layoutWorkspace()
	}
	a.layoutPopup()
}

func (a *app) layoutWorkspace() {
	fraction := a.computeLeftFraction(0.44)
	if a.isEditorVisible() {
		fraction = editorCardFraction
	}
	a.layoutCards(3, fraction)
	a.layoutLeftCard(a.layout.sceneCard.Inset(widget.Padding))
	toolbar := a.newColumn(a.layout.plotCard.Inset(widget.Padding))
	if a.isScoreAbovePlot() {
		a.ui.AddShortcuts(append(a.newFieldButtons(), a.newOverlayButtons()...)...)
	} else {
		toolbar.AddButtons(a.newFieldButtons(), a.newOverlayButtons())
	}
	a.layoutPlot(a.layoutSliceControls(a.addAtTop(a.layout.plotCard.Inset(widget.Padding), toolbar)))
	if a.magnification.isPresenting {
		shortcuts := a.ui.Shortcuts()
		a.resetLayout()
		a.ui.AddShortcuts(shortcuts...)
		a.layoutPresentation()
	}
}

func (a *app) resetLayout() {
	a.ui.Reset(a.size)
	a.layout = layout{}
	a.stage = nil
	a.plot = nil
}

// layoutCards lays out the description, with at most maxRemarkLines of remarks, and two cards below it. The
// left card ends at a fraction of the window's width.
func (a *app) layoutCards(maxRemarkLines int, fraction float64) {
	l, s := &a.layout, a.session
	width := a.size.X - 2*gutter - 8
	about := cmp.Or(s.problem.About, s.problem.Title)
	l.about = widget.BodyFont.Wrap(about, width, 2)
	if len(l.about) > 1 && a.size.Y < compactHeight && !a.magnification.isPresenting {
		l.about = widget.BodyFont.Wrap(about, width, 1)
		a.ui.Add(&widget.Canvas{Box: render.NewRect(gutter, headerHeight+8, width, descriptionHeight+6), Tooltip: about})
	}
	l.remark = widget.BodyFont.Wrap(strings.Join(s.listRemarks(), " "), width, maxRemarkLines)
	top := headerHeight + gutter + descriptionHeight*float64(max(len(l.about)+len(l.remark), 1)) + 6
	l.plotCard = render.Rect{Min: render.Pt(gutter, top), Max: a.size.Sub(render.Pt(gutter, statusHeight))}
	l.sceneCard = l.plotCard
	l.sceneCard.Max.X = math.Floor(fraction * a.size.X)
	l.plotCard.Min.X = l.sceneCard.Max.X + gutter
}

// layoutPresentation lays out the title, the stage and the plot alone.
func (a *app) layoutPresentation() {
	a.layoutCards(1, a.computeLeftFraction(0.46))
	leave := &widget.Button{Label: "Leave", Key: "F5", Tooltip: "Return to the panels. Every shortcut works here too", Action: func() { a.magnification.isPresenting = false }}
	if a.session.player.drive == nil {
		a.layoutHeaderButtons(append(a.newDriveEntryButtons(), leave)...)
	} else {
		a.layoutHeaderButtons(leave)
	}
	a.layoutStage(a.layout.sceneCard.Inset(widget.Padding / 2))
	a.layoutPlot(a.layout.plotCard.Inset(widget.Padding / 2))
}

// layoutLeftCard lays out the tabs at the bottom of r, so that no panel moves them, and the selected panel above.
func (a *app) layoutLeftCard(r render.Rect) {
	r = a.layoutTabs(r)
	tools := [][]*widget.Button{a.newPlaybackButtons()}
	if a.session.scene != nil {
		a.ui.AddShortcuts(&widget.Button{Key: "Shift+E", Help: "Export the scene", Action: func() { a.exportFigure(figure.Scene) }, Disabled: !a.canExportFigure()})
	}
	if a.panel == problemPanel {
		a.ui.AddShortcuts(slices.Concat(tools...)...)
		a.addPanelShortcuts()
		a.layoutProblemPanel(r)
		return
	}
	toolbar := a.newColumn(r)
	toolbar.AddButtons(tools...)
	a.layoutStage(a.layoutStageAlerts(a.layoutHint(a.layoutPanel(a.addAtTop(r, toolbar)))))
}

// layoutStage lays out the scene, or else the time plots.
func (a *app) layoutStage(r render.Rect) {
	r = a.layoutDashboard(r)
	if s := a.session; s.scene != nil {
		a.stage = s.scene.NewViewport(r)
		return
	}
	plots := a.newTimePlots()
	plots.Box = r
	a.ui.Add(plots)
}

func (a *app) isCompact() bool { return a.size.X < compactWidth || a.size.Y < compactHeight }

// newColumn returns an empty column as wide as r.
func (a *app) newColumn(r render.Rect) *widget.Column {
	return &widget.Column{Width: r.Width(), HidesKeys: a.isCompact()}
}

// addAtTop adds a column at the top of r, and returns the remaining area.
func (a *app) addAtTop(r render.Rect, c *widget.Column) render.Rect {
	a.ui.AddColumn(c, r, nil)
	r.Min.Y += c.Height() + 2*widget.Gap
	return r
}

// addAtBottom adds a column at the bottom of r, and returns the remaining area.
func (a *app) addAtBottom(r render.Rect, c *widget.Column) render.Rect {
	r.Max.Y -= c.Height()
	a.ui.AddColumn(c, render.NewRect(r.Min.X, r.Max.Y, r.Width(), c.Height()), nil)
	return r
}
