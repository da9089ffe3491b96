package mdp

import (
	"math/rand/v2"
	"testing"
)

func TestUnrolledBackupsEqualQValuesExactly(t *testing.T) {
	const rowCount = 100
	random := rand.New(rand.NewPCG(1, 0))
	for width := 1; width <= 7; width++ {
		rows := NewRows(rowCount, width)
		value := make([]float32, rowCount)
		q := make([]float32, rowCount)
		for row := range rowCount {
			rows.Reward[row], value[row] = random.Float32(), float32(random.NormFloat64())
		}
		for entry := range rows.Next {
			rows.Next[entry], rows.Weight[entry] = random.Int32N(rowCount), random.Float32()
		}
		rows.computeQValues(value, q)
		for row, got := range q {
			if expected := rows.ComputeQValue(row, value); got != expected {
				t.Fatalf("width %d, row %d: computeQValues gives %v, expected %v", width, row, got, expected)
			}
		}
	}
}

func TestLargestChangeEqualsThePortableVersion(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for n := range 70 {
		before, after := make([]float32, n), make([]float32, n)
		for i := range n {
			before[i], after[i] = float32(random.NormFloat64()), float32(random.NormFloat64())
			if random.IntN(4) == 0 {
				before[i], after[i] = -infinity, -infinity
			}
		}
		if actual, expected := measureLargestChange(before, after), measureLargestChangeGo(before, after); actual != expected {
			t.Fatalf("%d values: %v, expected %v", n, actual, expected)
		}
	}
}
