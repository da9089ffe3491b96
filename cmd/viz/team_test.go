package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/control/team"
	"bellmesh/control/team/dpomdp"
)

const exampleDirectory = "../../docs/examples/"

func TestTeamPrintsPolicyTreesAndValue(t *testing.T) {
	args := strings.Fields("team " + exampleDirectory + "dec-tiger.dpomdp --horizon 3 --restarts 4 --episodes 20000 --rehearsal 10000")
	if text := runViz(t, args...); !strings.Contains(text, "agent 2: listen\n├─ roar-left → listen\n│  ├─ roar-left → right\n") || !strings.Contains(text, "value 5.19081") {
		t.Error(text)
	}
	var got struct {
		Value    float64
		Policies []team.Tree
		Restarts struct{ Values []float64 }
	}
	if err := json.Unmarshal([]byte(runViz(t, append(args, "--json")...)), &got); err != nil {
		t.Fatal(err)
	}
	if !scalar.EqualWithinAbs(got.Value, 5.190812, 1e-6) || got.Policies[0].Next[1].Next[1].Action != "left" || len(got.Restarts.Values) != 4 {
		t.Errorf("%+v", got)
	}
	if text := runViz(t, strings.Fields("team "+exampleDirectory+"climbing.dpomdp --horizon 2 --discount 0.5 --episodes 500 --rehearsal 500")...); !strings.Contains(text, "value 16.5:") {
		t.Error(text)
	}
}

func TestTeamWarnsAboutFileWithoutRewards(t *testing.T) {
	path := filepath.Join(t.TempDir(), "truncated.dpomdp")
	text, _, _ := strings.Cut(dpomdp.DecTiger, "\nR:")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	var stdout, stderr strings.Builder
	status := execute(t.Context(), []string{"team", path, "--horizon=1", "--episodes=1", "--rehearsal=1"}, &streams{&stdout, &stderr})
	if status != 0 || !strings.Contains(stderr.String(), "may be truncated") {
		t.Errorf("status %d, %q", status, stderr.String())
	}
}

func TestTeamRejectsInvalidInput(t *testing.T) {
	for line, expected := range map[string]string{
		"dec-tiger.dpomdp":                          "--horizon",
		"dec-tiger.dpomdp --horizon 40":             "too long",
		"dec-tiger.dpomdp --horizon 2 --discount 2": "--discount",
		"dec-tiger.dpomdp --horizon 2 --restarts 0": "--restarts must be positive",
		"none.dpomdp --horizon 2":                   "none.dpomdp",
		"../habilitation/team.md --horizon 2":       "team.md:",
	} {
		checkRejected(t, "team "+exampleDirectory+line, expected)
	}
}
