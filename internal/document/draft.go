package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// formatVersion is the version of the drafts and of the list of recent files.
const formatVersion = 1

var errNewerVersion = errors.New("a newer version of the program wrote it")

// Draft is a snapshot of a document's unsaved state. Drafts are comparable.
type Draft struct {
	documentID string
	header     draftHeader
	text       string
}

// draftHeader is the first line of a draft's file. The text follows as it is, so that any editor can recover it.
type draftHeader struct {
	Version    int    `json:"version"`
	Name       string `json:"name"`
	Path       string `json:"path,omitzero"`
	Builtin    string `json:"builtin,omitzero"`
	BaseDigest string `json:"base,omitzero"`
	Encoding
	TextLength int `json:"length"`
}

// ListDrafts returns the drafts of the documents that have unsaved text.
func ListDrafts(documents ...*Document) (drafts []Draft) {
	for _, d := range documents {
		if d.IsModified() {
			drafts = append(drafts, Draft{d.id, draftHeader{formatVersion, d.Name, d.Path, d.Builtin, d.base.Digest, d.base.Encoding, len(d.Text)}, d.Text})
		}
	}
	return drafts
}

func (d Draft) encode() []byte {
	header, _ := json.Marshal(d.header) // it has only strings and integers
	return fmt.Appendf(header, "\n%s", d.text)
}

func decodeDraft(data []byte) (d Draft, err error) {
	header, text, _ := bytes.Cut(data, []byte("\n"))
	if err := decodeVersioned(header, &d.header); err != nil {
		return d, err
	}
	if len(text) != d.header.TextLength {
		return d, fmt.Errorf("its text has %d bytes, expected %d", len(text), d.header.TextLength)
	}
	d.text = string(text)
	return d, nil
}

// decodeVersioned decodes a JSON object whose "version" is formatVersion. That comes first, since a newer format may have any keys.
func decodeVersioned(data []byte, value any) error {
	var head struct{ Version int }
	switch err := json.Unmarshal(data, &head); {
	case err != nil:
		return err
	case head.Version > formatVersion:
		return errNewerVersion
	case head.Version < 1:
		return fmt.Errorf(`its "version" is %d, expected %d`, head.Version, formatVersion)
	}
	return json.Unmarshal(data, value)
}

// restore returns the draft's document, reconciled with its file.
func (d Draft) restore() *Document {
	h := d.header
	restored := &Document{
		Text: d.text, Path: h.Path, Name: h.Name, Builtin: h.Builtin,
		id: d.documentID, base: Content{Encoding: h.Encoding, Digest: h.BaseDigest}, isBaseUnknown: true,
	}
	if h.Path != "" {
		restored.Observe(Read(h.Path))
	}
	return restored
}
