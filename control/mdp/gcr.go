package mdp

import "gonum.org/v1/gonum/floats"

// gcr is the generalized conjugate residual method (Eisenstat, Elman and Schultz, 1983), whose preconditioner
// may change from one iteration to the next. The zero value is ready to use, and keeps its memory.
type gcr struct {
	// The directions since the last restart, and their products with the matrix, which are orthogonal.
	directions, products [][]float64
	squaredNorms         []float64 // of the products
}

func (g *gcr) restart() { g.squaredNorms = g.squaredNorms[:0] }

// iterate adds to x the multiple of a level's cycle that leaves the least residual, and updates that.
func (g *gcr) iterate(l *level, x, residual []float64) {
	count := len(g.squaredNorms)
	if count == len(g.directions) {
		g.directions, g.products = append(g.directions, nil), append(g.products, nil)
	}
	direction, product := resize(g.directions[count], len(x)), resize(g.products[count], len(x))
	g.directions[count], g.products[count] = direction, product
	l.applyCycle(residual, direction, product)
	for j, squaredNorm := range g.squaredNorms {
		projection := floats.Dot(product, g.products[j]) / squaredNorm
		floats.AddScaled(product, -projection, g.products[j])
		floats.AddScaled(direction, -projection, g.directions[j])
	}
	if squaredNorm := floats.Dot(product, product); squaredNorm > 0 {
		length := floats.Dot(product, residual) / squaredNorm
		floats.AddScaled(x, length, direction)
		floats.AddScaled(residual, -length, product)
		g.squaredNorms = append(g.squaredNorms, squaredNorm)
	}
}
