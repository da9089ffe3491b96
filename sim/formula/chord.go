package formula

// chord bounds a formula along a path: at the fraction s, it is within deviation of start + s·(end − start), where start
// and end are its values at the ends. For a smooth formula the deviation is of second order in the path's length, whereas
// an interval over the path's box is of first order. A deviation of NaN is unknown.
type chord struct{ start, end, deviation Node }

// chordBuilder adds the chords of formulas to their graph. With n the inputCount, the inputs i, n + i and 2n + i are the
// chord of input i. Discrete inputs must be constant along a path.
type chordBuilder struct {
	*Graph
	inputCount int
	cache      map[Node]chord
}

// minDivisor keeps 0/0 out of the bounds. It is normal, as subnormal numbers are slow.
const minDivisor = 1e-300

func (b *chordBuilder) getChord(id Node) chord {
	c, ok := b.cache[id]
	if ok {
		return c
	}
	switch n := b.nodes[id]; {
	case n.op == opConst, b.isDiscrete(id):
		c = chord{id, id, b.Const(0)}
	case n.op == opInput:
		c = chord{id, b.Input(b.inputCount + int(n.bits)), b.Input(2*b.inputCount + int(n.bits))}
	default:
		var ends []Node
		for _, operand := range n.operands() {
			ends = append(ends, b.getChord(operand).end)
		}
		c = chord{start: id, end: b.reapply(id, ends)}
		c.deviation = b.deriveDeviation(n, c)
	}
	b.cache[id] = c
	return c
}

// deriveDeviation returns the deviation of a node with operands, given its values at the ends.
func (b *chordBuilder) deriveDeviation(n node, result chord) Node {
	x, y := b.getChord(n.args[0]), b.getChord(n.args[len(n.operands())-1])
	getDeviation := func(equivalent Node) Node { return b.getChord(equivalent).deviation }
	switch n.op {
	case opAdd, opSub:
		return b.Add(x.deviation, y.deviation)
	case opNeg:
		return x.deviation
	case opMul:
		curvature := b.Scale(b.Abs(b.Mul(b.getChange(x), b.getChange(y))), 0.25)
		return b.Add(curvature, b.Add(b.Mul(x.deviation, b.getMagnitude(y)), b.Mul(y.deviation, b.getMagnitude(x))))
	case opDiv:
		if !b.isConstant(x.start, 1) {
			return getDeviation(b.Mul(x.start, b.Div(b.Const(1), y.start)))
		}
		inverse := b.invert(b.getDistanceFromZero(y))
		return b.boundSmooth(y, b.Mul(inverse, inverse), b.Scale(b.power(inverse, b.Const(3)), 2))
	case opMod:
		return getDeviation(b.Sub(x.start, b.Mul(y.start, b.apply(opFloor, b.Div(x.start, y.start)))))
	case opPow:
		return getDeviation(b.apply(opExp, b.apply(opMul, y.start, b.apply(opLog, x.start))))
	case opAbs:
		return b.Add(x.deviation, b.Scale(b.boundKink(x), 2))
	case opMin, opMax:
		return b.Add(b.max(x.deviation, y.deviation), b.boundKink(b.subtract(x, y)))
	case opHypot:
		length, distance := b.measurePlanar(x, y, result)
		curvature := b.Mul(length, b.Min(b.Const(0.5), b.Div(b.Scale(length, 0.125), b.max(distance, b.Const(minDivisor)))))
		return b.Add(curvature, b.Add(x.deviation, y.deviation))
	case opAtan2:
		return b.boundAngle(x, y)
	case opFloor:
		return b.Sub(b.apply(opFloor, b.getHi(x)), b.apply(opFloor, b.getLo(x)))
	case opLess, opLessEq, opEqual:
		difference := b.subtract(x, y)
		return b.apply(opAnd, b.mayBeZero(difference), b.apply(opLess, b.getLo(difference), b.getHi(difference)))
	case opAnd, opOr:
		return b.max(x.deviation, y.deviation)
	case opSelect:
		return b.IfLess(b.Const(0), x.deviation, b.Const(inf), b.reduce(opSelect, x.start, getDeviation(n.args[1]), y.deviation))
	case opTable:
		return b.boundTable(n.table, x)
	}
	slope, curvature := b.boundDerivatives(n.op, x)
	return b.boundSmooth(x, slope, curvature)
}

