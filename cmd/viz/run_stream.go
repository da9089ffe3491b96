package main

import (
	"context"
	"fmt"
	"io"
	"math"

	"bellmesh/control"
	"bellmesh/control/export"
	"bellmesh/internal/par"
	"bellmesh/sim"
)

const (
	maxBatchRunsPerWorker = 1024
	maxBatchRows          = 1 << 18 // total trace rows of the runs in one batch
	maxListedStarts       = 10
)

// runStream simulates repeatCount runs from each start in batches, so that memory does not grow with their number.
type runStream struct {
	solution    *control.Solution
	options     control.RunOptions
	starts      [][]float64
	repeatCount int
	progress    *progressBar // nil without a terminal
	warnings    io.Writer

	runCount     int // of the runs that were consumed; the next one's noise depends on it
	moments      [maxListedStarts]returnMoments
	filterTotals filterTotals
}

// writeOutcomes simulates the runs, and writes their outcomes to w and their rows to trace, which may be nil.
func (s *runStream) writeOutcomes(ctx context.Context, w io.Writer, trace *export.RunWriter) error {
	outcomes := export.NewOutcomeWriter(w, s.solution.Model)
	return s.simulate(ctx, func(runs []*sim.Run) error {
		if err := outcomes.WriteRuns(runs); err != nil || trace == nil {
			return err
		}
		return trace.WriteRuns(runs)
	})
}

// errorDeferringWriter stores its writer's first error in *err, and discards all later output.
type errorDeferringWriter struct {
	writer io.Writer
	err    *error
}

func (w errorDeferringWriter) Write(b []byte) (int, error) {
	if *w.err == nil {
		_, *w.err = w.writer.Write(b)
	}
	return len(b), nil
}

// simulate passes the runs to consume in order. Batches double in size, so that the first rows appear immediately.
func (s *runStream) simulate(ctx context.Context, consume func([]*sim.Run) error) error {
	defer s.progress.finish()
	if s.options.Filter != nil {
		warnOfUnsafeStarts(s.solution, s.options.Filter, s.starts, s.warnings)
	}
	total := len(s.starts) * s.repeatCount
	workers := par.ResolveWorkerCount(s.options.Workers)
	maxBatchSize := maxBatchRunsPerWorker * workers
	if !s.options.EndpointsOnly {
		maxBatchSize = min(maxBatchSize, max(workers, maxBatchRows/s.solution.Model.MaxPeriods()))
	}
	for from, batchSize := 0, 16*workers; from < total; batchSize *= 2 {
		batchSize = min(batchSize, maxBatchSize, total-from)
		starts := make([][]float64, batchSize)
		for k := range starts {
			starts[k] = s.starts[(from+k)/s.repeatCount]
		}
		options := s.options
		options.Path = uint64(s.runCount)
		runs, err := s.solution.SimulateAll(ctx, starts, options)
		if err != nil {
			return err
		}
		for k, run := range runs {
			s.filterTotals.addRun(run, s.solution.Model.Period)
			if start := (from + k) / s.repeatCount; start < maxListedStarts {
				s.moments[start].add(run)
			}
		}
		s.progress.erase() // the rows may go to the same terminal
		if err := consume(runs); err != nil {
			return err
		}
		from += batchSize
		s.runCount += batchSize
		s.progress.setFraction(float64(from) / float64(total))
	}
	return nil
}

// printMeans compares the returns of noisy runs with the value, which is their expectation against the worst opponent.
func (s *runStream) printMeans(w io.Writer) {
	if s.repeatCount == 1 {
		fmt.Fprintln(w, "viz: each return is that of one sample path, and the prediction is their mean; see --repeat")
		return
	}
	for k, start := range s.starts[:min(len(s.starts), maxListedStarts)] {
		mean, standardError := s.moments[k].computeMean()
		fmt.Fprintf(w, "viz: from %.4g the mean return is %.5g ± %.2g, and the prediction %.5g\n", start, mean, standardError, s.moments[k].predicted)
	}
}

// returnMoments accumulates the returns from one start by Welford's algorithm.
type returnMoments struct {
	count, mean, sumOfSquares float64
	infinite                  float64 // the return of any infeasible run, else 0
	predicted                 float64
}

func (m *returnMoments) add(run *sim.Run) {
	m.predicted = run.Predicted
	if math.IsInf(run.Return, 0) {
		m.infinite = run.Return
		return
	}
	m.count++
	deviation := run.Return - m.mean
	m.mean += deviation / m.count
	m.sumOfSquares += deviation * (run.Return - m.mean)
}

func (m *returnMoments) computeMean() (mean, standardError float64) {
	if m.infinite != 0 {
		return m.infinite, 0
	}
	return m.mean, math.Sqrt(m.sumOfSquares / (m.count - 1) / m.count)
}
