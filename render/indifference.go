package render

import (
	"context"
	"image"
	"math"
	"slices"

	"bellmesh/control"
	"bellmesh/sim"
)

// A reachability value has no running payoff, so on whole regions it does not depend on a player's input: where a run
// has passed its closest approach, and on plateaus. The policy there is decided by the error of interpolation.
const (
	// probeDistance is the fraction of the box by which the inputs displace a state to find their effect on the value.
	probeDistance = 0.02
	// maxIndifferentSlope bounds that effect, as the fraction of the value's range that it would reach across the box.
	maxIndifferentSlope = 0.06
	// indifferenceNodeCount is the resolution of the set, along the longer side.
	indifferenceNodeCount = 100
)

const indifferentSetName = "input hardly affects V"

// sampleIndifferentSet returns the part of the slice where a player's input has almost no effect on a reachability value,
// as a level-set function on g. It leaves out the narrow bands in which that effect changes sign, which are Γ.
func (v *View) sampleIndifferentSet(ctx context.Context, s *control.Solution, player Player, g *Grid) (*Region, error) {
	if err := v.fillGrid(ctx, g, s.Value); err != nil {
		return nil, err
	}
	maxEffect := float32(maxIndifferentSlope * probeDistance * g.computeFiniteRange().Width())
	if err := v.evaluateNodes(ctx, []*Grid{g}, len(g.Values), func(k int) int { return k }, func(x, out sim.Batch) error {
		return measureInputEffect(s, player, x, out[0])
	}); err != nil {
		return nil, err
	}
	for k, effect := range g.Values {
		g.Values[k] = -1
		if effect <= maxEffect {
			g.Values[k] = 1
		}
	}
	// A smooth morphological closing and then opening: it fills the gaps that the interpolation error leaves, and removes bands.
	for _, level := range []float32{-0.3, 0.6, -0.7} {
		for range 6 {
			g.blur()
		}
		for k, value := range g.Values {
			g.Values[k] = float32(math.Copysign(1, float64(value-level)))
		}
	}
	g.blur()
	g.blur()
	if slices.Max(g.Values) < 0 {
		return nil, nil
	}
	return &Region{Name: indifferentSetName, LevelSet: g}, nil
}

// measureInputEffect writes the spread of V(x + h·(f(x, a) − f(x, u))) over a player's actions a, where u is the policy
// and h makes the spread of the displacements probeDistance. It is 0 where the actions do not change f.
func measureInputEffect(s *control.Solution, player Player, x sim.Batch, out []float64) error {
	m, n := s.Model, x.Len()
	u := sim.NewBatch(len(m.Controls), n)
	if err := s.Policy(x, u); err != nil {
		return err
	}
	evaluateRates := func() sim.Batch {
		rates := sim.NewBatch(m.Dim()+1, n)
		m.Rates(x, u, rates[:m.Dim()], rates[m.Dim()])
		return rates[:m.Dim()]
	}
	optimalRates := evaluateRates()
	actions := player.listActions(m)
	first, _ := player.GetControlSpan(m)
	var differences []sim.Batch
	lengths := make([]float64, n) // of the longest difference, in boxes
	sampleCount := min(len(actions), maxCategories)
	for sample := range sampleCount {
		for i, input := range actions[sample*(len(actions)-1)/max(sampleCount-1, 1)] {
			copy(u[first+i], slices.Repeat([]float64{input}, n))
		}
		rates := evaluateRates()
		for k := range n {
			length := 0.0
			for i, state := range m.States {
				rates[i][k] -= optimalRates[i][k]
				length = math.Hypot(length, rates[i][k]/state.Range.Width())
			}
			lengths[k] = max(lengths[k], length)
		}
		differences = append(differences, rates)
	}
	values := make([]float64, n)
	s.Value(x, values)
	least, greatest := slices.Clone(values), slices.Clone(values)
	for _, displaced := range differences {
		for i := range m.States {
			for k, length := range lengths {
				shift := displaced[i][k] / length * probeDistance
				if math.IsNaN(shift) {
					shift = 0
				}
				displaced[i][k] = m.States[i].Project(x[i][k] + shift)
			}
		}
		s.Value(displaced, values)
		for k, value := range values {
			least[k], greatest[k] = min(least[k], value), max(greatest[k], value)
		}
	}
	for k := range out {
		out[k] = greatest[k] - least[k]
	}
	return nil
}

// clipToOutside returns the parts of line outside the region, which may be nil, without those shorter than the few nodes
// to which the region is resolved.
func (r *Region) clipToOutside(line []Point) (parts [][]Point) {
	if r == nil || len(line) == 1 && !r.contains(line[0]) {
		return [][]Point{line}
	}
	const minLength = 4 // in nodes
	spacing := r.LevelSet.toData(Point{1, 1}).Sub(r.LevelSet.Bounds.Min)
	var part []Point
	length := 0.0
	endPart := func(isWhole bool) {
		if len(part) > 1 && (isWhole || length >= minLength) {
			parts = append(parts, part)
		}
		part, length = nil, 0
	}
	isWhole := true
	for k := 1; k < len(line); k++ {
		offset := line[k].Sub(line[k-1])
		distance := math.Hypot(offset.X/spacing.X, offset.Y/spacing.Y)
		stepCount := 1 + int(distance)
		for step := min(k-1, 1); step <= stepCount; step++ {
			if p := line[k-1].Lerp(line[k], float64(step)/float64(stepCount)); r.contains(p) {
				endPart(false)
				isWhole = false
			} else {
				part = append(part, p)
				length += distance / float64(stepCount)
			}
		}
	}
	endPart(isWhole)
	return parts
}

func fadeColor(c Color) Color { return c.Mix(RGB(0xe4e4e4), 0.78) }

// paintIndifferentSet fades the policy where it is nearly arbitrary.
func (m *Map) paintIndifferentSet(img *image.RGBA) {
	m.visitRegionPixels(img, m.IndifferentSet, func(x, y int) {
		pixel := img.Pix[img.PixOffset(x, y):]
		setPixel(pixel, fadeColor(Color{pixel[0], pixel[1], pixel[2], 255}))
	})
}

func (m *Map) newIndifferentSetEntry() LegendEntry {
	return LegendEntry{Text: "faded: " + m.IndifferentSet.Name, DrawSymbol: func(d *Drawing, box Rect) {
		d.Fill(box.Corners(), fadeColor(m.Palette.At(0)))
		d.Fill(box.Crop(box.Width()/2, 0, 0, 0).Corners(), fadeColor(m.Palette.At(1)))
	}}
}
