package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
)

// startStream runs a command line on pipes. It returns standard input, a reader of output lines, and a function that waits for the exit status.
func startStream(ctx context.Context, t *testing.T, line string) (stdin io.WriteCloser, readLine func() string, waitForExit func() int) {
	input, stdin, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	original := os.Stdin
	os.Stdin = input
	t.Cleanup(func() {
		os.Stdin = original
		stdin.Close()
		input.Close()
	})
	output, stdout := io.Pipe()
	status := make(chan int, 1)
	go func() {
		status <- execute(ctx, splitArguments(line), &streams{stdout, io.Discard})
		stdout.Close()
	}()
	lines := bufio.NewScanner(output)
	return stdin, func() string {
		lines.Scan()
		return lines.Text()
	}, func() int { return <-status }
}

func TestStreamAnswersEachLineAsFileDoes(t *testing.T) {
	for _, command := range []string{"query pendulum --vertices 300 --evaluate mesh", "run noisy-car --vertices 300", "query air3d --vertices 300", "query inventory --vertices 40"} {
		states := map[string][]string{"pendulum": {"1,0", "-2,0.5"}, "noisy-car": {"-0.5,0", "-0.5,0"}, "air3d": {"10,6,3", "6,0,3"}, "inventory": {"1", "5"}}[strings.Fields(command)[1]]
		_, table, _ := executeLine(t, command+" --state="+strings.Join(states, " --state="))
		expected := strings.Split(table, "\n")
		stdin, readLine, waitForExit := startStream(t.Context(), t, command+" --states -")
		if got := readLine(); got != expected[0]+",error" {
			t.Fatalf("%s: header is %q, expected %q and error", command, got, expected[0])
		}
		for k, state := range states {
			fmt.Fprintln(stdin, "1,2,3,4,oops")
			if got := readLine(); !strings.HasPrefix(got, strings.Repeat(",", strings.Count(expected[0], ",")+1)+"line ") {
				t.Errorf("%s: an invalid line gives %q, expected empty fields and a message", command, got)
			}
			fmt.Fprintln(stdin, state)
			if got := readLine(); got != expected[k+1]+"," {
				t.Errorf("%s: row is %q, expected %q", command, got, expected[k+1])
			}
		}
		if stdin.Close(); waitForExit() != 0 {
			t.Errorf("%s: the exit status is not 0", command)
		}
	}
}

func TestSignalEndsIdleStream(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, readLine, waitForExit := startStream(ctx, t, "query pendulum --vertices 100 --states -")
	readLine()
	cancel()
	if status := waitForExit(); status != 130 {
		t.Errorf("the exit status is %d, expected 130", status)
	}
}
