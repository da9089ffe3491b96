package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"bellmesh/control/cexport"
)

// printControlsProgram prints the value and the control for each state on standard input.
const printControlsProgram = `#include <stdio.h>
#include "pendulum.h"
int main(void) {
  double state[pendulum_STATE_COUNT], control[pendulum_CONTROL_COUNT];
  while (scanf("%lf,%lf", &state[0], &state[1]) == 2) {
    if (pendulum_policy(state, control) != 0) return 1;
    printf("%.17g %.17g\n", pendulum_value(state), control[0]);
  }
  return 0;
}
`

// TestCExportEqualsQuery runs the manual's first command at a small budget, and compares the files that it writes with query.
func TestCExportEqualsQuery(t *testing.T) {
	if _, err := exec.LookPath("cc"); err != nil && os.Getenv("CI") == "" {
		t.Skip("the C compiler cc is not installed")
	}
	page, err := os.ReadFile("../../docs/guides/c-export.md")
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	setCompiler(t, "cc", "-std=c99") // the optimized build follows
	report := runViz(t, splitArguments(regexp.MustCompile(`(?m)^viz (export [^#\r\n]*)`).FindStringSubmatch(string(page))[1]+" --vertices 1000")...)
	if !strings.Contains(report, "of 10,000 random states, 0 differ from the mesh in the value and 0 in the policy") || !strings.Contains(report, "µs per call") {
		t.Errorf("the report is\n%s", report)
	}
	writeFile(t, "main.c", printControlsProgram)
	if output, err := exec.Command("cc", strings.Fields("-std=c99 -Wall -Wextra -pedantic -Werror -O2 main.c pendulum.c -o main.exe -lm")...).CombinedOutput(); err != nil {
		t.Fatalf("cc: %v: %s", err, output)
	}
	var states strings.Builder
	random := rand.New(rand.NewPCG(5, 6))
	for range 10_000 {
		fmt.Fprintf(&states, "%v,%v\n", 20*random.Float64()-10, 20*random.Float64()-10) // the angle wraps
	}
	writeFile(t, "states.csv", "theta,omega\n"+states.String())
	rows := readTable(t, runViz(t, splitArguments("query pendulum --vertices 1000 --evaluate mesh --states states.csv")...), "theta,omega,value,u,value_error")
	program := exec.Command("./main.exe")
	program.Stdin = strings.NewReader(states.String())
	output, err := program.Output()
	fields := strings.Fields(string(output))
	if err != nil || len(fields) != 2*len(rows) {
		t.Fatalf("the program printed %d numbers for %d states (%v)", len(fields), len(rows), err)
	}
	for k, row := range rows {
		value, _ := strconv.ParseFloat(fields[2*k], 64)
		if expected, _ := strconv.ParseFloat(row[2], 64); math.Abs(value-expected) > 1e-6 || fields[2*k+1] != row[3] {
			t.Fatalf("C has the value and the control %v, expected those of %v", fields[2*k:2*k+2], row)
		}
	}
}

func setCompiler(t *testing.T, command ...string) {
	previous := cexport.Compiler
	cexport.Compiler = command
	t.Cleanup(func() { cexport.Compiler = previous })
}

func TestCExportCoarsensToSize(t *testing.T) {
	t.Chdir(t.TempDir())
	setCompiler(t, "absent-compiler")
	report := runViz(t, splitArguments("export double-integrator --vertices 1500 --size 54KB -o 2-θ.c")...)
	match := regexp.MustCompile(`controller_2_policy(?s:.*) in ([\d,]+) bytes of arrays, 5[34] kB with(?s:.*)return lost (\S+) ±(?s:.*)not measured`).FindStringSubmatch(report)
	if match == nil {
		t.Fatalf("the report is\n%s", report)
	}
	if loss, _ := strconv.ParseFloat(match[2], 64); !(loss > 0) {
		t.Errorf("%s bytes lose the return %s, expected a positive number", match[1], match[2])
	}
	if _, err := os.Stat("2-θ.h"); err != nil {
		t.Error(err)
	}
}

func TestCExportRejectsInvalidOptions(t *testing.T) {
	t.Chdir(t.TempDir())
	for flags, expected := range map[string]string{
		"-o a.c --grid 5":                      "takes no --mdp, --grid",
		"-o a.c --evaluate trajectory":         "takes no --evaluate trajectory",
		"-o a.c --method point-cloud":          "the method adaptive, not point-cloud",
		"-o a.c --size large":                  `--size is "large"`,
		"-o a.c --size 1KB --vertices 100":     "reserved for the code",
		"-o a.csv --size 256KB --vertices 100": "--size needs -o FILE.c",
	} {
		checkRejected(t, "export double-integrator "+flags, expected)
	}
	runViz(t, splitArguments("solve double-integrator --method paper --vertices 100 -o paper.hjb")...)
	checkRejected(t, "export paper.hjb -o a.c", "the method paper")
	if entries, _ := os.ReadDir("."); len(entries) != 1 {
		t.Errorf("the directory has %v, expected only paper.hjb", entries)
	}
}
