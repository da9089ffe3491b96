package atomicfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
)

// StandardOutput is the path that stands for standard output.
const StandardOutput = "-"

// Set holds the files of one command, and refuses an output that is the same file as another member.
// Register the inputs first.
type Set struct {
	stdout     io.Writer
	stdoutInfo fs.FileInfo // nil unless stdout is a file
	inputs     []member
	outputs    []member
	prepared   map[string]*File // see PrepareOnce
}

// member is a file of a [Set], with the path that the user gave.
type member struct {
	name string
	destination
}

// NewSet returns an empty set for a command with the given standard output.
func NewSet(stdout io.Writer) *Set {
	s := &Set{stdout: stdout}
	if file, ok := stdout.(*os.File); ok {
		s.stdoutInfo, _ = file.Stat()
	}
	return s
}

// AddInput registers a file that the command reads. A path that does not exist is ignored.
func (s *Set) AddInput(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return nil
	}
	input := member{path, destination{info: info}}
	if input.isSameFile(destination{info: s.stdoutInfo}) {
		return fmt.Errorf("standard output is the same file as the input %s", path)
	}
	s.inputs = append(s.inputs, input)
	return nil
}

// AddOutput is [Prepare] for a file that must differ from the other members.
// It may be one of the replaceable inputs, unless it would be written in place.
func (s *Set) AddOutput(path string, replaceable ...string) (*File, error) {
	if path == StandardOutput {
		return &File{path: path, stream: s.stdout}, nil
	}
	target, err := resolveDestination(path)
	if err != nil {
		return nil, wrapError(path, err)
	}
	if os.SameFile(target.info, s.stdoutInfo) && target.isDescriptor {
		return &File{path: path, stream: s.stdout}, nil // a second descriptor would have its own offset
	}
	if target.info != nil && target.isSameFile(destination{info: s.stdoutInfo}) {
		return nil, fmt.Errorf("the output %s is the same file as standard output", path)
	}
	for _, input := range s.inputs {
		if target.isSameFile(input.destination) && !(target.isReplaceable() && slices.Contains(replaceable, input.name)) {
			return nil, fmt.Errorf("the output %s is the same file as the input %s", path, input.name)
		}
	}
	for _, output := range s.outputs {
		if target.isSameFile(output.destination) {
			return nil, fmt.Errorf("the outputs %s and %s are the same file", output.name, path)
		}
	}
	s.outputs = append(s.outputs, member{path, target})
	return Prepare(path)
}

// PrepareOnce is AddOutput for a file that is checked before the work and retrieved after it:
// a later call with the same path returns the same file.
func (s *Set) PrepareOnce(path string) (*File, error) {
	if file, ok := s.prepared[path]; ok {
		return file, nil
	}
	file, err := s.AddOutput(path)
	if err != nil {
		return nil, err
	}
	if s.prepared == nil {
		s.prepared = map[string]*File{}
	}
	s.prepared[path] = file
	return file, nil
}

// MakeDirectory creates an output directory, with its parents, unless it exists.
func MakeDirectory(path string) error {
	if path == StandardOutput {
		return errors.New("standard output (-) cannot serve as an output directory")
	}
	if err := os.MkdirAll(path, 0o777); err != nil {
		return fmt.Errorf("cannot create the directory %s: %w", path, errors.Unwrap(err))
	}
	return nil
}

// IsStandardOutput reports whether the file is the standard output of its [Set].
func (f *File) IsStandardOutput() bool { return f.stream != nil }
