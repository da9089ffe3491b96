package sim

import (
	"cmp"
	"math"
	"slices"
	"sync"
)

const (
	// guardDeviations is the noise increment of a period, in standard deviations, that a guarded control withstands.
	guardDeviations = 6
	guardBisections = 10
	guardBatchSize  = 128
)

// GuardPolicy returns a policy that allows for what noise can do while a control is held. A control that rests on a constraint
// is right in continuous time, but violates it once noise changes the rate within the period. Such a control is replaced by the
// nearest that withstands the noise, if there is one. Without noise or constraints the result is policy itself.
func (m *Model) GuardPolicy(policy Policy) Policy {
	if m.Noise == nil || !m.HasConstraints() {
		return policy
	}
	guards := sync.Pool{New: func() any { return newGuard(m) }}
	return func(x, u Batch) error {
		err := policy(x, u)
		g := guards.Get().(*guard)
		defer guards.Put(g)
		for from := 0; from < x.Len() && err == nil; from += guardBatchSize {
			to := min(from+guardBatchSize, x.Len())
			err = g.correctControls(x.View(from, to, nil), u.View(from, to, nil))
		}
		return err
	}
}

// guard is one goroutine's workspace for [Model.GuardPolicy].
type guard struct {
	model        *Model
	integrator   *Integrator
	trajectories *TrajectoryBatch

	sigma, increments    Batch
	durations, fractions []float64
	isSafe               []bool
	spans                []float64 // of each control among the actions

	responses  [][]float64 // the actions of one choice; a single action without an opponent
	candidates [][]float64 // the actions, and the control nearest to 0, which silences a noise in proportion to it

	// For the points whose control is unsafe.
	indices             []int
	states              Batch
	safe, unsafe, trial Batch // controls
	distances           []float64
}

func newGuard(m *Model) *guard {
	const n = guardBatchSize
	d, controlCount := m.Dim(), len(m.Controls)
	g := &guard{
		model: m, integrator: m.NewIntegrator(n, HighPrecision), trajectories: m.NewTrajectoryBatch(n),
		sigma: m.NewDiffusionBatch(n), increments: NewBatch(d, n), durations: make([]float64, n), fractions: make([]float64, n), isSafe: make([]bool, n),
		states: NewBatch(d, n), safe: NewBatch(controlCount, n), unsafe: NewBatch(controlCount, n), trial: NewBatch(controlCount, n), distances: make([]float64, n),
	}
	for _, values := range BatchOf(m.Actions...) {
		g.spans = append(g.spans, cmp.Or(slices.Max(values)-slices.Min(values), 1))
	}
	zero := make([]float64, controlCount)
	m.Saturate(zero)
	for responses := range slices.Chunk(m.Actions, m.ResponseCount()) {
		g.candidates = append(g.candidates, responses[0])
	}
	g.candidates = append(g.candidates, zero)
	g.responses = m.Actions[:m.ResponseCount()]
	g.integrator.RelaxTerminal(func([]float64) float64 { return 0 })
	return g
}

// correctControls replaces the unsafe controls among u.
func (g *guard) correctControls(x, u Batch) error {
	if err := g.testControls(x, u); err != nil || !slices.Contains(g.isSafe[:x.Len()], false) {
		return err
	}
	g.indices = g.indices[:0]
	for k, isSafe := range g.isSafe[:x.Len()] {
		if !isSafe {
			g.indices = append(g.indices, k)
		}
	}
	for _, batch := range []Batch{g.states, g.safe, g.unsafe, g.trial} {
		batch.Resize(len(g.indices))
	}
	for j, k := range g.indices {
		copyPoint(g.states, j, x, k)
		copyPoint(g.unsafe, j, u, k)
	}
	if err := g.findNearestSafeActions(); err != nil {
		return err
	}
	for step := 0; step < guardBisections && g.model.HasContinuousControls(); step++ {
		if err := g.bisectControls(); err != nil {
			return err
		}
	}
	for j, k := range g.indices {
		copyPoint(u, k, g.safe, j)
	}
	return nil
}

// copyPoint sets point j of to to point k of from.
func copyPoint(to Batch, j int, from Batch, k int) {
	for i, column := range to {
		column[j] = from[i][k]
	}
}

// findNearestSafeActions sets g.safe to the safe candidates that are nearest to g.unsafe, or to g.unsafe where none is safe.
func (g *guard) findNearestSafeActions() error {
	g.safe.CopyFrom(g.unsafe)
	for j := range g.indices {
		g.distances[j] = math.Inf(1)
	}
	for _, action := range g.candidates {
		for j := range g.indices {
			g.trial.Set(j, action)
		}
		if err := g.testControls(g.states, g.trial); err != nil {
			return err
		}
		for j := range g.indices {
			distance := 0.0
			for i, value := range action[:g.model.OwnControlCount()] {
				c := &g.model.Controls[i]
				distance += math.Abs(c.Difference(g.unsafe[i][j], value)) / g.spans[i]
			}
			if g.isSafe[j] && distance < g.distances[j] {
				g.distances[j] = distance
				g.safe.Set(j, action)
			}
		}
	}
	return nil
}

// bisectControls halves the distance between the continuous controls of g.safe and those of g.unsafe.
func (g *guard) bisectControls() error {
	g.trial.CopyFrom(g.safe)
	for i, column := range g.trial {
		if c := &g.model.Controls[i]; c.Range != nil {
			for j, value := range column {
				column[j] = c.Project(value + c.Difference(value, g.unsafe[i][j])/2)
			}
		}
	}
	err := g.testControls(g.states, g.trial)
	for j := range g.indices {
		if g.isSafe[j] {
			copyPoint(g.safe, j, g.trial, j)
		} else {
			copyPoint(g.unsafe, j, g.trial, j)
		}
	}
	return err
}

// testControls sets g.isSafe where a period under the control u violates no constraint, with a large increment
// of any one source of noise at its start. The increment grows with the rank of σ, since sources can add up.
// In a game, that must hold under every sampled response in place of the disturbances of u.
func (g *guard) testControls(x, u Batch) error {
	m, b := g.model, g.trajectories
	b.Resize(x.Len())
	g.increments.Resize(x.Len())
	for k := range b.Status {
		g.isSafe[k] = true
		g.durations[k] = min(m.Period, m.RemainingTime(x, k))
	}
	sources := m.Noise.Sources
	for trial := range 2 * sources * len(g.responses) {
		direction, response := trial%(2*sources), g.responses[trial/(2*sources)]
		b.X.CopyFrom(x)
		b.U.CopyFrom(u)
		for i := m.OwnControlCount(); i < len(u); i++ {
			for k := range b.U[i] {
				b.U[i][k] = response[i]
			}
		}
		if err := cmp.Or(g.integrator.Start(b), m.EvaluateDiffusion(b, g.sigma)); err != nil {
			return err
		}
		deviations := float64(1-direction%2*2) * guardDeviations
		for i, column := range g.increments {
			for k := range column {
				column[k] = deviations * math.Sqrt(g.durations[k]*float64(m.NoiseRank())) * g.sigma[i*sources+direction/2][k]
			}
		}
		m.stopAtClampedEdges(b.X, g.increments)
		if err := cmp.Or(g.integrator.ApplyDiffusionIncrement(b, g.increments, g.fractions), g.integrator.Advance(b, g.durations)); err != nil {
			return err
		}
		for k, value := range b.Return {
			g.isSafe[k] = g.isSafe[k] && !math.IsInf(value, -1)
		}
	}
	return nil
}
