//go:build !purego

package meshes

import "golang.org/x/sys/cpu"

func init() {
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		correctStencils = correctStencilsVectorized
	}
}

// correctionConstants are read by the assembly, which cannot name a floating-point constant.
//
//lint:ignore U1000 staticcheck does not read assembly
var correctionConstants = struct{ filter, maxWeightLoss, relativeRounding, absoluteRounding float32 }{
	filterConstant, MaxWeightLoss, relativeRounding, absoluteRounding,
}

// stencilBatchSize is the number of stencils whose intermediate results fit in the assembly's stack frame.
const stencilBatchSize = 9

func correctStencilsVectorized(r *Reconstruction, start int32, vertices []int32, weights []float32) {
	width := r.tree.Dim() + 1
	for remaining, first := len(vertices)/width, 0; remaining > 0; remaining, first = remaining-stencilBatchSize, first+stencilBatchSize*width {
		correctStencilsAVX2(r, r.tree, &r.tree.latticePoint(start)[0], &vertices[first], &weights[first], min(remaining, stencilBatchSize))
	}
}

//go:noescape
func correctStencilsAVX2(r *Reconstruction, t *Tree, start *uint32, vertices *int32, weights *float32, stencilCount int)
