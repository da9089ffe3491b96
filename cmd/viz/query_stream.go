package main

import (
	"context"
	"errors"
	"io"
	"os"

	"bellmesh/control"
	"bellmesh/control/export"
	"bellmesh/sim"
	"bellmesh/sim/statecsv"
)

// stateHandler answers one state of a stream. Its error ends the stream.
type stateHandler func(state []float64, answers *export.AnswerWriter) error

// serveStates writes the header, and then answers the initial states and each line of standard input until that ends.
func serveStates(ctx context.Context, w io.Writer, m *sim.Model, columns []string, initialStates [][]float64, handle stateHandler) error {
	answers, err := export.NewAnswerWriter(w, m, columns)
	for k := 0; k < len(initialStates) && err == nil; k++ {
		err = handle(initialStates[k], answers)
	}
	stream := statecsv.NewStream(cancellableReader{ctx, os.Stdin}, m)
	for err == nil {
		var state []float64
		if state, err = stream.ReadState(); err == nil {
			err = handle(state, answers)
		} else if _, isLineError := errors.AsType[*statecsv.LineError](err); isLineError {
			err = answers.WriteAnswer(nil, err)
		}
	}
	if err == io.EOF {
		return nil
	}
	return err
}

// cancellableReader abandons a blocked read once ctx is cancelled. The buffer of that read must not be used again.
type cancellableReader struct {
	ctx    context.Context
	reader io.Reader
}

func (r cancellableReader) Read(buffer []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	var count int
	done := make(chan error, 1)
	go func() {
		var err error
		count, err = r.reader.Read(buffer)
		done <- err
	}()
	select {
	case err := <-done:
		return count, err
	case <-r.ctx.Done():
		return 0, r.ctx.Err()
	}
}

// serveQueries answers each state of standard input with its row of a query.
func serveQueries(ctx context.Context, w io.Writer, s *control.Solution, o control.QueryOptions, initialStates [][]float64) error {
	querier, err := s.NewQuerier(ctx, o)
	if err != nil {
		return err
	}
	return serveStates(ctx, w, s.Model, export.ListQueryColumns(s.Model), initialStates, func(state []float64, answers *export.AnswerWriter) error {
		x := sim.BatchOf(state)
		result, err := querier.Query(ctx, x)
		if err != nil {
			return err
		}
		return answers.WriteAnswer(export.AppendQueryRow(nil, s.Model, x, result, 0), result.PolicyError)
	})
}

// serve is [runStream.writeOutcomes] for the stream's starts and then those of standard input. A run that fails gets an error row.
func (s *runStream) serve(ctx context.Context, w io.Writer, trace *export.RunWriter) error {
	m := s.solution.Model
	s.progress.finish()
	s.progress = nil
	return serveStates(ctx, w, m, export.ListOutcomeColumns(m), s.starts, func(start []float64, answers *export.AnswerWriter) error {
		s.starts = [][]float64{start}
		var outputErr error
		err := s.simulate(ctx, func(runs []*sim.Run) error {
			if trace != nil {
				outputErr = trace.WriteRuns(runs)
			}
			for k := 0; k < len(runs) && outputErr == nil; k++ {
				outputErr = answers.WriteAnswer(export.AppendOutcomeRow(nil, m, s.runCount+k+1, runs[k]), nil)
			}
			return outputErr
		})
		if err == nil || outputErr != nil || ctx.Err() != nil {
			return err
		}
		return answers.WriteAnswer(nil, err)
	})
}
