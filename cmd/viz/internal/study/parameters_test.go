package study

import (
	"context"
	"math"
	"strings"
	"testing"
)

func TestStudyParameters(t *testing.T) {
	s := Study{
		Name: "echo",
		parameters: []parameter{
			{name: "price", description: "the price of one item", defaultValue: 2.5, lower: 0, upper: 10},
			{name: "items", description: "the item count", defaultValue: 3, lower: 1, upper: 9, isInteger: true},
		},
		run: func(_ context.Context, s *session) (*Report, error) { return &Report{Numbers: s.parameterValues}, nil },
	}
	run := func(name string, value float64) (*Report, error) {
		return s.Run(t.Context(), Options{OutputDirectory: t.TempDir(), Set: map[string]float64{name: value}})
	}
	if got := mustSucceed(run("price", 0)).Numbers; got["price"] != 0 || got["items"] != 3 {
		t.Errorf("the study got %v", got)
	}
	checkRejected := func(name string, value float64, expected string) {
		if _, err := run(name, value); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s=%v: got %v, expected %q", name, value, err, expected)
		}
	}
	checkRejected("prize", 1, `did you mean "price"?`)
	checkRejected("price", 11, "price (the price of one item) is 11, expected a number from 0 to 10 (default 2.5)")
	checkRejected("price", math.NaN(), "is NaN")
	checkRejected("items", 1.5, "an integer from 1 to 9")
	s.parameters = nil
	checkRejected("price", 1, "has no parameters")
}
