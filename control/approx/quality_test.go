package approx

import (
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/control"
)

// The exit cost makes V discontinuous, which flattens the fit everywhere if the points have uniform weights.
func TestResidualMethodsTolerateDiscontinuity(t *testing.T) {
	m := loadBuiltin(t, "regulator")
	s := mustSolve(t, m, control.Options{Method: BellmanResidual, Vertices: 225})
	const expected = 1.159 // by the Riccati equation
	if got := s.Value.At(m.Starts[0]); !scalar.EqualWithinAbs(got, expected, 0.1*expected) {
		t.Errorf("the value is %v, expected %v", got, expected)
	}
}

func TestPayoffOffsetOnlyShiftsValue(t *testing.T) {
	var values []float64
	for _, running := range []string{`running = "x"`, `running = "x + 1e4"`} {
		m := parseModel(t, strings.NewReplacer(`exit = "x"`, running, `rate = "u"`, "rate = \"u\"\nedge = \"clamp\"", "limit = 3", "limit = 30").Replace(lineProblem))
		s := mustSolve(t, m, control.Options{Method: FittedValue, Vertices: 40})
		values = append(values, s.Value.At([]float64{0.5}))
		if !s.Status.Converged {
			t.Errorf("%s: stopped by the %s", running, s.Status.Stopped)
		}
	}
	if !scalar.EqualWithinAbs(values[1]-1e4, values[0], 2e-4) { // the error is 6e-5
		t.Errorf("values are %v, expected a difference of 1e4", values)
	}
}

func TestMemoryBudgetIncludesProgram(t *testing.T) {
	size := func(memory uint64) int {
		return mustSolve(t, parseModel(t, lineProblem), control.Options{Method: FittedValue, Vertices: 500, Memory: memory}).Status.Vertices
	}
	if limited, unlimited := size(control.ProgramBytes+1<<20), size(0); limited >= unlimited {
		t.Errorf("%d coefficients in 1 MiB, expected fewer than the %d without a limit", limited, unlimited)
	}
}

// From zero, the values would need 25 sweeps to cross the range.
func TestLargeFamilyRefinesCoarseSolution(t *testing.T) {
	s := mustSolve(t, parseModel(t, lineProblem+"starts = [[0.1]]"), control.Options{Method: FittedValue, Vertices: 4200})
	expected := math.Exp(-0.9)
	if first, last := s.Status.History[1].Value, s.Value.At([]float64{0.1}); !scalar.EqualWithinAbs(first, expected, 1e-3) || !scalar.EqualWithinAbs(last, expected, 3e-6) {
		t.Errorf("value is %v after one sweep and %v at the end, expected %v", first, last, expected)
	}
}

// With a step of three cells, values would not propagate across the range within the sweep limit.
func TestHighResolutionFamilyConverges(t *testing.T) {
	s := mustSolve(t, parseModel(t, lineProblem), control.Options{Method: FittedValue, Vertices: 2000})
	if v := s.Value.At([]float64{0.1}); !s.Status.Converged || !scalar.EqualWithinAbs(v, math.Exp(-0.9), 3e-6) { // the error is 1.3e-6
		t.Errorf("value is %v, expected %v; stopped by the %s", v, math.Exp(-0.9), s.Status.Stopped)
	}
}
