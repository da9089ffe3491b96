package plan

import (
	"slices"

	"bellmesh/sim"
)

// segment is a control vector held for some periods.
type segment struct {
	u       []float64
	periods int
}

// controlSequence is a run's controls from its start.
type controlSequence []segment

// extractSequence returns the controls of a run's periods from up to but excluding to.
func extractSequence(run *sim.Run, from, to int) (p controlSequence) {
	for _, u := range run.Controls[from:to] {
		p = p.appendSegment(segment{u, 1})
	}
	return p
}

// appendSegment appends a segment, joining it to the last one if their controls are the same.
func (p controlSequence) appendSegment(s segment) controlSequence {
	switch last := len(p) - 1; {
	case s.periods <= 0:
	case last >= 0 && slices.Equal(p[last].u, s.u):
		p[last].periods += s.periods
	default:
		return append(p, s)
	}
	return p
}

// truncate makes the plan last exactly so many periods, in place, by ending it early or holding its last control.
func (p controlSequence) truncate(periods int) controlSequence {
	i := 0
	for ; i < len(p)-1 && p[i].periods < periods; i++ {
		periods -= p[i].periods
	}
	p[i].periods = periods
	return p[:i+1]
}

// normalize drops empty segments and joins neighbours with the same control, in place.
func (p controlSequence) normalize() controlSequence {
	out := p[:0]
	for _, s := range p {
		out = out.appendSegment(s)
	}
	return out
}

// newPolicy applies the sequence, and then the policy after. If that is nil, it holds the last control.
func (p controlSequence) newPolicy(after sim.Policy) sim.Policy {
	segmentStart, period := 0, -1
	return func(x, u sim.Batch) error {
		period++
		for len(p) > 0 && period >= segmentStart+p[0].periods {
			segmentStart += p[0].periods
			p = p[1:]
		}
		if len(p) > 0 {
			u.Set(0, p[0].u)
		} else if after != nil {
			return after(x, u)
		}
		return nil
	}
}
