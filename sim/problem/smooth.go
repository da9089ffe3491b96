package problem

import (
	"slices"
	"sync"

	"bellmesh/sim"
	"bellmesh/sim/formula"
)

// smoothSources are the formulas that [Problem.Differentiate] needs besides the dynamics.
type smoothSources struct {
	regions     []regionSource   // as in the Spec
	admissible  []formula.Node   // margins of the conditions that are evaluated during integration
	terminal    []terminalSource // as in the Spec
	exit, final formula.Node
}

type terminalSource struct {
	residual   formula.Node
	isEquality bool
}

type regionSource struct{ margin, payoff formula.Node }

// Differentiate implements [sim.Differentiable].
func (p *Problem) Differentiate() sim.SmoothForm {
	g := p.graph.Clone()
	newFunction := func(roots ...formula.Node) sim.SmoothFunction {
		return newSmoothFunction(g, len(p.spec.States)+len(p.spec.Controls), roots)
	}
	newEnding := func(margin, payoff formula.Node, equalities ...formula.Node) sim.Ending {
		implied, inequalities := g.SplitMargin(margin)
		equalities = slices.Concat(equalities, implied)
		return sim.Ending{
			Constraints: sim.Constraints{SmoothFunction: newFunction(slices.Concat(equalities, inequalities)...), EqualityCount: len(equalities)},
			Payoff:      newFunction(payoff),
		}
	}
	var dynamics, path []formula.Node
	for _, source := range p.dynamics[:len(p.spec.States)+1] {
		dynamics = append(dynamics, source.node)
	}
	always := g.Const(1)
	terminalMargin := always
	var terminalEqualities []formula.Node
	for _, c := range p.smooth.terminal {
		if c.isEquality {
			terminalEqualities = append(terminalEqualities, c.residual)
		} else {
			terminalMargin = g.Min(terminalMargin, c.residual)
		}
	}
	form := sim.SmoothForm{
		Dynamics: newFunction(dynamics...), Exit: newEnding(always, p.smooth.exit),
		Horizon: newEnding(terminalMargin, p.smooth.final, terminalEqualities...),
	}
	form.RoundKinks = p.newKinkRounder(dynamics)
	margins := slices.Clone(p.smooth.admissible)
	for r, region := range p.smooth.regions {
		form.Regions = append(form.Regions, newEnding(region.margin, region.payoff))
		if p.spec.Regions[r].Outcome != sim.Goal {
			margins = append(margins, g.Sub(g.Const(0), region.margin))
		}
	}
	for _, margin := range margins {
		equalities, inequalities := g.SplitMargin(margin)
		path = append(path, inequalities...)
		for _, equality := range equalities {
			path = append(path, equality, g.Scale(equality, -1))
		}
	}
	form.Path = newFunction(path...)
	return form
}

// smoothFunction is a [sim.SmoothFunction] of formulas.
type smoothFunction struct {
	outputCount, inputCount int
	isNonZero               []bool // per entry of the Jacobian
	columns                 []int  // of the outputs and those entries, in Linearize's layout
	values, linearization   *formula.Program
	getHessian              func() *formula.Program
}

// newSmoothFunction differentiates the roots. It adds nodes to g, which must not change once the function is in use.
func newSmoothFunction(g *formula.Graph, inputCount int, roots []formula.Node) *smoothFunction {
	f := &smoothFunction{outputCount: len(roots), inputCount: inputCount, isNonZero: make([]bool, len(roots)*inputCount)}
	if len(roots) == 0 {
		return f
	}
	entries := slices.Clone(roots)
	for output := range roots {
		f.columns = append(f.columns, output)
	}
	gradients := make([][]formula.Node, inputCount)
	for input := range gradients {
		gradients[input] = g.Differentiate(g.Input(input), roots...)
		for output, entry := range gradients[input] {
			if index := output*inputCount + input; !g.IsZero(entry) {
				f.isNonZero[index] = true
				f.columns = append(f.columns, len(roots)+index)
				entries = append(entries, entry)
			}
		}
	}
	f.values = g.CompileProgram(roots...)
	f.linearization = g.CompileProgram(entries...)
	f.getHessian = sync.OnceValue(func() *formula.Program { return compileHessian(g.Clone(), gradients) })
	return f
}

// compileHessian returns the program of [sim.SmoothFunction.ComputeHessian], whose weights are further inputs.
func compileHessian(g *formula.Graph, gradients [][]formula.Node) *formula.Program {
	var weights, entries []formula.Node
	for output := range gradients[0] {
		weights = append(weights, g.Input(len(gradients)+output))
	}
	for i, gradient := range gradients {
		weighted := g.Dot(weights, gradient)
		for j := range i + 1 {
			entries = append(entries, g.Differentiate(g.Input(j), weighted)[0])
		}
	}
	return g.CompileProgram(entries...)
}

func (f *smoothFunction) OutputCount() int { return f.outputCount }

func (f *smoothFunction) DependsOn(output, input int) bool {
	return f.isNonZero[output*f.inputCount+input]
}

func (f *smoothFunction) Evaluate(x, u, out sim.Batch) {
	if f.outputCount > 0 {
		f.values.Run(x, u, out[:f.outputCount-1], out[f.outputCount-1])
	}
}

func (f *smoothFunction) Linearize(x, u, out sim.Batch) {
	if f.outputCount == 0 {
		return
	}
	columns := make(sim.Batch, 0, 64)
	for _, index := range f.columns {
		columns = append(columns, out[index])
	}
	f.linearization.Run(x, u, columns[:len(columns)-1], columns[len(columns)-1])
}

func (f *smoothFunction) ComputeHessian(x, u, weights, out sim.Batch) {
	if f.outputCount == 0 {
		for _, column := range out {
			clear(column)
		}
		return
	}
	inputs := append(append(make(sim.Batch, 0, 32), u...), weights...)
	f.getHessian().Run(x, inputs, out[:len(out)-1], out[len(out)-1])
}
