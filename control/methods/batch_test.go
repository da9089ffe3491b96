package methods_test

import (
	"slices"
	"testing"

	"bellmesh/control"
	"bellmesh/control/methods"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

func TestPolicyAndValueDoNotDependOnBatch(t *testing.T) {
	for _, builtin := range problem.Builtins() {
		p, err := problem.Load(builtin.Name, nil)
		if err != nil {
			t.Fatal(err)
		}
		m := p.Model
		vertexCount := max(1000, 32<<m.Dim())
		if m.IsHybrid() { // its vertices cost more
			vertexCount = 200
		}
		s, err := methods.Solve(t.Context(), m, control.Options{Vertices: vertexCount})
		if err != nil {
			t.Fatal(builtin.Name, err)
		}
		evaluate := func(x sim.Batch) sim.Batch {
			out := sim.NewBatch(1+len(m.Controls), x.Len())
			s.Value(x, out[0])
			if err := s.Policy(x, out[1:]); err != nil {
				t.Fatal(builtin.Name, err)
			}
			return out
		}
		x := sim.SampleKronecker(m.Box(), 203)
		batched := evaluate(x)
		for k := range x.Len() {
			if single := evaluate(x.View(k, k+1, nil)).Point(0, nil); !slices.Equal(single, batched.Point(k, nil)) {
				t.Fatalf("%s at %v: %v alone and %v in a batch", builtin.Name, x.Point(k, nil), single, batched.Point(k, nil))
			}
		}
	}
}
