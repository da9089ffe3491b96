package render

import (
	"slices"
	"strconv"
	"strings"

	"bellmesh/sim"
)

// DescribeOutcome returns a short description of how a run terminated.
func DescribeOutcome(m *sim.Model, run *sim.Run) string {
	if m.Reachability != nil && run.Outcome != sim.Infeasible {
		return describeReachabilityRun(m, run)
	}
	if run.Outcome == sim.Exited {
		for i, x := range run.States[len(run.States)-1] {
			if s := m.States[i]; x == s.Range.Lo && s.Edges[0] == sim.Exit || x == s.Range.Hi && s.Edges[1] == sim.Exit {
				return "exit at " + FormatSymbol(s.Name) + " = " + FormatNumber(x, 3)
			}
		}
	}
	switch {
	case run.Outcome == sim.Timeout:
		return describeTimeout(m, run)
	case run.Region == "" || run.Region == run.Outcome.String():
		return run.Outcome.String()
	case run.Outcome == sim.Obstacle:
		return "hit " + run.Region
	case run.Outcome == sim.Stopped:
		return "stop: " + run.Region
	}
	return run.Region
}

const enteredSet, stayedOut, missedTarget, reachedTarget, leftBox = "entered the set", "stayed out", "missed target", "reached target", "left the box"

// ReachabilityOutcomes lists what [DescribeOutcome] says of the feasible runs of a reachability problem.
var ReachabilityOutcomes = [...]string{enteredSet, stayedOut, missedTarget, reachedTarget, leftBox}

// HasSucceeded reports whether a reachability run has met the controller's objective, for as long as it has lasted.
func HasSucceeded(m *sim.Model, run *sim.Run) bool {
	return run.Outcome != sim.Infeasible && m.Sense.Sign()*run.Return >= 0
}

// describeReachabilityRun says which set decided a run. One that has exited says so, since it has not lasted to the horizon.
func describeReachabilityRun(m *sim.Model, run *sim.Run) string {
	switch hasTarget := m.Reachability.Target != nil; {
	case hasTarget && HasSucceeded(m, run):
		return reachedTarget
	case run.AvoidEntry.IsEntered:
		return enteredSet
	case run.Outcome == sim.Exited:
		return leftBox
	case hasTarget:
		return missedTarget
	}
	return stayedOut
}

// describeTimeout describes a run that lasted until the time limit, which is a failure only if it had an end to reach.
func describeTimeout(m *sim.Model, run *sim.Run) string {
	hasRandomJumps := m.IsHybrid() && m.IsStochastic() // HasSettled would take them for chattering
	switch isSettled := m.HasSettled(run) && !hasRandomJumps; {
	case m.HasTarget() && isSettled:
		return "settled off goal"
	case m.HasTarget():
		return run.Outcome.String()
	case isSettled:
		return "settled"
	}
	return "ongoing"
}

// DescribeSwitches returns the number of the controller's switches in a run outside chattering, and says if it chatters.
func DescribeSwitches(m *sim.Model, run *sim.Run) string {
	controller := sim.Spec{Controls: m.Controls[:m.OwnControlCount()]}
	if m.EventControl() >= 0 { // the rows of an optional event hold controls that the motion never has
		run = removeEventRows(run)
	}
	switch count, chatters := controller.CountIsolatedSwitches(run); {
	case !chatters:
		return strconv.Itoa(count)
	case count > 0:
		return strconv.Itoa(count) + "+chatter"
	}
	return "chatter"
}

// FormatPolicyFormulas formats a user-defined policy, given as one assignment per control, on one line.
func FormatPolicyFormulas(m *sim.Model, assignments []string) string {
	if len(assignments) == 0 {
		return "own policy"
	}
	var parts []string
	for _, assignment := range assignments {
		name, formula := SplitFormula(m, assignment)
		parts = append(parts, name+" = "+strings.ReplaceAll(formula, "-", "−"))
	}
	return strings.Join(parts, "; ")
}

// SplitFormula returns the two sides of an assignment such as "u = -x". A bare formula is assigned
// to the first control.
func SplitFormula(m *sim.Model, assignment string) (control, formula string) {
	name, rest, found := strings.Cut(assignment, "=")
	name = strings.TrimSpace(name)
	if found && slices.Contains(m.ControlNames(), name) {
		return name, strings.TrimSpace(rest)
	}
	return m.Controls[0].Name, strings.TrimSpace(assignment)
}
