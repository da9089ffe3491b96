package sim

// Field is a function of the state: it writes its value at each point of x to out.
// Points must lie in the box. A field is safe to call concurrently, and works on the calling goroutine.
type Field func(x Batch, out []float64)

// At evaluates the field at one state.
func (f Field) At(x []float64) float64 {
	var out [1]float64
	f(BatchOf(x), out[:])
	return out[0]
}
