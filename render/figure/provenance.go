package figure

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"bellmesh/control"
	"bellmesh/render"
	"bellmesh/sim/problem"
)

// Provenance records the inputs of a panel: enough to reload its problem, solve it again and restore the view.
type Provenance struct {
	// Problem is the problem's name, and Source the text of its file.
	Problem, Source string
	Overrides       []ParameterOverride
	Tables          []problem.TableData

	Method, Criterion string
	Uniform           []int
	Form              control.Form
	Vertices, Samples int
	Seed              uint64

	View   render.View
	Starts [][]float64
	// Evaluation is empty in a figure from before trajectories were optimized, which shows the mesh.
	Evaluation control.Evaluation

	// Policy holds the formulas of the user's policy, whose runs are compared with the controller's.
	Policy []string
	// Plant holds the parameters in which the simulated system differs from the solved one.
	Plant []ParameterOverride
	// Reference holds the formulas of the reference that the panel was compared with. Its files are not recorded.
	Reference      []string
	ReferenceLabel string
}

// ParameterOverride is a parameter value that replaces the one in the problem file.
type ParameterOverride struct {
	Name  string
	Value float64
}

func newProvenance(s *control.Solution, r *Request) *Provenance {
	p, ok := s.Model.System.(*problem.Problem)
	if !ok {
		return nil
	}
	problemName, source := p.LatestText()
	o := &Provenance{
		Problem: problemName, Source: source, Tables: p.Tables, Method: s.Method, Form: s.Form, Samples: r.Options.Samples, Criterion: s.Criterion,
		Uniform: r.Options.Uniform, Vertices: r.Options.Vertices, Seed: r.Options.Seed, View: r.View, Starts: r.sortStartsByColor(), Policy: r.Formulas,
		Evaluation: cmp.Or(r.Evaluation, control.EvaluateAuto),
	}
	if r.Options.Time > 0 || r.Options.Tolerance > 0 || r.Options.From != nil || s.Status.Stopped == "" { // the budget does not determine the size reached
		o.Vertices = s.Status.Vertices
		o.Samples = s.Status.Samples
	}
	for _, name := range slices.Sorted(maps.Keys(p.Overrides)) {
		o.Overrides = append(o.Overrides, ParameterOverride{name, p.Overrides[name]})
	}
	if r.Reference != nil {
		o.Reference, o.ReferenceLabel = r.Reference.Formulas, r.Reference.Label
	}
	if plant := r.RunOptions.Plant; plant != nil {
		if q, ok := plant.System.(*problem.Problem); ok {
			for _, name := range slices.Sorted(maps.Keys(q.Overrides)) {
				if value, _ := p.Parameter(name); value != q.Overrides[name] {
					o.Plant = append(o.Plant, ParameterOverride{name, q.Overrides[name]})
				}
			}
		}
	}
	return o
}

func (o *Provenance) describePlant() string {
	var parts []string
	for _, s := range o.Plant {
		parts = append(parts, render.FormatSymbol(s.Name)+" = "+render.FormatNumber(s.Value, 4))
	}
	return "runs on a plant with " + strings.Join(parts, ", ")
}

// PlantOverrides returns Plant as a map, or nil if the runs use the solved system.
func (o *Provenance) PlantOverrides() map[string]float64 {
	if o.Plant == nil {
		return nil
	}
	return indexOverrides(o.Plant)
}

func indexOverrides(overrides []ParameterOverride) map[string]float64 {
	values := map[string]float64{}
	for _, s := range overrides {
		values[s.Name] = s.Value
	}
	return values
}

// Compile returns the problem with its parameter overrides applied.
func (o *Provenance) Compile() (*problem.Problem, error) { return o.compileWithOverrides(o.Overrides) }

func (o *Provenance) compileWithOverrides(overrides []ParameterOverride) (*problem.Problem, error) {
	return problem.ParseWithLoader(o.Problem+".toml", []byte(o.Source), indexOverrides(overrides), problem.NewStoredLoader(o.Tables))
}

// Options returns the solver options that reproduce the solution.
func (o *Provenance) Options() control.Options {
	return control.Options{
		Method: o.Method, Criterion: o.Criterion, Variant: o.Form.Variant, Approximator: o.Form.Approximator, Norm: o.Form.Norm,
		Uniform: o.Uniform, Vertices: o.Vertices, Samples: o.Samples, Seed: o.Seed,
	}
}

// FindProvenance returns the provenance of the first panel that has one.
func (f *Figure) FindProvenance() (*Provenance, error) {
	for _, p := range f.Panels {
		if p.Provenance != nil {
			return p.Provenance, nil
		}
	}
	return nil, errors.New("the figure has only charts, and no problem source")
}
