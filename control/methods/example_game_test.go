package methods_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"bellmesh/control"
	"bellmesh/control/methods"
	"bellmesh/sim"
)

// cart must stay within |position| ≤ 1, whatever the wind does.
type cart struct{}

func (cart) Spec() sim.Spec {
	return sim.Spec{
		States: []sim.State{
			{Name: "position", Range: sim.Interval{Lo: -2, Hi: 2}},
			{Name: "speed", Range: sim.Interval{Lo: -2, Hi: 2}},
		},
		Controls:         []sim.Control{{Name: "force"}, {Name: "wind"}},
		DisturbanceCount: 1,
		Actions:          [][]float64{{-1, -0.2}, {-1, 0.2}, {1, -0.2}, {1, 0.2}},
		Reachability: &sim.Reachability{Avoid: func(x sim.Batch, out []float64) {
			for k, position := range x[0] {
				out[k] = 1 - math.Abs(position)
			}
		}},
		Limit: 10,
	}
}

func (cart) Rates(x, u, dx sim.Batch, running []float64) {
	for k := range running {
		dx[0][k] = x[1][k]
		dx[1][k] = u[0][k] + u[1][k]
		running[k] = 0
	}
}

func (cart) ExitPayoff([]float64) float64 { return 0 }

// A game written in Go: which states are safe, and a safety filter around a controller that only accelerates.
func Example_safetyFilter() {
	ctx := context.Background()
	model, err := sim.NewModel(cart{})
	if err != nil {
		log.Fatal(err)
	}
	solution, err := methods.Solve(ctx, model, control.Options{Vertices: 2000})
	if err != nil {
		log.Fatal(err)
	}
	result, err := solution.Query(ctx, sim.BatchOf([]float64{0.1, 0.8}, []float64{0.5, 1.2}), control.QueryOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f %v\n", result.Values, result.Verdicts) // 1 − position − speed²/1.6

	filter, err := solution.NewSafetyFilter(ctx)
	if err != nil {
		log.Fatal(err)
	}
	accelerate := func(_, u sim.Batch) error {
		for k := range u[0] {
			u[0][k] = 1
		}
		return nil
	}
	for _, options := range []control.RunOptions{{Law: accelerate}, {Law: accelerate, Filter: filter}} {
		run, err := solution.Simulate(ctx, []float64{0, 0}, options) // against the worst wind
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("filtered: %v, entered the set to avoid: %v\n", run.FilteredCount > 0, run.AvoidEntry.IsEntered)
	}
	// Output:
	// [0.5 -0.4] [safe unsafe]
	// filtered: false, entered the set to avoid: true
	// filtered: true, entered the set to avoid: false
}
