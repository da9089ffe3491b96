package policy

import "bellmesh/sim"

// maxTerms bounds the number of regressors: the states and the square of time. The responses are the state increments
// and the reward.
const maxTerms = sim.MaxStates + 1

type (
	vector [maxTerms]float64
	matrix [maxTerms]vector
)

// regression estimates ∇ₓf Δt by (49), from the increments observed near one point:
//
//	slope = (mean(ΔX X′) − mean(ΔX) mean(X)′) (mean(X X′) − mean(X) mean(X)′)⁻¹,
//
// where the means are over the observations of one action. An action with too few observations gets the pooled slope
// of all actions, each centered on its own means.
type regression struct {
	termCount  int
	groupIndex []int32 // per action: 1 + its index in groups, or 0
	groups     []group
	pooled     matrix
}

// group holds the sums over one action's observations, and then their slope.
type group struct {
	action int32
	n      float64
	x, y   vector
	xx, yx matrix
	slope  *matrix
}

// ridge is added to the variance of the regressors, which are normalized by their ranges. It zeroes the slope in a
// direction in which the trajectories do not vary. The policy cannot move them in that direction, so Z is 0 there
// too.
const ridge = 1e-10

func (r *regression) reset() {
	for i := range r.groups {
		r.groupIndex[r.groups[i].action] = 0
	}
	r.groups = r.groups[:0]
}

// addObservation adds the responses y to an action at the regressors x.
func (r *regression) addObservation(action int32, x, y *vector) {
	if r.groupIndex[action] == 0 {
		r.groups = append(r.groups, group{action: action})
		r.groupIndex[action] = int32(len(r.groups))
	}
	g := &r.groups[r.groupIndex[action]-1]
	g.n++
	for i := range r.termCount {
		g.x[i] += x[i]
		g.y[i] += y[i]
		for j, v := range x[:r.termCount] {
			g.xx[i][j] += x[i] * v
			g.yx[i][j] += y[i] * v
		}
	}
}

// solveSlopes computes the slopes from the accumulated sums.
func (r *regression) solveSlopes() {
	var xx matrix
	r.pooled = matrix{}
	n := 0.0
	for k := range r.groups {
		g := &r.groups[k]
		for i := range r.termCount {
			for j := range r.termCount {
				g.xx[i][j] -= g.x[i] * g.x[j] / g.n
				g.yx[i][j] -= g.y[i] * g.x[j] / g.n
				xx[i][j] += g.xx[i][j]
				r.pooled[i][j] += g.yx[i][j]
			}
		}
		n += g.n
		g.slope = &r.pooled
		if g.n >= float64(4*r.termCount) {
			g.slope = &g.yx
			r.solveRidge(g.slope, &g.xx, g.n)
		}
	}
	r.solveRidge(&r.pooled, &xx, n)
}

// getSlope returns, for an observed action, the matrix whose entry (i, j) is the derivative of response i in
// regressor j.
func (r *regression) getSlope(action int32) *matrix { return r.groups[r.groupIndex[action]-1].slope }

// solveRidge replaces b by b (a + ridge)⁻¹ for the scatter matrix a of n points, by column elimination. a is positive
// definite, so no pivoting is needed, and at this size it is much faster than LAPACK.
func (r *regression) solveRidge(b, a *matrix, n float64) {
	for i := range r.termCount {
		a[i][i] += ridge * max(n, 1)
	}
	for j := range r.termCount {
		pivot := a[j]
		for _, m := range [...]*matrix{a, b} {
			for i := range r.termCount {
				row := &m[i]
				factor := row[j] / pivot[j]
				for k := range r.termCount {
					row[k] -= factor * pivot[k]
				}
				row[j] = factor
			}
		}
	}
}
