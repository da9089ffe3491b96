package window

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"bellmesh/render/widget"
)

// writeFile creates a file and its directory.
func writeFile(t testing.TB, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
}

func (u *driver) waitForFileDialog() {
	u.t.Helper()
	u.waitUntil("the file dialog's lookup", func() bool { return u.fileDialog == nil || !u.fileDialog.task.isBusy() })
	if u.ui.IsModal() {
		u.checkWidgets()
	}
}

func (u *driver) listRowLabels() (labels []string) {
	for _, w := range u.ui.Widgets() {
		if b, ok := w.(*widget.Button); ok && b.Kind == widget.Row {
			labels = append(labels, filepath.ToSlash(b.Label))
		}
	}
	return labels
}

func TestFileDialog(t *testing.T) {
	root := t.TempDir()
	for _, name := range []string{"b.toml", "A.TOML", "notes.txt", ".hidden.toml", "lessons/one.toml"} {
		writeFile(t, filepath.Join(root, name), "")
	}
	for k := range 300 {
		writeFile(t, filepath.Join(root, "many", fmt.Sprintf("%03d.toml", k)), "")
	}
	u := newDriver(t, newCoarseConfig("plateau"))
	var chosen string
	open := func(mode fileDialogMode, extensions ...string) {
		u.openFileDialog(fileRequest{mode: mode, directory: root, extensions: extensions, onChoose: func(path string) { chosen = path }})
		u.updateLayout()
		u.waitForFileDialog()
	}
	click := func(labels ...string) {
		for _, label := range labels {
			u.clickLabel(filepath.FromSlash(label))
			u.waitForFileDialog()
		}
	}
	submit := func(text string) {
		u.submitText(text)
		u.waitForFileDialog()
	}
	expectChoice := func(name string) {
		t.Helper()
		if expected := filepath.Join(root, name); chosen != expected || u.ui.IsModal() {
			t.Fatalf("the choice is %q, expected %q and a closed dialog", chosen, expected)
		}
	}

	open(openFileMode, ".toml")
	if got, expected := u.listRowLabels(), []string{"lessons/", "many/", "A.TOML", "b.toml"}; !slices.Equal(got, expected) {
		t.Fatalf("the rows are %q, expected %q", got, expected)
	}
	click("lessons/", "lessons/", "Up", "lessons/", "Open", "one.toml", "one.toml")
	expectChoice("lessons/one.toml")

	open(openFileMode, ".toml")
	submit("missing.toml")
	if !u.showsText("cannot open") {
		t.Fatalf("the texts are %q, expected an error for a missing file", u.listTexts())
	}
	submit("many")
	u.movePointer(findLabeled[*widget.Button](u, "003.toml").Box.Center())
	u.in.Wheel = -1000
	u.tick()
	if rows := u.listRowLabels(); len(rows) > 20 || rows[len(rows)-1] != "299.toml" {
		t.Fatalf("the rows are %q, expected only those in view at the end of the list", rows)
	}
	submit("123")
	expectChoice("many/123.toml")

	open(openFileMode, ".toml")
	click("lessons/")
	submit("")
	submit("on")
	expectChoice("lessons/one.toml")
	open(openFileMode, ".toml")
	if u.pressKey("Esc"); u.ui.IsModal() {
		t.Fatal("Esc leaves the dialog open")
	}

	open(saveFileMode, ".toml")
	submit("lessons/v1.2")
	expectChoice("lessons/v1.2.toml")

	open(directoryMode)
	click("Directory")
	u.pressKey("Ctrl+A")
	submit("b.toml")
	if !u.showsText("cannot list") || !slices.Equal(u.listRowLabels(), []string{"lessons/", "many/"}) {
		t.Fatalf("the texts are %q, expected an error above the earlier listing", u.listTexts())
	}
	click("lessons/", "Choose")
	expectChoice("lessons")

	pressKeys := func(keys ...string) {
		for _, key := range keys {
			u.pressKey(key)
			u.waitForFileDialog()
		}
	}
	open(openFileMode, ".toml")
	pressKeys("Down", "Down", "Down", "Up", "Enter", "Down", "PageDown", "PageDown")
	if !findLabeled[*widget.Button](u, "020.toml").IsVisible() {
		t.Fatal("the selected row is out of view")
	}
	pressKeys("Enter")
	expectChoice("many/020.toml")
	open(openFileMode, ".toml")
	pressKeys("PageDown")
	submit("A.TOML") // replaces the selected file's name
	expectChoice("A.TOML")

	open(saveFileMode, ".toml")
	u.typeText("kept")
	click("New directory")
	submit("b.toml")
	u.expectText("cannot create")
	click("New directory")
	pressKeys("Esc")
	click("New directory")
	submit("new")
	pressKeys("Enter")
	expectChoice("new/kept.toml")

	open(directoryMode)
	pressKeys("Down", "Down", "Enter")
	expectChoice("many")
}
