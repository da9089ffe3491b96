package main

import (
	"math"
	"os"
	"strings"
	"testing"
)

func TestTutorial(t *testing.T) {
	readDocument := func(name string) string {
		text, err := os.ReadFile("../../docs/" + name)
		if err != nil {
			t.Fatal(err)
		}
		return strings.ReplaceAll(string(text), "\r\n", "\n")
	}
	file := readDocument("tutorial.toml")
	if !strings.Contains(readDocument("tutorial.md"), "```toml\n"+file+"```\n") {
		t.Error("docs/tutorial.md does not show docs/tutorial.toml")
	}
	t.Chdir(t.TempDir())
	const (
		a       = 10.0
		r       = 0.05
		stock   = 100.0
		horizon = 15.0
	)

	depletionTime := 0.0 // found by fixed-point iteration
	for range 50 {
		depletionTime = stock/a - math.Expm1(-r*depletionTime)/r
	}
	q := -a * math.Expm1(-r*depletionTime)
	value := q * q / (2 * r)
	writeFile(t, "mine.toml", file)
	runViz(t, "solve", "mine.toml", "-o", "mine.hjb")
	row := readTable(t, runViz(t, "query", "mine.hjb", "--state", "100"), "S,value,q,value_error")[0]
	if !isWithinTolerance(row[1], value, 0.001) || !isWithinTolerance(row[2], q, 3e-4) { // the measured errors are 6e-4 and 1.4e-4
		t.Errorf("query printed %v, expected the value %v and q = %v", row, value, q)
	}
	row = readTable(t, runViz(t, "run", "mine.hjb"), "run,S,outcome,region,time,return,predicted")[0]
	if row[2] != "timeout" || !isWithinTolerance(row[5], value, 0.001) { // the measured error is 4.4e-4
		t.Errorf("run printed %v, expected a timeout with the return %v", row, value)
	}

	price := r * (a*horizon - stock) / math.Expm1(r*horizon)
	value = (-a*a*math.Expm1(-r*horizon) - price*price*math.Expm1(r*horizon)) / (2 * r)
	writeFile(t, "lease.toml", strings.Replace(file, "[objective]\n", "[objective]\nhorizon = 15\n", 1))
	row = readTable(t, runViz(t, "query", "lease.toml", "--vertices", "4000", "--state", "100"), "S,t,value,q,value_error")[0]
	if !isWithinTolerance(row[2], value, 0.3) || !isWithinTolerance(row[3], a-price, 0.004) { // the measured errors are 0.15 and 0.0015
		t.Errorf("with a horizon, query printed %v, expected the value %v and q = %v", row, value, a-price)
	}
}
