package policy

import (
	"sync"

	"gonum.org/v1/gonum/floats"

	"bellmesh/control/fit"
	"bellmesh/control/trained"
	"bellmesh/internal/vec"
	"bellmesh/sim"
)

// Softmax is a family of stochastic policies: π_α(a|x) is proportional to exp Σⱼ yⱼ(x) φⱼ(a) among the
// admissible actions, where y is a network with the coefficients α. It is safe to use concurrently.
type Softmax struct {
	spec         *sim.Spec // with the refined actions
	phi          sim.Batch
	meanFeatures []float64 // the mean of φ over the actions
	net          *fit.Network
}

// NewSoftmax returns the family with the widest network that has at most size coefficients.
func NewSoftmax(spec *sim.Spec, size int) (*Softmax, error) {
	s := newSoftmaxWithoutNetwork(spec)
	var err error
	s.net, err = fit.NewNetworkWithin(spec.States, size, len(s.phi))
	return s, err
}

// newSoftmaxWithoutNetwork returns a family whose network the caller must set.
func newSoftmaxWithoutNetwork(spec *sim.Spec) *Softmax {
	s := &Softmax{spec: refineActions(spec)}
	s.phi = buildFeatures(s.spec)
	for _, feature := range s.phi {
		s.meanFeatures = append(s.meanFeatures, floats.Sum(feature)/float64(len(feature)))
	}
	return s
}

// Actions lists the control vectors that the policies choose among. The caller must not change it.
func (s *Softmax) Actions() [][]float64 { return s.spec.Actions }

// InitializeCoefficients returns random coefficients, under which all actions are about equally likely.
func (s *Softmax) InitializeCoefficients(seed uint64) []float64 { return s.net.Start(seed) }

// NewProbabilityFunction returns a function that evaluates π_α at up to n points, with a column per action. The function is
// not safe for concurrent use, and reuses its result.
func (s *Softmax) NewProbabilityFunction(n int) func(alpha []float64, x sim.Batch) sim.Batch {
	return s.newEvaluator(n).computeProbabilities
}

// evaluator holds the buffers for evaluating a policy.
type evaluator struct {
	*Softmax
	pass              *fit.Pass
	logits, p         sim.Batch // a column per action
	flat              []float64 // backing array of p
	u                 sim.Batch
	maxLogits, margin []float64
}

func (s *Softmax) newEvaluator(n int) *evaluator {
	actionCount := len(s.spec.Actions)
	return &evaluator{
		Softmax: s, pass: s.net.NewPass(n), logits: sim.NewBatch(actionCount, n), p: make(sim.Batch, actionCount), flat: make([]float64, actionCount*n),
		u: sim.NewBatch(len(s.spec.Controls), n), maxLogits: make([]float64, n), margin: make([]float64, n),
	}
}

// inadmissiblePenalty is subtracted from the logit of an inadmissible action. It is finite, so that the distribution
// is defined at a state with no admissible action.
const inadmissiblePenalty = 1e9

func (e *evaluator) computeProbabilities(alpha []float64, x sim.Batch) sim.Batch {
	n := x.Len()
	y := e.pass.Forward(alpha, x)
	maxLogits := e.maxLogits[:n]
	e.logits.Resize(n)
	for a, logit := range e.logits {
		clear(logit)
		for j, feature := range e.phi {
			if feature[a] != 0 {
				floats.AddScaled(logit, feature[a], y[j])
			}
		}
		e.penalizeInadmissible(x, a)
		for k, v := range logit {
			if a == 0 || v > maxLogits[k] {
				maxLogits[k] = v
			}
		}
	}
	for a, logit := range e.logits {
		e.p[a] = e.flat[a*n : (a+1)*n]
		floats.SubTo(e.p[a], logit, maxLogits)
	}
	vec.Exp(e.flat[:len(e.p)*n], e.flat[:len(e.p)*n])
	total := maxLogits
	clear(total)
	for _, p := range e.p {
		floats.Add(total, p)
	}
	for _, p := range e.p {
		floats.Div(p, total)
	}
	return e.p
}

func (e *evaluator) penalizeInadmissible(x sim.Batch, a int) {
	if e.spec.Admissible == nil {
		return
	}
	margin := e.margin[:x.Len()]
	e.u.Resize(len(margin))
	for k := range margin {
		e.u.Set(k, e.spec.Actions[a])
	}
	e.spec.Admissible(x, e.u, margin)
	for k, m := range margin {
		if m < 0 {
			e.logits[a][k] -= inadmissiblePenalty
		}
	}
}

// findMode returns the most probable action at point k of the last computed probabilities.
func (e *evaluator) findMode(k int) (best int) {
	for a, p := range e.p {
		if p[k] > e.p[best][k] {
			best = a
		}
	}
	return best
}

// sampleAction returns the action at quantile q of the distribution at point k.
func (e *evaluator) sampleAction(k int, q float64) int {
	for a, p := range e.p {
		q -= p[k]
		if q < 0 {
			return a
		}
	}
	return e.findMode(k) // the rounded probabilities sum to less than q
}

// computeScores writes ∂ log π(a)/∂y = φ(a) − E φ for the sampled actions.
func (e *evaluator) computeScores(sampled []int32, score sim.Batch) {
	for j, feature := range e.phi {
		for k, a := range sampled {
			score[j][k] = feature[a]
		}
		for a, p := range e.p {
			if feature[a] != 0 {
				floats.AddScaled(score[j], -feature[a], p)
			}
		}
	}
}

// computeControls writes the deterministic policy to u: the most probable action, with the mean of each continuous
// control if that is admissible. Where the dynamics are affine in a control, its mean gives the mean dynamics.
func (e *evaluator) computeControls(alpha []float64, x, u sim.Batch) {
	p := e.computeProbabilities(alpha, x)
	s := e.spec
	for k := range x.Len() {
		u.Set(k, s.Actions[e.findMode(k)])
		for i := range s.Controls {
			if s.Controls[i].Range != nil {
				u[i][k] = computeMeanControl(s, i, p, k)
			}
		}
	}
	if s.Admissible == nil || !s.HasContinuousControls() {
		return
	}
	margin := e.margin[:x.Len()]
	s.Admissible(x, u, margin)
	for k, m := range margin {
		if m >= 0 {
			continue
		}
		action := s.Actions[e.findMode(k)]
		state := x.Point(k, nil)
		if !s.IsAdmissible(state, action) {
			action = trained.FindFallbackControl(s, state)
		}
		u.Set(k, action)
	}
}

// newDeterministicPolicy returns [evaluator.computeControls] as a [sim.Policy] that is safe for concurrent use.
func (s *Softmax) newDeterministicPolicy(alpha []float64) sim.Policy {
	const chunkSize = 64
	type workspace struct {
		*evaluator
		x, u sim.Batch
	}
	pool := sync.Pool{New: func() any { return &workspace{evaluator: s.newEvaluator(chunkSize)} }}
	return func(x, u sim.Batch) error {
		w := pool.Get().(*workspace)
		defer pool.Put(w)
		for from := 0; from < x.Len(); from += chunkSize {
			to := min(from+chunkSize, x.Len())
			w.x, w.u = x.View(from, to, w.x), u.View(from, to, w.u)
			w.computeControls(alpha, w.x, w.u)
		}
		return nil
	}
}
