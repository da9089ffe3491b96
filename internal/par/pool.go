package par

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

// Pool is [For] for a sequence of short loops, where waking a thread would take as long as its work.
// Its workers spin until the next loop, so it must be closed promptly after the last.
type Pool struct {
	loop    atomic.Pointer[loop]
	workers sync.WaitGroup
}

type loop struct {
	n          int64
	body       func(worker, i int)
	next, done atomic.Int64
}

// stopSignal is the sentinel loop that terminates a pool's workers.
var stopSignal = new(loop)

func (l *loop) runIterations(worker int) {
	for i := l.next.Add(1) - 1; i < l.n; i = l.next.Add(1) - 1 {
		l.body(worker, int(i))
		l.done.Add(1)
	}
}

// spinUntil polls until isReady returns true. It yields rarely, because yielding also costs a wake-up.
func spinUntil(isReady func() bool) {
	for polls := 1; !isReady(); polls++ {
		if polls%(1<<17) == 0 {
			runtime.Gosched()
		}
	}
}

// NewPool returns a pool of at most ResolveWorkerCount(workers) workers, including the caller of [Pool.For].
func NewPool(workers int) *Pool {
	p := &Pool{}
	for worker := 1; worker < min(ResolveWorkerCount(workers), runtime.GOMAXPROCS(0)); worker++ {
		p.workers.Go(func() {
			var l *loop
			for {
				spinUntil(func() bool { return p.loop.Load() != l })
				l = p.loop.Load()
				if l == stopSignal {
					return
				}
				l.runIterations(worker)
			}
		})
	}
	return p
}

// For is the function [For] on the pool's workers. Calls must not overlap.
func (p *Pool) For(ctx context.Context, n int, body func(worker, i int)) error {
	l := &loop{n: int64(n), body: func(worker, i int) {
		if ctx.Err() == nil {
			body(worker, i)
		}
	}}
	p.loop.Store(l)
	l.runIterations(0)
	spinUntil(func() bool { return l.done.Load() == l.n })
	return ctx.Err()
}

// Close terminates the pool's workers.
func (p *Pool) Close() {
	p.loop.Store(stopSignal)
	p.workers.Wait()
}
