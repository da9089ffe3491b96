package main

import (
	"bufio"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// TestMain runs the test binary as viz when VIZ_TEST_COMMAND is set.
func TestMain(m *testing.M) {
	if line := os.Getenv("VIZ_TEST_COMMAND"); line != "" {
		os.Args = splitArguments("viz " + line)
		main()
	}
	os.Exit(m.Run())
}

// startRuns starts viz with a trace file, and returns once the first row is printed.
func startRuns(t *testing.T, repeatCount string) (process *exec.Cmd, closeStdout func() error) {
	executable, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	process = exec.Command(executable)
	process.Env = append(os.Environ(), "VIZ_TEST_COMMAND=run double-integrator --vertices 200 --controller greedy --state 0.1,0 --trace trace.csv --repeat "+repeatCount)
	stdout, err := process.StdoutPipe()
	if err == nil {
		err = process.Start()
	}
	if err == nil {
		_, err = bufio.NewReader(stdout).ReadString('\n')
	}
	if err != nil {
		t.Fatal(err)
	}
	return process, stdout.Close
}

func TestSIGTERMLeavesNoTemporaryFile(t *testing.T) {
	process, _ := startRuns(t, "10000000")
	if err := process.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	err := process.Wait()
	if entries, _ := os.ReadDir("."); process.ProcessState.ExitCode() != 130 || len(entries) > 0 {
		t.Errorf("the process ended with %v and left %v", err, entries)
	}
}

func TestClosedPipeDoesNotLoseTrace(t *testing.T) {
	process, closeStdout := startRuns(t, "3000")
	if err := closeStdout(); err != nil {
		t.Fatal(err)
	}
	err := process.Wait()
	if trace, _ := os.ReadFile("trace.csv"); !strings.Contains(string(trace), "\n3000,") {
		t.Errorf("the process ended with %v and a trace of %d bytes", err, len(trace))
	}
}
