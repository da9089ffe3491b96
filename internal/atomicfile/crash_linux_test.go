package atomicfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// If OUTPUT_PATH is set, TestMain replaces that file and injects the failure that FAILURE_MODE selects.
func TestMain(m *testing.M) {
	path := os.Getenv("OUTPUT_PATH")
	if path == "" {
		os.Exit(m.Run())
	}
	var limitErr error
	if os.Getenv("FAILURE_MODE") == "full" { // a file size limit fails a write midway, as a full disk does
		limitErr = syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 18, Max: 1 << 18})
	}
	err := writePath(path, func(w io.Writer) error {
		if _, err := w.Write(make([]byte, 1<<20)); err != nil {
			return err
		}
		return syscall.Kill(os.Getpid(), syscall.SIGKILL)
	})
	os.Stderr.WriteString(errors.Join(limitErr, err).Error())
	os.Exit(1)
}

func TestKillOrFullDiskKeepsPreviousFile(t *testing.T) {
	for mode, expected := range map[string]string{"kill": "signal: killed", "full": "a.hjb: file too large"} {
		path := filepath.Join(t.TempDir(), "a.hjb")
		if err := os.WriteFile(path, []byte("earlier"), 0o600); err != nil {
			t.Fatal(err)
		}
		command := exec.Command(os.Args[0])
		command.Env = append(os.Environ(), "OUTPUT_PATH="+path, "FAILURE_MODE="+mode)
		output, err := command.CombinedOutput()
		if content, _ := os.ReadFile(path); err == nil || !strings.Contains(string(output)+err.Error(), expected) || string(content) != "earlier" {
			t.Errorf("%s: the process printed %q and exited with %v; the file has %d bytes", mode, output, err, len(content))
		}
	}
}

func TestDescriptorsAreAppendedTo(t *testing.T) {
	for _, isStdout := range []bool{false, true} {
		path := filepath.Join(t.TempDir(), "log")
		log, err := os.Create(path)
		requireNoError(t, err, produceText("earlier ")(log))
		defer log.Close()
		files := NewSet(io.Discard)
		if isStdout {
			files = NewSet(log)
		}
		file, err := files.AddOutput(fmt.Sprintf("/dev/fd/%d", log.Fd()))
		requireNoError(t, err)
		requireNoError(t, file.Write(t.Context(), produceText("later")))
		checkContent(t, path, "earlier later")
		if file.IsStandardOutput() != isStdout {
			t.Errorf("IsStandardOutput is %v, expected %v", !isStdout, isStdout)
		}
	}
}
