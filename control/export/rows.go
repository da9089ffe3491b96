package export

import (
	"encoding/csv"
	"io"
	"slices"
	"strings"

	"bellmesh/sim"
)

// AnswerWriter writes a CSV row for each request of a stream, and flushes it. Its last column has the request's error, if any.
type AnswerWriter struct {
	table *csv.Writer
	row   []string
}

// NewAnswerWriter writes the header: the columns, followed by that of the errors.
func NewAnswerWriter(w io.Writer, m *sim.Model, columns []string) (*AnswerWriter, error) {
	a := &AnswerWriter{table: csv.NewWriter(w), row: make([]string, len(columns)+1)}
	return a, a.table.WriteAll([][]string{append(slices.Clip(columns), disambiguateName(m, "error"))})
}

// WriteAnswer writes one line. The fields may be nil, for a request that has only an error.
func (a *AnswerWriter) WriteAnswer(fields []string, requestErr error) error {
	clear(a.row)
	copy(a.row, fields)
	if requestErr != nil {
		// Callers split lines at commas, so the message has none, nor a line end.
		message := strings.ReplaceAll(strings.ToValidUTF8(requestErr.Error(), "?"), ",", ";")
		a.row[len(a.row)-1] = escapeFormula(strings.Join(strings.Fields(message), " "))
	}
	return a.table.WriteAll([][]string{a.row})
}
