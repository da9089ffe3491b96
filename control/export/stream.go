package export

import (
	"context"
	"io"

	"bellmesh/internal/par"
)

// blockSize is the number of items that a worker encodes at a time.
const blockSize = 4096

// encoder appends the bytes of a range of items. It is safe to call concurrently.
type encoder func(b []byte, from, to int) []byte

// writeBlocks encodes n items on several threads and writes them in order, holding one block per thread.
func writeBlocks(ctx context.Context, w io.Writer, workers, n int, encode encoder) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	buffers := make([][]byte, par.ResolveWorkerCount(workers))
	ready := make([]chan struct{}, n/blockSize+2) // each is closed once the blocks before it are written
	for i := range ready {
		ready[i] = make(chan struct{})
	}
	close(ready[0])
	_ = par.ForChunks(ctx, workers, n, blockSize, func(worker, from, to int) error { // every failure cancels ctx
		buffers[worker] = encode(buffers[worker][:0], from, to)
		select {
		case <-ctx.Done():
		case <-ready[from/blockSize]:
			if _, err := w.Write(buffers[worker]); err != nil {
				cancel(err)
			} else {
				close(ready[from/blockSize+1])
			}
		}
		return nil
	})
	return context.Cause(ctx)
}
