package par

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"
)

func TestChunksCoverEachItemOnce(t *testing.T) {
	for _, workers := range []int{0, 1, 7} {
		visits := make([]int, 1000)
		err := ForChunks(t.Context(), workers, len(visits), 33, func(worker, from, to int) error {
			for i := from; i < to && worker < ResolveWorkerCount(workers); i++ {
				visits[i]++
			}
			return nil
		})
		if err != nil || slices.Min(visits) != 1 || slices.Max(visits) != 1 {
			t.Errorf("%d workers: %v, %v", workers, visits, err)
		}
	}
}

func TestTryForReturnsLowestIndexError(t *testing.T) {
	err := TryFor(t.Context(), 8, 1000, func(_, i int) error {
		if i >= 500 {
			return fmt.Errorf("item %d", i)
		}
		return nil
	})
	if err == nil || err.Error() != "item 500" {
		t.Errorf("got %v", err)
	}
}

func TestMemoizeCachesOnlySuccess(t *testing.T) {
	calls := 0
	get := Memoize(func(context.Context) (int, error) {
		calls++
		if calls == 1 {
			return 0, errors.New("not yet")
		}
		return calls, nil
	})
	if _, err := get(t.Context()); err == nil {
		t.Error("the first call returned no error")
	}
	for range 2 {
		if n, err := get(t.Context()); n != 2 || err != nil {
			t.Errorf("got %d, %v", n, err)
		}
	}
}

func TestPoolFinishesEachLoopBeforeNext(t *testing.T) {
	pool := NewPool(4)
	defer pool.Close()
	visits := make([]int, 50)
	for round := 1; round <= 200; round++ {
		if err := pool.For(t.Context(), len(visits), func(_, i int) { visits[i]++ }); err != nil || slices.Min(visits) != round || slices.Max(visits) != round {
			t.Fatalf("round %d: %v, %v", round, visits, err)
		}
	}
}

func TestPoolDefaultsToAllCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	pool := NewPool(0)
	defer pool.Close()
	rendezvous := make(chan struct{})
	_ = pool.For(t.Context(), 2, func(_, _ int) { // it fails only if cancelled
		select {
		case rendezvous <- struct{}{}:
		case <-rendezvous:
		case <-time.After(10 * time.Second):
			t.Error("no second worker started before the timeout")
		}
	})
}
