package figure

import (
	"bytes"
	"encoding/xml"
	"image"
	"image/color"
	"image/png"
	"math"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"bellmesh/render"
)

// hasColorAt reports whether img has approximately the expected color at fractions of its width and height.
func hasColorAt(img image.Image, xFraction, yFraction float64, expected render.Color) bool {
	got := color.NRGBAModel.Convert(img.At(int(xFraction*float64(img.Bounds().Dx())), int(yFraction*float64(img.Bounds().Dy())))).(color.NRGBA)
	difference := func(a, b uint8) float64 { return math.Abs(float64(a) - float64(b)) }
	return difference(got.R, expected.R)+difference(got.G, expected.G)+difference(got.B, expected.B) < 9
}

// runExternalTool pipes file through program and returns the output. Outside CI, a missing program skips the test.
func runExternalTool(t *testing.T, file []byte, program string, args ...string) []byte {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") != "" {
		t.Fatal(err)
	} else if err != nil {
		t.Skipf("reading the figure needs %s", program)
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stdin = bytes.NewReader(file)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil || strings.Contains(stderr.String(), "Syntax") {
		t.Fatalf("%s: %v: %s", program, err, &stderr)
	}
	return out
}

// rasterizeFormat encodes f in format and rasterizes the file with a standard reader.
func rasterizeFormat(t *testing.T, f *Figure, format Format) image.Image {
	file := encodeFigure(t, f, format)
	dpi := strconv.Itoa(f.Page.DPI)
	switch format {
	case PDF:
		file = runExternalTool(t, file, "pdftoppm", "-r", dpi, "-png", "-")
	case SVG:
		file = runExternalTool(t, file, "rsvg-convert", "-d", dpi, "-p", dpi)
	}
	return must(png.Decode(bytes.NewReader(file)))
}

func runForEachFormat(t *testing.T, test func(*testing.T, Format)) {
	for _, format := range []Format{PNG, PDF, SVG} {
		t.Run(string(format[1:]), func(t *testing.T) { test(t, format) })
	}
}

// topLeftIndicator is 1 in the top left quadrant of the car's domain, and 0 elsewhere.
func topLeftIndicator(y, v float64) float64 {
	if y < 0 && v > 0 {
		return 1
	}
	return 0
}

func TestFieldAndColorBarOrientation(t *testing.T) {
	f := newValueFigure(t, topLeftIndicator)
	high := render.Viridis.At(1)
	low := render.Viridis.At(0)
	drawn := drawStaticPage(t, f)
	images := slices.DeleteFunc(slices.Clone(drawn.Shapes), func(s render.Shape) bool { return s.Kind != render.Bitmap })
	bar := render.Rect{Min: images[1].Points[0], Max: images[1].Points[1]}
	runForEachFormat(t, func(t *testing.T, format Format) {
		img := rasterizeFormat(t, f, format)
		if !hasColorAt(img, 0.25, 0.2, high) || !hasColorAt(img, 0.65, 0.2, low) || !hasColorAt(img, 0.25, 0.7, low) {
			t.Error("expected the maximum color in the top left quadrant only")
		}
		if !hasColorAt(img, bar.Center().X/drawn.width(), (bar.Min.Y+0.2*bar.Height())/drawn.height, render.Viridis.At(0.8)) {
			t.Error("expected high values at the top of the color bar")
		}
	})
}

func TestConstantFieldDraws(t *testing.T) {
	constant := newSyntheticSolution(func(_, _ float64) float64 { return 3 })
	runForEachFormat(t, func(t *testing.T, format Format) {
		for _, kind := range []Kind{Map, Contour, Surface} {
			img := rasterizeFormat(t, &Figure{Page: columnPage, Panels: []Panel{newTestPanel(t, constant, kind, "value", 0)}}, format)
			if kind == Map && !hasColorAt(img, 0.4, 0.4, render.Viridis.At(0.5)) || hasColorAt(img, 0.5, 0.4, render.White) {
				t.Errorf("%s: expected the middle color for a constant field", kind)
			}
		}
	})
}

// computeMaxBlockDifference returns the largest difference, from 0 to 255, between the channel means
// of a and b over square blocks, and the position of that block.
func computeMaxBlockDifference(a, b image.Image, blockSize int) (maxDifference float64, position image.Point) {
	overlap := a.Bounds().Intersect(b.Bounds())
	for top := 0; top+blockSize <= overlap.Dy(); top += blockSize {
		for left := 0; left+blockSize <= overlap.Dx(); left += blockSize {
			var sum [3]float64
			for k := range blockSize * blockSize {
				r1, g1, b1, _ := a.At(left+k%blockSize, top+k/blockSize).RGBA()
				r2, g2, b2, _ := b.At(left+k%blockSize, top+k/blockSize).RGBA()
				sum = [3]float64{sum[0] + float64(r1) - float64(r2), sum[1] + float64(g1) - float64(g2), sum[2] + float64(b1) - float64(b2)}
			}
			if difference := max(math.Abs(sum[0]), math.Abs(sum[1]), math.Abs(sum[2])) / float64(257*blockSize*blockSize); difference > maxDifference {
				maxDifference = difference
				position = image.Pt(left, top)
			}
		}
	}
	return maxDifference, position
}

func TestPDFAndSVGMatchPNG(t *testing.T) {
	if testing.Short() {
		t.Skip("compares millions of pixels")
	}
	f := newAllKindsFigure(t)
	f.Page.DPI = 200
	expected := rasterizeFormat(t, f, PNG)
	for _, format := range []Format{PDF, SVG} {
		t.Run(string(format[1:]), func(t *testing.T) {
			got := rasterizeFormat(t, f, format)
			if difference := got.Bounds().Size().Sub(expected.Bounds().Size()); difference.X*difference.X > 1 || difference.Y*difference.Y > 1 {
				t.Fatalf("the size is %v, expected %v", got.Bounds(), expected.Bounds())
			}
			// A block is about one letter wide. Readers snap lines to pixels, which changes its mean by up to 30.
			if maxDifference, position := computeMaxBlockDifference(got, expected, 24); !(maxDifference <= 36) {
				t.Errorf("the images differ by %.0f of 255 at %v, expected at most 36", maxDifference, position)
			}
		})
	}
}

func TestTitleIsEscapedAndSearchable(t *testing.T) {
	const title = `</text> a < b & $5 (θ \ "σ") − 100%`
	f := newValueFigure(t, math.Hypot)
	f.Title = title
	var svg struct {
		Title string   `xml:"title"`
		Texts []string `xml:"text"`
	}
	if err := xml.Unmarshal(encodeFigure(t, f, SVG), &svg); err != nil || svg.Title != title || !slices.Contains(svg.Texts, title) {
		t.Errorf("the SVG has text %q (%v), expected the title", svg, err)
	}
	if text := string(runExternalTool(t, encodeFigure(t, f, PDF), "pdftotext", "-", "-")); !strings.Contains(text, title) || !strings.Contains(text, "velocity (m/s)") {
		t.Errorf("the PDF has text %q, expected the title and the axis label", text)
	}
}

func TestGrayscaleHasEqualChannels(t *testing.T) {
	f := newAllKindsFigure(t)
	f.Page.Grayscale = true
	img := drawStaticPage(t, f).rasterize()
	for p := range slices.Chunk(img.Pix, 4) {
		if p[0] != p[1] || p[1] != p[2] {
			t.Fatalf("a pixel is %v, expected gray", p)
		}
	}
}
