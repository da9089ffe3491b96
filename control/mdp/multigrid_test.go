package mdp

import (
	"math"
	"math/rand/v2"
	"testing"
)

// newGridWalk returns a walk on a torus of columnCount × rowCount states, with a rotating drift of some strength from 0 to 1.
func newGridWalk(columnCount, rowCount int, drift, discount float64) *SparseChain {
	c := new(SparseChain)
	c.Reset()
	for row := range rowCount {
		for column := range columnCount {
			x, y := drift*math.Sin(2*math.Pi*float64(row)/float64(rowCount)), drift*math.Cos(2*math.Pi*float64(column)/float64(columnCount))
			for _, sign := range []int{-1, 1} {
				c.Add(int32(row*columnCount+(column+sign+columnCount)%columnCount), discount*(1+float64(sign)*x)/4)
				c.Add(int32((row+sign+rowCount)%rowCount*columnCount+column), discount*(1+float64(sign)*y)/4)
			}
			c.EndRow()
		}
	}
	return c
}

// solveForKnownValues solves for the rewards of a smooth function with random errors, and returns the solver and its largest error.
func solveForKnownValues(t *testing.T, c *SparseChain, solve func(s *SparseSolver, b, x []float64) (bool, error)) (solver *SparseSolver, largestError float64) {
	t.Helper()
	random, n := rand.New(rand.NewPCG(1, 2)), c.StateCount()
	expected, b, x := make([]float64, n), make([]float64, n), make([]float64, n)
	for s := range expected {
		expected[s] = 1 + math.Sin(2*math.Pi*float64(s)/float64(n)) + 0.01*random.Float64()
	}
	c.addProduct(b, expected, -1, expected)
	solver = new(SparseSolver)
	if isSolved, err := solve(solver, b, x); !isSolved || err != nil {
		t.Fatalf("solved: %v, %v", isSolved, err)
	}
	for s := range x {
		largestError = max(largestError, math.Abs(x[s]-expected[s]))
	}
	return solver, largestError
}

// A diffusion on a mesh with four times the vertices per axis takes 16 times the steps.
func TestMultigridCyclesDoNotGrowWithTheMesh(t *testing.T) {
	for _, drift := range []float64{0, 8} {
		for _, side := range []int{32, 128} {
			c := newGridWalk(side, side, drift/float64(side), 1-1/float64(side*side))
			solver, largestError := solveForKnownValues(t, c, func(s *SparseSolver, b, x []float64) (bool, error) { return s.Solve(t.Context(), c, b, x, 1e-6) })
			if !(largestError < 1e-3) || solver.cycleCount > 30 || solver.fallback.x != nil {
				t.Errorf("drift %g, side %d: the error is %.2g after %d cycles, expected under 0.001 after at most 30", drift, side, largestError, solver.cycleCount)
			}
		}
	}
}

func TestNarrowChainIsSolvedDirectly(t *testing.T) {
	c := newGridWalk(3, 2000, 0.5, 1-1e-9) // a ring, whose last rows of the envelope are long
	solver, largestError := solveForKnownValues(t, c, func(s *SparseSolver, b, x []float64) (bool, error) { return s.Solve(t.Context(), c, b, x, 1e-9) })
	if !(largestError < 1e-5) || !solver.finest.isFactored {
		t.Errorf("the error is %.2g, expected under 1e-5; factorized: %v", largestError, solver.finest.isFactored)
	}
}

func TestFallbackSolvesWithATinyDiscount(t *testing.T) {
	c := newGridWalk(20, 20, 0.5, 1-1e-8)
	_, largestError := solveForKnownValues(t, c, func(s *SparseSolver, b, x []float64) (bool, error) {
		s.factor(c)
		s.computeResidual(c, b, x)
		isSolved, err := s.solveByBiCGSTAB(t.Context(), 1e-9)
		for k, state := range s.order {
			x[state] = s.step[k]
		}
		return isSolved, err
	})
	if !(largestError < 1e-4) {
		t.Errorf("the error is %.2g, expected under 1e-4", largestError)
	}
}

func TestDiffusiveInfluenceMatchesSweeps(t *testing.T) {
	walk := newGridWalk(30, 30, 0.3, 0.97)
	c := NewChain(walk.StateCount(), 4)
	copy(c.Blocks[0].Next, walk.Next)
	for entry, weight := range walk.Weight {
		c.Blocks[0].Weight[entry] = float32(weight)
	}
	source := make([]float32, c.StateCount)
	source[17], source[500] = 1, 2
	expected, _ := c.ComputeInfluence(t.Context(), source, 1e-6)
	c.IsDiffusive = true
	actual, err := c.ComputeInfluence(t.Context(), source, 1e-6)
	if err != nil {
		t.Fatal(err)
	}
	for s := range expected {
		if !(math.Abs(float64(actual[s]-expected[s])) < 1e-4) {
			t.Fatalf("the influence of state %d is %g, expected %g", s, actual[s], expected[s])
		}
	}
}
