package render

import (
	"math"
	"strings"
	"testing"

	"bellmesh/sim"
)

func TestTicks(t *testing.T) {
	newInterval := func(lo, hi float64) sim.Interval { return sim.Interval{Lo: lo, Hi: hi} }
	for expected, axis := range map[string]Axis{
		"−1.0 −0.5 0.0 0.5 1.0": {Range: newInterval(-1, 1)},
		"0 200 400 600 800":     {Range: newInterval(-20, 900)},
		"1e−9 2e−9 3e−9 4e−9":   {Range: newInterval(0.5e-9, 4.5e-9)},
		"−π −π/2 0 π/2 π":       {Range: newInterval(-math.Pi, math.Pi), Angular: true},
		"0 π/2 π 3π/2 2π":       {Range: newInterval(0, 2*math.Pi), Angular: true},
		"10^−2 1 10^2 10^4":     {Range: newInterval(1e-3, 1e4), Log: true},
	} {
		var labels []string
		for _, tick := range axis.ComputeTicks(5) {
			labels = append(labels, tick.Label)
		}
		if got := strings.Join(labels, " "); got != expected {
			t.Errorf("ticks %q, expected %q", got, expected)
		}
	}
}

func TestNumberFormatting(t *testing.T) {
	for expected, got := range map[string]string{
		"0.00": FormatFixed(-0.001, 0.01), "−1.3": FormatFixed(-1.26, 0.3), "12300": FormatNumber(12345, 3),
		"1.5e9": FormatNumber(1.5e9, 3), "−∞": FormatNumber(math.Inf(-1), 3), "∞": FormatFixed(math.Inf(1), 1), "0.125": FormatFixed(0.125, 0.001),
		"2": FormatFixed(2, math.Inf(1)),
	} {
		if got != expected {
			t.Errorf("got %q, expected %q", got, expected)
		}
	}
}

func TestWrappedTextFitsWidth(t *testing.T) {
	lines := RegularFont.Wrap(strings.Repeat("θ swings to and fro ", 20), 150, 3)
	if len(lines) != 3 || !strings.HasSuffix(lines[2], "…") {
		t.Fatalf("lines = %q", lines)
	}
	for _, line := range lines {
		if w := RegularFont.MeasureWidth(line); !(w >= 100 && w <= 150) {
			t.Errorf("%q has the width %v, expected 100 to 150", line, w)
		}
	}
}

func TestSequentialPalettesIncreaseInLuma(t *testing.T) {
	for _, p := range []Palette{Viridis, Magma} {
		for k := range 20 {
			if a, b := p.At(float64(k)/20).luma(), p.At(float64(k+1)/20).luma(); a >= b {
				t.Errorf("palette %d goes from %d to %d at step %d", p, a, b, k)
			}
		}
	}
}

func TestDashesContinueAcrossCorners(t *testing.T) {
	dashes := SplitIntoDashes([]Point{{0, 0}, {6, 0}, {6, 6}}, 3, 2)
	if len(dashes) != 3 || len(dashes[1]) != 3 || !(dashes[1][2].Sub(Pt(6, 2)).Len() <= 1e-9) {
		t.Errorf("dashes = %v", dashes)
	}
}
