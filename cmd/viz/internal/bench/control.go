package bench

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os/exec"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"bellmesh/control"
	"bellmesh/control/adaptive"
	"bellmesh/sim"
)

// measureLaunch times `viz list`, and adds that to the time until a round's controller first reaches
// a goal or exits with a positive signed return.
func measureLaunch(s *session) error {
	launchTime, err := measureMinDuration(10, func() error { return exec.CommandContext(s.ctx, s.Program, "list").Run() })
	if err != nil {
		return err
	}
	s.writeRow("viz list", formatMilliseconds(launchTime))
	for _, name := range benchmarkProblems {
		ctx, cancel := context.WithCancel(s.ctx)
		startTime := time.Now()
		result := "never"
		_, err := (&session{ctx: ctx}).solve(name, control.Options{Publish: func(solution *control.Solution) {
			m := solution.Model
			run, err := solution.Simulate(ctx, m.Starts[0], control.RunOptions{Preview: true, Evaluation: control.EvaluateMesh})
			if err == nil && (run.Outcome == sim.Goal || run.Outcome == sim.Exited && m.Sense.Sign()*run.Return > 0) {
				result = fmt.Sprintf("%s\tround %d", formatMilliseconds(launchTime+time.Since(startTime)), solution.Status.Rounds)
				cancel()
			}
		}})
		cancel()
		if err != nil && (s.ctx.Err() != nil || !errors.Is(err, context.Canceled)) {
			return err
		}
		s.writeRow("first win, "+name, result)
	}
	return nil
}

// simulateStarts simulates from a Kronecker sequence of starts in the usual box, and passes each run and its duration to visit.
func (s *session) simulateStarts(solution *control.Solution, o control.RunOptions, visit func(*sim.Run, time.Duration)) error {
	starts := sim.SampleKronecker(solution.Model.UsualBox(), max(3, int(50*min(s.Scale, 1))))
	for k := range starts.Len() {
		startTime := time.Now()
		run, err := solution.Simulate(s.ctx, starts.Point(k, nil), o)
		if err != nil {
			return err
		}
		visit(run, time.Since(startTime))
	}
	return nil
}

func measureRuns(s *session) error {
	s.writeRow("problem", "vertices", "full, median", "90th percentile", "preview, median", "90th percentile")
	for i, name := range benchmarkProblems {
		vertices := 100_000
		if i < 2 {
			vertices = 20_000
		}
		solution, err := s.solve(name, control.Options{Vertices: s.scaleSize(vertices)})
		if err != nil {
			return err
		}
		cells := []string{name, humanize.Comma(int64(s.scaleSize(vertices)))}
		for _, preview := range []bool{false, true} {
			var times []time.Duration
			if err := s.simulateStarts(solution, control.RunOptions{Preview: preview, Evaluation: control.EvaluateMesh}, func(_ *sim.Run, d time.Duration) { times = append(times, d) }); err != nil {
				return err
			}
			cells = append(cells, formatQuantile(times, 0.5), formatQuantile(times, 0.9))
		}
		s.writeRow(cells...)
	}
	return nil
}

func measurePredictionError(s *session) error {
	s.writeRow("vertices", "median gap over the return")
	defaultVertices := adaptive.DefaultVertices(newCartPoleModel())
	for _, vertices := range []int{defaultVertices / 16, defaultVertices / 4, defaultVertices, defaultVertices * 4} {
		solution, err := s.solve("cart-pole", control.Options{Vertices: s.scaleSize(vertices)})
		if err != nil {
			return err
		}
		var relativeErrors []float64
		err = s.simulateStarts(solution, control.RunOptions{Evaluation: control.EvaluateMesh}, func(r *sim.Run, _ time.Duration) {
			relativeErrors = append(relativeErrors, math.Abs(r.Predicted/r.Return-1))
		})
		if err != nil {
			return err
		}
		slices.Sort(relativeErrors)
		s.writeRow(humanize.Comma(int64(s.scaleSize(vertices))), fmt.Sprintf("%.1f%%", 100*relativeErrors[len(relativeErrors)/2]))
	}
	return nil
}
