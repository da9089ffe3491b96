package sim_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/sim"
)

// limitCycle is the Hopf normal form: in polar coordinates, dr/dt = r(1 − r²) and dθ/dt = 2.
// With the discount rate β, its running payoff is βy − dy/dt, so the return is y(0) − e^(−βt)·y(t).
type limitCycle struct{}

const limitCycleDiscount = 0.5

func (limitCycle) Spec() sim.Spec {
	bounds := sim.Interval{Lo: -4, Hi: 4}
	return sim.Spec{
		States:   []sim.State{{Name: "x", Range: bounds}, {Name: "y", Range: bounds}},
		Controls: []sim.Control{{Name: "u"}},
		Actions:  [][]float64{{0}},
		Discount: limitCycleDiscount,
	}
}

func (limitCycle) Rates(state, _, dx sim.Batch, running []float64) {
	for k := range running {
		x, y := state[0][k], state[1][k]
		growth := 1 - x*x - y*y
		dx[0][k] = growth*x - 2*y
		dx[1][k] = growth*y + 2*x
		running[k] = limitCycleDiscount*y - dx[1][k]
	}
}

func (limitCycle) ExitPayoff([]float64) float64 { return 0 }

// The classical Runge-Kutta method has a global error of O(h⁴), in the state and in the return.
func TestIntegratorIsFourthOrder(t *testing.T) {
	const (
		initialRadius = 0.3
		duration      = 2.0
	)
	model, err := sim.NewModel(limitCycle{})
	if err != nil {
		t.Fatal(err)
	}
	radius := 1 / math.Sqrt(1+(1/(initialRadius*initialRadius)-1)*math.Exp(-2*duration))
	expectedX := radius * math.Cos(2*duration)
	expectedY := radius * math.Sin(2*duration)
	expectedReturn := -math.Exp(-limitCycleDiscount*duration) * expectedY

	// These tolerances accept every step, so each call of Advance is one Runge-Kutta step.
	integrator := model.NewIntegrator(1, sim.Precision{NonlinearityTolerance: 1e6, AbsoluteTolerance: 1e6, MaxSteps: 2})
	computeErrors := func(stepCount int) map[string]float64 {
		batch := model.NewTrajectoryBatch(1)
		batch.X.Set(0, []float64{initialRadius, 0})
		batch.Restart()
		for range stepCount {
			if err := integrator.Advance(batch, []float64{duration / float64(stepCount)}); err != nil {
				t.Fatal(err)
			}
		}
		return map[string]float64{
			"state":  math.Hypot(batch.X[0][0]-expectedX, batch.X[1][0]-expectedY),
			"return": math.Abs(batch.Return[0] - expectedReturn),
		}
	}
	// The tolerance covers the O(h⁵) term. The errors stay far above rounding.
	for _, stepCount := range []int{128, 256} {
		fine := computeErrors(2 * stepCount)
		for quantity, coarse := range computeErrors(stepCount) {
			order := math.Log2(coarse / fine[quantity])
			if !scalar.EqualWithinAbs(order, 4, 0.1) {
				t.Errorf("%s error is %.3g with %d steps and %.3g with %d: order %.2f, expected 4",
					quantity, coarse, stepCount, fine[quantity], 2*stepCount, order)
			}
		}
	}
}
