package plan

import (
	"slices"

	"bellmesh/sim"
)

// variantCount is the number of control sequences that are simulated together.
const variantCount = 128

// variantSimulator simulates control sequences side by side.
type variantSimulator struct {
	model        *sim.Model
	integrator   *sim.Integrator
	trajectories *sim.TrajectoryBatch
	sequences    []controlSequence // per trajectory
	segments     []int             // per trajectory: the one in force
	segmentEnds  []int             // per trajectory: the period at which it ends
	durations    []float64
}

// newVariantSimulator returns a simulator for runs with about the given return.
func newVariantSimulator(p *Planner, typicalReturn float64) *variantSimulator {
	m := p.Model
	return &variantSimulator{
		model: m, integrator: p.newRelaxedIntegrator(variantCount, typicalReturn), trajectories: m.NewTrajectoryBatch(variantCount), sequences: make([]controlSequence, variantCount),
		segments: make([]int, variantCount), segmentEnds: make([]int, variantCount), durations: slices.Repeat([]float64{m.Period}, variantCount),
	}
}

// simulate applies the sequences to the trajectories from one period up to another, and returns the steps taken.
// It holds each sequence's last control.
func (p *variantSimulator) simulate(from, to int) (steps int, err error) {
	b := p.trajectories
	for k := range p.sequences {
		p.segments[k], p.segmentEnds[k] = -1, from
	}
	for period := from; period < to && slices.Contains(b.Status, sim.Active); period++ {
		for k, end := range p.segmentEnds {
			if end == period && p.segments[k]+1 < len(p.sequences[k]) {
				p.segments[k]++
				s := p.sequences[k][p.segments[k]]
				b.U.Set(k, s.u)
				p.segmentEnds[k] += s.periods
			}
		}
		p.integrator.TerminateInadmissible(b)
		if err := p.integrator.Advance(b, p.durations); err != nil {
			return 0, err
		}
		steps += b.Len()
	}
	return steps, nil
}
