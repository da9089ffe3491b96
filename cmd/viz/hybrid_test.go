package main

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"
)

// machineProblem fails at the rate 1. A repair for 1 is cheaper than a running cost of 5, so the average cost is 1.
const machineProblem = `
state = [{name = "broken", values = [0, 1]}]
event = [
	{name = "failure", intensity = 1, when = "broken == 0", reset = {broken = 1}},
	{name = "repair", optional = true, when = "broken == 1", reset = {broken = 0}, value = 1},
]
objective = {sense = "minimize", average = true, running = "5*broken"}
run = {limit = 20, period = 0.1}
`

func TestCommandsOnAProblemWithEvents(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "machine.toml", machineProblem)
	var report struct {
		AveragePayoff float64 `json:"average_payoff"`
	}
	if err := json.Unmarshal([]byte(runViz(t, "solve", "machine.toml", "--json", "-o", "machine.hjb")), &report); err != nil || math.Abs(report.AveragePayoff-1) > 1e-3 {
		t.Errorf("the average payoff is %v, expected 1 (%v)", report.AveragePayoff, err)
	}
	rows := readTable(t, runViz(t, "query", "machine.hjb", "--state=0", "--state=1"), "broken,value,event,value_error")
	if rows[0][2] != "" || rows[1][2] != "repair" {
		t.Errorf("query prints %v, expected a repair where the machine is broken", rows)
	}

	_, trace, outcomes := executeLine(t, "run machine.hjb --state=0 --repeat 2 --trace -")
	rows = readTable(t, trace, "run,time,broken,event")
	row := slices.IndexFunc(rows, func(row []string) bool { return row[3] == "failure" })
	if row < 0 || rows[row+1][3] != "repair" || rows[row+2][1] != rows[row][1] || rows[row+2][2] != "0" {
		t.Errorf("the trace has no failure with a repair at the same time:\n%s", trace)
	}
	if !strings.Contains(outcomes, "and the prediction 1\n") {
		t.Errorf("run prints %q, expected the average payoff as its prediction", outcomes)
	}

	_, table, remarks := executeLine(t, "stationary machine.hjb")
	rows = readTable(t, table, "mean_broken,sd_broken,mean_running,rate_failure,rate_repair")
	if rows[0][0] != "0" || !isWithinTolerance(rows[0][4], 1, 1e-6) || !strings.Contains(remarks, "estimated error") {
		t.Errorf("stationary prints %v and %q, expected a machine that is never broken and 1 repair per unit time", rows, remarks)
	}
	rows = readTable(t, runViz(t, "export", "machine.hjb", "--field", "density,policy", "-o", "-"), "broken,density,event")
	if !slices.EqualFunc(rows, [][]string{{"0", "1", ""}, {"1", "0", "repair"}}, slices.Equal) {
		t.Errorf("export writes %v", rows)
	}

	checkRejected(t, "export machine.toml --mdp -o machine.npz", `--mdp does not apply to a problem with the event "failure"`)
	checkRejected(t, "stationary air3d", "a reachability problem has no stationary distribution")
}
