package problem

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"bellmesh/sim"
)

// countRingCrossings returns the number of points at which a segment crosses the circle of radius 0.8 about (0.5, 0.5),
// outside a gap at x > 1.2.
func countRingCrossings(from, to []float64) (count int) {
	x, y, dx, dy := from[0]-0.5, from[1]-0.5, to[0]-from[0], to[1]-from[1]
	a, b, c := dx*dx+dy*dy, x*dx+y*dy, x*x+y*y-0.64
	for _, sign := range [2]float64{-1, 1} {
		if s := (-b + sign*math.Sqrt(b*b-a*c)) / a; s > 0 && s < 1 && from[0]+s*dx <= 1.2 {
			count++
		}
	}
	return count
}

func TestSegmentsCrossARingExceptAtItsGap(t *testing.T) {
	const segmentCount = 3000
	for _, when := range []string{
		"abs(hypot(x - 0.5, y - 0.5) - 0.8) <= 1e-8 and x <= 1.2",
		"abs(sqrt((x - 0.5)^2 + (y - 0.5)^2) - 0.8) <= 1e-8 and abs(atan2(y - 0.5, x - 0.5)) >= acos(0.7/0.8)",
		"abs(hypot(x - 0.5, y - 0.5) - 0.8) <= 1e-8 and x <= 0.3 or abs((x - 0.5)^2 + (y - 0.5)^2 - 0.64) <= 1e-8 and x >= 0.3 and x <= 1.2",
	} {
		p, err := parsePlaneProblem("", "u", "0", "values = [1]", "1", fmt.Sprintf("[[obstacle]]\nwhen = %q\nvalue = 1", when))
		if err != nil {
			t.Fatal(err)
		}
		r := rand.New(rand.NewPCG(1, 2))
		integrator := p.Model.NewIntegrator(1, sim.LowPrecision)
		segments := integrator.NewSegmentBatch(segmentCount)
		for k := range segmentCount {
			sin, cos := math.Sincos(2 * math.Pi * r.Float64())
			length := 0.4 * math.Pow(0.01, r.Float64())
			for i, center := range []float64{0.5 + 0.8*cos, 0.5 + 0.8*sin} {
				segments.Starts[i][k], segments.Ends[i][k] = center+length*(r.Float64()-0.5), center+length*(r.Float64()-0.5)
			}
		}
		isCrossing := make([]bool, segmentCount)
		segments.FindCrossings([]int{0}, isCrossing)
		for k, actual := range isCrossing {
			from, to := segments.Starts.Point(k, nil), segments.Ends.Point(k, nil)
			expected := countRingCrossings(from, to) > 0
			if single := integrator.SegmentCrossesRegion(0, from, to); actual != expected || single != expected {
				t.Errorf("%s: from %v to %v, the crossing is %v in a batch and %v alone, expected %v", when, from, to, actual, single, expected)
			}
		}
	}
}

func TestBatchEntriesMatchTheSingleSearch(t *testing.T) {
	const trajectoryCount = 500
	const regions = `
[[obstacle]]
when = "abs(x + 0.9 - 0.1*y) <= 1e-6 and y <= 1 or abs(hypot(x - 1.5, y - 0.5) - 0.45) <= 1e-6"
value = 1
[[obstacle]]
when = "hypot(x - 0.2, y) <= 0.3"
value = 2
[[goal]]
when = "y >= 1.5 + 0.1*sin(3*x)"
value = 3`
	for _, edge := range []string{"exit", "clamp", "wrap"} {
		p, err := parsePlaneProblem(fmt.Sprintf("edge = %q", edge), "cos(u + y)", "sin(u + y)", "range = [0, 7]\nlevels = 2", "1", regions)
		if err != nil {
			t.Fatal(err)
		}
		m := p.Model
		var batches [2]*sim.TrajectoryBatch
		for mode := range batches {
			r := rand.New(rand.NewPCG(1, 2))
			b, durations := m.NewTrajectoryBatch(trajectoryCount), make([]float64, trajectoryCount)
			for k := range durations {
				b.X[0][k], b.X[1][k], b.U[0][k], durations[k] = 3*r.Float64()-1, 3*r.Float64()-1, 7*r.Float64(), r.Float64()
			}
			integrator := m.NewIntegrator(trajectoryCount, sim.LowPrecision)
			integrator.LocatesInBatches = mode == 1
			if err := cmp.Or(integrator.Start(b), integrator.Advance(b, durations)); err != nil {
				t.Fatal(err)
			}
			batches[mode] = b
		}
		entryCount := 0
		for k, expected := range batches[0].Status {
			if actual := batches[1].Status[k]; actual != expected || math.Abs(batches[1].Time[k]-batches[0].Time[k]) > 3e-3 {
				t.Errorf("with the edge %s, trajectory %d has the status %v at the time %v, expected %v at %v", edge, k, actual, batches[1].Time[k], expected, batches[0].Time[k])
			}
			if expected >= sim.InRegion && batches[0].Time[k] > 0 {
				entryCount++
			}
		}
		if entryCount < trajectoryCount/10 {
			t.Errorf("with the edge %s, %d trajectories enter a region, expected at least %d", edge, entryCount, trajectoryCount/10)
		}
	}
}
