package window

import (
	"context"
	"runtime"
	"time"

	"bellmesh/render"
)

// Timing is the result of [MeasureTiming].
type Timing struct {
	// FrameTimes are the CPU times to update the window and tessellate its drawing. They exclude glyph rendering and the
	// graphics driver.
	FrameTimes []time.Duration
	// SliceLatencies are the latencies from requesting a slice to displaying it.
	SliceLatencies []time.Duration
}

// MeasureTiming runs the window without a display at 60 frames per second, until the solver finishes or limit elapses.
// It requests a new slice twice per second.
func MeasureTiming(ctx context.Context, c Config, limit time.Duration) (t Timing, err error) {
	defer reserveThreads(&c)()
	c.StateDirectory = ""
	a := newApp(ctx, c)
	defer a.close()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	const frame = time.Second / 60
	ticker := time.NewTicker(frame)
	defer ticker.Stop()
	var (
		mesh        tessellator
		requestTime time.Time
	)
	for n := 1; n < int(limit/frame) && a.session.runner != nil && ctx.Err() == nil; n++ {
		<-ticker.C
		frameStart := readThreadTime()
		in := input{size: render.Pt(initialWidth, initialHeight), scale: 1, Elapsed: frame}
		if n%30 == 0 && requestTime.IsZero() && a.plot != nil {
			requestTime = time.Now()
			in.Keys = []string{"X"}
		}
		a.update(in)
		mesh.reset()
		for _, s := range a.buildDrawing().Shapes {
			switch s.Kind {
			case render.Polygon:
				mesh.fillPolygon(s.Points, s.Color)
			case render.Polyline:
				mesh.strokePolyline(s.Points, s.Width, s.Color)
			}
		}
		t.FrameTimes = append(t.FrameTimes, readThreadTime()-frameStart)
		if !requestTime.IsZero() && a.plot.Map.View.Axes == a.session.view.Axes {
			t.SliceLatencies = append(t.SliceLatencies, time.Since(requestTime))
			requestTime = time.Time{}
		}
	}
	if a.session.solveErr != nil {
		return t, a.session.solveErr
	}
	return t, ctx.Err()
}
