package sim_test

import (
	"testing"

	"bellmesh/sim/problem"
)

func TestSmoothingNoiseMustCoverTheControlledAxes(t *testing.T) {
	const (
		discrete, continuous = "values = [-1, 1]", "range = [-1, 1]"
		clamped              = "edge = 'clamp'"
	)
	for _, c := range []struct {
		name, x, y, control string
		onAverage, always   bool
	}{
		{"no noise", "", "", discrete, false, false},
		{"weak noise", "noise = [0.001]", "noise = [0, 0.001]", discrete, false, false},
		{"on the controlled axis", "noise = [0.5]", "", discrete, true, true},
		{"vanishing", "noise = ['0.5*x^2']", "", discrete, true, false},
		{"on the other axis, with exits", "", "noise = [0.5]", continuous, false, false},
		{"on the other axis, with a discrete control", clamped, clamped + "\nnoise = [0.5]", discrete, false, false},
		{"on the other axis, without an end", clamped, clamped + "\nnoise = [0.5]", continuous, true, true},
	} {
		p, err := problem.Parse("test.toml", []byte("[[state]]\nname = 'x'\nrange = [-1, 1]\nrate = 'u'\n"+c.x+"\n[[state]]\nname = 'y'\nrange = [-1, 1]\nrate = '-y'\n"+c.y+
			"\n[[control]]\nname = 'u'\n"+c.control+"\n[objective]\nsense = 'minimize'\nexit = 0\ndiscount = 1\nrunning = 'x^2 + u^2'"), nil)
		if err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		if onAverage, always := p.Model.HasSmoothingNoise(), p.Model.HasSmoothingNoiseEverywhere(); onAverage != c.onAverage || always != c.always {
			t.Errorf("%s: smoothing on average: %v, everywhere: %v; expected %v and %v", c.name, onAverage, always, c.onAverage, c.always)
		}
	}
}
