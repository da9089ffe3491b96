package sim

import (
	"math"
)

// barrierPart is a part of a region that many paths come near: any region but a goal that runs can go around.
type barrierPart struct {
	ShapePart
	region int
	bounds Box
}

// prepareBarriers lists the parts of the barriers whose shapes can clip paths.
func (m *Model) prepareBarriers() {
	m.isClipped = make([]bool, len(m.shapes))
	for r, region := range m.Regions {
		shape, ok := region.Shape.(ClippingShape)
		if !ok || m.regionBounds[r] == nil || region.Outcome == Goal && !m.IsSlab(m.regionBounds[r]) {
			continue
		}
		m.isClipped[r] = true
		parts := shape.Parts()
		for _, part := range parts {
			bounds := m.regionBounds[r]
			if len(parts) > 1 {
				bounds = m.computeBoundingBox(part)
			}
			if bounds != nil {
				m.barrierParts = append(m.barrierParts, barrierPart{part, r, bounds})
			}
		}
	}
}

// clipOutcome is what clipping has established about a path and the barriers.
type clipOutcome uint8

const (
	clipUndecided clipOutcome = iota // the path must be searched by itself
	clipMiss
	clipHit
)

// clipResult is a path's outcome, and for a hit the region and the fraction at which it enters.
type clipResult struct {
	outcome clipOutcome
	region  int
	entry   float64
}

// pathRange is a range of fractions of one path of a batch.
type pathRange struct {
	path, splitCount int
	from, to         float64
}

const (
	// maxClipSplits bounds the nested bisections of a range that clipping does not halve, as where the path grazes a part.
	maxClipSplits = 3
	// clipPadding widens a clipped range, as a fraction of the path, so that rounding cannot remove a crossing from it.
	clipPadding = 1e-7
	// chordRounding is the rounding error allowed for in a coordinate, relative to the largest.
	chordRounding = 1e-14
)

// pathClipper tests a batch of cubic paths against the barriers. Bounds of second order, evaluated for the whole batch,
// exclude most paths and narrow the others to the part that can meet a barrier, where one point usually confirms the hit.
// A path's result does not depend on the rest of the batch.
type pathClipper struct {
	locator *eventLocator
	results []clipResult // per path

	axes             []axisStep // the paths
	hullLo, hullHi   []float64  // a box around all of them
	chords, excluded Batch      // the inputs and results of [ShapePart.Clip]
	gaps             []float64
	ranges           []pathRange // those that are not yet decided for the current part
	current          []pathRange // those that are being clipped
}

// hitHandler receives a range of the path that the locator holds, and a bracket within it that ends inside a part.
// It returns the fraction up to which the range must still be searched.
type hitHandler func(part *barrierPart, r pathRange, inside, level float64) (limit float64)

func newPathClipper(e *eventLocator, n int) *pathClipper {
	d := e.model.Dim()
	return &pathClipper{
		locator: e, results: make([]clipResult, n), hullLo: make([]float64, d), hullHi: make([]float64, d),
		chords: newColumns(3*d, n), excluded: newColumns(2, n), gaps: newColumns(1, n)[0], ranges: make([]pathRange, 0, n), current: make([]pathRange, 0, n),
	}
}

// loadPaths starts on a batch of at least one path, with every result a miss.
func (c *pathClipper) loadPaths(axes []axisStep) {
	c.axes = axes
	c.results = c.results[:len(axes[0].lo)]
	for k := range c.results {
		c.results[k].outcome = clipMiss
	}
	for i := range axes {
		lo, hi := math.Inf(1), math.Inf(-1)
		for k, pathLo := range axes[i].lo { // comparisons skip the NaN of a failed step
			if pathLo < lo {
				lo = pathLo
			}
			if pathHi := axes[i].hi[k]; pathHi > hi {
				hi = pathHi
			}
		}
		c.hullLo[i], c.hullHi[i] = lo, hi
	}
}

// selectPaths sets c.ranges to the fractions from up to limit of the paths of nonzero size that come near a part.
func (c *pathClipper) selectPaths(part *barrierPart, from, limit float64) {
	c.ranges = c.ranges[:0]
	if !part.bounds.intersects(c.hullLo, c.hullHi) {
		return
	}
	gaps := c.gaps[:len(c.results)]
	clear(gaps)
	for i, side := range part.bounds {
		if side.Lo > c.hullLo[i] || side.Hi < c.hullHi[i] {
			measureSeparation(gaps, c.axes[i].lo, c.axes[i].hi, side.Lo, side.Hi)
		}
	}
	for k, size := range c.axes[0].size {
		if gaps[k] == 0 && size != 0 {
			c.ranges = append(c.ranges, pathRange{k, 0, from, limit})
		}
	}
}

