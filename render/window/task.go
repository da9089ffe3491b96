package window

import (
	"context"
	"runtime"
	"sync"

	"bellmesh/internal/par"
)

// taskGroup is the context and wait group of the background goroutines, which the game loop must not block on.
type taskGroup struct {
	ctx     context.Context
	running *sync.WaitGroup
}

// task runs at most one background computation at a time. Only the game loop calls its methods.
//
// Continuous input, such as a drag, must not restart a busy task, or no result would arrive. Let the task finish,
// then start it on the latest input.
type task[T any] struct {
	cancel context.CancelFunc
	result chan taskResult[T] // nil while idle
}

type taskResult[T any] struct {
	value T
	err   error
}

// start runs work in the background, and cancels any previous work.
func (t *task[T]) start(group taskGroup, work func(context.Context) (T, error)) {
	t.cancelWork()
	ctx, cancel := context.WithCancel(group.ctx)
	result := make(chan taskResult[T], 1)
	t.cancel, t.result = cancel, result
	group.running.Go(func() {
		value, err := work(ctx)
		result <- taskResult[T]{value, err}
	})
}

// cancelWork cancels the running work and discards its result.
func (t *task[T]) cancelWork() {
	if t.isBusy() {
		t.cancel()
		t.result = nil
	}
}

func (t *task[T]) isBusy() bool { return t.result != nil }

// pollResult returns the result, once, if the work has finished.
func (t *task[T]) pollResult() (result taskResult[T], finished bool) {
	select {
	case result = <-t.result:
		t.cancelWork()
		return result, true
	default:
		return result, false
	}
}

// reserveThreads raises GOMAXPROCS above the solver's worker count, so that the game loop and slice rendering do
// not queue behind the solver. It returns a function that restores GOMAXPROCS.
func reserveThreads(c *Config) (restore func()) {
	c.Options.Workers = par.ResolveWorkerCount(c.Options.Workers)
	cores := runtime.GOMAXPROCS(0)
	runtime.GOMAXPROCS(cores + 2)
	return func() { runtime.GOMAXPROCS(cores) }
}
