package plan

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"bellmesh/sim"
)

// trialPeriods caps the time for which a regulator is tried beyond the duration asked for.
const trialPeriods = 3000

// Stabilize continues a run that ended in a goal with an equilibrium: a local linear-quadratic
// regulator brings the system there and holds it. The result starts from the run's last state at
// time 0, has rows one period apart until the duration is reached, and names the same goal.
//
// It is for animation only: regions are ignored, no payoff is collected, and controls may lie
// anywhere between the allowed ones. It is nil if the run ended otherwise, the goal holds no
// equilibrium, the regulator cannot hold it, or ctx is cancelled; and for games and reachability.
func Stabilize(ctx context.Context, m *sim.Model, run *sim.Run, duration float64) *sim.Run {
	if run == nil || run.Outcome != sim.Goal || !(duration > 0) || m.HasOpponent() || m.Reachability != nil {
		return nil
	}
	last := run.States[len(run.States)-1]
	s := newStabilizer(m, last)
	if s == nil || !s.findEquilibrium(nil) && !s.findEquilibrium(last) {
		return nil
	}
	// A short animation is cut from a longer trial, which shows whether the regulator really holds.
	periods := max(1, int(min(math.Ceil(duration/m.Period-1e-6), sim.MaxPeriodCount-1)))
	regionFree, err := sim.NewModel(regionFreeSystem{m, max(periods, min(m.MaxPeriods(), trialPeriods))})
	if err != nil {
		return nil
	}
	for _, controlWeight := range []float64{1, 30, 1000, 0.03} { // a gentler regulator saturates less
		if regulated := s.simulateRegulator(ctx, regionFree, last, s.computeGain(controlWeight)); regulated != nil {
			rows := periods + 1
			regulated.Controls[periods] = regulated.Controls[periods-1]
			return &sim.Run{Times: regulated.Times[:rows], States: regulated.States[:rows], Controls: regulated.Controls[:rows], Outcome: sim.Goal, Region: run.Region}
		}
	}
	return nil
}

// regionFreeSystem is a model's system without regions, whose runs last so many periods.
type regionFreeSystem struct {
	model   *sim.Model
	periods int
}

func (s regionFreeSystem) Spec() sim.Spec {
	spec := s.model.Spec
	spec.Regions = nil
	spec.Discount = 0
	spec.Limit = float64(s.periods) * spec.Period
	return spec
}
func (s regionFreeSystem) Rates(x, u, dx sim.Batch, running []float64) {
	s.model.System.Rates(x, u, dx, running)
}
func (regionFreeSystem) ExitPayoff([]float64) float64 { return 0 }

// stabilizer works on points that list the states and then the controls. Each coordinate is
// measured in its own unit, so that the problem's units do not matter.
type stabilizer struct {
	*sim.Model
	goal        sim.Shape
	bounds      sim.Box   // around the goal, then around the allowed controls
	unit        []float64 // half the widths of bounds
	equilibrium []float64 // the equilibrium
}

// newStabilizer returns a stabilizer for the goal that a run entered at x, or nil if there is none.
func newStabilizer(m *sim.Model, x []float64) *stabilizer {
	s := &stabilizer{Model: m}
	for r, region := range m.Regions { // by depth, since rounding may leave x just outside
		if region.Outcome == sim.Goal && m.RegionBounds(r) != nil && (s.goal == nil || region.Shape.LevelSet(x) > s.goal.LevelSet(x)) {
			s.goal, s.bounds = region.Shape, slices.Clone(m.RegionBounds(r))
		}
	}
	if s.goal == nil || len(m.Controls) == 0 {
		return nil
	}
	for i, side := range s.bounds {
		s.unit = append(s.unit, max(side.Width()/2, 1e-4*m.States[i].Range.Width()))
	}
	for _, values := range sim.BatchOf(m.Actions...) {
		side := sim.Interval{Lo: slices.Min(values), Hi: slices.Max(values)}
		s.bounds, s.unit = append(s.bounds, side), append(s.unit, side.Width()/2)
	}
	return s
}

// linearize returns the rates at z and their Jacobian, in units, or false if they are not finite.
func (s *stabilizer) linearize(z []float64) (*mat.VecDense, *mat.Dense, bool) {
	const step = 1e-5
	n := s.Dim()
	size := len(z)
	points := sim.BatchOf(slices.Repeat([][]float64{z}, 2*size+1)...)
	for j := range z {
		points[j][2*j] += step * s.unit[j]
		points[j][2*j+1] -= step * s.unit[j]
	}
	dx := sim.NewBatch(n, points.Len())
	s.System.Rates(points[:n], points[n:], dx, make([]float64, points.Len()))
	rates := mat.NewVecDense(n, nil)
	jacobian := mat.NewDense(n, size, nil)
	for i := range n {
		rates.SetVec(i, dx[i][2*size]/s.unit[i])
		for j := range z {
			jacobian.Set(i, j, (dx[i][2*j]-dx[i][2*j+1])/(2*step*s.unit[i]))
		}
	}
	return rates, jacobian, 0*(mat.Sum(rates)+mat.Sum(jacobian)) == 0
}

