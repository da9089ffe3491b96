package swing

// scoreGrid is a uniform grid of z-scores.
type scoreGrid struct {
	first, step float64
	count       int
}

func (g scoreGrid) at(i int) float64 { return g.first + g.step*float64(i) }

func (g scoreGrid) findNearest(z float64) int {
	return int(clamp((z-g.first)/g.step+0.5, 0, float64(g.count-1)))
}

// gridPosition is a point between two adjacent grid nodes, given by their indices.
type gridPosition struct {
	lower, upper int
	fraction     float64 // interpolation weight of upper
}

// locateOnGrid returns the position of x on an ascending grid, extrapolating beyond its ends.
func locateOnGrid(grid []float64, x float64) gridPosition {
	if len(grid) == 1 {
		return gridPosition{}
	}
	i := findCell(grid, x)
	return gridPosition{i, i + 1, (x - grid[i]) / (grid[i+1] - grid[i])}
}

// findCell returns the last i with grid[i] ≤ x, or 0 if there is none, limited to len(grid) − 2 if grid has a cell.
func findCell(grid []float64, x float64) int {
	i := 0
	for n := len(grid) - 1; n > 1; n -= n / 2 {
		if grid[i+n/2] <= x {
			i += n / 2
		}
	}
	return i
}

func (p gridPosition) interpolate(values []float64) float64 {
	return values[p.lower] + p.fraction*(values[p.upper]-values[p.lower])
}
