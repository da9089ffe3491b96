package window

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"bellmesh/control"
	"bellmesh/control/archive"
	"bellmesh/internal/document"
	"bellmesh/internal/shell"
	"bellmesh/render/figure"
	"bellmesh/sim/problem"
)

// commandInput is what a `viz figure` command draws a job's figure from.
type commandInput uint8

const (
	problemInput  commandInput = iota // the problem, solved again
	solutionInput                     // a saved solution per source
	recipeInput                       // the data in a PNG of the figure
	noInput                           // no command draws the figure
)

// figureCommand is the `viz figure` command that writes the same file as a job.
type figureCommand struct {
	input commandInput
	// reason says why the input is not the problem.
	reason string
	// companions are the paths of the files that the command reads, and that must be saved with the figure.
	companions []string
	line       string
}

// buildCommand returns the command that writes the job's figure to the absolute path output. It reads the problem's file.
func (j *figureJob) buildCommand(output string) (c figureCommand) {
	source := j.findProblemSource()
	c.input, c.reason = j.selectInput(source != "")
	stem := strings.TrimSuffix(output, filepath.Ext(output))
	var args arguments
	switch c.input {
	case noInput:
		return c
	case problemInput:
		args = arguments{source}
		j.addSolverFlags(&args)
	case solutionInput:
		c.companions = []string{stem + archive.Extension}
		if len(j.sources) == 2 {
			c.companions = []string{stem + "-a" + archive.Extension, stem + "-b" + archive.Extension}
		}
		args = slices.Clone(c.companions)
		if j.isSavedAtOrigin() {
			c.reason = "The solution is that of " + filepath.Base(j.originPath)
			c.companions = nil
			args = arguments{j.originPath}
		}
	case recipeInput:
		args = arguments{output}
		if j.format != figure.PNG {
			c.companions = []string{stem + "-data" + string(figure.PNG)}
			args = slices.Clone(c.companions)
		}
		args.addIf(j.format == figure.GIF, "dpi", strconv.Itoa(j.page.DPI))
	}
	if c.input != recipeInput {
		j.addContentFlags(&args)
		j.addPageFlags(&args)
	}
	c.line = shell.Join(slices.Concat([]string{"viz", "figure"}, args, []string{"-o", output}))
	return c
}

// findProblemSource returns the path or the built-in name under which viz reads the problem's text, or "" if there is none.
func (c *snapshot) findProblemSource() string {
	if isRegularFile(c.path) {
		if _, text, err := problem.ReadSource(c.path); err == nil && document.Decode(text).Text == document.Decode([]byte(c.problem.Source)).Text {
			return c.path
		}
	}
	if slices.ContainsFunc(problem.Builtins(), func(b problem.Builtin) bool { return b.Name == c.problem.Name && b.Source == c.problem.Source }) {
		return c.problem.Name
	}
	return ""
}

// compareWithOrigin reports whether the file that was opened still holds the snapshot's only solution.
func (c *snapshot) compareWithOrigin() bool {
	if len(c.sources) > 1 || !strings.EqualFold(filepath.Ext(c.originPath), archive.Extension) || !isRegularFile(c.originPath) {
		return false
	}
	saved, err := archive.Open(c.originPath)
	if err != nil {
		return false
	}
	shown := c.sources[0].getSolution()
	p := saved.Model.System.(*problem.Problem)
	return p.Source == c.problem.Source && maps.Equal(p.Overrides, c.problem.Overrides) && saved.Method == shown.Method && reflect.DeepEqual(saved.Data, shown.Data)
}

// isRegularFile reports whether path can be read again. A pipe would block.
func isRegularFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// selectInput returns the most general input that gives the same figure, and why no more general one does.
func (j *figureJob) selectInput(hasProblemSource bool) (commandInput, string) {
	reason := j.explainIrreproducible(hasProblemSource)
	switch {
	case reason == "":
		return problemInput, ""
	case j.animation == roundAnimation:
		return noInput, reason
	case j.canDrawFromSolutions():
		return solutionInput, reason
	case j.hasChangingSlice() && j.hasKind(figure.Kind.HasField): // a recipe holds one slice
		return noInput, reason
	}
	return recipeInput, reason
}

// explainIrreproducible returns why solving the problem again would give another figure, or "" if it would not.
func (j *figureJob) explainIrreproducible(hasProblemSource bool) string {
	source := &j.sources[0]
	status := source.getSolution().Status
	usesRounds := j.animation == roundAnimation || slices.Contains(j.kinds, figure.Convergence) && !j.hasErrorPlot()
	switch {
	case j.showsDrivenRun():
		return "No flag describes the run that you drove"
	case len(j.sources) > 1:
		return "The two solutions have options of their own"
	case source.hasFollowedStarts:
		return "Refinement has followed your starts"
	case status.Stopped == "":
		return "This round is not the last"
	case source.options.Time > 0 || status.IsTruncated():
		return "The solve depends on the machine's speed or memory"
	case !source.isReproducible:
		return "This solution comes from an earlier one"
	case !hasProblemSource:
		return "The problem's text is not saved"
	case usesRounds && len(source.rounds) != status.Rounds:
		return "The window has skipped rounds"
	}
	return ""
}

// canDrawFromSolutions reports whether saved solutions hold everything that the figure depends on.
func (j *figureJob) canDrawFromSolutions() bool {
	return !j.showsDrivenRun() && !slices.ContainsFunc(j.sources, func(s figureSource) bool {
		isWeighted := j.view.Field == "influence" && j.view.Target == nil || j.view.Field == "criterion"
		// The window keeps the trajectories that it optimized before it moved vertices to the starts.
		hasTrajectories := j.sliceEvaluation != control.EvaluateMesh && j.view.DependsOnEvaluation(s.getSolution())
		return slices.Contains(j.kinds, figure.Convergence) && !j.hasErrorPlot() && !j.usesStoredHistory(&s) ||
			s.hasFollowedStarts && j.hasKind(figure.Kind.HasField) && (isWeighted || hasTrajectories)
	})
}
