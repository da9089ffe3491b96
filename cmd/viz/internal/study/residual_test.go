package study

import (
	"image/png"
	"math"
	"path/filepath"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats/scalar"
)

func TestBothClosedFormsSatisfyPlateauHJB(t *testing.T) {
	for name, form := range map[string]func(beta, x float64) float64{"V": computePlateauValue, "V_g": computeGeneralizedSolution} {
		v := func(x float64) float64 { return form(math.Ln2, x) }
		for x := 0.005; x < 1; x += 0.01 {
			h := -math.Ln2*v(x) + math.Abs(fd.Derivative(v, x, nil))
			if 0.4 <= x && x <= 0.6 {
				h += math.Ln2
			}
			if !(math.Abs(h) <= 1e-6) || !scalar.EqualWithinAbs(v(x+0.01), v(x), 0.01) {
				t.Errorf("%s is discontinuous or has the residual %g at %g", name, h, x)
			}
		}
		if v(0) != 1 || v(1) != 1 {
			t.Errorf("%s is %g and %g at the ends", name, v(0), v(1))
		}
	}
}

func TestResidual(t *testing.T) {
	s := mustSucceed(Find("residual"))
	directory := t.TempDir()
	s.run = residualStudy{coefficientCount: 60, seedCount: 1, plainSeedCount: 1, referenceVertexCount: 1000, startCount: 4, dpi: 40}.run
	n := mustSucceed(s.Run(t.Context(), Options{OutputDirectory: directory})).Numbers
	if plain, discreteTime := n["car_on_hill_plain_error"], n["car_on_hill_time_error"]; len(n) != 2*4*6+1 || !(0 < discreteTime && discreteTime < plain) {
		t.Errorf("the numbers are %v", n)
	}
	for _, spec := range residualFigures {
		mustSucceed(png.Decode(openFile(t, filepath.Join(directory, spec.file))))
	}
}
