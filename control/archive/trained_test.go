package archive

import (
	"bytes"
	"math"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"bellmesh/control"
	"bellmesh/control/methods"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

// listTrainingOptions returns options for a short solve with each method that trains: from the model and from
// samples, where it supports both.
func listTrainingOptions() map[string]control.Options {
	all := map[string]control.Options{}
	for _, name := range methods.Names() {
		traits := methods.LookupTraits(name)
		if traits.UsesTraining && traits.AcceptsSamples {
			all[name+"-sampled"] = control.Options{Method: name, Vertices: 60, Samples: 4000}
		}
		if traits.UsesTraining && (!traits.AcceptsSamples || traits.Approximators != nil) {
			all[name] = control.Options{Method: name, Vertices: 60}
		}
	}
	return all
}

// sampleValueAndPolicy returns the value and the control at some states.
func sampleValueAndPolicy(s *control.Solution) sim.Batch {
	x := sim.SampleKronecker(s.Model.Box(), 20)
	out := sim.NewBatch(1+len(s.Model.Controls), 20)
	s.Value(x, out[0])
	s.Policy(x, out[1:])
	return out
}

func TestATrainedSolutionOpensAsItWasSavedAndResumes(t *testing.T) {
	if testing.Short() {
		t.Skip("too long for -short")
	}
	p, err := problem.Load("car-on-hill", nil)
	if err != nil {
		t.Fatal(err)
	}
	for name, o := range listTrainingOptions() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			saved, err := methods.Solve(t.Context(), p.Model, o)
			if err != nil {
				t.Fatal(err)
			}
			if st := saved.Status; st.Stopped == "" || st.Vertices > o.Vertices || st.Samples > o.Samples || len(st.History) != st.Rounds {
				t.Errorf("unexpected status %+v", st)
			}
			var file bytes.Buffer
			if err := Write(&file, saved); err != nil {
				t.Fatal(err)
			}
			opened, err := Decode(file.Bytes())
			if err != nil {
				t.Fatal(err)
			}
			describe := func(s *control.Solution) []any {
				status := s.Status
				status.Elapsed = 0
				status.Progress = 0
				return []any{s.Method, s.Form, s.Controller, status, sampleValueAndPolicy(s)}
			}
			if a, b := describe(saved), describe(opened); !reflect.DeepEqual(a, b) {
				t.Errorf("saved %v, opened %v", a, b)
			}
			resumed, err := methods.Solve(t.Context(), opened.Model, control.Options{From: opened, Samples: o.Samples})
			if err != nil || resumed.Method != o.Method || resumed.Status.Rounds <= saved.Status.Rounds || resumed.Status.Vertices != saved.Status.Vertices {
				t.Errorf("resuming gives %v, %+v", err, resumed)
			}
		})
	}
}

// A file records the value of its problem's first start, so each fixture contains its expected value.
func TestTrainedSolutionsOfVersion1Open(t *testing.T) {
	for name := range listTrainingOptions() {
		s, err := Open(filepath.Join("testdata", "trained", name+".hjb"))
		if err != nil {
			t.Fatal(err)
		}
		actual := s.Value.At(s.Model.Starts[0])
		expected := s.Status.History[len(s.Status.History)-1].Value
		if !strings.HasPrefix(name, s.Method) || !(math.Abs(actual-expected) < 1e-5) {
			t.Errorf("%s: the method %s gives %v, expected %v", name, s.Method, actual, expected)
		}
	}
}
