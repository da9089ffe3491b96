package sim

import "slices"

// differenceFunction is a [SmoothFunction] whose derivatives are central differences.
type differenceFunction struct {
	outputCount int
	evaluate    func(x, u, out Batch)
	scales      []float64 // the range of each input
}

func (m *Model) newDifferenceFunction(outputCount int, evaluate func(x, u, out Batch)) SmoothFunction {
	f := &differenceFunction{outputCount: outputCount, evaluate: evaluate}
	for _, s := range m.States {
		f.scales = append(f.scales, s.Range.Width())
	}
	for _, values := range BatchOf(m.Actions...) {
		f.scales = append(f.scales, max(slices.Max(values)-slices.Min(values), 1e-9))
	}
	return f
}

func (f *differenceFunction) OutputCount() int         { return f.outputCount }
func (f *differenceFunction) DependsOn(_, _ int) bool  { return true }
func (f *differenceFunction) Evaluate(x, u, out Batch) { f.evaluate(x, u, out) }

// evaluateShifted evaluates the function with the inputs i and j shifted by the given fractions of their ranges.
func (f *differenceFunction) evaluateShifted(x, u Batch, i, j int, shiftI, shiftJ float64) Batch {
	z := NewBatch(len(f.scales), x.Len())
	z.CopyFrom(slices.Concat(x, u))
	for k := range x.Len() {
		z[i][k] += shiftI * f.scales[i]
		z[j][k] += shiftJ * f.scales[j]
	}
	out := NewBatch(f.outputCount, x.Len())
	f.evaluate(z[:len(x)], z[len(x):], out)
	return out
}

func (f *differenceFunction) Linearize(x, u, out Batch) {
	const step = 1e-6 // near the cube root of the rounding error
	f.evaluate(x, u, out[:f.outputCount])
	for input, scale := range f.scales {
		above, below := f.evaluateShifted(x, u, input, input, step, 0), f.evaluateShifted(x, u, input, input, -step, 0)
		for output := range above {
			column := out[f.outputCount+output*len(f.scales)+input]
			for k := range column {
				column[k] = (above[output][k] - below[output][k]) / (2 * step * scale)
			}
		}
	}
}

func (f *differenceFunction) ComputeHessian(x, u, weights, out Batch) {
	const step = 1e-4 // near the fourth root of the rounding error
	for i := range f.scales {
		for j := range i + 1 {
			column := out[i*(i+1)/2+j]
			clear(column)
			for _, sign := range [4][2]float64{{1, 1}, {1, -1}, {-1, 1}, {-1, -1}} {
				factor := sign[0] * sign[1] / (4 * step * step * f.scales[i] * f.scales[j])
				for output, values := range f.evaluateShifted(x, u, i, j, sign[0]*step, sign[1]*step) {
					for k, value := range values {
						column[k] += factor * weights[output][k] * value
					}
				}
			}
		}
	}
}
