// Package document keeps edited text safe: it reconciles the text with its file, saves it without overwriting another
// program's change, and stores drafts that outlive the process. It has no user interface.
//
// The methods of a [Document] do no I/O, so an event loop can call them. [Read], [Watch], [SaveRequest.Execute] and the
// methods of a [Store] do, and belong on another goroutine.
package document

import (
	"crypto/rand"
	"fmt"
	"path/filepath"
	"strings"
)

// Document is a text that is being edited.
type Document struct {
	// Text has LF line ends and no byte order mark. The editor sets it.
	Text string
	// Path is the file, or "" if there is none.
	Path string
	// Name is the file's base name, or what stands for it without a file.
	Name string
	// Builtin is the name of the built-in text that the document edits in place, or "".
	Builtin string
	// Conflict, unless nil, is the file's content after an outside change that met unsaved text.
	Conflict *Content
	// ReadErr is the reason why the file could not be read when it was last observed.
	ReadErr error

	id   string
	base Content // what Text was derived from
	// isBaseUnknown says that base lacks its text, since the document was restored from a draft alone.
	isBaseUnknown bool
}

// New returns an unmodified document without a file.
func New(name, text string) *Document {
	text = Decode([]byte(text)).Text
	return &Document{Text: text, Name: name, id: rand.Text(), base: Content{Text: text}}
}

// Open reads the text file at path.
func Open(path string) (*Document, error) {
	content, err := Read(path)
	if err != nil {
		return nil, err
	}
	if strings.Contains(content.Text, "\x00") {
		return nil, fmt.Errorf("cannot read %s: not a text file", path)
	}
	return &Document{Text: content.Text, Path: path, Name: filepath.Base(path), id: rand.Text(), base: content}, nil
}

// IsModified reports whether the document has unsaved text.
func (d *Document) IsModified() bool { return d.isBaseUnknown || d.Text != d.base.Text }

// SavedText returns the text without the unsaved changes, if that is known.
func (d *Document) SavedText() (text string, isKnown bool) { return d.base.Text, !d.isBaseUnknown }

// SetSavedText gives a restored document without a file the text that it was derived from.
func (d *Document) SetSavedText(text string) { d.setBase(Content{Text: text}) }

func (d *Document) setBase(content Content) {
	d.base = content
	d.isBaseUnknown = false
	d.Conflict = nil
	d.ReadErr = nil
}

// Observe reconciles the document with a read of its file, and reports whether Text was reloaded from it. Unsaved text
// is never replaced: the file's content becomes the Conflict instead.
func (d *Document) Observe(content Content, err error) (isReloaded bool) {
	d.ReadErr = err
	d.Conflict = nil
	switch {
	case err != nil:
	case !d.IsModified():
		d.Text = content.Text
		d.setBase(content)
		return true
	case content.Digest == d.base.Digest, content.Text == d.Text, !d.isBaseUnknown && content.Text == d.base.Text:
		d.setBase(content)
	default:
		d.Conflict = &content
	}
	return false
}

// TakeTheirs resolves the Conflict by replacing Text with the file's.
func (d *Document) TakeTheirs() {
	d.Text = d.Conflict.Text
	d.setBase(*d.Conflict)
}

// Detach makes the document an unsaved copy, which belongs to no file and no built-in text.
func (d *Document) Detach() {
	*d = Document{Text: d.Text, Name: "Copy of " + d.Name, id: d.id, base: Content{Encoding: d.base.Encoding}, isBaseUnknown: true}
}
