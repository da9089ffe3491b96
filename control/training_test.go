package control_test

import (
	"slices"
	"testing"
	"time"

	"bellmesh/control"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

func TestATrainingCountsOnFromAnEarlierOne(t *testing.T) {
	p, err := problem.Load("double-integrator", nil) // a cost, so a gain of −2 is a value of 2
	if err != nil {
		t.Fatal(err)
	}
	value := control.NewValueField(p.Model, func(_ sim.Batch, out []float64) { out[0] = -2 })
	train := func(o control.Options) (s *control.Solution) {
		for training := control.NewTraining(o, 30); training.ExhaustedBudget() == ""; {
			training.AddSamples(min(20, training.RemainingSamples()))
			s = training.Publish(&control.Solution{Model: p.Model, Value: value, Status: control.Status{Vertices: 5}})
		}
		return s
	}
	first := train(control.Options{Variant: "a"})
	second := train(control.Options{From: first, Samples: 7})
	expected := []control.Round{{Vertices: 5, Samples: 20, Value: 2}, {Vertices: 5, Samples: 30, Value: 2}, {Vertices: 5, Samples: 37, Value: 2}}
	if st := second.Status; !slices.Equal(st.History, expected) || st.Rounds != 3 || st.Progress != 1 || len(first.Status.History) != 2 {
		t.Errorf("the second ends with %+v", st)
	}
	if size := first.FormatSize(); size != "5 coefficients, 30 samples" || first.Form.Variant != "a" {
		t.Errorf("the first has %s and the form %v", size, first.Form)
	}
	timed := control.NewTraining(control.Options{Time: time.Hour}, 30)
	timed.AddSamples(1000)
	if timed.ExhaustedBudget() != "" {
		t.Error("a time budget does not replace the default one")
	}
}
