package study

import (
	"fmt"
	"math"
)

// parameter is a setting of a study that belongs to no problem file. The study reads it from session.parameterValues.
type parameter struct {
	name         string
	description  string // a noun phrase, for error messages
	defaultValue float64
	lower, upper float64 // inclusive
	isInteger    bool
}

var seedParameter = parameter{name: "seed", description: "the seed of the samples", upper: math.MaxUint32, isInteger: true}

// resolveParameters returns each parameter's value in set, or its default. It ignores other names in set.
func resolveParameters(parameters []parameter, set map[string]float64) (map[string]float64, error) {
	values := map[string]float64{}
	for _, p := range parameters {
		value, ok := set[p.name]
		if !ok {
			value = p.defaultValue
		}
		if !(p.lower <= value && value <= p.upper) || p.isInteger && value != math.Trunc(value) {
			kind := "a number"
			if p.isInteger {
				kind = "an integer"
			}
			return nil, fmt.Errorf("%s (%s) is %.10g, expected %s from %.10g to %.10g (default %.10g)", p.name, p.description, value, kind, p.lower, p.upper, p.defaultValue)
		}
		values[p.name] = value
	}
	return values, nil
}
