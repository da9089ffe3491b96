package problem

import (
	"fmt"
	"testing"

	"bellmesh/sim"
)

func BenchmarkRates(b *testing.B) {
	for _, name := range featured {
		m := mustLoad(b, name).Model
		for _, n := range []int{1, 8, 64, 256} {
			x := sim.SampleKronecker(m.Box(), n)
			u := sim.NewBatch(len(m.Controls), n)
			dx := sim.NewBatch(m.Dim(), n)
			running := make([]float64, n)
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				for b.Loop() {
					m.System.Rates(x, u, dx, running)
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/point")
			})
		}
	}
}

func BenchmarkShape(b *testing.B) {
	for _, name := range []string{"cart-pole", "spacecraft"} {
		region := mustLoad(b, name).Model.Regions[0]
		lo, hi := []float64{0, 0, 0, 0}, []float64{1, 1, 1, 1}
		for method, call := range map[string]func(){
			"LevelSet":      func() { region.Shape.LevelSet(hi) },
			"LevelSetRange": func() { region.Shape.LevelSetRange(lo, hi) },
			"Payoff":        func() { region.Payoff(hi) },
		} {
			b.Run(name+"/"+method, func(b *testing.B) {
				for b.Loop() {
					call()
				}
			})
		}
	}
}

func BenchmarkLoad(b *testing.B) {
	for b.Loop() {
		mustLoad(b, "spacecraft")
	}
}

func mustLoad(t testing.TB, name string) *Problem {
	t.Helper()
	p, err := Load(name, nil)
	if err != nil {
		t.Fatal(err)
	}
	return p
}
