package sim

// Bounded is an optional interface of a [System] whose formulas have interval bounds, which reveal what lies
// between samples. Any other system is known by its values at samples alone.
type Bounded interface {
	// CompileControlSearch returns a constructor of searches for the system's model, or nil if the Hamiltonian
	// provably has no local maximum but the global one.
	CompileControlSearch(m *Model) func() ControlSearch
	// FindFeatures returns the narrow features of the rates, the noise and the payoffs.
	FindFeatures(m *Model) []Feature

	// The proofs justify refusing a problem. Each reports false if it fails, whether or not its claim is true.

	// ProveNoEntry claims that no control leads across the boundary of a region's shape, without noise.
	ProveNoEntry(m *Model, shape Shape) bool
	// ProveNoiseAlong claims that a state has noise and a finite drift for every control, wherever it has the value face.
	ProveNoiseAlong(m *Model, axis int, face float64) bool
	// ProveTerminalNoise claims the same of the residual of some terminal condition.
	ProveTerminalNoise(m *Model) bool
}

// BoundedGame is an optional interface of a [System] with interval bounds, for games and reachability. Their searches over the
// controls are local or go by samples, and so does the search for the extremes of Avoid and Target along a step.
type BoundedGame interface {
	// FindControlPeaks returns, per control, the values at which the rates or the running payoff have a narrow peak or trough.
	FindControlPeaks(m *Model) [][]float64
	// FindSetFeatures returns the narrow features of [Reachability]'s Avoid and Target.
	FindSetFeatures(m *Model) []Feature
}

// ThinShape is an optional interface of a [Shape] that knows how thin it gets. Any other shape is taken
// to have a level-set function that is about concave over a step.
type ThinShape interface {
	// Thickness is, per state, the least width of the shape's narrow parts, or +Inf if it has none along that axis.
	Thickness() []float64
	// IsConcave reports that its level-set function is provably concave, so that samples along a line bound it.
	IsConcave() bool
}

// ClippingShape is an optional interface of a [Shape] that tests paths in batches, which is much faster than one by one.
type ClippingShape interface {
	// Parts returns sets whose union is the shape. Each is tested only against the paths that come near it.
	Parts() []ShapePart
}

// ShapePart is a part of a [ClippingShape]. Its methods must be safe to call concurrently.
type ShapePart interface {
	Shape
	// Clip writes to the two columns of excluded the fractions at the start and at the end of each path that lie outside
	// the part, or NaN if it knows none. With d states, chords has d columns for the starts, d for the ends, and d
	// that bound the distance of the path from the line between those, at equal fractions.
	Clip(chords, excluded Batch)
}

// ControlSearch replaces u by the admissible control that maximizes a weighted sum at the state x, over the whole of
// the controls' ranges, and reports whether that is another control. The terms are the rates, the reward, and then the
// lower triangle of σσ′, row by row, if that depends on the controls. A control is admissible only if, at its present
// rates, the state stays within its constraining edges for the lookahead. It is not safe to use concurrently.
type ControlSearch func(x, weights []float64, lookahead float64, u []float64) (isImproved bool)

// NewControlSearch returns a search over the continuous controls, or nil if a local search suffices or the system is
// not [Bounded].
func (m *Model) NewControlSearch() ControlSearch {
	if m.newControlSearch == nil {
		return nil
	}
	return m.newControlSearch()
}
