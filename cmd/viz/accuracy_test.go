package main

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestSolveReportsAccuracy(t *testing.T) {
	for options, expected := range map[string]string{
		"--vertices 500":                         `; NOT accurate: estimated error [\d.]+% \(tolerance 1%\); stopped: vertex budget`,
		"--vertices 20000 --tolerance 5%":        `; accurate: estimated error [\d.]+% \(tolerance 5%\); stopped: tolerance met`,
		"--method learn-indirect --samples 2000": `; NOT accurate: gap between value and runs [\d.]+% \(tolerance 1%\)`,
	} {
		args := splitArguments("solve double-integrator " + options)
		_, text, _ := executeLine(t, strings.Join(args, " "))
		if !regexp.MustCompile(expected).MatchString(text) {
			t.Errorf("%s printed %q, expected %q", options, text, expected)
		}
		_, text, _ = executeLine(t, strings.Join(append(args, "--json"), " "))
		var report struct {
			ValueError *float64               `json:"value_error"`
			RunGap     *struct{ Gap float64 } `json:"run_gap"`
			Accurate   bool
			Tolerance  float64
		}
		if err := json.Unmarshal([]byte(text), &report); err != nil {
			t.Fatal(err)
		}
		isWithin := report.ValueError != nil && *report.ValueError <= report.Tolerance
		if report.Accurate != isWithin || report.Accurate == strings.Contains(expected, "NOT") || (report.RunGap == nil) == (report.ValueError == nil) {
			t.Errorf("%s --json printed %s", options, text)
		}
	}
}

func TestToleranceFlag(t *testing.T) {
	for _, text := range []string{"0", "0%", "-1%", "100%", "5", "NaN", "fine", "1%%"} {
		checkRejected(t, "solve double-integrator --tolerance="+text, "--tolerance is")
	}
	status, _, stderr := executeLine(t, "query double-integrator --state=1,0 --vertices 500 --tolerance 0.005")
	if status != 0 || !strings.Contains(stderr, "NOT accurate") || !strings.Contains(stderr, "tolerance 0.5%") {
		t.Errorf("status %d and message %q, expected 0 and that the tolerance of 0.5%% is not met", status, stderr)
	}
}

func TestFileWithoutAccuracyIsAssessed(t *testing.T) {
	status, _, stderr := executeLine(t, "run ../../control/archive/testdata/trained/q-learning-sampled.hjb")
	if status != 0 || !runGapRemark.MatchString(stderr) {
		t.Errorf("status %d and message %q, expected 0 and the gap between the value and its runs", status, stderr)
	}
}

// Merton's investor consumes 4% of the wealth w, keeps half of it in the risky asset, and has the value −1/(0.04² w).
func TestManualsPortfolioHasMertonsValue(t *testing.T) {
	manual, err := os.ReadFile("../../docs/guides/modelling.md")
	if err != nil {
		t.Fatal(err)
	}
	example := regexp.MustCompile("(?s)\n## Noise.*?```toml(.*?)```").FindStringSubmatch(string(manual))[1]
	t.Chdir(t.TempDir())
	writeFile(t, "merton.toml", example)
	row := readTable(t, runViz(t, "query", "merton.toml", "--state", "10"), "wealth,value,c,share,value_error")[0]
	if !isWithinTolerance(row[1], -62.5, 0.25) || !isWithinTolerance(row[2], 0.4, 0.003) || !isWithinTolerance(row[3], 0.5, 0.01) { // the measured errors are half as large
		t.Errorf("query printed %v, expected -62.5, 0.4 and 0.5", row)
	}

	writeFile(t, "clamped.toml", strings.Replace(example, `["constrain", "clamp"]`, `"clamp"`, 1))
	expected := regexp.MustCompile(`edge wealth = 0\.01, .* the value at wealth = 10 would be about 6[012] lower`)
	for _, line := range []string{"solve clamped.toml --vertices 200 -o clamped.hjb", "query clamped.hjb --state 10", "run clamped.hjb"} {
		if status, _, stderr := executeLine(t, line); status != 0 || !expected.MatchString(stderr) {
			t.Errorf("viz %s: status %d and message %q, expected %q", line, status, stderr, expected)
		}
	}
}
