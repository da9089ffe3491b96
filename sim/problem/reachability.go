package problem

import (
	"slices"

	"bellmesh/sim"
	"bellmesh/sim/formula"
)

// checkReachability validates the keys of [reachability], and refuses those of other tables that have no meaning
// beside it. It returns its section, which is empty if the file has none.
func (r *reader) checkReachability(states []section) section {
	e := r.top.keys["reachability"]
	s := e.asSection("[reachability]", "avoid", "target", "horizon")
	if e == nil {
		return s
	}
	if objective := r.top.keys["objective"]; objective != nil {
		fail(max(e.line, objective.line), "a file has either an [objective] or [reachability], not both; remove the one on line %d or on line %d", objective.line, e.line)
	}
	if s.keys["avoid"] == nil && s.keys["target"] == nil {
		fail(e.line, `[reachability] needs "avoid", "target" or both: formulas that are negative inside their sets`)
	}
	for _, pair := range [][2]string{{"goal", "target"}, {"obstacle", "avoid"}} {
		if tables := r.top.keys[pair[0]].asTables(); len(tables) > 0 {
			fail(tables[0].line, "a file with [reachability] has no [[%s]]; write it into %q as a formula that is negative inside, and join sets with min(…)", pair[0], pair[1])
		}
	}
	for i, state := range states {
		if noise := state.keys["noise"]; noise != nil {
			fail(noise.line, "a file with [reachability] has no noise, which is unbounded; add a [[disturbance]] with a range to the rate of %s", r.variables[i])
		}
		if edge := state.keys["edge"]; edge != nil {
			if edges := readEdges(edge); slices.Contains(edges[:], sim.Constrain) {
				fail(edge.line, `a file with [reachability] has no "constrain" edge; write the bound on %s into "avoid", and let its range extend beyond that bound`, r.variables[i])
			}
		}
	}
	return s
}

// readReachability must follow readStates. It leaves the running and exit payoffs at 0.
func (r *reader) readReachability(s section) {
	reachability := &sim.Reachability{
		Avoid:   r.readSignedSet(s.keys["avoid"], "avoid"),
		Target:  r.readSignedSet(s.keys["target"], "target"),
		Horizon: r.readHorizon(s.keys["horizon"]),
	}
	r.p.spec.Reachability = reachability
	r.p.spec.Sense = reachability.GetSense()
	r.readPayoffs(section{})
}

// readSignedSet compiles a formula that is negative inside a set. It returns nil if the entry is absent.
func (r *reader) readSignedSet(e *entry, key string) sim.Field {
	if e == nil {
		return nil
	}
	q := r.parseStateFormula(e, key)
	if r.isIndicator(q.node) {
		fail(e.line, `%s, %q, is a condition, which is 0 or 1; write a formula that is negative inside the set, such as "1 - x" for x > 1, with max(…) for "and" and min(…) for "or"`, key, truncate(e.text))
	}
	r.p.signedSets = append(r.p.signedSets, q)
	program := r.graph.CompileProgram(q.node)
	return func(x sim.Batch, out []float64) { program.Run(x, nil, nil, out) }
}

// isIndicator reports whether a formula of the state takes only the values 0 and 1, as a condition does however it is
// written. Interval bounds exclude negative values, and samples those in between.
func (r *reader) isIndicator(node formula.Node) bool {
	const sampleCount = 256
	function := r.graph.CompileFunction(node)
	if lower, upper := function.Bounds(r.p.spec.GetInputRanges()); r.graph.InputMask(node) == 0 || !(lower >= 0 && upper <= 1) {
		return false
	}
	samples := sim.SampleKronecker(r.p.spec.Box(), sampleCount)
	for k := range sampleCount {
		if value := function.At(samples.Point(k, nil)); value != 0 && value != 1 {
			return false
		}
	}
	return true
}
