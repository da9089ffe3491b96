package formula

import (
	"math"
	"slices"
)

const (
	// cellLevels is the number of bisections of each side of a domain that give its cells, the scale of "narrow".
	cellLevels = 5
	cellCount  = 1 << cellLevels
	// maxScannedBoxes bounds the boxes of one scan. It covers a surface in three dimensions.
	maxScannedBoxes = 20_000
)

// profile locates the steep cells of one formula by interval bounds, and measures the peaks in them.
type profile struct {
	Feature
	finder     *featureFinder
	function   *Function
	variables  []int // the inputs that the formula depends on
	axes       []int // those along which it can be narrow
	signs      []float64
	maximizers [2]*Maximizer // of the formula times each sign
	extremes   interval      // of the values that it attains
	minWidth   float64       // as a fraction of the domain; anything narrower is a singularity

	boxCount, peakCount int
	probe               []float64
}

// newProfile returns nil for a formula that cannot be narrow, or beyond the limits of the analysis.
func (f *featureFinder) newProfile(id Node) *profile {
	d := f.domain
	p := &profile{finder: f, signs: []float64{1, -1}, minWidth: 1e-10, probe: slices.Clone(d.Lo)}
	for input := range d.Lo {
		if f.inputMasks[id]>>input&1 != 0 && d.Lo[input] < d.Hi[input] {
			p.variables = append(p.variables, input)
			if input < len(d.Periodic) && f.discreteMask>>input&1 == 0 {
				p.axes = append(p.axes, input)
			}
		}
	}
	if p.axes == nil || len(p.variables) > MaxVariables || f.operationCount > maxFeatureOperations {
		return nil
	}
	f.operationCount += 20 * len(f.nodes) // compiling
	p.Feature = Feature{Node: id, Widths: f.newWidths()}
	p.function = f.CompileFunction(id)
	var extremes [2]float64
	for k, sign := range p.signs {
		p.maximizers[k] = f.CompileMaximization(Maximization{Objective: f.Scale(id, sign), Margin: f.Const(1), Variables: p.variables, Resolution: 1e-12})()
		_, extremes[k] = p.findPeak(k, d.Lo, d.Hi)
	}
	p.extremes = interval{lo: -extremes[1], hi: extremes[0]}
	p.Height = p.extremes.hi - p.extremes.lo
	for _, m := range p.maximizers {
		m.Tolerance = p.Height / 8
	}
	return p
}

// findPeak maximizes the formula times its k-th sign over a box.
func (p *profile) findPeak(k int, lo, hi []float64) (point []float64, value float64) {
	var variableLo, variableHi vector
	point = make([]float64, len(lo))
	for i := range point {
		point[i] = lo[i] + (hi[i]-lo[i])/2
	}
	for i, input := range p.variables {
		variableLo[i] = lo[input]
		variableHi[i] = hi[input]
	}
	m := p.maximizers[k]
	value = m.Maximize(point, variableLo[:len(p.variables)], variableHi[:len(p.variables)], -inf)
	p.finder.operationCount += m.boxCount * len(m.frame.varying)
	return point, value
}

func (p *profile) getCellSize(input int) float64 {
	return (p.finder.domain.Hi[input] - p.finder.domain.Lo[input]) / cellCount
}

// scanDomain sets the feature's bounds and widths, and reports whether any cell is steep.
func (p *profile) scanDomain() bool {
	d := p.finder.domain
	p.scanBox(slices.Clone(d.Lo), slices.Clone(d.Hi), 0)
	if p.Lo != nil && p.boxCount > maxScannedBoxes {
		p.Lo, p.Hi = d.Lo, d.Hi
	}
	return p.Lo != nil
}

// scanBox bisects a box along each variable in turn, while the formula may change by half its height there.
func (p *profile) scanBox(lo, hi []float64, depth int) {
	p.boxCount++
	p.finder.operationCount += p.function.OperationCount()
	if lower, upper := p.function.Bounds(lo, hi); !(upper-lower >= p.Height/2) || p.boxCount > maxScannedBoxes {
		return
	}
	if depth == cellLevels*len(p.variables) {
		p.examineCell(lo, hi)
		return
	}
	input := p.variables[depth%len(p.variables)]
	for _, side := range [2][]float64{hi, lo} {
		end := side[input]
		side[input] = lo[input] + (hi[input]-lo[input])/2
		p.scanBox(lo, hi, depth+1)
		side[input] = end
	}
}

