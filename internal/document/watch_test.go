package document

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"testing/synctest"
	"time"
)

// watchFixture edits files under a watcher. Time is simulated by synctest.
type watchFixture struct {
	*testing.T
	observations chan Observation
}

// runWatchTest runs test in a temporary working directory that holds real/p.toml.
func runWatchTest(t *testing.T, name string, test func(*watchFixture)) {
	t.Run(name, func(t *testing.T) {
		t.Chdir(t.TempDir())
		synctest.Test(t, func(t *testing.T) {
			f := &watchFixture{T: t, observations: make(chan Observation)}
			f.writeText("real/p.toml", "0")
			test(f)
		})
	})
}

func (f *watchFixture) requireSuccess(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *watchFixture) writeText(path, text string) {
	f.requireSuccess(os.MkdirAll(filepath.Dir(path), 0o777))
	f.requireSuccess(os.WriteFile(path, []byte(text), 0o666))
}

func (f *watchFixture) replaceText(path, text string) {
	f.writeText(path+"~", text)
	f.requireSuccess(os.Rename(path+"~", path))
}

func (f *watchFixture) createLink(target, path string) {
	if runtime.GOOS == "windows" {
		f.Skip("symbolic links need a privilege on Windows")
	}
	f.requireSuccess(os.RemoveAll(path))
	f.requireSuccess(os.Symlink(target, path))
}

func (f *watchFixture) startWatching(path string) {
	go Watch(f.Context(), MakeAbsolute(path), must(Open(path)).LastObservation(), f.observations)
	f.expectObservations(0)
}

func (f *watchFixture) expectObservations(count int) (results []Observation) {
	f.Helper()
	for timeout := time.After(10 * pollInterval); ; {
		select {
		case result := <-f.observations:
			results = append(results, result)
		case <-timeout:
			if len(results) != count {
				f.Fatalf("the observations are %v, expected %d", results, count)
			}
			return results
		}
	}
}

func (f *watchFixture) expectText(text string) {
	f.Helper()
	result := f.expectObservations(1)[0]
	f.requireSuccess(result.Err)
	if result.Content.Text != text {
		f.Fatalf("the text is %q, expected %q", result.Content.Text, text)
	}
}

func TestWatchFollowsThePath(t *testing.T) {
	const path = "directory/link.toml" // directory → real, and link.toml → p.toml
	for name, change := range map[string]func(*watchFixture){
		"target edited":   func(f *watchFixture) { f.writeText("real/p.toml", "1") },
		"target replaced": func(f *watchFixture) { f.replaceText("real/p.toml", "1") },
		"link replaced":   func(f *watchFixture) { f.replaceText(path, "1") },
		"link retargeted": func(f *watchFixture) {
			f.writeText("other/q.toml", "1")
			f.createLink("../other/q.toml", path)
		},
		"directory link retargeted": func(f *watchFixture) {
			f.writeText("other/link.toml", "1")
			f.createLink("other", "directory")
		},
		"directory renamed": func(f *watchFixture) {
			f.requireSuccess(os.Rename("real", "old"))
			f.writeText("real/link.toml", "1")
		},
		"directory deleted": func(f *watchFixture) {
			f.requireSuccess(os.RemoveAll("real"))
			if err := f.expectObservations(1)[0].Err; !errors.Is(err, fs.ErrNotExist) {
				f.Fatalf("the error is %v, expected %v", err, fs.ErrNotExist)
			}
			f.writeText("real/link.toml", "1")
		},
	} {
		runWatchTest(t, name, func(f *watchFixture) {
			f.createLink("real", "directory")
			f.createLink("p.toml", path)
			f.startWatching(path)
			change(f)
			f.expectText("1")
			f.writeText(path, "2")
			f.expectText("2")
		})
	}
	runWatchTest(t, "working directory deleted", func(f *watchFixture) {
		if runtime.GOOS == "windows" {
			f.Skip("Windows cannot delete the working directory")
		}
		directory := must(filepath.Abs("real"))
		f.requireSuccess(os.Chdir(directory))
		f.startWatching("p.toml")
		f.requireSuccess(os.RemoveAll(directory))
		f.writeText(filepath.Join(directory, "p.toml"), "1")
		f.expectText("1")
	})
	runWatchTest(t, "parent of a directory link", func(f *watchFixture) {
		f.requireSuccess(os.Mkdir("real/child", 0o777))
		f.createLink("real/child", "directory")
		f.startWatching("directory/../p.toml")
		f.writeText("real/p.toml", "1")
		f.expectText("1")
	})
}

func TestWatchDetectsEachSaveOnce(t *testing.T) {
	const path = "real/p.toml"
	runWatchTest(t, "same size and modification time", func(f *watchFixture) {
		f.startWatching(path)
		modified := must(os.Stat(path)).ModTime()
		f.writeText(path, "1")
		f.requireSuccess(os.Chtimes(path, modified, modified))
		f.expectText("1")
	})
	runWatchTest(t, "same text", func(f *watchFixture) {
		f.startWatching(path)
		f.requireSuccess(os.Chtimes(path, time.Now(), time.Now()))
		f.expectText("0")
	})
	runWatchTest(t, "saved before the first poll", func(f *watchFixture) {
		initial := must(Open(path)).LastObservation()
		f.writeText(path, "1")
		go Watch(f.Context(), path, initial, f.observations)
		f.expectText("1")
	})
	runWatchTest(t, "partly written", func(f *watchFixture) {
		f.startWatching(path)
		time.Sleep(pollInterval / 2)
		for length := range 5 {
			f.requireSuccess(os.WriteFile(path, []byte("partial"[:length]), 0o666))
			time.Sleep(pollInterval)
		}
		f.writeText(path, "1")
		f.expectText("1")
	})
}
