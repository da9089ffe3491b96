package render

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	_ "bellmesh/internal/seeded"
)

func TestSampleEncodingIsLossless(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var samples, decoded Samples
		for _, bits := range rapid.SliceOf(rapid.Uint32()).Draw(t, "bits") {
			samples = append(samples, math.Float32frombits(bits))
		}
		samples = append(samples, float32(math.NaN()), float32(math.Inf(-1)), 0)
		packed, _ := samples.GobEncode()
		if err := decoded.GobDecode(packed); err != nil || !slices.EqualFunc(samples, decoded, func(a, b float32) bool { return math.Float32bits(a) == math.Float32bits(b) }) {
			t.Fatalf("%v was decoded as %v (%v)", samples, decoded, err)
		}
	})
}

func TestRampEncodesToOneBytePerSample(t *testing.T) {
	ramp := make(Samples, 1000)
	for k := range ramp {
		ramp[k] = 1 + float32(k)/1000
	}
	if packed, _ := ramp.GobEncode(); len(packed) > 1020 || new(Samples).GobDecode(packed[:2]) == nil {
		t.Errorf("the encoding has %d bytes, expected at most 1020, or a truncated encoding was accepted", len(packed))
	}
}
