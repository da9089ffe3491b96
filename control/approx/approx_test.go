package approx

import (
	"context"
	"errors"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/control"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

func loadBuiltin(t testing.TB, name string) *sim.Model {
	t.Helper()
	p, err := problem.Load(name, nil)
	if err != nil {
		t.Fatal(err)
	}
	return p.Model
}

func parseModel(t testing.TB, text string) *sim.Model {
	t.Helper()
	p, err := problem.Parse("test.toml", []byte(text), nil)
	if err != nil {
		t.Fatal(err)
	}
	return p.Model
}

func mustSolve(t testing.TB, m *sim.Model, o control.Options) *control.Solution {
	t.Helper()
	s, err := Solve(t.Context(), m, o)
	if err != nil {
		t.Fatalf("%+v: %v", o, err)
	}
	return s
}

// lineProblem has the value e^(x − 1), attained by u = 1.
const lineProblem = `
[[state]]
name = "x"
range = [0, 1]
rate = "u"
[[control]]
name = "u"
values = [-1, 1]
[objective]
sense = "maximize"
discount = 1
exit = "x"
[run]
limit = 3
`

func TestEveryConfigurationSolvesLineProblemAndRestores(t *testing.T) {
	m := parseModel(t, lineProblem)
	var configurations []control.Options
	for _, name := range Approximators {
		configurations = append(configurations, control.Options{Method: FittedValue, Approximator: name}, control.Options{Method: BellmanResidual, Approximator: name})
		if name != network {
			configurations = append(configurations, control.Options{Method: PolicyTD, Approximator: name}, control.Options{Method: PolicyResidual, Approximator: name})
		}
	}
	configurations = append(configurations, control.Options{Method: FittedValue, Norm: "l1"}, control.Options{Method: FittedValue, Norm: "sup"})
	for _, o := range configurations {
		tolerance := 0.01 // the largest errors are 0.0045, and 0.017 in the sup norm
		if o.Norm == "sup" {
			tolerance = 0.035
		}
		for _, o.Samples = range []int{0, 700} {
			o.Vertices = 20 + o.Samples/20
			s := mustSolve(t, m, o)
			restored, err := Restore(o.Method, m, nil, s.Data, s.Status)
			if err != nil || s.Status.Vertices > o.Vertices || s.Status.Samples > o.Samples || s.Status.Stopped == "" {
				t.Fatalf("%+v: %v, status %+v", o, err, s.Status)
			}
			for _, x := range []float64{0.3, 0.6, 0.9} {
				u := sim.NewBatch(1, 1)
				restored.Policy(sim.BatchOf([]float64{x}), u)
				if v := s.Value.At([]float64{x}); !scalar.EqualWithinAbs(v, math.Exp(x-1), tolerance) || u[0][0] != 1 || v != restored.Value.At([]float64{x}) {
					t.Errorf("%+v: at %v got value %v and control %v, expected %v and 1", o, x, v, u[0][0], math.Exp(x-1))
				}
			}
		}
	}
}

func TestCarReachesGoal(t *testing.T) {
	m := loadBuiltin(t, "car-on-hill")
	for _, o := range []control.Options{{Method: FittedValue, Vertices: 600}, {Method: PolicyTD, Vertices: 600}, {Method: FittedValue, Samples: 12_000}} {
		runs, err := mustSolve(t, m, o).SimulateAll(t.Context(), [][]float64{{-0.5, 0}, {0.2, -1}, {-0.8, 2.5}, {0.99, 0}, {0, 1}}, control.RunOptions{})
		if err != nil {
			t.Fatal(err)
		}
		for _, run := range runs {
			if !(run.Return > 0) {
				t.Errorf("%+v: return from %v is %v, expected a positive value", o, run.States[0], run.Return)
			}
		}
	}
}

// With dx = −x dt + 2 dW, the payoff x and β = 1, V = x/2. The same samples in both factors of
// the squared residual would flatten it.
func TestNoiseDoesNotBiasTheValue(t *testing.T) {
	m := parseModel(t, `
[[state]]
name = "x"
range = [-3, 3]
edge = "clamp"
rate = "-x"
noise = [2]
[[control]]
name = "u"
values = [0, 1]
[objective]
sense = "maximize"
discount = 1
running = "x - u"
`)
	slope := func(o control.Options) float64 {
		s := mustSolve(t, m, o)
		return (s.Value.At([]float64{1}) - s.Value.At([]float64{-1})) / 2
	}
	for _, method := range []string{FittedValue, PolicyTD, PolicyResidual, BellmanResidual} {
		exact := slope(control.Options{Method: method, Approximator: polynomials, Vertices: 6})
		sampled := slope(control.Options{Method: method, Approximator: polynomials, Vertices: 18, Samples: 60_000})
		if !scalar.EqualWithinAbs(exact, 0.46, 0.05) || !scalar.EqualWithinAbs(sampled, exact, 0.03) { // clamping at the bounds reduces the slope below 1/2
			t.Errorf("%s: the slope is %v from the model and %v from samples, expected about 0.46", method, exact, sampled)
		}
	}
}

// mirroredEnvironment is lineProblem as an environment without a model, with the sign of the control reversed.
type mirroredEnvironment struct{ spec *sim.Spec }

func (e mirroredEnvironment) Specification() *sim.Spec { return e.spec }

func (mirroredEnvironment) NewObserver(int, uint64, uint64) sim.Observer {
	return func(p *sim.Transitions) error {
		for k, x := range p.From[0] {
			y := sim.Interval{Hi: 1}.Clamp(x - p.U[0][k]*p.Duration[k])
			p.To[0][k] = y
			p.Time[k] = math.Abs(y - x)
			p.Reward[k] = 0
			p.Discount[k] = math.Exp(-math.Abs(y - x))
			if y == 0 || y == 1 {
				p.Reward[k] = y * p.Discount[k]
				p.Discount[k] = 0
			}
		}
		return nil
	}
}

func TestSampledSolveIsModelFree(t *testing.T) {
	environment := mirroredEnvironment{parseModel(t, lineProblem).Environment().Specification()}
	o := control.Options{Method: PolicyTD, Samples: 1000}
	var last *estimate
	s := &solver{environment: environment, options: o, training: control.NewTraining(o, 0), publish: func(e *estimate, _ control.Status) { last = e }}
	if err := s.solve(t.Context()); err != nil {
		t.Fatal(err)
	}
	x := sim.Batch{{0.2, 0.5, 0.8}}
	u := sim.NewBatch(1, 3)
	last.newPolicy(environment.spec, cubature{})(x, u)
	if !slices.Equal(u[0], []float64{-1, -1, -1}) {
		t.Errorf("controls are %v, expected all −1", u[0])
	}
}

func TestDivergenceIsReportedWithBestCheckpoint(t *testing.T) {
	m := loadBuiltin(t, "car-on-hill")
	s := mustSolve(t, m, control.Options{Method: FittedValue, Approximator: polynomials, Vertices: 400})
	if st := s.Status; st.Stopped != "diverged" || st.Converged || st.Remark == "" || !(st.Residual < 100) {
		t.Errorf("status %+v", st)
	}
	if run, err := s.Simulate(t.Context(), m.Starts[0], control.RunOptions{}); err != nil || !(run.Return > 0) {
		t.Errorf("expected the selected checkpoint to reach the goal: %v", err)
	}
}

// Nothing ends this run or discounts its cost, so V + 1 is a solution if V is.
func TestSingularSystemIsNamedInRemark(t *testing.T) {
	m := parseModel(t, strings.NewReplacer("discount = 1", "discount = 0", `exit = "x"`, "running = -1", `rate = "u"`, "rate = \"0*u\"\nedge = \"wrap\"").Replace(lineProblem))
	for method, name := range map[string]string{PolicyTD: "(34)", PolicyResidual: "(33)"} {
		if st := mustSolve(t, m, control.Options{Method: method, Vertices: 10}).Status; st.Stopped != "singular system" || st.Converged || !strings.Contains(st.Remark, name) {
			t.Errorf("%s: status %+v", method, st)
		}
	}
}

func TestUnreachedGoalIsNotConvergence(t *testing.T) {
	if st := mustSolve(t, loadBuiltin(t, "quadrotor"), control.Options{Method: FittedValue, Approximator: radial, Vertices: 10}).Status; st.Converged || st.Stopped != "no payoff" {
		t.Errorf("status %+v", st)
	}
}

func TestControlsAreAdmissibleOnEveryBuiltin(t *testing.T) {
	for i, b := range problem.Builtins() {
		m := loadBuiltin(t, b.Name)
		if m.HasOpponent() || m.IsHybrid() { // the method refuses these
			continue
		}
		o := control.Options{Method: []string{FittedValue, PolicyTD, BellmanResidual}[i%3], Vertices: 40, Samples: 2000}
		if i%4 == 0 {
			o.Samples, o.Vertices = 0, 8
		}
		s := mustSolve(t, m, o)
		x := sim.SampleKronecker(m.Box(), 40)
		u := sim.NewBatch(len(m.Controls), 40)
		s.Policy(x, u)
		for k := range x.Len() {
			point := x.Point(k, nil)
			possible := slices.ContainsFunc(m.Actions, func(u []float64) bool { return m.IsAdmissible(point, u) })
			if possible && !m.IsAdmissible(point, u.Point(k, nil)) || math.IsNaN(s.Value.At(point)+s.Status.Residual) {
				t.Errorf("%s at %v: control %v, value %v", b.Name, point, u.Point(k, nil), s.Value.At(point))
			}
		}
	}
}

func TestResultIsIndependentOfWorkersAndResumes(t *testing.T) {
	m := loadBuiltin(t, "noisy-car")
	o := control.Options{Method: PolicyTD, Samples: 5000, Workers: 1}
	first := mustSolve(t, m, o)
	o.Workers = 3
	if !reflect.DeepEqual(first.Data, mustSolve(t, m, o).Data) {
		t.Error("expected the same result with 1 and 3 workers")
	}
	o.From, o.Vertices = first, 400
	if st := mustSolve(t, m, o).Status; st.Rounds <= first.Status.Rounds || st.Samples <= first.Status.Samples {
		t.Errorf("resuming from %+v gives %+v, expected more rounds and samples", first.Status, st)
	}
}

func TestCancellingKeepsTheLastRound(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s, err := Solve(ctx, parseModel(t, lineProblem), control.Options{Method: FittedValue, Vertices: 50, Publish: func(s *control.Solution) {
		if s.Status.Rounds == 3 {
			cancel()
		}
	}})
	if !errors.Is(err, context.Canceled) || s == nil || s.Status.Rounds != 3 {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestInsufficientBudgetsAreRejected(t *testing.T) {
	for expected, o := range map[string]control.Options{
		"samples": {Samples: 5}, "memory": {Samples: 1 << 50}, "coefficients": {Samples: 1000, Vertices: 2},
	} {
		o.Method = FittedValue
		if _, err := Solve(t.Context(), parseModel(t, lineProblem), o); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%+v: %v", o, err)
		}
	}
}

func TestCorruptDataIsRejected(t *testing.T) {
	m := loadBuiltin(t, "car-on-hill")
	s := mustSolve(t, m, control.Options{Method: PolicyTD, Samples: 1000})
	for name := range s.Data {
		for _, corrupted := range []any{[]int32{1}, []float64{math.NaN()}, make([]float64, 101), []uint8("splines")} {
			data := maps.Clone(s.Data)
			data[name] = corrupted
			if _, err := Restore(PolicyTD, m, nil, data, s.Status); err == nil {
				t.Errorf("expected an error for %s = %v", name, corrupted)
			}
		}
	}
}
