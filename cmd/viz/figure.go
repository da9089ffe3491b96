package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"bellmesh/control/methods"
	"bellmesh/control/reference"
	"bellmesh/internal/atomicfile"
	"bellmesh/render/figure"
)

type figureCmd struct {
	Sources []string `arg:"" name:"source" help:"A saved solution, a problem to solve first, or a PNG that viz made. Several make lettered panels."`
	Output  string   `filename:"" short:"o" required:"" placeholder:"FILE.png|pdf|svg|gif" help:"The file to write; - is PNG on standard output."`
	Data    string   `filename:"" placeholder:"DIR" help:"Also write the plotted numbers into this directory, as CSV."`
	Animate string   `enum:",run,refinement" default:"" placeholder:"run|refinement" help:"What a GIF shows (default: run)."`
	contentFlags
	pageFlags
	projectionFlags
	solveFlags
}

func (*figureCmd) Help() string {
	return fmt.Sprintf("A figure is at most %d pixels wide.\n\nExamples:\n\n", figure.MaxPixels) +
		"  viz figure car-on-hill -o car.png --overlay mesh,gamma,runs --width 8.5cm\n" +
		"  viz figure car.png -o car.pdf --width 17cm --title 'Value V_0' --style grey\n" +
		"  viz figure cart-pole -o slice.svg --field policy --axes theta,omega --at y=0.5\n" +
		"  viz figure noisy-car -o fan.png --kind map,time --repeat 50 --seed 1\n" +
		"  viz figure spacecraft -o flight.gif --kind scene"
}

func (c *figureCmd) Run(ctx context.Context, out *streams) error {
	format, err := figure.DetectFormat(c.Output)
	if c.Output == atomicfile.StandardOutput {
		format = figure.PNG
		err = nil
	}
	if err != nil {
		return err
	}
	if c.Animate != "" && format != figure.GIF {
		return fmt.Errorf("--animate applies to a .gif, but --output is %s", c.Output)
	}
	edit, err := c.buildEdit()
	if err != nil {
		return err
	}
	f, sources, err := c.prepareFigure(format, &edit, out)
	if err != nil {
		return err
	}
	files, err := newFileSet(out, c.States, c.Sources...)
	if err != nil {
		return err
	}
	for _, argument := range c.Reference {
		if reference.IsFile(argument) {
			if err := files.AddInput(argument); err != nil {
				return err
			}
		}
	}
	output, err := c.prepareOutputs(files, format, sources)
	if err != nil {
		return err
	}
	write := func(w io.Writer) error { return f.Write(ctx, w, format) }
	if c.Animate == "refinement" {
		rounds, err := sources[0].buildRoundFigures(ctx, *f, &edit, out)
		if err != nil {
			return err
		}
		f = rounds[len(rounds)-1]
		if err := c.applyLegendEdits(f); err != nil {
			return err
		}
		for _, round := range rounds {
			round.Legend = f.Legend
		}
		write = func(w io.Writer) error { return figure.WriteRounds(ctx, w, rounds) }
	} else {
		for _, s := range sources {
			panels, err := s.buildPanels(ctx, out)
			if err != nil {
				return err
			}
			f.Panels = append(f.Panels, panels...)
		}
		if err := edit.Apply(f); err != nil {
			return err
		}
		if err := c.applyLegendEdits(f); err != nil {
			return err
		}
	}
	tables, err := c.prepareTables(files, f)
	if err != nil {
		return err
	}
	if err := output.Write(ctx, write); err != nil {
		return err
	}
	for file, table := range tables {
		if err := file.Write(ctx, table.Write); err != nil {
			return err
		}
	}
	return nil
}

