package sweep

import (
	"encoding/csv"
	"io"
	"slices"
	"strconv"

	"bellmesh/control/export"
	"bellmesh/sim"
)

// RowWriter writes a sweep as CSV, a row per point and state: the parameters, and then the columns of a query, or with
// [Sweep.BuildRunOptions] those of a run. A row that failed has only its parameters and its state.
type RowWriter struct {
	sweep   *Sweep
	table   *csv.Writer
	columns []string
}

// NewRowWriter writes the header. A column that has the name of a varied parameter gets the prefix "viz.".
func (s *Sweep) NewRowWriter(w io.Writer) (*RowWriter, error) {
	m := s.Problem.Model
	var parameters []string
	for _, r := range s.Ranges {
		parameters = append(parameters, r.Name)
	}
	columns := export.ListQueryColumns(m)
	if s.BuildRunOptions != nil {
		columns = export.ListOutcomeColumns(m)
	} else if m.IsAverage { // the value is then relative to that of the first start
		columns = append(columns, export.NameAverageColumn(m))
	}
	for k, name := range columns {
		if slices.Contains(parameters, name) {
			columns[k] = "viz." + name
		}
	}
	rows := &RowWriter{s, csv.NewWriter(w), slices.Concat(parameters, columns)}
	return rows, rows.table.WriteAll([][]string{rows.columns})
}

// WritePoint writes and flushes the rows of a point.
func (w *RowWriter) WritePoint(p *Point) error {
	rows := make([][]string, len(w.sweep.States))
	for k, state := range w.sweep.States {
		row := appendNumbers(nil, p.Parameters...)
		switch {
		case p.Err != nil || p.Answers[k].Err != nil:
			if w.sweep.BuildRunOptions != nil {
				row = append(row, strconv.Itoa(k+1))
			}
			row = appendNumbers(row, state...)
			row = append(row, make([]string, len(w.columns)-len(row))...)
		case w.sweep.BuildRunOptions != nil:
			row = export.AppendOutcomeRow(row, p.Solution.Model, k+1, p.Answers[k].Run)
		default:
			row = export.AppendQueryRow(row, p.Solution.Model, sim.BatchOf(p.Answers[k].State), p.Answers[k].Result, 0)
			if p.Solution.Model.IsAverage {
				row = appendNumbers(row, p.Solution.AveragePayoff)
			}
		}
		rows[k] = row
	}
	return w.table.WriteAll(rows)
}

func appendNumbers(row []string, values ...float64) []string {
	for _, value := range values {
		row = append(row, strconv.FormatFloat(value, 'g', -1, 64))
	}
	return row
}
