package render

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"bellmesh/sim"
)

// Axis is a labeled scale: a side of a plot, or its color bar.
type Axis struct {
	Label string
	Range sim.Interval
	// Period is the width of a periodic variable's whole range, and otherwise 0.
	Period float64
	// Angular selects ticks at multiples of π.
	Angular bool
	// Log spaces powers of ten evenly. Range must then be positive.
	Log bool
	// Classes, if set, name the values 0, 1, 2, …, and Range extends 0.5 beyond them.
	Classes []string
	// Constraints are the bounds of the state's full range that are state constraints.
	Constraints []ConstraintBound
	// Values are those of a discrete state, in increasing order.
	Values []float64
}

// newStateAxis returns the axis that shows a subinterval of a state's range.
func newStateAxis(s sim.State, visible sim.Interval) Axis {
	a := Axis{Label: FormatAxisLabel(s.Name, s.Label), Range: visible, Values: s.Values}
	if s.IsDiscrete() {
		return a
	}
	if s.IsPeriodic() {
		a.Period = s.Range.Width()
	}
	for end, bound := range []float64{s.Range.Lo, s.Range.Hi} {
		if s.Edges[end] == sim.Constrain {
			a.Constraints = append(a.Constraints, ConstraintBound{bound, end == 1})
		}
	}
	a.Angular = isAngularRange(s.Range)
	return a
}

// isAngularRange reports whether the width of r is a positive multiple of π/2.
func isAngularRange(r sim.Interval) bool {
	quadrants := r.Width() / (math.Pi / 2)
	return quadrants > 0.5 && math.Abs(quadrants-math.Round(quadrants)) < 1e-6
}

// Normalize maps x to 0 at the lower bound and to 1 at the upper bound. On a logarithmic axis, values
// below the range map to 0.
func (a *Axis) Normalize(x float64) float64 {
	if a.Log {
		return math.Log(max(x, a.Range.Lo)/a.Range.Lo) / math.Log(a.Range.Hi/a.Range.Lo)
	}
	return (x - a.Range.Lo) / a.Range.Width()
}

// Tick is a labeled value on an axis.
type Tick struct {
	Value float64
	Label string
}

// ComputeTicks returns round values in the range: approximately targetCount of them, or fewer.
func (a *Axis) ComputeTicks(targetCount int) []Tick {
	targetCount = min(max(targetCount, 3), 14)
	ticks := a.listValueTicks(targetCount)
	addTicks := func(lo, hi, step float64, newTick func(k int) Tick) {
		first := math.Ceil(lo/step - 1e-6)
		last := math.Floor(hi/step + 1e-6)
		for k := 0.0; k <= min(last-first, 100); k++ {
			ticks = append(ticks, newTick(int(first+k)))
		}
	}
	switch r := a.Range; {
	case ticks != nil:
	case a.Classes != nil:
		for k, name := range a.Classes {
			ticks = append(ticks, Tick{float64(k), name})
		}
	case a.Log && r.Hi >= 10*r.Lo:
		lo, hi := math.Log10(r.Lo), math.Log10(r.Hi)
		step := int(math.Ceil((hi - lo) / float64(targetCount)))
		addTicks(lo, hi, float64(step), func(k int) Tick { return Tick{math.Pow10(k * step), formatPowerOfTen(k * step)} })
	case a.Angular && r.Width() > 1:
		step := math.Exp2(math.Ceil(math.Log2(r.Width() / math.Pi / float64(targetCount))))
		addTicks(r.Lo, r.Hi, step*math.Pi, func(k int) Tick { return Tick{float64(k) * step * math.Pi, formatPiMultiple(float64(k) * step)} })
	default:
		step := roundUpStep(r.Width() / float64(targetCount))
		if a.Values != nil && !slices.ContainsFunc(a.Values, func(v float64) bool { return v != math.Trunc(v) }) {
			step = max(step, 1)
		}
		addTicks(r.Lo, r.Hi, step, func(k int) Tick { return Tick{float64(k) * step, FormatFixed(float64(k)*step, step)} })
	}
	return ticks
}

// roundUpStep returns the smallest of 1, 2 and 5 times a power of ten that is at least x.
func roundUpStep(x float64) float64 {
	power := math.Pow10(int(math.Floor(math.Log10(x))))
	for _, digit := range []float64{1, 2, 5} {
		if digit*power >= x*(1-1e-9) {
			return digit * power
		}
	}
	return 10 * power
}

// formatPiMultiple formats multiple·π, where the denominator of multiple is a power of two.
func formatPiMultiple(multiple float64) string {
	denominator := 1
	for multiple != math.Trunc(multiple) {
		multiple, denominator = 2*multiple, 2*denominator
	}
	text := FormatNumber(multiple, 9) + "π"
	switch multiple {
	case 0:
		return "0"
	case 1, -1:
		text = strings.Replace(text, "1", "", 1)
	}
	if denominator > 1 {
		text += "/" + strconv.Itoa(denominator)
	}
	return text
}

// formatPowerOfTen formats 10^k.
func formatPowerOfTen(k int) string {
	if k == 0 {
		return "1"
	}
	return "10^" + FormatNumber(float64(k), 9)
}

func measureTickLabel(label string) float64 { return smallLabelFont.MeasureWidth(label) }

func measureWidestTick(ticks []Tick) (width float64) {
	for _, t := range ticks {
		width = max(width, measureTickLabel(t.Label))
	}
	return width
}

func (d *Drawing) drawTickLabel(label string, anchor Point, align Align) {
	d.DrawText(label, anchor, align, smallLabelFont, ForegroundColor)
}
