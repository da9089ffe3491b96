package document

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// pollInterval is the time between two reads of a watched file.
const pollInterval = 100 * time.Millisecond

// Observation is the result of one read of a file.
type Observation struct {
	Content Content
	Err     error

	modified int64 // in Unix nanoseconds; reveals a save that keeps the text
}

func observeFile(path string) (o Observation) {
	if info, err := os.Stat(path); err == nil {
		o.modified = info.ModTime().UnixNano()
	}
	o.Content, o.Err = Read(path)
	return o
}

func (o Observation) equal(other Observation) bool {
	return o.Content.Digest == other.Content.Digest && o.modified == other.modified && fmt.Sprint(o.Err) == fmt.Sprint(other.Err)
}

// LastObservation returns what the document knows of its file.
func (d *Document) LastObservation() Observation {
	switch {
	case d.ReadErr != nil:
		return Observation{Err: d.ReadErr}
	case d.Conflict != nil:
		return Observation{Content: *d.Conflict}
	}
	return Observation{Content: d.base}
}

// Watch sends an observation each time that the file at path changes from the last, until ctx ends. An observation
// that precedes a save is outdated by it, so end the watch before saving, and begin another afterwards.
//
// It polls, because file system notifications follow an inode, and are lost when any link or directory in path is replaced.
func Watch(ctx context.Context, path string, last Observation, observations chan<- Observation) {
	previous := observeFile(path)
	last.modified = previous.modified
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pollInterval):
		}
		// Editors save in several steps, so a change counts once two consecutive reads agree.
		current := observeFile(path)
		if current.equal(previous) && !current.equal(last) {
			last = current
			select {
			case observations <- current:
			case <-ctx.Done():
			}
		}
		previous = current
	}
}

// MakeAbsolute returns a path that stays valid if the working directory changes, or is deleted and created again. It
// keeps "..", which filepath.Abs would resolve without following symbolic links.
func MakeAbsolute(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	absolute, err := filepath.Abs(path)
	if slices.Contains(strings.Split(filepath.ToSlash(path), "/"), "..") {
		absolute, err = os.Getwd()
		absolute += string(filepath.Separator) + path
	}
	if err != nil {
		return path
	}
	return absolute
}
