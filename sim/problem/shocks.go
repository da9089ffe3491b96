package problem

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"

	"bellmesh/sim"
	"bellmesh/sim/formula"
)

// declareShocks declares the names in the [[shock]] tables. It must follow declareControls.
func (r *reader) declareShocks() (sections []section) {
	r.checkTableCount("shock", sim.MaxShocks)
	for j, e := range r.top.keys["shock"].asTables() {
		if !r.isDiscreteTime() {
			fail(e.line, `a [[shock]] needs discrete time, in which states have "next"; in continuous time, use "noise", or an [[event]] with "intensity"`)
		}
		s := e.asSection("[[shock]]", "name", "normal", "uniform", "values", "probabilities")
		name := s.require("name", "by which formulas refer to it")
		r.declare(name.asString(), "shock", name.line, func() formula.Node { return r.graph.Input(r.getShockInput(j)) })
		r.shockNames = append(r.shockNames, name.asString())
		sections = append(sections, s)
	}
	return sections
}

func (r *reader) readShocks(sections []section) {
	continuousCount, outcomeCount := 0, 1
	for j, s := range sections {
		shock := r.readShock(s, r.shockNames[j])
		if err := shock.Validate(); err != nil {
			fail(s.line, "%v", err)
		}
		if shock.Distribution != sim.Categorical {
			if continuousCount++; continuousCount > sim.MaxContinuousShocks {
				fail(s.line, `a problem has at most %d normal or uniform shocks; give %s "values"`, sim.MaxContinuousShocks, shock.Name)
			}
		} else if outcomeCount *= len(shock.Values); outcomeCount > sim.MaxShockOutcomes {
			fail(s.line, "the shocks have more than %d combinations of values", sim.MaxShockOutcomes)
		}
		r.shocks = append(r.shocks, shock)
	}
}

func (r *reader) readShock(s section, name string) sim.Shock {
	keys := slices.DeleteFunc([]string{"normal", "uniform", "values"}, func(key string) bool { return s.keys[key] == nil })
	if len(keys) != 1 {
		fail(s.line, `the shock %s needs exactly one distribution: normal = [mean, sd], uniform = [low, high], or "values" with "probabilities"`, name)
	}
	e := s.keys[keys[0]]
	numbers := r.parseNumbers(e, keys[0]+" of "+name)
	switch probabilities := s.keys["probabilities"]; {
	case keys[0] == "values" && len(numbers) == 0:
		fail(e.line, "the shock %s needs at least one value", name)
	case keys[0] == "values":
		return sim.Shock{Name: name, Distribution: sim.Categorical, Values: numbers, Probabilities: r.readProbabilities(probabilities, name, len(numbers))}
	case probabilities != nil:
		fail(probabilities.line, `"probabilities" belongs with "values", but the shock %s is %s`, name, keys[0])
	case keys[0] == "uniform":
		if len(numbers) != 2 || numbers[0] > numbers[1] {
			fail(e.line, "uniform of %s must be two numbers in order, [low, high], not %.6g", name, numbers)
		}
		bounds := sim.Interval{Lo: numbers[0], Hi: numbers[1]}
		return sim.Shock{Name: name, Distribution: sim.Uniform, Center: bounds.Mid(), Scale: bounds.Width() / 2}
	case len(numbers) != 2 || numbers[1] < 0:
		fail(e.line, "normal of %s must be two numbers, [mean, sd], with sd at least 0, not %.6g", name, numbers)
	}
	return sim.Shock{Name: name, Distribution: sim.Normal, Center: numbers[0], Scale: numbers[1]}
}

// readProbabilities returns the normalized probabilities of a shock's values, which are equal if the entry is absent.
func (r *reader) readProbabilities(e *entry, name string, valueCount int) []float64 {
	if e == nil {
		return slices.Repeat([]float64{1 / float64(valueCount)}, valueCount)
	}
	probabilities := r.parseNumbers(e, "probabilities of "+name)
	sum := floats.Sum(probabilities)
	switch {
	case len(probabilities) != valueCount:
		fail(e.line, "the shock %s has %d values but %d probabilities", name, valueCount, len(probabilities))
	case slices.Min(probabilities) < 0:
		fail(e.line, "probabilities of %s must be at least 0, not %v", name, slices.Min(probabilities))
	case math.Abs(sum-1) >= boundRoundingError(probabilities):
		fail(e.line, `probabilities of %s must sum to 1, not %.10g; a fraction may be written as "1/3"`, name, sum)
	}
	floats.Scale(1/sum, probabilities)
	return probabilities
}

// boundRoundingError bounds the error of a sum of probabilities that were all rounded to as many decimals as the
// longest has. Those with a single decimal count as exact.
func boundRoundingError(probabilities []float64) float64 {
	const minError, maxError = 1e-6, 0.025
	decimalCount := 0
	for _, p := range probabilities {
		_, decimals, _ := strings.Cut(strconv.FormatFloat(p, 'f', -1, 64), ".")
		decimalCount = max(decimalCount, len(decimals))
	}
	if decimalCount < 2 {
		return minError
	}
	return min(max(0.499*float64(len(probabilities))*math.Pow10(-decimalCount), minError), maxError)
}
