// Package study reproduces the experiments of Munos's habilitation (2004), as figures and tables.
package study

import (
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"path/filepath"
	"slices"

	"bellmesh/internal/atomicfile"
	"bellmesh/internal/spell"
	"bellmesh/render/figure"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

// Study is one experiment.
type Study struct {
	Name, Title string

	problems   []string    // the built-ins whose parameters [Options.Set] changes, if any
	parameters []parameter // those that belong to no problem file, if any
	run        func(context.Context, *session) (*Report, error)
}

// List returns all studies.
func List() []Study {
	return []Study{
		{"learning", "Learning from pieces of trajectory, beside Q-learning (chapter 2)", fullLearning.listProblems(), learningParameters, fullLearning.run},
		{"refinement", "Refinement criteria compared on the car (§3.2, §3.3; Figures 2 to 6)", []string{"car-on-hill"}, nil, fullRefinement.run},
		{"tasks", "The four control tasks (§3.1, §3.3.4; Figures 1, 7 and 8)", []string{"car-on-hill", "cart-pole", "spacecraft", "aircraft"}, nil, tasksStudy{dpi: figure.PrintDPI}.run},
		{"allocation", "Samples and vertices spent where they cut the loss most (§3.6)", fullAllocation.meshes.problems, nil, fullAllocation.run},
		{"residual", "A small residual with a wrong function, and three remedies (§4.1; Figures 10 to 12)", residualProblems, residualParameters, fullResidual.run},
		{"chain", "Bounds in the L1, L2 and sup norms on two chains (§4.2.2, §4.3)", nil, chainParameters, fullChain.run},
		{"replacement", "Fitted value iteration for optimal replacement (§4.2.3; Figure 13 and Table 1)", nil, replacementParameters, fullReplacement.run},
		{"swing", "Four ways to price a swing contract, and its exercise boundary (§5.4)", nil, swingParameters, fullSwing.run},
		{"sensitivity", "Six estimators of a sensitivity: variance, time and bias (§5 to §5.3)", nil, sensitivityParameters, fullSensitivity.run},
		{"policy-gradient", "Gradients of a stochastic policy, and reaching learned without a model (§5.5)", []string{"reaching"}, []parameter{seedParameter}, fullPolicyGradient.run},
		{"team", "RLaR, COMA and independent Q-learning on Dec-Tiger", nil, teamParameters, fullTeam.run},
	}
}

// Find returns the study with the given name.
func Find(name string) (Study, error) {
	var names []string
	for _, s := range List() {
		if s.Name == name {
			return s, nil
		}
		names = append(names, s.Name)
	}
	return Study{}, fmt.Errorf("unknown study %q%s", name, spell.FormatHint(name, names))
}

// Options configure a study.
type Options struct {
	// OutputDirectory receives the study's files. It is created if it does not exist.
	OutputDirectory string
	// Set changes parameters of the study and of its problems.
	Set map[string]float64
	// Progress, if set, receives a line at each step.
	Progress io.Writer
}

// Report is a study's result, apart from its files.
type Report struct {
	// Table is the human-readable report.
	Table string
	// Numbers are the machine-readable results. All are finite.
	Numbers map[string]float64
}

// deleteNonFinite deletes the NaN and infinite entries of numbers, which JSON cannot encode, and returns numbers.
func deleteNonFinite(numbers map[string]float64) map[string]float64 {
	maps.DeleteFunc(numbers, func(_ string, x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) })
	return numbers
}

// Run validates the options, then runs the study and writes its files.
func (s Study) Run(ctx context.Context, o Options) (*Report, error) {
	models, err := s.loadModels(o.Set)
	if err != nil {
		return nil, err
	}
	values, err := resolveParameters(s.parameters, o.Set)
	if err != nil {
		return nil, err
	}
	if err := atomicfile.MakeDirectory(o.OutputDirectory); err != nil {
		return nil, err
	}
	if o.Progress == nil {
		o.Progress = io.Discard
	}
	studySession := &session{Options: o, name: s.Name, models: models, parameterValues: values}
	if len(s.problems) > 0 {
		studySession.model = models[s.problems[0]]
	}
	return s.run(ctx, studySession)
}

// loadModels compiles the study's problems, applying to each the entries of set that name its parameters.
func (s Study) loadModels(set map[string]float64) (map[string]*sim.Model, error) {
	models := map[string]*sim.Model{}
	var known []string
	for _, p := range s.parameters {
		known = append(known, p.name)
	}
	for _, name := range s.problems {
		p, err := problem.Load(name, nil)
		if err != nil {
			return nil, err
		}
		overrides := map[string]float64{}
		for _, parameter := range p.Parameters {
			if value, ok := set[parameter.Name]; ok {
				overrides[parameter.Name] = value
			}
			known = append(known, parameter.Name)
		}
		if p, err = p.WithOverrides(overrides); err != nil {
			return nil, err
		}
		models[name] = p.Model
	}
	for _, name := range slices.Sorted(maps.Keys(set)) {
		if len(known) == 0 {
			return nil, fmt.Errorf("cannot set %q: the study %s has no parameters", name, s.Name)
		}
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("cannot set the unknown parameter %q%s", name, spell.FormatHint(name, known))
		}
	}
	return models, nil
}

// session holds the inputs and output files of one run of a study.
type session struct {
	Options
	outputs         atomicfile.Set
	name            string
	model           *sim.Model // of the study's first problem
	models          map[string]*sim.Model
	parameterValues map[string]float64 // of Study.parameters, including defaults
}

func (s *session) logProgress(format string, args ...any) {
	fmt.Fprintf(s.Progress, "%s: %s\n", s.name, fmt.Sprintf(format, args...))
}

// prepareOutputs returns an error if a file cannot be written. A study calls it before computing.
func (s *session) prepareOutputs(files ...string) error {
	for _, file := range files {
		if _, err := s.outputs.PrepareOnce(filepath.Join(s.OutputDirectory, file)); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) writeFile(ctx context.Context, file string, write func(io.Writer) error) error {
	path := filepath.Join(s.OutputDirectory, file)
	output, err := s.outputs.PrepareOnce(path)
	if err != nil {
		return err
	}
	if err := output.Write(ctx, write); err != nil {
		return err
	}
	s.logProgress("wrote %s", path)
	return nil
}

// writeFigure writes panels in two columns, as a PNG as wide as a journal's page.
func (s *session) writeFigure(ctx context.Context, file string, dpi int, panels ...figure.Panel) error {
	f := &figure.Figure{Page: figure.Page{Width: figure.FullWidth, DPI: dpi}, Panels: panels}
	return s.writeFile(ctx, file, func(w io.Writer) error { return f.Write(ctx, w, figure.PNG) })
}
