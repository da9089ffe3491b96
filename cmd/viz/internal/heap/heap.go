// Package heap lets the heap grow to about 24 MB before garbage is collected, instead of 4 MB.
// Initializing the libraries alone allocates over 4 MB, and the collections took a fifth of a small solve.
// The package imports nothing, so that it is initialized before them.
package heap

// Ballast counts as live heap. It is never accessed, so it takes no physical memory.
var Ballast = make([]byte, 24<<20)
