package cexport

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"bellmesh/internal/par"
	"bellmesh/internal/vec"
	"bellmesh/sim"
)

// Tolerances of a comparison.
const (
	// valueTolerance is relative to the value's magnitude plus the median one. It is the rounding of 32-bit weights.
	valueTolerance = 1e-6
	// controlTolerance is the fraction of its effective range by which a continuous control may differ. A discrete one must be equal.
	controlTolerance = 1e-4
)

// The results of the C functions.
const succeeded, invalidState, infeasibleState, failedFormula = 0, 1, 2, 3

// Compiler is the command that compiles a controller, without its files.
var Compiler = []string{"cc", "-std=c99", "-O2"}

// Agreement compares a compiled controller with its solution.
type Agreement struct {
	StateCount int
	// The counts are of the states at which the value, the policy's result or controls, and the filter's controls differ, ties aside.
	ValueMismatchCount, PolicyMismatchCount, FilterMismatchCount int
	// TieCount is the number of other differences, at states where the solution's own controls depend on rounding; see isTie.
	TieCount int
	// FirstMismatch describes the first state that differs without a tie; "" if there is none.
	FirstMismatch string
	// TimePerCall is the mean processor time of the C policy.
	TimePerCall time.Duration
}

// Check compiles the controller with a command such as [Compiler], and compares it with the solution at seeded random states of the box.
// An error means that it could not be compiled or run.
func (c *Controller) Check(ctx context.Context, compiler []string, stateCount, workers int) (*Agreement, error) {
	x, proposed := sampleInputs(c.Solution.Model, stateCount)
	return c.compare(ctx, compiler, x, proposed, workers)
}

// sampleInputs returns uniformly random states, and for each a random action that the filter is given.
func sampleInputs(m *sim.Model, count int) (x, u sim.Batch) {
	random := rand.New(rand.NewPCG(1, 2))
	x, u = sim.NewBatch(m.Dim(), count), sim.NewBatch(len(m.Controls), count)
	for k := range count {
		for i, s := range m.States {
			if x[i][k] = s.Range.Lo + s.Range.Width()*random.Float64(); s.IsDiscrete() {
				x[i][k] = s.Values[random.IntN(len(s.Values))]
			}
		}
		u.Set(k, m.Actions[random.IntN(len(m.Actions))])
	}
	return x, u
}

func (c *Controller) compare(ctx context.Context, compiler []string, x, proposed sim.Batch, workers int) (*Agreement, error) {
	m, n := c.Solution.Model, x.Len()
	records, timePerCall, err := c.runDriver(ctx, compiler, x, proposed)
	if err != nil {
		return nil, err
	}
	values, controls, filtered := make([]float64, n), sim.NewBatch(len(m.Controls), n), sim.NewBatch(len(m.Controls), n)
	filtered.CopyFrom(proposed)
	err = par.ForChunks(ctx, workers, n, 32, func(_, from, to int) error {
		x := x.View(from, to, nil)
		c.Solution.Value(x, values[from:to])
		// A failure leaves NaN in the controls of its state, which the comparison reads.
		_ = c.Solution.Policy(x, controls.View(from, to, nil))
		for k := from; k < to && c.filter != nil; k++ {
			if c.filter(x.View(k-from, k-from+1, nil), filtered.View(k, k+1, nil)) != nil {
				filtered[0][k] = math.NaN()
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	a := &Agreement{StateCount: n, TimePerCall: timePerCall}
	typicalValue := computeMedianMagnitude(values)
	for k, record := range records {
		addMismatch := func(count *int, subject string, actual, expected any) {
			*count++
			a.FirstMismatch = cmp.Or(a.FirstMismatch, fmt.Sprintf("at the state %v, the %s is %v in C, expected %v", x.Point(k, nil), subject, actual, expected))
		}
		value, policy, filter := values[k], record[1:2+len(m.Controls)], record[2+len(m.Controls):]
		if record[0] != value && !(vec.IsFinite(value) && math.Abs(record[0]-value) <= valueTolerance*(math.Abs(value)+typicalValue)) {
			addMismatch(&a.ValueMismatchCount, "value", record[0], value)
		}
		compareControls := func(count *int, subject string, record []float64, law sim.Policy, u []float64, controlCount int) {
			switch isExpected := isExpectedResult(record[0], value, u); {
			case isExpected && (record[0] == failedFormula || areSameControls(m, toModelOrder(m, record[1:]), u[:controlCount])):
			case isExpected && isTie(m, law, x.Point(k, nil), proposed.Point(k, nil), u[:controlCount]):
				a.TieCount++
			default:
				addMismatch(count, subject+"'s result and control", record, u)
			}
		}
		compareControls(&a.PolicyMismatchCount, "policy", policy, c.Solution.Policy, controls.Point(k, nil), len(m.Controls))
		if c.filter != nil {
			compareControls(&a.FilterMismatchCount, "filter", filter, c.filter, filtered.Point(k, nil), m.OwnControlCount())
		}
	}
	return a, nil
}

func computeMedianMagnitude(values []float64) float64 {
	magnitudes := []float64{0}
	for _, value := range values {
		if vec.IsFinite(value) {
			magnitudes = append(magnitudes, math.Abs(value))
		}
	}
	slices.Sort(magnitudes)
	return magnitudes[len(magnitudes)/2]
}

// isExpectedResult reports whether a C function's result fits a state that has the given value and, in Go, the controls u.
func isExpectedResult(result, value float64, u []float64) bool {
	switch {
	case slices.ContainsFunc(u, math.IsNaN):
		return result == failedFormula
	case vec.IsFinite(value):
		return result == succeeded
	}
	return result == infeasibleState
}

// toModelOrder returns the entries of the C array control in the order of m.Controls.
func toModelOrder(m *sim.Model, output []float64) []float64 {
	u := make([]float64, len(output))
	for j, i := range listOutputControls(m) {
		u[i] = output[j]
	}
	return u
}

// areSameControls compares the first len(expected) controls, within controlTolerance.
func areSameControls(m *sim.Model, actual, expected []float64) bool {
	for i, u := range expected {
		c, tolerance := &m.Controls[i], 0.0
		if c.Range != nil {
			tolerance = controlTolerance * c.EffectiveRange().Width()
		}
		if !(math.Abs(c.Difference(u, actual[i])) <= tolerance) {
			return false
		}
	}
	return true
}

// isTie reports whether a law, given the controls proposed, departs from its controls u when the state x moves by at most a
// billionth of its range. That is below the rounding of 32-bit weights, so the values of the alternatives differ by rounding alone.
func isTie(m *sim.Model, law sim.Policy, x, proposed, u []float64) bool {
	const trialCount, relativeChange = 64, 1e-9
	random := rand.New(rand.NewPCG(3, 4))
	states, controls := sim.NewBatch(len(x), trialCount), sim.BatchOf(slices.Repeat([][]float64{proposed}, trialCount)...)
	for i, column := range states {
		for k := range column {
			column[k] = m.States[i].Project(x[i] + relativeChange*m.States[i].Range.Width()*(2*random.Float64()-1))
		}
	}
	return law(states, controls) == nil && slices.ContainsFunc(controls.Points(), func(v []float64) bool { return !areSameControls(m, v, u) })
}
