package figure

import (
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"

	"bellmesh/control/export"
	"bellmesh/render"
	"bellmesh/sim"
)

// Table is one CSV table of a figure's plotted data.
type Table struct {
	// FileName is the file name, such as field.csv, or b-field.csv for the second of several panels.
	FileName string
	// Write writes the table as CSV.
	Write func(io.Writer) error
}

// ListTables returns the plotted data. docs/reference/formats.md describes the columns.
func (f *Figure) ListTables() (tables []Table, err error) {
	for k := range f.Panels {
		p := &f.Panels[k]
		registerTable := func(name string, write func(io.Writer) error) {
			tables = append(tables, Table{formatTableFile(name, k, len(f.Panels)), write})
		}
		if p.Charts != nil {
			registerTable("charts", p.writeCharts)
		}
		if p.Map == nil && p.Runs == nil {
			continue
		}
		model, err := p.loadModel()
		if err != nil {
			return nil, err
		}
		if p.Runs != nil {
			runs := p.listAllPaths()
			registerTable("runs", func(w io.Writer) error { return export.NewTraceWriter(w, model).WriteRuns(runs) })
		}
		if p.Map != nil {
			if len(p.Map.View.SliceState) != model.Dim() {
				return nil, errCorrupt
			}
			addMapTables(p.Map, model, registerTable)
		}
	}
	return tables, nil
}

func formatTableFile(name string, panel, panelCount int) string {
	if panelCount > 1 {
		return fmt.Sprintf("%c-%s.csv", 'a'+panel, name)
	}
	return name + ".csv"
}

// ListTableFiles predicts, before solving, the [Table.FileName] names of the requested panel,
// given its index, the figure's panel count, and whether the solution will be a point cloud.
func (r *Request) ListTableFiles(panel, panelCount int, isCloud bool) (files []string) {
	hasOverlay := func(layer render.Overlays) bool {
		return r.Kind.HasSlice() && !r.Kind.HasCamera() && r.View.Overlays.Has(layer)
	}
	hasVertices := r.Kind == Mesh || hasOverlay(render.MeshOverlay)
	for name, isWritten := range map[string]bool{
		"charts":         r.Kind == Time || r.Kind == Convergence,
		"runs":           r.hasRuns(),
		"field":          r.Kind.HasField() && r.Kind != Isosurface && r.View.Field != render.NoField,
		"stencil":        hasOverlay(render.StencilOverlay),
		"points":         hasVertices && isCloud,
		"mesh":           hasVertices && !isCloud,
		"gamma":          hasOverlay(render.SwitchingOverlay),
		"opponent-gamma": hasOverlay(render.OpponentSwitchingOverlay),
		"boundary":       hasOverlay(render.BoundaryOverlay),
		"isosurface":     r.Kind == Isosurface,
		"flow":           hasOverlay(render.FlowOverlay),
	} {
		if isWritten {
			files = append(files, formatTableFile(name, panel, panelCount))
		}
	}
	slices.Sort(files)
	return files
}

// rowGenerator calls row for each row of a numeric table.
type rowGenerator func(row func(numbers ...float64))

