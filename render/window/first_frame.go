package window

import (
	"time"

	"bellmesh/render"
)

const (
	// preparationInterval is the time between the ticks that precede the game loop.
	preparationInterval = 2 * time.Millisecond
	// firstFrameTimeout is the longest time for which an open window delays its first frame for the plot and the run.
	// Ebitengine on X11 takes at least that long to begin a second frame.
	firstFrameTimeout = 100 * time.Millisecond
)

// hasFirstPicture reports whether the plot and the selected run are ready, or there are none to wait for.
func (a *app) hasFirstPicture() bool {
	s := a.session
	return a.isPlaceholder || s.solveErr != nil || s.renderer.current != nil && s.player.selectedTrack().run != nil
}

// deferWork suspends what the first picture does not need, until resume is called: the solver's later rounds, the
// full searches and the plot's full resolution. They would compete with the first frame for the processors.
func (s *session) deferWork() (resume func()) {
	s.player.isDeferringWork = true
	runner := s.runner
	if runner != nil {
		runner.Pause(true)
	}
	return func() {
		s.player.isDeferringWork = false
		if runner != nil {
			runner.Pause(s.paused)
		}
	}
}

// prepareFirstFrame ticks the app on another goroutine while the system opens the window, so that the first frame has
// the plot and the runs. No playback time passes. preload receives each changed drawing up to the first picture.
//
// The caller must not use the app until it has called finish, which waits at most timeout for the first picture.
func (a *app) prepareFirstFrame(in input, preload func(*render.Drawing)) (finish func(timeout time.Duration)) {
	ready, stop, done := make(chan struct{}), make(chan struct{}), make(chan struct{})
	ticker := time.NewTicker(preparationInterval)
	waitForTick := func() bool {
		select {
		case <-ticker.C:
			return true
		case <-stop:
			return false
		}
	}
	go func() {
		defer close(done)
		defer ticker.Stop()
		for isRunning := true; isRunning; isRunning = !a.hasFirstPicture() && waitForTick() {
			if a.update(in) {
				preload(a.buildDrawing())
			}
		}
		close(ready)
		for a.session.player.simulation.isBusy() && waitForTick() { // the other starts use the time that is left
			a.update(in)
		}
	}()
	return func(timeout time.Duration) {
		select {
		case <-ready:
		case <-time.After(timeout):
		}
		close(stop)
		<-done
	}
}
