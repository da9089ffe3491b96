package document

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
)

const (
	maxRecentCount = 8
	// recentLockTimeout bounds the wait for a process that was suspended while it updated the list.
	recentLockTimeout = 2 * time.Second
)

// recentList is the content of recent.json.
type recentList struct {
	Version int      `json:"version"`
	Paths   []string `json:"paths"` // the newest first
}

// UpdateRecent moves each of paths in turn to the front of the list of recent files in directory, and returns the list.
// With no paths, it only reads. A damaged list is kept under another name, which the error gives.
func UpdateRecent(directory string, paths ...string) ([]string, error) {
	path := filepath.Join(directory, "recent.json")
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) && len(paths) == 0 {
		return nil, nil
	}
	if err := os.MkdirAll(directory, 0o700); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), recentLockTimeout)
	defer cancel()
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, err
	}
	defer lock.Unlock()

	list := recentList{Version: formatVersion}
	if data, err := readRegularFile(path, maxFileSize); err == nil {
		if err := decodeVersioned(data, &list); err != nil {
			return nil, quarantineFile(path, err)
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, added := range paths {
		list.Paths = slices.Insert(slices.DeleteFunc(list.Paths, func(p string) bool { return IsSameFile(p, added) }), 0, added)
	}
	list.Paths = list.Paths[:min(len(list.Paths), maxRecentCount)]
	if len(paths) == 0 {
		return list.Paths, nil
	}
	data, _ := json.MarshalIndent(list, "", "  ") // it has only strings and an integer
	return list.Paths, writeAtomically(path, append(data, '\n'), nil)
}
