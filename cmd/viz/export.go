package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"bellmesh/control"
	"bellmesh/control/export"
	"bellmesh/internal/atomicfile"
	"bellmesh/sim"
)

type exportCmd struct {
	Source    string   `arg:"" help:"A saved solution, or a problem to solve first."`
	Output    string   `filename:"" short:"o" required:"" placeholder:"FILE" help:"The file to write: .npz for NumPy, .csv, .vtu for ParaView, or .c for a controller in C with its header; - is CSV on standard output."`
	Field     []string `placeholder:"NAME" help:"What to write: value, value_error, policy, a control, sigma, influence, criterion, error-bound, diagnostics for those four, density, or a name under [define] (default: value and policy, and on the mesh's vertices diagnostics)."`
	Grid      []int    `placeholder:"N" help:"Sample on a regular grid with N points along each axis, 50 million at most, in place of the mesh's vertices."`
	Reference string   `placeholder:"FORMULA" help:"A closed form of the value. It adds the field difference: the value less it."`
	sliceFlags
	evaluationFlag
	MDP  bool   `help:"Write the finite MDP and its solution instead, as .npz."`
	Size string `placeholder:"256KB" help:"Coarsen a controller in C until it compiles to at most this size, and report the return lost."`
	solveFlags
}

func (*exportCmd) Help() string {
	return `Examples:

  viz export car-on-hill -o car.vtu
  viz export pendulum --grid 201,101 --field value,policy -o pendulum.csv
  viz export cart-pole --axes theta,omega --at y=0.5 -o slice.npz
  viz export car-on-hill --method paper --uniform 129 --mdp -o car.npz
  viz export pendulum --size 256KB -o pendulum.c`
}

// defaultPointCounts is the default of --grid for a slice, indexed by its number of continuous axes.
var defaultPointCounts = []int{1: 1001, 2: 201, 3: 65, 4: 25, 5: 13, 6: 9}

func (c *exportCmd) Run(ctx context.Context, out *streams) error {
	if _, err := export.DetectFormat(c.Output); c.Reference != "" && (c.MDP || err != nil && c.Output != atomicfile.StandardOutput) {
		return errors.New("--reference needs an output of fields, in .npz, .csv or .vtu, without --mdp")
	}
	if isCSource(c.Output) {
		return c.exportController(ctx, out)
	}
	if c.Size != "" {
		return errors.New("--size needs -o FILE.c")
	}
	format, err := export.DetectFormat(c.Output)
	if c.Output == atomicfile.StandardOutput {
		format = export.CSV
		err = nil
	}
	if c.MDP && format != export.NPZ {
		return errors.New("--mdp needs -o FILE.npz")
	}
	if c.MDP && (c.usesGrid() || c.Field != nil) {
		return errors.New("--mdp writes the whole MDP, and takes no --grid, --axes, --at or --field")
	}
	if err != nil {
		return err
	}
	p, options, err := c.openSource(c.Source)
	if err != nil {
		return err
	}
	if c.MDP && p.Model.IsHybrid() {
		return fmt.Errorf("--mdp does not apply to a problem with %s; export the value and the policy instead", p.Model.NameHybridConstruct())
	}
	if c.MDP && !control.SupportsPlanning(p.Model) {
		return errors.New("--mdp does not apply to games or reachability, whose discretisation is not an MDP; export the value and the policy instead")
	}
	request := export.Export{Format: format, Fields: c.Field, Evaluation: c.Evaluate, Workers: c.Workers}
	if request.Reference, err = compileValueFormula(c.Reference, p); err != nil {
		return err
	}
	if request.Grid, err = c.buildGrid(p.Model); err != nil {
		return err
	}
	if err := request.Validate(p.Model); err != nil {
		return err
	}
	files, err := newFileSet(out, "", c.Source)
	if err != nil {
		return err
	}
	output, err := files.AddOutput(c.Output)
	if err != nil {
		return err
	}
	s, err := c.obtainSolution(ctx, p, options, out)
	if err != nil {
		return err
	}
	if c.MDP {
		return writeMDP(ctx, output, s)
	}
	if err := warnOfLongExport(request, s, out); err != nil {
		return err
	}
	var bar *progressBar // created on first use, since most exports report no progress
	defer func() { bar.finish() }()
	request.Progress = func(fraction float64) {
		if bar == nil {
			bar = newProgressBar(out.stderr, "points")
		}
		bar.setFraction(fraction)
		if fraction == 1 {
			bar.erase() // the rows may go to the same terminal
		}
	}
	return output.Write(ctx, func(w io.Writer) error { return request.Write(ctx, w, s) })
}

