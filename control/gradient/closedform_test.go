package gradient

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"bellmesh/sim/problem"
)

var testPaths = flag.Int("paths", 2000, "paths of the closed-form tests; 0 is the default of the product")

type parameterValues = map[string]float64

// formatProblem appends to text the states, each given as "name | rate | noise; noise".
func formatProblem(text string, states ...string) string {
	for _, state := range states {
		parts := strings.Split(state, " | ")
		text += fmt.Sprintf("\n[[state]]\nname = %q\nrange = [0, 1]\nrate = %q\n", parts[0], parts[1])
		if len(parts) > 2 {
			text += `noise = ["` + strings.ReplaceAll(parts[2], "; ", `", "`) + `"]`
		}
	}
	return text
}

func parseDiffusion(t testing.TB, text string, q problem.SensitivityQuery) *problem.Diffusion {
	t.Helper()
	if q.Parameters == nil {
		q.Parameters = slices.Sorted(maps.Keys(q.Overrides))
	}
	d, err := problem.ParseDiffusion("test.toml", []byte(text), q)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

var normal = distuv.UnitNormal

func computeBlackScholes(s, r, sigma, k, T float64) (call, digital float64) {
	d2 := (math.Log(s/k) + (r-sigma*sigma/2)*T) / (sigma * math.Sqrt(T))
	digital = math.Exp(-r*T) * normal.CDF(d2)
	return s*normal.CDF(d2+sigma*math.Sqrt(T)) - k*digital, digital
}

// computeOUMoments returns the mean and variance at T of the Ornstein-Uhlenbeck process dx = −kx dt + s dW from 1.
func computeOUMoments(k, s, T float64) (mean, variance float64) {
	return math.Exp(-k * T), s * s * (1 - math.Exp(-2*k*T)) / (2 * k)
}

func computeTailProbability(mean, variance, level float64) float64 {
	return normal.CDF((mean - level) / math.Sqrt(variance))
}

func integrateMidpoint(f func(t float64) float64, T float64) (sum float64) {
	const n = 20_000
	for i := range n {
		sum += f((float64(i)+0.5)*T/n) * T / n
	}
	return sum
}

var (
	geometricBrownian  = formatProblem("", "S | r*S | s*S")
	ornsteinUhlenbeck  = formatProblem("", "x | -k*x | s")
	doubleIntegrator   = formatProblem("", "x | v", "v | a | s")
	controlledBrownian = formatProblem("[[control]]\nname = \"u\"\nrange = [-0.1, 0.1]", "x | u | 0.5")
)

var knownCases = []struct {
	name, file, start, payoff, running, policy string
	horizon                                    float64
	set                                        parameterValues
	inapplicable                               string
	mean                                       func(p parameterValues) float64 // nil if there is no closed form; the estimators must then agree
}{
	{"call", geometricBrownian, "S0", "exp(-r*t)*max(S - K, 0)", "", "", 2, parameterValues{"S0": 100, "r": 0.05, "s": 0.3, "K": 105}, "likelihood",
		func(p parameterValues) float64 {
			c, _ := computeBlackScholes(p["S0"], p["r"], p["s"], p["K"], 2)
			return c
		}},
	{"digital", geometricBrownian, "S0", "exp(-r*t)*(S > K)", "", "", 0.5, parameterValues{"S0": 100, "r": 0.05, "s": 0.3, "K": 105}, "pathwise likelihood",
		func(p parameterValues) float64 {
			_, d := computeBlackScholes(p["S0"], p["r"], p["s"], p["K"], 0.5)
			return d
		}},
	{"second moment", ornsteinUhlenbeck, "1", "x^2", "", "", 1.5, parameterValues{"k": 0.8, "s": 0.6}, "likelihood",
		func(p parameterValues) float64 { m, v := computeOUMoments(p["k"], p["s"], 1.5); return m*m + v }},
	{"mean", formatProblem("", "x | -k*x | 0.5"), "1", "x", "", "", 2, parameterValues{"k": 0.8}, "",
		func(p parameterValues) float64 { return math.Exp(-2 * p["k"]) }},
	{"stiff", formatProblem("", "x | -k*x | 2"), "1", "x^2", "", "", 2, parameterValues{"k": 20}, "",
		func(p parameterValues) float64 { m, v := computeOUMoments(p["k"], 2, 2); return m*m + v }},
	{"moving level", formatProblem("", "x | -k*x | 0.7"), "1", "x > c", "", "", 3, parameterValues{"k": 0.5, "c": 0.6}, "pathwise",
		func(p parameterValues) float64 {
			m, v := computeOUMoments(p["k"], 0.7, 3)
			return computeTailProbability(m, v, p["c"])
		}},
	{"running", ornsteinUhlenbeck, "1", "x", "k*x^2", "", 1.5, parameterValues{"k": 0.8, "s": 0.6}, "likelihood",
		func(p parameterValues) float64 {
			return math.Exp(-1.5*p["k"]) + integrateMidpoint(func(t float64) float64 { m, v := computeOUMoments(p["k"], p["s"], t); return p["k"] * (m*m + v) }, 1.5)
		}},
	{"occupation", controlledBrownian, "1", "", "x > 0.5", "u = -k*x", 2, parameterValues{"k": 0.8}, "pathwise",
		func(p parameterValues) float64 {
			return integrateMidpoint(func(t float64) float64 {
				m, v := computeOUMoments(p["k"], 0.5, t)
				return computeTailProbability(m, v, 0.5)
			}, 2)
		}},
	{"time", formatProblem("", "x | a*cos(t) | s*(1 + t)"), "0", "x > 1", "", "", 2, parameterValues{"a": 0.3, "s": 0.4}, "pathwise likelihood",
		func(p parameterValues) float64 {
			return computeTailProbability(p["a"]*math.Sin(2), p["s"]*p["s"]*26/3, 1)
		}},
	{"switch", formatProblem("", "x | t < w ? a : 0 | 0.5"), "0", "x", "", "", 1.1, parameterValues{"a": 2, "w": 0.3}, "pathwise likelihood martingale malliavin adjoint",
		func(p parameterValues) float64 { return p["a"] * p["w"] }},
	{"correlated", formatProblem("", "x | a | 1", "y | 0 | s*rho; s*sqrt(1 - rho^2)"), "0,0", "x + y > 1", "", "", 2, parameterValues{"a": 0.1, "s": 0.7, "rho": -0.4}, "pathwise likelihood",
		func(p parameterValues) float64 {
			return computeTailProbability(2*p["a"], 2*(1+2*p["rho"]*p["s"]+p["s"]*p["s"]), 1)
		}},
	{"product", formatProblem("", "x | a*x | 0.3*x", "y | 0 | s*rho*y; s*sqrt(1 - rho^2)*y"), "1,2", "x*y", "", "", 1.5, parameterValues{"a": 0.1, "s": 0.2, "rho": 0.5}, "likelihood",
		func(p parameterValues) float64 { return 2 * math.Exp(1.5*(p["a"]+0.3*p["s"]*p["rho"])) }},
	{"more motions", formatProblem("", "x | a | 0.3; 0.4; 1.2"), "0", "x > 1", "", "", 2, parameterValues{"a": 0.1}, "pathwise",
		func(p parameterValues) float64 { return computeTailProbability(2*p["a"], 2*1.69, 1) }},
	{"hypoelliptic", doubleIntegrator, "0,0", "x > 1", "", "", 2, parameterValues{"a": 0.2, "s": 0.5}, "pathwise likelihood martingale adjoint",
		func(p parameterValues) float64 { return computeTailProbability(2*p["a"], p["s"]*p["s"]*8/3, 1) }},
	{"quadrant", doubleIntegrator, "0,0", "x > 0 and v > 0", "", "", 2, parameterValues{"a": 0.2, "s": 0.5}, "pathwise likelihood martingale adjoint", nil},
	{"oscillator", formatProblem("", "x | v", "v | -w^2*x | 0.3"), "1,0", "x^2", "", "", 3, parameterValues{"w": 2}, "likelihood martingale adjoint",
		func(p parameterValues) float64 {
			w := p["w"]
			return math.Pow(math.Cos(3*w), 2) + 0.09/(w*w)*(1.5-math.Sin(6*w)/(4*w))
		}},
	{"nonlinear", formatProblem("", "x | a*sin(x) - x | 0.6 + s*cos(2*x)"), "0.5", "sin(2*x)", "", "", 1.5, parameterValues{"a": 0.7, "s": 0.2}, "likelihood", nil},
	{"nonlinear pair", formatProblem("", "x | a*sin(y) | 0.6 + s*sin(y); 0.1", "y | -x | 0.1*cos(x); 0.5 + s*cos(x)"), "0.5,0", "cos(x + 2*y)", "", "", 1.2, parameterValues{"a": 0.7, "s": 0.15}, "likelihood", nil},
	{"saturated", controlledBrownian, "1", "x^2", "", "u = max(-k*x, -0.5)", 1.5, parameterValues{"k": 1}, "malliavin", nil},
	{"bang-bang", controlledBrownian, "0.5", "x^2", "", "u = -k*sign(x)", 1.5, parameterValues{"k": 0.5}, "pathwise martingale malliavin adjoint", nil},
}

func TestEstimatorsAgreeWithClosedForms(t *testing.T) {
	for _, c := range knownCases {
		t.Run(c.name, func(t *testing.T) {
			q := problem.SensitivityQuery{Start: c.start, Payoff: c.payoff, Running: c.running, Overrides: c.set}
			if c.policy != "" {
				q.Policy = []string{c.policy}
			}
			d := parseDiffusion(t, c.file, q)
			var expected []Mean
			for _, name := range d.Parameters {
				if c.mean != nil {
					up, down := maps.Clone(c.set), maps.Clone(c.set)
					up[name], down[name] = c.set[name]*(1+1e-5), c.set[name]*(1-1e-5)
					expected = append(expected, Mean{Value: (c.mean(up) - c.mean(down)) / (2e-5 * c.set[name])})
				}
			}
			for i, estimator := range Estimators() {
				r, err := Estimate(t.Context(), d, Options{Horizon: c.horizon, Estimator: estimator, Paths: *testPaths, Seed: uint64(i)})
				inapplicable, ok := errors.AsType[*InapplicableError](err)
				if ok && strings.Contains(c.inapplicable, estimator) && !strings.Contains(c.inapplicable, inapplicable.Alternative) {
					continue
				}
				if err != nil || strings.Contains(c.inapplicable, estimator) {
					t.Fatalf("%s: error is %v, expected errors only from %q", estimator, err, c.inapplicable)
				}
				for k, got := range r.Derivatives {
					if len(expected) == k {
						expected = append(expected, got.Mean)
					}
					z := (got.Value - expected[k].Value) / math.Hypot(got.Error, expected[k].Error)
					line := fmt.Sprintf("%s d/d%s = %.5g ± %.2g, expected %.5g: z = %.2f (%d × %d)", estimator, d.Parameters[k], got.Value, got.Error, expected[k].Value, z, r.Paths, r.Steps)
					t.Log(line)
					if !(math.Abs(z) < 4) {
						t.Errorf("%s: z = %.2f, expected |z| < 4", estimator, z)
					}
				}
			}
		})
	}
}
