// Package par runs loops in parallel.
package par

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

// ResolveWorkerCount returns requested if it is positive, and GOMAXPROCS otherwise.
func ResolveWorkerCount(requested int) int {
	if requested <= 0 {
		return runtime.GOMAXPROCS(0)
	}
	return requested
}

// For calls body for each i from 0 to n−1. Calls with the same worker, which is less than
// ResolveWorkerCount(workers), never overlap. Once ctx is cancelled it starts no more, and returns ctx's error.
func For(ctx context.Context, workers, n int, body func(worker, i int)) error {
	var next atomic.Int64
	runWorker := func(worker int) {
		for i := int(next.Add(1)) - 1; i < n && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
			body(worker, i)
		}
	}
	var group sync.WaitGroup
	for worker := 1; worker < min(ResolveWorkerCount(workers), n); worker++ {
		group.Go(func() { runWorker(worker) })
	}
	runWorker(0)
	group.Wait()
	return ctx.Err()
}

// TryFor is [For] with a body that can fail. It returns the error with the lowest i,
// which does not depend on the number of workers, and skips the calls after it.
func TryFor(ctx context.Context, workers, n int, body func(worker, i int) error) error {
	var (
		lock       sync.Mutex
		firstError error
		firstIndex atomic.Int64
	)
	firstIndex.Store(int64(n))
	err := For(ctx, workers, n, func(worker, i int) {
		if int64(i) > firstIndex.Load() {
			return
		}
		if err := body(worker, i); err != nil {
			lock.Lock()
			defer lock.Unlock()
			if int64(i) < firstIndex.Load() {
				firstIndex.Store(int64(i))
				firstError = err
			}
		}
	})
	if err != nil {
		return err
	}
	return firstError
}

// Run is [TryFor] over a few different tasks.
func Run(ctx context.Context, workers int, tasks ...func() error) error {
	return TryFor(ctx, workers, len(tasks), func(_, i int) error { return tasks[i]() })
}

// ForChunks is [TryFor] over consecutive ranges of at most size items.
func ForChunks(ctx context.Context, workers, n, size int, body func(worker, from, to int) error) error {
	return TryFor(ctx, workers, (n+size-1)/size, func(worker, i int) error {
		return body(worker, i*size, min(n, (i+1)*size))
	})
}
