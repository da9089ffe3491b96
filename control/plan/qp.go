package plan

import (
	"math"
	"slices"

	"bellmesh/internal/vec"
)

// quadraticProgram minimizes ½ xᵀGx + aᵀx subject to rowᵢ·x + offsetᵢ ≥ 0 and lower ≤ x ≤ upper, for a small,
// dense, positive definite G, by the dual active-set method of Goldfarb and Idnani (1983).
// It reuses its memory, since gonum's factorizations cost more than a whole solve at this size.
type quadraticProgram struct {
	n                      int
	hessian                []float64 // G by rows; only the lower triangle is read
	gradient, lower, upper []float64
	rows, offsets          []float64

	x           []float64
	multipliers []float64 // of the rows, then of the lower and of the upper bounds

	// With G = LLᵀ and the active normals N, L⁻¹N = Q[R; 0]. basis holds L⁻ᵀQ, and triangle R, both by columns.
	cholesky, basis, triangle []float64
	active                    []int
	normal, rotated, dualStep []float64
}

// dot is the inner product of a with the start of b. Unlike gonum's floats.Dot and floats.AddScaled, it and addScaled
// are inlined, which is faster for the few entries of a state.
func dot(a, b []float64) (sum float64) {
	for i, v := range b[:len(a)] {
		sum += a[i] * v
	}
	return sum
}

// addScaled adds factor·b to a.
func addScaled(a []float64, factor float64, b []float64) {
	for i, v := range b[:len(a)] {
		a[i] += factor * v
	}
}

// reset clears the program for n variables and rowCount rows.
func (q *quadraticProgram) reset(n, rowCount int) {
	q.n = n
	for _, s := range [...]*[]float64{&q.hessian, &q.cholesky, &q.basis, &q.triangle} {
		*s = vec.ResizeZeroed(*s, n*n)
	}
	for _, s := range [...]*[]float64{&q.gradient, &q.lower, &q.upper, &q.x, &q.normal, &q.rotated, &q.dualStep} {
		*s = vec.ResizeZeroed(*s, n)
	}
	q.rows = vec.ResizeZeroed(q.rows, rowCount*n)
	q.offsets = vec.ResizeZeroed(q.offsets, rowCount)
	q.multipliers = vec.ResizeZeroed(q.multipliers, rowCount+2*n)
}

func (q *quadraticProgram) getRow(i int) []float64 { return q.rows[i*q.n:][:q.n] }

// factorize computes a Cholesky factor of G plus a diagonal matrix, which is 0 if every pivot of G is at least minPivot
// (Gill, Murray and Wright, 1981). It reports whether the matrix is 0 apart from pivots within minPivot of 0.
func (q *quadraticProgram) factorize(minPivot float64) (isConvex bool) {
	n, largest := q.n, minPivot
	for i := range n {
		largest = max(largest, math.Abs(q.hessian[i*n+i]))
	}
	isConvex = true
	for j := range n {
		row, offDiagonal := q.cholesky[j*n:][:j], 0.0
		for i := j + 1; i < n; i++ {
			entry := q.hessian[i*n+j] - dot(row, q.cholesky[i*n:])
			q.cholesky[i*n+j] = entry
			offDiagonal = max(offDiagonal, entry*entry)
		}
		pivot := q.hessian[j*n+j] - dot(row, row)
		modified := max(math.Abs(pivot), offDiagonal/largest, minPivot)
		isConvex = isConvex && modified-pivot < 2*minPivot
		q.cholesky[j*n+j] = math.Sqrt(modified)
		for i := j + 1; i < n; i++ {
			q.cholesky[i*n+j] /= q.cholesky[j*n+j]
		}
	}
	return isConvex
}

// evaluateConstraint returns the value at x of a constraint, indexed like the multipliers.
func (q *quadraticProgram) evaluateConstraint(index int) float64 {
	switch j := index - len(q.offsets); {
	case j < 0:
		return q.offsets[index] + dot(q.x, q.getRow(index))
	case j < q.n:
		return q.x[j] - q.lower[j]
	default:
		return q.upper[j-q.n] - q.x[j-q.n]
	}
}

