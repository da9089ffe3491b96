package sim_test

import (
	"math"
	"testing"

	"bellmesh/sim"
	"bellmesh/sim/problem"
)

// simulateLine runs dx/dt = u from x = 0 under a formula, with the given keys of [reachability] and [run].
func simulateLine(t *testing.T, tables, law string) (*sim.Run, error) {
	t.Helper()
	const line = "[[state]]\nname = 'x'\nrange = [-4, 4]\nrate = 'u'\n[[control]]\nname = 'u'\nvalues = [-1, 0, 1]\n[reachability]\n"
	p, err := problem.Parse("line.toml", []byte(line+tables), nil)
	if err != nil {
		t.Fatal(err)
	}
	policy, err := p.CompileLaw([]string{law})
	if err != nil {
		t.Fatal(err)
	}
	return p.Model.Simulate(t.Context(), make([]float64, p.Model.Dim()), policy)
}

func TestReachabilityRunsTakeExtremaWithinPeriods(t *testing.T) {
	const never = -1
	const longPeriod = "\n[run]\nperiod = 0.7\nlimit = 20\n"
	for _, c := range []struct {
		name, tables, law                       string
		outcome                                 sim.Outcome
		duration, payoff, avoidTime, targetTime float64
	}{
		{"thin set between decisions", "avoid = 'abs(x - 1.0123) - 0.001'\nhorizon = 2", "1", sim.Horizon, 2, -0.001, 1.0113, never},
		{"horizon within a period", "avoid = '3 - x'\nhorizon = 1", "1", sim.Horizon, 1, 2, never, never},
		{"exit", "avoid = '5 - x'", "1", sim.Exited, 4, 1, never, never},
		{"time state", "avoid = 'abs(x + t - 1) + 0.25'\nhorizon = 2", "1", sim.Horizon, 2, 0.25, never, never},
		{"start in the set", "avoid = 'x - 0.5'\nhorizon = 1", "1", sim.Horizon, 1, -0.5, 0, never},
		{"target passed", "target = 'abs(x - 1) - 0.2'\nhorizon = 2", "1", sim.Horizon, 2, -0.2, never, 0.8},
		{"arrival without a horizon", "target = 'abs(x - 1) - 0.2'", "x < 1", sim.Goal, 1.4, -0.2, never, 0.8},
		{"no arrival", "target = 'abs(x - 1) - 0.2'", "0", sim.Timeout, 20.3, 0.8, never, never},
		{"return capped by an earlier approach", "target = '2 - x'\navoid = 'x + 0.25'", "1", sim.Goal, 2.8, -0.25, never, 2},
		{"return capped by a later approach", "target = '1 - x'\navoid = '1.3 - x'", "1", sim.Goal, 1.4, -0.15, never, 1},
		{"target beyond the set to avoid", "target = '2 - x'\navoid = 'abs(x - 1) - 0.3'", "1", sim.Obstacle, 2.1, 0.3, 0.7, never},
	} {
		run, err := simulateLine(t, c.tables+longPeriod, c.law)
		if err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		matchesEntry := func(entry sim.SetEntry, time float64) bool {
			return entry.IsEntered == (time != never) && (time == never || math.Abs(entry.Time-time) < 1e-5)
		}
		if run.Outcome != c.outcome || math.Abs(run.Duration()-c.duration) > 1e-5 || math.Abs(run.Return-c.payoff) > 1e-5 ||
			!matchesEntry(run.AvoidEntry, c.avoidTime) || !matchesEntry(run.TargetEntry, c.targetTime) {
			t.Errorf("%s: outcome %v at %v, return %v, entries %v and %v; expected %+v", c.name, run.Outcome, run.Duration(), run.Return, run.AvoidEntry, run.TargetEntry, c)
		}
	}
}
