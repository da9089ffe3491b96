package statecsv

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

// MaxLineBytes is the length of the longest line that a [Stream] accepts.
const MaxLineBytes = 1 << 16

// LineError is a line of a [Stream] that is not a valid state. Reading can continue after it.
type LineError struct {
	Line int // from 1
	Err  error
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }

func (e *LineError) Unwrap() error { return e.Err }

// Stream reads one state per line, and never waits for input beyond the end of that line. A header before the
// first state names the columns, as for [Read]. Without one, the fields are the states in order.
type Stream struct {
	reader    *bufio.Reader
	domain    Domain
	line      []byte
	lineCount int
	followsCR bool // the last line ended with CR, so a leading LF belongs to it

	layout              table // the separator, the columns and the decimal mark so far; it reads no text
	hasHeader, hasState bool
}

// NewStream returns a stream of the states in r, each validated by the domain.
func NewStream(r io.Reader, domain Domain) *Stream {
	return &Stream{reader: bufio.NewReader(r), domain: domain}
}

// ReadState returns the next state, and skips the header, empty rows and comments.
// The error is a [*LineError] for an invalid line, and [io.EOF] at the end.
func (s *Stream) ReadState() ([]float64, error) {
	for {
		line, err := s.readLine()
		if err != nil {
			return nil, err
		}
		state, err := s.parseLine(line)
		if err != nil {
			return nil, &LineError{s.lineCount, err}
		}
		if state != nil {
			return state, nil
		}
	}
}

// readLine returns the next line without its end, truncated to MaxLineBytes + 1 bytes.
func (s *Stream) readLine() (string, error) {
	// unicode.BOMOverride would wait for three bytes, which is more than the shortest line has.
	if s.lineCount == 0 {
		if first, _ := s.reader.Peek(1); len(first) == 1 && first[0] >= 0xfe {
			if mark, _ := s.reader.Peek(2); string(mark) == "\xff\xfe" || string(mark) == "\xfe\xff" {
				s.reader = bufio.NewReader(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().Reader(s.reader))
			}
		}
	}
	s.lineCount++
	s.line = s.line[:0]
	for {
		b, err := s.reader.ReadByte()
		if err != nil && (err != io.EOF || len(s.line) == 0) {
			return "", err
		}
		isEndOfCRLF := s.followsCR && b == '\n'
		s.followsCR = b == '\r'
		switch {
		case isEndOfCRLF:
		case err != nil || b == '\n' || b == '\r':
			return string(s.line), nil
		case len(s.line) <= MaxLineBytes:
			s.line = append(s.line, b)
		}
	}
}

// parseLine returns nil for a line that holds no state. An invalid line leaves the layout unchanged.
func (s *Stream) parseLine(line string) ([]float64, error) {
	if len(line) > MaxLineBytes {
		return nil, fmt.Errorf("the line is longer than the limit of %d bytes", MaxLineBytes)
	}
	line = strings.TrimPrefix(line, "\ufeff")
	if !s.hasHeader && !s.hasState {
		if header, err := findStateHeader("header", line, s.domain); header != nil {
			if err == nil {
				s.layout, s.hasHeader = *header, true
			}
			return nil, err
		}
	}
	t := s.layout
	if !s.hasHeader {
		t = table{decimalMark: t.decimalMark, isMarkConfirmed: t.isMarkConfirmed}
		t.Reader = newReader(line, detectSeparator(line))
	} else {
		t.Reader = newReader(line, t.Comma)
	}
	record, err := t.Read()
	if err != nil && err != io.EOF {
		return nil, err
	}
	names := s.domain.StateNames()
	if !s.hasHeader {
		t.headerWidth = max(countFields(record), 1)
		for column := range t.headerWidth {
			t.columns = append(t.columns, column)
		}
	}
	if t.isIgnored(record) {
		return nil, nil
	}
	if len(t.columns) > len(names) {
		return nil, fmt.Errorf("the row has %d fields, expected %s or a header that names the columns", len(t.columns), strings.Join(names, ","))
	}
	row, err := t.parseRow(record, names)
	if err == nil {
		err = t.checkDecimalMark()
	}
	if err == nil {
		row, err = s.domain.ValidateInitialState(row)
	}
	if err != nil {
		return nil, err
	}
	s.layout, s.hasState = t, true
	return row, nil
}

// detectSeparator returns the separator of a row without a header. A comma comes last, since it can be a decimal mark.
func detectSeparator(line string) rune {
	for _, separator := range ";|\t" {
		if strings.ContainsRune(strings.TrimSpace(line), separator) {
			return separator
		}
	}
	return ','
}
