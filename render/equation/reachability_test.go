package equation

import "testing"

const disturbance = "[[disturbance]]\nname = 'w'\nvalues = [-1, 1]\n"

func TestGameIsMinimax(t *testing.T) {
	edits := []string{"[objective]", disturbance + "[objective]", "u - k*x", "u + w"}
	expectStatements(t, parseMass(t, "sense = 'minimize'; discount = 1; running = 'x'", edits...),
		"min u max w 0∞", "chooses u; the opponent sees both and chooses w", "Controls u [−1, 1] Disturbances w {−1, 1}",
		"Isaacs equation V = min u max w x + v ∂V∂x + (u + w) ∂V∂v", "!Bellman")
	expectStatements(t, parseMass(t, "sense = 'maximize'; discount = 1; running = 'x'", edits...), "max u min w 0∞")
	expectStatements(t, parseMass(t, "sense = 'maximize'; discount = 1; running = 'x'"), "!opponent", "!Disturbances", "Bellman equation")
}

func TestReachabilityValueAndInequality(t *testing.T) {
	for keys, statements := range map[string][]string{
		"avoid = 'x'": {
			"V = max u min w min t≥0 g(t) g = x", "positive where", "0 = min {g − V, H} H = max u min w v ∂V∂x", "ever longer horizons", "!∂t", "!target", "!run ends",
		},
		"target = 'x'; horizon = 3": {
			"V = min u max w min t≤3 h(t) h = x", "at most 0", "0 = min h − V, ∂V∂t + H", "run ends, V = h.", "that at t = 0", "!to avoid",
		},
		"target = 'x - t'; avoid = 'v'; horizon = 3": {
			"min t≤3 max h(t), max s≤t −g(s)", "0 = max −g − V, min h − V, ∂V∂t + H", "V = max {h, −g}", "t [0, 3]", "!that at t = 0",
		},
	} {
		p := parseMass(t, keys, "[objective]", disturbance+"[reachability]")
		expectStatements(t, p, statements...)
		checkSheet(t, p, minWidth)
	}
	expectStatements(t, parseMass(t, "avoid = 'x'; horizon = 3", "[objective]", "[reachability]", `edge = "clamp"`, ""),
		"V = max u min t≤τ g(t)", "at an exit, and at t = 3 at the latest", "Bellman variational inequality", "!opponent")
}
