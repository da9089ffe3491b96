package atomicfile

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func writePath(path string, produce func(io.Writer) error) error {
	file, err := Prepare(path)
	if err != nil {
		return err
	}
	return file.Write(context.Background(), produce)
}

func produceText(text string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}
}

func requireNoError(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func checkContent(t *testing.T, path, expected string) {
	t.Helper()
	if content, err := os.ReadFile(path); err != nil || string(content) != expected {
		t.Errorf("%s holds %q (%v), expected %q", path, content, err, expected)
	}
}

func TestFailedOrCancelledWriteKeepsPreviousFile(t *testing.T) {
	t.Chdir(t.TempDir())
	requireNoError(t, writePath("a", produceText("first")), writePath("a", produceText("second")))
	errFull := errors.New("disk full")
	err := writePath("a", func(w io.Writer) error { return errors.Join(produceText(strings.Repeat("third", 100_000))(w), errFull) })
	if !errors.Is(err, errFull) {
		t.Errorf("error is %v, expected %v", err, errFull)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	file, err := Prepare("a")
	requireNoError(t, err)
	if err := file.Write(ctx, produceText("fourth")); !errors.Is(err, context.Canceled) {
		t.Errorf("error is %v after cancellation", err)
	}
	checkContent(t, "a", "second")
	if entries, _ := os.ReadDir("."); len(entries) != 1 {
		t.Errorf("the directory has %d entries, expected 1", len(entries))
	}
}

func TestPrepareRefusesUnwritableDestinations(t *testing.T) {
	t.Chdir(t.TempDir())
	requireNoError(t, os.WriteFile("read-only", nil, 0o444), os.Symlink("loop", "loop"), os.Symlink("missing/a", "dangling"))
	for _, path := range []string{".", "missing/a", "read-only", "read-only/a", "loop", "dangling", strings.Repeat("n", 300)} {
		if _, err := Prepare(path); err == nil || !strings.Contains(err.Error(), "cannot write "+path+":") {
			t.Errorf("Prepare(%q) returned %v", path, err)
		}
	}
}

func TestWriteFollowsDanglingLinks(t *testing.T) {
	t.Chdir(t.TempDir())
	requireNoError(t, os.MkdirAll("a/b", 0o777), os.Symlink("a/b", "short"), os.Symlink("../target", "a/b/second"), os.Symlink("short/second", "first"))
	requireNoError(t, writePath("first", produceText("content")))
	checkContent(t, "a/target", "content")
	if _, err := os.Readlink("first"); err != nil {
		t.Errorf("the link was replaced: %v", err)
	}
}

func TestResultSurvivesDestinationThatBecomesUnwritable(t *testing.T) {
	for _, isDuringWrite := range []bool{false, true} {
		t.Setenv("TMPDIR", t.TempDir())
		path := filepath.Join(t.TempDir(), "a.hjb")
		file, err := Prepare(path)
		requireNoError(t, err)
		if !isDuringWrite {
			requireNoError(t, os.RemoveAll(filepath.Dir(path)))
		}
		err = file.Write(t.Context(), func(w io.Writer) error {
			return errors.Join(os.MkdirAll(filepath.Join(path, "entry"), 0o777), produceText("solution")(w))
		})
		if err == nil {
			t.Fatal("Write returned no error")
		}
		_, recovered, _ := strings.Cut(err.Error(), "the result is in ")
		if filepath.Ext(recovered) != ".hjb" {
			t.Errorf("the error %q names no .hjb file", err)
		}
		checkContent(t, recovered, "solution")
	}
}

func TestSetRefusesSameFile(t *testing.T) {
	t.Chdir(t.TempDir())
	requireNoError(t, os.WriteFile("input", nil, 0o666), os.Symlink("input", "symbolic"), os.Link("input", "hard"), os.Symlink("new", "dangling"), os.Symlink(".", "here"))
	stdout, err := os.Create("stdout")
	requireNoError(t, err)
	defer stdout.Close()
	files := NewSet(stdout)
	requireNoError(t, files.AddInput("input"), files.AddInput("missing"))
	_, err = files.AddOutput("new")
	requireNoError(t, err)
	for _, path := range []string{"input", "./input", "symbolic", "hard", "here/input", "new", "dangling", "here/new", "stdout"} {
		if _, err := files.AddOutput(path); err == nil || !strings.Contains(err.Error(), "same file") {
			t.Errorf("AddOutput(%q) returned %v", path, err)
		}
	}
	if err := files.AddInput("stdout"); err == nil {
		t.Error("an input may be standard output")
	}
	for _, path := range []string{"symbolic", os.DevNull, os.DevNull} {
		if _, err := files.AddOutput(path, "input"); err != nil {
			t.Error(err)
		}
	}
}
