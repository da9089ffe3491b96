package statecsv

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"bellmesh/sim"
)

// ReadColumns is [Read] that also returns the columns with the given names, of which the file must have at least one.
// columns[i] has an entry for each state, which may be infinite or NaN, and is nil if no column is headed names[i].
func ReadColumns(filename string, r io.Reader, m *sim.Model, names []string) (states, columns [][]float64, err error) {
	text, err := readText(filename, r, maxFileBytes)
	if err != nil {
		return nil, nil, err
	}
	t, err := findStateHeader(filename, text, m)
	if err != nil {
		return nil, nil, err
	}
	stateCount := len(t.columns)
	headings := slices.Clone(m.StateNames()[:stateCount])
	var indices []int // in names, of the headings after the states
	for i, name := range names {
		switch extended, err := findHeader(filename, text, append(slices.Clone(headings), name)); {
		case extended != nil && err != nil:
			return nil, nil, err
		case extended != nil:
			t, headings, indices = extended, append(headings, name), append(indices, i)
		}
	}
	if indices == nil {
		return nil, nil, fmt.Errorf("%s: no column is headed %s", filename, strings.Join(names, " or "))
	}
	columns = make([][]float64, len(names))
	err = t.readRows(headings, func(row []float64) error {
		for k, i := range indices {
			columns[i] = append(columns[i], row[stateCount+k])
		}
		state, err := m.ValidateInitialState(row[:stateCount:stateCount])
		states = append(states, state)
		return err
	})
	if err == nil && states == nil {
		err = fmt.Errorf("%s has no states below its header", filename)
	}
	return states, columns, err
}