// findEquilibrium looks for an equilibrium in the goal by Gauss-Newton steps of least norm,
// from a state or, if that is nil, from the goal's middle.
func (s *stabilizer) findEquilibrium(from []float64) bool {
	z := make([]float64, len(s.bounds))
	for j, side := range s.bounds {
		z[j] = side.Mid()
	}
	copy(z, from)
	for range 40 {
		s.saturate(z[s.Dim():])
		rates, jacobian, finite := s.linearize(z)
		if !finite {
			return false
		}
		if rates.Norm(2)*s.Period < 1e-9 {
			s.equilibrium = z
			return s.goal.LevelSet(z[:s.Dim()]) >= 0
		}
		var svd mat.SVD
		if !svd.Factorize(jacobian, mat.SVDThin) || svd.Rank(1e-9) == 0 {
			return false
		}
		var step mat.VecDense
		svd.SolveVecTo(&step, rates, svd.Rank(1e-9))
		for j := range z {
			z[j] = s.bounds[j].Clamp(z[j] - step.AtVec(j)*s.unit[j])
		}
	}
	return false
}

// saturate moves u into the convex hull of the allowed controls.
func (s *stabilizer) saturate(u []float64) {
	unit := s.unit[s.Dim():]
	for j := range u {
		u[j] = s.bounds[s.Dim()+j].Clamp(u[j])
	}
	if len(u) == 1 {
		return
	}
	// Gilbert's algorithm: step towards whichever allowed control lies furthest in the direction of u.
	nearest := slices.Clone(s.Actions[0])
	direction := make([]float64, len(u))
	edge := make([]float64, len(u))
	applyMetric := func(v []float64, j int) float64 { return v[j] / max(unit[j]*unit[j], math.SmallestNonzeroFloat64) }
	for range 100 {
		floats.SubTo(edge, u, nearest)
		for j := range direction {
			direction[j] = applyMetric(edge, j)
		}
		if floats.Dot(direction, edge) < 1e-12 {
			return
		}
		best := slices.MaxFunc(s.Actions, func(p, q []float64) int { return cmp.Compare(floats.Dot(direction, p), floats.Dot(direction, q)) })
		floats.SubTo(edge, best, nearest)
		length := 0.0
		for j := range edge {
			length += applyMetric(edge, j) * edge[j]
		}
		fraction := floats.Dot(direction, edge) / length
		if !(fraction > 1e-9) {
			break
		}
		floats.AddScaled(nearest, min(fraction, 1), edge)
	}
	copy(u, nearest)
}

// computeGain returns the matrix K of the regulator u = −K x that minimises the sum over the periods of
// |x|² + controlWeight·|u|², in units and relative to the equilibrium. It is nil if none is found.
func (s *stabilizer) computeGain(controlWeight float64) *mat.Dense {
	n := s.Dim()
	size := len(s.equilibrium)
	_, jacobian, _ := s.linearize(s.equilibrium)
	flow := mat.NewDense(size, size, nil)
	flow.Slice(0, n, 0, size).(*mat.Dense).Scale(s.Period, jacobian)
	var period mat.Dense // the exact map over a period in which the controls are held
	period.Exp(flow)
	drift, input := period.Slice(0, n, 0, n), period.Slice(0, n, n, size)

	// The doubling algorithm for Riccati's equation: h is the cost of twice as many periods each round.
	a := mat.DenseCopyOf(drift)
	g := multiply(input, input.T())
	h := newScaledIdentity(n, 1)
	g.Scale(1/controlWeight, g)
	for range 20 {
		w := multiply(g, h)
		w.Add(w, newScaledIdentity(n, 1))
		var inverse mat.Dense
		if inverse.Inverse(w) != nil {
			return nil
		}
		g.Add(g, multiply(a, &inverse, g, a.T()))
		h.Add(h, multiply(a.T(), h, &inverse, a))
		a = multiply(a, &inverse, a)
	}
	curvature := multiply(input.T(), h, input)
	curvature.Add(curvature, newScaledIdentity(size-n, controlWeight))
	var k mat.Dense
	if k.Solve(curvature, multiply(input.T(), h, drift)) != nil {
		return nil
	}
	return &k
}

func multiply(factors ...mat.Matrix) *mat.Dense {
	var p mat.Dense
	p.Product(factors...)
	return &p
}

func newScaledIdentity(n int, scale float64) *mat.Dense {
	return mat.DenseCopyOf(mat.NewDiagDense(n, slices.Repeat([]float64{scale}, n)))
}

// simulateRegulator runs a regulator from a start. It returns nil unless the system stays near the equilibrium
// and ends close to it, in the goal.
func (s *stabilizer) simulateRegulator(ctx context.Context, model *sim.Model, start []float64, gain *mat.Dense) *sim.Run {
	if gain == nil {
		return nil
	}
	n := s.Dim()
	offset, control := make([]float64, n), make([]float64, len(s.Controls))
	run, err := model.Simulate(ctx, start, func(x, u sim.Batch) error {
		for i := range offset {
			gap := s.States[i].Difference(s.equilibrium[i], x[i][0])
			offset[i] = gap / s.unit[i]
			if math.Abs(offset[i]) > 2 && math.Abs(gap) > s.States[i].Range.Width()/3 {
				return errors.New("the regulator diverges")
			}
		}
		for j := range control {
			control[j] = s.equilibrium[n+j] - s.unit[n+j]*floats.Dot(gain.RawRowView(j), offset)
		}
		s.saturate(control)
		u.Set(0, control)
		return nil
	})
	if err != nil || run.Outcome != sim.Timeout || floats.Norm(offset, 2) > 0.1 || s.goal.LevelSet(run.States[run.PeriodCount()]) < 0 {
		return nil
	}
	return run
}
