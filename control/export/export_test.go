package export

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"bellmesh/control"
	"bellmesh/control/methods"
	"bellmesh/meshes"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

// newSyntheticSolution returns a solution with known fields, which testdata/read_exports.py also knows.
// State i has the range [−1, i+1], and the second is periodic. Its mesh has hanging vertices.
//
//	value = Σ 10^i x_i, with |x_1 − 0.5| for x_1; sigma = ±Inf by the sign of x_0; the control is x_0 / 3.
func newSyntheticSolution(t *testing.T, states []string, controlName, definitions string) *control.Solution {
	t.Helper()
	text := "title = '=1+1 <a href=\"b\"> & $c -- ]]>'\n[parameters]\ng = 2.5\n"
	for i, name := range states {
		text += fmt.Sprintf("[[state]]\nname = %q\nlabel = '<%d>'\nrange = [-1, %d]\nrate = %q\n", name, i, i+1, controlName)
		if i == 1 {
			text += "edge = 'wrap'\n"
		}
	}
	text += fmt.Sprintf("[[control]]\nname = %q\nvalues = [-1, 1]\n[objective]\nsense = 'minimize'\ndiscount = 1\nexit = 0\n[define]\n%s", controlName, definitions)
	p, err := problem.Parse("synthetic.toml", []byte(text), nil)
	if err != nil {
		t.Fatal(err)
	}
	mesh, err := meshes.NewGrid(control.BuildAxes(p.Model, []int{3, 2, 4, 1, 1, 1}))
	for round := 0; err == nil && round < 4; round++ {
		var splits []meshes.Split
		for cell := round; cell < mesh.CellCount(); cell += 3 {
			splits = append(splits, meshes.Split{Cell: int32(cell), Axis: uint8((cell/3 + round) % len(states))})
		}
		mesh, _, err = mesh.Refine(t.Context(), splits, meshes.MaxVertices)
	}
	if err != nil {
		t.Fatal(err)
	}
	pointwise := func(f func(x []float64) float64) sim.Field {
		return func(x sim.Batch, out []float64) {
			for k := range out {
				out[k] = f(x.Point(k, nil))
			}
		}
	}
	sigma := pointwise(func(x []float64) float64 { return math.Copysign(math.Inf(1), x[0]-0.01) })
	return &control.Solution{
		Model: p.Model, Method: "synthetic", Mesh: mesh,
		Value: pointwise(func(x []float64) (sum float64) {
			for i, v := range x {
				if i == 1 {
					v = math.Abs(v - 0.5)
				}
				sum += math.Pow10(i) * v
			}
			return sum
		}),
		Policy: func(x, u sim.Batch) error {
			pointwise(func(x []float64) float64 { return x[0] / 3 })(x, u[0])
			return nil
		},
		Diagnostics: []control.Diagnostic{{Name: "sigma", Load: func(context.Context) (sim.Field, error) { return sigma, nil }}},
	}
}

var sixStates = []string{"x", "θ", "z", "a", "b", "c"}

