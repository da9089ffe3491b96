package bounds

import (
	"math"

	"bellmesh/control/fit"
)

// These bounds need only γ and a few constants. All but (38) are on the limit superior of the loss V* − V^πₙ.
// With [ValueTransient] or [PolicyTransient] added, they hold at every step.

// SupBound bounds the sup norm of the loss by 2γ/(1 − γ)² ε. For value iteration it is (27), and ε bounds the sup norm of
// [MDP.FitErrors]. For policy iteration it is (30), and ε bounds that of each [ValueError].
func SupBound(gamma, epsilon float64) float64 {
	return 2 * gamma / ((1 - gamma) * (1 - gamma)) * epsilon
}

// Theorem4 is (29). It bounds the loss of value iteration, in the norm under μ in which ε bounds [MDP.FitErrors].
// c is [MDP.Concentration] for that μ. The sup norm gives (27), and an unknown norm gives NaN.
func Theorem4(gamma, c float64, norm fit.Norm, epsilon float64) float64 {
	return SupBound(gamma, math.Exp(math.Log(c)/getExponent(norm))*epsilon)
}

// Theorem6 bounds the sup norm of the loss of policy iteration with [QuadraticResidual] under a fixed μ, from the model.
// density is [MDP.Density] and capacity is [MDP.Capacity], both for that μ.
func Theorem6(gamma, density, capacity float64) float64 {
	return SupBound(gamma, math.Sqrt(density)*(1+gamma*math.Sqrt(density))*capacity)
}

// Theorem7 bounds the sup norm of the loss of policy iteration with [TemporalDifference] under the weights [MDP.Stationary],
// from the model. capacity is [MDP.Capacity] for those weights; [MDP.Density] and [MDP.Kappa] are for any one μ.
func Theorem7(gamma, density, kappa, capacity float64) float64 {
	return SupBound(gamma, math.Sqrt(kappa*density)*capacity/(1-gamma))
}

// ResidualBound is (38). It bounds the sup norm of the loss of V's greedy policy, given that of TV − V.
func ResidualBound(gamma, residual float64) float64 { return 2 / (1 - gamma) * residual }

// ValueTransient is the bound on the initial error's contribution to the loss of πₙ in value iteration, given the sup norm of V* − V₀.
func ValueTransient(gamma float64, n int, distance float64) float64 {
	return 2 * math.Pow(gamma, float64(n+1)) / (1 - gamma) * distance
}

// PolicyTransient is the bound on the initial error's contribution to the loss of πₙ in policy iteration, given the sup norm of π₀'s loss.
func PolicyTransient(gamma float64, n int, loss float64) float64 {
	return math.Pow(gamma, float64(n)) * loss
}
