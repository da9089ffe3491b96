package control_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"bellmesh/control"
	"bellmesh/control/methods"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

func loadModel(t testing.TB, name string) *sim.Model {
	p, err := problem.Load(name, nil)
	if err != nil {
		t.Fatal(err)
	}
	return p.Model
}

func solveBuiltin(t testing.TB, name string, vertices int) *control.Solution {
	s, err := methods.Solve(t.Context(), loadModel(t, name), control.Options{Vertices: vertices})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestSimulateRefusesAndStops(t *testing.T) {
	s := solveBuiltin(t, "double-integrator", 300)
	if _, err := s.Simulate(t.Context(), []float64{3, 0}, control.RunOptions{}); err == nil {
		t.Error("a start outside the box was accepted")
	}
	if _, err := s.Simulate(t.Context(), []float64{1, 0}, control.RunOptions{Controller: "psychic"}); err == nil {
		t.Error("an unknown controller was accepted")
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.Simulate(ctx, []float64{1, 0}, control.RunOptions{}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled run returned %v", err)
	}
}

func TestRunner(t *testing.T) {
	m := loadModel(t, "pendulum")
	r := control.Start(methods.Solve, m, control.Options{Vertices: 1000}, control.Pacing{})
	<-r.Done()
	if r.Err() != nil || !r.Latest().Status.Converged {
		t.Errorf("%+v, %v", r.Latest().Status, r.Err())
	}
	r = control.Start(methods.Solve, m, control.Options{Method: "guess"}, control.Pacing{})
	<-r.Done()
	if r.Err() == nil || r.Latest() != nil {
		t.Error("an unknown method did not fail")
	}
	r = control.Start(methods.Solve, m, control.Options{}, control.Pacing{Paused: true})
	for r.Latest() == nil {
		time.Sleep(time.Millisecond)
	}
	r.Close()
	if r.Err() != nil || r.Latest().Status.Rounds != 1 {
		t.Errorf("closing gave %+v, %v", r.Latest().Status, r.Err())
	}
}
