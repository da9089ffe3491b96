package figure

import (
	"bytes"
	"encoding/xml"
	"strings"
	"testing"

	"bellmesh/control"
	"bellmesh/render"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

const saleProblem = `
[[state]]
name = "price"
range = [0, 8]
edge = "clamp"
rate = "grade"
[[state]]
name = "grade"
values = [1, 3]
[[event]]
name = "sell <all> & go"
optional = true
stop = true
value = "price"
[objective]
sense = "maximize"
discount = 0.5
`

func TestEventsAndCurvesSurviveTheRecipe(t *testing.T) {
	s := &control.Solution{
		Model: must(problem.Parse("sale.toml", []byte(saleProblem), nil)).Model, Method: "known", Controller: control.Greedy,
		Value: func(x sim.Batch, out []float64) { copy(out, x[0]) },
		Policy: func(x, u sim.Batch) error {
			for k, price := range x[0] {
				if u[0][k] = 0; price >= 2*x[1][k] {
					u[0][k] = 1
				}
			}
			return nil
		},
	}
	view := render.View{SliceState: []float64{1, 1}, CurveState: "grade", Field: "policy", Overlays: render.RunsOverlay | render.SwitchingOverlay}
	f := &Figure{Page: Page{Width: FullWidth, DPI: 72}}
	for _, kind := range []Kind{Map, Time} {
		f.Panels = append(f.Panels, must(NewPanel(t.Context(), s, Request{Kind: kind, View: view, Starts: [][]float64{{1, 1}}})))
	}
	encode := func(f *Figure, format Format) []byte {
		var file bytes.Buffer
		if err := f.Write(t.Context(), &file, format); err != nil {
			t.Fatal(err)
		}
		return file.Bytes()
	}
	restored := must(Read(encode(f, PNG)))
	svg := encode(restored, SVG)
	if !bytes.Equal(svg, encode(f, SVG)) || xml.Unmarshal(svg, new(struct{})) != nil {
		t.Error("the SVG of the restored figure differs from the original's, or is not well-formed")
	}
	for _, text := range []string{"grade = 3", "sell &lt;all&gt; &amp; go region", "stop: sell"} {
		if !bytes.Contains(svg, []byte(text)) {
			t.Errorf("the SVG lacks %q", text)
		}
	}
	contents := map[string]string{}
	for _, table := range must(restored.ListTables()) {
		var csv strings.Builder
		if err := table.Write(&csv); err != nil {
			t.Fatal(err)
		}
		contents[table.FileName] = csv.String()
	}
	if field := contents["a-field.csv"]; !strings.HasPrefix(field, "event,price,grade\n,0,1\n") || !strings.HasSuffix(field, "sell <all> & go,8,3\n") {
		t.Errorf("a-field.csv begins %.40q, expected the event's name, the price and the grade", field)
	}
	if gamma := strings.Fields(contents["a-gamma.csv"]); len(gamma) != 3 || gamma[0] != "line,price,grade" || !strings.HasSuffix(gamma[2], ",3") {
		t.Errorf("a-gamma.csv is %q, expected a point for each grade", gamma)
	}
}
