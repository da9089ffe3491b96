package main

import (
	"io"

	"bellmesh/internal/atomicfile"
)

// newFileSet registers a command's inputs, so that no output can replace them.
// statesFile is empty if there is none.
func newFileSet(out *streams, statesFile string, sources ...string) (*atomicfile.Set, error) {
	files := atomicfile.NewSet(out.stdout)
	for _, source := range sources {
		if isBuiltin(source) {
			continue
		}
		if err := files.AddInput(source); err != nil {
			return nil, err
		}
	}
	return files, files.AddInput(statesFile)
}

// getReportWriter returns standard output, or standard error if the output file, which may be nil, is standard output.
func (s *streams) getReportWriter(output *atomicfile.File) io.Writer {
	if output != nil && output.IsStandardOutput() {
		return s.stderr
	}
	return s.stdout
}
