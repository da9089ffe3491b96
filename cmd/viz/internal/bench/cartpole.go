package bench

import (
	"math"

	"bellmesh/sim"
)

// cartPole is the built-in problem of that name, written in Go as a user would.
type cartPole struct{}

func newCartPoleModel() *sim.Model {
	m, err := sim.NewModel(cartPole{})
	if err != nil {
		panic(err) // the specification is constant
	}
	return m
}

func (cartPole) Spec() sim.Spec {
	newSymmetricRange := func(radius float64) *sim.Interval { return &sim.Interval{Lo: -radius, Hi: radius} }
	return sim.Spec{
		States: []sim.State{
			{Name: "y", Range: *newSymmetricRange(2.4), Usual: newSymmetricRange(1)},
			{Name: "theta", Range: *newSymmetricRange(math.Pi), Edges: [2]sim.Edge{sim.Wrap, sim.Wrap}},
			{Name: "v", Range: *newSymmetricRange(6), Usual: newSymmetricRange(1)},
			{Name: "omega", Range: *newSymmetricRange(10), Usual: newSymmetricRange(2)},
		},
		Controls: []sim.Control{{Name: "u"}}, Actions: [][]float64{{-1}, {0}, {1}}, Discount: 0.3,
		Regions: []sim.Region{{
			Outcome: sim.Goal, Shape: sim.Box{*newSymmetricRange(0.2), *newSymmetricRange(0.1), *newSymmetricRange(0.4), *newSymmetricRange(0.4)},
			Payoff: func([]float64) float64 { return 1 },
		}},
		Period: 0.01, Limit: 30, Starts: [][]float64{{0, math.Pi, 0, 0}},
	}
}

func (cartPole) Rates(x, u, dx sim.Batch, running []float64) {
	const (
		g          = 9.8
		mass       = 1.1
		poleMass   = 0.1
		halfLength = 0.5
		force      = 10
	)
	for k := range running {
		sin, cos := math.Sincos(x[1][k])
		omega := x[3][k]
		forcePerMass := (force*u[0][k] + poleMass*halfLength*omega*omega*sin) / mass
		angularAcceleration := (g*sin - cos*forcePerMass) / (halfLength * (4.0/3 - poleMass/mass*cos*cos))
		dx[0][k] = x[2][k]
		dx[1][k] = omega
		dx[2][k] = forcePerMass - poleMass*halfLength/mass*angularAcceleration*cos
		dx[3][k] = angularAcceleration
		running[k] = 0
	}
}

func (cartPole) ExitPayoff([]float64) float64 { return 0 }
