package plan

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"bellmesh/sim"
)

// splitFunction is f(lower) + f(upper) − f(kink) for a function f of a split control. It equals f(lower + upper − kink)
// if either part is at the kink, as it is at an optimum wherever the kink is convex. It is not safe to use concurrently.
type splitFunction struct {
	controlSplit
	whole      sim.SmoothFunction
	stateCount int

	controls, buffer sim.Batch
}

func (f *splitFunction) OutputCount() int { return f.whole.OutputCount() }

func (f *splitFunction) DependsOn(output, input int) bool {
	if input == f.stateCount+f.upper {
		input = f.stateCount + f.lower
	}
	return f.whole.DependsOn(output, input)
}

// sumTerms clears out, and calls add for each of the three terms with its controls, a buffer of columnCount columns,
// its sign, and a map from the inputs of the whole function to those of f, which is −1 for the constant kink.
func (f *splitFunction) sumTerms(u, out sim.Batch, columnCount int, add func(u, buffer sim.Batch, sign float64, mapInput func(int) int)) {
	for _, column := range out {
		clear(column)
	}
	if len(f.buffer) <= columnCount || cap(f.buffer[0]) < u.Len() {
		f.buffer = sim.NewBatch(max(len(f.buffer), columnCount+1), 2*u.Len())
	}
	f.buffer.Resize(u.Len())
	kinks := f.buffer[0]
	for k := range kinks {
		kinks[k] = f.kink
	}
	f.controls = append(f.controls[:0], u[:f.upper]...)
	for term, column := range [3][]float64{u[f.lower], u[f.upper], kinks} {
		f.controls[f.lower] = column
		add(f.controls, f.buffer[1:1+columnCount], [3]float64{1, 1, -1}[term], func(input int) int {
			if input != f.stateCount+f.lower {
				return input
			}
			return [3]int{input, f.stateCount + f.upper, -1}[term]
		})
	}
}

func (f *splitFunction) Evaluate(x, u, out sim.Batch) {
	f.sumTerms(u, out[:f.OutputCount()], f.OutputCount(), func(u, values sim.Batch, sign float64, _ func(int) int) {
		f.whole.Evaluate(x, u, values)
		for output, column := range values {
			floats.AddScaled(out[output], sign, column)
		}
	})
}

func (f *splitFunction) Linearize(x, u, out sim.Batch) {
	outputCount := f.OutputCount()
	inputCount := f.stateCount + f.upper
	f.sumTerms(u, out, outputCount*(1+inputCount), func(u, values sim.Batch, sign float64, mapInput func(int) int) {
		f.whole.Linearize(x, u, values)
		for output := range outputCount {
			floats.AddScaled(out[output], sign, values[output])
			for input := range inputCount {
				if target := mapInput(input); target >= 0 && f.whole.DependsOn(output, input) {
					floats.AddScaled(out[outputCount+output*(inputCount+1)+target], sign, values[outputCount+output*inputCount+input])
				}
			}
		}
	})
}

func (f *splitFunction) ComputeHessian(x, u, weights, out sim.Batch) {
	inputCount := f.stateCount + f.upper
	f.sumTerms(u, out, getTriangleIndex(inputCount, 0), func(u, values sim.Batch, sign float64, mapInput func(int) int) {
		f.whole.ComputeHessian(x, u, weights, values)
		for i := range inputCount {
			for j := range i + 1 {
				if targets := []int{mapInput(i), mapInput(j)}; slices.Min(targets) >= 0 {
					floats.AddScaled(out[getTriangleIndex(targets[0], targets[1])], sign, values[getTriangleIndex(i, j)])
				}
			}
		}
	})
}

// getTriangleIndex returns the index of an entry of a symmetric matrix whose lower triangle is stored row by row.
func getTriangleIndex(i, j int) int { return max(i, j)*(max(i, j)+1)/2 + min(i, j) }
