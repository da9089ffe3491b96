package methods_test

import (
	"math"
	"strings"
	"testing"

	"bellmesh/control"
)

const narrowControlGame = `
[[state]]
name = "x"
range = [0, 1]
edge = "clamp"
rate = "-x"
[[control]]
name = "u"
range = [-1, 1]
[[disturbance]]
name = "d"
values = [-1, 1]
[objective]
sense = "maximize"
discount = 1
running = "2.1369*exp(-((u - 0.37)/0.01)^2) - u^2 - x + 0.1*d"
`

const narrowControlReachability = `
[[state]]
name = "x"
range = [-1, 1]
edge = "clamp"
rate = "1 - 2*exp(-((u - 0.37)/0.002)^2)"
[[control]]
name = "u"
range = [-1, 1]
[reachability]
avoid = "0.5 - x"
horizon = 1
`

const thinSetReachability = `
[[state]]
name = "x"
range = [-1, 1]
rate = "u"
[[control]]
name = "u"
values = [1, 2]
[reachability]
avoid = "1 - 2*exp(-((x - 0.37)/0.00001)^2)"
horizon = 2
`

func TestGamesFindNarrowPeaksOfControls(t *testing.T) {
	for name, c := range map[string]struct {
		source          string
		state, expected float64
	}{
		"controller": {narrowControlGame, 0.5, 1.65}, // u = 0.37 and d = −1, so V = 2 − 0.1 − x/2
		"opponent": {
			strings.NewReplacer("values = [-1, 1]", "range = [-1, 1]", "0.1*d", "-0.1*exp(-((d + 0.61)/0.003)^2)").Replace(narrowControlGame), 0.5, 1.65,
		},
		"reachability": {narrowControlReachability, 0, 0.5}, // u = 0.37 moves away from the set
	} {
		s := solveAndReopen(t, c.source, control.Options{Vertices: 200})
		if value := s.Value.At([]float64{c.state}); math.Abs(value-c.expected) > 0.005 {
			t.Errorf("%s: the value is %v, expected %v", name, value, c.expected)
		}
	}
}

func TestReachabilityErrorCoversASetThatStepsJump(t *testing.T) {
	s := solveAndReopen(t, thinSetReachability, control.Options{Vertices: 200})
	estimate, err := s.LoadValueError(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	// Every run from 0 crosses the set, where the bound is −1.
	x := []float64{0}
	if value, valueError := s.Value.At(x), estimate.At(x); math.Abs(value+1) > 1.01*valueError {
		t.Errorf("the value is %v with the error %v, expected that to cover −1", value, valueError)
	}
}
