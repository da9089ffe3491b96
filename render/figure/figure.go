// Package figure draws views, charts and scenes for print and presentations.
//
// [NewPanel] reduces a solution to the data that one panel plots, and a [Figure] arranges panels on a page.
// Each PNG embeds its figure as a recipe, which [Read] restores so that it can be redrawn without solving.
package figure

import (
	"context"
	"fmt"
	"image"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"
)

// Figure is a grid of panels with a shared legend. Multiple panels are labeled (a), (b), ….
type Figure struct {
	Page Page
	// Columns is the number of panels per row; 0 selects two if they fit.
	Columns int
	// Title is drawn above all panels.
	Title string
	// NoLegend leaves out the legend, except for the panels' notes, such as that a solution has not converged.
	NoLegend bool
	Legend   Legend
	Panels   []Panel
}

// Format is a file format, identified by its extension.
type Format string

// The supported formats. A GIF animates the figure's runs.
const (
	PNG Format = ".png"
	PDF Format = ".pdf"
	SVG Format = ".svg"
	GIF Format = ".gif"
)

// DetectFormat returns the format that the extension of path selects.
func DetectFormat(path string) (Format, error) {
	format := Format(strings.ToLower(filepath.Ext(path)))
	if !slices.Contains([]Format{PNG, PDF, SVG, GIF}, format) {
		return "", fmt.Errorf("cannot write %s: expected a file name that ends in .png, .pdf, .svg or .gif", path)
	}
	return format, nil
}

// Write encodes the figure to w, using all cores.
// Once ctx is cancelled it returns ctx's error and writes no more to w, but may still read f in the background.
func (f *Figure) Write(ctx context.Context, w io.Writer, format Format) error {
	return writeCancellable(ctx, w, func(buffer io.Writer) error { return f.encode(ctx, buffer, format) })
}

func (f *Figure) encode(ctx context.Context, w io.Writer, format Format) error {
	l, err := f.computeLayout(ctx)
	if err != nil {
		return err
	}
	switch format {
	case PNG:
		return writePNG(w, l.drawPage(staticTime), f)
	case PDF:
		return writePDF(w, l.drawPage(staticTime), f.documentTitle())
	case SVG:
		return writeSVG(w, l.drawPage(staticTime), f.documentTitle())
	case GIF:
		return writeRunAnimation(ctx, w, l)
	}
	return fmt.Errorf("unknown format %q", format)
}

// Rasterize returns the pixels of the figure's PNG, or for [GIF] those of its last frame before they are quantized.
// Cancellation is as for [Figure.Write].
func (f *Figure) Rasterize(ctx context.Context, format Format) (*image.RGBA, error) {
	return runCancellable(ctx, func() (*image.RGBA, error) {
		l, err := f.computeLayout(ctx)
		if err != nil {
			return nil, err
		}
		if format != GIF {
			return l.drawPage(staticTime).rasterize(), nil
		}
		drawFrame, err := l.prepareRunFrames()
		if err != nil {
			return nil, err
		}
		return drawFrame(animationStepCount).rasterize(), nil
	})
}

// staticTime is the animation time of a static figure, which shows complete runs.
var staticTime = math.Inf(1)

// documentTitle returns the title for the metadata of a PDF or SVG.
func (f *Figure) documentTitle() string {
	first := f.Panels[0]
	switch {
	case f.Title != "":
		return f.Title
	case first.Title != "" || first.Provenance == nil:
		return first.Title
	}
	return first.Provenance.Problem
}
