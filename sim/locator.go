package sim

import "math"

// cubic is c[0] + c[1]s + c[2]s² + c[3]s³.
type cubic [4]float64

func (c *cubic) at(s float64) float64    { return c[0] + s*(c[1]+s*(c[2]+s*c[3])) }
func (c *cubic) slope(s float64) float64 { return c[1] + s*(2*c[2]+3*s*c[3]) }

// eventLocator finds where one trajectory terminates within a step. It holds the step's dense output:
// a cubic per axis in the fraction s of the step.
type eventLocator struct {
	model           *Model
	precision       Precision
	curve           [MaxAxes]cubic
	breakpoints     []float64 // the fractions on either side of where it meets a clamped bound or a seam
	ignoresEvents   bool      // the conditions of forced events are not located
	axis            int       // whose face terminated the trajectory
	evaluationsLeft int       // of the current bracketEntry

	point, lo, hi  [MaxAxes]float64
	stepLo, stepHi [MaxAxes]float64 // a box around the whole step
}

// loadStep makes e hold the dense output of trajectory k's step.
func (e *eventLocator) loadStep(axes []axisStep, k int) {
	for i := range axes {
		a := &axes[i]
		e.curve[i] = a.getCurve(k)
		e.stepLo[i], e.stepHi[i] = a.lo[k], a.hi[k]
	}
}

// getCurve returns the dense output of trajectory k's step along the axis.
func (a *axisStep) getCurve(k int) cubic {
	move, first, last := a.displacement[k], a.size[k]*a.k1[k], a.size[k]*a.k4[k]
	return cubic{a.x[k], first, 3*move - 2*first - last, first + last - 2*move}
}

// searchCurve returns the fraction of the curve at which a trajectory terminates and its status, or Active.
// It leaves the state at the event in e.point. clipped is what is already known about the barriers.
func (e *eventLocator) searchCurve(rk *rungeKutta, clipped clipResult) (fraction float64, status Status) {
	m := e.model
	fraction, face := 1.0, 0.0
	e.breakpoints = e.breakpoints[:0]
	for i := range rk.axes {
		a := &rk.axes[i]
		for side, beyond := range [2]bool{e.stepLo[i] <= a.limits.lo, e.stepHi[i] >= min(a.limits.hi, a.exitHi)} {
			if !beyond {
				continue
			}
			bound := [2]float64{a.limits.lo, a.limits.hi}[side]
			outward := float64(2*side - 1)
			if event := edgeEvents[m.States[i].Edges[side]].status; event != Active {
				if at, ok := e.findFaceCrossing(i, [2]float64{a.exitLo, a.exitHi}[side], outward, fraction); ok {
					fraction = at
					if c := &e.curve[i]; c[0] == bound && outward*c[1] > 0 { // the tolerance must not let it move along the face
						fraction = 0
					}
					status = event
					e.axis = i
					face = bound
				}
			} else if at, ok := e.findFaceCrossing(i, bound, outward, fraction); ok {
				e.breakpoints = append(e.breakpoints, at-e.tolerance(), at)
			}
		}
	}
	for r := range m.shapes {
		at, ok := clipped.entry, clipped.outcome == clipHit && clipped.region == r && clipped.entry <= fraction
		if clipped.outcome == clipUndecided || !m.isClipped[r] {
			at, ok = e.findEntry(r, fraction)
		}
		// An earlier shape wins unless this one is met clearly sooner. A forced event wins over an edge that it coincides with.
		if ok && (status < InRegion || at < fraction-2*e.tolerance()) {
			fraction, status = at, InRegion+Status(r)
		}
	}
	if status == Active {
		return fraction, status
	}
	e.interpolate(fraction)
	if status < InRegion {
		e.point[e.axis] = face
	}
	return fraction, status
}

// tolerance is the fraction of a step to which crossings are located.
func (e *eventLocator) tolerance() float64 { return 100 * e.precision.AbsoluteTolerance }

// interpolate sets e.point to the state at a fraction of the step, and returns it.
func (e *eventLocator) interpolate(fraction float64) []float64 {
	for i := range e.model.States {
		e.point[i] = e.model.States[i].Project(e.curve[i].at(fraction))
	}
	return e.point[:len(e.model.States)]
}

