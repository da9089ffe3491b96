package formula

import (
	"math"
	"slices"
)

// MaxVariables is the largest number of inputs that a [Maximizer] varies.
const MaxVariables = 8

// The roots of a maximizer's program. The gradient follows them, and then the Hessian's lower triangle, row by row.
const (
	marginRoot = iota
	objectiveRoot
	gradientRoot
)

// Maximization is the problem of maximizing a formula over some of its inputs, where a margin is at least 0.
type Maximization struct {
	Objective, Margin Node
	Variables         []int // the indices of the inputs that vary
	// HasConvexDomain says that the set where the margin is at least 0 is convex, so that it has no small components.
	HasConvexDomain bool
	// Resolution is the fraction of a variable's range below which a box around the best point is not searched.
	Resolution float64
}

// listMaximizationRoots returns the roots of a maximizer's program.
func (g *Graph) listMaximizationRoots(problem Maximization) []Node {
	roots := []Node{problem.Margin, problem.Objective}
	for _, variable := range problem.Variables {
		roots = append(roots, g.Differentiate(g.Input(variable), problem.Objective)[0])
	}
	for i, variable := range problem.Variables {
		roots = append(roots, g.Differentiate(g.Input(variable), roots[gradientRoot:][:i+1]...)...)
	}
	return roots
}

// CompileMaximization returns a constructor of maximizers, which is safe to call concurrently.
func (g *Graph) CompileMaximization(problem Maximization) func() *Maximizer {
	marginMask := g.InputMask(problem.Margin)
	program := g.compileStaged(problem.Variables, g.listMaximizationRoots(problem)...)
	return func() *Maximizer {
		return &Maximizer{problem: problem, marginMask: marginMask, frame: program.newFrame()}
	}
}

// Maximizer finds global maxima by interval branch and bound, best bound first. A box is bounded by interval
// arithmetic and by Taylor's theorem, and shrinks to a face along the variables in which the objective is monotone.
// It is not safe to use concurrently.
type Maximizer struct {
	// Tolerance is the amount by which the result may fall short of the maximum.
	Tolerance float64

	problem    Maximization
	marginMask uint64
	frame      stagedFrame
	queue      []searchBox // by increasing bound

	domain    searchBox
	boxCount  int // of the last search
	best      vector
	bestValue float64
	slopes    [MaxVariables]interval // of the current box
}

type vector = [MaxVariables]float64

type searchBox struct {
	lo, hi vector
	bound  float64
}

// maxBoxesPerVariable bounds the work of one search. An isolated maximum takes about two boxes per halving of a side.
const maxBoxesPerVariable = 150

// Maximize searches the box from lo to hi, which have an entry per variable, for a value above threshold, and returns
// the best one, or else threshold. The variables' entries of inputs hold a guess, and receive the best point.
func (m *Maximizer) Maximize(inputs, lo, hi []float64, threshold float64) float64 {
	m.frame.bindInputs(inputs)
	m.domain = searchBox{bound: math.Inf(1)}
	copy(m.domain.lo[:], lo)
	copy(m.domain.hi[:], hi)
	for i, variable := range m.problem.Variables {
		m.best[i] = inputs[variable]
	}
	m.bestValue = threshold
	m.tryPoint(m.best, objectiveRoot)
	m.queue = append(m.queue[:0], m.domain)
	for m.boxCount = 0; len(m.queue) > 0 && m.boxCount < maxBoxesPerVariable*len(lo); m.boxCount++ {
		box := m.queue[len(m.queue)-1]
		m.queue = m.queue[:len(m.queue)-1]
		if !m.mayImprove(box.bound) {
			break
		}
		m.searchBox(&box)
	}
	for i, variable := range m.problem.Variables {
		inputs[variable] = m.best[i]
	}
	return m.bestValue
}

// mayImprove reports whether a bound exceeds the best value by more than the tolerance and rounding.
func (m *Maximizer) mayImprove(bound float64) bool {
	return bound > m.bestValue+m.Tolerance && bound-m.bestValue >= 1e-13*math.Abs(m.bestValue)
}

