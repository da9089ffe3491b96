package main

import (
	"fmt"
	"slices"
	"strings"

	"bellmesh/render"
	"bellmesh/render/figure"
	"bellmesh/sim"
	"bellmesh/sim/formula"
	"bellmesh/sim/statecsv"
)

// detailFlags are the flags that select a part or a point of the slice.
type detailFlags struct {
	Zoom    stringList `placeholder:"NAME=LO,HI" help:"The visible range of a state along an axis. Unlike --xlim, it leaves charts and scenes alone. May be repeated."`
	Target  string     `placeholder:"1,2" help:"The state whose value --field influence shows the influence on (default: the starts)."`
	Stencil string     `placeholder:"X,Y" help:"Draw the stencil at this point of the slice (default for --overlay stencil: the first start)."`
}

func (f *detailFlags) isAnySet() bool { return f.Zoom != nil || f.Target != "" || f.Stencil != "" }

// applyDetails sets the limits, the target and the stencil of v, which has its axes and its slice.
func (f *detailFlags) applyDetails(m *sim.Model, v *render.View) (err error) {
	axes := v.ListAxes(m)
	var axisNames []string
	for _, axis := range axes {
		axisNames = append(axisNames, m.States[axis].Name)
	}
	for _, assignment := range f.Zoom {
		name, text, _ := strings.Cut(assignment, "=")
		side := slices.Index(axisNames, strings.TrimSpace(name))
		if side < 0 || strings.TrimSpace(text) == "" {
			return fmt.Errorf("--zoom is %q, expected NAME=LO,HI for one of the axes %s", assignment, strings.Join(axisNames, ", "))
		}
		limits, err := figure.ParseLimits(text)
		if err == nil {
			v.Limits[side], err = render.ClampLimits(limits, render.ComputeAxisRange(&m.States[axes[side]]))
		}
		if err != nil {
			return fmt.Errorf("--zoom: %w", err)
		}
	}
	if f.Target != "" {
		if v.Target, err = statecsv.Parse(f.Target, m); err != nil {
			return fmt.Errorf("--target: %w", err)
		}
	}
	if f.Stencil == "" {
		return nil
	}
	if m.IsHybrid() {
		return fmt.Errorf("--stencil: %s", explainOverlay(m, "stencil"))
	}
	coordinates := strings.Split(f.Stencil, ",")
	if len(coordinates) != len(axes) {
		return fmt.Errorf("--stencil has %d coordinates, expected %d (%s)", len(coordinates), len(axes), strings.Join(axisNames, ", "))
	}
	v.Overlays |= render.StencilOverlay
	for side, axis := range axes {
		if v.SliceState[axis], err = formula.EvaluateConstant(coordinates[side]); err != nil {
			return fmt.Errorf("--stencil: %w", err)
		}
	}
	if v.SliceState, err = m.ValidateInitialState(v.SliceState); err != nil {
		return fmt.Errorf("--stencil: %w", err)
	}
	return nil
}
