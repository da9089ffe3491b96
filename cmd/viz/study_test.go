package main

import (
	"os"
	"strings"
	"testing"

	"bellmesh/cmd/viz/internal/study"
)

func TestListIncludesStudies(t *testing.T) {
	problems, studies, _ := strings.Cut(runViz(t, "list"), "Studies\n")
	if !strings.Contains(problems, "car-on-hill") || !strings.Contains(studies, "  refinement ") || !strings.Contains(studies, "  tasks ") {
		t.Errorf("list printed %q, then %q", problems, studies)
	}
}

func TestStudyRejectsInvalidInputBeforeRunning(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "file", "")
	if err := os.MkdirAll("taken/shortfall.png", 0o700); err != nil {
		t.Fatal(err)
	}
	for line, expected := range map[string]string{
		"study refinment":                `did you mean "refinement"?`,
		"study refinement --set thrus=1": `did you mean "thrust"?`,
		"study refinement -o file/under": "cannot create the directory file/under",
		"study tasks --set dust_radus=1": `did you mean "dust_radius"?`,
		"study refinement -o taken":      "shortfall.png: is a directory",
	} {
		checkRejected(t, line, expected)
	}
	if _, err := os.Stat("refinement"); err == nil {
		t.Error("a rejected study created its output directory")
	}
}

func TestStudyPrintsTableOrJSON(t *testing.T) {
	report := &study.Report{Table: "a table\n", Numbers: map[string]float64{"ratio": 2.5}}
	for asJSON, expected := range map[bool]string{false: "a table\n", true: `{"ratio":2.5}` + "\n"} {
		var got strings.Builder
		if err := (&studyCmd{JSON: asJSON}).writeReport(report, &got); err != nil || got.String() != expected {
			t.Errorf("got %q (%v), expected %q", got.String(), err, expected)
		}
	}
}
