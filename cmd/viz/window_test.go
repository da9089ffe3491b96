package main

import (
	"errors"
	"os"
	"runtime"
	"testing"
)

func TestWindowWithoutDisplayListsOtherCommands(t *testing.T) {
	if runtime.GOOS == "windows" || runtime.GOOS == "darwin" {
		t.Skip("there is always a display here")
	}
	t.Setenv("DISPLAY", "")
	for _, line := range []string{"", "spacecraft --vertices 5000"} {
		checkRejected(t, line, "needs a display")
		checkRejected(t, line, "solve, query, run, figure")
	}
}

func TestWindowRejectsInvalidPolicyOrPlantBeforeOpening(t *testing.T) {
	t.Setenv("DISPLAY", "")
	for flag, expected := range map[string]string{"--policy=c=welth": `"wealth"`, "--plant=incom=2": `"income"`} {
		checkRejected(t, "savings "+flag, expected)
	}
}

func TestWindowKeepsAnInvalidFileForTheEditor(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{"bad.toml": "title = Boat", "binary.toml": "\x00"} {
		if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		config, err := (&windowCmd{Source: name}).buildConfig()
		if _, isEditable := errors.AsType[invalidFileError](err); err == nil || isEditable != (name == "bad.toml") || isEditable && config.Source != text {
			t.Errorf("%s: the error is %#v and the source %q, expected only text to reach the editor", name, err, config.Source)
		}
	}
	if runtime.GOOS != "windows" && runtime.GOOS != "darwin" {
		t.Setenv("DISPLAY", "")
		checkRejected(t, "bad.toml --state 1,2", "bad.toml:1: ")
		checkRejected(t, "pendulum --set torqe=1", `"torque"`)
	}
}
