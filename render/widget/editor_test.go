package widget

import (
	"errors"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	_ "bellmesh/internal/seeded"
	"bellmesh/render"
)

// newEditorDriver returns a focused editor of 20 columns and 10 rows.
func newEditorDriver(text string) (*driver, *Editor) {
	e := &Editor{Box: render.NewRect(0, 0, gutterWidth+8+scrollBarWidth+20.5*measureCharacter(), 10*lineHeight+8)}
	e.SetText(text)
	d := newDriver(func(u *UI) { u.Add(e) })
	d.Focus(e)
	return d, e
}

// formatSelection returns the text with | at the caret, or with the selection in brackets.
func formatSelection(b *Buffer) string {
	from, to := b.Selection()
	if from == to {
		return b.text[:from] + "|" + b.text[from:]
	}
	return b.text[:from] + "[" + b.text[from:to] + "]" + b.text[to:]
}

func TestEditorKeys(t *testing.T) {
	for _, c := range []struct{ text, keys, expected string }{
		{"θ_1 + ω", "Right Delete", "θ|1 + ω"},
		{"θ_1 + ω", "End Backspace Ctrl+Backspace", "|"},
		{"θ_1 + ω", "Ctrl+Shift+Right Ctrl+X End Ctrl+V", " + ωθ_1|"},
		{"ab cd", "Ctrl+A Left Shift+Right Shift+Right Right", "ab| cd"},
		{"abcdef\nx\nabcdef", "End Down Down", "abcdef\nx\nabcdef|"},
		{"ab\ncd", "Right Shift+Down", "a[b\nc]d"},
		{"ab\ncd", "Right Down Down Up Up", "|ab\ncd"},
		{"  a = 1", "End Enter Tab", "  a = 1\n    |"},
		{`\theta`, "End Tab", "θ|"},
		{`\Omega`, "End Tab Ctrl+Z", `\Omega|`},
		{"one two three four five six", "Right Down", "one two three four f|ive six"},
		{"abc", "Delete Delete Ctrl+Z Ctrl+Z Ctrl+Shift+Z Ctrl+Y Ctrl+Y", "|c"},
	} {
		d, e := newEditorDriver(c.text)
		d.pressKeys(strings.Fields(c.keys)...)
		if got := formatSelection(&e.Buffer); got != c.expected {
			t.Errorf("%q after %s is %q, expected %q", c.text, c.keys, got, c.expected)
		}
	}
}

func TestTypingIsUndoneByWords(t *testing.T) {
	d, e := newEditorDriver("")
	d.typeText("rate = v")
	for _, expected := range []string{"rate = ", "rate ", "", ""} {
		if d.pressKeys("Ctrl+Z"); e.Text() != expected {
			t.Fatalf("the text is %q, expected %q", e.Text(), expected)
		}
	}
}

func TestSelectionByPointer(t *testing.T) {
	d, e := newEditorDriver("a = 0.25\nθ = ω_1 + 2")
	getPoint := func(rowIndex, column int) render.Point { return e.getCellBounds(rowIndex, column, 0).Center() }
	d.dragAlong(getPoint(0, 4), getPoint(1, 1))
	for _, expected := range []string{"a = [0.25\nθ] = ω_1 + 2", "a = 0.25\nθ = ω|_1 + 2", "a = 0.25\nθ = [ω_1] + 2", "a = 0.25\n[θ = ω_1 + 2]"} {
		if got := formatSelection(&e.Buffer); got != expected {
			t.Errorf("the selection is %q, expected %q", got, expected)
		}
		d.dragAlong(getPoint(1, 5))
	}
}

func TestHeldKeyRepeatsOnlyForEditing(t *testing.T) {
	d, e := newEditorDriver(strings.Repeat("x", 100))
	d.in.HeldKeys = []string{"Delete"}
	d.pressKeys("Delete")
	d.wait(repeatDelay - frameDuration)
	if len(e.Text()) != 99 {
		t.Fatalf("%d characters are left before the delay, expected 99", len(e.Text()))
	}
	d.wait(10 * repeatInterval)
	d.in.HeldKeys = nil
	if d.wait(time.Second); len(e.Text()) != 89 {
		t.Errorf("%d characters are left after ten intervals, expected 89", len(e.Text()))
	}

	count := 0
	d = newDriver(func(u *UI) { u.AddShortcuts(&Button{Key: "A", Action: func() { count++ }}) })
	d.in.HeldKeys = []string{"A"}
	d.pressKeys("A")
	if d.wait(time.Second); count != 1 {
		t.Errorf("a held shortcut ran %d times, expected once", count)
	}
}

