package export

import (
	"bytes"
	"encoding/csv"
	"slices"

	"bellmesh/sim"
)

// omitEventControl returns a copy of a list with an entry per control, without that of the event control.
func omitEventControl[T any](m *sim.Model, entries []T) []T {
	entries = slices.Clone(entries)
	if i := m.EventControl(); i >= 0 {
		return slices.Delete(entries, i, i+1)
	}
	return entries
}

// listControlColumns returns the header of the controls in queries and traces. A problem with events has a last column for those.
func listControlColumns(m *sim.Model) []string {
	names := omitEventControl(m, m.ControlNames())
	if len(m.Events) > 0 {
		names = append(names, disambiguateName(m, "event"))
	}
	return names
}

// appendControls appends the columns of listControlColumns to a row. eventNumber is as in [sim.Run.Events].
func appendControls(row []string, m *sim.Model, u []float64, eventNumber int) []string {
	if len(m.Events) == 0 {
		return appendNumbers(row, u...)
	}
	return append(appendNumbers(row, omitEventControl(m, u)...), escapeFormula(m.GetEventName(eventNumber)))
}

// getEventNumber converts a value of the event control, which is NaN where the policy fails.
func getEventNumber(control float64) int {
	if control > 0 {
		return int(control)
	}
	return 0
}

// listEventNames returns the name of each value of the event control, starting with "" for 0.
func listEventNames(m *sim.Model) []string {
	names := make([]string, len(m.Events)+1)
	for number := range names {
		names[number] = m.GetEventName(number)
	}
	return names
}

// newEventFormatter returns a function that appends a value of the event control as a CSV field with the event's name.
func newEventFormatter(m *sim.Model) formatter {
	var fields [][]byte
	for _, name := range listEventNames(m) {
		var line bytes.Buffer
		_ = csv.NewWriter(&line).WriteAll([][]string{{escapeFormula(name)}}) // a buffer does not fail
		fields = append(fields, bytes.TrimSuffix(line.Bytes(), []byte("\n")))
	}
	return func(b []byte, control float64) []byte { return append(b, fields[getEventNumber(control)]...) }
}
