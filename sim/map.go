package sim

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bellmesh/internal/vec"
)

// Limits on shocks, which bound the nodes of their quadrature.
const (
	MaxShocks           = 8
	MaxContinuousShocks = 4
	MaxShockOutcomes    = 1024 // combinations of the discrete shocks' values
)

// Map is the dynamics in discrete time: x′ = F(x, u, w), with the payoff r(x, u, w) at the start of each step.
// A step takes one unit of time, so a discount factor γ is the Discount −ln γ, and a time state has the values 0, 1, 2…
type Map struct {
	// Shocks are drawn independently in each step, after the control is chosen.
	Shocks []Shock
	// Next writes F and r for every point of a batch. It must be safe to call concurrently.
	Next func(x, u, w, next Batch, running []float64)
}

// Distribution is the family of a [Shock].
type Distribution uint8

// The distributions.
const (
	Normal      Distribution = iota // Center + Scale·z, for a standard normal z
	Uniform                         // Center + Scale·z, for z uniform on [−1, 1]
	Categorical                     // Values with Probabilities
)

// MaxDeviations is the number of standard deviations at which a normal shock is truncated, in solutions and in runs alike.
const MaxDeviations = 6

// Shock is a random input of a [Map].
type Shock struct {
	Name                  string
	Distribution          Distribution
	Center, Scale         float64
	Values, Probabilities []float64
}

// Mean is the shock's expected value.
func (s *Shock) Mean() float64 {
	if s.Distribution == Categorical {
		return floats.Dot(s.Values, s.Probabilities)
	}
	return s.Center
}

// drawSample returns one value of the shock.
func (s *Shock) drawSample(stream *rand.Rand) float64 {
	switch s.Distribution {
	case Normal:
		return s.Center + s.Scale*min(max(stream.NormFloat64(), -MaxDeviations), MaxDeviations)
	case Uniform:
		return s.Center + s.Scale*(2*stream.Float64()-1)
	}
	return s.Values[selectByWeight(s.Probabilities, stream.Float64())]
}

// selectByWeight returns the first index at which the sum of the weights exceeds level, or the last of positive weight.
func selectByWeight(weights []float64, level float64) (selected int) {
	for index, weight := range weights {
		if weight > 0 {
			selected = index
		}
		if level -= weight; level < 0 {
			break
		}
	}
	return selected
}

// Validate reports what is wrong with the shock's distribution, if anything.
func (s *Shock) Validate() error {
	switch p := s.Probabilities; {
	case s.Distribution > Categorical:
		return fmt.Errorf("the shock %s has an unknown distribution", s.Name)
	case s.Distribution != Categorical:
		if !vec.IsFinite(s.Center+s.Scale) || s.Scale < 0 {
			return fmt.Errorf("the shock %s has the center %v and the scale %v, expected finite numbers and a scale of at least 0", s.Name, s.Center, s.Scale)
		}
	case len(s.Values) == 0 || len(p) != len(s.Values) || slices.ContainsFunc(s.Values, vec.IsNonFinite):
		return fmt.Errorf("the shock %s has %d values and %d probabilities, expected a finite value for each probability", s.Name, len(s.Values), len(p))
	case !(slices.Min(p) >= 0 && math.Abs(floats.Sum(p)-1) <= 1e-9):
		return fmt.Errorf("the probabilities of the shock %s must be at least 0 and sum to 1, but the least is %v and the sum is %v", s.Name, slices.Min(p), floats.Sum(p))
	}
	return nil
}

// EvaluateChange writes F − x and r with each shock at its mean, or a categorical one at its likeliest value.
// It serves as [System.Rates], from which scales and drawings take the typical motion.
func (m *Map) EvaluateChange(x, u, dx Batch, running []float64) {
	w := NewBatch(len(m.Shocks), len(running))
	for j, s := range m.Shocks {
		if s.Distribution == Categorical {
			s.Center = s.Values[floats.MaxIdx(s.Probabilities)]
		}
		floats.AddConst(s.Center, w[j])
	}
	m.Next(x, u, w, dx, running)
	for i, column := range dx {
		floats.Sub(column, x[i])
	}
}

func (s *Spec) validateMap() error {
	if s.Map == nil {
		return nil
	}
	time := &s.States[len(s.States)-1]
	switch {
	case s.Map.Next == nil:
		return errors.New("Spec.Map.Next is nil")
	case s.Noise != nil:
		return errors.New("noise needs continuous time; in discrete time, use a shock")
	case s.Period != 0 && s.Period != 1:
		return newSpecError(PeriodPart, "", "in discrete time the period is one step, not %v", s.Period)
	case time.IsTime() && (time.Range != Interval{0, float64(len(time.Values) - 1)} || time.Range.Hi > MaxHorizonSteps):
		return fmt.Errorf("in discrete time the time state has the values 0, 1, 2… up to at most %d", MaxHorizonSteps)
	}
	for _, e := range s.Events {
		if e.Trigger == Random {
			return fmt.Errorf("the intensity of %s needs continuous time; in discrete time, use a shock", e.describe())
		}
	}
	continuousCount, outcomeCount := 0, 1
	for _, shock := range s.Map.Shocks {
		if err := shock.Validate(); err != nil {
			return err
		}
		if shock.Distribution == Categorical {
			outcomeCount = min(outcomeCount*len(shock.Values), MaxShockOutcomes+1)
		} else {
			continuousCount++
		}
	}
	if len(s.Map.Shocks) > MaxShocks || continuousCount > MaxContinuousShocks || outcomeCount > MaxShockOutcomes {
		return fmt.Errorf("a problem has at most %d shocks, of which %d are normal or uniform, and %d combinations of the others' values", MaxShocks, MaxContinuousShocks, MaxShockOutcomes)
	}
	return nil
}

// ApplyMap makes one step in discrete time from each active trajectory, under the shocks w.
func (g *Integrator) ApplyMap(b *TrajectoryBatch, w Batch) error {
	m, j := g.model, g.jumps
	next, running := j.resizeOutputs(b.Len())
	m.Map.Next(b.X, b.U, w, next, running)
	sign, factor := m.Sense.Sign(), math.Exp(-m.Discount)
	for k, status := range b.Status {
		if status != Active {
			continue
		}
		b.Return[k] += b.Discount[k] * sign * running[k]
		b.Discount[k] *= factor
		b.Time[k]++
		if math.IsInf(sign*running[k], -1) { // as the logarithm of no consumption is, on the boundary of what is admissible
			b.markInfeasible(k, AtConstraint)
			continue
		}
		if !vec.IsFinite(running[k]) {
			return j.explainFailure(b, k, w, noEvent, fmt.Errorf("the running payoff is %v", running[k]))
		}
		if err := j.completeJump(b, k, next, w, noEvent); err != nil {
			return err
		}
	}
	return nil
}

// newMapSampler returns the [pathSampler] of discrete time, whose durations are all one step.
func (g *Integrator) newMapSampler(n int) pathSampler {
	shocks := g.model.Map.Shocks
	w := NewBatch(len(shocks), n)
	return func(b *TrajectoryBatch, _ []float64, streams []*rand.Rand) error {
		w.Resize(b.Len())
		for j, column := range w {
			for k := range column {
				column[k] = shocks[j].drawSample(streams[k])
			}
		}
		if err := g.FireInitialEvents(b); err != nil {
			return err
		}
		return g.ApplyMap(b, w)
	}
}
