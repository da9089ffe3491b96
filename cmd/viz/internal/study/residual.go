package study

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"bellmesh/control"
	"bellmesh/control/approx/residualnet"
	"bellmesh/control/methods"
	"bellmesh/internal/par"
	"bellmesh/sim"
)

// residualStudy is the study of §4.1, with its size parameters.
type residualStudy struct {
	coefficientCount          int
	seedCount, plainSeedCount int // on the plateau, the result of the plain variant varies widely with the seed
	referenceVertexCount      int // of the car's reference solution
	startCount                int // of the runs that evaluate a policy
	dpi                       int
}

var fullResidual = residualStudy{coefficientCount: 600, seedCount: 3, plainSeedCount: 12, referenceVertexCount: 40_000, startCount: 200, dpi: 300}

var (
	residualProblems   = []string{"plateau", "car-on-hill"}
	residualParameters = []parameter{{name: "seed", description: "the first of the networks' seeds", upper: 1e9, isInteger: true}}
)

// computePlateauValue returns the value function of the problem plateau: the discount over the distance to an end or to the plateau.
func computePlateauValue(beta, x float64) float64 {
	distance := min(x, 1-x)
	return math.Exp(-beta * max(min(distance, 0.4-distance), 0))
}

// computeGeneralizedSolution returns V_g, which solves the same equation (23) at all but three points.
func computeGeneralizedSolution(beta, x float64) float64 {
	distance := min(x, 1-x)
	if distance <= 0.4 {
		return math.Exp(beta * distance)
	}
	return 1 + (1-math.Exp(-0.4*beta))*math.Exp(beta*distance)
}

// networkTraining is one training, with its measurements.
type networkTraining struct {
	problem, variant string
	seed             uint64
	solution         *control.Solution
	hamiltonian      sim.Field
	medianH          float64 // of |H| over the box
	valueError       float64 // the mean of |V_α − V| over the box
	loss             float64 // the mean regret of the policy's return
}

// referenceData holds a problem's reference values and returns.
type referenceData struct {
	solution        *control.Solution
	points, starts  sim.Batch
	values, returns []float64
}

func (r residualStudy) newReferenceData(ctx context.Context, problem string, m *sim.Model) (*referenceData, error) {
	reference := &referenceData{points: sim.SampleKronecker(m.Box(), 4000), starts: sim.SampleKronecker(m.Box(), r.startCount), values: make([]float64, 4000)}
	if problem == "plateau" {
		for k, x := range reference.points[0] {
			reference.values[k] = computePlateauValue(m.Discount, x)
		}
		reference.returns = reference.values[:r.startCount] // the starts are the first points
		return reference, nil
	}
	var err error
	if reference.solution, err = methods.Solve(ctx, m, control.Options{Vertices: r.referenceVertexCount}); err != nil {
		return nil, err
	}
	reference.solution.Value(reference.points, reference.values)
	reference.returns, _, err = simulateGreedyReturns(ctx, reference.solution, reference.starts)
	return reference, err
}

func (reference *referenceData) evaluateTraining(ctx context.Context, training *networkTraining) (err error) {
	if training.hamiltonian, err = residualnet.Hamiltonian(training.solution); err != nil {
		return err
	}
	values := make([]float64, len(reference.values))
	training.solution.Value(reference.points, values)
	training.valueError = floats.Distance(values, reference.values, 1) / float64(len(values))
	training.hamiltonian(reference.points, values)
	for k, h := range values {
		values[k] = math.Abs(h)
	}
	slices.Sort(values)
	training.medianH = values[len(values)/2]
	returns, _, err := simulateGreedyReturns(ctx, training.solution, reference.starts)
	training.loss = stat.Mean(reference.returns, nil) - stat.Mean(returns, nil)
	return err
}

// networkTrainings is all the trainings of the study.
type networkTrainings []*networkTraining

// selectVariant returns the trainings of a variant by increasing residual, the only selection criterion available to a user.
func (trainings networkTrainings) selectVariant(problem, variant string) networkTrainings {
	selected := slices.DeleteFunc(slices.Clone(trainings), func(training *networkTraining) bool {
		return training.problem != problem || training.variant != variant
	})
	slices.SortStableFunc(selected, func(a, b *networkTraining) int {
		return cmp.Compare(a.solution.Status.Residual, b.solution.Status.Residual)
	})
	return selected
}

