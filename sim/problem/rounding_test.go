package problem

import (
	"os"
	"path/filepath"
	"testing"

	"gonum.org/v1/gonum/floats"

	"bellmesh/sim"
)

func loadWithRunningPayoff(t *testing.T, running string) *sim.Model {
	path := filepath.Join(t.TempDir(), "kinks.toml")
	text := `state = [{ name = "x", range = [-1, 1], edge = "clamp", rate = "u" }]
control = [{ name = "u", range = [-1, 1] }]
objective = { sense = "minimize", discount = 1, running = "` + running + `" }`
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	p, err := Load(path, nil)
	if err != nil {
		t.Fatal(err)
	}
	return p.Model
}

func TestRoundKinksChangesOnlyTheNeighbourhoodOfKinksThatMove(t *testing.T) {
	if loadWithRunningPayoff(t, "abs(u) + max(u, 0.5)").SmoothForm().RoundKinks != nil {
		t.Error("RoundKinks is set for kinks at fixed controls, expected nil")
	}
	form := loadWithRunningPayoff(t, "abs(x) + max(x, u) - min(x, 2*u)").SmoothForm()
	x, u := sim.Batch{{-0.5, 0.7, 0}}, sim.Batch{{0.5, -0.2, 0}}
	exact, rounded := sim.NewBatch(2, 3), sim.NewBatch(2, 3)
	form.Dynamics.Evaluate(x, u, exact)
	form.RoundKinks(1e-4).Evaluate(x, u, rounded)
	if !floats.EqualApprox(rounded[1][:2], exact[1][:2], 1e-6) || !(rounded[1][2] > 1e-4 && rounded[1][2] < 1e-3) {
		t.Errorf("the rounded payoffs are %v, expected %v with the last raised by a few radii", rounded[1], exact[1])
	}
}
