package window

import (
	"image"
	"runtime"
	"strings"

	"github.com/hajimehoshi/ebiten/v2"
	"github.com/hajimehoshi/ebiten/v2/exp/textinput"
	"github.com/hajimehoshi/ebiten/v2/inpututil"

	"bellmesh/render"
	"bellmesh/render/widget"
)

// typedKeys are matched by the typed character, since their positions and modifiers depend on the keyboard layout.
const typedKeys = "=?.,/!%*0123456789"

// keyboard reads the keys, and the text of the system's input method.
type keyboard struct {
	composer               textinput.Composer
	caret                  image.Rectangle
	committed, composition string
	wasComposing           bool // a widget took text in the last tick
}

func newKeyboard() *keyboard {
	k := new(keyboard)
	k.composer.OnNewSession = func() *textinput.SessionOptions { return &textinput.SessionOptions{CaretBounds: k.caret} }
	k.composer.OnComposition = func(c *textinput.Composition) { k.composition = c.Text() }
	k.composer.OnCommit = func(c *textinput.Commit) { k.committed += c.Text() }
	return k
}

// read sets the keys and the text of a tick. caret is in pixels, and zero unless a widget takes text.
func (k *keyboard) read(in *widget.Input, caret render.Rect) (err error) {
	isConsumed := false
	if caret == (render.Rect{}) {
		k.composer.Cancel()
		in.Text = string(ebiten.AppendInputChars(nil))
	} else {
		k.caret = image.Rect(int(caret.Min.X), int(caret.Min.Y), int(caret.Max.X)+1, int(caret.Max.Y))
		isConsumed, err = k.composer.Update()
		in.Text, in.Composition = k.committed, k.composition
		if !k.wasComposing && in.Text == "" { // a new session discards what was typed since the last tick
			in.Text = string(ebiten.AppendInputChars(nil))
		}
	}
	k.wasComposing = caret != render.Rect{}
	k.committed = ""
	if isConsumed && k.composition != "" {
		return err
	}
	for _, c := range in.Text {
		if strings.ContainsRune(typedKeys, c) {
			in.Keys = append(in.Keys, string(c))
		}
	}
	isSymbolTyped := len(in.Keys) > 0
	for _, key := range inpututil.AppendJustPressedKeys(nil) {
		// Ignore the physical key that typed a symbol, even if Shift has already been released.
		if name := formatShortcut(key); name != "" && !(isSymbolTyped && len(name) == 1) {
			in.Keys = append(in.Keys, name)
		}
	}
	for _, key := range inpututil.AppendPressedKeys(nil) {
		in.HeldKeys = append(in.HeldKeys, formatKey(key))
	}
	return err
}

// keyNames has the keys whose names differ from Ebitengine's.
var keyNames = map[ebiten.Key]string{
	ebiten.KeyEscape: "Esc", ebiten.KeyNumpadEnter: "Enter", ebiten.KeyNumpadAdd: "=", ebiten.KeyNumpadSubtract: "-",
	ebiten.KeyArrowLeft: "Left", ebiten.KeyArrowRight: "Right", ebiten.KeyArrowUp: "Up", ebiten.KeyArrowDown: "Down",
	ebiten.KeyShiftLeft: "Shift", ebiten.KeyShiftRight: "Shift",
}

// formatKey returns a key's name without modifiers. Latin letters follow the keyboard layout.
func formatKey(key ebiten.Key) string {
	switch name := strings.ToUpper(ebiten.KeyName(key)); {
	case keyNames[key] != "":
		return keyNames[key]
	case name == "+": // unshifted on some layouts
		return "="
	case len(name) == 1 && name != " ":
		return name
	}
	return strings.TrimPrefix(key.String(), "Digit")
}

// formatShortcut returns the name of a pressed key with its modifiers, or "" if it is no shortcut or one of typedKeys.
func formatShortcut(key ebiten.Key) string {
	name := formatKey(key)
	hasControl := ebiten.IsKeyPressed(ebiten.KeyControl) || runtime.GOOS == "darwin" && ebiten.IsKeyPressed(ebiten.KeyMeta)
	isTyped := len(name) == 1 && strings.Contains(typedKeys, name)
	if name == "Shift" || isTyped && !hasControl || ebiten.IsKeyPressed(ebiten.KeyAlt) || ebiten.IsKeyPressed(ebiten.KeyMeta) && !hasControl {
		return ""
	}
	if ebiten.IsKeyPressed(ebiten.KeyShift) && !isTyped {
		name = "Shift+" + name
	}
	if hasControl {
		name = "Ctrl+" + name
	}
	return name
}
