package reference

import (
	"context"
	"math"
	"strings"
	"testing"

	"bellmesh/control"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

const planeProblem = `
[parameters]
a = 3
[[state]]
name = "x"
range = [0, 1]
rate = "u"
[[state]]
name = "y"
range = [0, 1]
rate = "-y"
[[control]]
name = "u"
range = [-1, 1]
[define]
sum = "x + y"
effort = "u^2"
[objective]
sense = "minimize"
discount = 1
running = "effort"
exit = 0
`

func parsePlane(t testing.TB) *problem.Problem {
	p, err := problem.Parse("plane.toml", []byte(planeProblem), map[string]float64{"a": 2})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestCompileBindsFormulasAndData(t *testing.T) {
	p := parsePlane(t)
	files := map[string][]byte{"policy.csv": []byte("note;y;u;x\nfirst;0,5;-1;0,25\n"), "states.csv": []byte("x,y\n0,0\n"), "bad.csv": []byte("x,y,value\n0,0,1\n0,1,high\n")}
	r, err := (&Spec{Arguments: []string{"a*sum + (x >= 0.5)", "policy.csv"}, files: files}).Compile(p)
	if err != nil {
		t.Fatal(err)
	}
	if value, u := r.Value.Field.At([]float64{0.5, 0.25}), r.Controls[0]; value != 2.5 || u.Values[0] != -1 || u.States[0][0] != 0.25 || u.States[0][1] != 0.5 {
		t.Errorf("the value is %g and the control %+v, expected 2.5, and -1 at (0.25, 0.5)", value, u)
	}
	for arguments, expected := range map[string]string{
		"effort": "uses the control u", "w=x": "neither the value nor a control", "x|V=y": "two references", "u=x|policy.csv": "two references",
		"sqrt(-1 - x)": "infinite or NaN", "states.csv": "no column is headed value or u", "bad.csv": "bad.csv:3: value",
	} {
		if _, err := (&Spec{Arguments: strings.Split(arguments, "|"), files: files}).Compile(p); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: the error is %v, expected %q", arguments, err, expected)
		}
	}
}

func TestStudyRecoversAKnownOrder(t *testing.T) {
	m := parsePlane(t).Model
	// The error is 5/N², except where x > 0.5. There the value is infinite at the least size, and 1 too large at the others.
	solve := func(_ context.Context, m *sim.Model, o control.Options) (*control.Solution, error) {
		if o.From != nil {
			t.Error("a solve continues an earlier one, expected each from the beginning")
		}
		return &control.Solution{Model: m, Status: control.Status{Vertices: o.Vertices}, Value: func(x sim.Batch, out []float64) {
			for k := range out {
				if out[k] = x[1][k] - 5/float64(o.Vertices*o.Vertices); x[0][k] > 0.5 {
					out[k] += 1 / float64(min(o.Vertices-10, 1))
				}
			}
		}}, nil
	}
	saved := &control.Solution{Status: control.Status{Vertices: 320}}
	study, err := MeasureConvergence(t.Context(), solve, m, control.Options{From: saved}, &Function{Field: func(x sim.Batch, out []float64) { copy(out, x[1]) }})
	if err != nil {
		t.Fatal(err)
	}
	actual, estimated, stateCount := study.ComputeMeans()
	order, standardError := FitOrder([]float64{10, 20, 40, 80, 160, 320}, actual)
	if math.Abs(actual[0]-0.05) > 1e-12 || math.Abs(order-2) > 1e-9 || standardError > 1e-9 || !math.IsNaN(estimated[0]) || math.Abs(float64(stateCount)-probeCount/2) > 8 {
		t.Errorf("errors %v at %d states, estimates %v and order %g ± %g; expected 5/N² at half of the states, none, and 2", actual, stateCount, estimated, order, standardError)
	}
}

func TestRelativeValueIsShiftedToTheFirstStart(t *testing.T) {
	const text = "[[state]]\nname = 'x'\nrange = [-3, 3]\nrate = 'u'\nedge = 'clamp'\nnoise = [0.5]\n[[control]]\nname = 'u'\nrange = [-4, 4]\n" +
		"[objective]\nsense = 'minimize'\naverage = true\nrunning = 'x^2 + u^2'\n[run]\nstarts = [[1]]\n"
	p, err := problem.Parse("average.toml", []byte(text), nil)
	if err != nil {
		t.Fatal(err)
	}
	r, err := (&Spec{Arguments: []string{"x^2 + 7"}}).Compile(p)
	if err != nil {
		t.Fatal(err)
	}
	if value := r.Value.Field.At([]float64{2}); value != 3 {
		t.Errorf("the reference is %g at 2, expected 3", value)
	}
}

func FuzzCompile(f *testing.F) {
	p := parsePlane(f)
	f.Add("a*sum + (x >= 0.5)", "note;y;u;x\nfirst;0,5;-1;0,25\n")
	f.Add("u = -x", "title\nx,y,value\n0,0,NaN\n1,1,-Inf\n")
	f.Add("V=x==y", "x,y,u\nx,y,value\n0,0,1\n")
	f.Fuzz(func(t *testing.T, argument, data string) {
		for _, argument := range []string{argument, "data.csv"} {
			r, err := (&Spec{Arguments: []string{argument}, files: map[string][]byte{"data.csv": []byte(data)}}).Compile(p)
			if err != nil {
				continue
			}
			for _, function := range []*Function{r.Value, r.Controls[0]} {
				if function != nil && function.Field != nil {
					function.Field.At(p.Model.Starts[0])
				} else if function != nil && (len(function.States) == 0 || len(function.States) != len(function.Values)) {
					t.Errorf("%q has %d states and %d values, expected equally many", data, len(function.States), len(function.Values))
				}
			}
		}
	})
}