// findFaceCrossing finds the first fraction, up to limit, at which a coordinate goes beyond a face.
func (e *eventLocator) findFaceCrossing(axis int, face, outward, limit float64) (float64, bool) {
	c := &e.curve[axis]
	// The cubic is monotone between the roots of its slope.
	q := -(c[2] + math.Copysign(math.Sqrt(c[2]*c[2]-3*c[3]*c[1]), c[2]))
	first := q / (3 * c[3])
	second := c[1] / q
	if second < first {
		first, second = second, first
	}
	from := 0.0
	for _, to := range [3]float64{first, second, limit} {
		if !(to > from && to <= limit) {
			continue
		}
		if beyond := outward * (c.at(to) - face); beyond > 0 {
			return e.findRoot(func(s float64) float64 { return outward * (c.at(s) - face) }, bracket{from, to, outward * (c.at(from) - face), beyond}), true
		}
		from = to
	}
	return 0, false
}

// findEntry finds the first fraction, up to limit, at which shape r stops the path.
func (e *eventLocator) findEntry(r int, limit float64) (float64, bool) {
	if r >= len(e.model.Regions) {
		return e.findEventEntry(r, limit)
	}
	if !e.model.shapeBounds[r].intersects(e.stepLo[:], e.stepHi[:]) {
		return 0, false
	}
	return e.findShapeEntry(r, 0, limit)
}

// findShapeEntry finds the first of the fractions from up to limit at which the path is in shape r.
func (e *eventLocator) findShapeEntry(r int, from, limit float64) (float64, bool) {
	// The path has a kink at a clamped bound and a jump at a periodic seam, so its smooth parts are searched in turn.
	for {
		to := limit
		for _, breakpoint := range e.breakpoints {
			if breakpoint > from && breakpoint < to {
				to = breakpoint
			}
		}
		if at, ok := e.searchInterval(r, from, to); ok || to == limit {
			return at, ok
		}
		from = to
	}
}

const (
	// maxForks bounds the nested bisections of a step in which interval bounds exclude neither half. More are of little
	// use: a box around a path parallel to a slanted wall always intersects the wall. A wall across the path needs none.
	maxForks = 3
	// minInterval is the fraction of a step at which bisection stops.
	minInterval = 1e-12
)

func (e *eventLocator) evaluateLevelSet(r int, fraction float64) float64 {
	return e.model.shapes[r].LevelSet(e.interpolate(fraction))
}

// searchInterval returns the first of the fractions from a to b at which the path is in region r.
func (e *eventLocator) searchInterval(r int, a, b float64) (float64, bool) {
	getLevel := func(s float64) float64 { return e.evaluateLevelSet(r, s) }
	entry, isFound := b, false
	if fb := getLevel(b); fb >= 0 {
		entry = e.findRoot(getLevel, bracket{a, b, getLevel(a), fb})
		isFound = true
		if e.isConcave(r) {
			return entry, true
		}
		// That root need not be the first, if a thin part of the region lies before it.
		b = min(entry-2*e.tolerance(), entry-(entry-a)/16)
	}
	if b > a && e.mayIntersect(r, a, b) {
		if found, ok := e.bisectInterval(r, a, b, maxForks); ok {
			return e.findRoot(getLevel, found), true
		}
	}
	return entry, isFound
}

func (e *eventLocator) isConcave(r int) bool {
	shape, ok := e.model.shapes[r].(ThinShape)
	return !ok || shape.IsConcave()
}

// bisectInterval returns a bracket that ends in region r, within fractions that interval bounds do not exclude.
func (e *eventLocator) bisectInterval(r int, a, b float64, forks int) (bracket, bool) {
	for forks > 0 && b-a > minInterval {
		middle := a + 0.4871*(b-a) // off center, so that a path between mesh points does not split at a boundary
		if level := e.evaluateLevelSet(r, middle); level >= 0 {
			return bracket{a, middle, e.evaluateLevelSet(r, a), level}, true
		}
		switch inFirst, inSecond := e.mayIntersect(r, a, middle), e.mayIntersect(r, middle, b); {
		case inFirst && inSecond:
			forks--
			if found, ok := e.bisectInterval(r, a, middle, forks); ok {
				return found, true
			}
			a = middle
		case inFirst:
			b = middle
		case inSecond:
			a = middle
		default:
			return bracket{}, false
		}
	}
	e.evaluationsLeft = maxBracketEvaluations
	return e.bracketEntry(r, bracket{a, b, e.evaluateLevelSet(r, a), e.evaluateLevelSet(r, b)})
}

