// Package statecsv reads states from typed text, and states and the points of tables from CSV files in the dialects of spreadsheets.
package statecsv

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"bellmesh/sim"
)

// maxFileBytes is the size of the largest file read.
const maxFileBytes = 256 << 20

// maxHeaderLines is the number of lines searched for the header, which may follow titles and notes.
const maxHeaderLines = 50

// maxHeaderBytes bounds each record of the header search, where an unclosed quote would otherwise reread the file.
const maxHeaderBytes = 1 << 20

// Domain names and validates states. A [*sim.Model] is one.
type Domain interface {
	StateNames() []string
	TimeAxis() int
	ValidateInitialState(x []float64) ([]float64, error)
}

var _ Domain = (*sim.Model)(nil)

// Read returns the states of a CSV file, each validated by the model. Its columns are matched to
// the states by name, and other columns are ignored. The file's name is for messages.
func Read(name string, r io.Reader, m Domain) ([][]float64, error) {
	text, err := readText(name, r, maxFileBytes)
	if err != nil {
		return nil, err
	}
	t, err := findStateHeader(name, text, m)
	if err != nil {
		return nil, err
	}
	var states [][]float64
	err = t.readRows(m.StateNames(), func(row []float64) error {
		state, err := m.ValidateInitialState(row)
		states = append(states, state)
		return err
	})
	if err != nil {
		return nil, err
	}
	if len(states) == 0 {
		return nil, fmt.Errorf("%s has no states below its header", name)
	}
	return states, nil
}

// findStateHeader is findHeader for a domain's states. The time column is optional, and defaults to 0.
func findStateHeader(filename, text string, m Domain) (*table, error) {
	t, err := findHeader(filename, text, m.StateNames())
	if axis := m.TimeAxis(); t == nil && axis > 0 {
		return findHeader(filename, text, m.StateNames()[:axis])
	}
	return t, err
}

// readText decodes a file of at most maxBytes, and returns it with LF line ends.
func readText(filename string, r io.Reader, maxBytes int) (string, error) {
	content, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), int64(maxBytes)+1))
	if err != nil {
		return "", fmt.Errorf("%s: %w", filename, err)
	}
	if len(content) > maxBytes {
		return "", fmt.Errorf("%s is larger than the limit of %d MB", filename, maxBytes>>20)
	}
	return lineEndings.Replace(string(content)), nil
}

// readRows passes the numbers in each remaining row's columns to accept. The columns' names are for messages.
func (t *table) readRows(names []string, accept func(row []float64) error) error {
	for {
		record, err := t.readRecord()
		if err == io.EOF {
			break
		} else if err != nil {
			return err
		}
		if t.isIgnored(record) {
			continue
		}
		row, err := t.parseRow(record, names)
		if err == nil {
			err = accept(row)
		}
		if err != nil {
			return t.errorAt(0, err)
		}
	}
	if err := t.checkDecimalMark(); err != nil {
		return fmt.Errorf("%s: %w", t.filename, err)
	}
	return nil
}

// isIgnored reports whether a record is empty or a comment. A comment needs its space, since a spreadsheet's
// errors, such as #N/A, are not comments.
func (t *table) isIgnored(record []string) bool {
	return countFields(record) == 0 || strings.HasPrefix(record[0], "# ") && slices.Contains(t.columns, 0)
}

// checkDecimalMark reports a mark that the numbers so far leave ambiguous.
func (t *table) checkDecimalMark() error {
	if t.ambiguousNumber != "" && !t.isMarkConfirmed {
		return fmt.Errorf("in %q, the mark may be a decimal one or separate thousands; write numbers with a decimal point, separated by commas", t.ambiguousNumber)
	}
	return nil
}

var lineEndings = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// table is a CSV reader that starts at the header.
type table struct {
	*csv.Reader
	filename     string
	text         string // the reader's input
	skippedLines int    // of the file, before text

	columns     []int // of each state
	headerWidth int   // of the header

	decimalMark     string // the decimal mark in use
	ambiguousNumber string // a number such as 1,234, whose mark could also separate thousands
	isMarkConfirmed bool   // another number shows that the mark is decimal
}

