package learn

import (
	"context"
	"errors"
	"maps"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/control"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

func loadBuiltin(name string) *sim.Model { return must(problem.Load(name, nil)).Model }

func TestCarOnHillHasPositiveReturn(t *testing.T) {
	m := loadBuiltin("car-on-hill")
	for _, method := range []string{Direct, Indirect} {
		s := must(Solve(t.Context(), m, control.Options{Method: method, Samples: 1_000_000}))
		for _, run := range must(s.SimulateAll(t.Context(), [][]float64{{-0.5, 0}, {0.2, -1}, {-0.8, 2}, {0.5, 0.5}}, control.RunOptions{})) {
			if !(run.Return > 0) {
				t.Errorf("%s: the return from %v is %v, expected a positive one", method, run.States[0], run.Return)
			}
		}
	}
}

// Parabolic interpolation of a quadratic Q recovers its maximizer exactly.
func TestRefineControlFindsQuadraticMaximum(t *testing.T) {
	spec := refineActions(&loadBuiltin("noisy-regulator").Spec)
	q := make([]float64, len(spec.Actions))
	best := 0
	for a, u := range spec.Actions {
		q[a] = -math.Pow(u[0]-1.1, 2)
		if q[a] > q[best] {
			best = a
		}
	}
	c := controller{&qTable{grid: &grid{Spec: spec}}, findActionNeighbors(spec)}
	if u := c.refineControl(q, best, make([]float64, 1)); len(q) != 17 || !scalar.EqualWithinAbs(u[0], 1.1, 1e-12) {
		t.Errorf("the maximizer among %d actions is %v, expected 1.1 among 17", len(q), u)
	}
}

func TestControlsAreAdmissibleOnBuiltins(t *testing.T) {
	for _, p := range problem.Builtins() {
		m := loadBuiltin(p.Name)
		if m.HasOpponent() || m.IsHybrid() { // the method refuses these
			continue
		}
		x := sim.SampleKronecker(m.Box(), 300)
		u := sim.NewBatch(len(m.Controls), 300)
		values := make([]float64, 300)
		for _, v := range variants {
			if m.Noise != nil && v.name == finiteDifference {
				continue
			}
			s := must(Solve(t.Context(), m, control.Options{Method: v.method, Variant: v.name, Vertices: 100, Samples: 8000}))
			s.Policy(x, u)
			s.Value(x, values)
			for k, value := range values {
				if control := u.Point(k, nil); math.IsNaN(value+control[0]) || !m.IsAdmissible(x.Point(k, nil), control) || s.Status.Vertices > 100 {
					t.Fatalf("%s, %s %s: V = %v and u = %v, on %d vertices; expected no NaN, an admissible u and at most 100 vertices",
						p.Name, v.method, v.name, value, control, s.Status.Vertices)
				}
			}
		}
	}
}

func TestStencilsReproduceCoordinates(t *testing.T) {
	m := loadBuiltin("dubins")
	mesh := must(Solve(t.Context(), m, control.Options{Method: Direct, Uniform: []int{3, 4, 5}, Samples: 1})).Mesh
	x := sim.SampleKronecker(m.Box(), 200)
	x.Set(0, []float64{6, -6, math.Pi})
	for _, rule := range []interpolation{simplexInterpolation, multilinearInterpolation} {
		s := newGrid(&m.Spec, mesh, rule).newStencils(x.Len())
		s.locatePoints(x)
		for i, column := range x {
			for k, expected := range column {
				var offset, total float64
				for j := k * s.width; j < (k+1)*s.width; j++ {
					offset += float64(s.weights[j]) * m.States[i].Difference(expected, s.positions[i][s.nodes[j]])
					total += math.Abs(float64(s.weights[j]))
				}
				// The weights are float32.
				if !(math.Abs(offset) <= 1e-5) || !scalar.EqualWithinAbs(total, 1, 3e-7) {
					t.Fatalf("interpolation %d at %v: offset %v and total weight %v, expected 0 and 1", rule, x.Point(k, nil), offset, total)
				}
			}
		}
	}
}

func TestResultsDependOnSeedButNotWorkers(t *testing.T) {
	m := loadBuiltin("noisy-car")
	for _, method := range []string{Direct, Indirect, QLearning} {
		trainArrays := func(workers int, seed uint64) control.Data {
			return must(Solve(t.Context(), m, control.Options{Method: method, Uniform: []int{48}, Samples: 20_000, Workers: workers, Seed: seed})).Data
		}
		if one := trainArrays(1, 1); !reflect.DeepEqual(one, trainArrays(3, 1)) || reflect.DeepEqual(one, trainArrays(1, 2)) {
			t.Errorf("%s: expected results that depend on the seed but not on the worker count", method)
		}
	}
}

func TestRestoreAndResume(t *testing.T) {
	m := loadBuiltin("plateau")
	x := []float64{0.1}
	for _, v := range variants {
		first := must(Solve(t.Context(), m, control.Options{Method: v.method, Variant: v.name, Uniform: []int{30}, Samples: 20_000}))
		before := first.Value.At(x)
		restored := must(Restore(v.method, m, first.Mesh, first.Data, first.Status))
		second := must(Solve(t.Context(), m, control.Options{Method: v.method, From: restored, Samples: 200}))
		// The 200 additional samples change V by at most 3.4e-5.
		if restored.Value.At(x) != before || !scalar.EqualWithinAbs(second.Value.At(x), before, 1e-4) || second.Status.Samples != 20_200 || second.Mesh != first.Mesh {
			t.Errorf("%s %s: restored V = %v and resumed V = %v, expected %v", v.method, v.name, restored.Value.At(x), second.Value.At(x), before)
		}
		if restarted := must(Solve(t.Context(), m, control.Options{Method: v.method, From: first, Uniform: []int{9}, Samples: 200})); restarted.Status.Samples != 200 {
			t.Errorf("%s %s counts %d samples on a different grid, expected 200", v.method, v.name, restarted.Status.Samples)
		}
	}
}

func TestRestoreRejectsCorruptArrays(t *testing.T) {
	m := loadBuiltin("plateau")
	s := must(Solve(t.Context(), m, control.Options{Method: Indirect, Uniform: []int{2}, Samples: 100}))
	nan := float32(math.NaN())
	for name, arrays := range map[string][]any{
		variantArray:  {[]uint8("simplex")},
		actionsArray:  {nil, []float64{1}, []float64{1, math.Inf(1)}},
		qArray:        {nil, []float32{1}, []float32{0, 0, 0, nan}},
		samplingArray: {nil, []float64{0, 1, 0}, []float64{1, math.NaN(), 0}, []float64{1, 1, 1}},
		estimateArray: {nil, append([]float32{-1}, make([]float32, 19)...)},
	} {
		for _, array := range arrays {
			data := maps.Clone(s.Data)
			data[name] = array
			if _, err := Restore(Indirect, m, s.Mesh, data, s.Status); err == nil {
				t.Errorf("%s = %v is accepted, expected an error", name, array)
			}
		}
	}
	if _, err := Restore(Indirect, m, nil, s.Data, s.Status); err == nil {
		t.Error("a solution without a mesh is accepted, expected an error")
	}
}

func TestBudgetsAndCancellation(t *testing.T) {
	m := loadBuiltin("car-on-hill")
	for expected, o := range map[string]control.Options{
		"memory budget": {Uniform: []int{5000}, Memory: 1e9},
		"allows 3":      {Vertices: 3},
		"allows 99":     {Uniform: []int{10}, Vertices: 99},
		"at least 2":    {Uniform: []int{1}},
	} {
		o.Method = Indirect
		if _, err := Solve(t.Context(), m, o); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("error is %v, expected %q", err, expected)
		}
	}
	invalid := control.Options{Method: Indirect, Time: -1}
	if _, err := Solve(t.Context(), m, invalid); err == nil || err.Error() != invalid.CheckMeshBudgets().Error() {
		t.Errorf("error is %v, expected %v", err, invalid.CheckMeshBudgets())
	}
	if s := must(Solve(t.Context(), m, control.Options{Method: Direct, Time: 20 * time.Millisecond})); s.Status.Stopped != "time budget" {
		t.Errorf("Status.Stopped is %q, expected the time budget", s.Status.Stopped)
	}
	ctx, cancel := context.WithCancel(t.Context())
	s, err := Solve(ctx, m, control.Options{Method: Direct, Publish: func(*control.Solution) { cancel() }})
	if !errors.Is(err, context.Canceled) || s.Status.Rounds != 1 {
		t.Errorf("round %d and error %v, expected round 1 and context.Canceled", s.Status.Rounds, err)
	}
}

func BenchmarkLearn(b *testing.B) {
	m := loadBuiltin("car-on-hill")
	for _, v := range variants {
		b.Run(v.method+"/"+v.name, func(b *testing.B) {
			for b.Loop() {
				must(Solve(b.Context(), m, control.Options{Method: v.method, Variant: v.name, Samples: 2_000_000}))
			}
		})
	}
}
