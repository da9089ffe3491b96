package sim

import "fmt"

// NonFiniteError reports a rate or payoff that is NaN or infinite.
type NonFiniteError struct {
	State   []float64
	Control []float64 // nil for a terminal payoff
	message string
}

func (e *NonFiniteError) Error() string { return e.message }

// SpecPart identifies the part of a [Spec] that a [SpecError] is about.
type SpecPart uint8

// The parts that are valid by themselves, but can conflict with the rest of a system.
const (
	EdgePart      SpecPart = iota // the edges of the state Name
	TerminalPart                  // the terminal condition Name
	GoalPart                      // the goals
	PeriodPart                    // the period and the limit
	IntensityPart                 // the intensity of the event Name
)

// SpecError reports a part of a [Spec] that cannot hold together with the rest of its system.
type SpecError struct {
	Part    SpecPart
	Name    string
	message string
}

func newSpecError(part SpecPart, name, format string, args ...any) error {
	return &SpecError{part, name, fmt.Sprintf(format, args...)}
}

func (e *SpecError) Error() string { return e.message }
