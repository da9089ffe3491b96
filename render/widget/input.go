package widget

import (
	"slices"
	"strings"
	"time"

	"bellmesh/render"
)

// Input holds the events of one tick. Lengths are in drawing units.
//
// A key's name is a capital letter, a typed digit or symbol, or a word such as "Left", "Enter" or "Esc". It follows its
// modifiers, as in "Ctrl+Shift+Z". "Ctrl" is also the Command key.
type Input struct {
	Elapsed time.Duration
	Pointer render.Point
	Pressed bool // the left button was pressed in this tick
	Down    bool // the left button is down
	Panning bool // the right or middle button is down
	Wheel   float64
	Keys    []string // pressed in this tick
	// HeldKeys are the keys that are down, each without modifiers. They include "Shift".
	HeldKeys []string
	Text     string // the characters typed, or committed by an input method
	// Composition is the text that an input method has not committed yet.
	Composition string
}

// IsHeld reports whether a key is down.
func (in *Input) IsHeld(key string) bool { return slices.Contains(in.HeldKeys, key) }

// Clipboard is the system's clipboard.
type Clipboard interface {
	ReadText() (string, error)
	WriteText(text string) error
}

// The timing of key repeats and double clicks.
const (
	repeatDelay        = 400 * time.Millisecond
	repeatInterval     = 33 * time.Millisecond
	doubleClickTimeout = 400 * time.Millisecond
)

// keyRepeater repeats the last pressed key while it is held.
type keyRepeater struct {
	key       string
	remaining time.Duration // until the next repeat
}

// listKeys returns the keys pressed in a tick, or else a repeat that is due. A slow frame repeats only once, so that
// no repeats are left when the key is released.
func (r *keyRepeater) listKeys(in Input) []string {
	if len(in.Keys) > 0 {
		*r = keyRepeater{in.Keys[len(in.Keys)-1], repeatDelay}
		return in.Keys
	}
	if !in.IsHeld(strings.TrimPrefix(strings.TrimPrefix(r.key, "Ctrl+"), "Shift+")) {
		r.key = ""
		return nil
	}
	r.remaining -= in.Elapsed
	if r.remaining > 0 {
		return nil
	}
	r.remaining = max(r.remaining+repeatInterval, 0)
	return []string{r.key}
}

// clickCounter counts quick presses at one point.
type clickCounter struct {
	count    int
	position render.Point
	elapsed  time.Duration // since the last press
}

func (c *clickCounter) update(in Input) {
	c.elapsed += in.Elapsed
	if !in.Pressed {
		return
	}
	if c.elapsed > doubleClickTimeout || in.Pointer.Sub(c.position).Len() > 3 {
		c.count = 0
	}
	*c = clickCounter{count: c.count + 1, position: in.Pointer}
}
