package stationary

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"bellmesh/control"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

const objective = "\nobjective = {sense = 'minimize', discount = 0.1, running = 'x^2'}\n"

const noControl = "\ncontrol = [{name = 'u', values = [0]}]"

// newSolution returns a solution of a problem file whose policy is law, which may be nil for controls of 0.
func newSolution(t *testing.T, text string, law func(x, u []float64)) *control.Solution {
	t.Helper()
	p, err := problem.Parse("test.toml", []byte(text), nil)
	if err != nil {
		t.Fatal(err)
	}
	return &control.Solution{
		Model: p.Model,
		Value: func(_ sim.Batch, out []float64) { clear(out) },
		Policy: func(x, u sim.Batch) error {
			state, controls := make([]float64, len(x)), make([]float64, len(u))
			for k := range x.Len() {
				if clear(controls); law != nil {
					law(x.Point(k, state), controls)
				}
				u.Set(k, controls)
			}
			return nil
		},
	}
}

func getStatistic(t *testing.T, d *Distribution, name string) float64 {
	t.Helper()
	i := slices.IndexFunc(d.Statistics, func(s Statistic) bool { return s.Name == name })
	if i < 0 {
		t.Fatalf("%v lacks %s", d.Statistics, name)
	}
	return d.Statistics[i].Value
}

type statistics = map[string]float64

const (
	ornsteinUhlenbeck = "state = [{name = 'x', range = [-3, 5], rate = 'u', edge = 'clamp', noise = [0.5]}]\ncontrol = [{name = 'u', range = [-9, 9]}]" + objective
	queue             = `state = [{name = 'x', values = [0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20], edge = 'clamp'}]
		event = [{name = 'arrival', intensity = 1, reset = {x = 'x + 1'}}, {name = 'service', intensity = 2, when = 'x > 0', reset = {x = 'x - 1'}}]` + objective
	discreteObjective = "\nobjective = {sense = 'minimize', discount_factor = 0.9, running = 'x^2'}\n"
)

func revertToOne(x, u []float64) { u[0] = 1 - x[0] }

func orderBelowOne(x, u []float64) {
	if x[0] < 1 {
		u[0], u[1] = 2, 1
	}
}

