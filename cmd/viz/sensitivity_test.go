package main

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"
)

func TestSensitivity(t *testing.T) {
	type numbers struct{ Value, Estimate, Stderr float64 }
	var got struct {
		numbers
		Estimator  string
		Parameters map[string]numbers
		Converged  bool
	}
	run := func(line string) {
		if err := json.Unmarshal([]byte(runViz(t, strings.Fields("sensitivity --json --paths 2000 "+line)...)), &got); err != nil {
			t.Fatal(err)
		}
	}
	const stock = "../../docs/examples/black-scholes.toml --state 1000 --horizon 2 "
	run(stock + "--parameter r --payoff -S")
	if expected := -2000 * math.Exp(0.1); got.Estimator != "pathwise" || !scalar.EqualWithinAbs(got.Estimate, expected, 4*got.Stderr) {
		t.Errorf("%+v, expected %v", got, expected)
	}
	run(stock + "--parameter r,sigma --parameter K --set K=900 --payoff S>K")
	if got.Estimator != "martingale" || got.Parameters["K"].Value != 900 || len(got.Parameters) != 3 {
		t.Errorf("%+v", got)
	}
	// The file's objective is to minimize.
	run("noisy-regulator --state -1,0 --horizon 1 --policy u=a --set a=0 --parameter a --payoff (v-2)^2 --steps 8 --optimize")
	if !got.Converged || !scalar.EqualWithinAbs(got.Parameters["a"].Value, 2, 0.03) {
		t.Errorf("%+v", got)
	}
	for flags, expected := range map[string]string{
		"--estimator pathwise": "payoff jumps; use likelihood", "--sense minimize": "needs --optimize", "--steps 0": "--steps must be positive",
	} {
		checkRejected(t, "sensitivity "+stock+"--parameter r --payoff S>1000 "+flags, expected)
	}
}