func exportToBytes(t *testing.T, e Export, s *control.Solution) []byte {
	t.Helper()
	var b bytes.Buffer
	if err := e.Write(t.Context(), &b, s); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func TestASliceAsCSV(t *testing.T) {
	s := newSyntheticSolution(t, sixStates[:3], "u", "push = 'g*z + 3*u'")
	grid := &Grid{Axes: []int{2, 0}, Counts: []int{2, 3}, At: []float64{0, 1.5, 0}}
	actual := exportToBytes(t, Export{Format: CSV, Grid: grid, Fields: []string{"value", "push", "sigma", "policy", "u"}}, s)
	const expected = `z,x,θ,value,push,sigma,u
-1,-1,1.5,-91,-3.5,-Inf,-0.3333333333333333
-1,0,1.5,-90,-2.5,-Inf,0
-1,1,1.5,-89,-1.5,+Inf,0.3333333333333333
3,-1,1.5,309,6.5,-Inf,-0.3333333333333333
3,0,1.5,310,7.5,-Inf,0
3,1,1.5,311,8.5,+Inf,0.3333333333333333
`
	if string(actual) != expected {
		t.Errorf("got\n%s\nexpected\n%s", actual, expected)
	}
}

func TestGridLoadsNoDiagnosticByDefault(t *testing.T) {
	s := newSyntheticSolution(t, sixStates[:1], "u", "")
	s.Diagnostics[0].Load = func(context.Context) (sim.Field, error) { return nil, errors.New("sigma was loaded") }
	e := Export{Format: CSV, Grid: &Grid{Axes: []int{0}, Counts: []int{2}, At: []float64{0}}, Reference: s.Value}
	if header, _, _ := strings.Cut(string(exportToBytes(t, e, s)), "\n"); header != "x,value,u,difference" {
		t.Errorf("the header is %q, expected the value, the policy and the difference", header)
	}
}

func TestNamesNeverCollide(t *testing.T) {
	for _, c := range []struct{ states, control, definitions, fields, expected string }{
		{"x", "u", "", "", "x,value,u,sigma"},
		{"sigma", "policy", "", "", "sigma,value,policy,viz.sigma"},
		{"x", "u", "", "diagnostics value", "x,sigma,value"},
		{"x", "u", "diagnostics = 1", "diagnostics viz.diagnostics", "x,diagnostics,sigma"},
		{"x", "sigma", "", "sigma viz.sigma", "x,sigma,viz.sigma"},
		{"x", "u", "value = 1\nsigma = 2\ncells = 3", "value sigma define.value define.sigma cells", "x,value,sigma,define.value,define.sigma,define.cells"},
	} {
		s := newSyntheticSolution(t, strings.Fields(c.states), c.control, c.definitions)
		header, _, _ := strings.Cut(string(exportToBytes(t, Export{Format: CSV, Fields: strings.Fields(c.fields)}, s)), "\n")
		if header != c.expected {
			t.Errorf("%+v: got %s", c, header)
		}
	}
}

func TestEveryMethodsFieldsAreKnownBeforeSolving(t *testing.T) {
	p, err := problem.Load("car-on-hill", nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, method := range methods.Names() {
		s, err := methods.Solve(t.Context(), p.Model, methods.LookupTraits(method).FilterOptions(control.Options{Method: method, Vertices: 40, Samples: 1000}))
		if err == nil {
			err = Export{Format: CSV, Fields: s.FieldNames()}.Validate(p.Model)
		}
		if err != nil || !slices.Equal(s.FieldNames()[1:], methods.ListDiagnostics(method, p.Model)) {
			t.Errorf("%s: %v", method, err)
		}
	}
}

func TestErrorsNameTheMissingFieldOrMesh(t *testing.T) {
	s := newSyntheticSolution(t, sixStates[:1], "u", "")
	err := Export{Format: CSV, Fields: []string{"influence"}}.Write(t.Context(), io.Discard, s)
	if err == nil || !strings.Contains(err.Error(), `synthetic, there is no field "influence"`) {
		t.Error(err)
	}
	s.Mesh = nil
	if err := (Export{Format: CSV}).Write(t.Context(), io.Discard, s); err == nil || !strings.Contains(err.Error(), "--grid") {
		t.Error(err)
	}
}

// limitedWriter calls onLimit once more than remainingBytes have been written.
type limitedWriter struct {
	remainingBytes int
	onLimit        func() error
}

func (l *limitedWriter) Write(b []byte) (int, error) {
	l.remainingBytes -= len(b)
	if l.remainingBytes < 0 {
		return len(b), l.onLimit()
	}
	return len(b), nil
}

func TestParallelWriteIsDeterministicAndReportsErrors(t *testing.T) {
	s := newSyntheticSolution(t, sixStates[:2], "u", "")
	errFull := errors.New("the disk is full")
	for format := range writers {
		e := Export{Format: format, Grid: &Grid{Axes: []int{0, 1}, Counts: []int{6, blockSize}, At: []float64{0, 0}}, Workers: 1}
		serial := exportToBytes(t, e, s)
		e.Workers = 4
		if !bytes.Equal(serial, exportToBytes(t, e, s)) {
			t.Errorf("%s depends on the number of threads", format)
		}
		if err := e.Write(t.Context(), &limitedWriter{len(serial) / 2, func() error { return errFull }}, s); !errors.Is(err, errFull) {
			t.Errorf("%s on a full disk: %v", format, err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		if err := e.Write(ctx, &limitedWriter{len(serial) / 2, func() error { cancel(); return nil }}, s); !errors.Is(err, context.Canceled) {
			t.Errorf("%s, interrupted: %v", format, err)
		}
		cancel()
	}
}

func TestNumPyAndMeshioReadTheFiles(t *testing.T) {
	python := cmp.Or(os.Getenv("BELLMESH_PYTHON"), "python3")
	if err := exec.Command(python, "-c", "import numpy, meshio").Run(); err != nil {
		report := t.Skipf
		if os.Getenv("CI") == "true" {
			report = t.Fatalf
		}
		report("%s lacks numpy or meshio (%v); BELLMESH_PYTHON names another Python", python, err)
	}
	directory := t.TempDir()
	allFields := []string{"value", "policy", "diagnostics"}
	write := func(name string, e Export, s *control.Solution) {
		for e.Format = range writers {
			if e.Format == VTU && len(e.listAxes(s.Model)) > maxSimplexDimension {
				continue
			}
			if err := os.WriteFile(filepath.Join(directory, name+string(e.Format)), exportToBytes(t, e, s), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
	for d := 1; d <= len(sixStates); d++ {
		s := newSyntheticSolution(t, sixStates[:d], "u", "")
		write(fmt.Sprint("mesh", d), Export{}, s)
		axes := Export{}.listAxes(s.Model)
		slices.Reverse(axes)
		write(fmt.Sprint("grid", d), Export{Fields: allFields, Grid: &Grid{axes, []int{5, 4, 3, 2, 3, 2}[:d], make([]float64, d)}}, s)
	}
	write("slice", Export{Fields: allFields, Grid: &Grid{[]int{3, 0}, []int{101, 51}, []float64{0, 1.25, -0.5, 0}}}, newSyntheticSolution(t, sixStates[:4], "u", ""))
	write("names", Export{Fields: []string{"viz.sigma", "policy", "about"}}, newSyntheticSolution(t, []string{"cells", "axes"}, "sigma", "about = 7"))
	if out, err := exec.Command(python, "testdata/read_exports.py", directory).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestRegionNameIsEscapedInCSV(t *testing.T) {
	p, _ := problem.Load("plateau", nil)
	run := &sim.Run{Times: []float64{0.1}, States: [][]float64{{1.0 / 3}}, Outcome: sim.Goal, Region: `=1+2, "x"`}
	var out strings.Builder
	expected := "run,x,outcome,region,time,return,predicted\n1,0.3333333333333333,goal,\"'=1+2, \"\"x\"\"\",0.1,0,0\n"
	if err := NewOutcomeWriter(&out, p.Model).WriteRuns([]*sim.Run{run}); err != nil || out.String() != expected {
		t.Errorf("got %q, %v; expected %q", out.String(), err, expected)
	}
}