// searchRanges clips c.ranges repeatedly by a part, until each is empty or its path undecided.
func (c *pathClipper) searchRanges(part *barrierPart, handleHit hitHandler) {
	for len(c.ranges) > 0 {
		first := max(len(c.ranges)-cap(c.current), 0)
		c.current, c.ranges = append(c.current[:0], c.ranges[first:]...), c.ranges[:first]
		c.writeChords()
		part.Clip(c.chords, c.excluded)
		heads, tails := c.excluded[0], c.excluded[1]
		for j, r := range c.current {
			if !(heads[j]+tails[j] > 1+clipPadding) && c.results[r.path].outcome != clipUndecided {
				c.narrowRange(part, r, heads[j], tails[j], handleHit)
			}
		}
	}
}

// narrowRange removes the excluded fractions from the ends of a range, tests its middle, and queues what remains.
func (c *pathClipper) narrowRange(part *barrierPart, r pathRange, head, tail float64, handleHit hitHandler) {
	length := r.to - r.from
	if !math.IsNaN(head + tail) {
		r.from, r.to = max(r.from, r.from+head*length-clipPadding), min(r.to, r.to-tail*length+clipPadding)
	}
	c.locator.loadStep(c.axes, r.path)
	middle := (r.from + r.to) / 2
	if level := part.LevelSet(c.locator.interpolate(middle)); level >= 0 {
		r.to = handleHit(part, r, middle, level)
	}
	switch {
	case r.to <= r.from:
	case r.to-r.from < length/2:
		c.ranges = append(c.ranges, r)
	case r.splitCount == maxClipSplits || r.to-r.from < 4*clipPadding:
		c.results[r.path].outcome = clipUndecided
	default:
		middle = (r.from + r.to) / 2
		c.ranges = append(c.ranges, pathRange{r.path, r.splitCount + 1, r.from, middle}, pathRange{r.path, r.splitCount + 1, middle, r.to})
	}
}

// writeChords sets c.chords to the ends of each current range, and to bounds on the path's distance from the line between them.
func (c *pathClipper) writeChords() {
	d, n := len(c.axes), len(c.current)
	c.chords.Resize(n)
	c.excluded.Resize(n)
	for i := range c.axes {
		a := &c.axes[i]
		starts, ends, deviations := c.chords[i][:n], c.chords[d+i][:n], c.chords[2*d+i][:n]
		rounding := chordRounding * max(-a.limits.lo, a.limits.hi)
		for j, r := range c.current {
			curve := a.getCurve(r.path)
			start, end := curve.at(r.from), curve.at(r.to)
			// An eighth of the squared length, times the largest second derivative.
			length := r.to - r.from
			deviation := length * length / 4 * (math.Abs(curve[2]+1.5*curve[3]*(r.from+r.to)) + 1.5*length*math.Abs(curve[3]))
			if lo, hi := a.limits.lo+deviation, a.limits.hi-deviation; start < lo || end < lo || start > hi || end > hi {
				start, end, deviation = a.limits.projectChord(start, end, deviation)
			}
			starts[j], ends[j], deviations[j] = start, end, deviation+rounding
		}
	}
}

// projectChord returns the chord of a path that may go beyond the limits, once that is clamped or wrapped.
func (f *axisLimits) projectChord(start, end, deviation float64) (float64, float64, float64) {
	first, last := f.apply(start), f.apply(end)
	if f.period > 0 {
		if shift := first - start; min(first, end+shift)-deviation < f.lo || max(first, end+shift)+deviation > f.hi {
			deviation = f.period
		}
		return first, last, deviation
	}
	for _, bound := range [2]float64{f.lo, f.hi} {
		if product := (start - bound) * (end - bound); product < 0 { // a kink
			deviation -= product / math.Abs(end-start)
		}
	}
	return first, last, deviation
}

// clipSteps finds the results of the steps that rk holds, and makes the clearance negative unless that is a miss.
func (c *pathClipper) clipSteps(rk *rungeKutta) {
	c.loadPaths(rk.axes)
	parts := c.locator.model.barrierParts
	for p := range parts {
		c.selectPaths(&parts[p], 0, 1)
		c.searchRanges(&parts[p], c.locateEntry)
	}
	for k := range c.results {
		if c.results[k].outcome != clipMiss {
			rk.clearance[k] = -1
		}
	}
}

// locateEntry is a [hitHandler] that records the first entry, with the precedence of [eventLocator.searchCurve].
func (c *pathClipper) locateEntry(part *barrierPart, r pathRange, inside, level float64) float64 {
	e := c.locator
	entry := inside
	if inside-r.from > e.tolerance() {
		getLevel := func(s float64) float64 { return part.LevelSet(e.interpolate(s)) }
		entry = e.findRoot(getLevel, bracket{r.from, inside, getLevel(r.from), level})
	}
	if known := &c.results[r.path]; known.outcome == clipMiss || entry < known.entry && (known.region == part.region || entry < known.entry-2*e.tolerance()) {
		*known = clipResult{outcome: clipHit, region: part.region, entry: entry}
	}
	return entry - 2*e.tolerance()
}
