package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"bellmesh/control/sweep"
)

// sweepReport writes a sweep's rows, and its progress and failures to standard error.
type sweepReport struct {
	sweep                 *sweep.Sweep
	stderr                io.Writer
	rowCount, failedCount int
}

func (r *sweepReport) hasResults() bool { return r.failedCount < r.rowCount }

// writeRows solves the sweep, and passes each point to consume. Failed rows are an error only if there are no others.
func (r *sweepReport) writeRows(ctx context.Context, w io.Writer, consume func(*sweep.Point)) error {
	s := r.sweep
	rows, err := s.NewRowWriter(w)
	if err != nil {
		return err
	}
	bar := newProgressBar(r.stderr, s.Problem.Name)
	defer bar.finish()
	for point := range s.Solve(ctx) {
		bar.erase()
		consume(point)
		if err := rows.WritePoint(point); err != nil {
			return err
		}
		r.rowCount += len(s.States)
		number := r.rowCount / len(s.States)
		if bar == nil && point.Err == nil {
			fmt.Fprintf(r.stderr, "viz: %d/%d %s: %s\n", number, s.PointCount(), s.FormatPoint(point), point.Solution.FormatSize())
		}
		r.printMessages(point)
		bar.setFraction(float64(number) / float64(s.PointCount()))
	}
	bar.erase()
	if r.failedCount > 0 && !r.hasResults() {
		return cmp.Or(ctx.Err(), errors.New("every row of the sweep failed"))
	}
	if r.failedCount > 0 {
		fmt.Fprintf(r.stderr, "viz: %d of %d rows failed\n", r.failedCount, r.rowCount)
	}
	return ctx.Err()
}

// printMessages prints a point's failures and warnings, and counts its failed rows.
func (r *sweepReport) printMessages(point *sweep.Point) {
	printMessage := func(message any) { fmt.Fprintf(r.stderr, "viz: %s: %v\n", r.sweep.FormatPoint(point), message) }
	if point.Err != nil {
		r.failedCount += len(r.sweep.States)
		printMessage(point.Err)
		return
	}
	for _, a := range point.Answers {
		if a.Err != nil {
			r.failedCount++
			printMessage(a.Err)
		} else if a.Result.PolicyError != nil {
			printMessage(a.Result.PolicyError)
		}
	}
	for _, warning := range listWarnings(point.Solution, r.sweep.Options.Tolerance > 0 && !point.IsWarm) {
		printMessage(warning)
	}
}
