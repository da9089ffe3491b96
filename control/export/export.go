// Package export writes solutions and runs for other programs: NumPy, CSV and VTU.
// docs/reference/formats.md describes the files.
package export

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"bellmesh/control"
	"bellmesh/control/stationary"
	"bellmesh/meshes"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

// Format is an export format, named by its file name extension. docs/reference/formats.md describes each.
type Format string

// The formats.
const (
	NPZ Format = ".npz"
	CSV Format = ".csv"
	VTU Format = ".vtu"
)

var writers = map[Format]func(*dataset, context.Context, io.Writer) error{
	NPZ: (*dataset).writeNPZ, CSV: (*dataset).writeCSV, VTU: (*dataset).writeVTU,
}

// DetectFormat returns the format that the extension of path selects.
func DetectFormat(path string) (Format, error) {
	f := Format(strings.ToLower(filepath.Ext(path)))
	if writers[f] == nil {
		return "", fmt.Errorf("cannot export to %s: its name must end in .npz, .csv or .vtu, or in .c for a controller", path)
	}
	return f, nil
}

// Export specifies which fields of a solution to write, at which points and in which format.
type Export struct {
	Format Format
	// Grid is where to sample the fields; nil is at the vertices of the solution's mesh.
	Grid *Grid
	// Fields are "value", "value_error", "policy" for all controls, "diagnostics" for every diagnostic but the density,
	// or names of controls, diagnostics and definitions. The default is "value" and "policy", and without a Grid "diagnostics".
	Fields []string
	// Reference, if set, adds the field "difference": the value less it.
	Reference sim.Field
	// Evaluation selects the source of the value and the policy on a grid. At the vertices it is always the mesh.
	Evaluation control.Evaluation
	// Progress, if set, is called with the fraction done of optimizing trajectories, or of estimating the mesh's error.
	// Calls do not overlap.
	Progress func(fraction float64)
	// Workers is the number of threads; 0 is all. The file does not depend on it.
	Workers int
}

// Validate validates the export against the model, so that errors are reported before solving.
func (e Export) Validate(m *sim.Model) error {
	if writers[e.Format] == nil {
		return fmt.Errorf("unknown export format %q, expected .npz, .csv or .vtu", e.Format)
	}
	if n := len(e.listAxes(m)); e.Format == VTU && n > maxSimplexDimension {
		return fmt.Errorf("a .vtu file holds at most %d axes, not %d: choose a slice with --axes, such as --axes %s",
			maxSimplexDimension, n, strings.Join(m.StateNames()[:2], ","))
	}
	if err := e.Evaluation.Validate(m); err != nil {
		return err
	}
	if e.Grid == nil && e.Evaluation == control.EvaluateTrajectory {
		return errors.New(`the evaluation "trajectory" needs --grid or --axes: the vertices and the MDP always hold the mesh's values`)
	}
	if e.Grid != nil {
		if err := e.Grid.validate(m); err != nil {
			return err
		}
	}
	available := solutionFields
	if name := stationary.FieldName(m); name != "" {
		available = append(slices.Clip(available), name)
	}
	_, err := e.selectFields(m, available)
	return err
}

// listAxes returns the indices of the states that vary.
func (e Export) listAxes(m *sim.Model) (axes []int) {
	if e.Grid != nil {
		return e.Grid.Axes
	}
	for i := range m.States {
		axes = append(axes, i)
	}
	return axes
}

// Write writes the file. Fields are streamed; only the controls, the value's errors and optimized values are held in memory.
func (e Export) Write(ctx context.Context, w io.Writer, s *control.Solution) error {
	if err := e.Validate(s.Model); err != nil {
		return err
	}
	d := &dataset{Export: e, solution: s, model: s.Model, axes: e.listAxes(s.Model)}
	for i := range s.Model.States {
		if !slices.Contains(d.axes, i) {
			d.fixedStates = append(d.fixedStates, i)
		} else if !s.Model.States[i].IsDiscrete() {
			d.cellDim++
		}
	}
	switch {
	case e.Grid != nil:
		d.geometry = newLattice(s.Model, e.Grid)
	case s.Mesh != nil:
		d.mesh = s.Mesh.Unroll()
		d.geometry = d.mesh
	case s.Layers != nil:
		d.mesh = newLayeredGeometry(s.Layers)
		d.geometry = d.mesh
	default:
		return fmt.Errorf("the method %s has no mesh: sample it with --grid", s.Method)
	}
	if err := d.loadFields(ctx); err != nil {
		return err
	}
	return writers[e.Format](d, ctx, w)
}

