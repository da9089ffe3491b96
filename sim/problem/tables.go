package problem

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/pelletier/go-toml/v2/unstable"

	"bellmesh/internal/vec"
	"bellmesh/sim/formula"
	"bellmesh/sim/statecsv"
)

// Limits on tables, which bound the memory of a problem and the size of its stored results.
const (
	maxTables      = 64
	maxTablePoints = 250_000 // in all tables
)

// TableData is the points that a [[table]] has taken from its file. It must not be modified.
// Its JSON keys are part of the format of solutions.
type TableData struct {
	Name string    `json:"name"`
	File string    `json:"file"` // as the problem writes it
	X    []float64 `json:"x"`
	Y    []float64 `json:"y"`
}

// TableLoader returns the points of the table with a name and a "file".
type TableLoader func(name, file string) (x, y []float64, err error)

// NewFileLoader returns the loader that reads CSV files, relative to a directory.
func NewFileLoader(directory string) TableLoader {
	return func(name, file string) (x, y []float64, err error) {
		path := file
		if !filepath.IsAbs(path) {
			path = filepath.Join(directory, filepath.FromSlash(file))
		}
		switch info, err := os.Stat(path); {
		case err != nil:
			return nil, nil, fmt.Errorf("cannot read %s: %w", path, cmp.Or(errors.Unwrap(err), err))
		case !info.Mode().IsRegular(): // opening a pipe would block
			return nil, nil, fmt.Errorf("%s is not a regular file", path)
		}
		f, err := os.Open(path)
		if err != nil {
			return nil, nil, err
		}
		defer f.Close()
		return statecsv.ReadPoints(path, f, name, maxTablePoints)
	}
}

// NewStoredLoader returns the loader of the tables that a result stores. It reads no file.
func NewStoredLoader(tables []TableData) TableLoader {
	return func(name, file string) (x, y []float64, err error) {
		for _, t := range tables {
			if t.Name == name && t.File == file {
				return t.X, t.Y, nil
			}
		}
		return nil, nil, fmt.Errorf("the points of %q are not stored with the problem", file)
	}
}

// HasSameTables reports whether the two problems have taken the same points from their tables' files.
func (p *Problem) HasSameTables(other *Problem) bool {
	return slices.EqualFunc(p.Tables, other.Tables, func(a, b TableData) bool { return slices.Equal(a.X, b.X) && slices.Equal(a.Y, b.Y) })
}

// declareTables declares the names in the [[table]] tables.
func (r *reader) declareTables() {
	r.checkTableCount("table", maxTables)
	tables := r.top.keys["table"].asTables()
	r.tables = make([]TableFormulation, len(tables))
	for index, e := range tables {
		s := e.asSection("[[table]]", "name", "points", "file", "interpolation")
		nameEntry := s.require("name", "by which formulas call it")
		name := nameEntry.asString()
		r.tables[index] = TableFormulation{Name: name, Line: s.line, Interpolation: string(formula.Linear), File: s.keys["file"].asString()}
		r.declare(name, tableRole, nameEntry.line, func() formula.Node {
			r.symbols[name].table = r.readTable(s, &r.tables[index])
			return 0
		})
	}
}

// readTables reads the tables that no formula has called, and lists the points of those from files.
func (r *reader) readTables() {
	for _, t := range r.tables {
		r.LookupTable(t.Name)
	}
	for _, t := range r.tables {
		if t.File != "" {
			r.p.Tables = append(r.p.Tables, TableData{t.Name, t.File, t.X, t.Y})
		}
	}
}

// readTable compiles a [[table]], and completes its formulation.
func (r *reader) readTable(s section, t *TableFormulation) *formula.Table {
	if e := s.keys["interpolation"]; e != nil {
		t.Interpolation = e.asKeyword(string(formula.Linear), string(formula.Step), string(formula.Spline))
	}
	var err error
	source := cmp.Or(s.keys["points"], s.keys["file"])
	switch {
	case s.keys["points"] != nil && s.keys["file"] != nil:
		fail(source.line, `the table %s takes either "points" or a "file", not both`, t.Name)
	case s.keys["points"] != nil:
		t.X, t.Y = r.readPoints(source, t.Name)
	case t.File != "":
		t.X, t.Y, err = r.loadTable(t.Name, t.File)
	default:
		fail(s.line, `the table %s needs points = [[x, y], …], or "file" with the path of a CSV file`, t.Name)
	}
	if r.tablePointCount += len(t.X); r.tablePointCount > maxTablePoints {
		fail(source.line, "the tables have more than %d points in all", maxTablePoints)
	}
	if err == nil {
		t.X, t.Y, err = sortPoints(t.X, t.Y)
	}
	var table *formula.Table
	if err == nil {
		table, err = formula.NewTable(t.X, t.Y, formula.Interpolation(t.Interpolation))
	}
	if err != nil {
		fail(source.line, "the table %s: %v", t.Name, err)
	}
	return table
}

func (r *reader) readPoints(e *entry, name string) (x, y []float64) {
	const example = "[[0, 1], [2, 4]], with one inner list [x, y] per point"
	description := "a point of " + name
	readCoordinate := func(e *entry) float64 {
		if e.kind == unstable.Integer || e.kind == unstable.Float { // a long list must not fill the graph
			return e.asLiteral()
		}
		if r.graph.InputMask(r.parseFormula(e, description).node)>>len(r.variables) != 0 { // see addParameterOffsets
			fail(e.line, "%s, %q, depends on a parameter to differentiate by; multiply the table by the parameter instead", description, truncate(e.text))
		}
		return r.parseNumber(e, description)
	}
	for _, point := range e.asList("points", example) {
		if len(point.asList("points", example)) != 2 {
			fail(point.line, "%s must be two numbers, [x, y], not %d", description, len(point.items))
		}
		x, y = append(x, readCoordinate(point.items[0])), append(y, readCoordinate(point.items[1]))
	}
	return x, y
}

// sortPoints checks a table's points, and returns copies in increasing order of x, without repetitions.
func sortPoints(x, y []float64) (sortedX, sortedY []float64, err error) {
	if len(x) == 0 || len(x) != len(y) {
		return nil, nil, fmt.Errorf("it has %d values of x and %d of y, expected at least one point", len(x), len(y))
	}
	points := make([][2]float64, len(x))
	for k := range points {
		if points[k] = [2]float64{x[k], y[k]}; !vec.IsFinite(x[k]) || !vec.IsFinite(y[k]) {
			return nil, nil, fmt.Errorf("the point %v is not finite", points[k])
		}
	}
	slices.SortStableFunc(points, func(a, b [2]float64) int { return cmp.Compare(a[0], b[0]) })
	for k, point := range slices.Compact(points) {
		if k > 0 && point[0] == sortedX[k-1] {
			return nil, nil, fmt.Errorf(`x = %v has two values, %v and %v; keep one, or use interpolation = "step" with one point per jump`, point[0], sortedY[k-1], point[1])
		}
		sortedX, sortedY = append(sortedX, point[0]), append(sortedY, point[1])
	}
	return sortedX, sortedY, nil
}
