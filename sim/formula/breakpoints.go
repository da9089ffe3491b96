package formula

import "slices"

// maxBisectionBoxes bounds the work of locating the breakpoints of tables whose argument is not affine.
const maxBisectionBoxes = 2_000_000

// FindTableBreakpoints returns, in increasing order, the values of an input from lo to hi at which the roots' tables of that
// input alone jump, or have a point of a rough series. Each is located to within resolution. The list may be incomplete.
func (g *Graph) FindTableBreakpoints(input int, lo, hi, resolution float64, roots ...Node) (breakpoints []float64) {
	from, to := make([]float64, input+1), make([]float64, input+1)
	boxCount := 0
	for id, uses := range g.countUses(roots) {
		n := g.nodes[id]
		if uses == 0 || n.op != opTable || g.inputMasks[id] != 1<<input || n.table.stops == nil {
			continue
		}
		argument := g.CompileFunction(n.args[0])
		if slope, isAffine := g.Value(g.Differentiate(g.Input(input), n.args[0])[0]); isAffine && g.FindDiscontinuities(n.args[0]) == nil {
			from[input] = lo
			for _, x := range n.table.stops {
				breakpoints = append(breakpoints, lo+(x-argument.At(from))/slope)
			}
			continue
		}
		var bisect func(a, b float64)
		bisect = func(a, b float64) {
			from[input], to[input] = a, b
			switch boxCount++; {
			case boxCount > maxBisectionBoxes || !argument.enclose(from, to).crossesAny(n.table.stops):
			case b-a <= resolution:
				breakpoints = append(breakpoints, b)
			default:
				bisect(a, a+(b-a)/2)
				bisect(a+(b-a)/2, b)
			}
		}
		bisect(lo, hi)
	}
	breakpoints = slices.DeleteFunc(breakpoints, func(x float64) bool { return !(lo-resolution <= x && x <= hi+resolution) })
	slices.Sort(breakpoints)
	return slices.CompactFunc(breakpoints, func(a, b float64) bool { return max(a-b, b-a) <= 2*resolution })
}
