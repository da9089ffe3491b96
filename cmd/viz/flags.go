package main

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"bellmesh/sim/formula"

	"github.com/alecthomas/kong"
)

// copyPositive copies *value to *target if the flag was set.
// The packages interpret 0 as their default, so an explicit 0 is rejected here.
func copyPositive[T int | float64](flag string, value, target *T) error {
	if value == nil {
		return nil
	}
	*target = *value
	if !(*value > 0) {
		return fmt.Errorf("--%s must be positive, not %v", flag, *value)
	}
	return nil
}

// decodeInteger reads a decimal integer. Kong's own decoder reads 010 as octal.
func decodeInteger(ctx *kong.DecodeContext, target reflect.Value) error {
	token, err := ctx.Scan.PopValue("integer")
	if err != nil {
		return err
	}
	digits := strings.ReplaceAll(strings.TrimSpace(token.String()), "_", "")
	if target.CanUint() {
		n, err := strconv.ParseUint(digits, 10, target.Type().Bits())
		if err != nil {
			return fmt.Errorf("expected a decimal integer from 0 to %d, not %q", uint64(math.MaxUint64), token)
		}
		target.SetUint(n)
		return nil
	}
	n, err := strconv.ParseInt(digits, 10, target.Type().Bits())
	if err != nil {
		return fmt.Errorf("expected a decimal integer, not %q", token)
	}
	target.SetInt(n)
	return nil
}

// decodeAssignments adds NAME=VALUE pairs to a map[string]float64, and rejects a repeated name.
func decodeAssignments(ctx *kong.DecodeContext, target reflect.Value) error {
	token, err := ctx.Scan.PopValue("assignment")
	if err != nil {
		return err
	}
	if target.IsNil() {
		target.Set(reflect.ValueOf(map[string]float64{}))
	}
	values := target.Interface().(map[string]float64)
	for _, assignment := range kong.SplitEscaped(token.String(), ctx.Value.Tag.MapSep) {
		name, text, _ := strings.Cut(assignment, "=")
		name = strings.TrimSpace(name)
		value, err := formula.EvaluateConstant(text)
		if err != nil {
			return fmt.Errorf("expected NAME=NUMBER, not %q: %w", assignment, err)
		}
		if _, isRepeated := values[name]; isRepeated {
			return fmt.Errorf("%s is assigned more than once", name)
		}
		values[name] = value
	}
	return nil
}

// A value may begin with a hyphen, as -0.5 and the formula -x do. These patterns match the arguments
// that are treated as flags instead: longFlag in general, and anyFlag where a file name is expected.
var (
	longFlag = regexp.MustCompile(`^--[a-zA-Z]`)
	anyFlag  = regexp.MustCompile(`^-.`)
)

// requireFlagValues makes every flag that takes a value reject a missing value, or another flag in its position.
func requireFlagValues(parser *kong.Kong) error {
	return kong.Visit(parser.Model, func(node kong.Visitable, next kong.Next) error {
		flag, ok := node.(*kong.Flag)
		if !ok || flag.IsBool() {
			return next(nil)
		}
		mapper := flag.Mapper
		pattern := longFlag
		if flag.Tag.Has("filename") {
			pattern = anyFlag
		}
		flag.Mapper = kong.MapperFunc(func(ctx *kong.DecodeContext, target reflect.Value) error {
			switch token := ctx.Scan.Peek(); {
			case token.IsEOL():
				return errors.New("the value is missing")
			case token.Type == kong.UntypedToken && pattern.MatchString(token.String()):
				return fmt.Errorf("the value is missing before %s; if that is the value, write --%s=%[1]s", token, flag.Name)
			}
			return mapper.Decode(ctx, target)
		})
		return next(nil)
	})
}

// checkRepeatedFlags rejects a second occurrence of a flag that takes one value.
func checkRepeatedFlags(command *kong.Context) error {
	seen := map[*kong.Flag]bool{}
	for _, element := range command.Path {
		flag := element.Flag
		if flag == nil || flag.IsBool() || flag.Target.Kind() == reflect.Slice || flag.IsMap() {
			continue
		}
		if seen[flag] {
			return fmt.Errorf("--%s takes one value, but is given more than once", flag.Name)
		}
		seen[flag] = true
	}
	return nil
}