// warnOfLongExport prints a message if the evaluation auto is about to optimize more than one slice.
func warnOfLongExport(request export.Export, s *control.Solution, out *streams) error {
	if request.Grid == nil || len(request.Grid.Axes) <= 2 || request.Evaluation == control.EvaluateTrajectory {
		return nil
	}
	usesTrajectories, err := request.UsesTrajectories(s)
	if usesTrajectories {
		fmt.Fprintln(out.stderr, "viz: optimizing trajectories over the whole grid, which can take hours; --evaluate mesh is quick but less accurate")
	}
	return err
}

// usesGrid reports whether the flags select a regular grid instead of the mesh's vertices.
func (c *exportCmd) usesGrid() bool { return c.Grid != nil || c.Axes != nil || c.At != nil }

// buildGrid returns the grid that the flags select, or nil. Its axes default to the states that --at leaves free.
func (c *exportCmd) buildGrid(m *sim.Model) (*export.Grid, error) {
	if !c.usesGrid() {
		return nil, nil
	}
	var freeAxes []int
	for i, s := range m.States {
		if _, isFixed := c.At[s.Name]; !isFixed {
			freeAxes = append(freeAxes, i)
		}
	}
	axes, at, err := c.resolveSlice(m, freeAxes, m.Starts[0])
	if err != nil {
		return nil, err
	}
	if len(axes) == 0 {
		return nil, errors.New("--axes and --at leave no state to vary; `viz query` evaluates a single state")
	}
	counts, err := c.resolvePointCounts(m, axes)
	return &export.Grid{Axes: axes, Counts: counts, At: at}, err
}

// resolvePointCounts returns the number of points along each axis. --grid need not count the discrete ones.
func (c *exportCmd) resolvePointCounts(m *sim.Model, axes []int) ([]int, error) {
	var names []string // of the continuous axes
	for _, i := range axes {
		if !m.States[i].IsDiscrete() {
			names = append(names, m.States[i].Name)
		}
	}
	counts := slices.Clone(c.Grid)
	switch n := len(names); {
	case len(counts) == 0:
		counts = slices.Repeat(defaultPointCounts[n:n+1], n)
	case len(counts) == 1:
		counts = slices.Repeat(counts, n)
	case len(counts) == len(axes):
		return counts, nil
	case len(counts) != n:
		return nil, fmt.Errorf("--grid has %d numbers for %s (%s): give one for each or one for all, or choose the axes with --axes",
			len(counts), english.Plural(n, "axis", "axes"), cmp.Or(strings.Join(names, ", "), "discrete states take their values"))
	}
	for k, i := range axes {
		if s := &m.States[i]; s.IsDiscrete() {
			counts = slices.Insert(counts, k, len(s.Values))
		}
	}
	return counts, nil
}

func writeMDP(ctx context.Context, output *atomicfile.File, s *control.Solution) error {
	if s.Discretize == nil {
		return fmt.Errorf("the method %s has no finite MDP", s.Method)
	}
	m, value, err := s.Discretize(ctx)
	if err != nil {
		return err
	}
	return output.Write(ctx, func(w io.Writer) error { return export.WriteMDP(w, m, value, s.ComputeVertexOffsets()) })
}
