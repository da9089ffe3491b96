package export

import (
	"context"
	"encoding/csv"
	"io"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"bellmesh/sim"
)

// WriteColumns writes named columns of numbers as CSV.
func WriteColumns(w io.Writer, names []string, columns sim.Batch) error {
	return writeNumbers(context.Background(), w, 1, names, slices.Repeat([]formatter{appendNumber}, len(columns)), columns.Len(), func(from, to int) sim.Batch { return columns.View(from, to, nil) })
}

// WriteLabeled writes CSV rows that each have text labels followed by numbers.
func WriteLabeled(w io.Writer, header []string, rows iter.Seq2[[]string, []float64]) error {
	table := csv.NewWriter(w)
	if err := table.Write(header); err != nil {
		return err
	}
	var row []string
	for labels, values := range rows {
		row = row[:0]
		for _, label := range labels {
			row = append(row, escapeFormula(label))
		}
		row = appendNumbers(row, values...)
		if err := table.Write(row); err != nil {
			return err
		}
	}
	table.Flush()
	return table.Error()
}

// writeCSV writes a row per point: the states along the axes, the other states, and the fields.
func (d *dataset) writeCSV(ctx context.Context, w io.Writer) error {
	states := slices.Concat(d.axes, d.fixedStates)
	formatters := slices.Repeat([]formatter{appendNumber}, len(states)+len(d.fields))
	if i := slices.IndexFunc(d.fields, func(c column) bool { return c.isEvent }); i >= 0 {
		formatters[len(states)+i] = newEventFormatter(d.model)
	}
	return writeNumbers(ctx, w, d.Workers, slices.Concat(d.listStateNames(states), d.listFieldNames()), formatters, d.PointCount(), func(from, to int) (columns sim.Batch) {
		x := d.computePositions(from, to)
		for _, i := range states {
			columns = append(columns, x[i])
		}
		for _, f := range d.fields {
			columns = append(columns, f.values(from, to))
		}
		return columns
	})
}

// formatter appends a value as a CSV field.
type formatter func(b []byte, value float64) []byte

// writeNumbers writes a header and n rows, with a formatter per column. It calls rows concurrently for ranges of row indices.
func writeNumbers(ctx context.Context, w io.Writer, workers int, header []string, formatters []formatter, n int, rows func(from, to int) sim.Batch) error {
	if err := csv.NewWriter(w).WriteAll([][]string{header}); err != nil {
		return err
	}
	return writeBlocks(ctx, w, workers, n, func(b []byte, from, to int) []byte {
		columns := rows(from, to)
		texts := make([][]byte, len(columns)) // of the last row, which most columns of a grid repeat
		for k := range to - from {
			for i, column := range columns {
				if k == 0 || math.Float64bits(column[k]) != math.Float64bits(column[k-1]) {
					texts[i] = formatters[i](texts[i][:0], column[k])
				}
				b = append(append(b, texts[i]...), ',')
			}
			b[len(b)-1] = '\n'
		}
		return b
	})
}

// appendNumber appends the shortest text that reads back as exactly v.
func appendNumber(b []byte, v float64) []byte { return strconv.AppendFloat(b, v, 'g', -1, 64) }

// appendNumbers appends the texts of the values to a row.
func appendNumbers(row []string, values ...float64) []string {
	for _, v := range values {
		row = append(row, string(appendNumber(make([]byte, 0, 24), v)))
	}
	return row
}

// escapeFormula prevents a spreadsheet from evaluating s as a formula.
func escapeFormula(s string) string {
	if strings.IndexAny(s, "=+-@\t\r") == 0 {
		return "'" + s
	}
	return s
}
