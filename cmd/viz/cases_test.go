package main

import (
	"encoding/csv"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// TestHybridCases solves each problem file, saves the solution, and checks it against the known answers in the file's comments:
//
//	# vertices: BUDGET
//	# check: COMMAND ARGUMENTS | COLUMN ~ NUMBER TOLERANCE[%]; COLUMN = TEXT; COLUMN != TEXT
func TestHybridCases(t *testing.T) {
	paths, err := filepath.Glob("testdata/hybrid/*.toml")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found %d files: %v", len(paths), err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			solution := filepath.Join(t.TempDir(), "solution.hjb")
			solve := []string{"solve", path, "-o", solution}
			var checks []string
			for line := range strings.Lines(string(text)) {
				if budget, ok := strings.CutPrefix(line, "# vertices:"); ok {
					solve = append(solve, "--vertices", strings.TrimSpace(budget))
				} else if check, ok := strings.CutPrefix(line, "# check:"); ok {
					checks = append(checks, check)
				}
			}
			if len(checks) == 0 {
				t.Fatal("the file has no check")
			}
			runWithRemarks(t, solve)
			for _, check := range checks {
				command, assertions, _ := strings.Cut(check, "|")
				rows, err := csv.NewReader(strings.NewReader(runWithRemarks(t, slices.Insert(strings.Fields(command), 1, solution)))).ReadAll()
				if err != nil || len(rows) != 2 {
					t.Fatalf("%s: %d rows, expected 2: %v", command, len(rows), err)
				}
				for assertion := range strings.SplitSeq(assertions, ";") {
					words := strings.Fields(assertion)
					if actual := rows[1][slices.Index(rows[0], words[0])]; !meetsAssertion(actual, words[1], words[2:]) {
						t.Errorf("%s: expected %s, got %q", command, words, actual)
					}
				}
			}
		})
	}
}

// runWithRemarks is runViz for a command that may remark on edges and errors.
func runWithRemarks(t *testing.T, args []string) string {
	t.Helper()
	status, stdout, stderr := executeLine(t, "'"+strings.Join(args, "' '")+"'")
	if status != 0 {
		t.Fatalf("viz %s: status %d: %s", args, status, stderr)
	}
	return stdout
}

func meetsAssertion(actual, operator string, operands []string) bool {
	if operator != "~" {
		return (actual == operands[0]) == (operator == "=")
	}
	expected, _ := strconv.ParseFloat(operands[0], 64)
	number, isRelative := strings.CutSuffix(operands[1], "%")
	tolerance, _ := strconv.ParseFloat(number, 64)
	if isRelative {
		tolerance *= math.Abs(expected) / 100
	}
	return isWithinTolerance(actual, expected, tolerance)
}
