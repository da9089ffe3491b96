package meshes

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"
)

func TestCoarsenIsInvertedByRefine(t *testing.T) {
	forEachTree(t, func(r *rand.Rand, tree *Tree) {
		siblings := slices.DeleteFunc(tree.FindSiblingLeaves(), func(Split) bool { return r.IntN(2) == 0 })
		coarser, transfer, err := tree.Coarsen(t.Context(), siblings)
		if err != nil || coarser.CellCount() != tree.CellCount()-len(siblings) || coarser.VertexCount() > tree.VertexCount() {
			t.Fatalf("merging %d sibling pairs of %d cells left %d, %v", len(siblings), tree.CellCount(), coarser.CellCount(), err)
		}
		if decoded, err := Decode(coarser.axes, coarser.Encode(), coarser.VertexCount()); err != nil ||
			!slices.Equal(decoded.corners, coarser.corners) || !slices.Equal(decoded.lattice, coarser.lattice) || !slices.Equal(decoded.levels, coarser.levels) {
			t.Fatalf("decoding gives another tree, %v", err)
		}
		indices := make([]float32, tree.VertexCount())
		for v := range indices {
			indices[v] = float32(v)
		}
		for v, old := range transfer.Apply(indices) {
			if !slices.Equal(coarser.latticePoint(int32(v)), tree.latticePoint(int32(old))) {
				t.Fatalf("vertex %d has the value of old vertex %v, whose position differs", v, old)
			}
		}
		for k := range siblings {
			siblings[k].Cell -= int32(k) // k upper children with lower indices were removed
		}
		if restored, _, _ := coarser.Refine(t.Context(), siblings, MaxVertices); !reflect.DeepEqual(restored, tree) {
			t.Fatal("splitting the merged cells does not restore the tree")
		}
	})
}

func TestCoarsenMergesOnlySiblingsAndStopsAtRoots(t *testing.T) {
	forEachTree(t, func(r *rand.Rand, tree *Tree) {
		siblings := tree.FindSiblingLeaves()
		others := slices.DeleteFunc(sampleSplits(r, tree, 50), func(s Split) bool { return slices.Contains(siblings, s) })
		if same, _, _ := tree.Coarsen(t.Context(), others); !reflect.DeepEqual(same, tree) {
			t.Fatal("cells were merged that are not sibling leaves")
		}
		for ; len(siblings) > 0; siblings = tree.FindSiblingLeaves() {
			tree, _, _ = tree.Coarsen(t.Context(), siblings)
		}
		if grid, _ := NewGrid(tree.axes); !reflect.DeepEqual(grid, tree) {
			t.Fatal("merging everything does not give the grid")
		}
	})
}

// At the local coordinates s of a cell with sides h, the scatter matrix of a Kuhn simplex is hᵢhₖ(min(sᵢ, sₖ) − sᵢsₖ).
func TestScatterMatrixOfKuhnSimplex(t *testing.T) {
	forEachTree(t, func(r *rand.Rand, tree *Tree) {
		const n = 50
		d := tree.Dim()
		x := samplePoints(r, tree, n)
		vertices := make([]int32, n*(d+1))
		weights := make([]float32, n*(d+1))
		cells := make([]int32, n)
		tree.ComputeStencils(x, vertices, weights, cells)
		lo := make([]float64, d)
		hi := make([]float64, d)
		h := make([]float64, d)
		s := make([]float64, d)
		got := make([]float64, d*(d+1)/2)
		for p, cell := range cells {
			tree.Bounds(int(cell), lo, hi)
			tree.ComputeScatterMatrix(vertices[p*(d+1):][:d+1], weights[p*(d+1):][:d+1], got)
			for i, a := range tree.axes {
				h[i] = (hi[i] - lo[i]) / (a.Hi - a.Lo)
				s[i] = (x[i][p] - lo[i]) / (hi[i] - lo[i])
				for k := range i + 1 {
					if expected := h[i] * h[k] * (min(s[i], s[k]) - s[i]*s[k]); !scalar.EqualWithinAbs(math.Abs(got[i*(i+1)/2+k]), expected, 1e-5*h[i]*h[k]) {
						t.Fatalf("entry (%d, %d) is %v, expected %v", i, k, got[i*(i+1)/2+k], expected)
					}
				}
			}
		}
	})
}
