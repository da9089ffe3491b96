package sim

import (
	"errors"
	"fmt"
	"slices"
)

// A game has an opponent, whose inputs are the last [Spec.DisturbanceCount] controls. Code that only integrates or
// records a run treats them as it does any control.

// HasOpponent reports whether the system is a game.
func (s *Spec) HasOpponent() bool { return s.DisturbanceCount > 0 }

// OwnControlCount is the number of controls that are not disturbances.
func (s *Spec) OwnControlCount() int { return len(s.Controls) - s.DisturbanceCount }

// ResponseCount is the number of consecutive Actions that share their own controls, and differ in the disturbances.
// It is 1 without an opponent.
func (s *Spec) ResponseCount() int {
	ownCount, count := s.OwnControlCount(), 1
	for s.HasOpponent() && count < len(s.Actions) && slices.Equal(s.Actions[count][:ownCount], s.Actions[0][:ownCount]) {
		count++
	}
	return count
}

// validateGame checks that the Actions pair each choice of the controller with the same responses.
func (s *Spec) validateGame() error {
	if s.DisturbanceCount < 0 || s.OwnControlCount() < 1 {
		return fmt.Errorf("Spec.DisturbanceCount is %d, expected 0 to %d", s.DisturbanceCount, len(s.Controls)-1)
	}
	ownCount, responseCount := s.OwnControlCount(), s.ResponseCount()
	for a, u := range s.Actions {
		first := a - a%responseCount
		if first+responseCount > len(s.Actions) || !slices.Equal(u[:ownCount], s.Actions[first][:ownCount]) || !slices.Equal(u[ownCount:], s.Actions[a-first][ownCount:]) {
			return errors.New("the actions must list every value of the disturbances for each value of the controls in turn")
		}
	}
	return nil
}

// sampleControlPeaks adds values of each control to the Actions, in every combination with those of the others, within MaxActions.
func (m *Model) sampleControlPeaks(peaks [][]float64) {
	ownCount := m.OwnControlCount()
	for i, values := range peaks {
		for _, peak := range values {
			var choices, responses [][]float64
			responseCount := m.ResponseCount()
			for a, u := range m.Actions {
				if a < responseCount {
					responses = append(responses, u[ownCount:])
				}
				if a%responseCount == 0 {
					choices = append(choices, u[:ownCount])
				}
			}
			if i < ownCount {
				choices = appendVariants(choices, i, peak)
			} else {
				responses = appendVariants(responses, i-ownCount, peak)
			}
			if len(choices)*len(responses) > MaxActions {
				return
			}
			m.Actions, m.Controls[i].Peaks = nil, append(slices.Clip(m.Controls[i].Peaks), peak)
			for _, choice := range choices {
				for _, response := range responses {
					m.Actions = append(m.Actions, slices.Concat(choice, response))
				}
			}
		}
	}
}

// appendVariants appends each vector with a value at the index i, unless that is listed already.
func appendVariants(vectors [][]float64, i int, value float64) [][]float64 {
	for _, vector := range vectors {
		variant := slices.Replace(slices.Clone(vector), i, i+1, value)
		if !slices.ContainsFunc(vectors, func(v []float64) bool { return slices.Equal(v, variant) }) {
			vectors = append(vectors, variant)
		}
	}
	return vectors
}
