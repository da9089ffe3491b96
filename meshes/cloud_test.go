package meshes

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"
)

func TestCloudStencilsAreLocalAndExactOnLinearFunctions(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for d := 1; d <= MaxDim; d++ {
		axes := make([]Axis, d)
		normalized := make([]float32, 3000*d)
		for i := range axes {
			axes[i] = Axis{Lo: -float64(i), Hi: 3, Periodic: i%3 == 1}
		}
		for k := range normalized {
			normalized[k] = random.Float32()
		}
		cloud, order := NewCloud(axes, normalized)
		for v, from := range order {
			if !slices.Equal(cloud.NormalizedCoordinates()[v*d:][:d], normalized[int(from)*d:][:d]) {
				t.Fatalf("vertex %d is not point %d", v, from)
			}
		}
		difference := func(i int, a, b float64) float64 { // in normalized coordinates
			fraction := (b - a) / (axes[i].Hi - axes[i].Lo)
			if axes[i].Periodic {
				fraction -= math.Round(fraction)
			}
			return fraction
		}
		const trialCount = 100
		x := make([][]float64, d)
		y := make([]float64, d)
		exactCount := 0
		vertices, weights := make([]int32, d+1), make([]float32, d+1)
		for range trialCount {
			for i, a := range axes {
				fraction := random.Float64()
				if !a.Periodic {
					fraction = 0.25 + fraction/2
				}
				x[i] = []float64{a.Lo + fraction*(a.Hi-a.Lo)}
			}
			distances := make([]float64, cloud.VertexCount())
			for v := range distances {
				cloud.Position(v, y)
				for i := range d {
					distances[v] += math.Pow(difference(i, x[i][0], y[i]), 2)
				}
			}
			maxDistance := slices.Sorted(slices.Values(distances))[40*d]
			cloud.ComputeStencils(x, vertices, weights, nil)
			residual := make([]float64, d)
			total := 0.0
			for j, v := range vertices {
				cloud.Position(int(v), y)
				if !(weights[j] >= 0) || distances[v] > maxDistance {
					t.Fatalf("%d axes: vertex %d has the weight %v at the squared distance %v", d, v, weights[j], distances[v])
				}
				for i := range d {
					residual[i] += float64(weights[j]) * difference(i, x[i][0], y[i])
				}
				total += float64(weights[j])
			}
			if !scalar.EqualWithinAbs(total, 1, 1e-5) {
				t.Fatalf("%d axes: the weights sum to %v, expected 1", d, total)
			}
			if max(slices.Max(residual), -slices.Min(residual)) < 1e-4 {
				exactCount++
			}
		}
		if exactCount < trialCount-1 {
			t.Errorf("%d axes: only %d of %d stencils have their point as their mean", d, exactCount, trialCount)
		}
	}
}

func TestCloudOfEqualPoints(t *testing.T) {
	cloud, _ := NewCloud([]Axis{{Hi: 1}, {Hi: 1}}, slices.Repeat([]float32{0.5}, 2*40))
	out := []float64{0, 0}
	cloud.Interpolate(slices.Repeat([]float32{3}, 40), [][]float64{{0.5, 0}, {0.5, 1}}, out)
	if out[0] != 3 || out[1] != 3 {
		t.Errorf("the values are %v, expected 3", out)
	}
}
