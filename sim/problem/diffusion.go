package problem

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"bellmesh/internal/spell"
	"bellmesh/internal/vec"
	"bellmesh/sim/formula"
)

// maxVariedParameters is the largest length of [SensitivityQuery.Parameters].
const maxVariedParameters = 32

// SensitivityQuery specifies a sensitivity analysis: the derivatives of the expected payoff with respect to parameters.
// Its formulas may use the file's names, the time t, and any new name in [SensitivityQuery.Overrides].
type SensitivityQuery struct {
	Parameters      []string // a state's name means its initial value
	Start           string   // a formula of the parameters for each state, with commas between
	Payoff, Running string   // at the horizon, and per unit time; either may be empty
	Policy          []string // as for [Problem.CompileLaw]
	Overrides       map[string]float64
}

// Diffusion is dX = Drift dt + Noise dW under a policy, with payoffs, as formulas that can be
// differentiated. Their inputs are the states, the time, and each parameter's offset from its value.
type Diffusion struct {
	Graph           *formula.Graph
	States          []string
	Parameters      []string
	Values          []float64
	Start, Drift    []formula.Node
	Noise           [][]formula.Node // a column for each Brownian motion
	Payoff, Running formula.Node
	StartTime       float64 // the initial time
	Minimize        bool    // the sense of the file's objective, if it has one
}

// ParseDiffusion compiles a file for the sensitivity analysis q. The file needs no controls or objective. Its
// ranges, edges, regions, payoffs and discount are not read, and a policy's controls are not clamped to their
// ranges.
func ParseDiffusion(filename string, text []byte, q SensitivityQuery) (_ *Diffusion, err error) {
	defer recoverParseError(filename, &err)
	r := newReader(filename, text, q.Overrides, NewFileLoader(filepath.Dir(filename)))
	for _, table := range []string{"disturbance", "reachability"} {
		if e := r.top.keys[table]; e != nil {
			fail(e.line, "sensitivities do not apply to games or reachability, and this problem has a %s table", table)
		}
	}
	states := r.declareStates()
	if construct, line := r.findHybridConstruct(states); line > 0 {
		fail(line, "sensitivities apply to diffusions without jumps, but this problem has %s", construct)
	}
	r.declareShocks() // refuses any
	d := &Diffusion{Graph: r.graph, States: slices.Clone(r.variables), Parameters: q.Parameters}
	r.declarePolicy(q.Policy)
	r.declareParameters()
	r.declareDefinitions()
	r.declareTables()
	if r.symbols[timeName] == nil {
		r.declare(timeName, "time", 0, func() formula.Node { return r.graph.Input(r.stateCount) })
	}
	r.variables = append(r.variables, timeName)
	r.declareNoiseScale(states)
	hasNoiseScale := r.symbols[NoiseScale] == nil
	r.declareOverrides(hasNoiseScale)
	r.addParameterOffsets(q.Parameters)

	for i, s := range states {
		d.Drift = append(d.Drift, r.requireFinite(r.parseFormula(s.require("rate", "its derivative in time"), "rate of "+d.States[i])).node)
		for j, entry := range r.readNoiseRow(s, d.States[i]) {
			if j == len(d.Noise) {
				d.Noise = append(d.Noise, slices.Repeat([]formula.Node{r.graph.Const(0)}, r.stateCount))
			}
			d.Noise[j][i] = entry.node
			if hasNoiseScale {
				scale, _ := r.Lookup(NoiseScale)
				d.Noise[j][i] = r.graph.Mul(entry.node, scale)
			}
		}
	}
	d.Noise = slices.DeleteFunc(d.Noise, func(column []formula.Node) bool {
		return !slices.ContainsFunc(column, func(n formula.Node) bool { return !r.graph.IsZero(n) })
	})
	if strings.TrimSpace(q.Payoff+q.Running) == "" {
		fail(0, "there is no payoff; give one at the horizon, a running one, or both")
	}
	d.Payoff = r.parsePayoff(q.Payoff, "the payoff")
	d.Running = r.parsePayoff(q.Running, "the running payoff")
	hasHorizon := false
	if r.top.keys["objective"] != nil {
		keys := r.checkObjective().keys
		d.Minimize = keys["sense"] != nil && keys["sense"].asKeyword("maximize", "minimize") == "minimize"
		hasHorizon = keys["horizon"] != nil
		if e := keys["terminal"]; e != nil {
			fail(e.line, `sensitivities do not support "terminal": paths that miss it have no finite payoff. Remove it, and charge for a miss in the payoff`)
		}
	}
	r.readStart(d, q.Start, hasHorizon)
	r.checkUnusedSettings()
	for _, name := range q.Parameters {
		node, _ := r.Lookup(name)
		if i := slices.Index(d.States, name); i >= 0 {
			node = d.Start[i]
		}
		d.Values = append(d.Values, r.evaluateNominal(node, "the parameter "+name))
	}
	return d, nil
}

// parseExternalFormula compiles a formula that comes from outside the file.
func (r *reader) parseExternalFormula(text, description string) formula.Node {
	node, err := r.graph.Parse(text, &r.scope)
	if err != nil {
		fail(0, "%s, %q: %v", description, truncate(text), err)
	}
	return r.requireFinite(sourceFormula{node, description, text, 0}).node
}

func (r *reader) parsePayoff(text, description string) formula.Node {
	if strings.TrimSpace(text) == "" {
		return r.graph.Const(0)
	}
	return r.parseExternalFormula(text, description)
}

