package window

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxListedCount bounds the entries of a directory listing, and so the time to filter it on the game loop.
const maxListedCount = 20_000

// directoryEntry is a file or a subdirectory in a listing.
type directoryEntry struct {
	name, lowercaseName string
	isDirectory         bool
}

// directoryListing holds the subdirectories of a directory, and then its files, each in alphabetical order.
type directoryListing struct {
	path        string
	entries     []directoryEntry
	isTruncated bool
}

// listDirectory lists the subdirectories of path and its files with one of extensions, without the hidden ones.
func listDirectory(ctx context.Context, path string, extensions []string) (listing directoryListing, err error) {
	if listing.path, err = filepath.Abs(path); err != nil {
		return listing, err
	}
	directory, err := os.Open(listing.path + string(filepath.Separator)) // the separator refuses a pipe, which would block
	if err != nil {
		return listing, describePathError("list", listing.path, err)
	}
	defer directory.Close()
	for ctx.Err() == nil && !listing.isTruncated {
		batch, err := directory.ReadDir(1024)
		if err == io.EOF {
			break
		} else if err != nil {
			return listing, describePathError("list", listing.path, err)
		}
		for _, file := range batch {
			entry := directoryEntry{file.Name(), strings.ToLower(file.Name()), file.IsDir()}
			if file.Type()&fs.ModeSymlink != 0 {
				info, err := os.Stat(filepath.Join(listing.path, entry.name))
				entry.isDirectory = err == nil && info.IsDir()
			}
			if entry.name[0] != '.' && (entry.isDirectory || slices.Contains(extensions, filepath.Ext(entry.lowercaseName))) {
				listing.entries = append(listing.entries, entry)
			}
		}
		listing.isTruncated = len(listing.entries) > maxListedCount
	}
	slices.SortFunc(listing.entries, func(a, b directoryEntry) int {
		switch {
		case a.isDirectory == b.isDirectory:
			return cmp.Or(cmp.Compare(a.lowercaseName, b.lowercaseName), cmp.Compare(a.name, b.name))
		case a.isDirectory:
			return -1
		}
		return 1
	})
	return listing, ctx.Err()
}

// describePathError returns a file system error without the name of the system call.
func describePathError(verb, path string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return fmt.Errorf("cannot %s %s: %w", verb, path, err)
}

// resolveTypedPath returns the path that text names in a directory. A leading ~ is the home directory.
func resolveTypedPath(directory, text string) string {
	text = strings.Trim(text, ` "`) // file managers copy a path with quotes
	if home, err := os.UserHomeDir(); err == nil && (text == "~" || strings.HasPrefix(filepath.ToSlash(text), "~/")) {
		return filepath.Join(home, text[1:])
	}
	if filepath.IsAbs(text) {
		return filepath.Clean(text)
	}
	return filepath.Join(directory, text)
}
