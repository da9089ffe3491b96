package control

import (
	"fmt"
	"math"
	"strings"
)

// DescribeAccuracy returns the verdict with its figures, as in "accurate: estimated error 0.31% (tolerance 1%)".
// It needs Accuracy.
func (s Status) DescribeAccuracy() string {
	a := s.Accuracy
	var figures []string
	if a.ValueError != nil {
		figures = append(figures, "estimated error "+a.formatError(*a.ValueError))
	}
	if a.RunGap != nil {
		figures = append(figures, "gap between value and runs "+a.formatError(a.RunGap.Gap))
	}
	verdict := "NOT accurate"
	switch {
	case len(figures) == 0:
		return "accuracy unknown: the value is infinite or constant at the usual starts"
	case s.IsAccurate():
		verdict = "accurate"
	case a.GetLargestError() <= a.Tolerance:
		verdict = "accuracy unknown"
	}
	text := fmt.Sprintf("%s: %s (tolerance %s)", verdict, strings.Join(figures, ", "), formatPercent(a.Tolerance, 6))
	if a.UncertainFraction != nil {
		text += ", verdict uncertain at " + FormatPercent(*a.UncertainFraction) + " of the usual starts"
	}
	return text
}

// formatError prints an error with enough digits to tell it from the tolerance.
func (a *Accuracy) formatError(fraction float64) string {
	digitCount := 2
	for digitCount < 6 && fraction > a.Tolerance && formatPercent(fraction, digitCount) == formatPercent(a.Tolerance, digitCount) {
		digitCount++
	}
	return formatPercent(fraction, digitCount)
}

// ListRemarks returns the sentences that the user must see beside the result: the method's own, and one for
// a gap to the runs and for each edge effect that exceed the tolerance.
func (s *Solution) ListRemarks() (remarks []string) {
	if s.Status.Remark != "" {
		remarks = append(remarks, s.Status.Remark)
	}
	a := s.Status.Accuracy
	if a == nil {
		return remarks
	}
	if a.RunGap != nil && a.RunGap.Gap > a.Tolerance {
		remarks = append(remarks, a.RunGap.describe())
	}
	for _, e := range a.EdgeEffects {
		if e.Effect > a.Tolerance {
			remarks = append(remarks, e.describe(s.Model.StateNames()))
		}
	}
	return remarks
}

func (g *RunGap) describe() string {
	text := fmt.Sprintf("The value and the returns of %d runs from the usual starts differ by %s of its variation", g.RunCount, FormatPercent(g.Gap))
	if g.StandardError > 0 {
		text += " (standard error " + FormatPercent(g.StandardError) + ")"
	}
	if g.FailedCount < g.RunCount {
		// Two digits of the difference, whatever the offset.
		digitCount := 2 + math.Ceil(math.Log10(math.Abs(g.MeanValue/(g.MeanValue-g.MeanReturn))))
		if !(digitCount > 3) {
			digitCount = 3
		}
		text += fmt.Sprintf(": on average it is %.*g, and they return %.[1]*[3]g", int(min(digitCount, 9)), g.MeanValue, g.MeanReturn)
	}
	if g.FailedCount > 0 {
		text += fmt.Sprintf("; %d of them break a constraint or never end", g.FailedCount)
	}
	return text + "."
}

func (e *EdgeEffect) describe(stateNames []string) string {
	var coordinates []string
	for i, x := range e.Start[:min(len(e.Start), len(stateNames))] {
		coordinates = append(coordinates, fmt.Sprintf("%s = %.3g", stateNames[i], x))
	}
	direction := "higher"
	if e.Change < 0 {
		direction = "lower"
	}
	outcome := fmt.Sprintf("the value at %s would be about %.2g %s", strings.Join(coordinates, ", "), math.Abs(e.Change), direction)
	if e.MovedTo == nil {
		return fmt.Sprintf(`Runs rest on the clamped edge %s = %.6g, which holds them at no cost. If it were "constrain", %s.`, e.State, e.Bound, outcome)
	}
	return fmt.Sprintf("Runs reach the clamped edge %s = %.6g. With the edge at %.4g, %s; widen the range unless that bound is part of the problem.", e.State, e.Bound, *e.MovedTo, outcome)
}
