package criteria

import (
	"context"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/control"
	"bellmesh/control/mdp"
	"bellmesh/control/scheme"
	"bellmesh/meshes"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newRegulatorGrid(t *testing.T, s scheme.Scheme, rootCounts ...int) *scheme.Grid {
	p, err := problem.Load("regulator", nil)
	requireNoError(t, err)
	mesh, err := meshes.NewGrid(control.BuildAxes(p.Model, rootCounts))
	requireNoError(t, err)
	return scheme.NewDiscretizer(p.Model, s).NewGrid(mesh)
}

func TestErrorBoundIsFarBelowUniformBound(t *testing.T) {
	grid := newRegulatorGrid(t, scheme.SemiLagrangian{CourantNumbers: []float64{1.3, 4, 12}}, 62, 62)
	d := grid.NewDiscretization()
	requireNoError(t, d.Assemble(t.Context(), grid, nil, 0))
	values := make([]float32, d.StateCount)
	_, err := new(mdp.Solver).SolvePolicy(t.Context(), d.MDP, values, mdp.Options{Tolerance: 1e-5})
	requireNoError(t, err)
	in := &Input{ValueFunction: d.NewValueFunction(values), GetMDP: func(context.Context) (*mdp.MDP, error) { return d.MDP, nil }}
	l, err := in.estimateLocalErrors(t.Context())
	requireNoError(t, err)
	uniform := d.ComputeUniformBound(func(block int, errors []float32) {
		for k := range errors {
			errors[k] = l.estimateRowError(d.Blocks[block].Entries(k))
		}
	})
	field, err := in.computeBoundField(t.Context())
	requireNoError(t, err)
	bounds := make([]float64, 2000)
	field(sim.SampleKronecker(grid.Model.UsualBox(), len(bounds)), bounds)
	if largest := slices.Max(bounds); !(largest > 0 && largest <= uniform/20) {
		t.Errorf("the bound reaches %.2g, expected at most a twentieth of the uniform bound %.2g", largest, uniform)
	}
}

func TestCurvatureGivesTheErrorOfAQuadratic(t *testing.T) {
	quadratic := func(x []float64) float64 { return 3*x[0]*x[0] + x[0]*x[1] + 0.5*x[1]*x[1] - x[1] }
	grid := newRegulatorGrid(t, scheme.Barycentric{}, 16, 9)
	mesh := grid.Mesh
	values := make([]float32, mesh.VertexCount())
	position := make([]float64, 2)
	for vertex := range values {
		mesh.Position(vertex, position)
		values[vertex] = float32(quadratic(position))
	}
	in := &Input{ValueFunction: grid.NewValueFunction(values, nil, float32(math.Inf(-1)))}
	c, err := in.estimateCurvature(t.Context())
	requireNoError(t, err)
	// One row of many simplices, as noise makes them: how far apart they lie is no error.
	const n = 40
	x := sim.SampleKronecker(grid.Model.Box(), n)
	row := mdp.NewRows(1, 3*n)
	interpolated := make([]float64, n)
	expected := 0.0
	mesh.ComputeStencils(x, row.Next, row.Weight, nil)
	mesh.Interpolate(values, x, interpolated)
	for k, v := range interpolated {
		expected += safetyFactor * (v - quadratic(x.Point(k, nil))) / n
	}
	for j := range row.Weight {
		row.Weight[j] /= n
	}
	if got := float64(c.estimateRowError(row.Next, row.Weight)); !scalar.EqualWithinAbs(got, expected, 1e-3*expected) {
		t.Errorf("the row's error is %v, expected %v", got, expected)
	}
}
