package fit

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	_ "bellmesh/internal/seeded"
	"bellmesh/sim"
)

var networkStates = []sim.State{
	{Range: sim.Interval{Lo: -1, Hi: 4}},
	{Range: sim.Interval{Lo: 1, Hi: 7}, Edges: [2]sim.Edge{sim.Wrap, sim.Wrap}},
}

var networkBox = sim.Box{networkStates[0].Range, networkStates[1].Range}

// drawNetwork returns a small network with two outputs, its α, some points, and a source of random columns for them.
func drawNetwork(t *rapid.T) (*Network, []float64, sim.Batch, func() sim.Batch) {
	net, err := NewNetwork(networkStates, rapid.SliceOfN(rapid.IntRange(1, 6), 0, 3).Draw(t, "hidden"), 2)
	if err != nil {
		t.Fatal(err)
	}
	seed := rapid.Uint64().Draw(t, "seed")
	points := rapid.IntRange(1, 21).Draw(t, "points")
	random := sim.NewRandomStream(seed, 1)
	return net, net.Start(seed), sim.SampleKronecker(networkBox, points), func() sim.Batch {
		b := sim.NewBatch(2, points)
		for k := range points {
			b.Set(k, []float64{random.NormFloat64(), random.NormFloat64()})
		}
		return b
	}
}

func dotBatches(a, b sim.Batch) float64 { return floats.Dot(a[0], b[0]) + floats.Dot(a[1], b[1]) }

func shiftPoints(x sim.Batch, step float64, v sim.Batch) sim.Batch {
	y := sim.NewBatch(2, x.Len())
	for i := range y {
		floats.AddScaledTo(y[i], x[i], step, v[i])
	}
	return y
}

func TestNetworkDerivativesMatchFiniteDifferences(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		net, alpha, x, random := drawNetwork(t)
		p := net.NewPass(30)
		w := random()
		p.Forward(alpha, sim.SampleKronecker(networkBox, 30)) // stale buffer contents must not affect the result
		directions := []sim.Batch{random(), random(), random()}
		differentiate := func(d int, formula fd.Formula) float64 {
			return fd.Derivative(func(h float64) float64 { return dotBatches(w, p.Forward(alpha, shiftPoints(x, h, directions[d]))) }, 0, &fd.Settings{Formula: formula})
		}
		first := differentiate(0, fd.Central)
		second := differentiate(1, fd.Central2nd) + differentiate(2, fd.Central2nd)
		dx := sim.NewBatch(2, x.Len())
		p.Forward(alpha, x)
		p.Backward(w, nil, dx)
		jet := p.ComputeJet(directions, 1)
		got := []float64{dotBatches(dx, directions[0]), dotBatches(w, jet.FirstDerivatives[0]), dotBatches(w, jet.SecondDerivative)}
		if expected := []float64{first, first, second}; !floats.EqualApprox(got, expected, 1e-4) {
			t.Fatalf("derivatives %v, expected %v from finite differences", got, expected)
		}
	})
}

func TestNetworkGradientsMatchFiniteDifferences(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		net, alpha, x, random := drawNetwork(t)
		p := net.NewPass(x.Len())
		directions := []sim.Batch{random(), random(), random()}
		w := Jet{Value: random(), FirstDerivatives: []sim.Batch{random(), random()}, SecondDerivative: random()}
		check := func(name string, loss func([]float64) float64, backward func(gradient []float64)) {
			expected := fd.Gradient(nil, loss, alpha, &fd.Settings{Formula: fd.Central})
			got := make([]float64, net.Size())
			loss(alpha)
			backward(got)
			if !floats.EqualApprox(got, expected, 1e-5) {
				t.Fatalf("%s: gradient %v, expected %v from finite differences", name, got, expected)
			}
		}
		check("outputs", func(a []float64) float64 { return dotBatches(w.Value, p.Forward(a, x)) }, func(g []float64) { p.Backward(w.Value, g, nil) })
		check("jet", func(a []float64) float64 {
			p.Forward(a, x)
			j := p.ComputeJet(directions, 1)
			return dotBatches(w.Value, j.Value) + dotBatches(w.FirstDerivatives[0], j.FirstDerivatives[0]) + dotBatches(w.FirstDerivatives[1], j.FirstDerivatives[1]) + dotBatches(w.SecondDerivative, j.SecondDerivative)
		}, func(g []float64) { p.BackwardJet(w, g) })
	})
}

