//go:build linux || darwin

package window

import (
	"time"

	"golang.org/x/sys/unix"
)

// readThreadTime returns the CPU time of the calling thread.
func readThreadTime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now) // this clock always exists
	return time.Duration(now.Nano())
}
