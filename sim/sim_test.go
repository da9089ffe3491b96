package sim

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
)

// pointwiseSystem is a system given by a function of one point.
type pointwiseSystem struct {
	spec  Spec
	rates func(x []float64, u float64) []float64 // then the running payoff
}

func (s pointwiseSystem) Spec() Spec                   { return s.spec }
func (pointwiseSystem) ExitPayoff(x []float64) float64 { return 10 + x[len(x)-1] }

func (s pointwiseSystem) Rates(x, u, dx Batch, running []float64) {
	for k := range running {
		rates := s.rates(x.Point(k, nil), u[0][k])
		dx.Set(k, rates)
		running[k] = rates[len(x)]
	}
}

// newPlanarSystem returns a system on [−1, 1]² whose only control is 1.
func newPlanarSystem(edge Edge, rates func(x []float64, u float64) []float64, regions ...Region) pointwiseSystem {
	return pointwiseSystem{Spec{
		States:   []State{{Name: "x", Range: Interval{-1, 1}, Edges: [2]Edge{edge, edge}}, {Name: "y", Range: Interval{-1, 1}}},
		Controls: []Control{{Name: "u"}}, Actions: [][]float64{{1}}, Regions: regions, Period: 0.25, Limit: 2,
	}, rates}
}

func constantRates(rates ...float64) func([]float64, float64) []float64 {
	return func([]float64, float64) []float64 { return rates }
}

func newRegion(outcome Outcome, shape Shape) Region {
	return Region{Name: outcome.String(), Outcome: outcome, Shape: shape, Payoff: func(x []float64) float64 { return x[0] }}
}

func simulate(t *testing.T, s pointwiseSystem, start ...float64) (*Run, error) {
	m, err := NewModel(s)
	if err != nil {
		return nil, err
	}
	return m.Simulate(t.Context(), start, func(_, u Batch) error { u[0][0] = 1; return nil })
}

// slantedWall is a wall a millionth thick along x = 0.3y.
type slantedWall struct{}

func (slantedWall) LevelSet(x []float64) float64 { return 5e-7 - math.Abs(x[0]-0.3*x[1]) }
func (slantedWall) LevelSetRange(lo, hi []float64) Interval {
	return Box{{-5e-7, 5e-7}}.LevelSetRange([]float64{lo[0] - 0.3*hi[1]}, []float64{hi[0] - 0.3*lo[1]})
}

