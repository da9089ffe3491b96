package window

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"bellmesh/control"
	"bellmesh/render"
	"bellmesh/render/figure"
)

// The widths of one and two columns of a journal.
const narrowWidth, fullWidth = "8.5cm", "17cm"

// exportSettings are the export dialog's settings that apply to every problem. They are always valid.
type exportSettings struct {
	kinds           []figure.Kind // in the order of [figure.Kinds]; nil selects the plot's
	hasSeveralKinds bool
	format          figure.Format
	animation       animation
	width           string
	// printDPI and animationDPI are 0 for the default.
	printDPI, animationDPI int
	isGray, noLegend       bool
	legendPosition         figure.LegendPosition
	isSelectedOnly         bool
	savesCompanions        bool
	directory              string // "" selects Config.OutputDirectory
}

func newExportSettings() exportSettings { return exportSettings{format: figure.PNG, width: fullWidth} }

func (s *exportSettings) setWidth(text string) error {
	text = strings.ReplaceAll(text, " ", "")
	width, err := figure.ParseWidth(text)
	if err == nil {
		err = figure.Page{Width: width, DPI: figure.MinDPI}.Validate()
	}
	if err == nil {
		s.width = text
	}
	return err
}

// getDPI returns the resolution of the selected format.
func (s *exportSettings) getDPI() *int {
	if s.format == figure.GIF {
		return &s.animationDPI
	}
	return &s.printDPI
}

func (s *exportSettings) setDPI(text string) error {
	dpi, err := strconv.Atoi(cmp.Or(strings.TrimSpace(text), "0"))
	if err != nil || dpi < figure.MinDPI && strings.TrimSpace(text) != "" {
		return fmt.Errorf("resolution is %q, expected a whole number of dpi, at least %d", text, figure.MinDPI)
	}
	*s.getDPI() = dpi
	return nil
}

func (s *exportSettings) newPage() figure.Page {
	width, _ := figure.ParseWidth(s.width)
	dpi := figure.PrintDPI
	if s.format == figure.GIF { // the same number of pixels at any width
		dpi = max(int(math.Round(figure.AnimationDPI*float64(figure.FullWidth/width))), figure.MinDPI)
	}
	return figure.Page{Width: width, DPI: cmp.Or(*s.getDPI(), dpi), Grayscale: s.isGray}
}

// textRole identifies a text that the user types for a figure.
type textRole uint8

const (
	titleText textRole = iota
	xLabelText
	yLabelText
	scaleLabelText
	scaleText
	fileNameText
	textRoleCount
)

// textKey identifies a typed text by what it describes, so that it appears only in figures of the same thing.
type textKey struct {
	role    textRole
	subject string
}

// figureTexts holds the valid texts that the user has typed for a problem's figures.
type figureTexts map[textKey]string

// newTextKey returns the key of a text in a figure of some kinds.
func (c *snapshot) newTextKey(role textRole, kinds []figure.Kind) textKey {
	m := c.problem.Model
	var subjects []string
	for _, kind := range kinds {
		subject := string(kind)
		switch {
		case role == scaleLabelText || role == scaleText:
			return textKey{role, c.view.Field}
		case kind.HasSlice() && role == xLabelText:
			subject = "state " + m.States[c.view.Axes[0]].Name
		case kind.HasSlice() && role == yLabelText && !c.view.IsCurve(m):
			subject = "state " + m.States[c.view.Axes[1]].Name
		case kind.HasField():
			subject = "field " + c.view.Field
		}
		subjects = append(subjects, subject)
	}
	return textKey{role, strings.Join(slices.Compact(subjects), ",")}
}

