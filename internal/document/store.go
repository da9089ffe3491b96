package document

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	draftExtension = ".draft"
	maxDraftSize   = 4 * maxFileSize
)

// Store keeps one process's drafts in a directory that other processes may share. It is not safe to use concurrently.
//
// Each draft has a lock file, which its owner holds. The system releases the lock however the process ends, so a
// draft whose lock is free belongs to no running process.
type Store struct {
	directory string
	files     map[string]*draftFile // by the document's ID
}

// draftFile is a draft's file, whose lock is held. Its path is never used again once it is deleted, so a process that
// locks it too late finds nothing.
type draftFile struct {
	path    string
	lock    *flock.Flock
	written Draft
}

// NewStore returns a store in directory, which is created when something is written.
func NewStore(directory string) *Store {
	return &Store{filepath.Join(directory, "drafts"), map[string]*draftFile{}}
}

// lockDraftFile returns nil if another store holds the lock.
func lockDraftFile(path string) (*draftFile, error) {
	f := &draftFile{path: path, lock: flock.New(path + ".lock")}
	if isLocked, err := f.lock.TryLock(); !isLocked {
		return nil, err
	}
	return f, nil
}

// release gives up the lock. The lock file stays with its draft, since deleting it would let two processes lock different files.
func (f *draftFile) release() {
	f.lock.Unlock()
	if _, err := os.Lstat(f.path); errors.Is(err, fs.ErrNotExist) {
		os.Remove(f.lock.Path())
	}
}

// Restore takes over the drafts that no running process owns, and returns their documents, the most recently edited
// first. The error describes the drafts that could not be restored, none of which is destroyed.
func (s *Store) Restore() (documents []*Document, err error) {
	entries, err := os.ReadDir(s.directory)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	times := map[*Document]time.Time{}
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), draftExtension) {
			continue
		}
		d, restoreErr := s.restoreDraft(filepath.Join(s.directory, entry.Name()))
		err = errors.Join(err, restoreErr)
		if d == nil {
			continue
		}
		documents = append(documents, d)
		if info, err := entry.Info(); err == nil {
			times[d] = info.ModTime()
		}
	}
	slices.SortStableFunc(documents, func(a, b *Document) int { return times[b].Compare(times[a]) })
	return documents, err
}

// restoreDraft returns nil if the draft belongs to another store, or has just been deleted by it.
func (s *Store) restoreDraft(path string) (*Document, error) {
	f, err := lockDraftFile(path)
	if f == nil {
		return nil, err
	}
	data, err := readRegularFile(path, maxDraftSize)
	if err == nil {
		if f.written, err = decodeDraft(data); err != nil {
			err = quarantineFile(path, err)
		}
	}
	if err != nil {
		f.release()
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		return nil, err
	}
	f.written.documentID = rand.Text()
	s.files[f.written.documentID] = f
	return f.written.restore(), nil
}

// quarantineFile renames a file that failed to decode, so that it is neither overwritten nor reported again, and returns
// the error to report. A file of a newer version stays for that version.
func quarantineFile(path string, cause error) error {
	renamed := path + "." + rand.Text()[:8] + ".damaged"
	if errors.Is(cause, errNewerVersion) || os.Rename(path, renamed) != nil {
		return fmt.Errorf("cannot use %s: %w", path, cause)
	}
	return fmt.Errorf("a damaged file was kept as %s: %w", renamed, cause)
}

// Sync makes drafts the store's whole content: it writes those that have changed, and deletes the rest.
func (s *Store) Sync(drafts []Draft) (err error) {
	for _, d := range drafts {
		err = cmp.Or(err, s.writeDraft(d))
	}
	for id, f := range s.files {
		if slices.ContainsFunc(drafts, func(d Draft) bool { return d.documentID == id }) {
			continue
		}
		if removeErr := os.Remove(f.path); removeErr != nil && !errors.Is(removeErr, fs.ErrNotExist) {
			err = cmp.Or(err, removeErr)
			continue
		}
		f.release()
		delete(s.files, id)
	}
	return err
}

func (s *Store) writeDraft(d Draft) error {
	f := s.files[d.documentID]
	if f != nil && f.written == d {
		if _, err := os.Lstat(f.path); err == nil {
			return nil
		}
	}
	err := os.MkdirAll(s.directory, 0o700)
	if err != nil {
		return err
	}
	if f == nil {
		if f, err = lockDraftFile(filepath.Join(s.directory, rand.Text()+draftExtension)); f == nil {
			return cmp.Or(err, errors.New("the lock of a new draft is held by another process"))
		}
		s.files[d.documentID] = f
	}
	if err = writeAtomically(f.path, d.encode(), nil); err == nil {
		f.written = d
	}
	return err
}

// Close leaves the store's drafts to the next [Store.Restore], as the end of the process does.
func (s *Store) Close() {
	for _, f := range s.files {
		f.release()
	}
	clear(s.files)
}
