package sim

import (
	"bellmesh/internal/vec"
)

// MaxSources is the largest number of Brownian motions.
const MaxSources = 16

// Noise turns the dynamics into the Itô equation dx = f(x, u) dt + σ(x, u) dW, and the payoff into its mean.
type Noise struct {
	Sources int // independent Brownian motions, 1 to MaxSources
	// Matrix writes σ for every point of a batch: column i·Sources + j is the effect of source j on
	// state i. It must be safe to call concurrently.
	Matrix func(x, u, sigma Batch)
}

// sourceCount is Sources, or 0 for a nil receiver.
func (n *Noise) sourceCount() int {
	if n == nil {
		return 0
	}
	return n.Sources
}

// NoiseRank bounds the rank of σ. It is 0 without noise.
func (s *Spec) NoiseRank() int { return min(s.Noise.sourceCount(), len(s.States)) }

// NewDiffusionBatch allocates σ for n points. It has no columns without noise.
func (s *Spec) NewDiffusionBatch(n int) Batch {
	return NewBatch(len(s.States)*s.Noise.sourceCount(), n)
}

// Covariance returns the entry (i, j) of σσ′ at point k. It is 0 for a nil receiver.
func (n *Noise) Covariance(sigma Batch, i, j, k int) (a float64) {
	for source := range n.sourceCount() {
		a += sigma[i*n.Sources+source][k] * sigma[j*n.Sources+source][k]
	}
	return a
}

// EvaluateDiffusion writes σ for the trajectories, if there is noise. A non-finite entry of an active one is an error.
func (m *Model) EvaluateDiffusion(b *TrajectoryBatch, sigma Batch) error {
	if m.Noise == nil {
		return nil
	}
	sigma.Resize(b.Len())
	m.Noise.Matrix(b.X, b.U, sigma)
	for _, column := range sigma {
		for k, v := range column {
			if vec.IsFinite(v) {
				continue
			}
			if x, u := b.X.Point(k, nil), b.U.Point(k, nil); b.Status[k] == Active && m.IsAdmissible(x, u) {
				return m.NewNonFiniteError(x, u)
			}
			column[k] = 0
		}
	}
	return nil
}

// checkNoisyEdges refuses a constraining edge that noise crosses whatever the control, unless the noise vanishes in some part
// of the box. Every run may then break it, or else a surface without noise bounds the feasible set, and no mesh resolves that.
func (m *Model) checkNoisyEdges() error {
	for i, s := range m.States {
		for side, face := range [2]float64{s.Range.Lo, s.Range.Hi} {
			if m.Noise == nil || s.Edges[side] != Constrain || s.IsDiscrete() || len(m.Events) > 0 { // an event may keep runs away
				continue
			}
			faceBox := m.Box()
			faceBox[i] = Interval{face, face}
			mayVanish := m.HasContinuousControls() && m.Scales.ControlDependentDiffusion || // at a control between the samples
				m.hasSampleWithoutNoise(faceBox, i, 1e-6) || m.hasSampleWithoutNoise(m.Box(), i, 0) ||
				m.mayAvoidNoise(func(system Bounded) bool { return system.ProveNoiseAlong(m, i, face) })
			if !mayVanish {
				return newSpecError(EdgePart, s.Name, `no control can keep %s from passing %v, since its noise does not vanish there; `+
					`make that edge "clamp" or "exit", or end the range where the noise vanishes`, s.Name, face)
			}
		}
	}
	return nil
}

// hasSampleWithoutNoise reports whether, at a sample of a box and of the actions, an axis has at most a fraction of its typical variance.
func (m *Model) hasSampleWithoutNoise(box Box, axis int, fraction float64) bool {
	n := 256 * len(m.Actions)
	u := NewBatch(len(m.Controls), n)
	for k := range n {
		u.Set(k, m.Actions[k%len(m.Actions)])
	}
	sigma := m.NewDiffusionBatch(n)
	m.Noise.Matrix(SampleKronecker(box, n), u, sigma)
	for k := range n {
		if !(m.Noise.Covariance(sigma, axis, axis, k) > fraction*m.Scales.variances[axis]) {
			return true
		}
	}
	return false
}

// ApplyDiffusionIncrement displaces each active trajectory along a straight line in zero time, and writes the
// fraction of its increment that was applied. It terminates where it leaves the box or enters a region, and is
// reflected by a clamped bound. A constraining edge stops it, and makes it infeasible only if it started there.
func (g *Integrator) ApplyDiffusionIncrement(b *TrajectoryBatch, increments Batch, fractions []float64) error {
	m, e := g.model, &g.locator
	for k, status := range b.Status {
		fractions[k] = 1
		if status != Active {
			continue
		}
		// A forced event on a clamped bound fires before that reflects the increment.
		if g.hasForcedEvents {
			fractions[k], status = g.searchIncrement(b, increments, k, false)
		}
		if status == Active {
			fractions[k], status = g.searchIncrement(b, increments, k, true)
		}
		x := e.point[:len(b.X)]
		switch {
		case status == Active:
			b.X.Set(k, e.interpolate(1))
		case m.getTriggeredEvent(status) != noEvent:
			b.X.Set(k, x)
			b.Status[k] = status
			if err := g.jumps.fireTriggered(b, k); err != nil {
				return err
			}
		case status != AtConstraint:
			if err := g.terminate(b, k, x, status); err != nil {
				return err
			}
		case x[e.axis] == b.X[e.axis][k]:
			b.markInfeasible(k, status)
		default:
			b.X.Set(k, x)
		}
	}
	return nil
}

// searchIncrement loads trajectory k's increment into the locator, with or without its reflections, and returns the
// fraction of it at which the trajectory terminates and its status, or Active.
func (g *Integrator) searchIncrement(b *TrajectoryBatch, increments Batch, k int, isReflected bool) (fraction float64, status Status) {
	m, e := g.model, &g.locator
	near := false
	for i := range m.States {
		state := &m.States[i]
		a := &g.stages.axes[i]
		from := b.X[i][k]
		to := from + increments[i][k]
		e.stepLo[i], e.stepHi[i] = min(from, to), max(from, to)
		switch bound := state.Range.Clamp(to); {
		case bound == to:
		case state.IsPeriodic():
			e.stepLo[i], e.stepHi[i] = state.Range.Lo, state.Range.Hi
		case isReflected && (to < bound && state.Edges[0] == Clamp || to > bound && state.Edges[1] == Clamp):
			to = state.Range.Clamp(2*bound - to)
			e.stepLo[i], e.stepHi[i] = min(from, to), max(from, to)
		default:
			near = near || to < a.exitLo || to > a.exitHi
		}
		e.curve[i] = cubic{from, to - from}
	}
	for _, bounds := range m.shapeBounds {
		near = near || bounds.intersects(e.stepLo[:], e.stepHi[:])
	}
	if near {
		return e.searchCurve(g.stages, clipResult{})
	}
	return 1, Active
}
