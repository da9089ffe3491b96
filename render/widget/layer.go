package widget

import "bellmesh/render"

type layerKind uint8

const (
	baseLayer layerKind = iota
	menuLayer
	dialogLayer
)

// layer is a set of widgets that covers the earlier ones. Only the top layer receives input.
type layer struct {
	kind      layerKind
	box       render.Rect
	dismiss   func()
	widgets   []Widget
	shortcuts []*Button
}

const (
	menuRowHeight = 28
	menuPadding   = 6
	screenMargin  = 8
	// DialogTitleHeight is the height of a dialog above its contents.
	DialogTitleHeight = 46
)

// AddMenu opens a layer with a menu below the box anchor, or above it if there is more room, in as many columns as the
// screen requires. dismiss is called before an item's action, on Esc, and on a press outside the menu.
func (u *UI) AddMenu(anchor render.Rect, items []*Button, dismiss func()) {
	const maxColumnWidth = 420
	screen := u.screen.Inset(screenMargin)
	anchor.Min.Y = min(anchor.Min.Y, screen.Max.Y) // the screen may have shrunk since the menu opened
	above, below := anchor.Min.Y-screen.Min.Y, screen.Max.Y-anchor.Max.Y
	maxRowCount := max(int((max(above, below)-Gap-2*menuPadding)/menuRowHeight), 1)
	columnCount := max((len(items)+maxRowCount-1)/maxRowCount, 1)
	rowCount := (len(items) + columnCount - 1) / columnCount
	width := 120.0
	for _, b := range items {
		b.Kind = Row
		width = max(width, b.MeasureWidth()+Padding)
	}
	width = min(width, maxColumnWidth, (screen.Width()-2*menuPadding)/float64(columnCount))
	size := render.Pt(width*float64(columnCount)+2*menuPadding, menuRowHeight*float64(rowCount)+2*menuPadding)
	box := render.NewRect(max(min(anchor.Min.X, screen.Max.X-size.X), screen.Min.X), anchor.Max.Y+Gap, size.X, size.Y)
	if box.Max.Y > screen.Max.Y {
		box.Min.Y, box.Max.Y = anchor.Min.Y-Gap-size.Y, anchor.Min.Y-Gap
	}
	u.layers = append(u.layers, layer{kind: menuLayer, box: box, dismiss: dismiss})
	for k, b := range items {
		b.Box = render.NewRect(box.Min.X+menuPadding+width*float64(k/rowCount), box.Min.Y+menuPadding+menuRowHeight*float64(k%rowCount), width, menuRowHeight)
		action := b.Action
		b.Action = func() {
			dismiss()
			action()
		}
		u.Add(b)
	}
}

// AddDialog opens a modal layer in the middle of the screen, and returns the bounds of its contents, which have
// the given size if the screen has room. dismiss is called on Esc and by the dialog's close button.
func (u *UI) AddDialog(title string, size render.Point, dismiss func()) render.Rect {
	const margin = 18
	screen := u.screen.Inset(screenMargin)
	size = render.Pt(min(size.X+2*margin, screen.Width()), min(size.Y+DialogTitleHeight+margin, screen.Height()))
	corner := screen.Center().Sub(size.Mul(0.5))
	box := render.NewRect(float64(int(corner.X)), float64(int(corner.Y)), size.X, size.Y)
	u.layers = append(u.layers, layer{kind: dialogLayer, box: box, dismiss: dismiss})
	heading := render.NewRect(box.Min.X+margin, box.Min.Y+10, size.X-2*margin-ButtonHeight-Gap, ButtonHeight)
	u.Add(
		&Canvas{Box: heading, OnDraw: func(d *render.Drawing, r render.Rect) {
			d.DrawText(HeadingFont.Truncate(title, r.Width()), render.Pt(r.Min.X, r.Center().Y), render.AlignLeft, HeadingFont, render.ForegroundColor)
		}},
		&Button{Box: render.NewRect(heading.Max.X+Gap, heading.Min.Y, ButtonHeight, ButtonHeight), Label: "×", Tooltip: "Close", Key: "Esc", IsKeyHidden: true, Action: dismiss},
	)
	return box.Crop(margin, DialogTitleHeight, margin, margin)
}

// IsModal reports whether a menu or a dialog is open.
func (u *UI) IsModal() bool { return len(u.layers) > 1 }

func (l *layer) drawBackground(d *render.Drawing, screen render.Rect) {
	if l.kind == dialogLayer {
		d.Fill(screen.Corners(), render.ForegroundColor.ScaleAlpha(0.4))
	}
	if l.kind != baseLayer {
		drawFloatingCard(d, l.box)
	}
}
