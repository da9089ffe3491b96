package scheme

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"bellmesh/sim"
)

// Hamiltonian finds the admissible control that maximizes
//
//	H(x, u) = r(x, u) + ∇V(x)·f(x, u) + ½ tr(D²V(x) σσ′(x, u))
//
// for a batch of points (Munos 2004, §3.1.1). It takes the best of the model's Actions, and improves
// its continuous controls in turn, by parabolas through ever closer values. A value that is not
// admissible is projected to the edge of those that are, so that the search can slide along
// that edge. Where H may have several local maxima, the model's [sim.ControlSearch] finds the best.
// A point's result does not depend on the rest of the batch.
//
// In a game it maximizes over the controller's own controls the least H over the disturbances, which a second
// Hamiltonian finds for every trial. Both searches are then local.
//
// It is not safe to use concurrently.
type Hamiltonian struct {
	// Hessian, if set, is D²V at the points: the entries (i, j) with j ≤ i, row by row. It matters
	// only where the noise depends on the controls.
	Hessian sim.Batch

	player
	opponent *Hamiltonian // nil except for the controller of a game

	model         *sim.Model
	search        sim.ControlSearch // nil if the local search suffices
	sigma         sim.Batch
	isConstrained bool
	x, gradient   sim.Batch

	columns                    sim.Batch
	rates                      sim.Batch // then the running payoff
	trial, inadmissible, start sim.Batch // controls
	anchor                     sim.Batch // the action that is farthest from being inadmissible
	steps                      sim.Batch // of the local search, per control
	weights, point, control    []float64 // the arguments of search

	score, margin, bestScore, anchorMargin []float64
	lookaheads, edgeMargins                []float64
	startScore                             []float64    // the score at start
	offsets, offsetScores                  [2][]float64 // of the two values tried beside start, and their scores
	stallCounts                            []float64    // the number of consecutive passes in which the control has not changed
	inner, outer                           bracket
}

// bracket is, per point, a fraction of the way from the anchor to a control, with the margin there.
type bracket struct{ fraction, margin []float64 }

// NewHamiltonian returns a maximizer for up to n points.
func NewHamiltonian(m *sim.Model, n int) *Hamiltonian {
	h := newPlayerHamiltonian(m, newController(m), n)
	if m.HasOpponent() {
		h.opponent = newPlayerHamiltonian(m, newOpponent(m), n)
	} else {
		h.search = m.NewControlSearch()
	}
	return h
}

func newPlayerHamiltonian(m *sim.Model, p player, n int) *Hamiltonian {
	h := &Hamiltonian{player: p, model: m, isConstrained: m.HasConstraints(), columns: sim.NewBatch(m.Dim()+1+5*len(m.Controls)+16, n)}
	if m.Scales.ControlDependentDiffusion {
		h.sigma = m.NewDiffusionBatch(n)
	}
	return h
}

func (h *Hamiltonian) resize(n int) {
	c := h.columns
	controls := len(h.model.Controls)
	c.Resize(n)
	h.rates, c = c[:h.model.Dim()+1], c[h.model.Dim()+1:]
	for _, batch := range []*sim.Batch{&h.trial, &h.inadmissible, &h.start, &h.anchor, &h.steps} {
		*batch, c = c[:controls], c[controls:]
	}
	h.score = c[0]
	h.margin = c[1]
	h.bestScore = c[2]
	h.anchorMargin = c[3]
	h.startScore = c[4]
	h.stallCounts = c[5]
	h.offsets, h.offsetScores = [2][]float64(c[6:8]), [2][]float64(c[8:10])
	h.inner = bracket{c[10], c[11]}
	h.outer = bracket{c[12], c[13]}
	h.lookaheads = c[14]
	h.edgeMargins = c[15]
}

// setPoints prepares for evaluating controls at a batch of points.
func (h *Hamiltonian) setPoints(x, gradient sim.Batch, lookahead float64) {
	m := h.model
	h.x, h.gradient = x, gradient
	h.resize(x.Len())
	for k := range h.lookaheads {
		h.lookaheads[k] = max(min(lookahead, m.RemainingTime(x, k)), 1e-9*m.Scales.MinCrossingTime)
	}
	if h.opponent != nil {
		h.opponent.resize(x.Len())
	}
}

// Maximize writes the best control at each point to u, given the gradient of the value. A control is
// admissible only if, at its present rates, the state stays within its constraining edges for the lookahead.
func (h *Hamiltonian) Maximize(x, gradient sim.Batch, lookahead float64, u sim.Batch) {
	h.setPoints(x, gradient, lookahead)
	h.trial[:h.from].CopyFrom(u[:h.from]) // the choice that an opponent responds to
	for a, action := range h.samples {
		h.evaluateAction(action)
		h.scoreTrial()
		for k, margin := range h.margin {
			if a == 0 || h.score[k] > h.bestScore[k] {
				h.bestScore[k] = h.score[k]
				h.copyTrial(u, k)
			}
			if h.isConstrained && (a == 0 || margin > h.anchorMargin[k]) {
				h.anchorMargin[k] = margin
				h.anchor.Set(k, action)
			}
		}
	}
	clear(h.stallCounts)
	h.searchLocally(u, 1.0/4)
	if h.search != nil {
		h.searchGlobally(u)
	}
}

// copyTrial copies point k's trial control to u.
func (h *Hamiltonian) copyTrial(u sim.Batch, k int) {
	for i := range u {
		u[i][k] = h.trial[i][k]
	}
}

// evaluateAction evaluates the player's part of one control vector at every point.
func (h *Hamiltonian) evaluateAction(action []float64) {
	fillColumns(h.trial[h.from:], action[h.from:])
	h.evaluateTrial()
}

