package control

import "bellmesh/sim"

// visitFinalPayoffs calls visit with the exact value of each state at the horizon, which the mesh only interpolates.
func visitFinalPayoffs(m *sim.Model, x sim.Batch, visit func(k int, payoff float64)) {
	timeAxis := m.TimeAxis()
	if timeAxis < 0 {
		return
	}
	var integrator *sim.Integrator
	var b *sim.TrajectoryBatch
	for k, time := range x[timeAxis] {
		if time < m.States[timeAxis].Range.Hi {
			continue
		}
		if integrator == nil {
			integrator, b = m.NewIntegrator(1, sim.HighPrecision), m.NewTrajectoryBatch(1)
		}
		b.X.Set(0, x.Point(k, nil))
		b.Restart()
		if integrator.DetectInitialTermination(b) == nil {
			visit(k, m.Sense.Sign()*b.Return[0]+0) // adding 0 turns −0 into 0
		}
	}
}
