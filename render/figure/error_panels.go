package figure

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"bellmesh/control/reference"
	"bellmesh/render"
)

// ErrorPanelCount is the number of panels that [NewErrorPanels] returns.
const ErrorPanelCount = 2

// NewErrorPanels plots the studies' true and estimated errors against their sizes, and against their solving times.
func NewErrorPanels(studies []*reference.Study, label string) ([]Panel, error) {
	var charts [ErrorPanelCount]render.Chart
	var abscissas [ErrorPanelCount][]float64
	var ordinates []float64
	var sizeLabels, notes []string
	for k, study := range studies {
		actual, estimated, stateCount := study.ComputeMeans()
		if stateCount == 0 {
			return nil, fmt.Errorf("the value of %s is infinite at every state at which the reference is finite", study.Name)
		}
		var x [ErrorPanelCount][]float64
		for _, s := range study.Solves {
			x[0], x[1] = append(x[0], float64(s.Size)), append(x[1], s.Duration.Seconds())
		}
		if omittedCount := len(study.Solves[0].Errors) - stateCount; omittedCount > 0 {
			notes = append(notes, fmt.Sprintf("%s: %d states with an infinite value are left out", study.Name, omittedCount))
		}
		if slices.ContainsFunc(study.Solves, func(s reference.Solve) bool { return !s.IsConverged }) {
			notes = append(notes, study.Name+": not converged at every size")
		}
		name := study.Name + formatOrder(study, x[0], actual)
		for panel := range charts {
			addSeries := func(s render.Series, y []float64) {
				for j := range y {
					s.Points = append(s.Points, render.Pt(x[panel][j], y[j]))
				}
				charts[panel].Series = append(charts[panel].Series, s)
			}
			addSeries(render.Series{Name: name, Color: render.RunColor(k), Marker: render.SeriesMarker(k)}, actual)
			if slices.ContainsFunc(estimated, func(e float64) bool { return e > 0 }) {
				// The mixed color is not replaced by a run's dashes in grayscale.
				addSeries(render.Series{Name: study.Name + ", estimated", Color: render.RunColor(k).Mix(render.White, 0.15), Marker: render.SeriesMarker(k), IsEstimate: true}, estimated)
			}
			abscissas[panel] = append(abscissas[panel], x[panel]...)
		}
		ordinates = slices.Concat(ordinates, actual, estimated)
		if sizeLabel := nameSize(study); !slices.Contains(sizeLabels, sizeLabel) {
			sizeLabels = append(sizeLabels, sizeLabel)
		}
	}
	panels := make([]Panel, ErrorPanelCount)
	for k, xLabel := range []string{strings.Join(sizeLabels, " or ") + " N", "solving time (s)"} {
		charts[k].X = render.NewLogAxis(xLabel, abscissas[k])
		charts[k].Y = render.NewLogAxis("mean |V − "+label+"|", ordinates)
		panels[k] = Panel{Kind: Convergence, Charts: charts[k : k+1], LegendNote: strings.Join(notes, "; ")}
	}
	return panels, nil
}

func nameSize(study *reference.Study) string {
	switch {
	case study.CountsSamples:
		return "samples"
	case study.MeshDim == 0:
		return "coefficients"
	}
	return "vertices"
}

// maxFittedCount is the number of largest sizes that the order is fitted to. The smallest are rarely asymptotic.
const maxFittedCount = 4

// formatOrder states the fitted order in the size N and, for a mesh, in its mean cell width h ∝ N^(−1/d).
func formatOrder(study *reference.Study, sizes, errors []float64) string {
	first := max(len(sizes)-maxFittedCount, 0)
	order, standardError := reference.FitOrder(sizes[first:], errors[first:])
	if math.IsNaN(order) {
		return ""
	}
	formatScaled := func(factor float64) string {
		if math.IsNaN(standardError) {
			return render.FormatFixed(factor*order, 0.01)
		}
		return render.FormatFixed(factor*order, 0.01) + " ± " + render.FormatFixed(factor*standardError, 0.01)
	}
	text := ": order " + formatScaled(1) + " in 1/N"
	if study.MeshDim > 0 {
		text += ", " + formatScaled(float64(study.MeshDim)) + " in cell width"
	}
	if first > 0 {
		text += fmt.Sprintf(" (N ≥ %.0f)", sizes[first])
	}
	return text
}