// tryPoint evaluates the roots up to lastRoot at a point, and keeps it if it is the best so far.
func (m *Maximizer) tryPoint(point vector, lastRoot int) {
	m.frame.evaluatePoint(point[:], lastRoot)
	if value := m.frame.getValue(objectiveRoot); value > m.bestValue && m.frame.getValue(marginRoot) >= 0 {
		m.best = point
		m.bestValue = value
	}
}

// searchBox tries a box's most promising points, and queues its halves unless it can hold no better one.
func (m *Maximizer) searchBox(box *searchBox) {
	n := len(m.problem.Variables)
	m.frame.setBox(box.lo[:], box.hi[:])
	margin, _ := m.frame.encloseRoot(marginRoot)
	if margin.hi < 0 {
		return
	}
	values, isContinuous := m.frame.encloseRoot(objectiveRoot)
	box.bound = min(box.bound, values.hi)
	if !m.mayImprove(box.bound) {
		return
	}
	isSmooth := isContinuous
	for i := range n {
		slope, isSlopeContinuous := m.frame.encloseRoot(gradientRoot + i)
		m.slopes[i] = slope
		isSmooth = isSmooth && isSlopeContinuous
	}
	if isContinuous && margin.lo >= 0 && m.shrinkToFaces(box) {
		m.searchBox(box)
		return
	}
	center, holdsBest := m.chooseCenter(box)
	m.tryPoint(center, gradientRoot+n-1)
	if margin.lo < 0 && isSmooth && m.isResolvedBoundary(box) {
		return
	}
	if isSmooth && m.applyTaylorBound(box, center) || !m.mayImprove(box.bound) {
		return
	}
	minFraction := 1e-14
	if holdsBest {
		minFraction = m.problem.Resolution
	}
	if axis := m.chooseAxis(box, isContinuous, margin.lo < 0, minFraction); axis >= 0 {
		m.queueHalves(box, axis)
	}
}

// shrinkToFaces moves a box onto the faces towards which the objective is monotone, and reports whether it changed.
func (m *Maximizer) shrinkToFaces(box *searchBox) (isChanged bool) {
	for i, slope := range m.slopes[:len(m.problem.Variables)] {
		switch {
		case box.lo[i] == box.hi[i], slope.mayBeNaN:
		case slope.lo >= 0:
			box.lo[i] = box.hi[i]
			isChanged = true
		case slope.hi <= 0:
			box.hi[i] = box.lo[i]
			isChanged = true
		}
	}
	return isChanged
}

// chooseCenter returns the best point if the box holds it, and otherwise the box's middle.
func (m *Maximizer) chooseCenter(box *searchBox) (center vector, holdsBest bool) {
	holdsBest = m.bestValue > -inf
	for i := range m.problem.Variables {
		center[i] = box.lo[i] + (box.hi[i]-box.lo[i])/2
		holdsBest = holdsBest && box.lo[i] <= m.best[i] && m.best[i] <= box.hi[i]
	}
	if holdsBest {
		return m.best, true
	}
	return center, false
}

// getFraction returns a box's width along an axis, relative to the domain's.
func (m *Maximizer) getFraction(box *searchBox, axis int) float64 {
	return (box.hi[axis] - box.lo[axis]) / (m.domain.hi[axis] - m.domain.lo[axis])
}

// isResolvedBoundary reports whether a box on the boundary of a convex domain is small, with an objective that is
// nearly affine. The bounds ignore the margin, so they would never exclude it.
func (m *Maximizer) isResolvedBoundary(box *searchBox) bool {
	n := len(m.problem.Variables)
	maxFraction := math.Pow(1.0/256, 1/float64(n))
	var change, uncertainty float64
	for i, slope := range m.slopes[:n] {
		if m.getFraction(box, i) > maxFraction {
			return false
		}
		change += math.Abs(m.frame.getValue(gradientRoot+i)) * (box.hi[i] - box.lo[i])
		uncertainty += (slope.hi - slope.lo) * (box.hi[i] - box.lo[i])
	}
	return m.problem.HasConvexDomain && uncertainty <= change
}