// solve sets x and the multipliers after factorize, and reports whether it has converged.
func (q *quadraticProgram) solve() bool {
	const tolerance = 1e-10
	n := q.n
	clear(q.x)
	clear(q.multipliers)
	for i := range n { // column i of L⁻ᵀ is row i of L⁻¹
		column := q.basis[i*n:][:n]
		clear(column)
		column[i] = 1
		for j := range i {
			addScaled(column[:j+1], -q.cholesky[i*n+j], q.basis[j*n:])
		}
		for j := range i + 1 {
			column[j] /= q.cholesky[i*n+i]
		}
		addScaled(q.x, -dot(column, q.gradient), column)
	}
	q.active = q.active[:0]
	for range 10 * len(q.multipliers) {
		worst, least := -1, -tolerance
		for index, multiplier := range q.multipliers {
			if multiplier == 0 {
				if value := q.evaluateConstraint(index); value < least {
					worst, least = index, value
				}
			}
		}
		if worst < 0 {
			return true
		}
		if !q.activate(worst) {
			return false
		}
	}
	return false
}

// activate moves x onto a violated constraint, dropping the active ones whose multipliers reach 0 on the way.
func (q *quadraticProgram) activate(index int) bool {
	n := q.n
	clear(q.normal)
	if j := index - len(q.offsets); j < 0 {
		copy(q.normal, q.getRow(index))
	} else {
		q.normal[j%n] = float64(1 - j/n*2)
	}
	for {
		count := len(q.active)
		for j := range n {
			q.rotated[j] = dot(q.normal, q.basis[j*n:])
		}
		blocking, length := -1, math.Inf(1)
		for i := count - 1; i >= 0; i-- {
			sum := q.rotated[i]
			for j := i + 1; j < count; j++ {
				sum -= q.triangle[j*n+i] * q.dualStep[j]
			}
			q.dualStep[i] = sum / q.triangle[i*n+i]
			if ratio := q.multipliers[q.active[i]] / q.dualStep[i]; q.dualStep[i] > 0 && ratio < length {
				blocking, length = i, ratio
			}
		}
		slope := dot(q.rotated[count:], q.rotated[count:])
		if slope > 1e-22*dot(q.rotated, q.rotated) { // the normal is independent of the active ones
			if full := -q.evaluateConstraint(index) / slope; full <= length {
				blocking, length = -1, full
			}
			for j := count; j < n; j++ {
				addScaled(q.x, length*q.rotated[j], q.basis[j*n:])
			}
		}
		if !(length < math.Inf(1)) {
			return false
		}
		for i, other := range q.active {
			q.multipliers[other] = max(q.multipliers[other]-length*q.dualStep[i], math.SmallestNonzeroFloat64)
		}
		q.multipliers[index] = max(q.multipliers[index]+length, math.SmallestNonzeroFloat64)
		if blocking < 0 {
			for j := n - 1; j > count; j-- {
				q.rotateBasis(j-1, &q.rotated[j-1], &q.rotated[j])
			}
			copy(q.triangle[count*n:], q.rotated[:count+1])
			q.active = append(q.active, index)
			return true
		}
		q.deactivate(blocking)
	}
}

// rotateBasis applies to the columns j and j + 1 of the basis the Givens rotation that zeroes b against a.
func (q *quadraticProgram) rotateBasis(j int, a, b *float64) (cos, sin float64) {
	if *b == 0 {
		return 1, 0
	}
	norm := math.Sqrt(*a**a + *b**b)
	cos, sin = *a/norm, *b/norm
	*a, *b = norm, 0
	first, second := q.basis[j*q.n:][:q.n], q.basis[(j+1)*q.n:][:q.n]
	for i, v := range first {
		first[i], second[i] = cos*v+sin*second[i], cos*second[i]-sin*v
	}
	return cos, sin
}

// deactivate removes an entry of the active set, and restores the triangle.
func (q *quadraticProgram) deactivate(position int) {
	n := q.n
	q.multipliers[q.active[position]] = 0
	q.active = slices.Delete(q.active, position, position+1)
	copy(q.triangle[position*n:], q.triangle[(position+1)*n:(len(q.active)+1)*n])
	for j := position; j < len(q.active); j++ {
		cos, sin := q.rotateBasis(j, &q.triangle[j*n+j], &q.triangle[j*n+j+1])
		for column := j + 1; column < len(q.active); column++ {
			pair := q.triangle[column*n+j:][:2]
			pair[0], pair[1] = cos*pair[0]+sin*pair[1], cos*pair[1]-sin*pair[0]
		}
	}
}
