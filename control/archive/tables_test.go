package archive

import (
	"bytes"
	"math"
	"testing"

	"bellmesh/control"
	"bellmesh/control/methods"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

const batterySource = `
state = [{ name = "charge", range = [0, 2], rate = "power", edge = "constrain" }]
control = [{ name = "power", values = [-1, 0, 1] }]
table = [{ name = "price", file = "absent.csv", interpolation = "step" }]
objective = { sense = "maximize", running = "-power*price(t)", horizon = 7 }
`

func TestSolutionStoresItsTables(t *testing.T) {
	// The best plan buys at 1 and 2, sells at 6 and 5, then buys at 3 and sells at 7.
	prices := problem.TableData{Name: "price", File: "absent.csv", X: []float64{0, 1, 2, 3, 4, 5, 6}, Y: []float64{1, 2, 6, 5, 3, 4, 7}}
	const expected = 12
	p, err := problem.ParseWithLoader("battery.toml", []byte(batterySource), nil, problem.NewStoredLoader([]problem.TableData{prices}))
	if err != nil {
		t.Fatal(err)
	}
	solved, err := methods.Solve(t.Context(), p.Model, control.Options{Vertices: 2500})
	var file bytes.Buffer
	if err != nil || Write(&file, solved) != nil {
		t.Fatal(err)
	}
	opened, err := Decode(file.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	value := make([]float64, 1)
	opened.Value(sim.BatchOf([]float64{0, 0}), value)
	if q := opened.Model.System.(*problem.Problem); !q.HasSameTables(p) || math.Abs(value[0]/expected-1) > 0.005 {
		t.Errorf("the tables are %v and the value is %v, expected %v and %v", q.Tables, value[0], p.Tables, expected)
	}
}
