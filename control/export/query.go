package export

import (
	"encoding/csv"
	"io"
	"math"
	"slices"

	"bellmesh/control"
	"bellmesh/sim"
)

// valueErrorName is the name of the value's estimated absolute error.
const valueErrorName = "value_error"

// WriteQuery writes a CSV row for each state x, with the columns of [ListQueryColumns].
func WriteQuery(w io.Writer, m *sim.Model, x sim.Batch, result *control.QueryResult) error {
	table := csv.NewWriter(w)
	row := ListQueryColumns(m)
	if err := table.Write(row); err != nil {
		return err
	}
	for k := range x.Len() {
		row = AppendQueryRow(row[:0], m, x, result, k)
		if err := table.Write(row); err != nil {
			return err
		}
	}
	table.Flush()
	return table.Error()
}

// ListQueryColumns returns the header of a query: the state, its value, its controls, any optional event that they fire,
// and the value's error. For reachability, a last column has the verdict.
func ListQueryColumns(m *sim.Model) []string {
	columns := slices.Concat(m.StateNames(), []string{"value"}, listControlColumns(m), []string{disambiguateName(m, valueErrorName)})
	if m.Reachability != nil {
		columns = append(columns, disambiguateName(m, "verdict"))
	}
	return columns
}

// AppendQueryRow appends the fields of state k of a query to row. An unknown error is an empty field.
func AppendQueryRow(row []string, m *sim.Model, x sim.Batch, result *control.QueryResult, k int) []string {
	row = appendNumbers(appendNumbers(row, x.Point(k, nil)...), result.Values[k])
	eventNumber := 0
	if i := m.EventControl(); i >= 0 {
		eventNumber = getEventNumber(result.Controls[i][k])
	}
	row = appendNumbers(appendControls(row, m, result.Controls.Point(k, nil), eventNumber), result.ValueErrors[k])
	if math.IsNaN(result.ValueErrors[k]) {
		row[len(row)-1] = ""
	}
	if result.Verdicts != nil {
		row = append(row, string(result.Verdicts[k]))
	}
	return row
}

// NameAverageColumn returns the name of a column of [control.Solution.AveragePayoff].
func NameAverageColumn(m *sim.Model) string { return disambiguateName(m, "average_payoff") }
