package problem

import (
	"slices"
	"strings"
	"testing"

	"bellmesh/sim"
)

func FuzzCompileLaw(f *testing.F) {
	p, err := Load("double-integrator", nil)
	if err != nil {
		f.Fatal(err)
	}
	for _, text := range []string{"u=-sign(x + v)", "x > 0", "u = 1\nu = 2", "u=sqrt(-1)"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		law, err := p.CompileLaw(strings.Split(text, "\n"))
		if err != nil {
			return
		}
		u := sim.NewBatch(1, 1)
		if err := law(sim.BatchOf(p.Model.Starts[0]), u); err == nil && slices.ContainsFunc(u[0], func(u float64) bool { return u != u }) {
			t.Errorf("%q gave NaN, expected an error", text)
		}
	})
}
