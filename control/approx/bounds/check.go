package bounds

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// sumTolerance is the maximum deviation from 1 of a sum of probabilities.
const sumTolerance = 1e-9

func (m *MDP) checkValues(name string, v []float64) error {
	if len(v) != m.states {
		return fmt.Errorf("%s has %d entries, expected %d (one per state)", name, len(v), m.states)
	}
	if x := slices.IndexFunc(v, func(e float64) bool { return math.IsNaN(e) || math.IsInf(e, 0) }); x >= 0 {
		return fmt.Errorf("%s is %v at state %d, expected a finite value", name, v[x], x)
	}
	return nil
}

func (m *MDP) checkDistribution(mu []float64) error {
	if err := m.checkValues("μ", mu); err != nil {
		return err
	}
	if x := floats.MinIdx(mu); mu[x] < 0 {
		return fmt.Errorf("μ is %v at state %d, expected at least 0", mu[x], x)
	}
	if sum := floats.Sum(mu); math.Abs(sum-1) > sumTolerance {
		return fmt.Errorf("μ sums to %v, expected 1", sum)
	}
	return nil
}

func (m *MDP) checkPolicy(policy Policy) error {
	if len(policy) != m.states {
		return fmt.Errorf("policy has %d entries, expected %d (one per state)", len(policy), m.states)
	}
	for x, u := range policy {
		if u < 0 || u >= len(m.actions) {
			return fmt.Errorf("policy takes action %d at state %d, expected 0 to %d", u, x, len(m.actions)-1)
		}
	}
	return nil
}

func (m *MDP) checkKernel(k Kernel) error {
	if k == nil {
		return errors.New("kernel is nil")
	}
	if k.States() != m.states {
		return fmt.Errorf("kernel has %d rows, expected %d (one per state)", k.States(), m.states)
	}
	rows, _ := k.(Sparse)
	for x, row := range rows {
		for _, t := range row {
			if t.To < 0 || t.To >= m.states || !(t.Probability >= 0) {
				return fmt.Errorf("transition from state %d has To = %d and Probability = %v, expected 0 to %d and at least 0", x, t.To, t.Probability, m.states-1)
			}
		}
	}
	sums := m.newVector()
	k.Expect(slices.Repeat([]float64{1}, m.states), sums)
	for x, sum := range sums {
		if !(math.Abs(sum-1) <= sumTolerance) {
			return fmt.Errorf("probabilities from state %d sum to %v, expected 1", x, sum)
		}
	}
	return nil
}
