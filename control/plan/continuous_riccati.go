package plan

import (
	"math"

	"bellmesh/internal/vec"
)

// maxNodeSize bounds the variables of a node: the states, the elapsed time, the time scale and the split controls.
const maxNodeSize = 16

// riccatiSystem is the quadratic program of a Newton step over the nodes k = 0…n,
//
//	minimize Σ ½ zₖᵀHₖzₖ + gₖᵀzₖ  subject to  xₖ₊₁ = Jₖzₖ + cₖ,  x₀ = 0,
//
// where the states xₖ are the first stateCounts[k] of the variables zₖ. The others are controls, except at the last
// node, which has none. All matrices are size × size, by rows; of a symmetric one only the lower triangle is read.
type riccatiSystem struct {
	size        int
	stateCounts []int

	hessians, gradients, jacobians, defects []float64
	// factors and reducedGradients hold each node's elimination: in the states' rows the cost to go, and in the
	// controls' rows the equations that give each control from the variables before it.
	factors, reducedGradients []float64
	direction, costates       []float64 // the solution, and its multipliers
}

func (r *riccatiSystem) resize(nodeCount, size int) {
	r.size = size
	r.stateCounts = vec.ResizeZeroed(r.stateCounts, nodeCount)
	for _, matrices := range [...]*[]float64{&r.hessians, &r.jacobians, &r.factors} {
		*matrices = vec.ResizeZeroed(*matrices, nodeCount*size*size)
	}
	for _, vectors := range [...]*[]float64{&r.gradients, &r.defects, &r.reducedGradients, &r.direction, &r.costates} {
		*vectors = vec.ResizeZeroed(*vectors, nodeCount*size)
	}
}

func (r *riccatiSystem) getVector(vectors []float64, node int) []float64 {
	return vectors[node*r.size:][:r.size]
}

func (r *riccatiSystem) getMatrix(matrices []float64, node int) []float64 {
	return matrices[node*r.size*r.size:][:r.size*r.size]
}

// addMultiple adds factor·values to sum. At these lengths a loop that is inlined is quicker than gonum's kernel.
func addMultiple(sum []float64, factor float64, values []float64) {
	values = values[:len(sum)]
	for i := range sum {
		sum[i] += factor * values[i]
	}
}

// computeDot is the inner product of a with the start of b.
func computeDot(a, b []float64) (sum float64) {
	b = b[:len(a)]
	for i, value := range a {
		sum += value * b[i]
	}
	return sum
}

// factorize runs the backward recursion with damping·diagonal added to the Hessians' diagonals.
// It reports false if the program is not strictly convex.
func (r *riccatiSystem) factorize(damping float64, diagonal []float64) bool {
	size := r.size
	last := len(r.stateCounts) - 1
	for k := last; k >= 0; k-- {
		q := r.getMatrix(r.factors, k)
		gradient := r.getVector(r.reducedGradients, k)
		copy(q, r.getMatrix(r.hessians, k))
		copy(gradient, r.getVector(r.gradients, k))
		for i, entry := range r.getVector(diagonal, k) {
			q[i*size+i] += damping * entry
		}
		if k < last {
			r.addCostToGo(k, q, gradient)
		}
		for i := size - 1; i >= r.stateCounts[k] && k < last; i-- {
			pivotRow := q[i*size:][:i+1]
			if !(pivotRow[i] > 0 && pivotRow[i] < math.Inf(1)) {
				return false
			}
			inverse := 1 / pivotRow[i]
			for j, entry := range pivotRow[:i] {
				addMultiple(q[j*size:][:j+1], -entry*inverse, pivotRow)
				gradient[j] -= entry * inverse * gradient[i]
			}
		}
		for i := range r.stateCounts[k] {
			for j := range i {
				q[j*size+i] = q[i*size+j]
			}
		}
	}
	return true
}

// addCostToGo adds JᵀPJ to q and Jᵀ(Pc + p) to gradient, for the cost to go ½xᵀPx + pᵀx of the node after k.
func (r *riccatiSystem) addCostToGo(k int, q, gradient []float64) {
	size := r.size
	count := r.stateCounts[k+1]
	jacobian := r.getMatrix(r.jacobians, k)
	defect := r.getVector(r.defects, k)
	next := r.getMatrix(r.factors, k+1)
	nextGradient := r.getVector(r.reducedGradients, k+1)
	var buffer [maxNodeSize * maxNodeSize]float64
	product := buffer[:count*size] // JᵀP, whose rows are sums over the few entries of a column of J
	for i := range count {
		row := next[i*size:][:count]
		slope := nextGradient[i] + computeDot(row, defect)
		for j, entry := range jacobian[i*size:][:size] {
			if entry != 0 {
				gradient[j] += entry * slope
				addMultiple(product[j*count:][:count], entry, row)
			}
		}
	}
	for i := range count {
		for j, entry := range jacobian[i*size:][:size] {
			for l := j; l < size && entry != 0; l++ {
				q[l*size+j] += entry * product[l*count+i]
			}
		}
	}
}

// solve runs the forward recursion after factorize.
func (r *riccatiSystem) solve() {
	size := r.size
	last := len(r.stateCounts) - 1
	clear(r.direction)
	for k, count := range r.stateCounts {
		z := r.getVector(r.direction, k)
		q := r.getMatrix(r.factors, k)
		gradient := r.getVector(r.reducedGradients, k)
		for i := range count {
			r.costates[k*size+i] = gradient[i] + computeDot(z[:count], q[i*size:])
		}
		if k == last {
			break
		}
		for i := count; i < size; i++ {
			z[i] = -(gradient[i] + computeDot(z[:i], q[i*size:])) / q[i*size+i]
		}
		jacobian := r.getMatrix(r.jacobians, k)
		for i := range r.stateCounts[k+1] {
			r.direction[(k+1)*size+i] = r.defects[k*size+i] + computeDot(z, jacobian[i*size:])
		}
	}
}

// applyFeedback sets the controls of a deviation z from node k, from the index first on, to their optimal response to the entries before them.
func (r *riccatiSystem) applyFeedback(k, first int, z []float64) {
	q := r.getMatrix(r.factors, k)
	for i := first; i < r.size; i++ {
		z[i] = -computeDot(z[:i], q[i*r.size:]) / q[i*r.size+i]
	}
}