var knownAnswers = []struct {
	name, text string
	law        func(x, u []float64)
	expected   statistics
}{
	{"Ornstein-Uhlenbeck", ornsteinUhlenbeck, revertToOne, statistics{"mean_x": 1, "sd_x": math.Sqrt(0.125), "mean_u": 0, "sd_u": math.Sqrt(0.125), "mean_running": 1.125}},
	{"narrow in a wide range", "state = [{name = 'x', range = [-300, 500], rate = '1 - x', edge = 'clamp', noise = [0.5]}]" + noControl + objective, nil,
		statistics{"mean_x": 1, "sd_x": math.Sqrt(0.125)}},
	{"far exit edge", "state = [{name = 'x', range = [-3, 3], rate = '-x', noise = [0.5]}]" + noControl +
		"\nobjective = {sense = 'minimize', discount = 0.1, running = 'x^2', exit = 1000}", nil, statistics{"sd_x": math.Sqrt(0.125), "mean_running": 0.125}},
	{"reflected Brownian motion", "state = [{name = 'x', range = [0, 10], rate = -1, edge = 'clamp', noise = [1]}]" + noControl + objective, nil,
		statistics{"mean_x": 0.5, "sd_x": 0.5}},
	{"noisy oscillator", `state = [{name = 'x', range = [-3, 3], rate = 'v', edge = 'clamp'}, {name = 'v', range = [-3, 3], rate = '-2*x - v', edge = 'clamp', noise = [0.4]}]` +
		noControl + objective, nil, statistics{"sd_x": 0.2, "sd_v": math.Sqrt(0.08)}},
	{"rare switches", `state = [{name = 'x', range = [-5, 5], rate = 'y - x', edge = 'clamp', noise = [0.5]}, {name = 'y', values = [0, 1]}]
		event = [{name = 'flip', intensity = '0.0001*(1 + 2*y)', reset = {y = '1 - y'}}]` + objective, nil, statistics{"mean_x": 0.25, "sd_x": math.Sqrt(0.3125)}},
	{"two-state chain", `state = [{name = 'x', values = [0, 1]}]
		event = [{name = 'flip', intensity = '1 + 2*x', reset = {x = '1 - x'}}]` + objective, nil, statistics{"mean_x": 0.25, "sd_x": math.Sqrt(3) / 4, "rate_flip": 1.5}},
	{"M/M/1 queue", queue, nil, statistics{"mean_x": 1, "sd_x": math.Sqrt2, "rate_service": 1}},
	{"AR(1)", "state = [{name = 'x', range = [-9, 9], next = '0.1 + 0.9*x + w', edge = 'clamp'}]\nshock = [{name = 'w', normal = [0, 0.2]}]" + noControl +
		"\nobjective = {sense = 'minimize', discount_factor = 0.9, running = 'x + w^2'}", nil, statistics{"mean_x": 1, "sd_x": 0.2 / math.Sqrt(0.19), "mean_running": 1.04}},
	{"exponential shock", "state = [{name = 'x', range = [0, 40], next = '0.5*x - log(w)', edge = 'clamp'}]\nshock = [{name = 'w', uniform = [1e-15, 1]}]" +
		noControl + discreteObjective, nil, statistics{"mean_x": 2, "sd_x": math.Sqrt(4.0 / 3)}},
	{"periodic chain", "state = [{name = 'x', values = [0, 1, 5], next = '(x == 0) + 5*(x == 1)'}]" + noControl + discreteObjective, nil, statistics{"mean_x": 2, "mean_running": 26.0 / 3}},
	{"absorbing chain", "state = [{name = 'x', values = [0, 1, 2, 10], next = 'x*(x != 2) + 10*w*(x == 2)'}]\nshock = [{name = 'w', values = [0, 1], probabilities = [0.7, 0.3]}]" +
		noControl + discreteObjective, nil, statistics{"mean_x": 3.5}},
	{"sawtooth inventory", `state = [{name = 'x', range = [0, 6], rate = -1, edge = 'constrain'}]
		control = [{name = 'q', range = [0, 5]}]
		event = [{name = 'order', optional = true, reset = {x = 'x + q'}, value = 2}]` + objective, orderBelowOne,
		statistics{"mean_x": 2, "sd_x": 1 / math.Sqrt(3), "mean_q": 2, "rate_order": 0.5}},
	// With the drift −1 and the variance σ², x − 1 is uniform on [0, 2] plus exponential with the mean σ²/2.
	{"noisy inventory", `state = [{name = 'x', range = [0, 9], rate = -1, edge = 'clamp', noise = [0.7]}]
		control = [{name = 'q', range = [0, 5]}]
		event = [{name = 'order', optional = true, reset = {x = 'x + q'}, value = 2}]` + objective, orderBelowOne,
		statistics{"mean_x": 2.245, "sd_x": math.Sqrt(1.0/3 + 0.245*0.245), "rate_order": 0.5}},
	{"noisy forced reset", `state = [{name = 'x', range = [0, 9], rate = -1, edge = 'clamp', noise = [0.7]}]
		event = [{name = 'refill', when = 'x <= 1', reset = {x = 3}}]` + objective, nil,
		statistics{"mean_x": 2.245, "sd_x": math.Sqrt(1.0/3 + 0.245*0.245), "rate_refill": 0.5}},
	{"two basins", "state = [{name = 'x', range = [-2, 3], rate = 'x - x^3', edge = 'clamp'}]" + noControl + objective, nil, statistics{"mean_x": 0.2, "sd_x": math.Sqrt(0.96)}},
	{"two noisy basins", "state = [{name = 'x', range = [-2, 3], rate = 'x - x^3', edge = 'clamp', noise = [0.05]}]" + noControl + objective, nil, statistics{"mean_x": 0.2, "sd_x": math.Sqrt(0.96)}},
	// A fluid queue: it is empty with the probability 1/4, and otherwise exponential with the mean 2.
	{"point mass on a limit", `state = [{name = 'x', range = [0, 40], rate = '3*y - 2', edge = 'clamp'}, {name = 'y', values = [0, 1]}]
		event = [{name = 'flip', intensity = 1, reset = {y = '1 - y'}}]
		define = {empty = 'x <= 0'}` + objective, nil, statistics{"mean_x": 1.5, "sd_x": math.Sqrt(3.75), "mean_empty": 0.25, "mean_y": 0.5}},
	{"conserved energy", `state = [{name = 'x', range = [-2, 2], usual = [-1, 1], next = '0.6*x - 0.8*y', edge = 'clamp'}, {name = 'y', range = [-2, 2], usual = [-1, 1], next = '0.8*x + 0.6*y', edge = 'clamp'}]` +
		noControl + discreteObjective, nil, statistics{"mean_x": 0, "sd_x": 1 / math.Sqrt(3)}},
	{"limit cycle", `run = {period = 0.1}
		state = [{name = 'x', range = [-2, 2], rate = 'x*(1 - x^2 - y^2) - y', edge = 'clamp'}, {name = 'y', range = [-2, 2], rate = 'y*(1 - x^2 - y^2) + x', edge = 'clamp'}]` +
		noControl + objective, nil, statistics{"mean_x": 0, "sd_x": math.Sqrt(0.5), "mean_running": 0.5}},
}

