package scheme

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/control"
	"bellmesh/control/mdp"
	"bellmesh/meshes"
	"bellmesh/sim/problem"
)

func buildMDP(t *testing.T, name string, scheme Scheme, roots ...int) (*Grid, *mdp.MDP) {
	p, err := problem.Load(name, nil)
	if err != nil {
		t.Fatal(err)
	}
	mesh, err := meshes.NewGrid(control.BuildAxes(p.Model, roots))
	if err != nil {
		t.Fatal(err)
	}
	g := NewDiscretizer(p.Model, scheme).NewGrid(mesh)
	d := g.NewDiscretization()
	if err := d.Assemble(t.Context(), g, nil, 0); err != nil {
		t.Fatal(err)
	}
	return g, d.MDP
}

var threeSteps = SemiLagrangian{CourantNumbers: []float64{1.3, 4, 12}}

// The double integrator pays 1 per unit time, so a row's reward gives its duration, and its
// successors must average to where the closed form is after that time.
func TestRowsEndWhereTheTrajectoryDoes(t *testing.T) {
	for name, scheme := range map[string]Scheme{"paper": Barycentric{}, "semi-Lagrangian": threeSteps} {
		g, m := buildMDP(t, "double-integrator", scheme, 60, 50)
		x := make([]float64, 2)
		y := make([]float64, 2)
		moving := 0
		for s := range m.StateCount {
			g.Mesh.Position(s, x)
			rows := m.Rows(s, s+1)
			for a, reward := range rows.Reward {
				var mean [2]float64
				var total, selfLoopWeight float64
				for j := 3 * a; j < 3*a+3; j++ {
					w := float64(rows.Weight[j])
					g.Mesh.Position(int(rows.Next[j]), y)
					mean[0] += w * y[0]
					mean[1] += w * y[1]
					total += w
					if int(rows.Next[j]) == s {
						selfLoopWeight = w
					}
				}
				if total == 0 {
					continue
				}
				moving++
				tau := -float64(reward)
				u := g.GetControl(mdp.Action(a), nil, s)[0]
				if total != 1 || !(math.Hypot(mean[0]-x[0]-x[1]*tau-u*tau*tau/2, mean[1]-x[1]-u*tau) <= 1e-6) {
					t.Fatalf("%s: row %d from %v lasts %v and ends at %v with weight %v", name, a, x, tau, mean, total)
				}
				// The paper's row stops on the far face of its first simplex, up to the path's curvature.
				if name == "paper" && (selfLoopWeight > 0.06 || !scalar.EqualWithinAbs(mean[0], x[0], 1.06*4/60) || !scalar.EqualWithinAbs(mean[1], x[1], 1.06*4/50)) {
					t.Fatalf("the row from %v ends at %v, and has a self-loop of weight %v", x, mean, selfLoopWeight)
				}
			}
		}
		if moving < m.StateCount*m.ActionCount/2 {
			t.Errorf("%s: only %d rows go on", name, moving)
		}
	}
}

func TestNoRowLeadsThroughAThinWall(t *testing.T) {
	g, m := buildMDP(t, "thin-wall", threeSteps, 31, 37)
	x := make([]float64, 2)
	y := make([]float64, 2)
	near := 0
	for s := range m.StateCount {
		g.Mesh.Position(s, x)
		rows := m.Rows(s, s+1)
		for j, to := range rows.Next {
			g.Mesh.Position(int(to), y)
			if rows.Weight[j] == 0 || max(x[1], y[1]) > 0.4 || math.Abs(y[0]-0.3*y[1]) < 1e-4 {
				continue
			}
			if math.Abs(y[0]-0.3*y[1]) < 0.05 {
				near++
			}
			if (x[0]-0.3*x[1])*(y[0]-0.3*y[1]) < 0 {
				t.Fatalf("a row leads from %v to %v", x, y)
			}
		}
	}
	if near == 0 {
		t.Error("no row came near the wall")
	}
}
