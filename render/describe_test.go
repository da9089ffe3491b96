package render

import (
	"math"
	"strings"
	"testing"

	"bellmesh/sim"
)

func TestTimeoutIsFailureOnlyWithTarget(t *testing.T) {
	const regulator = "[objective]\nsense = \"minimize\"\nrunning = \"x^2\"\n"
	decay := func(t float64) float64 { return math.Exp(-t) }
	oscillation := func(t float64) float64 { return 0.5 + 0.4*math.Sin(t) }
	chatter := func(t float64) float64 { return 0.5 + 0.02*math.Mod(math.Round(10*t), 2) }
	for name, c := range map[string]struct {
		tables   string
		x        func(t float64) float64
		expected string
	}{
		"regulator":         {regulator + "exit = 50", decay, "settled"},
		"chatter at rest":   {regulator + "exit = 50", chatter, "settled"},
		"limit cycle":       {regulator + "exit = 50", oscillation, "ongoing"},
		"goal missed":       {regulator + "exit = 50\n[[goal]]\nwhen = \"y > 0.9\"\nvalue = 0", oscillation, "timeout"},
		"stuck":             {regulator + "exit = 50\n[[goal]]\nwhen = \"y > 0.9\"\nvalue = 0", decay, "settled off goal"},
		"rewarding exit":    {"[objective]\nsense = \"maximize\"\ndiscount = 1\nexit = 1", oscillation, "timeout"},
		"minimum exit time": {"[objective]\nsense = \"minimize\"\nrunning = 1\nexit = 0", oscillation, "timeout"},
	} {
		run := &sim.Run{Outcome: sim.Timeout}
		for k := range 201 {
			run.Times = append(run.Times, float64(k)/10)
			run.States = append(run.States, []float64{c.x(float64(k) / 10), 0.5})
		}
		if actual := DescribeOutcome(parseModel(t, unitX, unitY, c.tables), run); actual != c.expected {
			t.Errorf("%s: the outcome is %q, expected %q", name, actual, c.expected)
		}
	}
}

func TestChatterIsNotCountedAsSwitches(t *testing.T) {
	m := &sim.Model{Controls: []sim.Control{{Name: "u"}}}
	// Each digit is the control of one period.
	for controls, expected := range map[string]string{
		"00000222220000022222":                                         "3",
		strings.Repeat("000001222221", 5):                              "19", // passes through 1 without reversing
		"000002000002222222":                                           "3",  // a single pulse
		"00000" + strings.Repeat("20", 400):                            "chatter",
		"00000" + strings.Repeat("2022000", 50):                        "chatter",
		"2222200000" + strings.Repeat("2000000000", 20) + "2222222222": "2+chatter", // a sliding mode with a duty cycle of 10%
	} {
		run := new(sim.Run)
		for _, digit := range controls {
			run.Controls = append(run.Controls, []float64{float64(digit - '0')})
		}
		if actual := DescribeSwitches(m, run); actual != expected {
			t.Errorf("the switches of %.40s are %q, expected %q", controls, actual, expected)
		}
	}
}
