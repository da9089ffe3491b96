// Package atomicfile writes output files so that no data is lost: a crash or a full disk leaves the
// earlier file whole, and an output never replaces an input.
package atomicfile

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/natefinch/atomic"
)

// File is an output that was writable when it was prepared.
type File struct {
	// Precondition, if set, is called when the content is on disk, directly before the rename. Its error cancels the write.
	Precondition func() error

	path   string    // as the user gave it
	stream io.Writer // if set, it receives the content directly
}

// Prepare checks that path can be written, so that long work is not lost to a typing error.
func Prepare(path string) (*File, error) {
	target, err := resolveDestination(path)
	if err == nil && target.isReplaceable() {
		var temporary *os.File
		if temporary, err = target.createTemporary(); err == nil {
			err = errors.Join(temporary.Close(), os.Remove(temporary.Name()))
		}
	}
	if err != nil {
		return nil, wrapError(path, err)
	}
	return &File{path: path}, nil
}

// Write makes the file hold what produce writes, or leaves it unchanged. A symbolic link is followed
// and an existing file keeps its permissions. A device, a pipe or an open descriptor is written directly.
// Writes fail once ctx is cancelled.
//
// If the destination can no longer be replaced, the content is kept under a name that the error gives.
func (f *File) Write(ctx context.Context, produce func(io.Writer) error) error {
	if f.stream != nil {
		return writeBuffered(ctx, f.stream, produce)
	}
	target, failure := resolveDestination(f.path)
	if failure == nil && !target.isReplaceable() {
		if f.Precondition != nil {
			return fmt.Errorf("cannot write %s: not a regular file", f.path)
		}
		stream, err := os.OpenFile(target.path, os.O_WRONLY|os.O_APPEND, 0)
		if err == nil {
			err = errors.Join(writeBuffered(ctx, stream, produce), stream.Close())
		}
		return wrapError(f.path, err)
	}
	var temporary *os.File
	if failure == nil {
		temporary, failure = target.createTemporary()
	}
	if failure != nil {
		var err error
		if temporary, err = os.CreateTemp("", "*.part"); err != nil {
			return wrapError(f.path, failure)
		}
	}
	err := writeBuffered(ctx, temporary, produce)
	if err == nil {
		err = temporary.Sync()
	}
	if err = errors.Join(err, temporary.Close()); err == nil && f.Precondition != nil {
		err = f.Precondition()
	}
	if err != nil {
		os.Remove(temporary.Name())
		return wrapError(f.path, err)
	}
	if failure == nil {
		failure = atomic.ReplaceFile(temporary.Name(), target.path)
	}
	if failure != nil {
		return fmt.Errorf("%w; the result is in %s", wrapError(f.path, failure), keepTemporary(temporary.Name(), filepath.Ext(f.path)))
	}
	return nil
}

// keepTemporary gives a complete temporary file a visible name with the extension of its format, and returns its path.
func keepTemporary(path, extension string) string {
	recovered := filepath.Join(filepath.Dir(path), "recovered-"+rand.Text()[:10]+extension)
	if os.Rename(path, recovered) != nil {
		return path
	}
	return recovered
}

func writeBuffered(ctx context.Context, w io.Writer, produce func(io.Writer) error) error {
	buffer := bufio.NewWriterSize(contextWriter{ctx, w}, 1<<16)
	if err := produce(buffer); err != nil {
		return err
	}
	return buffer.Flush()
}

// contextWriter fails once its context is cancelled.
type contextWriter struct {
	ctx context.Context
	w   io.Writer
}

func (c contextWriter) Write(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.w.Write(p)
}

// wrapError names the user's path in a file system error, in place of the temporary one.
func wrapError(path string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot write %s: %w", path, cause.Err)
	}
	if cause, ok := errors.AsType[*os.LinkError](err); ok {
		return fmt.Errorf("cannot write %s: %w", path, cause.Err)
	}
	return err
}
