package window

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"bellmesh/control"
	"bellmesh/control/methods"
	"bellmesh/render"
	"bellmesh/render/widget"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

// waitTimeout bounds every wait, so that a bug fails a test instead of hanging it.
const waitTimeout = 1 * time.Minute

func init() {
	roundInterval = 10 * time.Millisecond
	cloudSize = 30
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// skipIfShort marks a test that the race detector would slow tenfold, and whose goroutines other tests exercise.
func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("too long for -short")
	}
}

// newBuiltinConfig returns a configuration that solves a built-in problem coarsely.
func newBuiltinConfig(name string) Config {
	c := Config{Problem: must(problem.Load(name, nil)), Solve: methods.Solve, Options: control.Options{Vertices: 5000}, Evaluation: control.EvaluateMesh}
	if testing.Short() {
		c.Solve = solveForGreedyRuns
	}
	return c
}

// newCoarseConfig returns a configuration that solves a built-in problem with a minimal vertex budget.
func newCoarseConfig(name string) Config {
	c := newBuiltinConfig(name)
	c.Options.Vertices = 900
	return c
}

// solveForGreedyRuns disables the search, which is slow under the race detector and shares no data between goroutines.
func solveForGreedyRuns(ctx context.Context, m *sim.Model, o control.Options) (*control.Solution, error) {
	var seen, greedy *control.Solution
	convert := func(s *control.Solution) *control.Solution {
		if s != nil && s != seen {
			seen = s
			greedy = new(*s)
			greedy.Controller = control.Greedy
		}
		return greedy
	}
	if publish := o.Publish; publish != nil {
		o.Publish = func(s *control.Solution) { publish(convert(s)) }
	}
	s, err := methods.Solve(ctx, m, o)
	return convert(s), err
}

// driver sends simulated input to an app, without a display.
type driver struct {
	*app
	t  testing.TB
	in input
}

func newDriver(t testing.TB, c Config) *driver {
	c.OutputDirectory = t.TempDir()
	u := &driver{app: newApp(t.Context(), c), t: t, in: input{size: render.Pt(initialWidth, initialHeight), scale: 0.4, Elapsed: time.Second / 60}}
	if testing.Short() {
		u.in.scale = 0.2 // rasterization dominates under the race detector
	}
	u.ui.Clipboard = new(memoryClipboard)
	t.Cleanup(u.close)
	u.tick()
	return u
}

func (u *driver) tick() bool {
	changed := u.update(u.in)
	u.in.Pressed = false
	u.in.Keys = nil
	u.in.Text = ""
	u.in.Wheel = 0
	u.in.droppedPath = ""
	return changed
}

func (u *driver) waitUntil(description string, condition func() bool) {
	u.t.Helper()
	for deadline := time.Now().Add(waitTimeout); !condition(); time.Sleep(time.Millisecond) {
		u.tick()
		if time.Now().After(deadline) {
			u.t.Fatalf("timeout after %v waiting for %s", waitTimeout, description)
		}
	}
}

// waitUntilIdle pauses playback until the solver, the simulations and the slice renderer are idle.
func (u *driver) waitUntilIdle() {
	u.t.Helper()
	s := u.session
	paused := u.session.player.paused
	s.player.paused = true
	u.tick()
	u.waitUntil("the background tasks to finish", func() bool { return s.runner == nil && !s.player.simulation.isBusy() && !s.renderer.task.isBusy() })
	s.player.paused = paused
}

// waitUntilAssessed is waitUntilIdle, and then waits for the accuracy of the last round.
func (u *driver) waitUntilAssessed() {
	u.t.Helper()
	u.waitUntilIdle()
	u.waitUntil("the assessment to finish", func() bool { return !u.session.assessment.task.isBusy() })
}

func (u *driver) movePointer(at render.Point) {
	u.in.Pointer = at
	u.tick()
}

func (u *driver) pressAt(at render.Point) {
	u.in.Pressed, u.in.Down = true, true
	u.movePointer(at)
}

func (u *driver) releaseButton() {
	u.in.Down = false
	u.tick()
}

func (u *driver) pressKey(name string) {
	u.in.Keys = []string{name}
	u.tick()
}

// findWidget returns the frontmost widget of type T in the top layer that matches.
func findWidget[T widget.Widget](u *driver, matches func(T) bool) T {
	u.t.Helper()
	for _, w := range slices.Backward(u.ui.Widgets()) {
		if w, ok := w.(T); ok && matches(w) {
			return w
		}
	}
	var none T
	u.t.Fatalf("no %T matches", none)
	return none
}

// findLabeled returns the widget of type T that has a label.
func findLabeled[T widget.Widget](u *driver, label string) T {
	u.t.Helper()
	return findWidget(u, func(w T) bool { return w.Common().Label == label })
}

