// Package cexport writes a solution's value and policy as one C99 file and its header.
//
// The policy is a lookahead through the problem's dynamics, and no table of it is exact. So the files under runtime repeat that
// lookahead in C for one state at a time, each naming the Go code that it follows. The Go packages supply its formulas,
// constants and arrays by their DefineC methods. A change to a policy needs the same change there; the tests, and
// [Controller.Check] in every export, compare the two.
package cexport

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"bellmesh/control"
	"bellmesh/internal/csource"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

//go:embed runtime
var runtimeFiles embed.FS

// Controller is a solution as C source.
type Controller struct {
	Solution *control.Solution
	// Prefix starts the names of its functions and macros.
	Prefix string

	problem *problem.Problem
	unit    *csource.Unit
	// filter is what the C function PREFIX_filter does to the controls u; nil if there is no such function.
	filter sim.Policy
}

// ValidateMethod reports a method whose policy has no C form. "" is the default method.
func ValidateMethod(method string) error {
	if method != "" && method != "adaptive" {
		return fmt.Errorf("the C export needs a solution of the method adaptive, not %s", method)
	}
	return nil
}

// New translates a solution of a problem file. name may be any text; see [csource.MakePrefix].
func New(ctx context.Context, s *control.Solution, name string) (*Controller, error) {
	m := s.Model
	p, ok := m.System.(*problem.Problem)
	if !ok {
		return nil, errors.New("the C export needs the formulas of a problem file")
	}
	if s.DefineC == nil {
		return nil, fmt.Errorf("the C export does not support this solution of the method %s; solve its problem with the method adaptive", s.Method)
	}
	c := &Controller{Solution: s, Prefix: csource.MakePrefix(name), problem: p, unit: csource.NewUnit()}
	c.addRuntime("base", "interval")
	p.DefineC(c.unit)
	m.DefineC(c.unit)
	s.DefineC(c.unit)
	outputs := listOutputControls(m)
	c.unit.Define(csource.Definitions{"OUTPUT_COUNT": len(outputs), "outputControls": outputs})
	c.addRuntime("model", "locator", "features", "integrator", "mesh")
	switch {
	case m.Reachability != nil:
		c.addRuntime("reach")
	case m.IsHybrid():
		c.addRuntime("jumps", "diffusion", "hybrid_value", "hybrid_transition", "hybrid_search", "hybrid_policy")
	default:
		c.addRuntime("jumps", "diffusion", "scheme_value", "scheme_rows", "scheme_hamiltonian", "scheme_policy")
		hasGlobalSearch := !m.HasOpponent() && m.NewControlSearch() != nil
		c.unit.Define(csource.Definitions{"HAS_GLOBAL_SEARCH": hasGlobalSearch})
		if hasGlobalSearch {
			p.DefineControlSearchInC(c.unit)
			c.addRuntime("scheme_maximizer")
		}
	}
	c.addRuntime("api")
	return c, c.addFilter(ctx)
}

// addFilter adds PREFIX_filter: the safety filter of a set to avoid, or the guard of noise and constraints.
func (c *Controller) addFilter(ctx context.Context) error {
	switch m := c.Solution.Model; {
	case control.ValidateFilter(m) == nil:
		filter, err := c.Solution.NewSafetyFilter(ctx)
		if err != nil {
			return err
		}
		filter.DefineC(c.unit)
		c.filter = func(x, u sim.Batch) error { return filter.Apply(0, x, u, make([]bool, x.Len())) }
	case m.Noise != nil && m.HasConstraints():
		c.addRuntime("guard")
		c.filter = m.GuardPolicy(func(_, _ sim.Batch) error { return nil })
	default:
		return nil
	}
	c.addRuntime("api_filter")
	return nil
}

func (c *Controller) addRuntime(names ...string) {
	for _, name := range names {
		c.unit.AddCode(c.readRuntime(name))
	}
}

// readRuntime returns a file under runtime, with the prefix in place of NAME.
func (c *Controller) readRuntime(name string) string {
	code, err := runtimeFiles.ReadFile("runtime/" + name + ".c")
	if err != nil {
		panic(err) // the names are constants
	}
	return strings.ReplaceAll(string(code), "NAME_", c.Prefix+"_")
}

// listOutputControls returns the index in m.Controls of each entry of the C array control. As in a query, the event comes last.
func listOutputControls(m *sim.Model) (indices []int) {
	for i, c := range m.Controls {
		if !c.IsEvent {
			indices = append(indices, i)
		}
	}
	if i := m.EventControl(); i >= 0 {
		indices = append(indices, i)
	}
	return indices
}

// HasFilter reports whether there is a function PREFIX_filter.
func (c *Controller) HasFilter() bool { return c.filter != nil }

// ListFunctions returns the names of the public C functions.
func (c *Controller) ListFunctions() []string {
	names := []string{c.Prefix + "_policy", c.Prefix + "_value"}
	if c.HasFilter() {
		names = append(names, c.Prefix+"_filter")
	}
	return names
}

// CountArrayBytes returns the size of the constant arrays.
func (c *Controller) CountArrayBytes() int { return c.unit.CountArrayBytes() }

// estimateCodeBytes allows for the machine code. GCC at -O2 on amd64 makes 0.13 to 0.52 bytes of it per byte of source.
func (c *Controller) estimateCodeBytes() int { return c.unit.CountCodeBytes() * 6 / 10 }

// EstimateBytes returns the size of the arrays plus an allowance for the machine code.
func (c *Controller) EstimateBytes() int { return c.CountArrayBytes() + c.estimateCodeBytes() }

// FormatSource returns the C file. It does not include the header, so it compiles alone and under any file name.
func (c *Controller) FormatSource() []byte {
	const includes = `#include <float.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __FAST_MATH__
#error "This file relies on infinities and NaN; compile it without -ffast-math."
#endif
#ifdef __clang__
#pragma STDC FP_CONTRACT OFF
#endif

`
	return slices.Concat([]byte(c.formatBanner()+includes+c.formatPrototypes()+"\n"), c.unit.Format())
}
