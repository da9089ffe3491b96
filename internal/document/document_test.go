package document

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "bellmesh/internal/seeded"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func mustSucceed(err error) { must(0, err) }

func writeFile(path, data string) { mustSucceed(os.WriteFile(path, []byte(data), 0o666)) }

func readFile(path string) string { return string(must(os.ReadFile(path))) }

// editorModel is one process that edits a file, with what an oracle knows about it.
type editorModel struct {
	store    *Store
	document *Document
	// expectedText is what the editor must hold, and savedText the last text of the file that it has taken or written.
	expectedText, savedText string
	// seenTexts are the file's texts that the user has had in the editor, or has agreed to overwrite, since the last save.
	seenTexts []string
	pending   *SaveRequest
}

func (m *editorModel) takeText(text string) {
	m.expectedText = text
	m.savedText = text
	m.seenTexts = []string{text}
}

// Two processes and an outside program change one file, in any order and with crashes at any point. No unsaved text is
// lost or moves to the other process, and no save overwrites a text that its user has not seen.
func TestInterleavingsLoseNoText(t *testing.T) {
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		directory := must(os.MkdirTemp(root, ""))
		path := filepath.Join(directory, "p.toml")
		writeFile(path, "a")
		texts := rapid.SampledFrom([]string{"a", "b\n", "c", "θ\xff", ""}) // few, so that edits coincide
		launch := func(m *editorModel) {
			m.store = NewStore(directory)
			m.pending = nil
			switch restored := must(m.store.Restore()); {
			case m.expectedText != m.savedText && len(restored) != 1, len(restored) > 1:
				t.Fatalf("%d drafts are restored, expected that of %q", len(restored), m.expectedText)
			case len(restored) == 1:
				m.document = restored[0]
				if !m.document.IsModified() {
					m.takeText(m.expectedText)
				}
			default:
				if _, err := os.Stat(path); err != nil {
					writeFile(path, "a")
				}
				m.document = must(Open(path))
				m.takeText(readFile(path))
			}
		}
		models := []*editorModel{{}, {}}
		for _, m := range models {
			launch(m)
			defer func() { m.store.Close() }()
		}
		drawModel := func(t *rapid.T) *editorModel { return models[rapid.IntRange(0, 1).Draw(t, "process")] }
		crash := func(m *editorModel) {
			mustSucceed(m.store.Sync(ListDrafts(m.document)))
			m.store.Close()
			launch(m)
		}
		t.Repeat(map[string]func(*rapid.T){
			"edit": func(t *rapid.T) {
				m := drawModel(t)
				m.expectedText = texts.Draw(t, "text")
				m.document.Text = m.expectedText
			},
			"change outside": func(t *rapid.T) { writeFile(path, texts.Draw(t, "text")) },
			"delete outside": func(*rapid.T) { os.Remove(path) },
			"write drafts": func(t *rapid.T) {
				m := drawModel(t)
				mustSucceed(m.store.Sync(ListDrafts(m.document)))
			},
			"crash": func(t *rapid.T) { crash(drawModel(t)) },
			"observe": func(t *rapid.T) {
				m := drawModel(t)
				if m.pending != nil {
					t.Skip("the file is not watched during a save")
				}
				wasModified := m.document.IsModified()
				content, err := Read(path)
				m.document.Observe(content, err)
				if err == nil && (!wasModified || content.Text == m.expectedText) {
					m.takeText(content.Text)
				}
				if expected := err == nil && content.Text != m.savedText; (m.document.Conflict != nil) != expected {
					t.Fatalf("the conflict is %v, expected one = %v", m.document.Conflict, expected)
				}
			},
			"take theirs": func(t *rapid.T) {
				m := drawModel(t)
				if m.document.Conflict == nil || m.pending != nil {
					t.Skip("no conflict")
				}
				m.takeText(m.document.Conflict.Text)
				m.document.TakeTheirs()
			},
			"begin save": func(t *rapid.T) {
				m := drawModel(t)
				m.pending = new(m.document.PrepareSave(path))
				if theirs := m.document.Conflict; theirs != nil && rapid.Bool().Draw(t, "keep mine") {
					m.pending.ReplacedDigest = theirs.Digest
					m.seenTexts = append(m.seenTexts, theirs.Text)
				}
			},
			"finish save": func(t *rapid.T) {
				m := drawModel(t)
				request := m.pending
				if m.pending = nil; request == nil {
					t.Skip("no save")
				}
				before, readErr := Read(path)
				content, err := request.Execute()
				if _, isConflict := errors.AsType[*ConflictError](err); isConflict && readFile(path) == before.Text && before.Text != m.savedText {
					return
				}
				isAllowed := readErr != nil || before.Text == request.text || slices.Contains(m.seenTexts, before.Text)
				if err != nil || !isAllowed || readFile(path) != request.text {
					t.Fatalf("saving %q over %q left %q, error %v; the user has seen %q", request.text, before.Text, readFile(path), err, m.seenTexts)
				}
				if rapid.Bool().Draw(t, "crash before the result arrives") {
					crash(m)
					return
				}
				m.document.CompleteSave(path, content)
				m.savedText = request.text
				m.seenTexts = []string{request.text}
			},
			"": func(t *rapid.T) {
				for _, m := range models {
					if m.document.Text != m.expectedText || m.expectedText != m.savedText && !m.document.IsModified() {
						t.Fatalf("the text is %q, modified = %v; expected %q, saved as %q", m.document.Text, m.document.IsModified(), m.expectedText, m.savedText)
					}
				}
			},
		})
	})
}

