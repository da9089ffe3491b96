package control

import (
	"context"

	"bellmesh/sim"
)

// Verdict says on which side of the zero level set of a reachability value a state lies.
type Verdict string

// The verdicts. Safe and Unsafe are for a set to avoid alone, and Reaches and Misses for a problem with a target.
const (
	Safe    Verdict = "safe"
	Unsafe  Verdict = "unsafe"
	Reaches Verdict = "reaches"
	Misses  Verdict = "misses"
	// Uncertain is the verdict on a value that is within its estimated error of 0, or whose error is unknown.
	Uncertain Verdict = "uncertain"
)

// ClassifyValue returns the verdict on a value of a reachability problem, given its absolute error.
func ClassifyValue(r *sim.Reachability, value, valueError float64) Verdict {
	positive, negative := Safe, Unsafe
	if r.Target != nil {
		positive, negative = Misses, Reaches
	}
	switch {
	case value > valueError:
		return positive
	case value < -valueError:
		return negative
	}
	return Uncertain
}

// IsSuccess reports whether the controller attains its objective whatever the disturbances do.
func (v Verdict) IsSuccess() bool { return v == Safe || v == Reaches }

// measureUncertainFraction returns the fraction of the usual box in which the verdict is [Uncertain].
func (s *Solution) measureUncertainFraction(ctx context.Context) (*float64, error) {
	const sampleCount = 4096
	estimateErrors, err := s.LoadErrorField(ctx)
	if err != nil {
		return nil, err
	}
	starts := sim.SampleKronecker(s.Model.UsualBox(), sampleCount).Points()
	valueErrors := evaluateField(estimateErrors, starts)
	fraction := 0.0
	for k, value := range evaluateField(s.Value, starts) {
		if ClassifyValue(s.Model.Reachability, value, valueErrors[k]) == Uncertain {
			fraction += 1.0 / sampleCount
		}
	}
	return &fraction, nil
}
