package meshes

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// reconstructOnGrid samples a function on a grid of the unit box, with 8 cells along each of d axes, or 4 from five axes on.
func reconstructOnGrid(t *testing.T, d int, isPeriodic bool, f func(x []float64) float64) *Reconstruction {
	cellCount := 8 >> (d / 5)
	tree, err := NewGrid(slices.Repeat([]Axis{{Hi: 1, RootCount: cellCount, Periodic: isPeriodic}}, d))
	if err != nil {
		t.Fatal(err)
	}
	values := make([]float32, tree.VertexCount())
	x := make([]float64, d)
	for v := range values {
		tree.Position(v, x)
		values[v] = float32(f(x))
	}
	r, err := tree.Reconstruct(t.Context(), values, nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// interpolateAt returns the linear interpolant at one point, and its correction.
func interpolateAt(r *Reconstruction, point []float64) (linear, correction float64) {
	x := make([][]float64, len(point))
	for i := range x {
		x[i] = point[i : i+1]
	}
	vertices, weights := make([]int32, len(x)+1), make([]float32, len(x)+1)
	r.tree.ComputeStencils(x, vertices, weights, nil)
	for j, v := range vertices {
		linear += float64(weights[j] * r.values[v])
	}
	return linear, float64(r.MeasureMove(0, vertices, weights, 1).Correction)
}

func TestCorrectionIsExactForMonotoneQuadratics(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for d := 1; d <= 4; d++ {
		quadratic := func(x []float64) float64 {
			return 9*x[0] + 7*x[d-1] - x[0]*x[0] + 2*x[0]*x[d-1] + x[d/2]*x[d/2] + 4*x[d/2]
		}
		r := reconstructOnGrid(t, d, false, quadratic)
		point := make([]float64, d)
		for range 100 {
			for i := range point {
				point[i] = 0.125 + 0.75*random.Float64() // gradients on the box's faces are one-sided
			}
			linear, correction := interpolateAt(r, point)
			if difference := linear + correction - quadratic(point); !(math.Abs(difference) < 1e-5) { // float32 values of about 10
				t.Fatalf("the corrected value at %v is off by %g", point, difference)
			}
		}
	}
}

func TestCorrectionWrapsAroundPeriodicAxes(t *testing.T) {
	r := reconstructOnGrid(t, 1, true, func(x []float64) float64 { return math.Sin(2 * math.Pi * x[0]) })
	_, inside := interpolateAt(r, []float64{0.45})
	_, atBoundary := interpolateAt(r, []float64{0.95})
	if !(inside > 0.01 && math.Abs(inside+atBoundary) < 1e-6) {
		t.Errorf("the corrections half a period apart are %g and %g, expected opposites", inside, atBoundary)
	}
}

func TestCorrectionDoesNotOvershootBesideAJump(t *testing.T) {
	r := reconstructOnGrid(t, 1, false, func(x []float64) float64 { return math.Floor(x[0] + 0.55) })
	for x := 0.0; x < 1; x += 0.01 {
		if linear, correction := interpolateAt(r, []float64{x}); !(linear+correction <= 1+1e-6) {
			t.Fatalf("the corrected value at %g is %g, expected at most 1", x, linear+correction)
		}
	}
}

func TestUndefinedValuesGiveOneSidedSlopes(t *testing.T) {
	r := reconstructOnGrid(t, 1, false, func(x []float64) float64 { return 3*x[0] + 0*math.Sqrt(0.6-x[0]) })
	if linear, correction := interpolateAt(r, []float64{0.45}); !(math.Abs(linear+correction-1.35) < 1e-6) {
		t.Errorf("the corrected value is %g, expected 1.35", linear+correction)
	}
}

// (s·x)² is interpolated best along the diagonal that is orthogonal to s.
func TestOrientationFollowsTheLevelSets(t *testing.T) {
	for sign, expected := range map[float64]Orientation{1: 1, -1: 0} {
		r := reconstructOnGrid(t, 2, false, func(x []float64) float64 { return (x[0] + sign*x[1]) * (x[0] + sign*x[1]) })
		oriented, _ := r.OrientSimplices(t.Context(), 0)
		if index := slices.IndexFunc(oriented.Orientations(), func(o Orientation) bool { return o != expected }); index >= 0 {
			t.Errorf("with the sign %g, cell %d has the orientation %d, expected %d", sign, index, oriented.Orientations()[index], expected)
		}
		finer, _, _ := oriented.Refine(t.Context(), []Split{{Cell: 5, Axis: 1}}, MaxVertices)
		if got := finer.Orientations(); len(got) != 65 || slices.Min(got) != expected || slices.Max(got) != expected {
			t.Errorf("after a split the orientations are %v, expected 65 times %d", got, expected)
		}
	}
}

func TestEdgeErrorsOfAQuadratic(t *testing.T) {
	r := reconstructOnGrid(t, 2, false, func(x []float64) float64 { return 4*x[0]*x[0] + x[1] })
	cells := make([]int32, 1)
	r.tree.Locate([][]float64{{0.4}, {0.6}}, cells)
	errors := make([]float32, 2)
	r.EstimateEdgeErrors(int(cells[0]), errors)
	if expected := 8.0 / 64 / 8; !(math.Abs(float64(errors[0])-expected) < 1e-6 && errors[1] < 1e-6) { // f″h²/8
		t.Errorf("the errors are %v, expected %g and 0", errors, expected)
	}
}

func TestInvalidOrientationsAreRejected(t *testing.T) {
	tree, _ := NewGrid([]Axis{{Hi: 1, RootCount: 2}})
	for _, orientations := range [][]Orientation{{}, {0}, {0, 2}} {
		if _, err := tree.WithOrientations(orientations); err == nil {
			t.Errorf("the orientations %v were accepted", orientations)
		}
	}
}
