package sim

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"bellmesh/internal/vec"
)

// Model is a checked [System] with its defaults filled in and its scales measured.
// It is immutable and safe to use concurrently.
type Model struct {
	// Spec has labels, usual ranges, a period, a limit and starts, its regions in order of precedence,
	// and its terminal conditions with their spans, equalities first.
	Spec
	System System
	Scales Scales

	shapes        []Shape // what the integrator locates: the regions, then the events' conditions
	shapeBounds   []Box   // a bounding box per shape; nil for one that is empty, or whose event is not forced
	regionBounds  []Box   // a bounding box per region; nil for one that is empty
	isClipped     []bool  // per shape, whether barrierParts has its parts
	barrierParts  []barrierPart
	getSmoothForm func() *SmoothForm

	getFeatures      func() []Feature
	newControlSearch func() ControlSearch // nil if a local search suffices
}

// NewModel checks a system and prepares it for solving and simulation.
func NewModel(system System) (*Model, error) { return newModel(system, system.Spec()) }

func newModel(system System, spec Spec) (*Model, error) {
	m := &Model{Spec: spec, System: system}
	if err := m.Spec.validate(); err != nil {
		return nil, err
	}
	m.States = slices.Clone(m.States)
	m.Controls = slices.Clone(m.Controls)
	m.Regions = slices.Clone(m.Regions)
	for i := range m.States {
		s := &m.States[i]
		if s.Label == "" {
			s.Label = s.Name
		}
		if s.Usual == nil {
			s.Usual = &s.Range
		}
	}
	for i, c := range m.Controls {
		if c.Label == "" {
			m.Controls[i].Label = c.Name
		}
	}
	slices.SortStableFunc(m.Regions, compareRegions)
	for i, r := range m.Regions {
		m.shapes = append(m.shapes, r.Shape)
		m.regionBounds = append(m.regionBounds, m.computeBoundingBox(r.Shape))
		if r.Outcome == Infeasible {
			m.Regions[i].Payoff = func([]float64) float64 { return m.Sense.Sign() * math.Inf(-1) }
		}
	}
	m.shapeBounds = slices.Clone(m.regionBounds)
	m.prepareEvents()
	m.prepareBarriers()
	if err := m.prepareTerminal(); err != nil {
		return nil, err
	}
	extremeActions := m.prepareControls()
	m.getFeatures = sync.OnceValue(m.findFeatures)
	m.getSmoothForm = sync.OnceValue(m.buildSmoothForm)
	if err := m.measureScales(); err != nil {
		return nil, err
	}
	m.Actions = append(slices.Clip(m.Actions), extremeActions...)
	if err := cmp.Or(m.checkNoisyEdges(), m.checkNoisyTerminal(), m.checkReachabilityFinite()); err != nil {
		return nil, err
	}
	return m, m.fillRunDefaults()
}

// compareRegions orders regions by precedence.
func compareRegions(a, b Region) int { return int(b.Outcome) - int(a.Outcome) }

// Dim is the number of state variables.
func (m *Model) Dim() int { return len(m.States) }

// Rates is the system's Rates, except that a state at a clamped bound does not move outwards.
func (m *Model) Rates(x, u, dx Batch, running []float64) {
	m.System.Rates(x, u, dx, running)
	m.cancelOutwardRates(x, dx, dx)
}

// cancelOutwardRates cancels the rates that push a state at a clamped bound outwards, unless the initial rates
// of its step take it off that bound. It may then come back within the step, as a ball does.
func (m *Model) cancelOutwardRates(x, initial, dx Batch) {
	for i := range m.States {
		s := &m.States[i]
		if s.Edges[0] != Clamp && s.Edges[1] != Clamp {
			continue
		}
		lo := s.Range.Lo
		hi := s.Range.Hi
		rate := dx[i]
		for k, v := range x[i] {
			if v <= lo && s.Edges[0] == Clamp && rate[k] < 0 && !(initial[i][k] > 0) || v >= hi && s.Edges[1] == Clamp && rate[k] > 0 && !(initial[i][k] < 0) {
				rate[k] = 0
			}
		}
	}
}

