package figure

import (
	"bytes"
	"image"
	"io"
	"strconv"
	"strings"
	"time"

	"codeberg.org/go-pdf/fpdf"
	"golang.org/x/text/encoding/unicode"

	"bellmesh/render"
)

// pdfDevice is the device for PDF. It uses fpdf directly because gonum/plot's PDF canvas
// cannot embed a Unicode font, which searchable text needs.
type pdfDevice struct {
	*fpdf.Fpdf
	imageWidths map[int]bool // pixel widths of the images embedded so far
	opacity     uint8
}

const pointsPerUnit = float64(unit) // PDF points per drawing unit

func writePDF(w io.Writer, d *pageDrawing, title string) error {
	doc := fpdf.NewCustom(&fpdf.InitType{UnitStr: "pt", Size: fpdf.SizeType{Wd: d.width() * pointsPerUnit, Ht: d.height * pointsPerUnit}})
	// fpdf's own conversion to UTF-16 corrupts characters above U+FFFF, and can panic on invalid UTF-8.
	title, err := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(title)
	if err != nil {
		return err
	}
	doc.SetTitle(title, false)
	doc.SetCreator("Bellmesh", false)
	// Make the output deterministic.
	doc.SetCatalogSort(true)
	doc.SetCreationDate(time.Unix(0, 0).UTC())
	doc.SetModificationDate(time.Unix(0, 0).UTC())
	doc.SetAutoPageBreak(false, 0)
	doc.AddPage()
	doc.SetLineJoinStyle("round")
	d.drawTo(&pdfDevice{Fpdf: doc, imageWidths: map[int]bool{}, opacity: 255})
	return doc.Output(w)
}

func (p *pdfDevice) setOpacity(a uint8) {
	if a != p.opacity {
		p.opacity = a
		p.SetAlpha(float64(a)/255, "Normal")
	}
}

func (p *pdfDevice) appendPath(line []render.Point) {
	p.MoveTo(line[0].X*pointsPerUnit, line[0].Y*pointsPerUnit)
	for _, at := range line[1:] {
		p.LineTo(at.X*pointsPerUnit, at.Y*pointsPerUnit)
	}
	if len(line) > 3 && line[0] == line[len(line)-1] {
		p.ClosePath()
	}
}

func (p *pdfDevice) fillPolygon(polygon []render.Point, c render.Color) {
	p.setOpacity(c.A)
	p.SetFillColor(int(c.R), int(c.G), int(c.B))
	p.appendPath(polygon)
	p.DrawPath("F")
}

func (p *pdfDevice) strokePolyline(line []render.Point, width float64, c render.Color) {
	p.setOpacity(c.A)
	p.SetDrawColor(int(c.R), int(c.G), int(c.B))
	p.SetLineWidth(width * pointsPerUnit)
	p.appendPath(line)
	p.DrawPath("D")
}

func (p *pdfDevice) drawLabel(s *render.Shape) {
	style := ""
	at := s.Points[0].Mul(pointsPerUnit)
	c := s.Color
	if s.Font.Bold {
		style = "B"
	}
	p.AddUTF8FontFromBytes("LiberationSans", style, s.Font.TTF()) // no-op if the font is already registered
	p.SetFont("LiberationSans", style, s.Font.Size*pointsPerUnit)
	p.setOpacity(c.A)
	p.SetTextColor(int(c.R), int(c.G), int(c.B))
	if s.Font.Vertical {
		p.TransformBegin()
		defer p.TransformEnd()
		p.TransformRotate(90, at.X, at.Y)
	}
	p.Text(at.X, at.Y, strings.Map(func(r rune) rune {
		if _, isMissing := s.Font.FindMissingGlyph(string(r)); isMissing {
			return '□'
		}
		return r
	}, s.Text))
}

// drawImage pads each image to a unique width, since fpdf writes images of equal width in nondeterministic order.
// The padding is clipped.
func (p *pdfDevice) drawImage(r render.Rect, img *image.RGBA) {
	width := img.Rect.Dx()
	for p.imageWidths[width] {
		width++
	}
	p.imageWidths[width] = true
	name := strconv.Itoa(width)
	options := fpdf.ImageOptions{ImageType: "png"}
	x := r.Min.X * pointsPerUnit
	y := r.Min.Y * pointsPerUnit
	w := r.Width() * pointsPerUnit
	h := r.Height() * pointsPerUnit
	p.setOpacity(255)
	if width > img.Rect.Dx() {
		p.ClipRect(x, y, w, h, false)
		defer p.ClipEnd()
		w = w * float64(width) / float64(img.Rect.Dx())
		img = padImage(img, width)
	}
	p.RegisterImageOptionsReader(name, options, bytes.NewReader(encodePNG(img)))
	p.ImageOptions(name, x, y, w, h, false, options, 0, "")
}

// padImage extends img to width by repeating its last column.
func padImage(img *image.RGBA, width int) *image.RGBA {
	padded := image.NewRGBA(image.Rect(0, 0, width, img.Rect.Dy()))
	for y := range img.Rect.Dy() {
		for x := range width {
			padded.SetRGBA(x, y, img.RGBAAt(min(x, img.Rect.Dx()-1), y))
		}
	}
	return padded
}