func TestCompositionIsShownButNotInsertedUntilCommitted(t *testing.T) {
	d, e := newEditorDriver("")
	d.in.Composition = "´"
	if !d.tick() || !d.showsText("´") || e.Text() != "" || d.CaretBounds().Height() == 0 {
		t.Fatalf("the text is %q and the labels %q, expected only the composition", e.Text(), d.joinTexts())
	}
	d.in.Composition, d.in.Text = "", "é"
	if d.tick(); e.Text() != "é" {
		t.Errorf("the committed text is %q, expected é", e.Text())
	}
}

func TestPasteIsSanitizedAndFailuresLoseNothing(t *testing.T) {
	d, e := newEditorDriver("")
	e.MaxLength = 12
	d.clipboard.text = "a\r\nb\rc\x00\xff"
	if d.pressKeys("Ctrl+V", "Ctrl+V"); e.Text() != "a\nb\nc\uFFFD" || len(d.errors) != 1 {
		t.Fatalf("the text is %q with the errors %v, expected one paste and one error for the length", e.Text(), d.errors)
	}
	d.clipboard.err = errors.New("no clipboard")
	if d.pressKeys("Ctrl+A", "Ctrl+X", "Ctrl+V"); e.Text() != "a\nb\nc\uFFFD" || len(d.errors) != 3 {
		t.Errorf("the text is %q with the errors %v, expected no change and two more errors", e.Text(), d.errors)
	}
}

func TestGoToScrollsToItsLine(t *testing.T) {
	d, e := newEditorDriver(strings.Repeat("a line that is wrapped once\n", 500) + "θ = oops")
	e.GoTo(501, 5)
	if got := formatSelection(&e.Buffer); !strings.HasSuffix(got, "θ = |oops") || !d.showsText("501\nθ = oops") || d.showsText("490") {
		t.Errorf("the text ends in %q and the labels are %q, expected the last lines alone", got[len(got)-12:], d.joinTexts())
	}
}

// Under any input the text stays valid, the caret stays in view, and undoing and redoing everything restores each end.
func TestRandomEditsAreReversible(t *testing.T) {
	keys := strings.Fields(`Left Right Up Down Home End PageUp PageDown Ctrl+Home Ctrl+End Ctrl+Left Ctrl+Right Shift+Left Shift+Down Ctrl+Shift+Right
		Backspace Delete Ctrl+Backspace Ctrl+Delete Enter Tab Ctrl+A Ctrl+C Ctrl+X Ctrl+V Ctrl+Z Ctrl+Y`)
	texts := rapid.StringOfN(rapid.RuneFrom([]rune("aθ界 \t\n\\")), 0, 60, -1)
	rapid.Check(t, func(t *rapid.T) {
		initialText := texts.Draw(t, "initial text")
		d, e := newEditorDriver(initialText)
		for range 40 {
			e.ErrorLine, e.ErrorColumn = rapid.IntRange(0, 9).Draw(t, "line"), rapid.IntRange(0, 30).Draw(t, "column")
			switch rapid.IntRange(0, 4).Draw(t, "event") {
			case 0:
				d.in.Text = texts.Draw(t, "text")
				d.tick()
			case 1:
				d.dragAlong(render.Pt(60, rapid.Float64Range(1, 180).Draw(t, "y")), render.Pt(rapid.Float64Range(-50, 300).Draw(t, "x"), 90))
			default:
				d.pressKeys(rapid.SampledFrom(keys).Draw(t, "key"))
			}
			d.joinTexts()
			if !utf8.ValidString(e.text[:e.caret]) || !utf8.ValidString(e.text[e.anchor:]) || !e.Box.Contains(d.CaretBounds().Center()) {
				t.Fatalf("the caret of %q is at %v, expected a character boundary in view", formatSelection(&e.Buffer), d.CaretBounds())
			}
		}
		finalText, editCount := e.Text(), len(e.undoStack)
		for range editCount {
			e.Undo()
		}
		undoneText := e.Text()
		for range editCount {
			e.Redo()
		}
		if undoneText != initialText || e.Text() != finalText {
			t.Fatalf("undoing gave %q and redoing %q, expected %q and %q", undoneText, e.Text(), initialText, finalText)
		}
	})
}
