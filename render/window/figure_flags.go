package window

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"bellmesh/control"
	"bellmesh/render"
	"bellmesh/render/figure"
	"bellmesh/sim"
)

func (j *figureJob) addSolverFlags(args *arguments) {
	o := j.sources[0].options
	args.addAssignments("set", j.problem.Overrides)
	args.addText("method", o.Method)
	args.addText("criterion", o.Criterion)
	args.addText("variant", o.Variant)
	args.addText("approximator", o.Approximator)
	args.addText("norm", o.Norm)
	args.addText("uniform", joinIntegers(o.Uniform, 0))
	args.addIf(o.Vertices > 0, "vertices", strconv.Itoa(o.Vertices))
	args.addIf(o.Samples > 0, "samples", strconv.Itoa(o.Samples))
	args.addIf(o.Tolerance > 0, "tolerance", joinNumbers(o.Tolerance))
	args.addIf(o.Memory > 0, "memory", strconv.FormatUint(o.Memory, 10))
}

func (j *figureJob) addContentFlags(args *arguments) {
	m := j.problem.Model
	var kindNames []string
	for _, kind := range j.kinds {
		kindNames = append(kindNames, string(kind))
	}
	args.addText("kind", strings.Join(kindNames, ","))
	args.addText("animate", string(j.animation))
	args.addIf(j.hasKind(figure.Kind.HasField), "field", j.view.Field)
	args.addIf(j.hasKind(figure.Kind.HasField), "control", j.view.Control)
	j.addReferenceFlags(args)
	if j.hasKind(figure.Kind.HasSlice) {
		j.addSliceFlags(args)
	}
	args.addIf(j.sliceEvaluation != control.EvaluateAuto && allowsTrajectories(m), "evaluate", string(j.sliceEvaluation))
	starts, colorIndices := j.listStarts()
	for _, start := range starts {
		args.addIf(!equalStarts(starts, m.Starts), "state", joinNumbers(start...))
	}
	args.addText("colours", joinIntegers(colorIndices, 1))
	args.addIf(allowsTrajectories(m), "controller", string(j.runOptions.Controller))
	for _, formula := range j.formulas {
		args.addText("policy", formula)
	}
	args.addAssignments("plant", j.listPlantOverrides())
	args.addIf(j.pathCount > 0, "repeat", strconv.Itoa(j.pathCount))
	args.addIf(j.runOptions.Seed != 0, "seed", strconv.FormatUint(j.runOptions.Seed, 10))
}

func (j *figureJob) addSliceFlags(args *arguments) {
	m, v := j.problem.Model, &j.view
	axes := v.ListAxes(m)
	var axisNames, fixed []string
	var point []float64
	for _, axis := range axes {
		axisNames = append(axisNames, m.States[axis].Name)
		point = append(point, v.SliceState[axis])
	}
	for i, state := range m.States {
		if !slices.Contains(axes, i) && state.Name != v.CurveState {
			fixed = append(fixed, state.Name+"="+joinNumbers(v.SliceState[i]))
		}
	}
	args.addText("overlay", cmp.Or(strings.Join(v.Overlays.Names(), ","), "none"))
	args.addIf(m.Dim() > 1, "axes", strings.Join(axisNames, ","))
	args.addText("at", strings.Join(fixed, ","))
	for side, name := range axisNames {
		args.addIf(v.Limits[side] != sim.Interval{}, "zoom", name+"="+formatInterval(v.Limits[side]))
	}
	args.addIf(v.Field == "influence", "target", joinNumbers(v.Target...))
	args.addIf(v.Overlays.Has(render.StencilOverlay), "stencil", joinNumbers(point...))
	args.addText("aspect", string(j.aspect))
	args.addIf(j.hasKind(figure.Kind.HasCamera) && j.camera != render.Camera{}, "angles", joinNumbers(j.camera.Azimuth, j.camera.Elevation))
}

func (j *figureJob) addPageFlags(args *arguments) {
	e := &j.edit
	args.addText("width", j.width)
	args.addIf(j.format == figure.GIF || j.page.DPI != figure.PrintDPI, "dpi", strconv.Itoa(j.page.DPI))
	args.addIf(j.page.Grayscale, "style", "grey")
	j.addLegendFlags(args)
	args.addText("heading", e.Heading)
	for _, title := range e.Titles {
		args.addText("title", title)
	}
	args.addText("xlabel", e.Labels[0])
	args.addText("ylabel", e.Labels[1])
	args.addText("clabel", e.ScaleLabel)
	args.addText("xlim", formatInterval(e.Limits[0]))
	args.addText("clim", formatInterval(e.Scale))
}

// arguments are the words of a command line.
type arguments []string

// addText adds a flag with its value, unless that is empty.
func (a *arguments) addText(flag, value string) {
	switch {
	case value == "":
	case value[0] == '-': // as a word of its own, it could be taken for a flag
		*a = append(*a, "--"+flag+"="+value)
	default:
		*a = append(*a, "--"+flag, value)
	}
}

func (a *arguments) addIf(condition bool, flag, value string) {
	if condition {
		a.addText(flag, value)
	}
}

func (a *arguments) addAssignments(flag string, values map[string]float64) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		a.addText(flag, name+"="+joinNumbers(values[name]))
	}
}

// joinNumbers returns the shortest comma-separated text that parses to exactly the values.
func joinNumbers(values ...float64) string {
	texts := make([]string, len(values))
	for k, value := range values {
		texts[k] = strconv.FormatFloat(value, 'g', -1, 64)
	}
	return strings.Join(texts, ",")
}

// joinIntegers returns the values plus offset, separated by commas.
func joinIntegers(values []int, offset int) string {
	texts := make([]string, len(values))
	for k, value := range values {
		texts[k] = strconv.Itoa(value + offset)
	}
	return strings.Join(texts, ",")
}

// formatInterval is the inverse of [figure.ParseLimits].
func formatInterval(limits sim.Interval) string {
	if limits == (sim.Interval{}) {
		return ""
	}
	return joinNumbers(limits.Lo, limits.Hi)
}
