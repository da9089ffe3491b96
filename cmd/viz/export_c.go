package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"

	"bellmesh/control"
	"bellmesh/control/cexport"
	"bellmesh/internal/atomicfile"
	"bellmesh/sim/problem"
)

const (
	// checkedStateCount is the number of random states at which an exported controller is compared with its solution.
	checkedStateCount = 10_000
	// maxMismatchCount of those may differ without a tie, since the test for one can miss it. More show a fault.
	maxMismatchCount = checkedStateCount / 1000
)

func isCSource(path string) bool { return strings.EqualFold(filepath.Ext(path), ".c") }

// validateControllerFlags returns the bytes of --size, or no limit.
func (c *exportCmd) validateControllerFlags() (size uint64, err error) {
	switch {
	case c.MDP || c.usesGrid() || c.Field != nil:
		return 0, errors.New("-o FILE.c writes the whole policy and value, and takes no --mdp, --grid, --axes, --at or --field")
	case c.Evaluate == control.EvaluateTrajectory:
		return 0, errors.New("-o FILE.c evaluates the mesh, so it takes no --evaluate trajectory")
	case c.Size == "":
		return math.MaxUint64, nil
	}
	if size, err = humanize.ParseBytes(c.Size); err != nil {
		return 0, fmt.Errorf("--size is %q, expected a size such as 256KB or 2MiB", c.Size)
	}
	return size, nil
}

// exportController writes the C file and its header.
func (c *exportCmd) exportController(ctx context.Context, out *streams) error {
	size, err := c.validateControllerFlags()
	if err != nil {
		return err
	}
	p, options, err := c.openSource(c.Source)
	if err != nil {
		return err
	}
	files, err := newFileSet(out, "", c.Source)
	if err = cmp.Or(err, cexport.ValidateMethod(options.Method)); err != nil {
		return err
	}
	stem := strings.TrimSuffix(c.Output, filepath.Ext(c.Output))
	source, sourceErr := files.AddOutput(c.Output)
	header, headerErr := files.AddOutput(stem + ".h")
	if err := cmp.Or(sourceErr, headerErr); err != nil {
		return err
	}
	s, err := c.obtainSolution(ctx, p, options, out)
	if err != nil {
		return err
	}
	controller, err := cexport.New(ctx, s, strings.TrimSuffix(filepath.Base(c.Output), filepath.Ext(c.Output)))
	if err != nil {
		return err
	}
	var report strings.Builder
	if controller, err = c.coarsenController(ctx, controller, size, p, options, &report, out); err != nil {
		return err
	}
	if err := checkController(ctx, controller, c.Workers, &report); err != nil {
		return err
	}
	code := controller.FormatSource()
	if err := cmp.Or(writeBytes(ctx, source, code), writeBytes(ctx, header, controller.FormatHeader())); err != nil {
		return err
	}
	_, err = fmt.Fprintf(out.getReportWriter(source), "functions  %s\nsize       %s in %s bytes of arrays, %s with the allowance for code; %s of source\n%s",
		strings.Join(controller.ListFunctions(), ", "), controller.Solution.FormatSize(), humanize.Comma(int64(controller.CountArrayBytes())),
		humanize.Bytes(uint64(controller.EstimateBytes())), humanize.Bytes(uint64(len(code))), report.String())
	return err
}

// coarsenController returns a controller that fits into size bytes, and reports the return that it loses.
func (c *exportCmd) coarsenController(ctx context.Context, full *cexport.Controller, size uint64, p *problem.Problem, o control.Options, report io.Writer, out *streams) (*cexport.Controller, error) {
	coarse, err := full.Coarsen(ctx, size, func(vertexCount int) (*control.Solution, error) {
		return solveWithProgress(ctx, p, control.Options{Vertices: vertexCount, Criterion: full.Solution.Criterion, Memory: o.Memory, Workers: o.Workers}, out)
	})
	if err != nil || c.Size == "" {
		return coarse, err
	}
	if coarse == full {
		fmt.Fprintf(report, "loss       no return lost: the solution fits into %s\n", c.Size)
		return full, nil
	}
	if status := coarse.Solution.Status; !status.Converged {
		fmt.Fprintf(out.stderr, "viz: the coarser solution has not converged (residual %.2g)\n", status.Residual)
	}
	loss, err := full.Solution.MeasureReturnLoss(ctx, coarse.Solution, c.Workers)
	if err != nil {
		return nil, fmt.Errorf("measuring the return that --size loses: %w", err)
	}
	if math.IsNaN(loss.Loss) {
		fmt.Fprintf(report, "loss       the return lost is unknown: no start has a run that succeeds with both meshes\n")
	} else {
		fmt.Fprintf(report, "loss       return lost %.3g ± %.2g: the mean is %.6g, and %.6g with %s\n",
			loss.Loss, loss.StandardError, loss.MeanReturns[1], loss.MeanReturns[0], full.Solution.FormatSize())
	}
	fmt.Fprintf(report, "failures   %d of %d runs, and %d with %s\n", loss.FailedCounts[1], loss.RunCount, loss.FailedCounts[0], full.Solution.FormatSize())
	return coarse, nil
}

// checkController compares the compiled controller with its solution if there is a compiler, and refuses one that disagrees.
func checkController(ctx context.Context, controller *cexport.Controller, workers int, report io.Writer) error {
	if _, err := exec.LookPath(cexport.Compiler[0]); err != nil {
		fmt.Fprintf(report, "agreement  not measured, nor the time per call: there is no compiler %s\n", cexport.Compiler[0])
		return nil
	}
	a, err := controller.Check(ctx, cexport.Compiler, checkedStateCount, workers)
	if err != nil {
		fmt.Fprintf(report, "agreement  not measured, nor the time per call: %v\n", err)
		return ctx.Err()
	}
	if count := max(a.ValueMismatchCount, a.PolicyMismatchCount, a.FilterMismatchCount); count > maxMismatchCount {
		return fmt.Errorf("the C export does not reproduce this solution: it differs at %d of %d random states, expected at most %d; %s", count, a.StateCount, maxMismatchCount, a.FirstMismatch)
	}
	fmt.Fprintf(report, "agreement  of %s random states, %d differ from the mesh in the value and %d in the policy", humanize.Comma(int64(a.StateCount)), a.ValueMismatchCount, a.PolicyMismatchCount)
	if controller.HasFilter() {
		fmt.Fprintf(report, ", and %d in the filter", a.FilterMismatchCount)
	}
	fmt.Fprintf(report, "; ties: %d", a.TieCount)
	if a.FirstMismatch != "" {
		fmt.Fprintf(report, "\nfirst      %s", a.FirstMismatch)
	}
	fmt.Fprintf(report, "\ntime       %.2f µs per call of the policy, with %s\n", a.TimePerCall.Seconds()*1e6, strings.Join(cexport.Compiler, " "))
	return nil
}

func writeBytes(ctx context.Context, file *atomicfile.File, content []byte) error {
	return file.Write(ctx, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}