// applyTaylorBound lowers a box's bound to the maximum of
//
//	f(c) + Σᵢ (gᵢ δᵢ + ½ Mᵢ δᵢ²),  Mᵢ = max Hᵢᵢ + Σⱼ max |Hᵢⱼ| wⱼ/wᵢ,
//
// where g is the gradient at the center c, which was evaluated last, H the Hessian over the box, and w the box's widths.
// It tries the point of that maximum, and reports whether it is the center, to within the resolution.
func (m *Maximizer) applyTaylorBound(box *searchBox, center vector) (isCenterOptimal bool) {
	n := len(m.problem.Variables)
	var curvatures vector
	root := gradientRoot + n
	for i := range n {
		for j := range i + 1 {
			entry, _ := m.frame.encloseRoot(root)
			root++
			if ratio := (box.hi[j] - box.lo[j]) / (box.hi[i] - box.lo[i]); i == j {
				curvatures[i] += entry.hi
			} else if ratio > 0 && ratio < inf {
				curvatures[i] += max(entry.hi, -entry.lo) * ratio
				curvatures[j] += max(entry.hi, -entry.lo) / ratio
			}
		}
	}
	bound := m.frame.getValue(objectiveRoot)
	point := center
	isCenterOptimal = true
	for i, curvature := range curvatures[:n] {
		slope := m.frame.getValue(gradientRoot + i)
		computeIncrease := func(x float64) float64 { return (x - center[i]) * (slope + curvature*(x-center[i])/2) }
		switch {
		case box.lo[i] == box.hi[i]:
			continue
		case curvature < 0:
			point[i] = min(max(center[i]-slope/curvature, box.lo[i]), box.hi[i])
		case computeIncrease(box.hi[i]) > computeIncrease(box.lo[i]):
			point[i] = box.hi[i]
		default:
			point[i] = box.lo[i]
		}
		bound += computeIncrease(point[i])
		isCenterOptimal = isCenterOptimal && math.Abs(point[i]-center[i]) <= 1e-4*(box.hi[i]-box.lo[i])
	}
	if !(math.Abs(bound) < inf) {
		return false
	}
	box.bound = min(box.bound, bound)
	if m.mayImprove(box.bound) {
		m.tryPoint(point, objectiveRoot)
	}
	return isCenterOptimal && slices.Max(curvatures[:n]) <= 0
}

// chooseAxis returns the axis along which a box's bound is least certain, or at a jump the relatively widest.
// It is −1 if no side exceeds minFraction of the domain's.
func (m *Maximizer) chooseAxis(box *searchBox, isContinuous, isOnBoundary bool, minFraction float64) int {
	axis := -1
	var largest [2]float64
	for i, slope := range m.slopes[:len(m.problem.Variables)] {
		key := [2]float64{0, m.getFraction(box, i)}
		switch {
		case !isContinuous:
		case !isOnBoundary:
			key[0] = (slope.hi - slope.lo) * (box.hi[i] - box.lo[i])
		case m.marginMask>>m.problem.Variables[i]&1 != 0:
			key[0] = key[1]
		default: // the bound is of second order along this axis, and of first order across the boundary
			key[0] = key[1] * key[1]
		}
		if key[1] > minFraction && (axis < 0 || slices.Compare(key[:], largest[:]) > 0) {
			axis = i
			largest = key
		}
	}
	return axis
}

// queueHalves queues the halves of a box ahead of those with the same bound, so that a plateau is searched depth first.
func (m *Maximizer) queueHalves(box *searchBox, axis int) {
	lower, upper := *box, *box
	// Off center, or a set with round bounds would touch boxes at every depth without entering them.
	lower.hi[axis] = box.lo[axis] + (box.hi[axis]-box.lo[axis])*0.4871
	upper.lo[axis] = lower.hi[axis]
	index := len(m.queue)
	for index > 0 && m.queue[index-1].bound > box.bound {
		index--
	}
	m.queue = slices.Insert(m.queue, index, lower, upper)
}
