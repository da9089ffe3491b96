// Package sim describes controlled systems and integrates them.
//
// A [System] defines dynamics and payoffs. [NewModel] validates one and measures its scales,
// an [Integrator] advances batches of its states in time, and a [Run] records one trajectory.
package sim

// MaxStates is the largest number of continuous state variables.
const MaxStates = 6

// System is an optimal control problem: choose u(t) to optimise
//
//	∫₀ᵀ e^(−βt) r(x, u) dt + e^(−βT) R(x(T)),  dx/dt = f(x, u),
//
// where T is the time at which x leaves the box or enters a region, subject to the constraints.
// Its Spec may add [Noise], discrete states and an [Event] list, or replace the flow by a [Map].
// All methods must be safe to call concurrently.
type System interface {
	// Spec describes the system. The result must not change afterwards.
	Spec() Spec
	// Rates writes f(x, u) to dx and r(x, u) to running, for every point of the batch.
	// All columns have the length of running, and the outputs do not overlap the inputs.
	// The rate of a discrete state is 0. With a Map, Rates is [Map.EvaluateChange].
	Rates(x, u, dx Batch, running []float64)
	// ExitPayoff is R at a point on an [Exit] or [Deadline] face of the box.
	ExitPayoff(x []float64) float64
}

// Explainer is an optional interface of a [System] that can name the source of a NaN or infinity.
type Explainer interface {
	// Explain names the formula that is not finite at x under u, such as
	// `car.toml:12: rate of v, "sqrt(y)", is NaN`. With u nil it looks at the terminal payoffs.
	// It returns "" if all are finite.
	Explain(x, u []float64) string
}

// Spec is everything about a system but its rates and its payoffs outside regions.
type Spec struct {
	States   []State // at least one: up to MaxStates continuous ones, and any discrete ones
	Controls []Control
	// DisturbanceCount is the number of Controls, at their end, that belong to an opponent. It opposes
	// the objective, and sees the other controls before it chooses.
	DisturbanceCount int
	// Actions lists the allowed control vectors, each with one entry per control. In a game it has every
	// value of the disturbances for each value of the other controls in turn.
	Actions [][]float64
	// Admissible, if set, restricts the controls further: it writes a margin that is negative
	// where u may not be used at x. The margin is never NaN, and is best continuous.
	Admissible func(x, u Batch, margin []float64)

	// IgnoredControls has a bit for each control that only optional events use. It saves searching those between events.
	IgnoredControls uint64

	Events []Event
	Map    *Map // nil in continuous time
	// IsAverage makes the objective the long-run mean payoff per unit time. The value is then relative.
	IsAverage bool

	// TimeBreakpoints lists, in increasing order, times at which the rates or the running payoff jump or turn sharply.
	// Integration steps end there. It may omit any, which the step-size control must then find.
	TimeBreakpoints []float64
	// IsPiecewiseLinear says that the problem has TimeBreakpoints, and is otherwise like a linear program: its rates and payoffs
	// have no curvature. Its value then has kinks in place of curvature, which a second-order scheme would overshoot.
	IsPiecewiseLinear bool

	Noise    *Noise // nil without diffusion
	Sense    Sense
	Discount float64 // β ≥ 0, per unit time
	// Regions end a run on entry. Where several hold, an infeasible one counts, else the first
	// obstacle, else the first goal.
	Regions []Region
	// Terminal lists what the state must meet at the horizon. A run that arrives there without doing so is infeasible.
	Terminal []TerminalCondition
	// Reachability, if set, is the objective.
	Reachability *Reachability

	Period float64     // time between two decisions of a simulated controller; 0 selects a default
	Limit  float64     // time at which a run times out; 0 selects a default
	Starts [][]float64 // the states shown first; nil selects a default
}

// State is one state variable.
type State struct {
	Name  string
	Label string // for axes, with the unit; defaults to Name
	Range Interval
	// Values, if set, makes the state discrete: it takes only these, in increasing order, and Range spans them.
	Values []float64
	Usual  *Interval // where runs usually begin; nil means all of Range
	Edges  [2]Edge   // at Range.Lo and at Range.Hi
}

// IsPeriodic reports whether the variable is continuous and periodic.
func (s State) IsPeriodic() bool { return s.Edges[0] == Wrap && s.Values == nil }

// Interval is the closed range from Lo to Hi.
type Interval struct{ Lo, Hi float64 }

// Width is Hi − Lo.
func (v Interval) Width() float64 { return v.Hi - v.Lo }

// Mid is the midpoint.
func (v Interval) Mid() float64 { return v.Lo + v.Width()/2 }

// Contains reports whether x lies in the interval. NaN does not.
func (v Interval) Contains(x float64) bool { return v.Lo <= x && x <= v.Hi }

// Clamp returns the point of the interval nearest to x.
func (v Interval) Clamp(x float64) float64 { return min(max(x, v.Lo), v.Hi) }

// Edge says what happens at one end of a state's range.
type Edge uint8

// The kinds of edge.
const (
	Exit      Edge = iota // leaving the closed range ends the run, on its face
	Clamp                 // the state is held at the bound
	Wrap                  // the axis is periodic; both edges must say so
	Constrain             // the controller must keep the state in the closed range; a run that leaves it is infeasible
	Deadline              // the run ends on arrival. Only for the upper edge of the last state, a time state with the rate 1
	Reject                // a jump beyond it is an error. Only for a discrete state
)

// Sense says whether payoffs are maximized or minimized.
type Sense uint8

// The two senses.
const (
	Maximize Sense = iota
	Minimize
)

// Sign is the factor that converts a payoff to a reward, which is always maximized, and back.
func (s Sense) Sign() float64 {
	if s == Minimize {
		return -1
	}
	return 1
}

// Region is a goal, an obstacle, or a set of states that runs must keep out of.
type Region struct {
	Name    string
	Outcome Outcome // Goal, Obstacle or Infeasible
	Shape   Shape
	Payoff  func(x []float64) float64 // R on entering at x; an infeasible region needs none
}

// Shape is a set of states. Its methods must be safe to call concurrently.
type Shape interface {
	// LevelSet is at least 0 inside the set and negative outside. The closer it is to
	// a continuous signed distance, the faster crossings are located.
	LevelSet(x []float64) float64
	// LevelSetRange encloses LevelSet over the box from lo to hi, and tightens as the box shrinks.
	// It is how sets smaller than a cell or thinner than a step are found.
	LevelSetRange(lo, hi []float64) Interval
}
