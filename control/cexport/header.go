package cexport

import (
	"fmt"
	"strings"

	"bellmesh/internal/csource"
	"bellmesh/sim"
)

// formatComment returns a block comment. Every text from a problem file reaches the C source through here.
func formatComment(lines ...string) string {
	return "/* " + strings.Join(csource.Collect(lines, csource.EscapeComment), "\n * ") + " */\n"
}

func (c *Controller) formatBanner() string {
	return formatComment(c.problem.Title, "A controller of "+c.Solution.FormatSize()+", written by viz export. It allocates nothing, keeps no state and needs only libm.") + "\n"
}

// formatPrototypes returns the declarations of the public functions.
func (c *Controller) formatPrototypes() string {
	text := formatComment(
		"Writes the optimal controls at a state. Returns 0, or",
		"  1 if the state is NaN, outside its range or none of its listed values; control is then unchanged,",
		"  2 if the state is infeasible; control then has the policy's controls, which guarantee nothing,",
		"  3 if a formula of the problem fails there; control is then unchanged.",
	) + "int " + c.Prefix + "_policy(const double *state, double *control);\n\n" +
		formatComment("Returns the value at a state. It is infinite where the state is infeasible, and NaN where the policy returns 1.") +
		"double " + c.Prefix + "_value(const double *state);\n"
	if c.filter == nil {
		return text
	}
	purpose := "Keeps the proposed controls if holding them for a period is safe, and otherwise writes the optimal ones."
	if c.Solution.Model.Reachability == nil {
		purpose = "Replaces controls under which noise could break a constraint within a period by the nearest that withstand it."
	}
	return text + "\n" + formatComment(purpose,
		"It first moves them to the nearest allowed values, and ignores any disturbances. It sets *filtered, unless that is null,",
		"to whether it replaced them. It returns what the policy would, and 1 for a control that is not finite.",
	) + "int " + c.Prefix + "_filter(const double *state, double *control, int *filtered);\n"
}

// describeVariables returns a line for each entry of the arrays state and control.
func describeVariables(m *sim.Model) (lines []string) {
	for i, s := range m.States {
		domain := fmt.Sprintf("from %v to %v", s.Range.Lo, s.Range.Hi)
		if s.IsDiscrete() {
			domain = fmt.Sprintf("one of its %d values %s", len(s.Values), domain)
		} else if s.IsPeriodic() {
			domain += ", periodic"
		}
		lines = append(lines, fmt.Sprintf("state[%d]: %s, %s", i, s.Name, domain))
	}
	for j, i := range listOutputControls(m) {
		description := m.Controls[i].Name
		if m.Controls[i].IsEvent {
			description = "the event to fire: 0 for none"
			for index, e := range m.Events {
				if e.Trigger == sim.Optional {
					description += fmt.Sprintf(", %d for %s", index+1, e.Name)
				}
			}
		} else if i >= m.OwnControlCount() {
			description += ", the worst disturbance"
		}
		lines = append(lines, fmt.Sprintf("control[%d]: %s", j, description))
	}
	return lines
}

// FormatHeader returns the header, for C and C++.
func (c *Controller) FormatHeader() []byte {
	const layout = `%[2]s#ifndef %[1]s_CONTROLLER_H
#define %[1]s_CONTROLLER_H

%[3]s#define %[1]s_STATE_COUNT %[4]d
#define %[1]s_CONTROL_COUNT %[5]d
#define %[1]s_HAS_FILTER %[6]d

/* The time for which the policy expects each control to be held. */
#define %[1]s_PERIOD %[7]s

#ifdef __cplusplus
extern "C" {
#endif

%[8]s
#ifdef __cplusplus
}
#endif

#endif
`
	m, hasFilter := c.Solution.Model, 0
	if c.filter != nil {
		hasFilter = 1
	}
	return fmt.Appendf(nil, layout, c.Prefix, c.formatBanner(), formatComment(describeVariables(m)...), m.Dim(), len(m.Controls), hasFilter, csource.FormatDouble(m.Period), c.formatPrototypes())
}
