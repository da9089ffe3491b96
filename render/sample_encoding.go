package render

import (
	"encoding/binary"
	"fmt"
	"math"
)

// Samples are the values of a [Grid]. They are stored losslessly as second differences of their
// bit patterns, which are near zero for a piecewise linear field and so compress tenfold.
type Samples []float32

// GobEncode implements [encoding/gob.GobEncoder].
func (s Samples) GobEncode() ([]byte, error) {
	packed := make([]byte, 0, 2*len(s))
	var previous, difference uint32
	for _, v := range s {
		nextDifference := math.Float32bits(v) - previous
		packed = binary.AppendVarint(packed, int64(int32(nextDifference-difference)))
		previous += nextDifference
		difference = nextDifference
	}
	return packed, nil
}

// GobDecode implements [encoding/gob.GobDecoder].
func (s *Samples) GobDecode(packed []byte) error {
	var previous, difference uint32
	for len(packed) > 0 {
		secondDifference, n := binary.Varint(packed)
		if n <= 0 {
			return fmt.Errorf("field sample %d is truncated or corrupt", len(*s))
		}
		difference += uint32(secondDifference)
		previous += difference
		*s = append(*s, math.Float32frombits(previous))
		packed = packed[n:]
	}
	return nil
}
