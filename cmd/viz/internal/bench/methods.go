package bench

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"bellmesh/control"
)

// measureMethods times the solvers that the other tables omit.
func measureMethods(s *session) error {
	s.writeRow("problem", "method", "vertices", "time", "value at the first start", "ten times as many", "value")
	for _, c := range []struct {
		problem, method string
		vertices        int
	}{
		{"savings", "adaptive", 4000},
		{"epidemic", "adaptive", 150_000},
		{"noisy-regulator", "adaptive", 50_000},
		{"noisy-car", "adaptive", 50_000},
		{"noisy-car", "finite-difference", 50_000},
		{"noisy-car", "point-cloud", 15_000},
		{"car-on-hill", "finite-difference", 100_000},
		{"car-on-hill", "point-cloud", 30_000},
		{"quadrotor", "adaptive", 400_000},
		{"quadrotor", "point-cloud", 8000},
	} {
		cells := []string{c.problem, c.method, humanize.Comma(int64(s.scaleSize(c.vertices)))}
		for _, vertices := range [2]int{c.vertices, 10 * c.vertices} {
			solution, err := s.solve(c.problem, control.Options{Method: c.method, Vertices: s.scaleSize(vertices)})
			if err != nil {
				return err
			}
			value := fmt.Sprintf("%.4f", solution.Value.At(solution.Model.Starts[0]))
			if !solution.Status.Converged {
				value += " (not converged)"
			}
			cells = append(cells, formatMilliseconds(solution.Status.Elapsed), value)
		}
		s.writeRow(cells...)
	}
	return nil
}

// measureTraining times the methods that learn or fit, with each budget and with ten times that.
func measureTraining(s *session) error {
	s.writeRow("problem", "method", "size", "time", "return at the first start", "ten times the budget", "return")
	for _, c := range []struct {
		problem, method       string
		samples, coefficients int
	}{
		{"pendulum", "learn-direct", 2_000_000, 0},
		{"pendulum", "learn-indirect", 1_000_000, 0},
		{"pendulum", "q-learning", 2_000_000, 0},
		{"pendulum", "fitted-value", 0, 1000},
		{"pendulum", "policy-td", 0, 400},
		{"pendulum", "residual-net", 0, 100},
		{"reaching", "policy-gradient", 500_000, 0},
	} {
		cells := []string{c.problem, c.method}
		for _, factor := range [2]int{1, 10} {
			o := control.Options{Method: c.method}
			if c.samples > 0 {
				o.Samples = s.scaleSize(factor * c.samples)
			} else {
				o.Vertices = max(30, int(s.Scale*float64(factor*c.coefficients)))
			}
			solution, err := s.solve(c.problem, o)
			if err != nil {
				return err
			}
			run, err := solution.Simulate(s.ctx, solution.Model.Starts[0], control.RunOptions{EndpointsOnly: true, Evaluation: control.EvaluateMesh})
			if err != nil {
				return err
			}
			if factor == 1 {
				cells = append(cells, solution.FormatSize())
			}
			cells = append(cells, formatMilliseconds(solution.Status.Elapsed), fmt.Sprintf("%.3f", run.Return))
		}
		s.writeRow(cells...)
	}
	return nil
}
