package cexport

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"bellmesh/sim"
)

// runDriver compiles the controller with runtime/driver.c in a temporary directory, and returns that program's record for each state.
func (c *Controller) runDriver(ctx context.Context, compiler []string, x, proposed sim.Batch) (records [][]float64, timePerCall time.Duration, err error) {
	directory, err := os.MkdirTemp("", "bellmesh-c-")
	if err != nil {
		return nil, 0, err
	}
	defer os.RemoveAll(directory)
	for name, content := range map[string][]byte{"controller.c": c.FormatSource(), "controller.h": c.FormatHeader(), "driver.c": []byte(c.readRuntime("driver"))} {
		if err := os.WriteFile(filepath.Join(directory, name), content, 0o600); err != nil {
			return nil, 0, err
		}
	}
	program := filepath.Join(directory, "driver.exe")
	if _, err := runCommand(ctx, directory, nil, slices.Concat(compiler, []string{"controller.c", "driver.c", "-o", program, "-lm"})...); err != nil {
		return nil, 0, err
	}
	columns := slices.Clone(x)
	for _, i := range listOutputControls(c.Solution.Model) {
		columns = append(columns, proposed[i])
	}
	input, _ := binary.Append(nil, binary.NativeEndian, slices.Concat(columns.Points()...))
	output, err := runCommand(ctx, directory, input, program)
	if err != nil {
		return nil, 0, err
	}
	width := 3 + 2*len(proposed)
	numbers := make([]float64, x.Len()*width+1)
	if _, err := binary.Decode(output, binary.NativeEndian, numbers); err != nil {
		return nil, 0, fmt.Errorf("the compiled controller wrote %d bytes, expected %d", len(output), 8*len(numbers))
	}
	seconds := numbers[len(numbers)-1] / float64(x.Len())
	return slices.Collect(slices.Chunk(numbers[:len(numbers)-1], width)), time.Duration(seconds * float64(time.Second)), nil
}

// runCommand returns the standard output of a command. Its error includes the command's messages.
func runCommand(ctx context.Context, directory string, input []byte, arguments ...string) ([]byte, error) {
	var messages bytes.Buffer
	command := exec.CommandContext(ctx, arguments[0], arguments[1:]...)
	command.Dir, command.Stdin, command.Stderr = directory, bytes.NewReader(input), &messages
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w %.2000s", filepath.Base(arguments[0]), err, messages.String())
	}
	return output, nil
}
