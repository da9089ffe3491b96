package figure

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"bellmesh/render"
	"bellmesh/sim"
	"bellmesh/sim/formula"
)

// Edit overrides the titles, labels and limits of a figure. Zero values change nothing.
type Edit struct {
	// Titles has one title for each panel, or a single one for the whole figure.
	Titles []string
	// Heading is the title above all panels, for a figure whose panels have titles too.
	Heading string
	// Labels and Limits apply to the x and y axes of every panel. In a stack of charts,
	// the y values apply to the first chart only.
	Labels [2]string
	Limits [2]sim.Interval
	// ScaleLabel and Scale are the label and the range of every color bar.
	ScaleLabel string
	Scale      sim.Interval
}

// ParseLimits parses two numbers or formulas, such as "-1,2.5" or "-pi/2:pi". Blank text gives the zero interval.
func ParseLimits(text string) (limits sim.Interval, err error) {
	if strings.TrimSpace(text) == "" {
		return limits, nil
	}
	bounds := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ':' })
	if len(bounds) != 2 {
		return limits, fmt.Errorf("limits are %q, expected two numbers such as -1,2.5", text)
	}
	limits.Lo, err = formula.EvaluateConstant(bounds[0])
	if err == nil {
		limits.Hi, err = formula.EvaluateConstant(bounds[1])
	}
	if width := limits.Width(); err == nil && !(width > 1e-12*math.Abs(limits.Lo) && width > 1e-300 && width < math.MaxFloat64) {
		err = fmt.Errorf("limits go from %g to %g, expected finite, distinct and increasing numbers", limits.Lo, limits.Hi)
	}
	return limits, err
}

// Validate returns an error if the edit is invalid for a figure of panelCount panels.
func (e *Edit) Validate(panelCount int) error {
	if n := len(e.Titles); n > 1 && n != panelCount {
		return fmt.Errorf("got %d titles, expected one title for the figure or one for each of its %d panels", n, panelCount)
	}
	for _, text := range slices.Concat(e.Titles, e.Labels[:], []string{e.Heading, e.ScaleLabel}) {
		if err := ValidateText(text); err != nil {
			return err
		}
	}
	return nil
}

// ValidateText returns an error unless a text of the user's can be drawn as a title, a label or a legend entry.
func ValidateText(text string) error {
	if len(text) > maxTextBytes {
		return fmt.Errorf("a title or label has %d bytes, expected at most %d", len(text), maxTextBytes)
	}
	if r, isMissing := render.RegularFont.FindMissingGlyph(text); isMissing {
		return fmt.Errorf("cannot draw %q: the font has no glyph for %q; it covers Latin, Greek and Cyrillic", text, r)
	}
	return nil
}

const maxTextBytes = 500

// Apply modifies f. It copies the maps and charts that it changes, as other figures may share them.
func (e *Edit) Apply(f *Figure) error {
	if err := e.Validate(len(f.Panels)); err != nil {
		return err
	}
	if len(e.Titles) == 1 && len(f.Panels) > 1 {
		f.Title = e.Titles[0]
	}
	f.Title = cmp.Or(e.Heading, f.Title)
	f.Panels = slices.Clone(f.Panels)
	hasColorBar := false
	for k := range f.Panels {
		p := &f.Panels[k]
		if len(e.Titles) == len(f.Panels) {
			p.Title = e.Titles[k]
		}
		var err error
		switch {
		case p.Map != nil:
			hasColorBar = hasColorBar || p.Map.IsContinuous()
			p.Map, err = e.editMap(p.Map)
		case p.Charts != nil:
			p.Charts, err = e.editCharts(p.Charts)
		default:
			for axisIndex := range 2 {
				p.Limits[axisIndex] = cmp.Or(e.Limits[axisIndex], p.Limits[axisIndex])
				p.Labels[axisIndex] = cmp.Or(e.Labels[axisIndex], p.Labels[axisIndex])
			}
		}
		if err != nil {
			return err
		}
	}
	if e.Scale != (sim.Interval{}) && !hasColorBar {
		return fmt.Errorf("colour range %g,%g requires a panel with a continuous field", e.Scale.Lo, e.Scale.Hi)
	}
	return nil
}

func (e *Edit) editMap(original *render.Map) (*render.Map, error) {
	m, err := original.Crop(e.Limits)
	if err == nil && e.Scale != (sim.Interval{}) && m.IsContinuous() {
		m, err = m.WithScaleRange(e.Scale)
	}
	if err != nil {
		return nil, err
	}
	m.X.Label = cmp.Or(e.Labels[0], m.X.Label)
	m.Y.Label = cmp.Or(e.Labels[1], m.Y.Label)
	m.Scale.Label = cmp.Or(e.ScaleLabel, m.Scale.Label)
	if m.IsCurve() {
		m.Y.Label = cmp.Or(e.Labels[1], e.ScaleLabel, m.Y.Label)
	}
	return m, nil
}

func (e *Edit) editCharts(charts []render.Chart) ([]render.Chart, error) {
	charts = slices.Clone(charts)
	for k := range charts {
		for axisIndex, axis := range []*render.Axis{&charts[k].X, &charts[k].Y} {
			if axisIndex == 0 || k == 0 {
				axis.Label = cmp.Or(e.Labels[axisIndex], axis.Label)
				axis.Range = cmp.Or(e.Limits[axisIndex], axis.Range)
			}
			if axis.Log && axis.Range.Lo <= 0 {
				return nil, fmt.Errorf("axis %q has lower limit %g, but logarithmic limits must be positive", axis.Label, axis.Range.Lo)
			}
		}
	}
	return charts, nil
}
