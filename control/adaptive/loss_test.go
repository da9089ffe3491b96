package adaptive

import (
	"math"
	"slices"
	"testing"

	"bellmesh/control"
	"bellmesh/sim"
)

// evaluateScores samples the field of a solution's criterion.
func evaluateScores(t *testing.T, s *control.Solution, points sim.Batch) []float64 {
	field, err := s.Diagnostics[slices.IndexFunc(s.Diagnostics, func(d control.Diagnostic) bool { return d.Name == "criterion" })].Load(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	scores := make([]float64, points.Len())
	field(points, scores)
	return scores
}

func TestLossRefinesEveryKindOfProblem(t *testing.T) {
	// No discount, continuous controls, constraints, a horizon and noise.
	for _, name := range []string{"brachistochrone", "regulator", "savings", "epidemic", "noisy-car"} {
		m := loadModel(t, name)
		s := mustSolve(t, m, control.Options{Criterion: "loss", Vertices: 1000})
		scores := evaluateScores(t, s, sim.SampleKronecker(m.Box(), 200))
		if s.Status.Rounds < 2 || !(slices.Min(scores) >= 0 && slices.Max(scores) > 0 && slices.Max(scores) < math.Inf(1)) {
			t.Errorf("%s: the scores go from %v to %v after %d rounds", name, slices.Min(scores), slices.Max(scores), s.Status.Rounds)
		}
	}
}

func TestLossDoesNotDependOnWorkers(t *testing.T) {
	mesh := func(workers int) []byte {
		return mustSolve(t, loadModel(t, "pendulum"), control.Options{Criterion: "loss", Vertices: 5000, Workers: workers}).Mesh.Encode()
	}
	if !slices.Equal(mesh(1), mesh(9)) {
		t.Error("the mesh differs between 1 and 9 workers")
	}
}

func TestLossFavoursTheSwitchingCurve(t *testing.T) {
	m := loadModel(t, "double-integrator")
	points := sim.SampleKronecker(m.Box(), 20_000)
	near := func(criterion string) float64 {
		var part, total float64
		for k, score := range evaluateScores(t, mustSolve(t, m, control.Options{Criterion: criterion, Uniform: []int{65}}), points) {
			x, v := points[0][k], points[1][k]
			total += score
			if math.Abs(x+v*math.Abs(v)/2) < 0.1 { // a wider band holds nearly all of both scores
				part += score
			}
		}
		return part / total
	}
	if byLoss, byValue := near("loss"), near("auto"); !(byLoss > byValue) {
		t.Errorf("the curve has %v of the scores of loss, and %v of those of auto", byLoss, byValue)
	}
}
