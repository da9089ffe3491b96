package bench

import (
	"os/exec"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/sim"
	"bellmesh/sim/problem"
)

func TestGoCartPoleMatchesBuiltin(t *testing.T) {
	p, err := problem.Load("cart-pole", nil)
	if err != nil {
		t.Fatal(err)
	}
	const n = 100
	x := sim.SampleKronecker(p.Model.Box(), n)
	u := sim.SampleKronecker(sim.Box{{Lo: -1, Hi: 1}}, n)
	got := sim.NewBatch(5, n)
	expected := sim.NewBatch(5, n)
	newCartPoleModel().Rates(x, u, got[:4], got[4])
	p.Rates(x, u, expected[:4], expected[4])
	for i := range got {
		for k := range n {
			if !scalar.EqualWithinAbs(got[i][k], expected[i][k], 1e-10) {
				t.Fatalf("rate %d at %v is %v, expected %v", i, x.Point(k, nil), got[i][k], expected[i][k])
			}
		}
	}
}

func TestEveryTablePrints(t *testing.T) {
	program, err := exec.LookPath("go") // any program that accepts "list"
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := Run(t.Context(), &out, nil, Config{Program: program, Scale: 0.002}); err != nil {
		t.Fatal(err)
	}
	text := out.String()
	for _, expected := range []string{"first win, aircraft", "preview, median", "%", "written in Go", "new slice", "PDF", "bytes a vertex", "solver, two workers", "point-cloud", "slice's difference"} {
		if !strings.Contains(text, expected) || strings.Contains(text, "never") {
			t.Fatalf("expected %q, and no \"never\", in\n%s", expected, text)
		}
	}
	if err := Run(t.Context(), &out, []string{"memroy"}, Config{}); err == nil || !strings.Contains(err.Error(), `"memory"`) {
		t.Errorf("an unknown table gave %v", err)
	}
}