func TestNetworkKernelsMatchGonum(t *testing.T) {
	net, _ := NewNetwork(networkStates, []int{13, 8}, 1)
	x := sim.SampleKronecker(networkBox, 75)
	alpha := net.Start(1)
	fastest := kernels
	defer func() { kernels = fastest }()
	var gradients [2][]float64
	for i, k := range []kernelSet{fastest, portableKernels{}} {
		kernels = k
		gradients[i] = make([]float64, net.Size())
		p := net.NewPass(x.Len())
		p.Forward(alpha, x)
		p.BackwardJet(p.ComputeJet([]sim.Batch{x, x}, 1), gradients[i])
	}
	if !floats.EqualApprox(gradients[0], gradients[1], 1e-11) {
		t.Errorf("the gradients differ by %g", floats.Distance(gradients[0], gradients[1], 1))
	}
}

func TestNetworkRespectsSizeLimit(t *testing.T) {
	for _, size := range []int{6, 20, 100, 5000, math.MaxInt} {
		if net, err := NewNetworkWithin(networkStates, size, 1); err != nil || net.Size() > size || net.Size() < min(size, 1e5)*3/4 {
			t.Errorf("size %d: %+v, %v", size, net, err)
		}
	}
	if _, err := NewNetworkWithin(networkStates, 5, 1); err == nil {
		t.Error("expected an error for size 5")
	}
	if _, err := NewNetwork(networkStates, []int{4, -1}, 1); err == nil {
		t.Error("expected an error for a negative width")
	}
}

func TestAdamFitsANetwork(t *testing.T) {
	net, _ := NewNetworkWithin(networkStates, 200, 1)
	const points, steps = 150, 600
	x := sim.SampleKronecker(networkBox, points)
	residuals := make([]float64, points)
	gradient := make([]float64, net.Size())
	var errors []float64
	for _, descend := range []func(alpha, gradient []float64, rate float64) bool{NewAdam(net.Size()).Step, NewLayerAdam(net).Step} {
		alpha := net.Start(1)
		for step := range steps {
			net.Evaluate(alpha, x, residuals)
			for k := range residuals {
				residuals[k] -= x[0][k] / 4 * math.Sin(x[1][k]*math.Pi/3)
			}
			clear(gradient)
			net.Backward(alpha, x, residuals, gradient)
			descend(alpha, gradient, 0.03*ComputeAnnealingFactor(float64(step)/steps))
		}
		errors = append(errors, floats.Norm(residuals, 2)/math.Sqrt(points))
		before := slices.Clone(alpha)
		gradient[3] = math.NaN()
		if descend(alpha, gradient, 1) || !slices.Equal(alpha, before) {
			t.Error("expected no step for a NaN gradient")
		}
	}
	if !(errors[0] < 0.02 && errors[1] < errors[0]) {
		t.Errorf("error is %g with Adam and %g with LayerAdam, expected below 0.02 and decreasing", errors[0], errors[1])
	}
}

func BenchmarkNetworkPass(b *testing.B) {
	net, _ := NewNetwork(networkStates, []int{32, 32}, 1)
	x := sim.SampleKronecker(networkBox, networkChunkSize)
	alpha := net.Start(1)
	p := net.NewPass(networkChunkSize)
	gradient := make([]float64, net.Size())
	dx := sim.NewBatch(2, networkChunkSize)
	b.ReportAllocs()
	for b.Loop() {
		p.Backward(p.Forward(alpha, x), gradient, dx)
	}
}
