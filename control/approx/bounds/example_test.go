package bounds_test

import (
	"context"
	"fmt"
	"log"

	"bellmesh/control/approx/bounds"
	"bellmesh/control/fit"
)

func check[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// newMachine returns the MDP of a machine that is new, used or worn, and linear features. The actions are to run it and to overhaul it.
func newMachine() (*bounds.MDP, *fit.Design) {
	m := check(bounds.New(0.8,
		bounds.Action{Reward: []float64{4, 3, 0}, Kernel: bounds.Matrix([][]float64{{0.5, 0.4, 0.1}, {0, 0.6, 0.4}, {0, 0, 1}})},
		bounds.Action{Reward: []float64{1, 1, 1}, Kernel: bounds.Matrix([][]float64{{0.8, 0.2, 0}, {0.8, 0.2, 0}, {0.6, 0.3, 0.1}})},
	))
	return m, fit.DesignOf([][]float64{{1, 0}, {1, 1}, {1, 2}})
}

func ExampleValueIteration() {
	ctx := context.Background()
	m, line := newMachine()
	run := check(bounds.ValueIteration{Features: line, Norm: fit.L2, Steps: 60}.Run(ctx, m))
	_, policy := run.Last()

	// Theorem 4 needs only C and the errors of the fits.
	mu := m.Uniform()
	epsilon := 0.0
	for _, e := range check(m.FitErrors(run)) {
		epsilon = max(epsilon, fit.L2.Of(e, mu))
	}
	c := check(m.Concentration(ctx, mu))
	fmt.Printf("policy %v, C = %.2f, Theorem 4: %.1f\n", policy, c, bounds.Theorem4(m.Gamma(), c, fit.L2, epsilon))

	// Theorem 3 needs the optimal policy.
	best := check(m.Solve(ctx))
	fmt.Printf("Theorem 3: %.1f, loss: %.1f\n", check(best.Theorem3(ctx, run, fit.L2, mu)).Loss, fit.L2.Of(check(best.Loss(ctx, policy)), mu))
	// Output:
	// policy [0 0 1], C = 2.79, Theorem 4: 16.4
	// Theorem 3: 9.9, loss: 0.0
}

func ExamplePolicyIteration() {
	ctx := context.Background()
	m, line := newMachine()
	run := check(bounds.PolicyIteration{Features: line, Evaluator: bounds.QuadraticResidual, Steps: 5}.Run(ctx, m))
	v, policy := run.Last()

	density := check(m.Density(ctx, m.Uniform()))
	capacity := check(m.Capacity(ctx, line, nil, check(m.Policies())))
	fmt.Printf("policy %v, Theorem 6: %.1f\n", policy, bounds.Theorem6(m.Gamma(), density, capacity))
	fmt.Printf("Theorem 8: %.2f\n", check(check(m.Solve(ctx)).Theorem8(ctx, v, fit.L1, m.Uniform())).Loss)
	// Output:
	// policy [0 0 1], Theorem 6: 343.7
	// Theorem 8: 2.07
}