func (r residualStudy) listTrainings(firstSeed uint64) (trainings networkTrainings) {
	for _, variant := range slices.Backward(residualnet.Variants()) { // the slowest first, for load balancing
		for _, problem := range residualProblems {
			seeds := r.seedCount
			if variant == residualnet.Plain && problem == "plateau" {
				seeds = r.plainSeedCount
			}
			for seed := range uint64(seeds) {
				trainings = append(trainings, &networkTraining{problem: problem, variant: variant, seed: firstSeed + seed})
			}
		}
	}
	return trainings
}

func (r residualStudy) run(ctx context.Context, s *session) (*Report, error) {
	for _, spec := range residualFigures {
		if err := s.prepareOutputs(spec.file); err != nil {
			return nil, err
		}
	}
	s.logProgress("solving the car on a mesh, for reference")
	references := map[string]*referenceData{}
	for _, problem := range residualProblems {
		reference, err := r.newReferenceData(ctx, problem, s.models[problem])
		if err != nil {
			return nil, err
		}
		references[problem] = reference
	}
	var progressMutex sync.Mutex
	trainings := r.listTrainings(uint64(s.parameterValues["seed"]))
	doneCount := 0
	err := par.TryFor(ctx, 0, len(trainings), func(_, i int) (err error) {
		training := trainings[i]
		o := control.Options{Method: residualnet.Name, Variant: training.variant, Vertices: r.coefficientCount, Seed: training.seed, Workers: 1}
		if training.solution, err = methods.Solve(ctx, s.models[training.problem], o); err != nil {
			return err
		}
		if err := references[training.problem].evaluateTraining(ctx, training); err != nil {
			return err
		}
		progressMutex.Lock()
		defer progressMutex.Unlock()
		doneCount++
		s.logProgress("%d of %d: %s, %s, seed %d: residual %.3f, error %.3f", doneCount, len(trainings), training.problem, training.variant, training.seed, training.solution.Status.Residual, training.valueError)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if err := writeResidualFigures(ctx, s, trainings, references["car-on-hill"].solution, r.dpi); err != nil {
		return nil, err
	}
	return trainings.buildReport(), nil
}

func (trainings networkTrainings) buildReport() *Report {
	table := newTextTable()
	numbers := map[string]float64{}
	fmt.Fprintln(table, "problem\tvariant\tresidual\tmedian |H|\ttrue error\tpolicy's loss\tseeds\ttheir true errors")
	for _, problem := range residualProblems {
		for _, variant := range residualnet.Variants() {
			selected := trainings.selectVariant(problem, variant)
			var valueErrors []float64
			for _, training := range selected {
				valueErrors = append(valueErrors, training.valueError)
			}
			training := selected[0]
			minimum := slices.Min(valueErrors)
			maximum := slices.Max(valueErrors)
			fmt.Fprintf(table, "%s\t%s\t%.3f\t%.3f\t%.3f\t%.3f\t%d\t%.3f to %.3f\n",
				problem, variant, training.solution.Status.Residual, training.medianH, training.valueError, training.loss, len(selected), minimum, maximum)
			for name, x := range map[string]float64{
				"residual": training.solution.Status.Residual, "median_hamiltonian": training.medianH, "error": training.valueError, "loss": training.loss,
				"least_error": minimum, "largest_error": maximum,
			} {
				numbers[strings.ReplaceAll(problem, "-", "_")+"_"+variant+"_"+name] = x
			}
		}
	}
	plain := trainings.selectVariant("plateau", residualnet.Plain)[0].solution
	meanDistance := 0.0
	for _, x := range sim.SampleKronecker(plain.Model.Box(), 1000)[0] {
		meanDistance += math.Abs(plain.Value.At([]float64{x})-computeGeneralizedSolution(plain.Model.Discount, x)) / 1000
	}
	numbers["plateau_plain_distance_to_generalised"] = meanDistance
	fmt.Fprintf(table, "\nEach row is the seed with the smallest residual. On the plateau, the plain network is %.3f from V_g.\n", meanDistance)
	return &Report{Table: table.String(), Numbers: deleteNonFinite(numbers)}
}
