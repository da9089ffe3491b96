package main

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"bellmesh/control"
	"bellmesh/control/methods"
	"bellmesh/control/reference"
	"bellmesh/render"
	"bellmesh/render/figure"
	"bellmesh/render/scene"
	"bellmesh/sim"
)

// contentFlags are the flags that select the content of a solution's panels.
type contentFlags struct {
	Kind    []string `placeholder:"KIND" help:"map (default), contour, surface, isosurface, mesh, scene, time or convergence. Several make a panel each."`
	Field   []string `placeholder:"NAME" help:"value (default), policy, sigma, influence, criterion, error-bound, density, difference (from --reference, or of two sources), none, a control, a disturbance, or a name under [define]. Several make a panel each."`
	Overlay []string `placeholder:"LAYER" help:"Any of mesh, gamma, opponent-gamma, boundary, runs, flow and stencil (default: boundary for reachability, gamma with optional events, and runs if states, a policy, a plant or --repeat are given)."`
	Control string   `placeholder:"NAME" help:"The control that the policy field shows."`
	Plot    []string `placeholder:"NAME" help:"What --kind time plots: states, controls, names under [define], value (default: all states and controls)."`
	Repeat  *int     `placeholder:"N" help:"If runs are random, the sample paths from each start, drawn as a fan (default: 1, or 200 for the mean in --kind convergence)."`
	Colours []int    `aliases:"colors" placeholder:"N" help:"The colour of each start's run, from 1 to 6 as in the window's table (default: in order)."`
	Methods []string `placeholder:"NAME" help:"The methods whose true errors --kind convergence plots together. It needs --reference."`
	referenceFlags
	sliceFlags
	detailFlags
	stateFlags
	controllerFlags
}

func (c *contentFlags) isAnySet() bool { return !reflect.DeepEqual(*c, contentFlags{}) }

// buildRequests returns one request per panel of the model m. The parameter animation is "", "run" or "refinement".
func (c *contentFlags) buildRequests(m *sim.Model, animation string, limits [2]sim.Interval, compared *reference.Reference) (requests []figure.Request, err error) {
	base := figure.Request{Reference: compared, Evaluation: c.Evaluate, Variables: c.Plot, Formulas: c.Policy, Animated: animation == "run"}
	if base.Starts, err = c.readStates(m); err != nil {
		return nil, err
	}
	if len(base.Starts) == 0 {
		return nil, fmt.Errorf("%s has no states", c.States)
	}
	for _, number := range c.Colours {
		base.ColorIndices = append(base.ColorIndices, number-1)
	}
	lawFlags := c.controllerFlags
	lawFlags.Controller = "" // a figure draws the controller's runs beside those of --policy, so it takes both flags
	if base.RunOptions, err = lawFlags.buildRunOptions(m); err != nil {
		return nil, err
	}
	base.RunOptions.Controller = control.Controller(c.Controller)
	if c.Repeat != nil {
		base.PathCount = *c.Repeat
		if base.PathCount < 1 {
			return nil, fmt.Errorf("--repeat is %d, expected at least 1", base.PathCount)
		}
	}
	if m.IsHybrid() && base.RunOptions.Controller == control.Search {
		return nil, fmt.Errorf("--controller search does not apply to a problem with %s; choose greedy", m.NameHybridConstruct())
	}
	if m.IsStochastic() && base.RunOptions.Controller == control.Search {
		return nil, errors.New("--controller search assumes deterministic dynamics; a noisy problem supports only greedy")
	}
	problemScene, _ := scene.New(m) // an invalid scene is reported only if --kind scene requests it
	kinds, err := c.selectKinds(animation == "run" && problemScene != nil)
	if err != nil {
		return nil, err
	}
	if base.View, err = c.buildView(m, problemScene, base.Starts[0], animation); err != nil {
		return nil, err
	}
	fields := c.Field
	switch {
	case !slices.ContainsFunc(kinds, figure.Kind.HasField) && fields != nil: // --field then selects variables of the time plots
		if base.Variables == nil {
			for _, v := range render.ListVariables(m) {
				base.Variables = append(base.Variables, v.Name)
			}
		}
		base.Variables = slices.Concat(base.Variables, fields)
		fields = []string{"value"}
	case fields == nil && c.Control != "":
		fields = []string{"policy"}
	case fields == nil && compared != nil && !compared.HasValue():
		fields = []string{"policy"}
		base.View.Control = compared.FindFirstControl(m)
	case fields == nil:
		fields = []string{"value"}
	}
	for _, kind := range kinds {
		for k, field := range fields {
			r := base
			r.Kind = kind
			r.View.Field = field
			if k > 0 && !kind.HasField() {
				break
			}
			if kind == figure.Mesh && c.Overlay == nil { // a projection has no one slice
				r.View.Overlays &^= render.SwitchingOverlay
			}
			if isControlName(m, field) {
				r.View.Field = "policy"
				r.View.Control = field
			}
			for axis := 0; axis < len(r.View.ListAxes(m)) && kind.HasSlice() && err == nil; axis++ {
				if limits[axis] != (sim.Interval{}) {
					r.View.Limits[axis], err = render.ClampLimits(limits[axis], render.ComputeAxisRange(&m.States[r.View.Axes[axis]]))
				}
			}
			if err := errors.Join(err, r.Validate(m)); err != nil {
				return nil, err
			}
			requests = append(requests, r)
		}
	}
	return requests, nil
}