func addMapTables(m *render.Map, model *sim.Model, registerTable func(string, func(io.Writer) error)) {
	x, y := model.States[m.View.Axes[0]].Name, model.States[m.View.Axes[1]].Name
	// A curve has no second state axis, so it omits the columns at the indices yColumns.
	addTable := func(name string, header []string, yColumns []int, generateRows rowGenerator) {
		registerTable(name, func(w io.Writer) error {
			header := header // shadowed because a table may be written twice
			columns := make(sim.Batch, len(header))
			generateRows(func(numbers ...float64) {
				for i, v := range numbers {
					columns[i] = append(columns[i], v)
				}
			})
			for _, i := range slices.Backward(yColumns) {
				if m.IsCurve() {
					header = slices.Concat(header[:i], header[i+1:])
					columns = slices.Concat(columns[:i], columns[i+1:])
				}
			}
			return export.WriteColumns(w, header, columns)
		})
	}
	// With a curve for each value of a discrete state, a table of what differs between them ends in that state's column.
	addCurveTable := func(name string, header []string, yColumns []int, generateRows func(render.Curve, func(...float64))) {
		if m.Family != nil {
			header = append(header, model.States[m.Family.StateIndex].Name)
		}
		addTable(name, header, yColumns, func(row func(...float64)) {
			for _, curve := range m.ListCurves() {
				generateRows(curve, func(numbers ...float64) { row(append(numbers, curve.Value)[:len(header)]...) })
			}
		})
	}
	addReferenceTable := func(name, column string) {
		addCurveTable(name, []string{x, y, column}, []int{1}, func(curve render.Curve, row func(...float64)) {
			for at, value := range iterateReference(m, curve) {
				row(at.X, at.Y, value)
			}
		})
	}
	if m.Reference != nil && !m.Reference.IsSubtracted {
		addReferenceTable("reference", append(slices.Clone(m.ControlNames), m.View.Field)[0])
	}
	if volume := m.Volume; volume != nil {
		addTable("isosurface", []string{"triangle", x, y, model.States[volume.StateIndex].Name}, nil, func(row func(...float64)) {
			for k, triangle := range volume.ListTriangles() {
				for _, vertex := range triangle {
					row(float64(k+1), widenShortest(float32(vertex[0])), widenShortest(float32(vertex[1])), widenShortest(float32(vertex[2])))
				}
			}
		})
	} else if m.ControlNames != nil && m.Scale.Classes != nil && m.ControlIndex == model.EventControl() {
		registerTable("field", func(w io.Writer) error { return writeEventField(w, m, model) })
	} else if m.HasPointDifferences() {
		addReferenceTable("field", m.View.Field)
	} else if !m.OverlaysOnly {
		names := []string{m.View.Field}
		if m.ControlNames != nil {
			names = m.ControlNames
		}
		addCurveTable("field", append([]string{x, y}, names...), []int{1}, func(curve render.Curve, row func(...float64)) {
			for at, v := range m.IterateSamples(curve.Field) {
				if m.Scale.Classes != nil && v == v {
					row(append([]float64{at.X, at.Y}, m.ClassControls[int(v)]...)...)
				} else {
					row(append([]float64{at.X, at.Y}, slices.Repeat([]float64{widenShortest(v)}, len(names))...)...)
				}
			}
		})
	}
	if m.Stencil != nil {
		addTable("stencil", []string{x, y, "probability"}, []int{1}, func(row func(...float64)) {
			for k, vertex := range m.Stencil.Vertices {
				row(vertex.X, vertex.Y, m.Stencil.Weights[k])
			}
		})
	}
	if m.CloudPoints != nil {
		addTable("points", []string{x, y}, []int{1}, func(row func(...float64)) {
			for _, p := range m.CloudPoints {
				row(p.X, p.Y)
			}
		})
	} else if m.View.Overlays.Has(render.MeshOverlay) {
		addCurveTable("mesh", []string{x + "_lo", x + "_hi", y + "_lo", y + "_hi"}, []int{2, 3}, func(curve render.Curve, row func(...float64)) {
			for _, c := range curve.Cells {
				row(c.Min.X, c.Max.X, c.Min.Y, c.Max.Y)
			}
		})
	}
	addLineTable := func(layer render.Overlays, getLines func(render.Curve) [][]render.Point) {
		if !m.View.Overlays.Has(layer) {
			return
		}
		addCurveTable(layer.Names()[0], []string{"line", x, y}, []int{2}, func(curve render.Curve, row func(...float64)) {
			for k, line := range getLines(curve) {
				for _, p := range line {
					row(float64(k+1), p.X, p.Y)
				}
			}
		})
	}
	addLineTable(render.SwitchingOverlay, func(c render.Curve) [][]render.Point { return c.SwitchingCurves })
	addLineTable(render.OpponentSwitchingOverlay, func(c render.Curve) [][]render.Point { return c.OpponentCurves })
	addLineTable(render.BoundaryOverlay, func(c render.Curve) [][]render.Point { return c.Boundary })
	if m.View.Overlays.Has(render.FlowOverlay) {
		addTable("flow", []string{x, y, x + "_rate", y + "_rate"}, []int{1, 3}, func(row func(...float64)) {
			for _, v := range m.Flow {
				row(v.Position.X, v.Position.Y, v.Rate.X, v.Rate.Y)
			}
		})
	}
}

// iterateReference yields the reference's data for one curve of the map, or else its formula's samples.
func iterateReference(m *render.Map, curve render.Curve) iter.Seq2[render.Point, float64] {
	index := slices.IndexFunc(m.ListCurves(), func(c render.Curve) bool { return c.Field == curve.Field })
	convertClass := func(value float64) float64 {
		if value >= 0 && value < float64(len(m.ClassControls)) && len(m.ControlNames) == 1 {
			return m.ClassControls[int(value)][0]
		}
		return value
	}
	return func(yield func(render.Point, float64) bool) {
		for _, s := range m.ListReferenceSamples() {
			if s.CurveIndex == index && !yield(s.Position, convertClass(s.Value)) {
				return
			}
		}
		if m.Reference.DataCount > 0 || index < 0 || index >= len(m.Reference.Grids) {
			return
		}
		for at, value := range m.IterateSamples(&m.Reference.Grids[index]) {
			if !yield(at, convertClass(widenShortest(value))) {
				return
			}
		}
	}
}

// writeEventField writes the policy's choice of an optional event by its name, which is empty where it fires none.
func writeEventField(w io.Writer, m *render.Map, model *sim.Model) error {
	header := []string{m.ControlNames[0]}
	for _, axis := range m.View.ListAxes(model) {
		header = append(header, model.States[axis].Name)
	}
	if m.Family != nil {
		header = append(header, model.States[m.Family.StateIndex].Name)
	}
	return export.WriteLabeled(w, header, func(yield func([]string, []float64) bool) {
		for _, curve := range m.ListCurves() {
			for at, class := range m.IterateSamples(curve.Field) {
				name := ""
				if class > 0 && int(class) < len(m.Scale.Classes) {
					name = m.Scale.Classes[int(class)]
				}
				if m.IsCurve() {
					at.Y = curve.Value
				}
				if !yield([]string{name}, []float64{at.X, at.Y}[:len(header)-1]) {
					return
				}
			}
		}
	})
}

// widenShortest returns the float64 with the fewest decimal digits that rounds to v.
func widenShortest(v float32) float64 {
	x, _ := strconv.ParseFloat(strconv.FormatFloat(float64(v), 'g', -1, 32), 64)
	return x
}

func (p *Panel) writeCharts(w io.Writer) error {
	return export.WriteLabeled(w, []string{"chart", "series", "x", "y"}, func(yield func([]string, []float64) bool) {
		for _, c := range p.Charts {
			for k, s := range c.Series {
				if s.Name == "" {
					s.Name = "run " + strconv.Itoa(k+1)
				}
				for j, curve := range append([][]render.Point{s.Points}, s.SamplePaths...) {
					name := s.Name
					if s.SamplePaths != nil {
						name += " path " + strconv.Itoa(j+1)
					}
					for _, at := range curve {
						if !yield([]string{c.Y.Label, name}, []float64{at.X, at.Y}) {
							return
						}
					}
				}
			}
		}
	})
}
