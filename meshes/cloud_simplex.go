package meshes

import "math"

// simplex is a convex combination of up to d + 1 offsets.
type simplex struct {
	size        int
	members     [MaxDim + 1]int
	weights     [MaxDim + 1]float64
	mean        [MaxDim]float64
	squaredNorm float64 // the squared norm of mean
}

// findMinNormPoint finds the point of the convex hull of offsets that is nearest to the origin, by
// Wolfe's algorithm, and reports whether it is the origin. It starts from offsets[0], the shortest. Each
// iteration adds the offset with the steepest descent per squared length, which keeps the simplex small.
func (s *simplex) findMinNormPoint(offsets [][MaxDim]float64, d int) bool {
	dot := func(a, b *[MaxDim]float64) (sum float64) {
		for i := range d {
			sum += a[i] * b[i]
		}
		return sum
	}
	var squaredLengths [maxNeighbors]float64
	for j := range offsets {
		squaredLengths[j] = dot(&offsets[j], &offsets[j])
	}
	*s = simplex{size: 1, weights: [MaxDim + 1]float64{1}}
	for range 4 * (d + 1) {
		s.mean = [MaxDim]float64{}
		for j, member := range s.members[:s.size] {
			for i := range d {
				s.mean[i] += s.weights[j] * offsets[member][i]
			}
		}
		mean := s.mean
		squaredNorm := dot(&s.mean, &s.mean)
		s.squaredNorm = squaredNorm
		if squaredNorm <= 1e-8*squaredLengths[0]+1e-20 || s.size > d {
			return true
		}
		entering, steepest := -1, 0.0
		for j := range offsets {
			if descent := squaredNorm - dot(&mean, &offsets[j]); descent > 1e-6*squaredNorm && descent > steepest*squaredLengths[j] {
				entering = j
				steepest = descent / squaredLengths[j]
			}
		}
		if entering < 0 {
			return false
		}
		s.members[s.size], s.weights[s.size] = entering, 0
		s.size++
		if !s.updateWeights(offsets, d) {
			return false
		}
	}
	return false
}

// updateWeights is the minor cycle of Wolfe's algorithm: it moves the weights toward the
// minimum-norm point of the members' affine hull, and drops members whose weights reach 0. It
// returns false if the members are affinely dependent.
func (s *simplex) updateWeights(offsets [][MaxDim]float64, d int) bool {
	for {
		target, ok := s.solveAffineMinimum(offsets, d)
		if !ok {
			s.size-- // the newest member, which has no weight yet
			return false
		}
		stepSize, leaving := 1.0, -1
		for j, w := range s.weights[:s.size] {
			if target[j] < 0 && w < stepSize*(w-target[j]) {
				stepSize = w / (w - target[j])
				leaving = j
			}
		}
		for j := range s.size {
			s.weights[j] = max(0, s.weights[j]+stepSize*(target[j]-s.weights[j]))
		}
		if leaving < 0 {
			return true
		}
		s.size--
		s.members[leaving], s.weights[leaving] = s.members[s.size], s.weights[s.size]
	}
}

// solveAffineMinimum returns the affine weights of the minimum-norm point of the members' affine
// hull. It solves the normal equations of the edges from the first member by Gaussian elimination.
func (s *simplex) solveAffineMinimum(offsets [][MaxDim]float64, d int) (weights [MaxDim + 1]float64, ok bool) {
	var edges [MaxDim][MaxDim]float64
	var system [MaxDim][MaxDim + 1]float64
	n := s.size - 1
	origin := &offsets[s.members[0]]
	for a := range n {
		for i := range d {
			edges[a][i] = offsets[s.members[a+1]][i] - origin[i]
			system[a][n] -= edges[a][i] * origin[i]
			for b := range a + 1 {
				system[b][a] += edges[a][i] * edges[b][i]
			}
		}
	}
	var scales [MaxDim]float64
	for a := range n {
		scales[a] = system[a][a]
	}
	for a := range n { // on the upper triangle
		if !(system[a][a] > 1e-12*scales[a]) {
			return weights, false
		}
		for b := a + 1; b < n; b++ {
			factor := system[a][b] / system[a][a]
			for c := b; c <= n; c++ {
				system[b][c] -= factor * system[a][c]
			}
		}
	}
	weights[0] = 1
	for a := n - 1; a >= 0; a-- {
		for b := a + 1; b < n; b++ {
			system[a][n] -= system[a][b] * weights[b+1]
		}
		weights[a+1] = system[a][n] / system[a][a]
		weights[0] -= weights[a+1]
	}
	return weights, !math.IsNaN(weights[0])
}
