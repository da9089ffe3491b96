package figure

import (
	"bytes"
	"context"
	"io"
	"slices"
)

// runCancellable returns the result of work, or ctx's error as soon as ctx is cancelled.
// The rasterisers and encoders take no context and can run for many seconds, so work has its own
// goroutine, which after cancellation runs on to its next check of ctx. It must modify nothing shared.
func runCancellable[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var value, zero T
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		value, err = work()
	}()
	select {
	case <-done:
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return zero, ctx.Err()
	}
	return value, err
}

// writeBlockSize is the maximum number of bytes written between two checks for cancellation.
const writeBlockSize = 64 << 10

// writeCancellable runs encode by [runCancellable] and copies its output to w.
// It buffers the output, so that an abandoned encode never writes to w.
func writeCancellable(ctx context.Context, w io.Writer, encode func(io.Writer) error) error {
	file, err := runCancellable(ctx, func() ([]byte, error) {
		var buffer bytes.Buffer
		err := encode(&buffer)
		return buffer.Bytes(), err
	})
	if err != nil {
		return err
	}
	for block := range slices.Chunk(file, writeBlockSize) {
		if _, err := w.Write(block); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}
