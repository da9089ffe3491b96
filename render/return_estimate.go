package render

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat"

	"bellmesh/sim"
)

// ReturnEstimate is a Monte Carlo estimate of the expected return.
type ReturnEstimate struct {
	PathCount int
	// Mean is the sample mean, which is infinite if a path violated a constraint. [ReturnEstimate.StdErr] is its standard error.
	Mean, StdErr float64
	// InfeasibleCount is the number of paths that violated a constraint.
	InfeasibleCount int
}

// EstimateReturn returns the mean of the runs' returns, with its standard error.
func EstimateReturn(runs []*sim.Run) ReturnEstimate {
	e := ReturnEstimate{PathCount: len(runs)}
	returns := make([]float64, len(runs))
	for k, run := range runs {
		returns[k] = run.Return
		if math.IsInf(run.Return, 0) {
			e.Mean = run.Return
			e.InfeasibleCount++
		}
	}
	if e.InfeasibleCount == 0 {
		e.Mean = stat.Mean(returns, nil)
	}
	if e.InfeasibleCount == 0 && e.PathCount > 1 {
		e.StdErr = stat.StdErr(stat.StdDev(returns, nil), float64(e.PathCount))
	}
	return e
}

// FormatValue formats x, such as the predicted value, with the number of decimals that the standard error justifies.
func (e ReturnEstimate) FormatValue(x float64) string {
	if !(e.StdErr > 1e-6*math.Abs(e.Mean)) {
		return FormatNumber(x, 4)
	}
	return FormatFixed(x, e.StdErr/3)
}

// String formats the mean ± its standard error.
func (e ReturnEstimate) String() string {
	switch {
	case e.InfeasibleCount > 0:
		return fmt.Sprintf("%s (%d of %d)", FormatNumber(e.Mean, 4), e.InfeasibleCount, e.PathCount)
	case !(e.StdErr > 1e-6*math.Abs(e.Mean)):
		return e.FormatValue(e.Mean)
	}
	return e.FormatValue(e.Mean) + " ± " + e.FormatValue(e.StdErr)
}
