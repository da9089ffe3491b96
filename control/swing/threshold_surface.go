package swing

import (
	"context"
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"bellmesh/control/fit"
)

// extremeScore is a z-score that a price almost never exceeds.
const extremeScore = 4.5

// thresholdSurface is a trainable [thresholdPolicy]. Its thresholds are initial values plus a sum of bilinear tables,
// coarse to fine, over the day and the cell's rank.
type thresholdSurface struct {
	*thresholdPolicy
	initial []float64
	tables  []bilinearTable
	alpha   []float64
	adam    *fit.Adam
}

// bilinearTable is one term of a [thresholdSurface].
type bilinearTable struct {
	start, columnCount int            // start is an offset in alpha
	weight             float64        // finer tables have noisier gradients, and take smaller steps
	rows, cells        []gridPosition // of each day, and of each cell
}

func (p *problem) trainThresholds(ctx context.Context) (policy, error) {
	s := p.newThresholdSurface()
	err := p.trainPolicy(ctx, s, trainingSchedule{steps: 800, learningRate: 0.03, initialWidth: 0.3, finalWidth: 0.03})
	s.setSmoothing(0)
	return s, err
}

func (p *problem) newThresholdSurface() *thresholdSurface {
	levels := p.bounds.computeLevels(func(width float64) float64 { return clamp(12*width, 12, 96) })
	s := &thresholdSurface{thresholdPolicy: newThresholdPolicy(p.bounds, levels)}
	for k, levels := range s.levels {
		for c := range len(levels) - 1 {
			s.initial = append(s.initial, p.computeInitialThreshold(k, (levels[c]+levels[c+1])/2))
		}
	}
	s.addTable(3, 3, 1)
	s.addTable(9, 7, 0.5)
	s.addTable(25, 19, 0.25)
	s.adam = fit.NewAdam(len(s.alpha))
	s.updateThresholds()
	return s
}

// computeInitialThreshold returns the break-even z-score, clamped so that independent prices would exceed it on
// enough of the remaining days to reach the minimum total, and on few enough to stay under the maximum.
func (p *problem) computeInitialThreshold(k int, cumulative float64) float64 {
	remainingDays := float64(len(p.days) - k)
	final := p.bounds[len(p.days)]
	computeThreshold := func(end float64) float64 {
		return -distuv.UnitNormal.Quantile(clamp((end-cumulative+0.5)/remainingDays, 0, 1))
	}
	if remainingDays == 1 {
		return clamp(p.days[k].computeBreakEven(), -extremeScore, extremeScore)
	}
	return clamp(clamp(p.days[k].computeBreakEven(), computeThreshold(final.Hi), computeThreshold(final.Lo)), -extremeScore, extremeScore)
}

func (s *thresholdSurface) addTable(rowCount, columnCount int, weight float64) {
	// Knots are denser toward the ends, where thresholds change fastest.
	locateAmongKnots := func(knotCount, i, n int) gridPosition {
		x := math.Acos(1-2*(float64(i)+0.5)/float64(n)) / math.Pi * float64(knotCount-1)
		return gridPosition{int(x), int(x) + 1, x - math.Floor(x)}
	}
	table := bilinearTable{start: len(s.alpha), columnCount: columnCount, weight: weight}
	for k, levels := range s.levels {
		table.rows = append(table.rows, locateAmongKnots(rowCount, k, len(s.levels)))
		for c := range len(levels) - 1 {
			table.cells = append(table.cells, locateAmongKnots(columnCount, c, len(levels)-1))
		}
	}
	s.tables = append(s.tables, table)
	s.alpha = append(s.alpha, make([]float64, rowCount*columnCount)...)
}

// visitRows calls visit, for each table and day, with the two rows that it interpolates, their weights and the day's cells.
func (s *thresholdSurface) visitRows(alpha []float64, visit func(row []float64, weight float64, first int, cells []gridPosition)) {
	for _, table := range s.tables {
		for k, position := range table.rows {
			first := s.offsets[k]
			cells := table.cells[s.offsets[k]:s.offsets[k+1]]
			visit(alpha[table.start+position.lower*table.columnCount:], table.weight*(1-position.fraction), first, cells)
			visit(alpha[table.start+position.upper*table.columnCount:], table.weight*position.fraction, first, cells)
		}
	}
}

func (s *thresholdSurface) updateThresholds() {
	copy(s.thresholds, s.initial)
	s.visitRows(s.alpha, func(row []float64, weight float64, first int, cells []gridPosition) {
		for c, position := range cells {
			s.thresholds[first+c] += weight * position.interpolate(row)
		}
	})
}

func (s *thresholdSurface) gradientSize() int { return len(s.thresholds) }

// applyGradient expects the gradient with respect to the thresholds.
func (s *thresholdSurface) applyGradient(gradient []float64, rate float64) bool {
	slopes := make([]float64, len(s.alpha))
	s.visitRows(slopes, func(row []float64, weight float64, first int, cells []gridPosition) {
		for c, position := range cells {
			g := weight * gradient[first+c]
			row[position.lower] += (1 - position.fraction) * g
			row[position.upper] += position.fraction * g
		}
	})
	defer s.updateThresholds()
	return s.adam.Step(s.alpha, slopes, -rate)
}
