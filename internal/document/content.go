package document

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

const (
	// MaxTextLength is the most bytes of text that fit in a file in every [Encoding].
	MaxTextLength = 256 << 10
	maxFileSize   = 4*MaxTextLength + 2 // a CRLF in UTF-16 takes 4 bytes
)

// ErrNotRegular reports a pipe or a device, which cannot be read twice or replaced.
var ErrNotRegular = errors.New("not a regular file")

// Content is one state of a file.
type Content struct {
	Text     string // with LF line ends and no byte order mark
	Encoding Encoding
	Digest   string // the SHA-256 of the file's bytes, in hexadecimal
}

// Encoding is how a file spells its text. The zero value is UTF-8 with LF line ends. Its JSON keys are part of the draft format.
type Encoding struct {
	// ByteOrderMark is "utf-8", "utf-16le" or "utf-16be", or "" for UTF-8 without a mark.
	ByteOrderMark string `json:"bom,omitzero"`
	// LineEnd is "\r\n" or "\r", or "" for LF.
	LineEnd string `json:"line_end,omitzero"`
}

var byteOrderMarks = map[string]struct {
	prefix string
	codec  encoding.Encoding
}{
	"utf-8":    {"\xEF\xBB\xBF", encoding.Nop},
	"utf-16le": {"\xFF\xFE", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
	"utf-16be": {"\xFE\xFF", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
}

var lineEndNormalizer = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Decode returns the content of a file's bytes. Bytes that are not valid UTF-8 are kept, so that saving does not
// alter them. Of mixed line ends, the first is the file's.
func Decode(data []byte) Content {
	c := Content{Digest: computeDigest(data)}
	for name, mark := range byteOrderMarks {
		if rest, ok := bytes.CutPrefix(data, []byte(mark.prefix)); ok {
			c.Encoding.ByteOrderMark = name
			data, _ = mark.codec.NewDecoder().Bytes(rest) // invalid UTF-16 becomes U+FFFD
			break
		}
	}
	switch k := bytes.IndexAny(data, "\r\n"); {
	case k < 0 || data[k] == '\n':
	case bytes.HasPrefix(data[k:], []byte("\r\n")):
		c.Encoding.LineEnd = "\r\n"
	default:
		c.Encoding.LineEnd = "\r"
	}
	c.Text = lineEndNormalizer.Replace(string(data))
	return c
}

func (e Encoding) encode(text string) []byte {
	if e.LineEnd != "" {
		text = strings.ReplaceAll(text, "\n", e.LineEnd)
	}
	if mark, ok := byteOrderMarks[e.ByteOrderMark]; ok {
		text, _ = mark.codec.NewEncoder().String(text) // every character has a UTF-16 form
		text = mark.prefix + text
	}
	return []byte(text)
}

func computeDigest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// Read returns the content of the regular file at path.
func Read(path string) (Content, error) {
	data, err := readRegularFile(path, maxFileSize)
	if err != nil {
		return Content{}, err
	}
	return Decode(data), nil
}

func readRegularFile(path string, maxSize int64) (data []byte, err error) {
	defer func() {
		if cause, ok := errors.AsType[*fs.PathError](err); ok {
			err = cause.Err
		}
		if err != nil {
			err = fmt.Errorf("cannot read %s: %w", path, err)
		}
	}()
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() { // opening a pipe would block
		return nil, ErrNotRegular
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if data, err = io.ReadAll(io.LimitReader(file, maxSize+1)); int64(len(data)) > maxSize {
		return nil, fmt.Errorf("the file is larger than %d KiB", maxSize>>10)
	}
	return data, err
}

// IsSameFile reports whether two paths lead to one file.
func IsSameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return a == b && a != "" || errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
