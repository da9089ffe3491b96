package figure

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"bellmesh/render"
)

// blockingContext simulates a long step: the first call of Err blocks until release is closed.
type blockingContext struct {
	context.Context
	called  atomic.Bool
	release chan struct{}
}

func (c *blockingContext) Err() error {
	if !c.called.Swap(true) {
		<-c.release
	}
	return c.Context.Err()
}

func TestCancellationDoesNotWaitForTheCurrentStep(t *testing.T) {
	s := solveCoarseCar(t)
	f := &Figure{Page: Page{Width: ColumnWidth, DPI: 50}, Panels: []Panel{newTestPanel(t, s, Map, "value", render.RunsOverlay)}}
	operations := map[string]func(context.Context, io.Writer) error{
		"rounds": func(ctx context.Context, w io.Writer) error { return WriteRounds(ctx, w, []*Figure{f, f}) },
		"panel": func(ctx context.Context, _ io.Writer) error {
			_, err := NewPanel(ctx, s, Request{Kind: Map, View: f.Panels[0].Map.View, Starts: s.Model.Starts})
			return err
		},
	}
	for _, format := range []Format{PNG, PDF, SVG, GIF} {
		operations[string(format[1:])] = func(ctx context.Context, w io.Writer) error { return f.Write(ctx, w, format) }
	}
	for name, operation := range operations {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				parent, cancel := context.WithCancel(t.Context())
				ctx := &blockingContext{Context: parent, release: make(chan struct{})}
				var output bytes.Buffer
				var err error
				go func() { err = operation(ctx, &output) }()
				synctest.Wait()
				cancel()
				synctest.Wait()
				if !errors.Is(err, context.Canceled) {
					t.Errorf("the error is %v while a step is blocked, expected %v", err, context.Canceled)
				}
				close(ctx.release)
				synctest.Wait()
				if output.Len() > 0 {
					t.Errorf("%d bytes were written after cancellation, expected 0", output.Len())
				}
			})
		})
	}
}

// cancellingWriter cancels a context on its first write.
type cancellingWriter struct {
	cancel    context.CancelFunc
	byteCount int
}

func (w *cancellingWriter) Write(p []byte) (int, error) {
	w.cancel()
	w.byteCount += len(p)
	return len(p), nil
}

func TestCancellationStopsTheOutput(t *testing.T) {
	f := newValueFigure(t, math.Hypot)
	if size := len(encodeFigure(t, f, PNG)); size <= writeBlockSize {
		t.Fatalf("the file has %d bytes, expected more than %d", size, writeBlockSize)
	}
	ctx, cancel := context.WithCancel(t.Context())
	w := &cancellingWriter{cancel: cancel}
	if err := f.Write(ctx, w, PNG); !errors.Is(err, context.Canceled) || w.byteCount != writeBlockSize {
		t.Errorf("Write returned %v after %d bytes, expected %v after %d", err, w.byteCount, context.Canceled, writeBlockSize)
	}
}