// mayIntersect reports whether interval bounds leave room for region r between the fractions a and b.
func (e *eventLocator) mayIntersect(r int, a, b float64) bool {
	m := e.model
	lo, hi := e.lo[:m.Dim()], e.hi[:m.Dim()]
	e.encloseCurve(a, b, lo, hi)
	return m.shapeBounds[r].intersects(lo, hi) && m.shapes[r].LevelSetRange(lo, hi).Hi >= 0
}

// encloseCurve writes a box around the path between the fractions a and b.
func (e *eventLocator) encloseCurve(a, b float64, boxLo, boxHi []float64) {
	for i := range e.model.States {
		c, state := &e.curve[i], &e.model.States[i]
		first, last := c.at(a), c.at(b)
		lo, hi := computeHull(first, first+(b-a)/3*c.slope(a), last-(b-a)/3*c.slope(b), last)
		boxLo[i], boxHi[i] = state.Project(lo), state.Project(hi)
		if state.IsPeriodic() && boxHi[i]-boxLo[i] < hi-lo-state.Range.Width()/2 { // across the seam
			boxLo[i], boxHi[i] = state.Range.Lo, state.Range.Hi
		}
	}
}

// computeHull returns the least and the greatest of a cubic's four control points.
func computeHull(a, b, c, d float64) (lo, hi float64) { return min(a, b, c, d), max(a, b, c, d) }

// bracketEntry searches an interval for a maximum of the level-set function that reaches 0, however narrow.
// For a convex region the function is concave, so each half stays below the secant through the other.
// An allowance covers curved paths and other shapes.
func (e *eventLocator) bracketEntry(r int, in bracket) (bracket, bool) {
	if in.fb >= 0 {
		return in, true
	}
	e.evaluationsLeft--
	if e.evaluationsLeft < 0 {
		return in, false
	}
	middle := (in.a + in.b) / 2
	fa := in.fa
	fm := e.evaluateLevelSet(r, middle)
	fb := in.fb
	allowance := 2*max(fa+fb-2*fm, 0) + max(math.Abs(fm-fa), math.Abs(fm-fb))/4
	if fm >= 0 || 2*fm-fb+allowance >= 0 {
		if found, ok := e.bracketEntry(r, bracket{in.a, middle, fa, fm}); ok {
			return found, true
		}
	}
	if 2*fm-fa+allowance >= 0 {
		return e.bracketEntry(r, bracket{middle, in.b, fm, fb})
	}
	return in, false
}

// maxBracketEvaluations bounds the evaluations of one bracketEntry, which takes about one per bisection.
const maxBracketEvaluations = 64

// bracket is a range of fractions, with a function's values at its ends.
type bracket struct{ a, b, fa, fb float64 }

// findRoot returns a fraction just past the point in a bracket where f, which ends at 0 or above, stops
// being negative. It is the Illinois method, with every fourth step a bisection in case f jumps.
func (e *eventLocator) findRoot(f func(float64) float64, in bracket) float64 {
	a := in.a
	b := in.b
	fa := in.fa
	fb := in.fb
	tolerance := e.tolerance()
	if fa >= 0 && f(min(a+tolerance, b)) >= 0 {
		return a
	}
	for side, steps := 0, 1; b-a > tolerance; steps++ {
		s := a + (b-a)*fa/(fa-fb)
		if steps%4 == 0 || !(s >= a && s <= b) {
			s = (a + b) / 2
		}
		s = min(max(s, a+0.4*tolerance), b-0.4*tolerance)
		if fs := f(s); fs >= 0 {
			b, fb = s, fs
			if side > 0 {
				fa /= 2
			}
			side = 1
		} else {
			a, fa = s, fs
			if side < 0 {
				fb /= 2
			}
			side = -1
		}
	}
	return b
}
