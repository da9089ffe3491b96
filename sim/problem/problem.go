// Package problem turns a problem file into a [sim.System]. docs/reference/problem-file.md describes the format.
package problem

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"bellmesh/sim"
	"bellmesh/sim/formula"
)

// Problem is a compiled problem file. It implements [sim.System], [sim.Explainer], [sim.Differentiable] and [sim.Bounded].
// It is immutable and safe to use concurrently.
type Problem struct {
	Name        string // the built-in's name, or the file's without directory and extension
	Title       string // defaults to Name
	About       string
	Scene       string             // the name of a built-in animation, if the file gives one
	Animation   *Animation         // the file's own animation, if it has shapes
	Source      string             // the file's text
	Parameters  []Parameter        // in the file's order, with the overrides applied
	Overrides   map[string]float64 // the parameters that were set from outside the file
	Tables      []TableData        // of the tables that name a file; see [NewStoredLoader]
	Formulation Formulation        // the formulas as the file writes them
	Model       *sim.Model         // its System is this problem

	filename        string
	root            *entry                   // the file's top-level table
	revision        *atomic.Pointer[Problem] // see LatestText
	spec            sim.Spec
	graph           *formula.Graph   // its inputs are the states, then the controls, then any shocks
	rates           *formula.Program // nil in discrete time
	exit, final     *formula.Function
	smooth          smoothSources
	noise           []formula.Node // the entries of σ, row by row
	definitions     []sourceFormula
	dynamics        []sourceFormula  // the rates, the running payoff, then the entries of the noise
	terminalLines   map[string]int   // by the name of the terminal condition
	terminalPayoffs []terminalPayoff // obstacles, goals, the exit, then the horizon
	events          []eventSource
	mapRoots        []formula.Node  // in discrete time: the next states, then the running payoff
	signedSets      []sourceFormula // avoid and target of [reachability]
}

// Parameter is a named number of a problem.
type Parameter struct {
	Name  string
	Value float64
	Range *sim.Interval // the bounds of its slider, if the file gives them
}

// Spec implements [sim.System].
func (p *Problem) Spec() sim.Spec { return p.spec }

// Rates implements [sim.System]. The results must not share memory with x or u.
func (p *Problem) Rates(x, u, dx sim.Batch, running []float64) {
	if p.spec.Map != nil {
		p.spec.Map.EvaluateChange(x, u, dx, running)
		return
	}
	p.rates.Run(x, u, dx, running)
}

// ExitPayoff implements [sim.System].
func (p *Problem) ExitPayoff(x []float64) float64 {
	if axis := p.spec.TimeAxis(); axis >= 0 && x[axis] >= p.spec.States[axis].Range.Hi {
		return p.final.At(x)
	}
	return p.exit.At(x)
}

// Parameter returns the value of a parameter, and whether there is one of that name.
func (p *Problem) Parameter(name string) (float64, bool) {
	for _, parameter := range p.Parameters {
		if parameter.Name == name {
			return parameter.Value, true
		}
	}
	return 0, false
}

// WithOverrides returns the problem with additional overrides, which take precedence over the existing ones. Parameters
// that depend on the changed ones are recomputed, and no file is read again.
func (p *Problem) WithOverrides(overrides map[string]float64) (*Problem, error) {
	merged := map[string]float64{}
	maps.Copy(merged, p.Overrides)
	maps.Copy(merged, overrides)
	return ParseWithLoader(p.filename, []byte(p.Source), merged, NewStoredLoader(p.Tables))
}

// Definitions lists the names under [define], in the file's order, except those that use a shock.
func (p *Problem) Definitions() []string {
	names := make([]string, len(p.definitions))
	for i, d := range p.definitions {
		names[i] = d.description
	}
	return names
}

// CompileDefinition compiles a name under [define] to a function that fills out with its values at a
// batch of points. The function is safe to call concurrently; u may be nil if the formula uses no control.
func (p *Problem) CompileDefinition(name string) (func(x, u sim.Batch, out []float64), bool) {
	i := slices.Index(p.Definitions(), name)
	if i < 0 {
		return nil, false
	}
	program := p.graph.CompileProgram(p.definitions[i].node)
	return func(x, u sim.Batch, out []float64) { program.Run(x, u, nil, out) }, true
}

// marginSet is the set where a margin is at least 0.
type marginSet struct {
	node         formula.Node
	margin       *formula.Function
	getThickness func() []float64
	isConcave    bool
	getParts     func() []sim.ShapePart
}

// Parts implements [sim.ClippingShape].
func (s marginSet) Parts() []sim.ShapePart { return s.getParts() }

// marginPart is a part of a marginSet.
type marginPart struct {
	marginSet
	getClipping func() *formula.Program
}

// Clip implements [sim.ShapePart].
func (p *marginPart) Clip(chords, excluded sim.Batch) {
	p.getClipping().Run(chords, nil, excluded[:1], excluded[1])
}

// splitMarginSet returns the parts of the set where a margin is at least 0.
func (p *Problem) splitMarginSet(margin formula.Node) (parts []sim.ShapePart) {
	for _, node := range p.graph.SplitUnion(margin) {
		parts = append(parts, &marginPart{
			marginSet{margin: p.graph.CompileFunction(node)},
			sync.OnceValue(func() *formula.Program { return p.graph.CompileClipping(node, len(p.spec.States)) }),
		})
	}
	return parts
}

// IsConcave implements [sim.ThinShape].
func (s marginSet) IsConcave() bool { return s.isConcave }

// Thickness implements [sim.ThinShape].
func (s marginSet) Thickness() []float64 { return s.getThickness() }

func (s marginSet) LevelSet(x []float64) float64 { return s.margin.At(x) }

func (s marginSet) LevelSetRange(lo, hi []float64) sim.Interval {
	minimum, maximum := s.margin.Bounds(lo, hi)
	return sim.Interval{Lo: minimum, Hi: maximum}
}
