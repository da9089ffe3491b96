package figure

import (
	"bufio"
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"image"
	"io"

	"gonum.org/v1/plot/vg"

	"bellmesh/render"
)

// svgDevice is the device for SVG. Text remains editable. The fallback fonts are metric-compatible
// with Liberation Sans, so the layout holds with any of them. The writer retains its first error for Flush.
type svgDevice struct{ *bufio.Writer }

func writeSVG(w io.Writer, d *pageDrawing, title string) error {
	out := svgDevice{bufio.NewWriter(w)}
	fmt.Fprintf(out, `%s<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" width="%.3fcm" height="%.3fcm" viewBox="0 0 %.3f %.3f" `,
		xml.Header, d.page.Width/vg.Centimeter, vg.Length(d.height)*unit/vg.Centimeter, d.width(), d.height)
	out.WriteString(`font-family="Liberation Sans, Arial, Helvetica, sans-serif" style="font-kerning:none" stroke-linejoin="round" xml:space="preserve">` + "\n<title>")
	out.writeEscaped(title, "</title>\n")
	out.fillPolygon(render.NewRect(0, 0, d.width(), d.height).Corners(), render.White)
	d.drawTo(out)
	out.WriteString("</svg>\n")
	return out.Flush()
}

func (s svgDevice) writeEscaped(text, closing string) {
	_ = xml.EscapeText(s, []byte(text))
	s.WriteString(closing)
}

func (s svgDevice) writePaint(property string, c render.Color) {
	fmt.Fprintf(s, ` %s="#%02x%02x%02x"`, property, c.R, c.G, c.B)
	if c.A < 255 {
		fmt.Fprintf(s, ` %s-opacity="%.3f"`, property, float64(c.A)/255)
	}
}

func (s svgDevice) beginPath(line []render.Point, closed bool) {
	s.WriteString(`<path d="M`)
	for _, p := range line {
		fmt.Fprintf(s, " %.2f,%.2f", p.X, p.Y)
	}
	if closed {
		s.WriteString(" Z")
	}
	s.WriteString(`"`)
}

func (s svgDevice) fillPolygon(polygon []render.Point, c render.Color) {
	s.beginPath(polygon, true)
	s.writePaint("fill", c)
	s.WriteString("/>\n")
}

func (s svgDevice) strokePolyline(line []render.Point, width float64, c render.Color) {
	s.beginPath(line, len(line) > 3 && line[0] == line[len(line)-1])
	s.writePaint("stroke", c)
	fmt.Fprintf(s, ` stroke-width="%.3g" fill="none"/>`+"\n", width)
}

func (s svgDevice) drawLabel(shape *render.Shape) {
	at := shape.Points[0]
	fmt.Fprintf(s, `<text x="%.2f" y="%.2f" font-size="%.4g"`, at.X, at.Y, shape.Font.Size)
	if shape.Font.Bold {
		s.WriteString(` font-weight="bold"`)
	}
	if shape.Font.Vertical {
		fmt.Fprintf(s, ` transform="rotate(-90 %.2f %.2f)"`, at.X, at.Y)
	}
	s.writePaint("fill", shape.Color)
	s.WriteString(">")
	s.writeEscaped(shape.Text, "</text>\n")
}

func (s svgDevice) drawImage(r render.Rect, img *image.RGBA) {
	fmt.Fprintf(s, `<image x="%.3f" y="%.3f" width="%.3f" height="%.3f" preserveAspectRatio="none" xlink:href="data:image/png;base64,%s"/>`+"\n",
		r.Min.X, r.Min.Y, r.Width(), r.Height(), base64.StdEncoding.EncodeToString(encodePNG(img)))
}
