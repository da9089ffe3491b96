package figure

import (
	"bytes"
	"image"
	"image/draw"
	"image/gif"
	"io"
	"strings"
	"testing"

	"bellmesh/render"
)

// decodeFrames returns the composited frames of a GIF.
func decodeFrames(file []byte) (frames []image.Image) {
	animation := must(gif.DecodeAll(bytes.NewReader(file)))
	for k, frame := range animation.Image {
		screen := image.NewRGBA(image.Rect(0, 0, animation.Config.Width, animation.Config.Height))
		if k > 0 {
			draw.Draw(screen, screen.Rect, frames[k-1], image.Point{}, draw.Src)
		}
		draw.Draw(screen, frame.Rect, frame, frame.Rect.Min, draw.Over)
		frames = append(frames, screen)
	}
	return frames
}

func TestGIFAnimatesRuns(t *testing.T) {
	f := &Figure{Page: Page{Width: ColumnWidth, DPI: 50}, Panels: []Panel{newTestPanel(t, solveCoarseCar(t), Map, "value", render.RunsOverlay)}}
	frames := decodeFrames(encodeFigure(t, f, GIF))
	static := drawStaticPage(t, f).rasterize()
	first, _ := computeMaxBlockDifference(frames[0], static, 4)
	last, position := computeMaxBlockDifference(frames[len(frames)-1], static, 4)
	if len(frames) != animationStepCount+1 || !(first >= 50 && last <= 12) { // quantization adds a few levels
		t.Errorf("of %d frames, the first differs from the static figure by %.0f, and the last by %.0f at %v; expected at least 50 and at most 12", len(frames), first, last, position)
	}
	if err := newValueFigure(t, topLeftIndicator).Write(t.Context(), io.Discard, GIF); err == nil || !strings.Contains(err.Error(), "no run to animate") {
		t.Errorf("a figure without runs gave %v, expected an error", err)
	}
}

func TestRoundsUseFinalColorScale(t *testing.T) {
	var file bytes.Buffer
	rounds := []*Figure{newValueFigure(t, func(y, v float64) float64 { return topLeftIndicator(y, v) / 2 }), newValueFigure(t, topLeftIndicator)}
	if err := WriteRounds(t.Context(), &file, rounds); err != nil {
		t.Fatal(err)
	}
	frames := decodeFrames(file.Bytes())
	if len(frames) != 2 || !hasColorAt(frames[0], 0.25, 0.2, render.Viridis.At(0.5)) || !hasColorAt(frames[1], 0.25, 0.2, render.Viridis.At(1)) || !hasColorAt(frames[1], 0.25, 0.7, render.Viridis.At(0)) {
		t.Errorf("got %d frames, expected 2, with the middle and then the maximum color in the top left quadrant", len(frames))
	}
}
