package bench

import (
	"fmt"

	"bellmesh/control/gradient"
	"bellmesh/sim/problem"
)

const stockProblem = `
parameters = { r = 0.05, sigma = 0.3 }
state = [{ name = "S", rate = "r*S", noise = "sigma*S" }]`

// measureSensitivity times complete estimates. It counts only the finest steps of the paths that are averaged.
func measureSensitivity(s *session) error {
	const steps = 256
	d, err := problem.ParseDiffusion("stock", []byte(stockProblem), problem.SensitivityQuery{Parameters: []string{"r"}, Start: "100", Payoff: "max(S - 105, 0)"})
	if err != nil {
		return err
	}
	paths := s.scaleSize(100_000)
	s.writeRow("estimator", "million path-steps a second", "on one thread")
	for _, name := range gradient.Estimators() {
		cells := []string{name}
		for _, workers := range []int{0, 1} {
			elapsed, err := measureMinDuration(2, func() error {
				_, err := gradient.Estimate(s.ctx, d, gradient.Options{Horizon: 1, Estimator: name, Paths: paths, Steps: steps, Workers: workers})
				return err
			})
			if err != nil {
				return err
			}
			cells = append(cells, fmt.Sprintf("%.0f", float64(paths*steps)/1e6/elapsed.Seconds()))
		}
		s.writeRow(cells...)
	}
	return nil
}