func (p *profile) examineCell(lo, hi []float64) {
	if p.Lo == nil {
		p.Lo, p.Hi = slices.Clone(lo), slices.Clone(hi)
	}
	for i := range lo {
		p.Lo[i] = min(p.Lo[i], lo[i]-p.getCellSize(i))
		p.Hi[i] = max(p.Hi[i], hi[i]+p.getCellSize(i))
	}
	for k, sign := range p.signs {
		if p.finder.operationCount > maxFeatureOperations {
			return
		}
		point, value := p.findPeak(k, lo, hi)
		// isWithin returns the test that the formula is within a fraction of its height of the peak.
		isWithin := func(fraction float64) func(x []float64) bool {
			return func(x []float64) bool { return !(sign*p.evaluateProjected(x) <= value-fraction*p.Height) }
		}
		if isExcluded := p.finder.domain.IsExcluded; value == -inf || p.isNearPlateau(point, isWithin(0.5)) || isExcluded != nil && isExcluded(point) {
			continue
		}
		// The cells along a ridge repeat each other, so most of them need not be measured.
		p.peakCount++
		if p.peakCount <= 64 || p.peakCount%16 == 0 {
			p.measureWidths(point, isWithin)
		}
	}
}

// evaluateProjected evaluates the formula at the point of the domain that x wraps or clamps to.
func (p *profile) evaluateProjected(x []float64) float64 {
	d := p.finder.domain
	copy(p.probe, x)
	for _, i := range p.axes {
		if d.Periodic[i] {
			p.probe[i] = d.Lo[i] + mod(x[i]-d.Lo[i], d.Hi[i]-d.Lo[i])
		}
		p.probe[i] = min(max(p.probe[i], d.Lo[i]), d.Hi[i])
	}
	p.finder.operationCount += p.function.OperationCount()
	return p.function.At(p.probe)
}

// isNearPlateau reports whether a cross as wide as a cell fits where the formula is high, at a point or a cell away
// from it. That is a morphological opening, which tells a narrow peak from the rim of a wide one.
func (p *profile) isNearPlateau(point []float64, isHigh func(x []float64) bool) bool {
	x := slices.Clone(point)
	for offsets := range int(math.Pow(3, float64(len(p.axes)))) {
		for _, i := range p.axes {
			x[i] = point[i] + float64((offsets+1)%3-1)*p.getCellSize(i)
			offsets /= 3
		}
		fits := isHigh(x)
		for arm := 0; fits && arm < 2*len(p.axes); arm++ {
			i := p.axes[arm/2]
			center := x[i]
			x[i] += (float64(arm%2) - 0.5) * p.getCellSize(i)
			fits = isHigh(x)
			x[i] = center
		}
		if fits {
			return true
		}
	}
	return false
}

// measureWidths lowers the feature's widths to the chords through the middle of a peak, if one is shorter than a cell.
// It overwrites point.
func (p *profile) measureWidths(point []float64, isWithin func(fraction float64) func(x []float64) bool) {
	isHigh := isWithin(0.5)
	widths := p.finder.newWidths()
	for range 2 { // the first pass finds the middle
		for _, i := range p.axes {
			size := p.getCellSize(i)
			below, above := findEdge(point, i, -4*size, isHigh), findEdge(point, i, 4*size, isHigh)
			widths[i] = above - below
			if widths[i] < p.minWidth*cellCount*size {
				return
			}
			if widths[i] < inf {
				point[i] += (above + below) / 2
			}
		}
	}
	if !slices.ContainsFunc(p.axes, func(i int) bool { return widths[i] < p.getCellSize(i) }) {
		return
	}
	p.Peak = point
	for _, i := range p.axes {
		p.Widths[i] = min(p.Widths[i], widths[i])
		for _, maxOffset := range [2]float64{-4 * p.getCellSize(i), 4 * p.getCellSize(i)} {
			flank := findEdge(point, i, maxOffset, isWithin(0.5)) - findEdge(point, i, maxOffset, isWithin(0.15))
			p.IsJump = p.IsJump || math.Abs(flank) < widths[i]/10
		}
	}
}

// findEdge returns the offset along an axis at which the formula first stops being high, or an infinity if that is beyond maxOffset.
func findEdge(point []float64, axis int, maxOffset float64, isHigh func(x []float64) bool) float64 {
	origin := point[axis]
	defer func() { point[axis] = origin }()
	isHighAt := func(offset float64) bool {
		point[axis] = origin + offset
		return isHigh(point)
	}
	inner, outer := 0.0, maxOffset*0x1p-36
	for isHighAt(outer) {
		if outer == maxOffset {
			return maxOffset * inf
		}
		inner = outer
		outer *= 2
	}
	for range 6 {
		if middle := (inner + outer) / 2; isHighAt(middle) {
			inner = middle
		} else {
			outer = middle
		}
	}
	return inner
}
