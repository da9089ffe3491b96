package bounds

// Kernel is a stochastic matrix P, defined by its products with vectors. [Matrix] and [Sparse] are the usual ones; a type of your own
// can use structure to multiply faster. It must be safe to use concurrently. Arguments never share memory.
type Kernel interface {
	// States is the number of rows and of columns.
	States() int
	// Expect writes Pv, the expectation of v after one step from each state.
	Expect(v, out []float64)
	// Advance writes μP, the distribution of the state after one step from μ.
	Advance(mu, out []float64)
}

// Transition is an entry in a row of a kernel.
type Transition struct {
	To          int
	Probability float64
}

// Sparse is a kernel that lists each state's transitions. Those to the same state are summed.
type Sparse [][]Transition

// Matrix returns the kernel with p[x][y] as the probability of going from x to y.
func Matrix(p [][]float64) Sparse {
	s := make(Sparse, len(p))
	for x, row := range p {
		for y, probability := range row {
			if probability != 0 {
				s[x] = append(s[x], Transition{y, probability})
			}
		}
	}
	return s
}

// States implements [Kernel].
func (s Sparse) States() int { return len(s) }

// Expect implements [Kernel].
func (s Sparse) Expect(v, out []float64) {
	for x, row := range s {
		sum := 0.0
		for _, t := range row {
			sum += t.Probability * v[t.To]
		}
		out[x] = sum
	}
}

// Advance implements [Kernel].
func (s Sparse) Advance(mu, out []float64) {
	clear(out)
	for x, mass := range mu {
		if mass != 0 {
			for _, t := range s[x] {
				out[t.To] += mass * t.Probability
			}
		}
	}
}
