// Package reference holds what a solution is compared with: the user's closed forms and data, or another solution.
// It also measures the true error of a method against such a reference, as its budget grows.
package reference

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bellmesh/control"
	"bellmesh/internal/spell"
	"bellmesh/internal/vec"
	"bellmesh/sim"
	"bellmesh/sim/formula"
	"bellmesh/sim/problem"
	"bellmesh/sim/statecsv"
)

// Function is a reference for one quantity. It has either a Field, or States with their Values.
type Function struct {
	// Field may be infinite or NaN where it is not known.
	Field  sim.Field
	States [][]float64
	Values []float64
}

// Reference has a function for the value, for some controls, or for both. It is immutable.
type Reference struct {
	Label string
	// Formulas are the arguments of its [Spec] that are not files.
	Formulas []string
	// Value is nil if only controls are given.
	Value *Function
	// Controls is keyed by the index of a control of the model.
	Controls map[int]*Function
	// IsSolution marks the stored value of another solution, which is compared with stored values only.
	IsSolution bool
}

// HasValue reports whether r, which may be nil, has a function for the value.
func (r *Reference) HasValue() bool { return r != nil && r.Value != nil }

// FindFirstControl returns the name of the first control that r, which may be nil, has a function for, or "".
func (r *Reference) FindFirstControl(m *sim.Model) string {
	for i, c := range m.Controls {
		if r != nil && r.Controls[i] != nil {
			return c.Name
		}
	}
	return ""
}

// FromSolution returns the stored value of s as a reference. It is NaN outside the box of s.
func FromSolution(s *control.Solution) *Reference {
	return &Reference{IsSolution: true, Value: &Function{Field: func(x sim.Batch, out []float64) {
		inside := sim.NewBatch(len(x), len(out))
		for i, state := range s.Model.States {
			for k := range out {
				inside[i][k] = state.Range.Clamp(x[i][k])
			}
		}
		s.Value(inside, out)
		for i := range x {
			for k := range out {
				if inside[i][k] != x[i][k] {
					out[k] = math.NaN()
				}
			}
		}
	}}}
}

// Subtract returns the field minuend − subtrahend.
func Subtract(minuend, subtrahend sim.Field) sim.Field {
	return func(x sim.Batch, out []float64) {
		values := make([]float64, len(out))
		minuend(x, out)
		subtrahend(x, values)
		for k := range out {
			out[k] -= values[k]
		}
	}
}

// Spec is a reference as the user gives it, before it is bound to a problem. It is immutable.
type Spec struct {
	// Arguments are each FORMULA for the value, NAME=FORMULA for a control, or the path of a CSV file.
	Arguments []string
	// Label is the legend's text; "" selects a default.
	Label string

	files map[string][]byte // by path
}

// maxFileBytes is the size of the largest file of data.
const maxFileBytes = 64 << 20

// IsFile reports whether an argument names a file of data.
func IsFile(argument string) bool { return strings.EqualFold(filepath.Ext(argument), ".csv") }

// Load reads the files among the arguments. Without arguments it returns nil.
func Load(arguments []string, label string) (*Spec, error) {
	if len(arguments) == 0 {
		return nil, nil
	}
	s := &Spec{Arguments: arguments, Label: label, files: map[string][]byte{}}
	for _, path := range arguments {
		if !IsFile(path) {
			continue
		}
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		s.files[path], err = io.ReadAll(io.LimitReader(file, maxFileBytes+1))
		if err = cmp.Or(err, file.Close()); err != nil {
			return nil, err
		}
		if len(s.files[path]) > maxFileBytes {
			return nil, fmt.Errorf("%s is larger than the limit of %d MB", path, maxFileBytes>>20)
		}
	}
	return s, nil
}

// Compile binds the formulas and the data to the names and the parameters of p. A nil Spec gives nil.
func (s *Spec) Compile(p *problem.Problem) (*Reference, error) {
	if s == nil {
		return nil, nil
	}
	m := p.Model
	names := listQuantities(m)
	functions := make([]*Function, len(names))
	for _, argument := range s.Arguments {
		parsed, err := s.parseArgument(p, names, argument)
		if err != nil {
			return nil, err
		}
		for i, f := range parsed {
			if f != nil && functions[i] != nil {
				return nil, fmt.Errorf("%s has two references, expected one formula or one column", names[i])
			}
			functions[i] = cmp.Or(f, functions[i])
		}
	}
	r := &Reference{Label: cmp.Or(s.Label, "reference"), Value: functions[0], Controls: map[int]*Function{}}
	r.Formulas = slices.DeleteFunc(slices.Clone(s.Arguments), IsFile)
	for k, f := range functions[1:] {
		if f != nil {
			r.Controls[slices.Index(m.ControlNames(), names[k+1])] = f
		}
	}
	if m.IsAverage && r.Value != nil && r.Value.Field != nil { // a relative value is 0 at the first start
		offset := r.Value.Field.At(m.Starts[0])
		r.Value.Field = Subtract(r.Value.Field, func(_ sim.Batch, out []float64) {
			for k := range out {
				out[k] = offset
			}
		})
	}
	if r.Value != nil && r.Value.Field != nil && !isFiniteSomewhere(m, r.Value.Field) {
		return nil, errors.New("the formula of the value is infinite or NaN at every sampled state")
	}
	return r, nil
}

func isFiniteSomewhere(m *sim.Model, field sim.Field) bool {
	const sampleCount = 1024
	values := make([]float64, 2*sampleCount)
	field(m.SampleUsualStates(0, sampleCount), values[:sampleCount])
	field(sim.SampleKronecker(m.Box(), sampleCount), values[sampleCount:])
	return slices.ContainsFunc(values, vec.IsFinite)
}

// listQuantities returns the name of the value, which yields to a state's or a control's, and those of the controls.
func listQuantities(m *sim.Model) []string {
	names := []string{"value"}
	if slices.Contains(m.StateNames(), names[0]) || slices.Contains(m.ControlNames(), names[0]) {
		names[0] = "viz.value" // as in exported files
	}
	for _, c := range m.Controls {
		if !c.IsEvent {
			names = append(names, c.Name)
		}
	}
	return names
}

// parseArgument returns the function, or nil, that an argument gives for each of the names.
func (s *Spec) parseArgument(p *problem.Problem, names []string, argument string) ([]*Function, error) {
	functions := make([]*Function, len(names))
	if IsFile(argument) {
		states, columns, err := statecsv.ReadColumns(argument, bytes.NewReader(s.files[argument]), p.Model, names)
		for i, column := range columns {
			if column != nil {
				functions[i] = &Function{States: states, Values: column}
			}
		}
		return functions, err
	}
	name, text, isAssignment := strings.Cut(argument, "=")
	name = strings.TrimSpace(name)
	if !isAssignment || strings.HasPrefix(text, "=") || formula.CheckName(name) != nil && !slices.Contains(names, name) {
		name, text = names[0], argument
	}
	index := slices.Index(names, name)
	if index < 0 && name != "V" {
		return nil, fmt.Errorf("%q is neither the value nor a control%s", name, spell.FormatHint(name, names))
	}
	field, err := p.CompileStateField(name, strings.TrimSpace(text))
	functions[max(index, 0)] = &Function{Field: field}
	return functions, err
}
