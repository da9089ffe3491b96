package main

import (
	"context"
	"os"
	"regexp"
	"strings"
	"testing"

	"bellmesh/render/figure"
)

// clockProblem has the value price·x at every x, since runs move to 0 at speed 1. Its parameter "time" is also a column of run.
const clockProblem = `
[parameters]
price = 1
time = 1
[[state]]
name = "x"
edge = "clamp"
range = [-1, 2]
rate = "u"
[[control]]
name = "u"
values = [-1, 1]
[[goal]]
when = "x <= 0"
value = 0
[objective]
sense = "minimize"
running = "sqrt(price)^2*time"
`

func TestSweepWritesRowsAndFigure(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "clock.toml", clockProblem)
	status, stdout, stderr := executeLine(t, "sweep clock.toml --vary price=-1:3:3 --state=1.5 --vertices 60 -o a.png --dpi 60")
	rows := readTable(t, stdout, "price,x,value,u,value_error")
	if status != 0 || len(rows) != 3 || strings.Join(rows[0], ",") != "-1,1.5,,," || !isWithinTolerance(rows[2][2], 4.5, 0.01) || !strings.Contains(stderr, "price = -1: ") {
		t.Fatalf("status %d, rows %v and messages %q, expected a failed row and then the value 1.5·price", status, rows, stderr)
	}
	f, err := figure.Open("a.png")
	if err != nil {
		t.Fatal(err)
	}
	if series := f.Panels[0].Charts[0].Series[0]; !isWithinTolerance(rows[2][2], series.Points[2].Y, 0) || len(series.Band) != 3 || f.Panels[0].LegendNote != "1 failed" {
		t.Errorf("the figure has %+v with the note %q, expected the rows %v", series, f.Panels[0].LegendNote, rows)
	}
	_, stdout, _ = executeLine(t, "sweep clock.toml --vary time=1:2:2 --vary price=1:3:2 --state=1.5 --vertices 60 --run")
	if rows = readTable(t, stdout, "time,price,run,x,outcome,region,viz.time,return,predicted"); len(rows) != 4 || !isWithinTolerance(rows[2][7], 9, 0.01) {
		t.Errorf("rows are %v, expected the return 9 in the third", rows)
	}
}

// cancellingWriter cancels a context when it is written to.
type cancellingWriter context.CancelFunc

func (cancel cancellingWriter) Write(b []byte) (int, error) {
	cancel()
	return len(b), nil
}

func TestInterruptedSweepKeepsRows(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "clock.toml", clockProblem)
	ctx, cancel := context.WithCancel(t.Context())
	var stdout strings.Builder
	status := execute(ctx, splitArguments("sweep clock.toml --vary price=1:3:9 --state=1 --vertices 60 -o a.csv"), &streams{&stdout, cancellingWriter(cancel)})
	if saved, _ := os.ReadFile("a.csv"); status != 130 || string(saved) != stdout.String() || strings.Count(string(saved), "\n") != 2 {
		t.Errorf("status %d and file %q, expected 130 and one row", status, saved)
	}
}

func TestSweepRejectsInvalidArguments(t *testing.T) {
	for arguments, expected := range map[string]string{
		"--vary g=1:2":                        "NAME=LO:HI:COUNT",
		"--vary g=1:2:0":                      "count of g is 0",
		"--vary g=1:1:3":                      "two different",
		"--vary lenght=1:2:3":                 "length",
		"--vary g=1:2:3 --vary g=1:2:3":       "twice",
		"--vary g=1:2:3 --set g=2":            "both",
		"--vary g=1:2:3 --state=1":            "2 coordinates",
		"--vary g=1:2:3 -o a.gif":             ".csv, .png",
		"--vary g=1:2:3 --plant g=2":          "need --run",
		"--vary g=1:2:3 --method nonexistent": "unknown method",
	} {
		checkRejected(t, "sweep pendulum "+arguments, expected)
	}
}

func TestManualSweepCommand(t *testing.T) {
	text, err := os.ReadFile("../../docs/reference/commands.md")
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	line := regexp.MustCompile(`(?m)^viz (sweep [^#\r\n]*)`).FindSubmatch(text)[1]
	status, stdout, stderr := executeLine(t, string(line)+" --vertices 400 --evaluate mesh")
	if rows := readTable(t, stdout, "thrust,y,v,value,u,value_error"); status != 0 || len(rows) != 5 {
		t.Errorf("viz %s: status %d, rows %v and messages %q", line, status, rows, stderr)
	}
}
