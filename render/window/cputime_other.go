//go:build !linux && !darwin

package window

import "time"

// readThreadTime falls back to wall-clock time, which includes the time spent waiting for a core.
func readThreadTime() time.Duration { return time.Duration(time.Now().UnixNano()) }