// declarePolicy binds each control to its policy formula, or to its value if it has only one.
func (r *reader) declarePolicy(assignments []string) {
	var names []string
	var texts map[string]string
	for _, e := range r.top.keys["control"].asTables() {
		s := e.asSection("[[control]]", controlKeys...)
		name := s.require("name", "by which formulas refer to it").asString()
		names = append(names, name)
		r.declare(name, "control", s.line, func() formula.Node {
			if text, given := texts[name]; given {
				return r.parseExternalFormula(text, "the policy of "+name)
			}
			values := s.keys["values"]
			if values == nil || len(values.items) != 1 {
				fail(0, "the control %s needs a policy, as in --policy %[1]s=FORMULA", name)
			}
			return r.parseFormula(values.items[0], "value of "+name).node
		})
	}
	if len(names) == 0 && len(assignments) > 0 {
		fail(0, "there is a policy, but %s has no control", r.p.filename)
	}
	texts, err := parseAssignments(names, len(names), assignments)
	if err != nil {
		fail(0, "%v", err)
	}
}

// declareOverrides keeps parameters symbolic, so that derivatives propagate through them, and declares the
// overrides that the file lacks.
func (r *reader) declareOverrides(noiseScale bool) {
	for _, e := range r.top.keys["parameters"].asTable() {
		if _, set := r.p.Overrides[e.key]; !set {
			r.symbols[e.key].resolve = func() formula.Node {
				value, _ := splitParameter(e)
				q := r.requireFinite(r.parseFormula(value, "parameter "+e.key))
				if r.graph.InputMask(q.node)&r.getStateTimeMask() != 0 {
					fail(q.line, "%s, %q, may depend on parameters only", q.description, truncate(q.text))
				}
				return q.node
			}
		}
	}
	if _, noisy := r.p.Parameter(NoiseScale); noisy && noiseScale {
		r.declare(NoiseScale, "parameter", 0, func() formula.Node { return r.graph.Const(r.noiseScale) })
	}
	for _, name := range slices.Sorted(maps.Keys(r.p.Overrides)) {
		v := r.p.Overrides[name]
		switch sym := r.symbols[name]; {
		case vec.IsNonFinite(v):
			fail(0, "the parameter %s cannot be set to %v", name, v)
		case sym == nil:
			r.declare(name, settingRole, 0, func() formula.Node { return r.graph.Const(v) })
		case sym.role != "parameter":
			fail(0, "%s cannot be set: it is a %s, not a parameter", name, sym.role)
		}
	}
}

// settingRole is the role of a parameter that the file does not have.
const settingRole = "setting"

// getStateTimeMask returns the input mask of the states and the time.
func (r *reader) getStateTimeMask() uint64 { return 1<<(r.stateCount+1) - 1 }

// addParameterOffsets adds an offset input to each named parameter, and so to the parameters that depend on it.
func (r *reader) addParameterOffsets(names []string) {
	if len(names) == 0 || len(names) > maxVariedParameters {
		fail(0, "expected 1 to %d parameters to differentiate by, not %d", maxVariedParameters, len(names))
	}
	known := r.listNamesByRole("parameter", settingRole, "state")
	for k, name := range names {
		sym := r.symbols[name]
		switch {
		case sym != nil && !slices.Contains(known, name):
			fail(0, "%s is a %s, not a parameter", name, sym.role)
		case sym == nil:
			fail(0, "there is no parameter %q%s", truncate(name), spell.FormatHint(name, known))
		case slices.Index(names, name) < k:
			fail(0, "the parameter %s is named twice", name)
		case sym.role != "state":
			value := sym.resolve
			sym.resolve = func() formula.Node { return r.graph.Add(value(), r.graph.Input(r.stateCount+1+k)) }
		}
	}
}

// evaluateNominal returns the value of a formula of the parameters, with all offsets 0.
func (r *reader) evaluateNominal(node formula.Node, description string) float64 {
	if r.graph.InputMask(node)&r.getStateTimeMask() != 0 {
		fail(0, "%s may depend on parameters only", description)
	}
	v := r.graph.CompileFunction(node).At(make([]float64, r.stateCount+1+maxVariedParameters))
	if vec.IsNonFinite(v) {
		fail(0, "%s is %v, not a finite number", description, v)
	}
	return v
}

// readStart reads the initial state, which may end with the initial time if the file has a horizon.
func (r *reader) readStart(d *Diffusion, text string, hasHorizon bool) {
	depth := 0
	parts := strings.Split(strings.Map(func(c rune) rune {
		depth += map[rune]int{'(': 1, ')': -1}[c]
		if c == ',' && depth == 0 {
			return ';'
		}
		return c
	}, strings.Trim(text, "[] ")), ";")
	if hasHorizon && len(parts) == r.stateCount+1 {
		d.StartTime = r.evaluateNominal(r.parseExternalFormula(parts[r.stateCount], "the start of t"), "the start of t")
		parts = parts[:r.stateCount]
	}
	if len(parts) != r.stateCount {
		fail(0, "the start %q needs one number for each state (%s), not %d", truncate(text), strings.Join(d.States, ", "), len(parts))
	}
	for i, name := range d.States {
		description := "the start of " + name
		node := r.parseExternalFormula(parts[i], description)
		r.evaluateNominal(node, description)
		if k := slices.Index(d.Parameters, name); k >= 0 {
			node = r.graph.Add(node, r.graph.Input(r.stateCount+1+k))
		}
		d.Start = append(d.Start, node)
	}
}

// checkUnusedSettings resolves every control, then rejects a setting that no formula has used, which is likely a
// misspelling.
func (r *reader) checkUnusedSettings() {
	for _, name := range r.listNamesByRole("control") {
		r.Lookup(name)
	}
	for _, name := range r.listNamesByRole(settingRole) {
		if r.symbols[name].resolve != nil {
			fail(0, "there is no parameter %q to set%s", name, spell.FormatHint(name, r.listNamesByRole("parameter")))
		}
	}
}
