package document

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path/filepath"

	"bellmesh/internal/atomicfile"
)

// SaveRequest is a snapshot of a document, to be written to a file.
type SaveRequest struct {
	Path string
	// ReplacedDigest is that of the only content that may be overwritten; with "", none may.
	ReplacedDigest string

	text     string
	encoding Encoding
}

// ConflictError reports that a file was not written because it holds other content than expected.
type ConflictError struct{ Found Content }

func (*ConflictError) Error() string { return "the file holds other content than expected" }

// PrepareSave returns the request that writes the present text to path. It overwrites only what the text was derived from.
func (d *Document) PrepareSave(path string) SaveRequest {
	r := SaveRequest{Path: path, text: d.Text, encoding: d.base.Encoding}
	if path == d.Path {
		r.ReplacedDigest = d.base.Digest
	}
	return r
}

// Execute replaces the file atomically and returns its new content, or leaves it unchanged and returns an error, which
// is a [*ConflictError] if the file holds unexpected content. Symbolic links and permissions are kept.
func (r SaveRequest) Execute() (Content, error) {
	if found, err := Read(r.Path); err == nil && found.Text == r.text {
		return found, nil
	}
	data := r.encoding.encode(r.text)
	err := writeAtomically(r.Path, data, func() error {
		switch found, err := Read(r.Path); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return err
		case found.Digest != r.ReplacedDigest:
			return &ConflictError{found}
		}
		return nil
	})
	return Content{r.text, r.encoding, computeDigest(data)}, err
}

// CompleteSave records that the file at path has received content. Edits since [Document.PrepareSave] stay unsaved.
func (d *Document) CompleteSave(path string, content Content) {
	d.Path = path
	d.Name = filepath.Base(path)
	d.Builtin = ""
	d.setBase(content)
}

// writeAtomically replaces the file at path if precondition, which may be nil, returns no error.
func writeAtomically(path string, data []byte, precondition func() error) error {
	file, err := atomicfile.Prepare(path)
	if err != nil {
		return err
	}
	file.Precondition = precondition
	return file.Write(context.Background(), func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}