// newReader accepts stray quotes, as in 5" pipe. Such a quote can also merge fields and rows, which [table.readRecord] reports.
func newReader(text string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma = separator
	reader.FieldsPerRecord = -1
	reader.LazyQuotes = true
	reader.TrimLeadingSpace = separator != '\t'
	return reader
}

// findHeader tries each separator on the first lines, until one names every state.
func findHeader(filename, text string, names []string) (*table, error) {
	missing := names
	var quoteErr error
	for _, separator := range ",;\t|" {
		rest := text
		for range maxHeaderLines {
			rest = strings.TrimLeft(rest, "\n")
			reader := newReader(rest[:min(len(rest), maxHeaderBytes)], separator)
			record, err := reader.Read()
			if err != nil {
				break
			}
			raw := rest[:reader.InputOffset()]
			skippedLines := strings.Count(text[:len(text)-len(rest)], "\n")
			columns, absent, err := matchColumns(record, names)
			if len(absent) == 0 {
				t := &table{Reader: newReader(rest, separator), filename: filename, text: rest, skippedLines: skippedLines, columns: columns}
				if err != nil {
					return t, fmt.Errorf("%s:%d: %w", filename, skippedLines+1, err)
				}
				record, err = t.readRecord()
				t.headerWidth = len(record)
				return t, err
			}
			if len(absent) < len(missing) {
				missing = absent
			}
			for line := range strings.Lines(raw) {
				if _, absent, _ := matchColumns(splitLine(line, separator), names); len(absent) == 0 && quoteErr == nil {
					quoteErr = fmt.Errorf("%s:%d: a quoted field includes the header; %s", filename, skippedLines+1, quoteHint)
				}
			}
			// A stray quote in a title must not extend it past its line.
			if slices.ContainsFunc(record, func(field string) bool { return strings.Contains(field, "\n") && !isQuotedIn(raw, field) }) {
				raw = raw[:strings.IndexByte(raw, '\n')]
			}
			rest = rest[len(raw):]
		}
	}
	if quoteErr != nil {
		return nil, quoteErr
	}
	return nil, fmt.Errorf("%s: no column is headed %s; the header must name the states %s", filename, strings.Join(missing, " or "), strings.Join(names, ", "))
}

const quoteHint = `remove the stray quote, or quote the whole field and double the quotes inside it, as in """fast"" start"`

// readRecord returns the next record, or an error if a quote has merged rows or shifted the state columns.
func (t *table) readRecord() ([]string, error) {
	start := t.InputOffset()
	record, err := t.Read()
	raw := t.text[start:t.InputOffset()]
	if err != nil || !strings.Contains(raw, `"`) {
		return record, err
	}
	lastColumn := slices.Max(t.columns)
	for column, field := range record {
		multiline := strings.Contains(strings.TrimRight(field, " \t\n"), "\n")
		mayShift := column < lastColumn && len(record) != t.headerWidth && strings.ContainsRune(field, t.Comma)
		if (multiline || mayShift) && !isQuotedIn(raw, field) {
			return nil, t.errorAt(column, fmt.Errorf("field %d starts with a quote that does not close at its end; %s", column+1, quoteHint))
		}
		if !strings.Contains(field, "\n") {
			continue
		}
		// Two stray quotes, such as ditto marks, form a valid multi-line field around the rows between them.
		for index, line := range strings.Split(field, "\n") {
			fields := splitLine(line, t.Comma)
			if index == 0 {
				if column > lastColumn || column == lastColumn && !multiline {
					continue // this line is the record's own row
				}
				fields = slices.Concat(record[:column], fields)
			}
			if t.isDataRow(fields) {
				return nil, t.errorAt(column, fmt.Errorf("quoted field %d spans lines and includes the data row %q; %s", column+1, line, quoteHint))
			}
		}
	}
	return record, nil
}

// isQuotedIn reports whether the raw text of a record has field in the quoted form of RFC 4180.
func isQuotedIn(raw, field string) bool {
	return strings.Contains(raw, `"`+strings.ReplaceAll(field, `"`, `""`)+`"`)
}

// splitLine splits a line at every separator, and ignores its quotes.
func splitLine(line string, separator rune) []string {
	return strings.Split(strings.ReplaceAll(line, `"`, ""), string(separator))
}

// isDataRow reports whether every state column of fields holds a number.
func (t *table) isDataRow(fields []string) bool {
	for _, column := range t.columns {
		if column >= len(fields) {
			return false
		}
		if _, err := parseNumber(strings.Replace(fields[column], ",", ".", 1)); err != nil {
			return false
		}
	}
	return true
}

