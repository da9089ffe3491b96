package main

import (
	"os"
	"strings"
	"testing"

	"codeberg.org/sbinet/npyio/npz"
)

// The control has no effect, so the value is the integral of e^(−βt) θ² with θ′ = −θ: θ²/(β + 2).
const greekProblem = `
[parameters]
β = 1
[[state]]
name = "θ"
range = ["−π", "π"]
edge = "clamp"
rate = "−θ × √1"
[[control]]
name = "τ"
values = [0]
[define]
Δε = "θ²"
[objective]
sense = "minimize"
discount = "β"
running = "Δε"
`

func TestGreekNamesSurviveEveryCommand(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "θ.toml", greekProblem)
	writeFile(t, "states.csv", "θ\n−2\n")
	runViz(t, "solve", "θ.toml", "--vertices", "300", "--set", "β=√4", "-o", "θ.hjb")
	if rows := readTable(t, runViz(t, "query", "θ.hjb", "--states", "states.csv", "--evaluate", "mesh"), "θ,value,τ,value_error"); !isWithinTolerance(rows[0][1], 1, 0.01) {
		t.Errorf("the value at θ = −2 is %s, expected 1", rows[0][1])
	}
	readTable(t, runViz(t, "run", "θ.hjb", "--state", "−2", "--policy", "τ=0·θ"), "run,θ,outcome,region,time,return,predicted")
	readTable(t, exportCSV(t, "θ.hjb --field τ,Δε"), "θ,τ,Δε")

	runViz(t, "export", "θ.hjb", "-o", "out.npz")
	file, err := npz.Open("out.npz")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	var coordinates []float64
	if err := file.Read("θ.npy", &coordinates); err != nil {
		t.Error(err)
	}
	runViz(t, "figure", "θ.hjb", "--evaluate", "mesh", "-o", "out.svg")
	if figure, _ := os.ReadFile("out.svg"); !strings.Contains(string(figure), ">θ<") {
		t.Error("the figure has no label θ")
	}
	checkRejected(t, "solve θ.toml --set beta=1", `did you mean "β"`)
}