// validateText returns an error unless text can have the role.
func validateText(role textRole, text string) (err error) {
	switch role {
	case scaleText:
		_, err = figure.ParseLimits(text)
	case fileNameText:
		if strings.ContainsAny(text, `/\`) {
			err = fmt.Errorf("file name is %q, expected a name without a directory", text)
		}
	default:
		err = figure.ValidateText(text)
	}
	return err
}

// figureAdjustments are the dialog's settings that start from the screen's each time.
type figureAdjustments struct {
	evaluation control.Evaluation
	aspect     render.Aspect
	camera     render.Camera
	// legendEdits apply to the entries whose automatic texts are legendTexts, which come with the preview.
	legendEdits []figure.LegendEdit
	legendTexts []string
}

func (c *snapshot) newAdjustments() figureAdjustments {
	return figureAdjustments{c.evaluation, c.view.Aspect, c.view.Camera, c.legendEdits, nil}
}

// explainMissingAnimation returns why the snapshot has no such animation of the kinds, or "" if it has.
func (c *snapshot) explainMissingAnimation(shown animation, kinds []figure.Kind) string {
	switch {
	case shown == runAnimation && !slices.ContainsFunc(kinds, func(k figure.Kind) bool { return k != figure.Surface && k != figure.Convergence }):
		return "This kind shows no runs"
	case shown == roundAnimation && c.hasErrorPlot() && slices.Contains(kinds, figure.Convergence):
		return "The true error comes from separate solves, not from rounds"
	case shown == roundAnimation && len(c.sources) > 1:
		return "It needs Compare to be off"
	case shown == roundAnimation && len(c.sources[0].rounds) < 2:
		return "It needs at least two rounds"
	}
	return ""
}

// newJob returns the job for the settings. Kinds and animations that the snapshot lacks fall back to the plot and a PNG.
func (c *snapshot) newJob(s exportSettings, adjustments figureAdjustments, texts figureTexts) *figureJob {
	j := &figureJob{snapshot: c, width: s.width, noLegend: s.noLegend, camera: adjustments.camera}
	j.legend = figure.Legend{Position: s.legendPosition, Edits: adjustments.legendEdits}
	if j.legend.Edits != nil {
		j.legendTexts = adjustments.legendTexts
	}
	j.kinds = slices.DeleteFunc(slices.Clone(s.kinds), func(kind figure.Kind) bool { return c.explainMissingKind(kind) != "" })
	if len(j.kinds) == 0 {
		j.kinds = []figure.Kind{c.kind}
	}
	if c.explainMissingAnimation(s.animation, j.kinds) != "" {
		s.animation = noAnimation
		s.format = figure.PNG
	}
	j.format = s.format
	j.page = s.newPage()
	j.figureContent = figureContent{animation: s.animation, sliceEvaluation: adjustments.evaluation, aspect: adjustments.aspect, isSelectedOnly: s.isSelectedOnly || c.hasOnlySelectedRun}
	m := c.problem.Model
	if j.hasChangingSlice() {
		j.sliceEvaluation = control.EvaluateMesh
	}
	if cmp.Or(c.runOptions.Plant, m).IsStochastic() && j.hasKind(func(kind figure.Kind) bool { return kind != figure.Convergence }) {
		j.pathCount = drawnPathCount
	}

	getText := func(role textRole) string { return texts[c.newTextKey(role, j.kinds)] }
	e := &j.edit
	e.Labels = [2]string{getText(xLabelText), getText(yLabelText)}
	switch title := getText(titleText); {
	case len(c.sources) > 1:
		e.Heading = title
		for _, key := range j.listPanels() {
			e.Titles = append(e.Titles, j.formatPanelTitle(key))
		}
	case title != "":
		e.Titles = []string{title}
	}
	if j.hasColorBar() {
		e.ScaleLabel = getText(scaleLabelText)
		e.Scale, _ = figure.ParseLimits(getText(scaleText))
		if !j.hasChangingSlice() || c.isScaleHeld { // otherwise the scale is fitted to the frames
			e.Scale = cmp.Or(e.Scale, c.scale)
		}
	}
	if slices.Equal(j.kinds, []figure.Kind{figure.Time}) {
		e.Limits[0] = c.timeZoom
	}
	return j
}

func (j *figureJob) hasColorBar() bool { return j.isContinuous && j.hasKind(figure.Kind.HasField) }