// errorAt prefixes err with the file name and the line on which a field of the last record starts.
func (t *table) errorAt(column int, err error) error {
	line, _ := t.FieldPos(column)
	return fmt.Errorf("%s:%d: %w", t.filename, t.skippedLines+line, err)
}

// matchColumns returns the column of each name: the exact match, or else a case-insensitive one.
func matchColumns(headings, names []string) (columns []int, absent []string, err error) {
	for _, name := range names {
		var exact, folded []int
		for c, heading := range headings {
			heading = strings.TrimSpace(strings.TrimPrefix(heading, "#"))
			if heading == name {
				exact = append(exact, c)
			} else if strings.EqualFold(heading, name) && !slices.Contains(names, heading) {
				folded = append(folded, c)
			}
		}
		if len(exact) == 0 {
			exact = folded
		}
		switch {
		case len(exact) == 0:
			absent = append(absent, name)
			continue
		case len(exact) > 1 || slices.Contains(columns, exact[0]):
			err = fmt.Errorf("the header is ambiguous about which column is %s", name)
		}
		columns = append(columns, exact[0])
	}
	return columns, absent, err
}

// countFields returns the number of fields, without trailing blank ones.
func countFields(record []string) int {
	n := len(record)
	for n > 0 && strings.TrimSpace(record[n-1]) == "" {
		n--
	}
	return n
}

func (t *table) parseRow(record, names []string) ([]float64, error) {
	if n := countFields(record); n > t.headerWidth {
		return nil, fmt.Errorf("the row has %d fields and the header %d; decimal commas need semicolons between the fields", n, t.headerWidth)
	}
	row := make([]float64, len(t.columns))
	for i, c := range t.columns {
		if c >= len(record) || strings.TrimSpace(record[c]) == "" {
			return nil, fmt.Errorf("%s is missing", names[i])
		}
		text, err := t.normalizeDecimalMark(strings.TrimSpace(record[c]))
		if err == nil {
			row[i], err = parseNumber(text)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", names[i], err)
		}
	}
	return row, nil
}

var thousandsPattern = regexp.MustCompile(`^[-+−]?[1-9]\d{0,2}[.,]\d{3}$`)

// normalizeDecimalMark replaces a decimal comma by a point, and records whether the mark could be a thousands
// separator.
func (t *table) normalizeDecimalMark(text string) (string, error) {
	index := strings.IndexAny(text, ".,")
	if index < 0 {
		return text, nil
	}
	mark := text[index : index+1]
	if t.decimalMark != "" && t.decimalMark != mark || strings.ContainsAny(text[index+1:], ".,") {
		return "", fmt.Errorf("%q: use one decimal mark throughout, and no thousands separators", text)
	}
	// Between commas, a point is decimal; between semicolons, a comma is.
	if isConventional := (mark == ",") == (t.Comma == ';'); isConventional || !thousandsPattern.MatchString(text) {
		t.isMarkConfirmed = true
	} else if t.ambiguousNumber == "" {
		t.ambiguousNumber = text
	}
	t.decimalMark = mark
	return strings.Replace(text, ",", ".", 1), nil
}

var minusSigns = strings.NewReplacer("−", "-", "–", "-")

func parseNumber(text string) (float64, error) {
	v, err := strconv.ParseFloat(minusSigns.Replace(strings.TrimSpace(text)), 64)
	// ParseFloat also accepts Go's literals, and would read 0x1p-2 as 0.25 and 1_0 as 10.
	if errors.Is(err, strconv.ErrSyntax) || strings.ContainsAny(text, "xX_") {
		return 0, fmt.Errorf("%q is not a number", text)
	}
	return v, nil // an overflow is infinite, which ValidateInitialState reports
}

// Parse returns the state in a text such as "1,-2.5", validated by [sim.Model.ValidateInitialState].
func Parse(text string, m Domain) ([]float64, error) {
	var state []float64
	for part := range strings.SplitSeq(strings.Trim(text, "[]() "), ",") {
		v, err := parseNumber(part)
		if err != nil {
			return nil, err
		}
		state = append(state, v)
	}
	return m.ValidateInitialState(state)
}
