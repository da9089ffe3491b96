//go:build !amd64 || purego

package vec

func sinCosColumn(n int, sin, a, cos *Operand) { sinCosPortable(n, sin, a, cos) }

func expColumn(n int, dst, a *Operand) { applyElementwise(n, dst, a, a, a, exp) }