// ValidateInitialState returns a copy of x with its periodic coordinates wrapped. Any other coordinate
// that is out of range is an error. An omitted time state is set to its lower bound.
func (m *Model) ValidateInitialState(x []float64) ([]float64, error) {
	if len(x) == m.TimeAxis() {
		x = append(slices.Clip(x), m.States[len(x)].Range.Lo)
	}
	if len(x) != m.Dim() {
		return nil, fmt.Errorf("a state has %d coordinates (%s), not %d", m.Dim(), strings.Join(m.StateNames(), ", "), len(x))
	}
	x = slices.Clone(x)
	for i, s := range m.States {
		switch {
		case !vec.IsFinite(x[i]):
			return nil, fmt.Errorf("%s = %v is not a finite number", s.Name, x[i])
		case s.IsDiscrete():
			value, isListed := s.matchValue(x[i])
			if !isListed {
				return nil, fmt.Errorf("%s = %v is none of its values %s", s.Name, x[i], s.formatValues())
			}
			x[i] = value
		case s.Range.Contains(x[i]):
		case s.IsPeriodic():
			x[i] = s.Range.Wrap(x[i])
		default:
			return nil, fmt.Errorf("%s = %v is outside its range [%v, %v]", s.Name, x[i], s.Range.Lo, s.Range.Hi)
		}
	}
	return x, nil
}

// ProjectOntoDomain moves x into the box in place, by wrapping periodic coordinates and clamping the others.
func (m *Model) ProjectOntoDomain(x []float64) {
	for i := range m.States {
		x[i] = m.States[i].Project(x[i])
	}
}

// Project wraps x into the range if the variable is periodic, takes the nearest value if it is discrete, and clamps it otherwise.
func (s *State) Project(x float64) float64 {
	switch {
	case s.IsDiscrete():
		return s.Values[s.FindNearestValue(x)]
	case s.Range.Contains(x):
		return x
	case s.IsPeriodic():
		return s.Range.Wrap(x)
	}
	return s.Range.Clamp(x)
}

// ProjectAll applies [State.Project] to each coordinate, in place.
func (s *State) ProjectAll(column []float64) {
	lo, hi, isDiscrete := s.Range.Lo, s.Range.Hi, s.IsDiscrete()
	for k, x := range column {
		if isDiscrete || !(lo <= x && x <= hi) {
			column[k] = s.Project(x)
		}
	}
}

// Wrap returns the point of the interval that differs from x by whole widths.
func (v Interval) Wrap(x float64) float64 {
	// The conversion prevents fused multiply-add, so that a multiple of the width cancels exactly.
	return v.Clamp(x - float64(v.Width()*math.Floor((x-v.Lo)/v.Width())))
}

// PeriodicDifference is b − a, reduced by whole widths to the least magnitude.
func (v Interval) PeriodicDifference(a, b float64) float64 {
	return b - a - float64(v.Width()*math.Round((b-a)/v.Width())) // unfused, as in Wrap
}

// Difference is b − a, along the shorter arc if the variable is periodic.
func (s *State) Difference(a, b float64) float64 {
	if s.IsPeriodic() {
		return s.Range.PeriodicDifference(a, b)
	}
	return b - a
}

// InterpolateState returns the state of a run at time t, interpolated between its rows in continuous time.
func (m *Model) InterpolateState(r *Run, t float64) []float64 {
	row := r.FindRow(t)
	x := slices.Clone(r.States[row])
	if row+1 < len(r.Times) && t > r.Times[row] && m.Map == nil {
		fraction := (t - r.Times[row]) / (r.Times[row+1] - r.Times[row])
		for i := range x {
			x[i] += fraction * m.States[i].Difference(x[i], r.States[row+1][i])
		}
		m.ProjectOntoDomain(x)
	}
	return x
}

// StateNames lists the names of the state variables.
func (s *Spec) StateNames() []string {
	names := make([]string, len(s.States))
	for i, state := range s.States {
		names[i] = state.Name
	}
	return names
}

// ControlNames lists the names of the control variables.
func (s *Spec) ControlNames() []string {
	names := make([]string, len(s.Controls))
	for i, control := range s.Controls {
		names[i] = control.Name
	}
	return names
}

// NewNonFiniteError reports a NaN or infinity met at x under u; u is nil for a terminal payoff.
func (m *Model) NewNonFiniteError(x, u []float64) error {
	message := "a rate or payoff is not finite"
	if e, ok := m.System.(Explainer); ok {
		if explanation := e.Explain(x, u); explanation != "" {
			message = explanation
		}
	}
	message += " at " + formatAssignments(m.StateNames(), x)
	if u != nil {
		message += " with " + formatAssignments(m.ControlNames(), u)
	}
	for i, s := range m.States {
		if x[i] == 0 && s.Range.Lo == 0 && !s.IsTime() { // where logarithms and quotients fail
			message += fmt.Sprintf("; if it fails only at %s = 0, let that range begin just above it", s.Name)
			break
		}
	}
	return &NonFiniteError{slices.Clone(x), slices.Clone(u), message}
}

func formatAssignments(names []string, values []float64) string {
	parts := make([]string, len(names))
	for i, name := range names {
		parts[i] = fmt.Sprintf("%s = %.6g", name, values[i])
	}
	return strings.Join(parts, ", ")
}
