package window

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bellmesh/control/archive"
	"bellmesh/internal/atomicfile"
	"bellmesh/render/figure"
)

// figureDestination is where a job's files go.
type figureDestination struct {
	path    string // absolute
	command figureCommand
}

// findDestination returns the destination for a typed directory and file name. An empty name selects the first unused number.
func (j *figureJob) findDestination(directory, name string) (d figureDestination, err error) {
	if directory, err = filepath.Abs(resolveTypedPath("", directory)); err != nil {
		return d, err
	}
	for number := 1; ; number++ {
		d.path = formatNumberedPath(formatStem(directory, j.problem.Name, j.formatSubject()), number, string(j.format))
		if name != "" {
			d.path = filepath.Join(directory, replaceFormat(name, j.format))
		}
		d.command = j.buildCommand(d.path)
		if name != "" || len(listExistingFiles([]string{d.path})) == 0 {
			return d, nil
		}
	}
}

// replaceFormat returns name with the extension of format, in place of that of any other format.
func replaceFormat(name string, format figure.Format) string {
	switch typed, err := figure.DetectFormat(name); {
	case typed == format:
		return name
	case err == nil:
		name = strings.TrimSuffix(name, filepath.Ext(name))
	}
	return name + string(format)
}

func listExistingFiles(paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		_, err := os.Lstat(path)
		return err != nil
	})
}

// existingFilesError lists the files that an export would replace without the user's consent.
type existingFilesError []string

func (e existingFilesError) Error() string {
	names := make([]string, len(e))
	for k, path := range e {
		names[k] = filepath.Base(path)
	}
	if len(names) == 1 {
		return names[0] + " already exists"
	}
	return strings.Join(names, " and ") + " already exist"
}

// saveFigure writes the figure to paths[0], and the companions of its command to any further paths. It replaces only the
// replaceable files. Nothing is written before all the contents are complete.
func (j *figureJob) saveFigure(ctx context.Context, paths, replaceable []string, report func(stage string)) error {
	checkUnused := func() error {
		existing := slices.DeleteFunc(listExistingFiles(paths), func(path string) bool { return slices.Contains(replaceable, path) })
		if len(existing) > 0 {
			return existingFilesError(listExistingFiles(paths))
		}
		return nil
	}
	err := checkUnused()
	for k := 0; k < len(paths) && err == nil; k++ {
		_, err = atomicfile.Prepare(paths[k])
	}
	contents := make([]bytes.Buffer, len(paths))
	for k := 0; k < len(paths) && err == nil; k++ {
		switch {
		case k == 0:
			err = j.writeFigure(ctx, &contents[k], report)
		case filepath.Ext(paths[k]) == archive.Extension:
			err = archive.Write(&contents[k], j.sources[k-1].getSolution())
		default:
			recipe := *j
			recipe.format = figure.PNG
			err = recipe.writeFigure(ctx, &contents[k], report)
		}
	}
	if err == nil {
		err = errors.Join(ctx.Err(), checkUnused()) // a file may have appeared during a long export
	}
	for k := 0; k < len(paths) && err == nil; k++ {
		err = writeAtomically(paths[k], contents[k].Bytes())
	}
	return err
}

func writeAtomically(path string, data []byte) error {
	file, err := atomicfile.Prepare(path)
	if err != nil {
		return err
	}
	return file.Write(context.Background(), func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

func formatStem(directory, problemName, subject string) string {
	return filepath.Join(directory, filepath.Base(problemName+"-"+subject))
}

func formatNumberedPath(stem string, number int, extension string) string {
	return fmt.Sprintf("%s-%d%s", stem, number, extension)
}

// writeNumberedFile writes data to stem-N plus extension, for the lowest N ≥ 1 that is unused, and returns the
// absolute path.
func writeNumberedFile(stem, extension string, data []byte) (string, error) {
	stem, err := filepath.Abs(stem)
	if err != nil {
		return "", err
	}
	for number := 1; ; number++ {
		path := formatNumberedPath(stem, number, extension)
		reserved, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666) // keeps other windows off this name
		if errors.Is(err, fs.ErrExist) {
			continue
		}
		if err != nil {
			return "", err
		}
		if err = errors.Join(reserved.Close(), writeAtomically(path, data)); err != nil {
			os.Remove(path)
		}
		return path, err
	}
}