// prepareFigure opens the sources and validates everything that needs no solution. The returned figure has no panels yet.
func (c *figureCmd) prepareFigure(format figure.Format, edit *figure.Edit, out *streams) (f *figure.Figure, sources []*figureSource, err error) {
	spec, err := c.loadReference()
	if err != nil {
		return nil, nil, err
	}
	for _, name := range c.Sources {
		s, err := c.openFigureSource(name, format, edit, spec)
		if err != nil {
			return nil, nil, err
		}
		if err := c.applyProjection(s); err != nil {
			return nil, nil, err
		}
		if s.problem != nil {
			if err := s.validateReferenceUse(out); err != nil {
				return nil, nil, err
			}
		}
		sources = append(sources, s)
	}
	first := sources[0]
	hasProblem := slices.ContainsFunc(sources, func(s *figureSource) bool { return s.savedFigure == nil })
	switch {
	case !hasProblem && (c.contentFlags.isAnySet() || c.Seed != 0 || c.requiresSolve()):
		return nil, nil, errors.New("a PNG is drawn again from the data inside it, so only its size, style, labels and limits can change; `viz show` prints its problem")
	case c.Animate == "refinement" && (len(sources) > 1 || !hasProblem || first.options.From != nil && !c.requiresSolve()):
		return nil, nil, errors.New("--animate refinement needs exactly one source: a problem, or a saved solution with a larger budget")
	}
	f = &figure.Figure{Page: figure.Page{Width: figure.FullWidth, DPI: figure.PrintDPI}}
	if len(sources) > 1 {
		assignTitles(sources)
	} else if first.savedFigure != nil {
		f.Page = first.savedFigure.Page
		f.Columns = first.savedFigure.Columns
		f.Title = first.savedFigure.Title
		f.NoLegend = first.savedFigure.NoLegend
		f.Legend = first.savedFigure.Legend
	}
	if sources, err = extractDifferences(sources); err != nil {
		return nil, nil, err
	}
	if sources, err = c.extractErrorStudies(sources); err != nil {
		return nil, nil, err
	}
	panelCount := 0
	for _, s := range sources {
		panelCount += s.countPanels()
	}
	if format == figure.GIF {
		f.Page.DPI = figure.AnimationDPI
	}
	if err := c.pageFlags.apply(f); err != nil {
		return nil, nil, err
	}
	if _, err = f.ValidateGrid(panelCount); err == nil && format == figure.GIF {
		err = f.Page.ValidateGIFWidth()
	}
	return f, sources, cmp.Or(err, edit.Validate(panelCount))
}

// assignTitles sets each source's title to that of its problem, or to its file name if the title is not unique.
func assignTitles(sources []*figureSource) {
	titleCounts := map[string]int{}
	for _, s := range sources {
		if s.problem != nil {
			titleCounts[s.problem.Title]++
		}
	}
	for _, s := range sources {
		if s.problem != nil && titleCounts[s.problem.Title] == 1 {
			s.title = s.problem.Title
		} else {
			s.title = strings.TrimSuffix(filepath.Base(s.name), filepath.Ext(s.name))
		}
	}
}

// prepareOutputs validates and returns the --output file, and validates the --data files that the requests will write.
func (c *figureCmd) prepareOutputs(files *atomicfile.Set, format figure.Format, sources []*figureSource) (*atomicfile.File, error) {
	if c.Data != "" {
		if err := atomicfile.MakeDirectory(c.Data); err != nil {
			return nil, err
		}
	}
	var replaceable []string
	if len(sources) == 1 && sources[0].savedFigure != nil && format == figure.PNG { // the new PNG holds the same recipe
		replaceable = c.Sources
	}
	output, err := files.AddOutput(c.Output, replaceable...)
	if err != nil || c.Data == "" {
		return output, err
	}
	panelCount := 0
	for _, s := range sources {
		panelCount += s.countPanels()
	}
	firstPanel := 0
	for _, s := range sources {
		for k, request := range s.requests {
			for _, name := range request.ListTableFiles(firstPanel+k, panelCount, methods.LookupTraits(s.getMethod()).UsesPointCloud) {
				if _, err := files.PrepareOnce(filepath.Join(c.Data, name)); err != nil {
					return nil, err
				}
			}
		}
		firstPanel += s.countPanels()
	}
	return output, nil
}

// prepareTables returns the tables of --data keyed by output file.
func (c *figureCmd) prepareTables(files *atomicfile.Set, f *figure.Figure) (map[*atomicfile.File]figure.Table, error) {
	if c.Data == "" {
		return nil, nil
	}
	tables, err := f.ListTables()
	if err != nil {
		return nil, err
	}
	byFile := map[*atomicfile.File]figure.Table{}
	for _, table := range tables {
		file, err := files.PrepareOnce(filepath.Join(c.Data, table.FileName))
		if err != nil {
			return nil, err
		}
		byFile[file] = table
	}
	return byFile, nil
}
