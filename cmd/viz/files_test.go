package main

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"bellmesh/control/archive"
	"bellmesh/render/figure"
	"bellmesh/sim"
)

func TestOutputsNeverReplaceInputs(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "a.toml", runViz(t, "show", "double-integrator"))
	writeFile(t, "runs.csv", "x,v\n1,0\n")
	runViz(t, "solve", "a.toml", "--vertices", "500", "-o", "a.hjb")
	runViz(t, "figure", "a.hjb", "--dpi", "30", "-o", "a.png")
	err := errors.Join(os.Symlink("a.toml", "link.hjb"), os.Symlink("a.hjb", "link.csv"), os.Symlink("a.png", "link.pdf"), os.Symlink("new.png", "field.csv"))
	if err != nil {
		t.Fatal(err)
	}
	readInputs := func() (content []byte) {
		for _, name := range []string{"a.toml", "runs.csv", "a.hjb", "a.png"} {
			data, _ := os.ReadFile(name)
			content = append(content, data...)
		}
		return content
	}
	before := readInputs()
	for _, line := range []string{
		"run a.toml --trace a.toml", "run a.hjb --trace ./a.hjb", "run a.hjb --states runs.csv --trace runs.csv",
		"solve a.toml -o link.hjb", "export a.hjb -o link.csv", "figure a.png -o link.pdf", "figure a.png a.hjb -o a.png",
		"figure a.hjb --states runs.csv --field none --data . -o b.png", "figure a.hjb --data . -o new.png", "figure a.png --data . -o new.png",
	} {
		checkRejected(t, line, "same file")
	}
	if !bytes.Equal(readInputs(), before) {
		t.Error("an input has changed")
	}
	runViz(t, "solve", "a.hjb", "--vertices", "800", "-o", "a.hjb")
	runViz(t, "figure", "a.png", "--title", "new", "-o", "a.png")
	runViz(t, "figure", "a.hjb", "--states", "runs.csv", "--overlay", "none", "--field", "none", "--dpi", "30", "--data", ".", "-o", "b.png")
}

func TestPredictedTableFilesAreWritten(t *testing.T) {
	for _, method := range []string{"adaptive", "point-cloud"} {
		t.Chdir(t.TempDir())
		line := "figure pendulum --vertices 400 --dpi 30 --kind map,contour,surface,mesh,scene,time,convergence " +
			"--overlay mesh,gamma,runs,flow,stencil --data data --evaluate mesh -o a.png --method " + method
		runViz(t, splitArguments(line)...)
		content := contentFlags{Kind: strings.Split(splitArguments(line)[7], ","), Overlay: strings.Split(splitArguments(line)[9], ",")}
		p, _, _ := new(solveFlags).openSource("pendulum")
		requests, err := content.buildRequests(p.Model, "", [2]sim.Interval{}, nil)
		if err != nil {
			t.Fatal(err)
		}
		var predicted []string
		for k, request := range requests {
			for _, name := range request.ListTableFiles(k, len(requests), method == "point-cloud") {
				predicted = append(predicted, filepath.Join("data", name))
			}
		}
		if written, _ := filepath.Glob("data/*"); !slices.Equal(written, predicted) {
			t.Errorf("%s: wrote %v, predicted %v", method, written, predicted)
		}
	}
}

func TestHyphenIsStandardOutput(t *testing.T) {
	t.Chdir(t.TempDir())
	const source = "double-integrator --vertices 500"
	status, stdout, stderr := executeLine(t, "run "+source+" --trace -")
	if status != 0 || len(readTable(t, stdout, "run,time,x,v,u")) < 10 || !strings.HasPrefix(stderr, "run,x,v,outcome") {
		t.Errorf("run: status %d and message %q", status, stderr)
	}
	_, stdout, _ = executeLine(t, "solve "+source+" -o -")
	if _, err := archive.Decode([]byte(stdout)); err != nil {
		t.Error(err)
	}
	readTable(t, runViz(t, splitArguments("export "+source+" --field value -o -")...), "x,v,value")
	image := runViz(t, splitArguments("figure "+source+" --evaluate mesh --dpi 30 -o -")...)
	checkRejected(t, "study chain -o -", "output directory")
	if entries, _ := os.ReadDir("."); len(entries) > 0 {
		t.Errorf("the file %s was created", entries[0].Name())
	}
	writeFile(t, "a.png", image)
	if _, err := figure.Open("a.png"); err != nil {
		t.Error(err)
	}
}

