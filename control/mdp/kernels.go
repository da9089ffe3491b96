package mdp

import (
	"unsafe"
)

// The inner loops, unrolled for the row widths of two to four states. Every product is converted, which
// prevents fused multiply-add, so that all of them give exactly the result of [Rows.ComputeQValue].

func dot(next []int32, weight, value []float32) (sum float32) {
	for j, to := range next {
		sum += float32(weight[j] * value[to])
	}
	return sum
}

func dot3(n *[3]int32, w *[3]float32, value []float32) float32 {
	return float32(w[0]*value[n[0]]) + float32(w[1]*value[n[1]]) + float32(w[2]*value[n[2]])
}

func dot4(n *[4]int32, w *[4]float32, value []float32) float32 {
	return float32(w[0]*value[n[0]]) + float32(w[1]*value[n[1]]) + float32(w[2]*value[n[2]]) + float32(w[3]*value[n[3]])
}

func dot5(n *[5]int32, w *[5]float32, value []float32) float32 {
	return float32(w[0]*value[n[0]]) + float32(w[1]*value[n[1]]) + float32(w[2]*value[n[2]]) + float32(w[3]*value[n[3]]) + float32(w[4]*value[n[4]])
}

// viewRows returns the first rowCount rows of entries as arrays of the type Row, which need one bounds check per loop instead of per row.
func viewRows[Row any, Entry int32 | float32](entries []Entry, rowCount int) []Row {
	var row Row
	entries = entries[:rowCount*int(unsafe.Sizeof(row))/4]
	return unsafe.Slice((*Row)(unsafe.Pointer(unsafe.SliceData(entries))), rowCount)
}

// computeQValues writes each row's reward plus its weighted values, in order, so q may be part of value.
func (r Rows) computeQValues(value, q []float32) {
	n := len(q)
	reward := r.Reward[:n]
	switch width := len(r.Next) / n; width {
	case 3:
		next, weight := viewRows[[3]int32](r.Next, n)[:n], viewRows[[3]float32](r.Weight, n)[:n]
		for k := range q {
			q[k] = reward[k] + dot3(&next[k], &weight[k], value)
		}
	case 4:
		next, weight := viewRows[[4]int32](r.Next, n)[:n], viewRows[[4]float32](r.Weight, n)[:n]
		for k := range q {
			q[k] = reward[k] + dot4(&next[k], &weight[k], value)
		}
	case 5:
		next, weight := viewRows[[5]int32](r.Next, n)[:n], viewRows[[5]float32](r.Weight, n)[:n]
		for k := range q {
			q[k] = reward[k] + dot5(&next[k], &weight[k], value)
		}
	default:
		for k := range q {
			q[k] = reward[k] + dot(r.Next[k*width:][:width], r.Weight[k*width:][:width], value)
		}
	}
}

// backUp returns the best action and the value of the state s of rows, which are not those of a game.
func (op *Operator) backUp(rows *Rows, s int, value []float32) (Action, float32) {
	action, best := StopAction, op.StoppingValue
	width := op.RowWidth
	entry := s * op.ActionCount * width
	for a, qValue := range rows.Reward[s*op.ActionCount:][:op.ActionCount] {
		if width == 3 {
			qValue += dot3((*[3]int32)(rows.Next[entry:entry+3]), (*[3]float32)(rows.Weight[entry:entry+3]), value)
		} else {
			qValue += dot(rows.Next[entry:entry+width], rows.Weight[entry:entry+width], value)
		}
		if qValue > best {
			action, best = Action(a), qValue
		}
		entry += width
	}
	return action, best
}

// sweepChain sweeps a chain once: its row k sets local[order[k]], which is part of value.
func (op *Operator) sweepChain(chain *Rows, order []int32, local, value []float32) {
	n, stoppingValue := len(order), op.StoppingValue
	reward := chain.Reward[:n]
	switch width := op.RowWidth; width {
	case 3:
		next, weight := viewRows[[3]int32](chain.Next, n)[:n], viewRows[[3]float32](chain.Weight, n)[:n]
		for k, i := range order {
			local[i] = clamp(reward[k]+dot3(&next[k], &weight[k], value), stoppingValue)
		}
	case 4:
		next, weight := viewRows[[4]int32](chain.Next, n)[:n], viewRows[[4]float32](chain.Weight, n)[:n]
		for k, i := range order {
			local[i] = clamp(reward[k]+dot4(&next[k], &weight[k], value), stoppingValue)
		}
	case 5:
		next, weight := viewRows[[5]int32](chain.Next, n)[:n], viewRows[[5]float32](chain.Weight, n)[:n]
		for k, i := range order {
			local[i] = clamp(reward[k]+dot5(&next[k], &weight[k], value), stoppingValue)
		}
	default:
		for k, i := range order {
			local[i] = clamp(reward[k]+dot(chain.Next[k*width:][:width], chain.Weight[k*width:][:width], value), stoppingValue)
		}
	}
}
