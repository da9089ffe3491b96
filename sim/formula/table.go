package formula

import (
	"errors"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/interp"

	"bellmesh/internal/vec"
)

// Interpolation says how a [Table] continues between its points.
type Interpolation string

// The interpolations, which are also their keywords in a file.
const (
	Linear Interpolation = "linear"
	Step   Interpolation = "step"   // each y holds from its x up to the next
	Spline Interpolation = "spline" // the natural cubic spline
)

// TableScope is an optional interface of a [Scope] that has tables. They shadow the built-in functions.
type TableScope interface {
	// LookupTable returns the table of a name, or nil. It may parse into the same graph.
	LookupTable(name string) *Table
	// TableNames lists the tables.
	TableNames() []string
}

// Table is a piecewise cubic function of one argument, which is constant beyond its first and last breakpoints.
// It is immutable and safe to use concurrently.
type Table struct {
	breakpoints []float64 // in increasing order
	pieces      []piece   // piece k holds from breakpoint k−1 up to, but not at, breakpoint k
	density     float64   // the mean number of pieces per unit of the argument
	jumps       []float64 // the breakpoints at which the value is discontinuous
	// stops are the breakpoints that an integrator should not step across: the jumps, or all those of a rough series.
	stops []float64
	// rangeTree is a segment tree of the pieces' ranges: entry k joins 2k and 2k+1, and the leaves start at len(pieces).
	rangeTree     []valueRange
	operation     operation
	getDerivative func() *Table
}

// NewTable returns the function through one or more finite points, whose x must increase.
func NewTable(x, y []float64, interpolation Interpolation) (*Table, error) {
	var spline interp.NaturalCubic
	isCubic := interpolation == Spline && len(x) > 2
	if isCubic {
		if err := spline.Fit(x, y); err != nil {
			return nil, err
		}
	}
	pieces := append(make([]piece, 0, len(x)+1), newConstantPiece(y[0]))
	for k := range len(x) - 1 {
		width := x[k+1] - x[k]
		slope := (y[k+1] - y[k]) / width
		p := piece{x[k], [4]float64{y[k], slope}, valueRange{min(y[k], y[k+1]), max(y[k], y[k+1])}}
		switch {
		case interpolation == Step:
			p = newConstantPiece(y[k])
		case isCubic: // the Hermite form
			first, last := spline.PredictDerivative(x[k]), spline.PredictDerivative(x[k+1])
			p = newPiece(x[k], x[k+1], [4]float64{y[k], first, (3*slope - 2*first - last) / width, (first + last - 2*slope) / width / width})
		}
		if slices.ContainsFunc(p.coefficients[:], vec.IsNonFinite) || vec.IsNonFinite(width) {
			return nil, errors.New("a slope or a distance between its points overflows")
		}
		pieces = append(pieces, p)
	}
	t := newTable(x, append(pieces, newConstantPiece(y[len(y)-1])))
	if t.stops = t.jumps; interpolation != Step && isRough(x, y) {
		t.stops = x
	}
	return t, nil
}

// isRough reports whether points are not samples of a smooth curve: over a quarter of them lie farther than a
// hundredth of their range from the chord of their neighbors.
func isRough(x, y []float64) bool {
	tolerance, cornerCount := (slices.Max(y)-slices.Min(y))/100, 0
	for k := 1; k+1 < len(x); k++ {
		if chord := y[k-1] + (y[k+1]-y[k-1])*(x[k]-x[k-1])/(x[k+1]-x[k-1]); math.Abs(y[k]-chord) > tolerance {
			cornerCount++
		}
	}
	return 4*cornerCount > len(x)
}

func newTable(breakpoints []float64, pieces []piece) *Table {
	n := len(pieces)
	t := &Table{breakpoints: breakpoints, pieces: pieces, rangeTree: make([]valueRange, 2*n)}
	t.density = float64(n-2) / (breakpoints[n-2] - breakpoints[0])
	for k, p := range pieces {
		t.rangeTree[n+k] = p.valueRange
	}
	for k := n - 1; k > 0; k-- {
		t.rangeTree[k] = t.rangeTree[2*k].join(t.rangeTree[2*k+1])
	}
	for k, x := range breakpoints {
		if math.Abs(t.measureJump(k)) > 1e-12*pieces[k].join(pieces[k+1].valueRange).getMagnitude() { // beyond rounding
			t.jumps = append(t.jumps, x)
		}
	}
	t.operation = operation{
		arity: 1, traits: ops[opTable].traits, Op: vec.Lift(func(a, _, _ float64) float64 { return t.Evaluate(a) }),
		bounds: func(a, _, _ interval) interval { return t.enclose(a.lo, a.hi) },
	}
	t.getDerivative = sync.OnceValue(t.differentiate)
	return t
}

// measureJump returns the change of the value across breakpoint k.
func (t *Table) measureJump(k int) float64 {
	return t.pieces[k+1].evaluate(t.breakpoints[k]) - t.pieces[k].evaluate(t.breakpoints[k])
}

