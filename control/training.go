package control

import (
	"cmp"
	"math"
	"slices"
	"time"

	"bellmesh/sim"
)

// Training tracks the budgets, the elapsed time and the rounds of a method that learns or fits.
type Training struct {
	options             Options
	budget, sampleCount int
	startTime           time.Time // moved on by the time spent waiting in Publish
	previous            Status    // of the solution that it goes on from
	history             []Round
}

// NewTraining starts the timer. samples is the budget if the options set neither one nor a time; 0 is unlimited.
// If the options resume a solution, the counts of rounds and samples continue, on a new budget.
func NewTraining(o Options, samples int) *Training {
	t := &Training{options: o, budget: o.Samples, startTime: time.Now()}
	if o.Time == 0 {
		t.budget = cmp.Or(o.Samples, samples)
	}
	if o.From != nil {
		t.previous = o.From.Status
		t.history = o.From.Status.History
	}
	return t
}

// AddSamples counts n samples.
func (t *Training) AddSamples(n int) { t.sampleCount += n }

// RemainingSamples is the number of samples that may still be spent.
func (t *Training) RemainingSamples() int { return max(cmp.Or(t.budget, math.MaxInt)-t.sampleCount, 0) }

// Progress is the fraction of the budget used, from 0 to 1.
func (t *Training) Progress() (fraction float64) {
	if t.budget > 0 {
		fraction = float64(t.sampleCount) / float64(t.budget)
	}
	if t.options.Time > 0 {
		fraction = max(fraction, time.Since(t.startTime).Seconds()/t.options.Time.Seconds())
	}
	return min(fraction, 1)
}

// ExhaustedBudget names the budget that is used up, as [Status.Stopped] does, or returns "".
func (t *Training) ExhaustedBudget() string {
	switch {
	case t.RemainingSamples() == 0:
		return "sample budget"
	case t.Progress() == 1:
		return StoppedByTime
	}
	return ""
}

// Publish makes a solution the next round, and returns it. It fills in the form, and the status's rounds,
// samples, time and history, and its progress unless that is further on; the rest is the method's to set.
func (t *Training) Publish(s *Solution) *Solution {
	s.Form = Form{t.options.Variant, t.options.Approximator, t.options.Norm}
	st := &s.Status
	elapsed := time.Since(t.startTime)
	st.Samples = t.previous.Samples + t.sampleCount
	st.Elapsed = elapsed
	st.Progress = max(st.Progress, t.Progress())
	t.history = append(slices.Clip(t.history), Round{Vertices: st.Vertices, Samples: st.Samples, Value: s.Value.At(s.Model.Starts[0])})
	st.Rounds = len(t.history)
	st.History = t.history
	if t.options.Publish != nil {
		t.options.Publish(s)
		t.startTime = time.Now().Add(-elapsed)
	}
	return s
}

// NewValueField turns an estimate of the reward to maximize into a [Solution.Value].
func NewValueField(model *sim.Model, reward sim.Field) sim.Field {
	return func(x sim.Batch, out []float64) {
		reward(x, out)
		model.ConvertToPayoffs(x, out)
	}
}
