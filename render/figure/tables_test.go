package figure

import (
	"bytes"
	"encoding/csv"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"
)

func readTables(t *testing.T, f *Figure) map[string][][]string {
	tables := map[string][][]string{}
	for _, table := range must(f.ListTables()) {
		var text bytes.Buffer
		if err := table.Write(&text); err != nil {
			t.Fatal(err)
		}
		tables[table.FileName] = must(csv.NewReader(&text).ReadAll())
	}
	return tables
}

func TestFieldTableMatchesField(t *testing.T) {
	rows := readTables(t, newValueFigure(t, func(y, v float64) float64 { return y + 10*v }))["field.csv"]
	if len(rows) < 1000 {
		t.Fatalf("got %d rows, expected at least 1000", len(rows))
	}
	for _, row := range rows[1:] {
		number := func(k int) float64 { return must(strconv.ParseFloat(row[k], 64)) }
		if !scalar.EqualWithinAbs(number(0)+10*number(1), number(2), 1e-5) { // samples have 32 bits
			t.Fatalf("%q has the row %q, expected y + 10v", rows[0], row)
		}
	}
}

func TestEachPanelHasItsTables(t *testing.T) {
	tables := readTables(t, newAllKindsFigure(t))
	for name, header := range map[string]string{
		"a-field.csv": "y,v,value", "a-gamma.csv": "line,y,v", "d-mesh.csv": "y_lo,y_hi,v_lo,v_hi", "e-runs.csv": "run,time,y,v,u",
		"f-charts.csv": "chart,series,x,y", "g-charts.csv": "chart,series,x,y", "h-field.csv": "y,v,u", "h-flow.csv": "y,v,y_rate,v_rate",
	} {
		if rows := tables[name]; len(rows) < 3 || strings.Join(rows[0], ",") != header {
			t.Errorf("%s begins with %q, expected %s", name, rows[:min(len(rows), 3)], header)
		}
	}
}
