package adaptive

import (
	"context"
	"errors"
	"math"
	"reflect"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"bellmesh/control"
	"bellmesh/sim"
)

// visitFoci solves, then focuses on each point in turn. It calls rested with the solution at each rest.
func visitFoci(t *testing.T, m *sim.Model, o control.Options, points sim.Batch, onIdle func(visited int, s *control.Solution)) *control.Solution {
	var focus [][]float64
	var latest *control.Solution
	visited := 0
	o.Focus = func() [][]float64 { return focus }
	o.Publish = func(s *control.Solution) {
		latest = s
		if visited > 0 && (!s.Status.Converged || s.Status.Stopped == "" || s.Mesh.VertexCount() > o.Vertices) {
			t.Errorf("published %+v", s.Status)
		}
	}
	o.Rest = func(context.Context) bool {
		onIdle(visited, latest)
		if visited == points.Len() {
			return false
		}
		focus = [][]float64{points.Point(visited, nil)}
		visited++
		return true
	}
	return mustSolve(t, m, o)
}

func TestFollowingLowersTheErrorAtTheFocus(t *testing.T) {
	m := loadModel(t, "regulator", "levels = 61", "")
	exact := solveRiccati()
	points := sim.BatchOf([]float64{1.5, -1.2}, []float64{-1.4, 0.9}, []float64{1.5, -1.2})
	for _, criterion := range []string{"auto", "error-bound"} {
		var unfocused *control.Solution
		visitFoci(t, m, control.Options{Vertices: 3000, Criterion: criterion}, points, func(visited int, s *control.Solution) {
			if visited == 0 {
				unfocused = s
				return
			}
			x := points.Point(visited-1, nil)
			errorBefore, errorAfter := 0.0, math.Abs(s.Value.At(x)-exact(x))
			// A mean around the point, since the error on a coarse mesh changes its sign from cell to cell.
			neighbors := sim.SampleKronecker(sim.Box{{Lo: x[0] - 0.1, Hi: x[0] + 0.1}, {Lo: x[1] - 0.1, Hi: x[1] + 0.1}}, 16).Points()
			for _, y := range neighbors {
				errorBefore += math.Abs(unfocused.Value.At(y)-exact(y)) / float64(len(neighbors))
			}
			t.Logf("%s: the error at %v goes from %.2g to %.2g", criterion, x, errorBefore, errorAfter)
			if !(errorAfter <= errorBefore/3) {
				t.Error("expected it to fall to a third")
			}
		})
	}
}

func TestFollowingTakesConstantMemory(t *testing.T) {
	const moves = 14
	m := loadModel(t, "pendulum")
	var heaps []uint64
	var first *control.Solution
	last := visitFoci(t, m, control.Options{Vertices: 3000}, sim.SampleKronecker(m.UsualBox(), moves), func(visited int, s *control.Solution) {
		if visited == 0 {
			first = s
		}
		if visited == 4 || visited == moves {
			var stats runtime.MemStats
			runtime.GC()
			runtime.GC() // pools are emptied in two steps
			runtime.ReadMemStats(&stats)
			heaps = append(heaps, stats.HeapAlloc)
		}
	})
	if heaps[1] > heaps[0]+200_000 { // about two solutions
		t.Errorf("the heap grew from %d to %d bytes", heaps[0], heaps[1])
	}
	if a, b := first.Status, last.Status; b.Rounds < a.Rounds+moves || len(b.History) > len(a.History) || b.Vertices < a.Vertices*99/100 {
		t.Errorf("from %+v to %+v", a, b)
	}
}

func TestFollowingIgnoresTheWorkers(t *testing.T) {
	for _, name := range []string{"savings", "pendulum"} {
		m := loadModel(t, name)
		var data [2]control.Data
		for i := range data {
			data[i] = visitFoci(t, m, control.Options{Vertices: 2500, Workers: 1 + 2*i}, sim.SampleKronecker(m.UsualBox(), 2), func(int, *control.Solution) {}).Data
		}
		if !reflect.DeepEqual(data[0], data[1]) {
			t.Errorf("%s: the values differ", name)
		}
	}
}

func TestCancellingARefocusReturnsTheSolutionAtRest(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var focus [][]float64
	s, err := Solve(ctx, loadModel(t, "pendulum"), control.Options{Vertices: 1000, Focus: func() [][]float64 { return focus }, Rest: func(context.Context) bool {
		focus = [][]float64{{1, 1}}
		cancel()
		return true
	}})
	if !errors.Is(err, context.Canceled) || !s.Status.Converged {
		t.Errorf("%+v, %v", s.Status, err)
	}
}

func TestRunnerIsIdleBetweenFoci(t *testing.T) {
	var focus atomic.Value
	focus.Store([][]float64{})
	start := func(criterion string) *control.Runner {
		o := control.Options{Vertices: 1000, Criterion: criterion, Focus: func() [][]float64 { return focus.Load().([][]float64) }}
		r := control.Start(Solve, loadModel(t, "pendulum"), o, control.Pacing{Follow: true})
		t.Cleanup(r.Close)
		return r
	}
	waitUntilIdle := func(r *control.Runner) *control.Solution {
		for !r.Resting() {
			time.Sleep(time.Millisecond)
		}
		if s := r.Latest(); r.Err() != nil || !s.Status.Converged {
			t.Fatalf("%v, %v", s, r.Err())
		}
		return r.Latest()
	}
	r := start("")
	first := waitUntilIdle(r)
	r.Refocus()
	if waitUntilIdle(r) != first {
		t.Error("the same focus gave a new solution")
	}
	focus.Store([][]float64{{1, 1}})
	r.Refocus()
	if waitUntilIdle(r) == first {
		t.Error("a new focus gave no new solution")
	}
	independent := start("disagreement")
	waitUntilIdle(independent)
	select {
	case <-independent.Done():
	default:
		t.Error("a criterion that ignores the focus waits for one")
	}
}
