package statecsv

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"bellmesh/internal/vec"
)

// MaxPointFileBytes is the size of the largest file that [ReadPoints] reads.
const MaxPointFileBytes = 32 << 20

// ReadPoints returns at most maxCount finite points of a function from a CSV file, in the file's order. The file has
// the columns x and y, with or without a header. If a column is headed yName, that is y, the first other is x, and
// there may be more. The file's name is for messages.
func ReadPoints(filename string, r io.Reader, yName string, maxCount int) (x, y []float64, err error) {
	text, err := readText(filename, r, MaxPointFileBytes)
	if err != nil {
		return nil, nil, err
	}
	t, err := findPointColumns(filename, text, yName)
	if err != nil {
		return nil, nil, err
	}
	err = t.readRows([]string{"x", "y"}, func(point []float64) error {
		switch {
		case slices.ContainsFunc(point, vec.IsNonFinite):
			return fmt.Errorf("the point %v is not finite", point)
		case len(x) == maxCount:
			return fmt.Errorf("the file has more than the limit of %d points", maxCount)
		}
		x, y = append(x, point[0]), append(y, point[1])
		return nil
	})
	return x, y, err
}

// countNumbers returns the number of fields that hold a number, with either decimal mark.
func countNumbers(fields []string) (count int) {
	for _, field := range fields {
		if _, err := parseNumber(strings.Replace(field, ",", ".", 1)); err == nil {
			count++
		}
	}
	return count
}

// findPointColumns returns a reader of the rows of numbers in a text. Its separator is the one that gives the most
// such rows among the first lines.
func findPointColumns(filename, text, yName string) (*table, error) {
	lines := strings.SplitN(text[:min(len(text), maxHeaderBytes)], "\n", 2*maxHeaderLines+1)
	lines = lines[:min(len(lines), 2*maxHeaderLines)]
	var records [][]string
	separator, mostRows := ',', 0
	for _, candidate := range "\t;|, " { // the comma comes late, since it may be a decimal mark
		var split [][]string
		rowCount := 0
		for _, line := range lines {
			fields, _ := newReader(line, candidate).Read()
			if split = append(split, fields); isPointRow(fields) {
				rowCount++
			}
		}
		if rowCount > mostRows {
			records, separator, mostRows = split, candidate, rowCount
		}
	}
	if mostRows == 0 {
		return nil, fmt.Errorf("%s has no row of two numbers, x and y; write a date or a time of day as a number, such as hours from the start", filename)
	}
	first := slices.IndexFunc(records, isPointRow)
	row := records[first]
	// The header is the nearest line above with text and no number, so that a first row with a bad field is reported.
	for first > 0 && (countFields(records[first-1]) == 0 || countNumbers(records[first-1]) > 0 && countFields(records[first-1]) <= len(row) && separator != ' ') {
		first--
	}
	var header []string
	if first > 0 {
		header = records[first-1]
		if separator == ' ' && header[0] == "#" { // as NumPy writes it
			header = header[1:]
		}
	}
	columns, err := selectPointColumns(header, row, yName)
	if err != nil {
		return nil, fmt.Errorf("%s:%d: %w", filename, max(first, 1), err)
	}
	for _, line := range lines[:first] {
		text = text[len(line)+1:]
	}
	width := max(countFields(row), slices.Max(columns)+1)
	if len(header) >= len(row) {
		width = len(header)
	}
	return &table{Reader: newReader(text, separator), filename: filename, text: text, skippedLines: first, columns: columns, headerWidth: width}, nil
}

func isPointRow(fields []string) bool {
	return countNumbers(fields) >= 2 && !strings.HasPrefix(fields[0], "#")
}

// selectPointColumns returns the columns of x and y, from the line above the data and a row of numbers.
func selectPointColumns(header, row []string, yName string) ([]int, error) {
	var used, named []int
	for column, field := range row {
		if strings.TrimSpace(field) != "" {
			used = append(used, column)
			if column < len(header) && strings.TrimSpace(header[column]) != "" {
				named = append(named, column)
			}
		}
	}
	if len(named) >= 2 && used[len(used)-1] < len(header) { // an unnamed column numbers the rows
		used = named
	}
	matches, _, err := matchColumns(header, []string{yName})
	switch {
	case len(named) >= 2 && len(matches) == 1 && !slices.Contains(used, matches[0]):
		return []int{used[0], matches[0]}, err
	case len(named) >= 2 && len(matches) == 1 && (used[len(used)-1] < len(header) || len(used) == 2):
		return []int{slices.DeleteFunc(used, func(column int) bool { return column == matches[0] })[0], matches[0]}, err
	case len(used) == 2:
		return used, nil
	}
	return nil, fmt.Errorf("the rows have %d fields, expected x and y, or a column headed %q for y; decimal commas need semicolons between the fields", len(used), yName)
}