func TestKnownAnswers(t *testing.T) {
	for _, c := range knownAnswers {
		t.Run(c.name, func(t *testing.T) {
			d, err := Compute(t.Context(), newSolution(t, c.text, c.law), 0)
			if err != nil {
				t.Fatal(err)
			}
			for name, expected := range c.expected {
				scale := math.Abs(expected)
				if variable, isMean := strings.CutPrefix(name, "mean_"); isMean && variable != "running" {
					scale = max(scale, getStatistic(t, d, "sd_"+variable))
				}
				got := getStatistic(t, d, name)
				if !(math.Abs(got-expected) <= 0.003*scale) {
					t.Errorf("%s is %v, expected %v", name, got, expected)
				}
			}
			for _, s := range d.Statistics {
				if s.Error > 0.01 {
					t.Errorf("the estimated error of %s is %v", s.Name, s.Error)
				}
			}
		})
	}
}

func TestManyRandomStatesAreSimulated(t *testing.T) {
	text := `shock = [{name = 'w', normal = [0, 1]}]` + noControl + discreteObjective
	for i, next := range []string{"w", "1", "1", "1"} {
		text += "[[state]]\nname = '" + "xabc"[i:i+1] + "'\nrange = [-20, 20]\nedge = 'clamp'\nnext = '" + next + "'\n"
	}
	d, err := Compute(t.Context(), newSolution(t, text, nil), 0)
	if err != nil {
		t.Fatal(err)
	}
	if got := getStatistic(t, d, "sd_x"); d.Method != Simulation || math.Abs(got-1) > 0.01 {
		t.Errorf("sd_x is %v by a %s, expected 1 by a simulation", got, d.Method)
	}
}

func TestDensityIsPerUnitVolumeOrAProbability(t *testing.T) {
	for _, c := range []struct {
		text     string
		law      func(x, u []float64)
		expected func(x float64) float64
	}{
		{ornsteinUhlenbeck, revertToOne, func(x float64) float64 { return math.Exp(-4*(x-1)*(x-1)) * 2 / math.SqrtPi }},
		{queue, nil, func(x float64) float64 { return math.Pow(0.5, math.Round(x)+1) }},
	} {
		s := newSolution(t, c.text, c.law)
		AttachDensity(s)
		density, err := s.Field(t.Context(), "density")
		if err != nil {
			t.Fatal(err)
		}
		for x := 0.01; x < 3; x += 0.037 {
			if got := density.At([]float64{x}); math.Abs(got-c.expected(x)) > 0.02 {
				t.Errorf("the density at %v is %v, expected %v", x, got, c.expected(x))
			}
		}
	}
}

func TestResultDoesNotDependOnWorkers(t *testing.T) {
	for _, text := range []string{ornsteinUhlenbeck, strings.Replace(ornsteinUhlenbeck, ", noise = [0.5]", "", 1)} {
		var results [2][]Statistic
		for i := range results {
			d, err := Compute(t.Context(), newSolution(t, text, revertToOne), 1+2*i)
			if err != nil {
				t.Fatal(err)
			}
			results[i] = d.Statistics
		}
		if !reflect.DeepEqual(results[0], results[1]) {
			t.Errorf("the results differ: %v", results)
		}
	}
}

func TestRunsThatEndAreRefused(t *testing.T) {
	const exitObjective = "\nobjective = {sense = 'minimize', discount = 0.1, running = 'x^2', exit = 0}\n"
	for text, expected := range map[string]string{
		"state = [{name = 'x', range = [0, 1], rate = 0, edge = 'clamp'}]" + noControl + "\nobjective = {sense = 'minimize', horizon = 1, running = 'x'}": "with a horizon",
		"state = [{name = 'x', range = [-1, 3], rate = 'x*(x - 2)'}]" + noControl + exitObjective:                                                         "25% of the runs from the usual starts end (exit: 25%)",
		"state = [{name = 'x', range = [-1, 3], rate = 'x*(x - 2)', noise = [0.05]}]" + noControl + exitObjective:                                         "25% of the runs from the usual starts end (exit: 25%)",
		"state = [{name = 'x', range = [-1, 1], rate = '-x', noise = [0.5]}]" + noControl + exitObjective:                                                 "100% of the runs",
		"state = [{name = 'x', values = [0, 1]}]\nevent = [{name = 'failure', intensity = 'x', stop = true}]" + objective:                                 `(stop "failure": 50%)`,
	} {
		if _, err := Compute(t.Context(), newSolution(t, text, nil), 0); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: got %v, expected %q", text, err, expected)
		}
	}
}

func TestProblemKeepsTheNameDensity(t *testing.T) {
	s := newSolution(t, ornsteinUhlenbeck+"define = {density = '2*x'}", nil)
	AttachDensity(s)
	if names := s.FieldNames(); !slices.Equal(names, []string{"value", "viz.density"}) {
		t.Errorf("the fields are %v", names)
	}
}
