package export

import (
	"encoding/csv"
	"io"
	"slices"
	"strconv"

	"bellmesh/sim"
)

// RunWriter writes runs as CSV, a batch at a time, and numbers them from 1.
type RunWriter struct {
	table    *csv.Writer
	header   []string // nil once written
	runCount int
	// writeRows writes the rows of the run with the given number.
	writeRows func(table *csv.Writer, number int, run *sim.Run) error
}

// NewOutcomeWriter returns a writer of one row per run, with the columns of [ListOutcomeColumns].
func NewOutcomeWriter(w io.Writer, m *sim.Model) *RunWriter {
	return &RunWriter{
		table:  csv.NewWriter(w),
		header: ListOutcomeColumns(m),
		writeRows: func(table *csv.Writer, number int, run *sim.Run) error {
			return table.Write(AppendOutcomeRow(nil, m, number, run))
		},
	}
}

// ListOutcomeColumns returns the header of a run's number, its start, and how it ended. For each set of a reachability
// problem a further column has the time of the first entry, and is empty if there was none.
func ListOutcomeColumns(m *sim.Model) []string {
	columns := slices.Concat([]string{"run"}, m.StateNames(), []string{"outcome", "region", "time", "return", "predicted"})
	if m.Reachability != nil && m.Reachability.Avoid != nil {
		columns = append(columns, disambiguateName(m, "avoid_time"))
	}
	if m.Reachability != nil && m.Reachability.Target != nil {
		columns = append(columns, disambiguateName(m, "target_time"))
	}
	return columns
}

// AppendOutcomeRow appends the fields of a run with the given number to row.
func AppendOutcomeRow(row []string, m *sim.Model, number int, run *sim.Run) []string {
	row = append(appendNumbers(append(row, strconv.Itoa(number)), run.States[0]...), run.Outcome.String(), escapeFormula(run.Region))
	row = appendNumbers(row, run.Duration(), run.Return, run.Predicted)
	if m.Reachability != nil && m.Reachability.Avoid != nil {
		row = appendEntryTime(row, run.AvoidEntry)
	}
	if m.Reachability != nil && m.Reachability.Target != nil {
		row = appendEntryTime(row, run.TargetEntry)
	}
	return row
}

func appendEntryTime(row []string, entry sim.SetEntry) []string {
	if !entry.IsEntered {
		return append(row, "")
	}
	return appendNumbers(row, entry.Time)
}

// NewTraceWriter returns a writer of every row of every run: the run's number, the time, the state and the controls,
// and in a problem with events, the one that fires from the row.
func NewTraceWriter(w io.Writer, m *sim.Model) *RunWriter { return newTraceWriter(w, m, false) }

// NewFilteredTraceWriter is [NewTraceWriter] with a last column, filtered, which is 1 where a safety filter replaced the controls.
func NewFilteredTraceWriter(w io.Writer, m *sim.Model) *RunWriter { return newTraceWriter(w, m, true) }

func newTraceWriter(w io.Writer, m *sim.Model, hasFilter bool) *RunWriter {
	header := slices.Concat([]string{"run", "time"}, m.StateNames(), listControlColumns(m))
	if hasFilter {
		header = append(header, disambiguateName(m, "filtered"))
	}
	return &RunWriter{
		table:  csv.NewWriter(w),
		header: header,
		writeRows: func(table *csv.Writer, number int, run *sim.Run) error {
			row := []string{strconv.Itoa(number)}
			for i, t := range run.Times {
				eventNumber := 0
				if run.Events != nil {
					eventNumber = run.Events[i]
				}
				row = appendControls(appendNumbers(appendNumbers(row[:1], t), run.States[i]...), m, run.Controls[i], eventNumber)
				if hasFilter && run.Filtered != nil && run.Filtered[i] {
					row = append(row, "1")
				} else if hasFilter {
					row = append(row, "0")
				}
				if err := table.Write(row); err != nil {
					return err
				}
			}
			return nil
		},
	}
}

// WriteRuns writes and flushes the next runs.
func (w *RunWriter) WriteRuns(runs []*sim.Run) error {
	if w.header != nil {
		if err := w.table.Write(w.header); err != nil {
			return err
		}
		w.header = nil
	}
	for _, run := range runs {
		w.runCount++
		if err := w.writeRows(w.table, w.runCount, run); err != nil {
			return err
		}
	}
	w.table.Flush()
	return w.table.Error()
}
