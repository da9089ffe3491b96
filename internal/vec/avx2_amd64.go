//go:build !purego

package vec

import (
	"math"

	"golang.org/x/sys/cpu"
)

var useAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasFMA

func init() {
	if !useAVX2 {
		return
	}
	OpCopy.Apply = copyAVX2
	OpAdd.Apply = addAVX2
	OpSub.Apply = subAVX2
	OpMul.Apply = mulAVX2
	OpDiv.Apply = divAVX2
	OpMulAdd.Apply = mulAddAVX2
	OpMulSub.Apply = mulSubAVX2
	OpSubMul.Apply = subMulAVX2
	OpNeg.Apply = negAVX2
	OpAbs.Apply = absAVX2
	OpMin.Apply = minAVX2
	OpMax.Apply = maxAVX2
	OpSqrt.Apply = sqrtAVX2
	OpFloor.Apply = floorAVX2
	OpLess.Apply = lessAVX2
	OpLessEq.Apply = lessEqAVX2
	OpEqual.Apply = equalAVX2
	OpAnd.Apply = andAVX2
	OpOr.Apply = orAVX2
	OpSelect.Apply = selectAVX2
	OpExp.Apply = expAVX2
	OpHypot.Apply = addScalarFallback(hypotAVX2, hypot, func(a, b float64) bool { return isSafeSumOfSquares(float64(a*a) + float64(b*b)) })
	OpLog.Apply = addScalarFallback(logAVX2, log, func(a, _ float64) bool { return minNormal <= a && a <= math.MaxFloat64 })
}

// addScalarFallback returns a kernel that runs partial and, if that reports unsupported elements, recomputes them with f.
func addScalarFallback(partial func(n int, dst, a, b, c *Operand) bool, f func(a, b, c float64) float64, isSupported func(a, b float64) bool) Kernel {
	return func(n int, dst, a, b, c *Operand) {
		if !partial(n, dst, a, b, c) {
			return
		}
		for k := range n {
			if x, y := a.data[k&a.mask], b.data[k&b.mask]; !isSupported(x, y) {
				dst.data[k] = f(x, y, 0)
			}
		}
	}
}

func sinCosColumn(n int, sin, a, cos *Operand) {
	if !useAVX2 {
		sinCosPortable(n, sin, a, cos)
	} else if sinCosAVX2(n, sin, a, cos, a) {
		for k := range n {
			if x := a.data[k&a.mask]; math.Abs(x) > maxAngle {
				sin.data[k], cos.data[k] = math.Sincos(x)
			}
		}
	}
}

func expColumn(n int, dst, a *Operand) {
	if useAVX2 {
		expAVX2(n, dst, a, a, a)
	} else {
		applyElementwise(n, dst, a, a, a, exp)
	}
}

func copyAVX2(n int, dst, a, b, c *Operand)
func addAVX2(n int, dst, a, b, c *Operand)
func subAVX2(n int, dst, a, b, c *Operand)
func mulAVX2(n int, dst, a, b, c *Operand)
func divAVX2(n int, dst, a, b, c *Operand)
func mulAddAVX2(n int, dst, a, b, c *Operand)
func mulSubAVX2(n int, dst, a, b, c *Operand)
func subMulAVX2(n int, dst, a, b, c *Operand)
func negAVX2(n int, dst, a, b, c *Operand)
func absAVX2(n int, dst, a, b, c *Operand)
func minAVX2(n int, dst, a, b, c *Operand)
func maxAVX2(n int, dst, a, b, c *Operand)
func sqrtAVX2(n int, dst, a, b, c *Operand)
func floorAVX2(n int, dst, a, b, c *Operand)
func lessAVX2(n int, dst, a, b, c *Operand)
func lessEqAVX2(n int, dst, a, b, c *Operand)
func equalAVX2(n int, dst, a, b, c *Operand)
func andAVX2(n int, dst, a, b, c *Operand)
func orAVX2(n int, dst, a, b, c *Operand)
func selectAVX2(n int, dst, a, b, c *Operand)
func hypotAVX2(n int, dst, a, b, c *Operand) (needsFallback bool)
func logAVX2(n int, dst, a, b, c *Operand) (needsFallback bool)

//go:noescape
func expAVX2(n int, dst, a, b, c *Operand)

//go:noescape
func sinCosAVX2(n int, dst, a, b, c *Operand) (needsFallback bool)
