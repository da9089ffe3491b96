package bench

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"bellmesh/control"
	"bellmesh/control/mdp"
	"bellmesh/control/methods"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

func measureSolveTime(s *session) error {
	p, err := problem.Load("cart-pole", nil)
	if err != nil {
		return err
	}
	n := s.scaleSize(100_000)
	cases := []struct {
		name    string
		model   *sim.Model
		options control.Options
	}{
		{humanize.Comma(int64(n)) + " vertices, two workers", p.Model, control.Options{Vertices: n, Workers: 2}},
		{"one worker", p.Model, control.Options{Vertices: n, Workers: 1}},
		{"written in Go", newCartPoleModel(), control.Options{Vertices: n, Workers: 2}},
		{"ten times the vertices", p.Model, control.Options{Vertices: 10 * n, Workers: 2}},
	}
	// The cases are interleaved, so that a temporary slowdown of the machine affects them equally.
	times := make([][]time.Duration, len(cases))
	for range 5 {
		for i, c := range cases {
			runtime.GC()
			solution, err := methods.Solve(s.ctx, c.model, c.options)
			if err != nil {
				return err
			}
			times[i] = append(times[i], solution.Status.Elapsed)
		}
	}
	base := slices.Min(times[0])
	s.writeRow("case", "time", "over the first")
	for i, c := range cases {
		s.writeRow(c.name, formatMilliseconds(slices.Min(times[i])), formatRatio(slices.Min(times[i]), base))
	}
	var maxLatency time.Duration
	for tenths := range time.Duration(9) {
		ctx, cancel := context.WithTimeout(s.ctx, (tenths+1)*base*7/10)
		_, _ = methods.Solve(ctx, p.Model, control.Options{Vertices: 10 * n}) // the timeout is expected to cancel it
		deadline, _ := ctx.Deadline()
		maxLatency = max(maxLatency, time.Since(deadline))
		cancel()
	}
	s.writeRow("cancelling that, slowest of nine", formatMilliseconds(maxLatency))
	return s.ctx.Err()
}

// measureMemory samples the memory that the Go runtime has mapped and not released.
func measureMemory(s *session) error {
	debug.FreeOSMemory()
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	solved := make(chan error)
	peak := uint64(0)
	n := s.scaleSize(2_000_000)
	go func() {
		_, err := s.solve("cart-pole", control.Options{Vertices: n})
		solved <- err
	}()
	for {
		metrics.Read(samples)
		peak = max(peak, samples[0].Value.Uint64()-samples[1].Value.Uint64())
		select {
		case err := <-solved:
			s.writeRow(humanize.Comma(int64(n))+" vertices", humanize.Bytes(peak)+" at the peak", fmt.Sprint(peak/uint64(n), " bytes a vertex"))
			return err
		case <-time.After(2 * time.Millisecond):
		}
	}
}

// measureValueIteration solves the same MDP from zero by plain value iteration and by [mdp.Solver].
func measureValueIteration(s *session) error {
	const tolerance = 1e-6
	side := int(math.Sqrt(float64(s.scaleSize(1025 * 1025))))
	solution, err := s.solve("car-on-hill", control.Options{Method: "paper", Uniform: []int{side}})
	if err != nil {
		return err
	}
	m, _, err := solution.Discretize(s.ctx)
	if err != nil {
		return err
	}
	startTime := time.Now()
	reference, sweeps, err := m.IterateValues(s.ctx, make([]float32, m.StateCount), tolerance, 100_000)
	if err != nil {
		return err
	}
	referenceTime := time.Since(startTime)
	s.writeRow(fmt.Sprintf("%d² states", side), "time", "sweeps", "speed-up", "largest difference")
	s.writeRow("value iteration, one worker", formatMilliseconds(referenceTime), fmt.Sprint(sweeps))
	for workers, name := range []string{"one worker", "two workers"} {
		var result mdp.Result
		value := make([]float32, m.StateCount)
		elapsed, err := measureMinDuration(2, func() (err error) {
			clear(value)
			result, err = new(mdp.Solver).Solve(s.ctx, m, value, mdp.Options{Tolerance: tolerance, Workers: workers + 1})
			return err
		})
		if err != nil {
			return err
		}
		maxDifference := 0.0
		for v := range value {
			maxDifference = max(maxDifference, math.Abs(float64(value[v]-reference[v])))
		}
		s.writeRow("solver, "+name, formatMilliseconds(elapsed), fmt.Sprintf("%.0f", result.Sweeps), formatRatio(referenceTime, elapsed), fmt.Sprintf("%.1e", maxDifference))
	}
	return nil
}
