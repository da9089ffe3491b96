package problem

import "bellmesh/sim"

// CompileStateField compiles a formula of the states, the parameters, the tables and the definitions that use no
// control. name identifies it in errors. The field is safe to call concurrently.
func (p *Problem) CompileStateField(name, text string) (sim.Field, error) {
	r, err := readProblem(p.filename, []byte(p.Source), p.Overrides, NewStoredLoader(p.Tables)) // p's own graph must not change
	if err != nil {
		return nil, err
	}
	node, err := r.parseLawFormula(name, text, 0)
	if err != nil {
		return nil, err
	}
	program := r.graph.CompileProgram(node)
	return func(x sim.Batch, out []float64) { program.Run(x, nil, nil, out) }, nil
}
