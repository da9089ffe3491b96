package methods_test

import "math"

// computeMinimumTime returns the double integrator's minimum time to the box |x|, |v| ≤ 0.05, by a search over
// its one switch, which is all that Pontryagin's principle allows.
func computeMinimumTime(s []float64) float64 {
	const halfWidth = 0.05
	best := math.Inf(1)
	for _, u := range []float64{-1, 1} {
		for switchTime := 0.0; switchTime < 4; switchTime += 1e-4 {
			// Mirrored so that the second arc brakes: v falls at the rate 1.
			x := u*s[0] + u*s[1]*switchTime + switchTime*switchTime/2
			v := u*s[1] + switchTime
			apex := x + v*v/2 // x = apex − w²/2 at the speed w
			// The largest speed w ≤ min(v, halfWidth) at which |x| ≤ halfWidth.
			w := min(v, halfWidth)
			if x := apex - w*w/2; x > halfWidth {
				w = -math.Sqrt(2 * (apex - halfWidth))
			} else if x < -halfWidth {
				w = math.Sqrt(2 * (apex + halfWidth)) // NaN if it never gets there
				if w > v {
					continue
				}
			}
			if w >= -halfWidth {
				best = min(best, switchTime+v-w)
			}
		}
	}
	return best
}

// riccatiMatrix is the symmetric matrix P of the double integrator with the running cost x² + v² + u².
type riccatiMatrix struct{ xx, xv, vv float64 }

// stationaryRiccati is P for an infinite horizon with the discount rate 0.5.
var stationaryRiccati = solveRiccati(0.5, 20)

// solveRiccati integrates the Riccati equation backward by Euler's method, from the final cost 2x² + v².
func solveRiccati(beta, remainingTime float64) riccatiMatrix {
	const dt = 1e-5
	p := riccatiMatrix{xx: 2, vv: 1}
	for range int(math.Round(remainingTime / dt)) {
		p = riccatiMatrix{
			xx: p.xx + dt*(1-beta*p.xx-p.xv*p.xv),
			xv: p.xv + dt*(p.xx-beta*p.xv-p.xv*p.vv),
			vv: p.vv + dt*(1+2*p.xv-beta*p.vv-p.vv*p.vv),
		}
	}
	return p
}

func (p riccatiMatrix) computeCost(s []float64) float64 {
	return p.xx*s[0]*s[0] + 2*p.xv*s[0]*s[1] + p.vv*s[1]*s[1]
}

func (p riccatiMatrix) computeControl(s []float64) float64 { return -p.xv*s[0] - p.vv*s[1] }

// computeDubinsTime returns the minimum time to the disc of radius 0.1, over points on its boundary. A path to a point
// with a free heading is a turn and a line, or two opposite turns.
func computeDubinsTime(s []float64) float64 {
	best := math.Inf(1)
	wrapAngle := func(angle float64) float64 { return math.Mod(angle+4*math.Pi+1e-9, 2*math.Pi) }
	for phi := 0.0; phi < 2*math.Pi; phi += 0.005 {
		dx := 0.1*math.Cos(phi) - s[0]
		dy := 0.1*math.Sin(phi) - s[1]
		sin, cos := math.Sincos(s[2])
		for _, side := range []float64{-1, 1} {
			// From the centre of the first turn, where the car is at the angle −π/2.
			x := cos*dx + sin*dy
			y := side*(cos*dy-sin*dx) - 1
			r := math.Hypot(x, y)
			bearing := math.Atan2(y, x) + math.Pi/2
			if r >= 1 {
				best = min(best, wrapAngle(bearing-math.Acos(1/r))+math.Sqrt(r*r-1))
			}
			if r >= 1 && r <= 3 {
				best = min(best, wrapAngle(bearing+math.Acos((3+r*r)/(4*r)))+2*math.Pi-math.Acos((5-r*r)/4))
			}
		}
	}
	return best
}

// computeThinWallDistance returns the length of the straight line to the goal, or of the two that meet at the wall's end.
func computeThinWallDistance(s []float64) float64 {
	const goalX, goalY, endX, endY = 0.6, -0.5, 0.15, 0.5
	offset := s[0] - 0.3*s[1]
	goalOffset := goalX - 0.3*goalY
	if crossing := s[1] + (goalY-s[1])*offset/(offset-goalOffset); offset < 0 && crossing < endY {
		return math.Hypot(s[0]-endX, s[1]-endY) + math.Hypot(endX-goalX, endY-goalY) - 0.05
	}
	return math.Hypot(s[0]-goalX, s[1]-goalY) - 0.05
}

// computeCycloidTime returns the time along the cycloid (R(φ − sin φ), R(1 − cos φ)) that is level, φ = π, at the wall.
func computeCycloidTime(s []float64) float64 {
	lo := 0.0
	hi := math.Pi
	radius := 0.0
	for range 60 {
		phi := (lo + hi) / 2
		radius = -s[1] / (1 - math.Cos(phi))
		if radius*(math.Pi-phi+math.Sin(phi)) > 2-s[0] {
			lo = phi
		} else {
			hi = phi
		}
	}
	return (math.Pi - lo) * math.Sqrt(radius/9.81)
}

// computePlateauValue evaluates the closed form of §4.1.
func computePlateauValue(s []float64) float64 {
	return math.Exp2(-min(s[0], 1-s[0], max(0, math.Abs(s[0]-0.5)-0.1)))
}

// computeMotorTime solves distance = t − lag·(1 − e^(−1000t)), neglecting the exponential.
func computeMotorTime(s []float64) float64 {
	return math.Abs(s[0]) - 0.05 + (1+math.Copysign(1, s[0])*s[1])/1000
}
