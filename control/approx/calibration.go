package approx

import (
	"math"
	"slices"

	"bellmesh/sim"
)

// calibration holds the properties of an environment that a pilot sample of transitions estimates.
type calibration struct {
	crossingTime float64 // the minimum over the states of range width over typical speed
	noisy        bool
}

// calibrate samples n transitions of one period, twice each. The product of the two displacements estimates the
// squared drift, and their difference the noise.
func calibrate(environment sim.Environment, actions [][]float64, n int, seed uint64) (calibration, error) {
	spec := environment.Specification()
	x := sim.SampleKronecker(spec.Box(), n)
	var replicates [2]*sim.Transitions
	for i := range replicates {
		p := spec.NewTransitions(n)
		p.From.CopyFrom(x)
		for k := range n {
			p.U.Set(k, actions[k%len(actions)])
			p.Duration[k] = spec.Period
		}
		if err := environment.NewObserver(n, seed, calibrationStream+uint64(i))(p); err != nil {
			return calibration{}, err
		}
		replicates[i] = p
	}
	result := calibration{crossingTime: spec.Limit}
	for i, s := range spec.States {
		var drifts []float64
		variance := 0.0
		for k, from := range x[i] {
			if replicates[0].Discount[k] > 0 && replicates[1].Discount[k] > 0 {
				a, b := s.Difference(from, replicates[0].To[i][k]), s.Difference(from, replicates[1].To[i][k])
				drifts = append(drifts, a*b)
				variance += (a - b) * (a - b) / 2
			}
		}
		if len(drifts) == 0 {
			continue
		}
		slices.Sort(drifts)
		meanSquare := 0.0
		count := float64(len(drifts))
		for _, d := range drifts[:len(drifts)-len(drifts)/50] { // trims 2%, since a singularity would dominate the mean
			meanSquare += d / count
		}
		displacement := math.Sqrt(max(meanSquare, 0)) + sim.DiffusionSpeed(variance/count, s.Range.Width())
		result = calibration{min(result.crossingTime, spec.Period*s.Range.Width()/displacement), result.noisy || variance > 0}
	}
	return result, nil
}

// The indices of the random streams. The table's come last, because it uses one for each chunk.
const (
	calibrationStream = 2 * iota
	rolloutStream
	descentStream
	tableStream
)