func (u *driver) clickAt(at render.Point) {
	u.ui.Update(widget.Input{Elapsed: time.Second, Pointer: u.in.Pointer}, u.updateLayout) // prevents a double click
	u.pressAt(at)
	u.releaseButton()
}

func (u *driver) clickKey(key string) {
	u.t.Helper()
	u.clickAt(findWidget(u, func(b *widget.Button) bool { return b.Key == key }).Box.Center())
}

// clickLabel clicks the widget with a label. Of a panel's tab and another, it takes the tab.
func (u *driver) clickLabel(label string) {
	u.t.Helper()
	k := slices.IndexFunc(u.ui.Widgets(), func(w widget.Widget) bool { return w.Common().Label == label })
	if k < 0 {
		u.t.Fatalf("no widget has the label %q", label)
	}
	u.clickAt(u.ui.Widgets()[k].Common().Box.Center())
}

func (u *driver) listTexts() (texts []string) {
	for _, s := range u.buildDrawing().Shapes {
		if s.Kind == render.Label {
			texts = append(texts, s.Text)
		}
	}
	return texts
}

// showsText reports whether the window's labels contain text.
func (u *driver) showsText(text string) bool {
	return strings.Contains(strings.Join(u.listTexts(), "\n"), text)
}

// checkWidgets fails if a visible control of the top layer extends outside the window, overlaps another, or has no tooltip.
func (u *driver) checkWidgets() {
	u.t.Helper()
	window := render.Rect{Max: u.size}
	var controls []*widget.Base
	for _, w := range u.ui.Widgets() {
		b := w.Common()
		switch w := w.(type) {
		case *widget.Button:
			if widget.FormatTooltip(w) == "" && w.Kind != widget.Row {
				u.t.Fatalf("the button %q has no tooltip", b.Label)
			}
		case *widget.Slider, *widget.Field:
			if w == widget.Widget(u.ui.Focused()) { // a slider's number covers it
				continue
			}
			if b.Tooltip == "" {
				u.t.Fatalf("the control %q has no tooltip", b.Label)
			}
		default:
			continue
		}
		if !b.IsVisible() {
			continue
		}
		if !window.Contains(b.Box.Min) || !window.Contains(b.Box.Max) || b.Box.Height() <= 0 {
			u.t.Fatalf("window size %v: %q extends outside the window", u.size, b.Label)
		}
		for _, other := range controls {
			if overlap := b.Box.Intersect(other.Box); overlap.Width() > 0.1 && overlap.Height() > widget.SliderHeight/2 { // scrolling clips less
				u.t.Fatalf("window size %v: %q overlaps %q", u.size, b.Label, other.Label)
			}
		}
		controls = append(controls, b)
	}
}

// dragSlider drags the slider with the given label to a fraction of its track.
func (u *driver) dragSlider(label string, fraction float64) {
	u.t.Helper()
	s := findLabeled[*widget.Slider](u, label)
	u.pressAt(render.Pt(s.Track().Mid(), s.Box.Center().Y))
	u.movePointer(render.Pt(s.Track().Lo+fraction*s.Track().Width(), s.Box.Center().Y))
	u.releaseButton()
}

// scrubTo clicks the time plots at a fraction of their time axis.
func (u *driver) scrubTo(fraction float64) {
	area := computeCurveArea(findLabeled[*widget.Canvas](u, "Time plots").Box)
	u.clickAt(render.Pt(area.Min.X+fraction*area.Width(), area.Center().Y))
}

func (u *driver) typeText(text string) {
	u.in.Text = text
	u.tick()
}

// submitText types text and presses Enter.
func (u *driver) submitText(text string) {
	u.typeText(text)
	u.pressKey("Enter")
}

func (u *driver) findShortcut(key string) *widget.Button {
	return u.ui.Shortcuts()[slices.IndexFunc(u.ui.Shortcuts(), func(b *widget.Button) bool { return b.Key == key })]
}

// memoryClipboard is a clipboard that the system does not share.
type memoryClipboard struct{ text string }

func (c *memoryClipboard) ReadText() (string, error) { return c.text, nil }

func (c *memoryClipboard) WriteText(text string) error {
	c.text = text
	return nil
}

// findRunRow returns the bounds of a track's row in the run table.
func (u *driver) findRunRow(trackIndex int) render.Rect {
	rows := slices.DeleteFunc(slices.Clone(u.ui.Widgets()), func(w widget.Widget) bool {
		b, ok := w.(*widget.Button)
		return !ok || b.Kind != widget.Row
	})
	return rows[trackIndex].Common().Box
}

func (u *driver) expectText(text string) {
	u.t.Helper()
	if !strings.Contains(strings.Join(u.listTexts(), " "), text) {
		u.t.Fatalf("the texts are %q, expected %q", u.listTexts(), text)
	}
}
