package margin

import (
	"math"

	"bellmesh/internal/vec"
	"bellmesh/sim"
)

// The slope is taken between these multiples of the displacement's direction, beyond the first-order values at the boundary.
const nearDistance, farDistance = 1.5, 4.5

// Charger makes rows, whose rewards have the type R, pay for the weight that moves off their infeasible vertices.
//
// That displaces a chain inwards by a part of a cell. A chain that follows the boundary of the feasible set would gain this every
// few rows, which does not vanish with the cells' size. So a row pays what the displacement is worth, by the slope that an
// earlier value function has a little further inside.
type Charger[R float32 | float64] struct {
	States     []sim.State
	Position   func(vertex int, x []float64)
	IsFeasible func(vertex int32) bool

	rewards []*R
	weights []float64   // that move, per reward
	points  [][]float64 // two per reward
}

// AddStencil lists a stencil whose weights have not moved yet, if it has weight on both feasible and infeasible vertices.
// Its weights count times scale.
func (c *Charger[R]) AddStencil(reward *R, vertices []int32, weights []float32, scale float64) {
	getSide := func(j int) int {
		if c.IsFeasible(vertices[j]) {
			return 0
		}
		return 1
	}
	var totals [2]float32 // on the feasible and the infeasible vertices
	for j, weight := range weights {
		totals[getSide(j)] += weight
	}
	if totals[0] == 0 || totals[1] == 0 {
		return
	}
	var origin, vertex [sim.MaxAxes]float64
	var centroids [2][sim.MaxAxes]float64 // relative to the origin, which may be across a periodic seam
	c.Position(int(vertices[0]), origin[:len(c.States)])
	for j, weight := range weights {
		side := getSide(j)
		c.Position(int(vertices[j]), vertex[:len(c.States)])
		for i := range c.States {
			centroids[side][i] += float64(weight/totals[side]) * c.States[i].Difference(origin[i], vertex[i])
		}
	}
	for _, distance := range [2]float64{nearDistance, farDistance} {
		point := make([]float64, len(c.States))
		for i := range point {
			point[i] = c.States[i].Project(origin[i] + centroids[0][i] + distance*(centroids[0][i]-centroids[1][i]))
		}
		c.points = append(c.points, point)
	}
	c.rewards, c.weights = append(c.rewards, reward), append(c.weights, scale*float64(totals[1]))
}

// ChargeRewards changes the rewards of the listed stencils by the slopes of value, which is a reward to maximize.
// A refund is at most half the reward's magnitude, so no costly cycle becomes profitable.
func (c *Charger[R]) ChargeRewards(value sim.Field) {
	if c.points == nil {
		return
	}
	values := make([]float64, len(c.points))
	value(sim.BatchOf(c.points...), values)
	for k, reward := range c.rewards {
		if slope := (values[2*k+1] - values[2*k]) / (farDistance - nearDistance); vec.IsFinite(slope) {
			*reward -= R(max(c.weights[k]*slope, -math.Abs(float64(*reward))/2))
		}
	}
}
