package window

import (
	"math"
	"slices"

	"bellmesh/sim"
)

// Wall-clock seconds in which a held key takes a control across its range.
const (
	momentarySweepSeconds = 0.7
	latchedSweepSeconds   = 2
)

// keyPair is two opposite keys: left and right, or down and up.
type keyPair [2]string

// userControl is one control variable that the user operates.
type userControl struct {
	index  int       // among the model's controls
	levels []float64 // the values on offer, ascending; a grid for a continuous control
	// neutralIndex is the index of the level that applies no effort, or −1 if there is none.
	neutralIndex int
	// isLatched keeps the level when the keys are released. Otherwise it returns to the neutral one.
	isLatched bool

	// keyPairs operate the control. A circular control has a horizontal and a vertical one, which give a direction together.
	keyPairs   []keyPair
	isReversed bool // the second key of a pair lowers the value
	isCircular bool // the levels are directions on the screen

	levelIndex    int
	pendingLevels float64 // the fraction of a level that a held key has accumulated
	// priority decides which control yields if a combination is not allowed. It is higher for more recent input.
	priority float64
}

// newUserControl returns the control of m at index, without keys.
func newUserControl(m *sim.Model, index int) *userControl {
	c := &userControl{index: index, levels: listControlLevels(m, index), priority: 1}
	c.neutralIndex = slices.IndexFunc(c.levels, func(level float64) bool {
		return math.Abs(level) <= 1e-9*(c.levels[len(c.levels)-1]-c.levels[0])
	})
	if len(c.levels) == 2 && c.levels[0]*c.levels[1] > 0 { // an engine that idles or runs
		c.neutralIndex = c.findNearestLevel(0)
	}
	c.isLatched = c.neutralIndex < 0 || m.IgnoredControls>>index&1 == 1 // an event's control is set before it fires
	return c
}

// listControlLevels returns the values of a discrete control, or 30 to 150 round ones and the bounds of a continuous control.
func listControlLevels(m *sim.Model, index int) []float64 {
	levels := sim.BatchOf(m.Actions...)[index]
	if c := &m.Controls[index]; c.Range != nil {
		bounds := c.EffectiveRange()
		levels = []float64{bounds.Lo, bounds.Hi}
		const minStepCount = 30
		step := math.Pow10(int(math.Floor(math.Log10(bounds.Width() / minStepCount))))
		if bounds.Width()/step > 5*minStepCount {
			step *= 2
		}
		for k := 1.0; k <= bounds.Width()/step+1; k++ {
			levels = append(levels, bounds.Clamp((math.Floor(bounds.Lo/step)+k)*step))
		}
	}
	slices.Sort(levels)
	return slices.Compact(levels)
}

func (c *userControl) getValue() float64 { return c.levels[c.levelIndex] }

func (c *userControl) findNearestLevel(value float64) (index int) {
	for k, level := range c.levels {
		if math.Abs(level-value) < math.Abs(c.levels[index]-value) {
			index = k
		}
	}
	return index
}

// resetLevel selects the neutral level or, without one, that which changes the state x least.
func (c *userControl) resetLevel(m *sim.Model, x []float64) {
	c.levelIndex = c.neutralIndex
	if c.neutralIndex >= 0 {
		return
	}
	n := len(c.levels)
	u := sim.BatchOf(slices.Repeat([][]float64{m.Actions[len(m.Actions)/2]}, n)...)
	copy(u[c.index], c.levels)
	rates := sim.NewBatch(m.Dim()+1, n)
	m.System.Rates(sim.BatchOf(slices.Repeat([][]float64{x}, n)...), u, rates[:m.Dim()], rates[m.Dim()])
	speeds := make([]float64, n)
	for i, state := range m.States {
		for k, rate := range rates[i] {
			speeds[k] = math.Hypot(speeds[k], rate/state.Range.Width())
		}
	}
	c.levelIndex = 0
	for k, speed := range speeds {
		if speed < speeds[c.levelIndex] {
			c.levelIndex = k
		}
	}
}

// releaseLevel returns to the neutral level, unless the control is latched.
func (c *userControl) releaseLevel() {
	c.pendingLevels = 0
	if !c.isLatched {
		c.levelIndex = c.neutralIndex
	}
}

// applyKey moves the level for the key at side 0 or 1 of a pair: by one at the press, and on while it is held for some seconds.
func (c *userControl) applyKey(side int, isPress bool, seconds float64) {
	step := 2*side - 1
	if c.isReversed {
		step = -step
	}
	sweepSeconds := float64(latchedSweepSeconds)
	if !c.isLatched {
		sweepSeconds = momentarySweepSeconds
		if (c.levelIndex-c.neutralIndex)*step <= 0 {
			c.levelIndex = c.neutralIndex
			isPress = true
		}
	}
	c.pendingLevels += seconds * float64(len(c.levels)-1) / sweepSeconds
	if isPress || len(c.levels) == 2 {
		c.pendingLevels = 1
	}
	count := int(c.pendingLevels)
	c.pendingLevels -= float64(count)
	c.levelIndex = min(max(c.levelIndex+step*count, 0), len(c.levels)-1)
}

// toGaugeFraction returns the position of a value on the control's gauge, from 0 at the first key's end to 1.
func (c *userControl) toGaugeFraction(value float64) float64 {
	lo, hi := c.levels[0], c.levels[len(c.levels)-1]
	if lo == hi {
		return 0.5
	}
	fraction := min(max((value-lo)/(hi-lo), 0), 1)
	if c.isReversed {
		return 1 - fraction
	}
	return fraction
}

// selectGaugeFraction selects the level nearest to a position on the gauge.
func (c *userControl) selectGaugeFraction(fraction float64) {
	if c.isReversed {
		fraction = 1 - fraction
	}
	c.levelIndex = c.findNearestLevel(c.levels[0] + fraction*(c.levels[len(c.levels)-1]-c.levels[0]))
}
