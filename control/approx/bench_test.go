package approx

import (
	"fmt"
	"testing"

	"bellmesh/control"
	"bellmesh/control/adaptive"
	"bellmesh/sim"
)

// BenchmarkResults times each solve, and measures its controller for the tables of docs/habilitation/approximation.md.
func BenchmarkResults(b *testing.B) {
	const samples = 200_000
	common := []control.Options{
		{Method: FittedValue}, {Method: PolicyTD}, {Method: PolicyResidual}, {Method: BellmanResidual}, {Method: FittedValue, Samples: samples},
	}
	carOnly := []control.Options{
		{Method: FittedValue, Approximator: polynomials}, {Method: FittedValue, Approximator: cosines}, {Method: FittedValue, Approximator: network},
		{Method: FittedValue, Norm: "l1"}, {Method: FittedValue, Norm: "sup"}, {Method: BellmanResidual, Approximator: network},
		{Method: PolicyTD, Samples: samples}, {Method: PolicyResidual, Samples: samples}, {Method: BellmanResidual, Samples: samples},
	}
	for _, name := range []string{"car-on-hill", "noisy-car", "pendulum", "double-integrator", "regulator", "noisy-regulator"} {
		b.Run(name, func(b *testing.B) {
			m := loadBuiltin(b, name)
			configurations := common
			starts := 40
			switch name {
			case "car-on-hill":
				configurations = append(configurations, carOnly...)
				starts = 200
			case "noisy-car":
				starts = 200
			}
			reference, err := adaptive.Solve(b.Context(), m, control.Options{Vertices: 20_000})
			if err != nil {
				b.Fatal(err)
			}
			best := simulateReturns(b, reference, starts)
			for _, o := range configurations {
				b.Run(fmt.Sprint(o.Method, ",", o.Approximator, o.Norm, ",", o.Samples), func(b *testing.B) {
					var s *control.Solution
					for b.Loop() {
						s = mustSolve(b, m, o)
					}
					reportMetrics(b, s, simulateReturns(b, s, starts), best)
				})
			}
		})
	}
}

// BenchmarkManyStates compares the default of fitted value iteration with radial functions on four to six states.
func BenchmarkManyStates(b *testing.B) {
	const startCount = 200
	for _, name := range []string{"cart-pole", "acrobot", "aircraft", "spacecraft", "quadrotor"} {
		for _, approximator := range []string{auto, radial} {
			b.Run(name+","+approximator, func(b *testing.B) {
				var s *control.Solution
				for b.Loop() {
					s = mustSolve(b, loadBuiltin(b, name), control.Options{Method: FittedValue, Approximator: approximator})
				}
				var meanReturn, goalPercentage float64
				for _, run := range simulateRuns(b, s, startCount) {
					meanReturn += run.Return / startCount
					if run.Outcome == sim.Goal {
						goalPercentage += 100.0 / startCount
					}
				}
				b.ReportMetric(meanReturn, "return")
				b.ReportMetric(goalPercentage, "%goal")
			})
		}
	}
}

func simulateRuns(b *testing.B, s *control.Solution, n int) []*sim.Run {
	x := sim.SampleKroneckerFrom(s.Model.UsualBox(), 5000, n)
	starts := make([][]float64, n)
	for k := range starts {
		starts[k] = x.Point(k, nil)
	}
	runs, err := s.SimulateAll(b.Context(), starts, control.RunOptions{Controller: control.Greedy, EndpointsOnly: true})
	if err != nil {
		b.Fatal(err)
	}
	return runs
}

func simulateReturns(b *testing.B, s *control.Solution, n int) (returns []float64) {
	for _, run := range simulateRuns(b, s, n) {
		returns = append(returns, run.Return)
	}
	return returns
}

func reportMetrics(b *testing.B, s *control.Solution, returns, referenceReturns []float64) {
	var mean, reference, reachableCount, successCount float64
	n := float64(len(returns))
	for k := range returns {
		mean += returns[k] / n
		reference += referenceReturns[k] / n
		if referenceReturns[k] > 0 {
			reachableCount++
			if returns[k] > 0 {
				successCount++
			}
		}
	}
	b.ReportMetric(mean, "return")
	b.ReportMetric(reference, "adaptive-return")
	b.ReportMetric(100*successCount/reachableCount, "%won")
	b.ReportMetric(float64(s.Status.Vertices), "coefficients")
	b.Log(s.Status.Stopped)
}