// projectAction returns an action projected to where it is admissible, for each point of the last Maximize.
func (h *Hamiltonian) projectAction(action []float64) sim.Batch {
	h.evaluateAction(action)
	h.restoreAdmissibility()
	return h.trial
}

// evaluateTrial sets the margin of the trial controls, and their rates unless those depend on a response.
func (h *Hamiltonian) evaluateTrial() {
	if h.opponent != nil {
		if h.isConstrained {
			h.evaluateRobustMargins()
		}
		return
	}
	m := h.model
	d := h.model.Dim()
	m.Rates(h.x, h.trial, h.rates[:d], h.rates[d])
	if !h.isConstrained {
		return
	}
	m.EvaluateAdmissibility(h.x, h.trial, h.margin)
	if h.sign > 0 { // keeping within the edges is the controller's task
		h.limitToEdges(h.margin)
	}
}

// limitToEdges lowers margins to those that the present rates leave at the constraining edges.
func (h *Hamiltonian) limitToEdges(margins []float64) {
	m := h.model
	for i, s := range m.States {
		for side, face := range [2]float64{s.Range.Lo, s.Range.Hi} {
			// An edge that no control acts on would only hide the others' margins from restoreAdmissibility.
			if s.Edges[side] != sim.Constrain || !m.Scales.ControlDependentRates[i] {
				continue
			}
			inwards := float64(1 - 2*side)
			for k, v := range h.x[i] {
				if edgeMargin := inwards * ((v-face)/h.lookaheads[k] + h.rates[i][k]); edgeMargin < margins[k] {
					margins[k] = edgeMargin
				}
			}
		}
	}
}

// scoreTrial computes the player's objective for the evaluated controls. Inadmissible ones rank last, in the order of their margins.
func (h *Hamiltonian) scoreTrial() {
	if h.opponent != nil {
		h.respond(h.trial)
		for k, score := range h.opponent.bestScore {
			h.score[k] = -score
		}
	} else {
		h.computeScores()
	}
	for k, score := range h.score {
		if h.margin[k] < 0 {
			h.score[k] = -1e100 * (1 - h.margin[k])
		} else if math.IsNaN(score) || h.opponent != nil && math.IsInf(score, 1) {
			h.score[k] = math.Inf(-1)
		}
	}
}

// computeScores sets the scores to H for the evaluated rates, or to −H for the opponent.
func (h *Hamiltonian) computeScores() {
	d := h.model.Dim()
	sign := h.model.Sense.Sign()
	for k, running := range h.rates[d] {
		h.score[k] = sign * running
	}
	for i, slopes := range h.gradient {
		for k, rate := range h.rates[i] {
			h.score[k] += slopes[k] * rate
		}
	}
	if h.Hessian != nil {
		h.sigma.Resize(len(h.score))
		h.model.Noise.Matrix(h.x, h.trial, h.sigma)
		visitLowerTriangle(d, func(entry, i, j int) {
			multiplicity := getMultiplicity(i, j)
			for k := range h.score {
				h.score[k] += multiplicity * h.Hessian[entry][k] * h.model.Noise.Covariance(h.sigma, i, j, k)
			}
		})
	}
	if h.sign < 0 {
		floats.Scale(-1, h.score)
	}
}

// getMultiplicity is the factor of the entry (i, j) of the lower triangle in ½ tr(D²V σσ′).
func getMultiplicity(i, j int) float64 {
	if i == j {
		return 0.5
	}
	return 1
}

// restoreAdmissibility moves inadmissible trial controls towards the anchor until they are just admissible,
// by a few steps of the Illinois method, and evaluates them again.
func (h *Hamiltonian) restoreAdmissibility() {
	const steps = 4
	in := h.inner
	out := h.outer
	needed := false
	for k, margin := range h.margin {
		// An admissible point has an empty bracket.
		in.fraction[k] = 1
		in.margin[k] = 1
		out.fraction[k] = 1
		out.margin[k] = -1
		if margin < 0 && h.anchorMargin[k] >= 0 {
			in.fraction[k] = 0
			in.margin[k] = h.anchorMargin[k]
			out.margin[k] = margin
			needed = true
		}
	}
	if !needed {
		return
	}
	for i, column := range h.trial {
		copy(h.inadmissible[i], column)
	}
	fractions := h.score
	for range steps {
		for k, fraction := range in.fraction {
			// Just short of the secant's root, so that rounding does not decide its side.
			fractions[k] = fraction + (out.fraction[k]-fraction)*(1-1e-12)*in.margin[k]/(in.margin[k]-out.margin[k])
		}
		h.evaluateAtFractions(fractions)
		for k, margin := range h.margin {
			if margin >= 0 {
				in.fraction[k] = fractions[k]
				in.margin[k] = margin
			} else {
				out.fraction[k] = fractions[k]
				out.margin[k] = margin
				in.margin[k] /= 2
			}
		}
	}
	h.evaluateAtFractions(in.fraction)
}

// evaluateAtFractions evaluates the controls that lie a fraction of the way from the anchor to the inadmissible ones.
func (h *Hamiltonian) evaluateAtFractions(fractions []float64) {
	for i := h.from; i < h.to; i++ {
		for k, fraction := range fractions {
			if c, target := &h.model.Controls[i], h.inadmissible[i][k]; c.Range != nil && fraction < 1 {
				h.trial[i][k] = c.Project(h.anchor[i][k] + fraction*c.Difference(h.anchor[i][k], target))
			}
		}
	}
	h.evaluateTrial()
}
