package control

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"bellmesh/sim"
)

// Runner solves in the background and holds the latest solution.
// Its methods are safe to call concurrently, and only Close blocks.
type Runner struct {
	latest atomic.Pointer[Solution]
	cancel context.CancelFunc
	done   chan struct{}
	paused atomic.Bool
	resume chan struct{} // lets one round pass a pause
	err    error         // written before done is closed

	refocus chan struct{} // holds a call of Refocus until the solver next rests
	mutex   sync.Mutex    // guards the fields below, and makes sending to refocus and changing isIdle one step
	isIdle  bool
	rounds  []*Solution // published since the last TakeRounds; empty unless the pacing keeps them
}

// Pacing says how a [Runner] hands out rounds. Waiting does not count as solving time.
type Pacing struct {
	// Interval is the least time between two rounds, so that a person can watch the quick early ones.
	Interval time.Duration
	// Paused makes it wait after the first round; see [Runner.Pause].
	Paused bool
	// Follow keeps the solver waiting for [Runner.Refocus] after its last round, if it can move
	// its vertices. Done is then not closed before Close or a failure; see [Runner.Resting].
	Follow bool
	// KeepsRounds holds every round until [Runner.TakeRounds].
	KeepsRounds bool
}

// Start begins solving.
func Start(solve Solver, model *sim.Model, options Options, pacing Pacing) *Runner {
	ctx, cancel := context.WithCancel(context.Background())
	r := &Runner{cancel: cancel, done: make(chan struct{}), resume: make(chan struct{}, 1), refocus: make(chan struct{}, 1)}
	if pacing.Follow {
		options.Rest = r.waitForFocus
	}
	r.paused.Store(pacing.Paused)
	storeRound := func(s *Solution) {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		if r.latest.Swap(s) != s && pacing.KeepsRounds {
			r.rounds = append(r.rounds, s)
		}
	}
	var due time.Time
	options.Publish = func(s *Solution) {
		select {
		case <-time.After(time.Until(due)):
		case <-ctx.Done():
		}
		storeRound(s)
		due = time.Now().Add(pacing.Interval)
		if r.paused.Load() && s.Status.Stopped == "" {
			select {
			case <-r.resume:
			case <-ctx.Done():
			}
		}
	}
	go func() {
		defer close(r.done)
		final, err := solve(ctx, model, options)
		if final != nil {
			storeRound(final)
		}
		if ctx.Err() == nil {
			r.err = err
		}
	}()
	return r
}

// Latest returns the newest solution, or nil before the first.
func (r *Runner) Latest() *Solution { return r.latest.Load() }

// TakeRounds returns the solutions since its last call, oldest first, so that a slow caller misses none. See [Pacing].
func (r *Runner) TakeRounds() (rounds []*Solution) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	rounds, r.rounds = r.rounds, nil
	return rounds
}

// Pause makes the solver wait after each round that it publishes, or lets it go on.
func (r *Runner) Pause(paused bool) {
	r.paused.Store(paused)
	if !paused {
		r.Step()
		return
	}
	select {
	case <-r.resume:
	default:
	}
}

// Step lets a paused solver do one more round.
func (r *Runner) Step() { sendToken(r.resume) }

// sendToken leaves a token in a channel that holds one.
func sendToken(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Refocus tells a solver that follows (see [Pacing]) that the focus has changed.
// Calls made while it works are coalesced into one, which it handles when it has finished.
func (r *Runner) Refocus() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.isIdle = false
	sendToken(r.refocus)
}

// Resting reports that the solver has returned or waits for Refocus, so that Latest is final until then.
func (r *Runner) Resting() bool {
	select {
	case <-r.done:
		return true
	default:
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.isIdle
}

// waitForFocus is the solver's [Options.Rest].
func (r *Runner) waitForFocus(ctx context.Context) bool {
	r.mutex.Lock()
	r.isIdle = len(r.refocus) == 0
	r.mutex.Unlock()
	select {
	case <-r.refocus:
		return true
	case <-ctx.Done():
		return false
	}
}

// Done is closed when the solver has returned.
func (r *Runner) Done() <-chan struct{} { return r.done }

// Err returns the solver's failure, if it has failed.
func (r *Runner) Err() error {
	select {
	case <-r.done:
		return r.err
	default:
		return nil
	}
}

// Close stops the solver and waits for it, which takes at most 100 ms.
func (r *Runner) Close() {
	r.cancel()
	<-r.done
}
