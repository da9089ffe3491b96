package learn

import (
	"math"

	"bellmesh/sim"
)

// estimate holds the running means of the transitions observed near one vertex under one action. Terminal transitions
// update the first two columns, and the others the rest.
type estimate []float32

// Column indices of an estimate. The order is that of the saved array.
const (
	terminalCountColumn    = iota // number of terminal transitions
	terminalRewardColumn          // their mean reward
	nonterminalCountColumn        // number of non-terminal transitions
	rewardRateColumn              // r, signed for maximization
	driftColumn                   // f, one column per state; then with noise σσ′, its lower triangle by rows
)

func countEstimateColumns(dim int, noisy bool) int {
	if noisy {
		return driftColumn + dim + dim*(dim+1)/2
	}
	return driftColumn + dim
}

func (e estimate) addTerminal(reward float64) {
	e[terminalCountColumn]++
	e[terminalRewardColumn] += (float32(reward) - e[terminalRewardColumn]) / e[terminalCountColumn]
}

// addNonterminal adds a transition of duration τ with mean reward rate rewardRate and mean velocity w. f is the mean
// of w, and σσ′ is τ times its covariance, by Welford's recurrence.
func (e estimate) addNonterminal(rewardRate float64, velocity []float64, duration float64) {
	e[nonterminalCountColumn]++
	fraction := 1 / float64(e[nonterminalCountColumn])
	e[rewardRateColumn] += float32(fraction * (rewardRate - float64(e[rewardRateColumn])))
	drift := e[driftColumn:][:len(velocity)]
	covariance := e[driftColumn+len(velocity):]
	var deviation [sim.MaxStates]float64
	for i, w := range velocity {
		deviation[i] = w - float64(drift[i])
		drift[i] += float32(fraction * deviation[i])
		for j := 0; j <= i && len(covariance) > 0; j++ {
			covariance[0] += float32(fraction * ((1-fraction)*duration*deviation[i]*deviation[j] - float64(covariance[0])))
			covariance = covariance[1:]
		}
	}
}

// factorCovariance returns a lower triangular σ. Unlike gonum's Cholesky factor it exists for a singular σσ′, which
// occurs whenever some direction has no noise.
func (e estimate) factorCovariance(dim int) (s [sim.MaxStates][sim.MaxStates]float64) {
	covariance := e[driftColumn+dim:]
	for i := 0; i < dim && len(covariance) > 0; i++ {
		variance := float64(covariance[i])
		for j := 0; j <= i; j++ {
			remainder := float64(covariance[j])
			for k := range j {
				remainder -= s[i][k] * s[j][k]
			}
			if j < i && s[j][j] > 0 {
				s[i][j] = remainder / s[j][j]
			} else if j == i && remainder > 1e-4*variance && remainder > 0 {
				s[i][i] = math.Sqrt(remainder)
			}
		}
		covariance = covariance[i+1:]
	}
	return s
}
