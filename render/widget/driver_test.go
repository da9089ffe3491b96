package widget

import (
	"strings"
	"time"

	"bellmesh/render"
)

const frameDuration = 10 * time.Millisecond

// memoryClipboard is a clipboard that the system does not share.
type memoryClipboard struct {
	text string
	err  error
}

func (c *memoryClipboard) ReadText() (string, error) { return c.text, c.err }

func (c *memoryClipboard) WriteText(text string) error {
	if c.err == nil {
		c.text = text
	}
	return c.err
}

// driver injects input into a UI, and lays it out after every tick as an application does.
type driver struct {
	UI
	clipboard  memoryClipboard
	addWidgets func(u *UI)
	in         Input
	unused     Input
	errors     []error
}

func newDriver(addWidgets func(u *UI)) *driver {
	d := &driver{addWidgets: addWidgets, in: Input{Elapsed: frameDuration}}
	d.Clipboard = &d.clipboard
	d.OnError = func(err error) { d.errors = append(d.errors, err) }
	d.updateLayout()
	return d
}

func (d *driver) updateLayout() {
	d.Reset(render.Pt(800, 600))
	d.addWidgets(&d.UI)
}

func (d *driver) tick() (changed bool) {
	d.unused, changed = d.Update(d.in, d.updateLayout)
	d.updateLayout()
	d.in = Input{Elapsed: frameDuration, Pointer: d.in.Pointer, Down: d.in.Down, HeldKeys: d.in.HeldKeys, Composition: d.in.Composition}
	return changed
}

func (d *driver) wait(duration time.Duration) {
	for range duration / frameDuration {
		d.tick()
	}
}

func (d *driver) movePointer(to render.Point) {
	d.in.Pointer = to
	d.tick()
}

// dragAlong presses at the first point, moves through the others, and releases.
func (d *driver) dragAlong(points ...render.Point) {
	d.in.Pressed, d.in.Down = true, true
	for _, p := range points {
		d.movePointer(p)
	}
	d.in.Down = false
	d.tick()
}

func (d *driver) clickAt(at render.Point) {
	d.wait(2 * doubleClickTimeout)
	d.dragAlong(at)
}

func (d *driver) pressKeys(keys ...string) {
	for _, key := range keys {
		d.in.Keys = []string{key}
		d.tick()
	}
}

// typeText types characters one at a time, each with its key.
func (d *driver) typeText(text string) {
	for _, c := range text {
		d.in.Text = string(c)
		d.pressKeys(strings.ToUpper(string(c)))
	}
}

func (d *driver) turnWheel(steps float64) {
	d.in.Wheel = steps
	d.tick()
}

// joinTexts returns the drawn labels, one per line.
func (d *driver) joinTexts() string {
	var drawing render.Drawing
	d.Draw(&drawing)
	var texts []string
	for _, s := range drawing.Shapes {
		if s.Kind == render.Label {
			texts = append(texts, s.Text)
		}
	}
	return strings.Join(texts, "\n")
}

func (d *driver) showsText(text string) bool { return strings.Contains(d.joinTexts(), text) }
