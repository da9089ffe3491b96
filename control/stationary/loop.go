package stationary

import (
	"slices"

	"gonum.org/v1/gonum/stat"

	"bellmesh/control"
	"bellmesh/control/transition"
	"bellmesh/internal/vec"
	"bellmesh/sim"
)

// batchSize is the number of states that a worker evaluates at a time.
const batchSize = 128

// closedLoop is a system under a policy, with the variables whose moments are reported.
type closedLoop struct {
	solution *control.Solution
	// model has no discount, and no payoff but the running one.
	model          *sim.Model
	policy         sim.Policy
	workers        int
	continuousAxes []int
	// variables are the states, the controls but that of the events, the definitions and the running payoff, in that order.
	variables []variable
}

// variable is a function of the state and the controls.
type variable struct {
	name     string
	evaluate func(x, u sim.Batch, out []float64) error
	// isPerFiring marks a control that has an effect only when an optional event fires.
	isPerFiring bool
	// variation is its standard deviation over the usual starts.
	variation float64
}

// definitionProvider is a system with named formulas, such as one read from a problem file.
type definitionProvider interface {
	Definitions() []string
	CompileDefinition(name string) (func(x, u sim.Batch, out []float64), bool)
}

func listDefinitions(m *sim.Model) []string {
	if provider, ok := m.System.(definitionProvider); ok {
		return provider.Definitions()
	}
	return nil
}

func newClosedLoop(s *control.Solution, workers int) (*closedLoop, error) {
	m := s.Model
	l := &closedLoop{solution: s, model: newCountingModel(m, noEvent), policy: s.NewRunPolicy(), workers: workers}
	l.continuousAxes, _ = m.ListAxes()
	addVariable := func(name string, isPerFiring bool, evaluate func(x, u sim.Batch, out []float64)) {
		l.variables = append(l.variables, variable{name: name, isPerFiring: isPerFiring, evaluate: func(x, u sim.Batch, out []float64) error {
			evaluate(x, u, out)
			return nil
		}})
	}
	for i, state := range m.States {
		addVariable(state.Name, false, func(x, _ sim.Batch, out []float64) { copy(out, x[i]) })
	}
	for i, c := range m.Controls {
		if !c.IsEvent {
			addVariable(c.Name, m.HasTrigger(sim.Optional) && m.IgnoredControls>>i&1 != 0, func(_, u sim.Batch, out []float64) { copy(out, u[i]) })
		}
	}
	for _, name := range listDefinitions(m) {
		formula, _ := m.System.(definitionProvider).CompileDefinition(name)
		addVariable(name, false, formula)
	}
	l.variables = append(l.variables, variable{name: "running", evaluate: l.evaluateRunningPayoff})
	return l, l.measureVariations()
}

// evaluateRunningPayoff writes the running payoff, in discrete time as its mean over the shocks.
func (l *closedLoop) evaluateRunningPayoff(x, u sim.Batch, out []float64) error {
	const nodeCount = 64
	m := l.model
	if m.Map == nil || len(m.Map.Shocks) == 0 {
		m.System.Rates(x, u, sim.NewBatch(m.Dim(), x.Len()), out)
		return nil
	}
	rows, err := transition.New(m, x.Len()).Map(x, u, newQuadrature(m, nodeCount))
	for k := 0; k < len(out) && err == nil; k++ {
		out[k] = m.Sense.Sign() * rows.Reward[k]
	}
	return err
}

func (l *closedLoop) measureVariations() error {
	starts := l.sampleStarts(batchSize)
	if len(starts) == 0 {
		return errNoFeasibleStart
	}
	x, u := sim.BatchOf(starts...), sim.NewBatch(len(l.model.Controls), len(starts))
	if err := l.policy(x, u); err != nil {
		return err
	}
	for i := range l.variables {
		values := make([]float64, len(starts))
		if err := l.variables[i].evaluate(x, u, values); err != nil {
			return err
		}
		if values = slices.DeleteFunc(values, vec.IsNonFinite); len(values) > 0 {
			l.variables[i].variation = stat.PopStdDev(values, nil)
		}
	}
	return nil
}

// sampleStarts returns the feasible ones among count usual starts.
func (l *closedLoop) sampleStarts(count int) [][]float64 {
	return l.selectStarts(l.model.SampleUsualStates(0, count))
}

// selectStarts returns the feasible candidates outside the regions, or if there is none, such listed starts.
func (l *closedLoop) selectStarts(candidates sim.Batch) (starts [][]float64) {
	for _, x := range []sim.Batch{candidates, sim.BatchOf(l.model.Starts...)} {
		for k, isFeasible := range l.testFeasibility(x) {
			if point := x.Point(k, nil); isFeasible && l.model.FindRegion(point) < 0 {
				starts = append(starts, point)
			}
		}
		if starts != nil {
			break
		}
	}
	return starts
}

// testFeasibility reports for each state whether its value is finite.
func (l *closedLoop) testFeasibility(x sim.Batch) []bool {
	values, isFeasible := make([]float64, x.Len()), make([]bool, x.Len())
	l.solution.Value(x, values)
	for k, value := range values {
		isFeasible[k] = vec.IsFinite(value)
	}
	return isFeasible
}

// noEvent stands for the index of no event.
const noEvent = -1

// newCountingModel returns a copy of a model whose reward is the undiscounted running one, plus 1 for each firing of an event.
func newCountingModel(m *sim.Model, countedEvent int) *sim.Model {
	c := *m
	c.Discount, c.IsAverage, c.System = 0, false, unpaidExit{m.System}
	c.Regions, c.Events = slices.Clone(m.Regions), slices.Clone(m.Events)
	for i, r := range m.Regions {
		if r.Outcome.IsRegion() {
			c.Regions[i].Payoff = func([]float64) float64 { return 0 }
		}
	}
	// Beside this scale a count vanishes, so events that accumulate are left out, as in sim.Run.EventCount.
	c.Scales.EventPayoffs = slices.Repeat([]float64{1e9}, len(m.Events))
	for index, e := range m.Events {
		c.Events[index].Apply = func(x, u, next sim.Batch, payoffs []float64) {
			e.Apply(x, u, next, payoffs)
			clear(payoffs)
			for k := 0; k < len(payoffs) && index == countedEvent; k++ {
				payoffs[k] = m.Sense.Sign()
			}
		}
	}
	return &c
}

// unpaidExit is a system without its exit payoff.
type unpaidExit struct{ sim.System }

func (unpaidExit) ExitPayoff([]float64) float64 { return 0 }
