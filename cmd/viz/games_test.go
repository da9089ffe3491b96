package main

import (
	"slices"
	"strings"
	"testing"
)

// Full braking stops at x + v²/2, so the value is 1 − x − v²/2 for v ≥ 0.
const wallProblem = `
state = [{name = "x", range = [-2, 2], rate = "v"}, {name = "v", range = [0, 2], rate = "u + d", edge = "clamp"}]
control = [{name = "u", values = [-1.5, 1]}]
disturbance = [{name = "d", values = [-0.5, 0.5]}]
reachability = {avoid = "1 - x"}
run = {limit = 4}
`

func TestReachabilityCommands(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "wall.toml", wallProblem)
	if report := runViz(t, "solve", "wall.toml", "--vertices", "1500", "-o", "wall.hjb"); !strings.Contains(report, "verdict uncertain at") {
		t.Errorf("solve printed %q, expected the fraction of uncertain verdicts", report)
	}
	rows := readTable(t, runViz(t, "query", "wall.hjb", "--state=0,1", "--state=1,0", "--state=0.9,1"), "x,v,value,u,d,value_error,verdict")
	for k, expected := range []string{"safe", "uncertain", "unsafe"} {
		if rows[k][6] != expected {
			t.Errorf("query printed %v, expected the verdict %s", rows[k], expected)
		}
	}
	const outcomeHeader = "run,x,v,outcome,region,time,return,predicted,avoid_time"
	if row := readTable(t, runViz(t, "run", "wall.hjb", "--state=0.25,0", "--policy", "u=1", "--policy", "d=u/2"), outcomeHeader)[0]; !isWithinTolerance(row[8], 1, 1e-4) {
		t.Errorf("run printed %v, expected an entry at the time 1", row)
	}

	_, trace, messages := executeLine(t, "run wall.hjb --state=-1,0 --state=0.9,1 --policy u=1 --filter --trace -")
	rows = readTable(t, trace, "run,time,x,v,u,d,filtered")
	isMislabeled := func(row []string) bool { return (row[4] == "1") != (row[6] == "0") }
	if rows[0][6] != "0" || slices.ContainsFunc(rows, isMislabeled) {
		t.Error("the column filtered does not mark exactly the rows whose control was replaced")
	}
	if strings.Count(messages, "is not safe") != 1 || !strings.Contains(messages, "[0.9 1] is not safe") || !strings.Contains(messages, "1 of 2 runs entered") {
		t.Errorf("run reported %q, expected one unsafe start and one entry", messages)
	}
	readTable(t, runViz(t, "export", "wall.hjb", "--grid", "3", "-o", "-"), "x,v,value,u,d")

	for line, expected := range map[string]string{
		"run wall.hjb --controller search":                                                  "\"search\" does not apply to reachability",
		"query wall.hjb --state=0,0 --evaluate trajectory":                                  "\"trajectory\" does not apply to reachability",
		"run wall.hjb --filter --policy d=0":                                                "--filter needs a policy",
		"run wall.hjb --policy u=d":                                                         "uses the disturbance d",
		"run wall.hjb --policy d=0 --disturbance random":                                    "both follow a formula and be random",
		"run pendulum --disturbance random":                                                 "no disturbance",
		"run pendulum --policy 0 --filter":                                                  "needs a set to avoid",
		"export wall.hjb --mdp -o wall.npz":                                                 "not an MDP",
		"sensitivity wall.toml --parameter x --state 0,0 --horizon 1 --payoff x --policy 0": "do not apply to games",
	} {
		checkRejected(t, line, expected)
	}
}