// boundDerivatives bounds the magnitudes of the first two derivatives of a function of one variable over the range of x.
func (b *chordBuilder) boundDerivatives(op opcode, x chord) (slope, curvature Node) {
	switch op {
	case opSin, opCos, opTanh, opAtan:
		return b.Const(1), b.Const(1)
	case opExp:
		slope = b.apply(opExp, b.getHi(x))
		return slope, slope
	case opSinh, opCosh:
		slope = b.apply(opCosh, b.getMagnitude(x))
		return slope, slope
	case opLog:
		slope = b.invert(b.getLo(x))
		return slope, b.Mul(slope, slope)
	case opSqrt:
		inverse := b.invert(b.getLo(x))
		slope = b.Scale(b.Sqrt(inverse), 0.5)
		return slope, b.Scale(b.Mul(slope, inverse), 0.5)
	case opAsin, opAcos:
		magnitude := b.getMagnitude(x)
		inverse := b.invert(b.Sub(b.Const(1), b.Mul(magnitude, magnitude)))
		return b.Sqrt(inverse), b.Mul(b.Sqrt(inverse), inverse)
	}
	return b.Const(inf), b.Const(inf)
}

// boundSmooth returns the deviation of a function of x, given bounds on its derivatives.
func (b *chordBuilder) boundSmooth(x chord, slope, curvature Node) Node {
	change := b.getChange(x)
	return b.Add(b.Mul(slope, x.deviation), b.Mul(b.Scale(curvature, 0.125), b.Mul(change, change)))
}

// boundKink returns the deviation of max(0, x) if x follows its chord exactly.
func (b *chordBuilder) boundKink(x chord) Node {
	return b.Div(b.max(b.apply(opNeg, b.Mul(x.start, x.end)), b.Const(0)), b.max(b.Abs(b.getChange(x)), b.Const(minDivisor)))
}

// measurePlanar returns the length of the segment from (x.start, y.start) to (x.end, y.end), and a lower bound on its
// distance from the origin. radius has the distances of its ends.
func (b *chordBuilder) measurePlanar(x, y, radius chord) (length, distance Node) {
	length = b.apply(opHypot, b.getChange(x), b.getChange(y))
	return length, b.Scale(b.Sub(b.Add(radius.start, radius.end), length), 0.5)
}

// boundAngle returns the deviation of atan2(y, x), whose derivatives at a distance r from the origin are within 1/r and 1/r².
func (b *chordBuilder) boundAngle(y, x chord) Node {
	length, distance := b.measurePlanar(x, y, b.getChord(b.apply(opHypot, x.start, y.start)))
	offset := b.Add(x.deviation, y.deviation)
	inverse := b.invert(b.Sub(distance, offset))
	angle := b.Mul(length, inverse)
	meetsBranchCut := b.apply(opAnd, b.mayBeZero(y), b.LessOrEqual(b.getLo(x), b.Const(0)))
	return b.apply(opSelect, meetsBranchCut, b.Const(inf), b.Add(b.Mul(offset, inverse), b.Scale(b.Mul(angle, angle), 0.125)))
}

// boundTable returns the deviation of a table's value, by its steepest slope.
func (b *chordBuilder) boundTable(t *Table, x chord) Node {
	if t.jumps != nil {
		return b.Const(inf)
	}
	var g Graph
	lo, hi := g.CompileFunction(g.differentiateTable(t, g.Input(0))).Bounds([]float64{-1e100}, []float64{1e100})
	return b.Scale(b.Add(x.deviation, b.Scale(b.Abs(b.getChange(x)), 0.5)), max(-lo, hi))
}

func (b *chordBuilder) subtract(x, y chord) chord { return b.getChord(b.Sub(x.start, y.start)) }
func (b *chordBuilder) getChange(x chord) Node    { return b.Sub(x.end, x.start) }
func (b *chordBuilder) getLo(x chord) Node        { return b.Sub(b.Min(x.start, x.end), x.deviation) }
func (b *chordBuilder) getHi(x chord) Node        { return b.Add(b.max(x.start, x.end), x.deviation) }

func (b *chordBuilder) getMagnitude(x chord) Node {
	return b.Add(b.max(b.Abs(x.start), b.Abs(x.end)), x.deviation)
}

// getDistanceFromZero returns the least magnitude of x, or a negative number if its range includes 0.
func (b *chordBuilder) getDistanceFromZero(x chord) Node {
	return b.max(b.getLo(x), b.apply(opNeg, b.getHi(x)))
}

func (b *chordBuilder) mayBeZero(x chord) Node {
	return b.LessOrEqual(b.getDistanceFromZero(x), b.Const(0))
}

// invert returns 1/x, or +Inf unless x is positive.
func (b *chordBuilder) invert(x Node) Node { return b.Div(b.Const(1), b.max(x, b.Const(0))) }

func (b *chordBuilder) max(x, y Node) Node { return b.apply(opMax, x, y) }