// geometry is a set of points, each with a coordinate for every state, joined into axis-aligned cells
// along the continuous axes.
// [meshes.Unrolled] describes the methods.
type geometry interface {
	PointCount() int
	CellCount() int
	Corners(cell int, points []int32)
	Orientation(cell int) meshes.Orientation
	Positions(from int, x [][]float64)
	Probes(from int, x [][]float64)
}

// dataset is the format-independent content of an export.
type dataset struct {
	Export
	geometry
	mesh              meshGeometry // nil on a grid
	solution          *control.Solution
	model             *sim.Model
	axes, fixedStates []int // state indices: those that vary, in order, and the others
	cellDim           int   // the number of continuous states among the axes
	fields            []column
	evaluation        control.Evaluation // the one that was used: mesh or trajectory
}

// computePositions returns the states at a range of points.
func (d *dataset) computePositions(from, to int) sim.Batch {
	x := sim.NewBatch(d.model.Dim(), to-from)
	d.Positions(from, x)
	return x
}

// computeProbes returns the states at which the mesh's fields are evaluated for a range of points.
func (d *dataset) computeProbes(from, to int) sim.Batch {
	x := sim.NewBatch(d.model.Dim(), to-from)
	d.Probes(from, x)
	return x
}

// listStateNames returns the names of the states with the given indices.
func (d *dataset) listStateNames(states []int) []string {
	names := make([]string, len(states))
	for k, i := range states {
		names[k] = d.model.States[i].Name
	}
	return names
}

func (d *dataset) listFieldNames() []string {
	names := make([]string, len(d.fields))
	for k, f := range d.fields {
		names[k] = f.name
	}
	return names
}

// encodeMetadata returns the labels and the provenance of the data as JSON.
func (d *dataset) encodeMetadata() ([]byte, error) {
	at := map[string]float64{}
	labels := map[string]string{}
	periodic := []string{}
	for _, i := range d.fixedStates {
		at[d.model.States[i].Name] = d.Grid.At[i]
	}
	for _, s := range d.model.States {
		labels[s.Name] = s.Label
		if s.IsPeriodic() {
			periodic = append(periodic, s.Name)
		}
	}
	for _, c := range omitEventControl(d.model, d.model.Controls) {
		labels[c.Name] = c.Label
	}
	metadata := map[string]any{
		"axes": d.listStateNames(d.axes), "at": at, "periodic": periodic, "labels": labels, "fields": d.listFieldNames(),
		"method": d.solution.Method, "evaluation": d.evaluation, "converged": d.solution.Status.Converged, "sense": "maximize",
	}
	if d.model.Sense == sim.Minimize {
		metadata["sense"] = "minimize"
	}
	if _, discrete := d.model.ListAxes(); discrete != nil {
		metadata["discrete"] = d.listStateNames(discrete)
	}
	if d.model.EventControl() >= 0 {
		metadata["events"] = listEventNames(d.model)
	}
	if d.model.IsAverage {
		metadata["average_payoff"] = d.solution.AveragePayoff
	}
	if d.model.HasOpponent() {
		metadata["disturbances"] = d.model.ControlNames()[d.model.OwnControlCount():]
	}
	if r := d.model.Reachability; r != nil {
		metadata["reachability"] = map[string]any{"avoid": r.Avoid != nil, "target": r.Target != nil, "horizon": r.Horizon}
	}
	if p, ok := d.model.System.(*problem.Problem); ok {
		parameters := map[string]float64{}
		for _, parameter := range p.Parameters {
			parameters[parameter.Name] = parameter.Value
		}
		metadata["problem"] = p.Name
		metadata["title"] = p.Title
		metadata["parameters"] = parameters
	}
	return json.Marshal(metadata)
}
