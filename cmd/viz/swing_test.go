package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"
)

const swingCommand = "swing --days 6 --strike 20 --forward 20 --reversion 4 --volatility 0.7 "

func TestSwing(t *testing.T) {
	computePrice := func(flags string) (r struct{ Price, StdErr float64 }) {
		if err := json.Unmarshal([]byte(runViz(t, strings.Fields(swingCommand+"--json "+flags)...)), &r); err != nil {
			t.Fatal(err)
		}
		return r
	}
	tree := computePrice("--daily=-4:6 --total -5:5")
	simulated := computePrice("--daily -4:6 --total=-5:5 --method regression --effort 0.1 --paths 5000")
	if tree.StdErr != 0 || !(0 < simulated.StdErr) || !scalar.EqualWithinAbs(simulated.Price, tree.Price, 5*simulated.StdErr) {
		t.Errorf("the tree gives %+v, and the regression %+v", tree, simulated)
	}
	if totalBound, stockBound := computePrice("--daily 0:6 --total :10"), computePrice("--daily 0:6 --stock 0:10 --opening 10"); !scalar.EqualWithinAbs(totalBound.Price, stockBound.Price, 1e-9) {
		t.Errorf("a bound on the total gives %v, and an equal opening stock %v", totalBound.Price, stockBound.Price)
	}
	if text := runViz(t, strings.Fields(swingCommand+"--daily 0:6 --stock 5:10")...); !strings.HasPrefix(text, "tree: 0.00") {
		t.Errorf("an empty store that cannot be filled gives %q", text)
	}
}

func TestSwingRejectsInvalidInput(t *testing.T) {
	for flags, expected := range map[string]string{
		"":                          "--daily",
		"--daily 6":                 "MIN:MAX",
		"--daily 0:6:7":             "MIN:MAX",
		"--daily 6:−4":              "6:-4 is reversed",
		"--daily 0:":                "daily maximum",
		"--daily 0:6 --total 40:50": "infeasible",
		"--daily 0:6 --rate NaN":    "interest rate",
		"--daily 0:6 --effort 0":    "--effort must be positive",
		"--daily 0:6 --workers -1":  "--workers",
	} {
		checkRejected(t, swingCommand+flags, expected)
	}
}

func FuzzVolumeRange(f *testing.F) {
	for _, text := range []string{"0:6", "-4:6", ":1e3", " 1 : ", "1:2:3", "nan:"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var first, second volumeRange
		if first.UnmarshalText([]byte(text)) != nil {
			return
		}
		if err := second.UnmarshalText(fmt.Appendf(nil, "%v:%v", first.Lo, first.Hi)); err != nil || fmt.Sprint(first) != fmt.Sprint(second) {
			t.Errorf("%q is %v, which reads back as %v (%v)", text, first, second, err)
		}
	})
}
