package sim

import (
	"math"
	"slices"
)

// SmoothFunction is a vector function of z = (x, u), the states followed by the controls, with its derivatives.
// At a kink they are those of one side. Its methods take batches, and are safe to call concurrently.
type SmoothFunction interface {
	OutputCount() int
	// DependsOn reports false if the derivative of an output by an input is always 0.
	DependsOn(output, input int) bool
	Evaluate(x, u, out Batch)
	// Linearize writes the outputs to the first OutputCount columns of out, and then the Jacobian row by row.
	// It need not write the entries that DependsOn excludes.
	Linearize(x, u, out Batch)
	// ComputeHessian writes the lower triangle of Σᵢ weightᵢ ∇²outputᵢ, row by row.
	ComputeHessian(x, u, weights, out Batch)
}

// Constraints are conditions on z: the first EqualityCount outputs must be 0, and the others at least 0.
type Constraints struct {
	SmoothFunction
	EqualityCount int
}

// Ending is one way for a trajectory to terminate, in the form that an optimizer needs.
type Ending struct {
	// Constraints hold on the final state. For an exit they leave out the face of the box.
	Constraints Constraints
	// Payoff has one output, in the problem's own sense.
	Payoff SmoothFunction
}

// SmoothForm is a system with its derivatives, and with its sets split into smooth conditions.
type SmoothForm struct {
	// Dynamics has the rates, then the running payoff.
	Dynamics SmoothFunction
	// RoundKinks returns Dynamics with its kinks rounded over a radius, as a fraction of the range of each kink's argument.
	// It keeps those at a fixed time or a fixed value of one control, and is nil if there are no others or they are unknown.
	RoundKinks func(radius float64) SmoothFunction
	// Path has inequalities that keep a trajectory out of the obstacles and infeasible regions, and its
	// controls admissible. The edges of the box are not among them.
	Path SmoothFunction
	// Regions has an entry for each of the Spec's.
	Regions []Ending
	// The constraints of Horizon are the terminal conditions, without their tolerance.
	Exit, Horizon Ending
}

// Differentiable is an optional interface of a [System] that has exact derivatives.
// Those of any other system are approximated by finite differences.
type Differentiable interface {
	Differentiate() SmoothForm
}

// SmoothForm returns the model's smooth form, with its regions in the model's order. The first call compiles it.
func (m *Model) SmoothForm() *SmoothForm { return m.getSmoothForm() }

// GetEnding returns the ending of a status, or nil if it is Active or infeasible.
func (m *Model) GetEnding(status Status) *Ending {
	switch outcome, _ := m.GetOutcome(status); outcome {
	case Running, Infeasible:
		return nil
	case Exited:
		return &m.SmoothForm().Exit
	case Horizon:
		return &m.SmoothForm().Horizon
	}
	return &m.SmoothForm().Regions[status-InRegion]
}

func (m *Model) buildSmoothForm() *SmoothForm {
	system, ok := m.System.(Differentiable)
	if !ok {
		return m.buildFiniteDifferenceForm()
	}
	form := system.Differentiate()
	regions := m.System.Spec().Regions
	order := make([]int, len(regions))
	for r := range order {
		order[r] = r
	}
	slices.SortStableFunc(order, func(a, b int) int { return compareRegions(regions[a], regions[b]) })
	unordered := slices.Clone(form.Regions)
	for r, index := range order {
		form.Regions[r] = unordered[index]
	}
	return &form
}

func (m *Model) buildFiniteDifferenceForm() *SmoothForm {
	d := m.Dim()
	ofState := func(functions ...func(x []float64) float64) SmoothFunction {
		return m.newDifferenceFunction(len(functions), func(x, _, out Batch) {
			var point [MaxAxes]float64
			for k := range x.Len() {
				for i, function := range functions {
					out[i][k] = function(x.Point(k, point[:0]))
				}
			}
		})
	}
	form := &SmoothForm{
		Dynamics: m.newDifferenceFunction(d+1, func(x, u, out Batch) { m.System.Rates(x, u, out[:d], out[d]) }),
		Exit:     Ending{Constraints{SmoothFunction: ofState()}, ofState(m.System.ExitPayoff)},
	}
	var residuals []func(x []float64) float64
	for _, c := range m.Terminal {
		residuals = append(residuals, c.Residual)
		if c.IsEquality {
			form.Horizon.Constraints.EqualityCount++
		}
	}
	form.Horizon.Constraints.SmoothFunction = ofState(residuals...)
	form.Horizon.Payoff = form.Exit.Payoff
	var clearances []func(x []float64) float64
	for _, region := range m.Regions {
		form.Regions = append(form.Regions, Ending{Constraints{SmoothFunction: ofState(splitShape(region.Shape)...)}, ofState(region.Payoff)})
		if region.Outcome != Goal {
			clearances = append(clearances, func(x []float64) float64 { return -region.Shape.LevelSet(x) })
		}
	}
	outside := ofState(clearances...)
	form.Path = outside
	if m.Admissible != nil {
		form.Path = m.newDifferenceFunction(1+len(clearances), func(x, u, out Batch) {
			m.Admissible(x, u, out[0])
			outside.Evaluate(x, u, out[1:])
		})
	}
	return form
}

// splitShape returns functions that are all at least 0 exactly in a shape: one per face of a box, or else its level-set function.
func splitShape(shape Shape) (margins []func(x []float64) float64) {
	box, ok := shape.(Box)
	if !ok {
		return append(margins, shape.LevelSet)
	}
	for i, side := range box {
		if !math.IsInf(side.Lo, 0) {
			margins = append(margins, func(x []float64) float64 { return x[i] - side.Lo })
		}
		if !math.IsInf(side.Hi, 0) {
			margins = append(margins, func(x []float64) float64 { return side.Hi - x[i] })
		}
	}
	return margins
}

// SampleInputs returns count low-discrepancy points z = (x, u) with allowed controls.
func (m *Model) SampleInputs(count int) Batch {
	box := slices.Clone(m.Box())
	for _, c := range m.Controls {
		box = append(box, Interval{Hi: 1})
		if c.Range != nil {
			box[len(box)-1] = c.EffectiveRange()
		}
	}
	z := SampleKronecker(box, count)
	for i, c := range m.Controls {
		for k := 0; k < count && c.Range == nil; k++ {
			z[m.Dim()+i][k] = m.Actions[k*(len(m.Actions)/4+1)%len(m.Actions)][i]
		}
	}
	return z
}
