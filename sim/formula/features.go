package formula

import (
	"math"
	"slices"
)

// Domain is a box of inputs in which to look for narrow features.
type Domain struct {
	Lo, Hi []float64
	// Periodic has an entry for each of the first inputs, which are the ones along which a feature can be narrow.
	// The others are parameters, as are the discrete inputs.
	Periodic []bool
	// IsExcluded, if set, reports the points at which a feature does not count.
	IsExcluded func(inputs []float64) bool
	// ResolvedInputs is the mask of the inputs along which the caller resolves the breakpoints of tables; see [Graph.FindTableBreakpoints].
	ResolvedInputs uint64
}

// Feature is a subformula with peaks or troughs that are narrower than 1/32 of the domain.
type Feature struct {
	Node   Node
	Height float64 // the range of its values
	IsJump bool    // its edges are jumps, or far steeper than its width suggests
	// Lo and Hi bound the inputs at which it is steep.
	Lo, Hi []float64
	// Widths is, per input, the least width at half height, or +Inf where it is not narrow.
	Widths []float64
	Peak   []float64 // the inputs at one of its peaks or troughs
}

// Limits on the analysis of one set of formulas, which bound its time to a fraction of a second.
const (
	maxFeatureOperations = 10_000_000
	maxRampPairs         = 64
)

// featureFinder analyzes a graph's nodes, operands first.
type featureFinder struct {
	*Graph
	domain         Domain
	features       []Feature
	ramps          []Feature          // the innermost nodes that are steep but not narrow
	widths         map[Node][]float64 // per node with a steep part, the least widths of the features within it
	operationCount int
}

// FindNarrowFeatures returns the parts of the roots that samples would miss. It examines subformulas, so that
// a feature is found whatever is added to it or multiplies it.
func (g *Graph) FindNarrowFeatures(domain Domain, roots ...Node) []Feature {
	f := &featureFinder{Graph: g, domain: domain, widths: map[Node][]float64{}}
	for id, uses := range g.countUses(roots) {
		if uses > 0 {
			f.examineNode(Node(id))
		}
	}
	f.examineRampPairs()
	return f.features
}

// MeasureThickness returns, per input, the least width of the narrow parts of the set where a margin is at least 0.
// It is +Inf where there are none, and 0 if no point of the set was found, as of a surface.
func (g *Graph) MeasureThickness(domain Domain, margin Node) []float64 {
	f := &featureFinder{Graph: g, domain: domain}
	p := f.newProfile(g.apply(opLessEq, g.Const(0), margin))
	switch {
	case p == nil:
		return f.newWidths()
	case p.extremes.hi <= 0:
		return make([]float64, len(domain.Lo))
	}
	p.signs = p.signs[:1]
	p.minWidth = 0
	p.scanDomain()
	return p.Widths
}

func (f *featureFinder) newWidths() []float64 { return slices.Repeat([]float64{inf}, len(f.domain.Lo)) }

func (f *featureFinder) examineNode(id Node) {
	n := f.nodes[id]
	for _, operand := range n.operands() {
		f.mergeWidths(id, f.widths[operand])
	}
	switch n.op {
	case opInput, opConst, opNeg:
	case opAdd, opSub, opMul: // these make a peak only out of two steep operands
		if f.widths[n.args[0]] != nil && f.widths[n.args[1]] != nil {
			f.examineCandidate(id, id)
		}
	case opTable:
		if n.table.stops == nil || f.inputMasks[id]&^f.domain.ResolvedInputs != 0 {
			f.examineCandidate(id, id)
		}
	case opDiv:
		f.examineCandidate(id, f.apply(opDiv, f.Const(1), n.args[1]))
	default:
		f.examineCandidate(id, id)
	}
	// A branch that is taken in a narrow set is a feature, however small beside the other branch's range.
	if left, right, ok := f.findKink(id); ok && (f.widths[id] == nil || slices.Min(f.widths[id]) == inf) {
		if p := f.scanNode(f.apply(opLess, left, right)); p != nil && p.isNarrow() {
			p.IsJump = false
			f.addFeature(id, p.Feature)
		}
	}
}

// examineCandidate scans a formula that stands for a node.
func (f *featureFinder) examineCandidate(id, candidate Node) {
	switch p := f.scanNode(candidate); {
	case p == nil:
	case p.isNarrow():
		f.addFeature(id, p.Feature)
	case f.widths[id] == nil:
		f.ramps = append(f.ramps, p.Feature)
		f.mergeWidths(id, p.Widths)
	}
}

// scanNode returns a node's profile, or nil unless it is steep somewhere.
func (f *featureFinder) scanNode(id Node) *profile {
	p := f.newProfile(id)
	if p == nil || !(p.Height > 0 && p.Height < inf) || !p.scanDomain() {
		return nil
	}
	return p
}

// addFeature records a feature of a node, unless the features within that node have about its widths.
func (f *featureFinder) addFeature(id Node, feature Feature) {
	known := f.widths[id]
	isDistinct := known == nil
	for i := range known {
		isDistinct = isDistinct || feature.Widths[i] < known[i]/2 || feature.Widths[i] > 2*known[i]
	}
	if isDistinct {
		f.features = append(f.features, feature)
		f.mergeWidths(id, feature.Widths)
	}
}

func (f *featureFinder) mergeWidths(id Node, widths []float64) {
	if widths != nil && f.widths[id] == nil {
		f.widths[id] = f.newWidths()
	}
	for i, width := range widths {
		f.widths[id][i] = min(f.widths[id][i], width)
	}
}

// examineRampPairs finds the narrow bands between two ramps or jumps, however a formula combines them.
func (f *featureFinder) examineRampPairs() {
	pairCount := 0
	for k, a := range f.ramps {
		for _, b := range f.ramps[:k] {
			if pairCount == maxRampPairs || f.inputMasks[a.Node] != f.inputMasks[b.Node] || !a.intersects(b) || f.isCovered(a.Node, b.Node) {
				continue
			}
			pairCount++
			for _, sign := range [2]float64{1, -1} {
				if p := f.scanNode(f.Add(f.Scale(a.Node, 1/a.Height), f.Scale(b.Node, sign/b.Height))); p != nil && p.isNarrow() {
					f.features = append(f.features, p.Feature)
					break
				}
			}
		}
	}
}

// isCovered reports whether a known feature contains both nodes.
func (f *featureFinder) isCovered(a, b Node) bool {
	return slices.ContainsFunc(f.features, func(feature Feature) bool {
		uses := f.countUses([]Node{feature.Node})
		return uses[a] > 0 && uses[b] > 0
	})
}

func (a *Feature) isNarrow() bool { return !math.IsInf(slices.Min(a.Widths), 1) }

func (a *Feature) intersects(b Feature) bool {
	for i := range a.Lo {
		if a.Hi[i] < b.Lo[i] || b.Hi[i] < a.Lo[i] {
			return false
		}
	}
	return true
}