func TestSaveKeepsTheEncoding(t *testing.T) {
	path := filepath.Join(t.TempDir(), "p.toml")
	for before, expected := range map[string]string{
		"a\n":                        "a\nθ\n",
		"a\r\n":                      "a\r\nθ\r\n",
		"a\r":                        "a\rθ\r",
		"\xEF\xBB\xBFa\r\n":          "\xEF\xBB\xBFa\r\nθ\r\n",
		"\xFF\xFEa\x00\r\x00\n\x00":  "\xFF\xFEa\x00\r\x00\n\x00\xB8\x03\r\x00\n\x00",
		"\xFE\xFF\x00a\x00\n":        "\xFE\xFF\x00a\x00\n\x03\xB8\x00\n",
		"# Latin-1 stays: caf\xE9\n": "# Latin-1 stays: caf\xE9\nθ\n",
	} {
		writeFile(path, before)
		d := must(Open(path))
		d.Text += "θ\n"
		d = must(decodeDraft(ListDrafts(d)[0].encode())).restore()
		d.CompleteSave(path, must(d.PrepareSave(path).Execute()))
		if got := readFile(path); got != expected || d.IsModified() || d.LastObservation().Content != must(Read(path)) {
			t.Errorf("%q was saved as %q, expected %q and an unmodified document", before, got, expected)
		}
	}
}

func TestSaveKeepsLinksAndPermissions(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("symbolic links need a privilege on Windows")
	}
	t.Chdir(t.TempDir())
	writeFile("target.toml", "a")
	mustSucceed(os.Chmod("target.toml", 0o640))
	mustSucceed(os.Symlink("target.toml", "link.toml"))
	d := must(Open("link.toml"))
	d.Text = "b"
	must(d.PrepareSave(d.Path).Execute())
	if mode := must(os.Stat("target.toml")).Mode(); readFile("target.toml") != "b" || mode != 0o640 || must(os.Readlink("link.toml")) != "target.toml" {
		t.Errorf("the target has %q and mode %v, expected b and 0640", readFile("target.toml"), mode)
	}
}

func TestFailedSaveSaysWhyAndChangesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile("locked.toml", "a")
	writeFile("other.toml", "a")
	mustSucceed(os.Chmod("locked.toml", 0o444))
	d := must(Open("locked.toml"))
	d.Text = "b"
	for path, expected := range map[string]string{"locked.toml": "read-only", "missing/p.toml": "cannot write missing/p.toml", "other.toml": "other content", ".": "directory"} {
		if _, err := d.PrepareSave(path).Execute(); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: the error is %v, expected %q", path, err, expected)
		}
	}
	if entries := must(os.ReadDir(".")); len(entries) != 2 || readFile("locked.toml") != "a" || readFile("other.toml") != "a" {
		t.Errorf("the directory has %v, expected the two unchanged files", entries)
	}
}

func TestStoredFormatsOpen(t *testing.T) {
	directory := t.TempDir()
	mustSucceed(os.Mkdir(filepath.Join(directory, "drafts"), 0o777))
	files := map[string]string{
		"drafts/good.draft":      `{"version":1,"name":"pendulum.toml","builtin":"pendulum","length":4}` + "\nθ=\n",
		"drafts/truncated.draft": `{"version":1,"name":"Untitled","length":40}` + "\nprecious",
		"drafts/garbage.draft":   "\x00\x01",
		"drafts/newer.draft":     `{"version":2,"length":"unknown"}`,
		"recent.json":            `{"version":1,"paths":[`,
	}
	for name, data := range files {
		writeFile(filepath.Join(directory, name), data)
	}
	store := NewStore(directory)
	defer store.Close()
	restored, err := store.Restore()
	if len(restored) != 1 || restored[0].Text != "θ=\n" || restored[0].Builtin != "pendulum" || strings.Count(err.Error(), "\n") != 2 {
		t.Fatalf("the documents are %v, error %v; expected the good draft and three errors", restored, err)
	}
	mustSucceed(store.Sync(ListDrafts(restored...)))
	if _, err := UpdateRecent(directory, "a"); err == nil {
		t.Error("a damaged list of recent files gives no error")
	}
	if got := must(UpdateRecent(directory, "a", "b", "a")); !slices.Equal(got, []string{"a", "b"}) || !slices.Equal(got, must(UpdateRecent(directory))) {
		t.Errorf("the recent files are %q, expected a and b", got)
	}
	var kept []string
	mustSucceed(filepath.WalkDir(directory, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && filepath.Ext(path) != ".lock" {
			kept = append(kept, readFile(path))
		}
		return err
	}))
	for name, data := range files {
		if !slices.Contains(kept, data) {
			t.Errorf("%s was destroyed", name)
		}
	}
	if _, err := NewStore(directory).Restore(); !errors.Is(err, errNewerVersion) || strings.Contains(err.Error(), "damaged") {
		t.Errorf("the second error is %v, expected only that of the newer draft", err)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(`{"version":1,"name":"a","bom":"utf-16le","line_end":"\r\n","length":1}` + "\nb"))
	f.Add([]byte("\xFF\xFEa\x00\r\x00\n\x00\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		content := Decode(data)
		if again := Decode(content.Encoding.encode(content.Text)); again.Text != content.Text {
			t.Errorf("the text is %q after encoding, expected %q", again.Text, content.Text)
		}
		if draft, err := decodeDraft(data); err == nil && must(decodeDraft(draft.encode())) != draft {
			t.Errorf("the draft %+v changes by encoding", draft)
		}
	})
}
