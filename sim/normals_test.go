package sim

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

func TestNormalsAreNormalAndIndependent(t *testing.T) {
	const n = 100_001
	x, squares := make([]float64, n), make([]float64, n)
	NewNormalGenerator(NewRandomStream(1, 2)).Fill(x)
	for k, v := range x {
		squares[k] = v * v
	}
	for _, lag := range []int{1, 2, normalPairCount, 2 * normalPairCount} {
		for _, v := range [][]float64{x, squares} {
			if r := stat.Correlation(v[lag:], v[:n-lag], nil); !(math.Abs(r) <= 4/math.Sqrt(n)) {
				t.Errorf("the correlation at lag %d is %v", lag, r)
			}
		}
	}
	slices.Sort(x)
	for k, v := range x {
		if gap := distuv.UnitNormal.CDF(v) - float64(k)/n; !(math.Abs(gap) < 2/math.Sqrt(n)) { // Kolmogorov's test
			t.Fatalf("the distribution is off by %v at %v", gap, v)
		}
	}
}

func BenchmarkNormals(b *testing.B) {
	g := NewNormalGenerator(NewRandomStream(0, 0))
	x := make([]float64, 256)
	for b.Loop() {
		g.Fill(x)
	}
}
