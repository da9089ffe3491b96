package equation

import (
	"testing"

	"bellmesh/sim/problem"
)

func TestHybridProblems(t *testing.T) {
	const (
		flow  = "state = [{ name = 'x', range = [0, 4], edge = 'clamp', rate = '-m' }, { name = 'm', values = [1, 2] }]\n"
		steps = "state = [{ name = 'x', range = [0, 4], edge = 'clamp', next = 'x/2 + u' }, { name = 'm', range = [0, 9], levels = 10 }]\n"
		input = "control = { name = 'u', range = [0, 1] }\n"
	)
	for text, statements := range map[string][]string{
		flow + input + "event = { name = 'order', optional = true, when = 'x < 3', reset = { x = 'x + u' }, value = 2 }\nobjective = { sense = 'minimize', discount = 0.1, running = 'x' }": {
			"min u, ti 0∞ e−0.1t x dt + i e−0.1ti gi", "Only events change m", "may fire it where x < 3. x+ = x + u g = 2", "m {1, 2} At a clamped",
			"0 = min {H − 0.1V, MV − V} H = x − m ∂V∂x MV = min u {2 + V(x + u, m)}", "only where it can fire", "!∂m", "!ti E",
		},
		flow + "event = [{ name = 'a', intensity = 'x', reset = { m = '3 - m' } }, { name = 'b', when = 'x <= 1', reset = { x = 4 } }]\nobjective = { sense = 'maximize', average = true, running = 'x' }": {
			"Objective lim T→∞ 1T E 0T x dt Dynamics", "Event 1 “a” Fires at random. λ1 = x", "on entering x ≤ 1", "ρ = x − m ∂V∂x + λ1 (M1V − V)",
			"M1V = V(x, 3 − m) M2V = V(4, m)", "relative value", "forced event, V = MV", "!max", "!Controls",
		},
		flow + "event = { name = 'sell', optional = true, stop = true, value = 'x' }\nobjective = { sense = 'maximize', horizon = 2 }": {
			"max τ Φ", "x at the event “sell” 0 at t = 2", "when an event ends it, and at t = 2", "0 = max H + ∂V∂t, MV − V", "MV = x V(x, m, t)",
		},
		steps + input + "shock = [{ name = 'w', normal = [1, 0.2] }, { name = 'd', values = [0, 1], probabilities = [0.3, 0.7] }]\n" +
			"objective = { sense = 'minimize', discount_factor = 0.9, horizon = 5, running = 'w*d', final = 'x' }": {
			"min u E t=0 4 0.9t wd + 0.95 Φ", "x′ = x2 + u m′ = m", "w ~ Normal(1, 0.22)", "d {0, 1} with the probabilities 0.3, 0.7", "m {0, …, 9} 10 evenly", "t {0, …, 5}",
			"Bellman equation V = min u E [wd + 0.9 V(x′, m′, t + 1)]", "!∂", "!dt",
		},
		steps + input + "disturbance = { name = 'd', values = [0, 1] }\nobjective = { sense = 'minimize', average = true, running = 'x + d' }": {
			"t=0 T−1 (x + d)", "In each step the controller", "ρ + V = min u max d {x + d + V(x′, m′)}",
		},
		flow + input + "table = { name = 'price', points = [[0, -1], [2, 4]], interpolation = 'step' }\nobjective = { sense = 'minimize', discount = 1, running = 'u*price(x)' }": {
			"u · price(x)", "price : (0, −1), (2, 4) a step at each of these 2 points",
		},
	} {
		p, err := problem.Parse("hybrid.toml", []byte(text), nil)
		if err != nil {
			t.Errorf("%v in %s", err, text)
			continue
		}
		expectStatements(t, p, statements...)
		checkSheet(t, p, 380)
	}
}