// findPiece returns the index of the piece that holds x: at once if the points are evenly spaced, and else by bisection.
func (t *Table) findPiece(x float64) int {
	b := t.breakpoints
	if position := (x - b[0]) * t.density; position >= 0 && position < float64(len(b)-1) {
		if k := int(position); b[k] <= x && x < b[k+1] {
			return k + 1
		}
	}
	return countAtMost(b, x)
}

// countAtMost returns the number of distinct sorted values that are at most x.
func countAtMost(sorted []float64, x float64) int {
	index, isFound := slices.BinarySearch(sorted, x)
	if isFound {
		index++
	}
	return index
}

// Evaluate returns the table's value at x.
func (t *Table) Evaluate(x float64) float64 {
	if math.IsNaN(x) {
		return x
	}
	return t.pieces[t.findPiece(x)].evaluate(x)
}

// enclose bounds the values from lo to hi.
func (t *Table) enclose(lo, hi float64) interval {
	first, last := t.findPiece(lo), t.findPiece(hi)
	if first == last {
		return t.pieces[first].enclose(lo, hi).toInterval()
	}
	r := t.pieces[first].enclose(lo, t.breakpoints[first]).join(t.pieces[last].enclose(t.breakpoints[last-1], hi))
	for from, to := len(t.pieces)+first+1, len(t.pieces)+last; from < to; from, to = (from+1)/2, to/2 {
		r = r.join(t.rangeTree[from]).join(t.rangeTree[to-1])
	}
	return r.toInterval()
}

// hasJump reports whether the table is discontinuous within an interval.
func (t *Table) hasJump(a interval) bool { return a.crossesAny(t.jumps) }

// crossesAny reports whether the interval has points on both sides of one of the sorted breakpoints.
func (s interval) crossesAny(breakpoints []float64) bool {
	return countAtMost(breakpoints, s.hi) > countAtMost(breakpoints, s.lo)
}

// differentiate returns the table of the slope. At a breakpoint that is the slope to the right, except at the last
// one, which often ends a variable's range.
func (t *Table) differentiate() *Table {
	breakpoints := slices.Clone(t.breakpoints)
	last := len(breakpoints) - 1
	breakpoints[last] = math.Nextafter(breakpoints[last], inf)
	pieces := make([]piece, len(t.pieces))
	for k := 1; k <= last; k++ {
		c := t.pieces[k].coefficients
		pieces[k] = newPiece(breakpoints[k-1], breakpoints[k], [4]float64{c[1], 2 * c[2], 3 * c[3]})
	}
	return newTable(breakpoints, pieces)
}

// proveCurvature returns whether the table is convex or concave from lo to hi.
func (t *Table) proveCurvature(lo, hi float64) Curvature {
	if !(lo <= hi) || t.hasJump(interval{lo: lo, hi: hi}) {
		return 0
	}
	slope := t.getDerivative()
	bends := slope.getDerivative().enclose(lo, hi)
	for _, x := range slope.jumps {
		if lo < x && x < hi {
			bends = bends.union(newPointInterval(slope.measureJump(slope.findPiece(x) - 1)))
		}
	}
	var c Curvature
	if bends.lo >= 0 {
		c |= Convex
	}
	if bends.hi <= 0 {
		c |= Concave
	}
	return c
}

// roundKinks returns a continuous table with two continuous derivatives. At a kink where the slope rises by s, it adds
// s·(r − |d|)³/(6r²) within the distance r, which is at most radius and stops short of the next kink's.
func (t *Table) roundKinks(radius float64) *Table {
	slope, b := t.getDerivative(), t.breakpoints
	var breakpoints []float64
	pieces := []piece{t.pieces[0]}
	for k, x := range b {
		r := radius
		for _, neighbor := range [2]int{k - 1, k + 1} {
			if neighbor >= 0 && neighbor < len(b) {
				r = min(r, 0.49*math.Abs(b[neighbor]-x))
			}
		}
		if rise := slope.measureJump(k); rise != 0 && x-r < x && x < x+r {
			cubic := rise / (6 * r * r)
			left, right := t.pieces[k].expandAbout(x-r), t.pieces[k+1].expandAbout(x)
			left[3] += cubic
			for power, factor := range [4]float64{r * r * r, -3 * r * r, 3 * r, -1} {
				right[power] += cubic * factor
			}
			breakpoints = append(breakpoints, x-r, x)
			pieces = append(pieces, newPiece(x-r, x, left), newPiece(x, x+r, right))
			x += r
		}
		following := t.pieces[k+1]
		following.origin, following.coefficients = x, following.expandAbout(x)
		breakpoints, pieces = append(breakpoints, x), append(pieces, following)
	}
	return newTable(breakpoints, pieces)
}

// applyTable returns a table's value at a.
func (g *Graph) applyTable(t *Table, a Node) Node {
	if x, isConstant := g.Value(a); isConstant {
		return g.Const(t.Evaluate(x))
	}
	return g.intern(node{op: opTable, args: [3]Node{a}, table: t})
}

// differentiateTable returns the slope of a table at a.
func (g *Graph) differentiateTable(t *Table, a Node) Node {
	if slope := t.getDerivative(); slope.rangeTree[1] != (valueRange{}) {
		return g.applyTable(slope, a)
	}
	return g.Const(0)
}
