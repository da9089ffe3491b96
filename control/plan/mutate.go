package plan

import (
	"math/bits"
	"math/rand/v2"
	"slices"
)

// mutator makes small random changes to plans.
type mutator struct {
	random  *rand.Rand
	actions [][]float64
}

// mutate returns v after a few changes, reusing its memory. Amounts are spread evenly over the
// scales from one period to reach, and often repeat, since changes that nearly cancel are the finest.
func (m mutator) mutate(v controlSequence, maxAmount int) controlSequence {
	r := m.random
	amount := 0
	for range 1 + r.IntN(4) {
		if amount == 0 || r.IntN(2) == 0 {
			amount = 1 + r.IntN(1<<r.IntN(1+bits.Len(uint(maxAmount))))
		}
		v = m.applyMutation(v, amount).normalize()
	}
	return v
}

func (m mutator) applyMutation(v controlSequence, amount int) controlSequence {
	r := m.random
	i := r.IntN(len(v))
	side := 2*r.IntN(2) - 1
	next, previous := min(max(i+side, 0), len(v)-1), min(max(i-side, 0), len(v)-1)
	switch r.IntN(9) {
	case 0: // move a switch
		v.transferPeriods(i, next, amount)
	case 1: // stretch or shorten a segment
		v[i].periods = max(1, v[i].periods+side*amount)
	case 2: // move a segment
		v.transferPeriods(previous, next, amount)
	case 3: // trade time between any two
		v.transferPeriods(i, r.IntN(len(v)), amount)
	case 4: // merge a segment into the nearest one like it
		for k := i + side; k >= 0 && k < len(v); k += side {
			if slices.Equal(v[k].u, v[i].u) {
				v.transferPeriods(i, k, v[i].periods)
				break
			}
		}
	case 5: // replace one period by a pulse of any control
		v[i].periods--
		if r.IntN(2) == 0 {
			amount = r.IntN(v[i].periods + 1)
		}
		return v.insertPulse(i, side, amount, m.actions[r.IntN(len(m.actions))])
	case 6: // swap neighbours
		v[i], v[next] = v[next], v[i]
	default: // move one period out of a segment, into its neighbour
		v[i].periods--
		return v.insertPulse(next, side, amount, v[i].u)
	}
	return v
}

// transferPeriods moves up to amount periods from one segment to another.
func (p controlSequence) transferPeriods(from, to, amount int) {
	amount = min(amount, p[from].periods)
	p[from].periods -= amount
	p[to].periods += amount
}

// insertPulse inserts one period of u into segment i, at a depth from its start, or from its end if side is negative.
func (p controlSequence) insertPulse(i, side, depth int, u []float64) controlSequence {
	length := p[i].periods
	depth = min(depth, length)
	if side < 0 {
		depth = length - depth
	}
	p[i].periods = depth
	return slices.Insert(p, i+1, segment{u, 1}, segment{p[i].u, length - depth})
}
