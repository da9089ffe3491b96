package export

import (
	"context"
	"slices"

	"bellmesh/control"
	"bellmesh/control/plan"
	"bellmesh/internal/par"
)

// minContinuationCount is the number of points along an axis from which continuation is quicker than a query of every point.
const minContinuationCount = 33

// UsesTrajectories reports whether the value and the policy come from optimized trajectories.
// The choice is made for the whole export, so that a file has a single source.
func (e Export) UsesTrajectories(s *control.Solution) (bool, error) {
	selected, err := e.selectSolutionFields(s)
	if err != nil || e.Grid == nil || !slices.ContainsFunc(selected, fieldSpec.dependsOnEvaluation) {
		return false, err
	}
	return s.UsesTrajectories(e.Evaluation, plan.Slice{Axes: e.Grid.Axes, Ranges: newLattice(s.Model, e.Grid).ranges, At: e.Grid.At})
}

// optimizeGrid fills the result from optimized trajectories, a slice of the grid's last two axes at a time.
// Its ValueErrors may be nil.
func (d *dataset) optimizeGrid(ctx context.Context, result *control.QueryResult) error {
	grid := newLattice(d.model, d.Grid)
	first := max(len(grid.Axes)-2, 0)
	sliceSize := grid.strides[first] * grid.Counts[first]
	n := d.PointCount()
	for from := 0; from < n; from += sliceSize {
		reportProgress := func(fraction float64) {
			d.reportProgress((float64(from) + fraction*float64(sliceSize)) / float64(n))
		}
		var err error
		if slices.Max(grid.Counts[first:]) < minContinuationCount {
			err = d.queryPoints(ctx, from, from+sliceSize, result, reportProgress)
		} else {
			slice := plan.Slice{Axes: grid.Axes[first:], Ranges: grid.ranges[first:], At: d.computePositions(from, from+1).Point(0, nil)}
			err = d.sampleSlice(ctx, slice, from, from+sliceSize, result, reportProgress)
		}
		if err != nil {
			return err
		}
		reportProgress(1)
	}
	return nil
}

// queryPoints fills a range of the result by optimizing from each point.
func (d *dataset) queryPoints(ctx context.Context, from, to int, result *control.QueryResult, reportProgress func(float64)) error {
	options := control.QueryOptions{Evaluation: control.EvaluateTrajectory, Workers: d.Workers, Progress: reportProgress}
	part, err := d.solution.Query(ctx, d.computePositions(from, to), options)
	if err != nil {
		return err
	}
	copy(result.Values[from:], part.Values)
	result.Controls.View(from, to, nil).CopyFrom(part.Controls)
	if result.ValueErrors != nil {
		copy(result.ValueErrors[from:], part.ValueErrors)
	}
	return part.PolicyError
}

// sampleSlice fills a range of the result, whose points lie on a slice, by continuation.
func (d *dataset) sampleSlice(ctx context.Context, slice plan.Slice, from, to int, result *control.QueryResult, reportProgress func(float64)) error {
	counts := d.Grid.Counts[len(d.axes)-len(slice.Axes):]
	solved, err := d.solution.SolveSlice(ctx, slice, plan.SliceOptions{
		Resolution: selectResolution(counts), Workers: d.Workers,
		Publish: func(_ *plan.SliceSolution, fraction float64) { reportProgress(fraction) },
	})
	if err != nil {
		return err
	}
	sliced := d.solution.WithSlice(solved)
	estimateErrors, err := sliced.LoadErrorField(ctx)
	if err != nil {
		return err
	}
	return par.ForChunks(ctx, d.Workers, to-from, errorBatchSize, func(_, begin, end int) error {
		begin, end = from+begin, from+end
		x := d.computePositions(begin, end)
		sliced.Value(x, result.Values[begin:end])
		if result.ValueErrors != nil {
			estimateErrors(x, result.ValueErrors[begin:end])
		}
		return sliced.Policy(x, result.Controls.View(begin, end, nil))
	})
}

// selectResolution returns the number of cells to resolve a slice with these point counts to: twice those of its finer
// axis, since its points need not be cell corners, unless that exceeds both its coarser axis and the usual resolution.
func selectResolution(counts []int) int {
	const usualResolution = 256
	return min(2*(slices.Max(counts)-1), max(slices.Min(counts)-1, usualResolution))
}

func (d *dataset) reportProgress(fraction float64) {
	if d.Progress != nil {
		d.Progress(fraction)
	}
}
