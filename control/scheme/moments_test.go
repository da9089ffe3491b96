package scheme

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"bellmesh/control"
	_ "bellmesh/internal/seeded"
	"bellmesh/meshes"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

// drawDiffusion draws a system on [−1, 1]^d with a constant drift f and a constant σ, which may be
// degenerate and correlated, and which its control scales. It pays 1 per unit time, so a row's reward gives its duration.
func drawDiffusion(t *rapid.T) (m *sim.Model, f []float64, sigma *mat.Dense) {
	d, sources := rapid.IntRange(1, 3).Draw(t, "d"), rapid.IntRange(1, 4).Draw(t, "sources")
	tenths := rapid.Map(rapid.IntRange(-5, 5), func(n int) float64 { return float64(n) / 10 })
	f, sigma = rapid.SliceOfN(tenths, d, d).Draw(t, "f"), mat.NewDense(d, sources, rapid.SliceOfN(tenths, d*sources, d*sources).Draw(t, "σ"))
	sigma.Set(0, 0, 0.3)
	var text strings.Builder
	for i := range d {
		fmt.Fprintf(&text, "[[state]]\nname = 'x%d'\nrange = [-1, 1]\nrate = %v\nnoise = [", i, f[i])
		for _, entry := range sigma.RawRowView(i) {
			fmt.Fprintf(&text, "'%v*u', ", entry)
		}
		text.WriteString("]\n")
	}
	p, err := problem.Parse("d.toml", []byte(text.String()+"[[control]]\nname = 'u'\nvalues = [1, 0.5]\n[objective]\nsense = 'maximize'\nrunning = 1\nexit = 0"), nil)
	if err != nil {
		t.Fatal(err)
	}
	return p.Model, f, sigma
}

// The conditions (7) of local consistency: a row's mean move is fτ, and its covariance is σσ′τ up to O(h²).
func TestRowsHaveTheMomentsOfTheDiffusion(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m, f, sigma := drawDiffusion(t)
		d := m.Dim()
		cells := [...]int{1: 2000, 2: 200, 3: 36}[m.Dim()]
		name := rapid.SampledFrom([]string{"paper", "semi-Lagrangian", "differences"}).Draw(t, "scheme")
		discretizer := NewDiscretizer(m, map[string]Scheme{"paper": Barycentric{}, "semi-Lagrangian": SemiLagrangian{CourantNumbers: []float64{0.2, 0.5}}, "differences": FiniteDifference{}}[name])
		mesh, err := meshes.NewGrid(control.BuildAxes(m, []int{cells, cells, cells}))
		if err != nil {
			t.Fatal(err)
		}
		var a mat.Dense
		a.Mul(sigma, sigma.T())
		dominant := true
		h := 2 / float64(cells)
		for i := range d {
			dominant = dominant && mat.Norm(a.RowView(i), 1) <= 2*a.At(i, i)+1e-12
		}
		workspace := newWorkspace(discretizer)
		rows := workspace.rows.Slice(0, discretizer.ActionCount(), discretizer.RowWidth())
		err = workspace.assembleAllActions(discretizer.NewGrid(mesh), sim.NewBatch(d, 1), nil, rows)
		if name == "differences" && !dominant {
			if err == nil || !strings.Contains(err.Error(), "negative probability") {
				t.Fatalf("σσ′ = %v is not diagonally dominant, but the error is %v", mat.Formatted(&a), err)
			}
			return
		} else if err != nil {
			t.Fatal(err)
		}
		for r, reward := range rows.Reward {
			tau := float64(reward)
			u := m.Actions[r/discretizer.StepCount()][0]
			mean := mat.NewVecDense(d, nil)
			square := mat.NewDense(d, d, nil)
			y := mat.NewVecDense(d, nil)
			total := 0.0
			for j := r * discretizer.RowWidth(); j < (r+1)*discretizer.RowWidth(); j++ {
				w := float64(rows.Weight[j])
				mesh.Position(int(rows.Next[j]), y.RawVector().Data)
				if w < 0 {
					t.Fatalf("a weight is %v", w)
				}
				mean.AddScaledVec(mean, w, y)
				square.RankOne(square, w, y, y)
				total += w
			}
			// Interpolation adds a variance of at most h²/4, and upwind differences at most h².
			tolerance := h * h / 4
			if name == "differences" {
				tolerance = h * h
			}
			square.RankOne(square, -1, mean, mean)
			for i := range d {
				if !scalar.EqualWithinAbs(total, 1, 1e-5) || !(tau > 0) || !scalar.EqualWithinAbs(mean.AtVec(i), f[i]*tau, 1e-6) {
					t.Fatalf("row %d has the weight %v and the mean %v after %v", r, total, mean.RawVector().Data, tau)
				}
				for j := range d {
					if expected := u * u * a.At(i, j) * tau; !scalar.EqualWithinAbs(square.At(i, j), expected, 1.001*tolerance+1e-5*math.Abs(expected)) {
						t.Fatalf("row %d has the covariance %v at (%d, %d), expected %v", r, square.At(i, j), i, j, expected)
					}
				}
			}
		}
	})
}