func TestRunsAgainstClosedForms(t *testing.T) {
	spin := func(x []float64, _ float64) []float64 { return []float64{5 * x[1], -5 * x[0], x[0] * x[0]} }
	discounted := newPlanarSystem(Exit, constantRates(1, 0, 3))
	discounted.spec.Discount, discounted.spec.Sense = 0.5, Minimize
	for _, c := range []struct {
		name          string
		system        pointwiseSystem
		start, status []float64
		outcome       Outcome
		time, reward  float64
	}{
		{"oscillator", newPlanarSystem(Exit, spin), []float64{0.5, 0}, []float64{0.5 * math.Cos(10), -0.5 * math.Sin(10)}, Timeout, 2, 0.25 + math.Sin(20)/80},
		{"exit", discounted, []float64{0.1, 0.5}, []float64{1, 0.5}, Exited, 0.9, 6*(1-math.Exp(-0.45)) + 10.5*math.Exp(-0.45)},
		{"exit from the face", newPlanarSystem(Exit, constantRates(1, 0, 1)), []float64{1, 0}, []float64{1, 0}, Exited, 0, 10},
		{"along a face", newPlanarSystem(Exit, constantRates(0, 0.1, 0)), []float64{1, 0}, []float64{1, 0.2}, Timeout, 2, 0},
		{"out and back within a step", newPlanarSystem(Exit, func(x []float64, _ float64) []float64 { return []float64{-x[1], 1, 0} }),
			[]float64{0.9982, -0.1}, []float64{1, -0.08}, Exited, 0.02, 9.92},
		{"clamp", newPlanarSystem(Clamp, func(x []float64, _ float64) []float64 { return []float64{1, x[0] / 4, 0} }),
			[]float64{0.4, 0}, []float64{1, 0.455}, Timeout, 2, 0},
		{"wrap", newPlanarSystem(Wrap, func(x []float64, _ float64) []float64 { return []float64{1, 0, x[0] * x[0]} }),
			[]float64{0.6, 0}, []float64{0.6, 0}, Timeout, 2, 2.0 / 3},
		{"goal beyond the seam", newPlanarSystem(Wrap, constantRates(1, 0, 0), newRegion(Goal, Box{{-0.99, -0.98}})),
			[]float64{0.9, 0}, []float64{-0.99, 0}, Goal, 0.11, -0.99},
		{"tiny goal", newPlanarSystem(Exit, constantRates(0.6, 0.8, 0), newRegion(Goal, Ball{[]float64{0.18, 0.24}, 1e-4})),
			[]float64{0, 0}, []float64{0.17994, 0.23992}, Goal, 0.2999, 0.17994},
		{"thin wall at a grazing angle", newPlanarSystem(Exit, constantRates(0.301, 1, 0), newRegion(Obstacle, slantedWall{})),
			[]float64{-0.0003, 0}, []float64{0.0898495, 0.2995}, Obstacle, 0.2995, 0.0898495},
		{"obstacle before goal", newPlanarSystem(Exit, constantRates(1, 0, 0), newRegion(Goal, Box{{0.3, 1}}), newRegion(Obstacle, Box{{0.3, 0.4}})),
			[]float64{0, 0}, []float64{0.3, 0}, Obstacle, 0.3, 0.3},
		{"start in a goal", newPlanarSystem(Exit, constantRates(1, 0, 1), newRegion(Goal, Box{{0.3, 1}})), []float64{0.5, 0}, []float64{0.5, 0}, Goal, 0, 0.5},
		{"formula that fails beyond the exit", newPlanarSystem(Exit, func(x []float64, _ float64) []float64 { return []float64{1, 0 * math.Sqrt(1-x[0]), 0} }),
			[]float64{0.1, 0}, []float64{1, 0}, Exited, 0.9, 10},
	} {
		run, err := simulate(t, c.system, c.start...)
		if err != nil {
			t.Errorf("%s: %v", c.name, err)
			continue
		}
		got := append(slices.Clone(run.States[run.PeriodCount()]), run.Duration(), run.Return)
		expected := append(c.status, c.time, c.reward)
		// HighPrecision allows a relative error near 10⁻⁴ per step.
		if run.Outcome != c.outcome || !slices.EqualFunc(got, expected, func(a, b float64) bool { return math.Abs(a-b) < 3e-4 }) {
			t.Errorf("%s: %v with state, time and return %v, expected %v with %v", c.name, run.Outcome, got, c.outcome, expected)
		}
	}
}

func TestErrorsNameTheirCause(t *testing.T) {
	hole := func(x []float64, _ float64) []float64 {
		return []float64{1, 0 * math.Sqrt(math.Abs(x[0]-0.25)+math.Abs(x[1])-1e-3), 0}
	}
	if _, err := simulate(t, newPlanarSystem(Exit, hole), 0, 0); err == nil || !strings.Contains(err.Error(), "not finite at x = 0.2") || !strings.Contains(err.Error(), "u = 1") {
		t.Errorf("a NaN gave %v", err)
	}
	stiff := func(x []float64, _ float64) []float64 { return []float64{-1e9 * x[0], 0.1, 0} }
	if _, err := simulate(t, newPlanarSystem(Exit, stiff), 0.5, 0); !errors.Is(err, ErrStiff) {
		t.Errorf("stiff dynamics gave %v", err)
	}
}

func TestValidateInitialState(t *testing.T) {
	m, _ := NewModel(newPlanarSystem(Wrap, constantRates(1, 0, 0)))
	if x, err := m.ValidateInitialState([]float64{2.5, 1}); err != nil || !slices.Equal(x, []float64{0.5, 1}) {
		t.Errorf("got %v, %v", x, err)
	}
	for _, bad := range [][]float64{{0}, {0, 1.01}, {math.NaN(), 0}, {math.Inf(1), 0}} {
		if _, err := m.ValidateInitialState(bad); err == nil {
			t.Errorf("%v was accepted", bad)
		}
	}
}

func TestRegionBoundsAreTight(t *testing.T) {
	m, _ := NewModel(newPlanarSystem(Exit, constantRates(1, 0, 0), newRegion(Goal, Ball{[]float64{0.3, -0.2}, 1e-5}), newRegion(Goal, Ball{[]float64{5}, 1})))
	for i, center := range []float64{0.3, -0.2} {
		if side := m.RegionBounds(0)[i]; side.Lo > center-1e-5 || side.Hi < center+1e-5 || side.Width() > 2.001e-5 {
			t.Errorf("axis %d: %v", i, side)
		}
	}
	if m.RegionBounds(1) != nil {
		t.Errorf("a region outside the box has the bounds %v", m.RegionBounds(1))
	}
}
