package vec

import "slices"

// ResizeZeroed returns a slice of n zeros, reusing the memory of s. Unlike make, it writes to fresh memory. That suits an array which
// is read first, for which the operating system would take two faults per page and interrupt the other cores.
func ResizeZeroed[T any](s []T, n int) []T {
	s = slices.Grow(s[:0], n)[:n]
	clear(s)
	return s
}
