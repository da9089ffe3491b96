package sim

import (
	"math"
	"math/rand/v2"

	"bellmesh/internal/vec"
)

// normalPairCount is the most pairs of normal numbers that are made together.
const normalPairCount = 128

// NormalGenerator draws standard normal numbers by the column, several times faster than one by one.
// It applies Box and Muller's transform to the output of SplitMix64.
type NormalGenerator struct {
	state                        uint64
	uniform, angle, radius, a, b [normalPairCount]float64
	operands                     [5]vec.Operand
}

// NewNormalGenerator returns a generator that a [NewRandomStream] seeds.
func NewNormalGenerator(stream *rand.Rand) *NormalGenerator {
	g := &NormalGenerator{state: stream.Uint64()}
	g.operands = [...]vec.Operand{vec.Column(g.uniform[:]), vec.Column(g.angle[:]), vec.Column(g.radius[:]), vec.Column(g.a[:]), vec.Column(g.b[:])}
	return g
}

// Fill overwrites out with independent draws. None exceeds 7.6 in size.
func (g *NormalGenerator) Fill(out []float64) {
	uniform := &g.operands[0]
	angle := &g.operands[1]
	radius := &g.operands[2]
	a := &g.operands[3]
	b := &g.operands[4]
	for len(out) > 0 {
		n := min(normalPairCount, (len(out)+1)/2)
		state := g.state
		for k := range n {
			state += 0x9e3779b97f4a7c15
			z := (state ^ state>>30) * 0xbf58476d1ce4e5b9
			z = (z ^ z>>27) * 0x94d049bb133111eb
			z ^= z >> 31
			g.uniform[k] = (float64(int64(z>>24)) + 0.5) * 0x1p-40
			g.angle[k] = float64(int64(z&(1<<24-1))) * (2 * math.Pi * 0x1p-24)
		}
		g.state = state
		vec.OpLog.Apply(n, a, uniform, uniform, uniform)
		vec.OpMul.Apply(n, b, a, &minusTwo, a)
		vec.OpSqrt.Apply(n, radius, b, b, b)
		vec.SinCosKernel(n, a, angle, b, angle)
		for _, wave := range [...]*vec.Operand{a, b} {
			vec.OpMul.Apply(n, uniform, wave, radius, radius)
			out = out[copy(out, g.uniform[:n]):]
		}
	}
}

var minusTwo = vec.Constant(-2)
