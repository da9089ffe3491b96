package methods_test

import (
	"math"
	"reflect"
	"slices"
	"testing"

	"bellmesh/control"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

// setLaws returns o with the laws of some assignments.
func setLaws(t *testing.T, s *control.Solution, o control.RunOptions, assignments ...string) control.RunOptions {
	t.Helper()
	var err error
	if o.Law, o.Disturbance, err = s.Model.System.(*problem.Problem).CompileLaws(assignments); err != nil {
		t.Fatal(err)
	}
	return o
}

const guardedPendulum = `
state = [{name = "a", range = [-1.2, 1.2], rate = "w"}, {name = "w", range = [-3, 3], rate = "2*sin(a) + u + d*cos(a)"}]
control = [{name = "u", range = [-2, 2]}]
disturbance = [{name = "d", range = [-0.4, 0.4]}]
reachability = {avoid = "0.6 - abs(a)"}
run = {limit = 3, period = 0.02}
`

// On this pursuit a filtered run slides along the boundary, from where the value's error is large to where it is 0.
const guardedAircraft = `
state = [
  {name = "x", range = [-6, 20], rate = "-5 + 5*cos(psi) + u*y"},
  {name = "y", range = [-10, 10], rate = "5*sin(psi) - u*x"},
  {name = "psi", range = [0, "2*pi"], rate = "d - u", edge = "wrap"},
]
control = [{name = "u", values = [-1, 0, 1]}]
disturbance = [{name = "d", values = [-1, 0, 1]}]
reachability = {avoid = "hypot(x, y) - 5", horizon = 2.8}
run = {period = 0.02}
`

func TestFilterKeepsHostilePoliciesOutOfTheSet(t *testing.T) {
	for _, c := range []struct {
		source, law string
		vertexCount int
	}{{guardedPendulum, "2*sign(a)", 1500}, {guardedAircraft, "sign(y)", 10_000}} {
		s := solveAndReopen(t, c.source, control.Options{Vertices: c.vertexCount})
		filter, err := s.NewSafetyFilter(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		starts := slices.DeleteFunc(sim.SampleKronecker(s.Model.Box(), 150).Points(), func(x []float64) bool {
			return s.Value.At(x) <= sim.Field(filter.ComputeMargins).At(x)
		})
		countEntries := func(o control.RunOptions) (count int) {
			runs, err := s.SimulateAll(t.Context(), starts, setLaws(t, s, o, c.law))
			if err != nil {
				t.Fatal(err)
			}
			for _, run := range runs {
				if run.AvoidEntry.IsEntered {
					count++
				}
			}
			return count
		}
		unfiltered, worst, random := countEntries(control.RunOptions{}), countEntries(control.RunOptions{Filter: filter}), countEntries(control.RunOptions{Filter: filter, RandomDisturbance: true})
		if unfiltered < 20 || worst+random > 0 {
			t.Errorf("u = %s: of %d runs, %d enter unfiltered, and filtered %d (worst) and %d (random); expected at least 20, 0 and 0", c.law, len(starts), unfiltered, worst, random)
		}
	}
}

// The opponent multiplies the control, so its best answer depends on the control that is applied.
const coupledDrift = `
parameters = {top = 1}
state = [{name = "x", range = [-4, 4], rate = "u*(1 + d)"}]
control = [{name = "u", range = ["-top", "top"]}]
disturbance = [{name = "d", values = [-0.5, 0.5]}]
reachability = {avoid = "2 - x", horizon = 1}
run = {period = 0.01}
`

func TestEitherPlayerFollowsAFormula(t *testing.T) {
	s := solveAndReopen(t, coupledDrift, control.Options{Vertices: 100})
	plant, err := s.Model.System.(*problem.Problem).WithOverrides(map[string]float64{"top": 0.5})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		assignments []string
		plant       *sim.Model
		endState    float64
	}{
		{[]string{"1"}, nil, 1.5},
		{[]string{"u = -1"}, nil, -0.5},
		{[]string{"d = 0.5"}, nil, -1.5},
		{[]string{"d = -u/2"}, nil, -1.5},
		{[]string{"u = 9", "d = 5 - u"}, nil, 1.5}, // d sees the saturated u
		{[]string{"u = 1"}, plant.Model, 0.75},
	} {
		run := simulate(t, s, []float64{0}, setLaws(t, s, control.RunOptions{Plant: c.plant}, c.assignments...))
		if end := run.States[run.PeriodCount()][0]; math.Abs(end-c.endState) > 1e-6 || math.Abs(run.Return-(2-max(c.endState, 0))) > 1e-6 {
			t.Errorf("%q: the run ends at %v and returns %v, expected the end %v", c.assignments, end, run.Return, c.endState)
		}
	}
}

func TestRandomDisturbancesDependOnlyOnSeedAndPath(t *testing.T) {
	s := solveAndReopen(t, coupledDrift, control.Options{Vertices: 100})
	o := setLaws(t, s, control.RunOptions{RandomDisturbance: true, Seed: 3, Workers: 1}, "1")
	runs, err := s.SimulateAll(t.Context(), [][]float64{{3.9}, {0}, {0}}, o) // the first run exits early
	if err != nil {
		t.Fatal(err)
	}
	o.Path = 2
	if alone := simulate(t, s, []float64{0}, o); !reflect.DeepEqual(alone, runs[2]) {
		t.Errorf("path 2 returns %v alone and %v in a batch", alone.Return, runs[2].Return)
	}
	o.Seed++
	if other := simulate(t, s, []float64{0}, o); reflect.DeepEqual(other.Controls, runs[2].Controls) || reflect.DeepEqual(runs[1].Controls, runs[2].Controls) {
		t.Error("another seed or path drew the same disturbances")
	}
	if math.Abs(runs[2].Return-1) > 0.2 { // four standard deviations
		t.Errorf("the return is %v, expected about 1", runs[2].Return)
	}
}
