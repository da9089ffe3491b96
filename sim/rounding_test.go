package sim

import (
	"math"
	"testing"
)

// The tests in this file detect fused multiply-add, so they matter on arm64 and with GOAMD64=v3.

func TestMultiplesOfAPeriodCancelExactly(t *testing.T) {
	period := Interval{-0.05, 0.05}
	for count := -50; count <= 50; count++ {
		x := float64(float64(count) * period.Width())
		if wrapped, gap := period.Wrap(x), period.PeriodicDifference(0, x); wrapped != 0 || gap != 0 {
			t.Errorf("%d periods: Wrap is %g and PeriodicDifference is %g, expected 0", count, wrapped, gap)
		}
	}
}

func TestBallLevelSetRoundsEachSquare(t *testing.T) {
	ball := Ball{Center: []float64{0, 0}, Radius: 1}
	points := SampleKronecker(Box{{-1, 1}, {-1, 1}}, 200)
	for index := range points.Len() {
		x := points.Point(index, nil)
		expected := 1 - math.Sqrt(float64(x[0]*x[0])+float64(x[1]*x[1]))
		if level := ball.LevelSetRange(x, x); level != (Interval{expected, expected}) {
			t.Fatalf("LevelSetRange at %v is %v, expected %v at both ends", x, level, expected)
		}
	}
}