func TestAmbiguousFlagsAreRejected(t *testing.T) {
	t.Chdir(t.TempDir())
	for line, expected := range map[string]string{
		"run pendulum --trace --json":                    "missing before --json",
		"run pendulum --trace -h":                        "missing before -h",
		"run pendulum --trace":                           "missing",
		"figure pendulum -o a.png --title --dpi 50":      "missing before --dpi",
		"figure pendulum -o a.png --ylabel a --ylabel b": "--ylabel takes one value",
		"figure pendulum -o a.png --output b.png":        "--output takes one value",
		"solve pendulum --vertices 100 --vertices=200":   "--vertices takes one value",
		"solve pendulum --set mass=1 --set mass=2":       "mass is assigned more than once",
		"solve pendulum --vertices 0x100":                "decimal integer",
		"solve pendulum --seed -1":                       "decimal integer",
	} {
		checkRejected(t, line, expected)
	}
	report := runViz(t, splitArguments("solve double-integrator --uniform 010,020 --vertices 01000 --seed 08")...)
	if !strings.Contains(report, ": 200 vertices") {
		t.Errorf("the report is %q, expected 200 vertices", report)
	}
}

func TestRefiningKeepsSavedCriterion(t *testing.T) {
	t.Chdir(t.TempDir())
	runViz(t, splitArguments("solve car-on-hill --criterion value-difference --vertices 500 -o a.hjb")...)
	for flags, expected := range map[string]string{"": "value-difference", "--method paper": "value-difference", "--criterion auto": "auto"} {
		runViz(t, splitArguments("solve a.hjb --vertices 900 -o b.hjb "+flags)...)
		if s, err := archive.Open("b.hjb"); err != nil || s.Criterion != expected {
			t.Errorf("with %q the criterion is not %s (%v)", flags, expected, err)
		}
	}
}

func TestTruncatedSolveIsReportedByEveryCommand(t *testing.T) {
	t.Chdir(t.TempDir())
	for budget, expected := range map[string]string{"--seconds 1e-6": "time budget", "--memory 43MB": "memory budget"} {
		runViz(t, splitArguments("solve car-on-hill -o a.hjb "+budget)...)
		for _, source := range []string{"a.hjb", "car-on-hill " + budget} {
			for _, command := range []string{"query --state 0,0", "run", "export -o a.csv --field value", "figure -o a.png --dpi 30"} {
				if status, _, stderr := executeLine(t, command+" --evaluate mesh "+source); status != 0 || !strings.Contains(stderr, expected) {
					t.Errorf("viz %s %s: status %d and message %q", command, source, status, stderr)
				}
			}
		}
	}
}

func TestPolicyFailureAffectsOnlyItsOwnRow(t *testing.T) {
	t.Chdir(t.TempDir())
	text := runViz(t, "show", "double-integrator")
	writeFile(t, "a.toml", strings.Replace(text, `rate = "u"`, `rate = "u + 1e-30/(x - 0.7654321)"`, 1))
	for _, flags := range []string{"--vertices 2000", "--method fitted-value --vertices 36"} {
		executeLine(t, "solve a.toml -o a.hjb "+flags)
		_, single, _ := executeLine(t, "query a.hjb --state -1,0")
		status, batch, stderr := executeLine(t, "query a.hjb --state -1,0 --state 0.7654321,0")
		if status != 1 || !strings.HasPrefix(batch, single) || !strings.Contains(batch[len(single):], ",NaN,") || !strings.Contains(stderr, "rate of v") {
			t.Errorf("%s: status %d, message %q, rows %q, and for the single state %q", flags, status, stderr, batch, single)
		}
	}
}

func TestRunsDoNotDependOnBatchSize(t *testing.T) {
	const line = "run noisy-regulator --vertices 300 --repeat 70 --state 1,0 --state 0,1 --workers "
	_, serial, serialMeans := executeLine(t, line+"1")
	_, parallel, parallelMeans := executeLine(t, line+"3")
	if serial != parallel || serialMeans != parallelMeans || strings.Count(serial, "\n") != 141 {
		t.Errorf("the rows or the means %q and %q differ", serialMeans, parallelMeans)
	}
}
