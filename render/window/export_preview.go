package window

import (
	"context"
	"image"
	"math"
	"reflect"
	"slices"
	"time"

	"golang.org/x/image/draw"

	"bellmesh/render"
	"bellmesh/render/figure"
)

// equals reports whether two jobs of one snapshot write the same file.
func (j *figureJob) equals(other *figureJob) bool { return reflect.DeepEqual(j, other) }

// previewRequest holds every input that a preview depends on.
type previewRequest struct {
	job     *figureJob
	maxSize image.Point // in pixels of the screen
}

// exactPreviewDelay is the time for which a draft's settings must be unchanged before the figure is drawn at its own resolution.
const exactPreviewDelay = 300 * time.Millisecond

// previewImages are a figure's pixels, and those reduced to fit the screen.
type previewImages struct {
	full, reduced *image.RGBA
	isDraft       bool     // full has a lower resolution than the file
	legendTexts   []string // see [figure.Figure.ListLegendTexts]
}

// figurePreview draws the figure of the dialog's settings in the background: first at the screen's resolution, which
// is quick, and then as in the file.
type figurePreview struct {
	previewImages // of the last request that succeeded
	err           error

	requested, finished previewRequest
	task                task[previewImages]
	stableTime          time.Duration // since the task was last busy
}

// update polls the task and starts it for r if necessary. It reports whether a result arrived.
func (p *figurePreview) update(group taskGroup, r previewRequest, elapsed time.Duration) bool {
	result, changed := p.task.pollResult()
	p.stableTime += elapsed
	if changed {
		p.finished = p.requested
		p.stableTime = 0
		if p.err = result.err; p.err == nil {
			p.previewImages = result.value
		}
	}
	isDrafting := p.task.isBusy() && p.requested != p.finished
	switch {
	case r == p.finished && r == p.requested:
		if p.isDraft && p.err == nil && !p.task.isBusy() && p.stableTime >= exactPreviewDelay {
			p.task.start(group, func(ctx context.Context) (previewImages, error) { return r.renderImages(ctx, r.job.page.DPI) })
		}
	case isDrafting && slices.Equal(r.job.listPanels(), p.requested.job.listPanels()): // typing or dragging must not starve the preview
	default:
		p.requested = r
		p.finished.maxSize = image.Point{} // r may be the finished request again
		p.task.start(group, func(ctx context.Context) (previewImages, error) { return r.renderImages(ctx, r.computeDraftDPI()) })
	}
	return changed
}

// computeDraftDPI returns the resolution at which the figure fills the preview's width, or its own if that is lower.
func (r previewRequest) computeDraftDPI() int {
	return min(max(int(float64(r.maxSize.X)/r.job.page.Width.Dots(1)), figure.MinDPI), r.job.page.DPI)
}

// renderImages draws the figure, or an animation's last frame, at a resolution.
func (r previewRequest) renderImages(ctx context.Context, dpi int) (images previewImages, err error) {
	j := r.job
	if err = j.page.Validate(); err == nil && j.format == figure.GIF {
		err = j.page.ValidateGIFWidth()
	}
	if err != nil {
		return images, err
	}
	f, err := j.buildFigure(ctx)
	if err != nil {
		return images, err
	}
	f.Page.DPI = dpi
	format := figure.PNG
	if j.animation == runAnimation {
		format = figure.GIF
	}
	full, err := f.Rasterize(ctx, format)
	if err != nil {
		return images, err
	}
	legendTexts, err := f.ListLegendTexts()
	return previewImages{full, reduceImage(full, r.maxSize), dpi != j.page.DPI, legendTexts}, err
}

// computeFitScale returns the largest factor by which a size fits into maxSize.
func computeFitScale(size image.Point, maxSize render.Point) float64 {
	return min(maxSize.X/float64(size.X), maxSize.Y/float64(size.Y))
}

// reduceImage returns source if it fits into maxSize, and otherwise a filtered copy that does. The GPU's filter would alias thin lines.
func reduceImage(source *image.RGBA, maxSize image.Point) *image.RGBA {
	size := source.Rect.Size()
	scale := computeFitScale(size, render.Pt(float64(maxSize.X), float64(maxSize.Y)))
	if scale >= 1 {
		return source
	}
	reduce := func(length int) int { return max(int(math.Round(scale*float64(length))), 1) }
	reduced := image.NewRGBA(image.Rect(0, 0, reduce(size.X), reduce(size.Y)))
	draw.CatmullRom.Scale(reduced, reduced.Rect, source, source.Rect, draw.Src, nil)
	return reduced
}
