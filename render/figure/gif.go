package figure

import (
	"context"
	"errors"
	"fmt"
	"image"
	"image/gif"
	"io"
	"slices"

	"bellmesh/control"
	"bellmesh/internal/par"
	"bellmesh/render"
	"bellmesh/sim"
)

// maxGIFWidth is the maximum width of a GIF in pixels.
const maxGIFWidth = 2400

// Frame delays, in hundredths of a second.
const (
	runDelay        = 5
	roundDelay      = 45
	finalFrameDelay = 200
)

// animationStepCount is the number of time steps in which the longest run is animated.
const animationStepCount = 100

// ValidateGIFWidth returns an error if the page is too wide for a GIF.
func (p Page) ValidateGIFWidth() error {
	if pixels := p.Width.Dots(float64(p.DPI)); pixels > maxGIFWidth {
		return fmt.Errorf("GIF width is %.0f pixels, expected at most %d", pixels, maxGIFWidth)
	}
	return nil
}

// writeRunAnimation writes a GIF of the figure's runs.
func writeRunAnimation(ctx context.Context, w io.Writer, l *layout) error {
	drawFrame, err := l.prepareRunFrames()
	if err != nil {
		return err
	}
	return writeAnimation(ctx, w, l.Page, animationStepCount+1, runDelay, func(k int) (*pageDrawing, error) { return drawFrame(k), nil })
}

// prepareRunFrames returns a function that draws frame k of the runs, with its time below the legend.
func (l *layout) prepareRunFrames() (func(k int) *pageDrawing, error) {
	endTime := 0.0
	for _, p := range l.Panels {
		endTime = max(endTime, p.endTime())
	}
	if endTime == 0 {
		return nil, errors.New("the figure has no run to animate; add the overlay runs, with an initial state that is not terminal")
	}
	l.entries = slices.DeleteFunc(l.entries, func(e render.LegendEntry) bool { return e.StaticOnly })
	l.bounds.Max.Y, _ = l.measureLegendBottom() // the longer legend has fitted
	return func(k int) *pageDrawing {
		t := endTime * float64(k) / animationStepCount
		d := l.drawPage(t)
		d.DrawText("t = "+render.FormatFixed(t, endTime/animationStepCount), render.Pt(l.bounds.Min.X+4, d.height+8), render.AlignLeft, render.RegularFont, render.ForegroundColor)
		d.height = l.Page.ceilToPixel(d.height + titleHeight)
		return d
	}, nil
}

// AppendRoundToTitle appends the round number and size of s to the title, for [WriteRounds].
func (f *Figure) AppendRoundToTitle(s *control.Solution) {
	if f.Title != "" {
		f.Title += ", "
	}
	f.Title += fmt.Sprintf("Round %d: %s", s.Status.Rounds, s.FormatSize())
}

// WriteRounds writes a GIF with one frame per figure. All frames use the page and the color scales
// of the last, so that they are comparable. Cancellation is as for [Figure.Write].
func WriteRounds(ctx context.Context, w io.Writer, rounds []*Figure) error {
	return writeCancellable(ctx, w, func(buffer io.Writer) error { return encodeRounds(ctx, buffer, rounds) })
}

func encodeRounds(ctx context.Context, w io.Writer, rounds []*Figure) error {
	last := rounds[len(rounds)-1]
	return writeAnimation(ctx, w, last.Page, len(rounds), roundDelay, func(k int) (*pageDrawing, error) {
		f := *rounds[k]
		f.Page = last.Page
		f.Panels = slices.Clone(f.Panels)
		for i := range min(len(f.Panels), len(last.Panels)) {
			p := &f.Panels[i]
			final := last.Panels[i].Map
			if k < len(rounds)-1 {
				p.LegendNote = "" // the title already identifies an intermediate round
			}
			if p.Map != nil && p.Map.IsContinuous() && final != nil && final.IsContinuous() {
				m := *p.Map
				m.Scale = final.Scale
				m.Y = final.Y
				m.DataRange = computeDataRange(rounds, i)
				p.Map = &m
			}
		}
		l, err := f.computeLayout(ctx)
		if err != nil {
			return nil, err
		}
		return l.drawPage(staticTime), nil
	})
}

// computeDataRange returns the range of a panel's field over all rounds, which therefore share one legend.
func computeDataRange(rounds []*Figure, panelIndex int) sim.Interval {
	r := rounds[len(rounds)-1].Panels[panelIndex].Map.DataRange
	for _, f := range rounds {
		if panelIndex < len(f.Panels) && f.Panels[panelIndex].Map != nil {
			other := f.Panels[panelIndex].Map.DataRange
			r = r.Include(other.Lo).Include(other.Hi)
		}
	}
	return r
}

// writeAnimation writes a GIF with a global palette. Each frame stores only the pixels that differ from the previous one.
func writeAnimation(ctx context.Context, w io.Writer, page Page, frameCount, delay int, drawFrame func(k int) (*pageDrawing, error)) error {
	if err := page.ValidateGIFWidth(); err != nil {
		return err
	}
	var samples []*image.RGBA
	for _, k := range []int{frameCount - 1, frameCount / 2, 0} {
		drawing, err := drawFrame(k)
		if err != nil {
			return err
		}
		samples = append(samples, drawing.rasterize())
	}
	colors := newPalette(samples)
	bounds := samples[0].Rect.Union(samples[1].Rect).Union(samples[2].Rect)
	animation := gif.GIF{Image: make([]*image.Paletted, frameCount), Delay: slices.Repeat([]int{delay}, frameCount)}
	animation.Delay[frameCount-1] = finalFrameDelay
	animation.Config = image.Config{ColorModel: colors.Palette, Width: bounds.Dx(), Height: bounds.Dy()}
	if err := par.TryFor(ctx, 0, frameCount, func(_, k int) error {
		drawing, err := drawFrame(k)
		if err == nil {
			animation.Image[k] = colors.quantize(drawing.rasterize(), bounds)
		}
		return err
	}); err != nil {
		return err
	}
	for k := frameCount - 1; k > 0; k-- {
		animation.Image[k] = maskUnchangedPixels(animation.Image[k], animation.Image[k-1])
	}
	return gif.EncodeAll(w, &animation)
}

// maskUnchangedPixels makes the pixels of frame that equal those of previous transparent,
// and returns the bounding subimage of the others.
func maskUnchangedPixels(frame, previous *image.Paletted) *image.Paletted {
	var changed image.Rectangle
	for k, index := range frame.Pix {
		if index == previous.Pix[k] {
			frame.Pix[k] = transparentIndex
		} else if at := image.Pt(k%frame.Stride, k/frame.Stride); !at.In(changed) {
			changed = changed.Union(image.Rectangle{at, at.Add(image.Pt(1, 1))})
		}
	}
	if changed.Empty() {
		changed = image.Rect(0, 0, 1, 1)
	}
	return frame.SubImage(changed).(*image.Paletted)
}
