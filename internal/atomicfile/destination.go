package atomicfile

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// maxLinks bounds a chain of symbolic links, as operating systems do.
const maxLinks = 40

// destination is what an output path refers to.
type destination struct {
	path         string      // after following symbolic links, dangling ones included
	info         fs.FileInfo // nil if the file does not exist
	directory    fs.FileInfo
	isDescriptor bool // the path is /dev/fd/N or an alias, such as /dev/stdout
}

// resolveDestination follows the symbolic links of path, and refuses a directory or a read-only file.
func resolveDestination(path string) (d destination, err error) {
	refuse := func(cause error) (destination, error) { return d, &fs.PathError{Op: "write", Path: path, Err: cause} }
	d = destination{path: path}
	d.info, err = os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return d, err
	case d.info.IsDir():
		return refuse(syscall.EISDIR)
	}
	for range maxLinks {
		directory, _ := filepath.Split(d.path) // uncleaned, because link/.. is not the directory of link
		if d.directory, err = os.Stat(directory + "."); err != nil {
			return d, err
		}
		if d.info != nil && isDescriptorDirectory(d.directory) {
			d.isDescriptor = true
			return d, nil
		}
		link, err := os.Readlink(d.path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(link) {
			link = directory + link
		}
		d.path = link
	}
	if d.info == nil || !d.info.Mode().IsRegular() {
		return d, nil
	}
	// A rename ignores the file's own permissions, and a privileged user's open ignores its mode.
	if d.info.Mode().Perm()&0o222 == 0 {
		return refuse(errors.New("the file is read-only"))
	}
	probe, err := os.OpenFile(d.path, os.O_WRONLY, 0)
	if err != nil {
		return d, err
	}
	return d, probe.Close()
}

func isDescriptorDirectory(directory fs.FileInfo) bool {
	descriptors, err := os.Stat("/dev/fd")
	return err == nil && os.SameFile(directory, descriptors)
}

// isReplaceable reports whether the destination is written by renaming a temporary file onto it.
func (d destination) isReplaceable() bool {
	return !d.isDescriptor && (d.info == nil || d.info.Mode().IsRegular())
}

// isSameFile reports whether two destinations are one regular file, which need not exist yet.
func (d destination) isSameFile(other destination) bool {
	if d.info != nil || other.info != nil {
		return os.SameFile(d.info, other.info) && d.info.Mode().IsRegular()
	}
	return os.SameFile(d.directory, other.directory) && filepath.Base(d.path) == filepath.Base(other.path)
}

// createTemporary creates an empty file in the destination's directory.
func (d destination) createTemporary() (*os.File, error) {
	directory, _ := filepath.Split(d.path)
	file, err := os.OpenFile(directory+"."+rand.Text()+".part", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err == nil && d.info != nil {
		_ = file.Chmod(d.info.Mode().Perm()) // some file systems have no permissions
	}
	return file, err
}