// isControlName reports whether the --field value names a control. A field of the same name takes precedence.
func isControlName(m *sim.Model, field string) bool {
	method := methods.Names()[0] // the default has every field
	return slices.Contains(m.ControlNames(), field) && render.ValidateField(m, method, methods.ListDiagnostics(method, m), field) != nil
}

// selectKinds returns the panel kinds, and rejects flags that apply to none of them.
func (c *contentFlags) selectKinds(preferScene bool) (kinds []figure.Kind, err error) {
	for _, name := range c.Kind {
		kind, err := figure.ParseKind(name)
		if err != nil {
			return nil, err
		}
		kinds = append(kinds, kind)
	}
	hasSliceFlags := len(c.Overlay)+len(c.Axes)+len(c.At) > 0 || c.detailFlags.isAnySet()
	switch {
	case kinds != nil:
	case c.Plot != nil:
		kinds = []figure.Kind{figure.Time}
	case preferScene && !hasSliceFlags && c.Field == nil && c.Control == "":
		kinds = []figure.Kind{figure.Scene}
	default:
		kinds = []figure.Kind{figure.Map}
	}
	hasField := slices.ContainsFunc(kinds, figure.Kind.HasField)
	hasTimePlot := slices.Contains(kinds, figure.Time)
	switch {
	case hasSliceFlags && !slices.ContainsFunc(kinds, figure.Kind.HasSlice):
		err = errors.New("--zoom, --target, --stencil, --overlay, --axes and --at apply to the kinds map, contour, surface, isosurface and mesh")
	case c.Field != nil && !hasField && !hasTimePlot || c.Control != "" && !hasField:
		err = errors.New("--field and --control apply to the kinds map, contour and surface")
	case c.Control != "" && c.Field != nil && !slices.Contains(c.Field, "policy"):
		err = errors.New("--control applies to --field policy only")
	case c.Plot != nil && !hasTimePlot:
		err = errors.New("--plot applies to --kind time only")
	}
	return kinds, err
}

// buildView converts the flags into a view, whose slice passes through start unless --at overrides it.
func (c *contentFlags) buildView(m *sim.Model, problemScene *scene.Scene, start []float64, animation string) (v render.View, err error) {
	v.Axes = render.DefaultAxes(m)
	if problemScene != nil {
		v.Axes = problemScene.Axes
	}
	axes := v.ListAxes(m)
	hasVerticalAxis := len(c.Axes) == 3 && slices.Contains(c.Kind, string(figure.Isosurface))
	if m.IsHybrid() && len(c.Axes) > 2 {
		return v, fmt.Errorf("--axes takes 1 or 2 of the states %s, not %d", strings.Join(m.StateNames(), ", "), len(c.Axes))
	}
	if c.Axes != nil && len(c.Axes) != len(axes) && !hasVerticalAxis && !m.IsHybrid() {
		return v, fmt.Errorf("--axes takes %d of the states %s, not %d", len(axes), strings.Join(m.StateNames(), ", "), len(c.Axes))
	}
	if axes, v.SliceState, err = c.resolveSlice(m, axes, start); err != nil {
		return v, err
	}
	v.Axes = [2]int{axes[0], axes[min(1, len(axes)-1)]}
	v.CurveState = render.SelectCurveState(m, v.Axes, slices.Collect(maps.Keys(c.At))...)
	if hasVerticalAxis {
		v.VerticalState = c.Axes[2]
	}
	v.Control = c.Control
	v.Overlays, err = render.ParseOverlays(c.Overlay)
	if names := (v.Overlays & render.ListInapplicableOverlays(m)).Names(); names != nil {
		return v, fmt.Errorf("--overlay %s does not apply to this problem: %s", names[0], explainOverlay(m, names[0]))
	}
	if c.Overlay == nil && m.HasTrigger(sim.Optional) && animation != "refinement" {
		v.Overlays |= render.SwitchingOverlay
	}
	if c.Overlay == nil && m.Reachability != nil {
		v.Overlays |= render.BoundaryOverlay
	}
	hasRunFlags := c.State != nil || c.States != "" || c.Policy != nil || c.Plant != nil || c.Repeat != nil
	if animation == "run" || c.Overlay == nil && hasRunFlags {
		v.Overlays |= render.RunsOverlay
	}
	if animation == "refinement" && c.Overlay == nil {
		v.Overlays |= render.MeshOverlay
	}
	if err == nil {
		err = c.applyDetails(m, &v)
	}
	return v, err
}

// explainOverlay says what one of [render.ListInapplicableOverlays] needs.
func explainOverlay(m *sim.Model, name string) string {
	switch name {
	case "flow":
		return "it needs a continuous state"
	case "stencil":
		return "a problem with " + m.NameHybridConstruct() + " has no stencil"
	}
	return "boundary needs [reachability] or a constraint, and opponent-gamma a [[disturbance]]"
}
