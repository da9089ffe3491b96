package figure

import (
	"errors"
	"fmt"
	"slices"

	"bellmesh/control"
	"bellmesh/control/reference"
	"bellmesh/render"
	"bellmesh/render/scene"
	"bellmesh/sim"
)

// Request specifies a panel to build from a solution.
type Request struct {
	Kind Kind
	// View is the slice, for the kinds that have one.
	View render.View
	// Reference, if set, is drawn with the value or the policy, and is the subtrahend of the field [render.DifferenceField].
	Reference *reference.Reference
	// Evaluation selects the source of the value and the policy on the slice, and of the runs' predictions.
	Evaluation control.Evaluation
	// SliceCache, if set, shares optimized trajectories between the panels of one solution.
	SliceCache *render.SliceCache
	// Progress, if set, is called with the fraction done while the slice's trajectories are optimized.
	Progress func(fraction float64)
	// Starts are the initial states of the runs. Convergence uses only the first.
	Starts [][]float64
	// ColorIndices, if set, holds the argument of [render.RunColor] for each start.
	ColorIndices []int
	// RunOptions configure the runs. If they have a feedback law, its runs are drawn beside the controller's.
	RunOptions control.RunOptions
	// PathCount is the number of sample paths per initial state, if runs are random.
	// 0 selects one, or [DefaultMeasurementPaths] for Convergence.
	PathCount int
	// Formulas are the source of the feedback law, for the legend and the recipe.
	Formulas []string
	// DrivenRun, if set, is a finished run from the first start whose controls the user chose. It is drawn after the others.
	DrivenRun *sim.Run
	// DrivenLabel names it in the legend.
	DrivenLabel string
	// Animated marks a panel for a GIF of its runs, whose slice follows the animation time.
	Animated bool
	// Variables names what Time plots; nil selects the states and the controls.
	Variables []string
	// Rounds is the data for Convergence; nil selects the solution's history.
	Rounds []render.RoundStats
	// Options are the solver options of the solution, for the recipe.
	Options control.Options
}

// Validate reports the errors in the request that are detectable before solving.
func (r *Request) Validate(m *sim.Model) error {
	if len(r.Starts) == 0 || len(r.Starts) > maxRunCount {
		return fmt.Errorf("the figure has %d initial states, expected 1 to %d", len(r.Starts), maxRunCount)
	}
	if r.RunOptions.HasLaw() && 2*len(r.Starts) > maxRunCount {
		return fmt.Errorf("the figure has %d initial states, expected at most %d when comparing two policies", len(r.Starts), maxRunCount/2)
	}
	if err := validateColorIndices(r.ColorIndices, len(r.Starts)); err != nil {
		return err
	}
	if runCount := r.countGroups(); r.DrivenRun != nil && runCount > maxLabeledRuns {
		return fmt.Errorf("the figure has %d runs, expected at most %d with a driven run", runCount, maxLabeledRuns)
	}
	pathLimit := maxRunCount / len(r.Starts)
	if r.RunOptions.HasLaw() {
		pathLimit /= 2
	}
	if r.countPaths(m) > pathLimit {
		return fmt.Errorf("the sample path count is %d, expected at most %d per initial state (a figure has at most %d runs)", r.PathCount, pathLimit, maxRunCount)
	}
	switch r.Kind {
	case Scene:
		animation, err := scene.New(m)
		if err == nil && animation == nil {
			err = errors.New("the problem has no scene; --kind map draws its state space")
		}
		return err
	case Time:
		_, err := r.resolveVariables(&control.Solution{Model: m})
		return err
	case Convergence:
		return nil
	case Contour, Surface, Mesh:
		if m.Dim() == 1 {
			return fmt.Errorf("kind %s needs two states; --kind map draws a one-state problem as a curve", r.Kind)
		}
		if r.View.IsCurve(m) {
			return fmt.Errorf("kind %s needs two states in --axes; --kind map draws curves along one", r.Kind)
		}
	case Isosurface:
		if err := render.ValidateIsosurface(m, r.View.Field); err != nil {
			return err
		}
	}
	view := r.resolveView(m)
	return view.Validate(m)
}

// resolveView returns the view with a vertical state if and only if the kind has one.
func (r *Request) resolveView(m *sim.Model) render.View {
	view := r.View
	if r.Kind != Isosurface {
		view.VerticalState = ""
	} else if view.VerticalState == "" {
		view.VerticalState = render.SelectVerticalState(m, view.Axes)
	}
	return view
}

// countGroups returns the number of runs, not counting further sample paths.
func (r *Request) countGroups() int {
	count := len(r.Starts)
	if r.RunOptions.HasLaw() {
		count *= 2
	}
	if r.DrivenRun != nil {
		count++
	}
	return count
}

// listRunColors returns [Panel.ColorIndices]. With a feedback law the runs are colored in order.
func (r *Request) listRunColors() []int {
	if r.RunOptions.HasLaw() || !r.hasRuns() {
		return nil
	}
	indices := slices.Clone(r.ColorIndices)
	for index := 0; indices != nil && len(indices) < r.countGroups(); index++ { // the driven run takes the first unused one
		if !slices.Contains(indices, index) {
			indices = append(indices, index)
		}
	}
	return indices
}

// validateColorIndices returns an error unless indices is nil, or gives each of runCount runs a color of its own.
func validateColorIndices(indices []int, runCount int) error {
	if indices != nil && len(indices) != runCount {
		return fmt.Errorf("got %d run colours, expected one for each of the %d starts", len(indices), runCount)
	}
	for k, index := range indices {
		if index < 0 || index >= maxLabeledRuns || slices.Contains(indices[:k], index) {
			return fmt.Errorf("start %d has the colour %d, expected distinct numbers from 1 to %d", k+1, index+1, maxLabeledRuns)
		}
	}
	return nil
}

// sortStartsByColor returns the starts in the order in which a window gives them the same colors.
func (r *Request) sortStartsByColor() (starts [][]float64) {
	if r.ColorIndices == nil {
		return r.Starts
	}
	for _, index := range slices.Sorted(slices.Values(r.ColorIndices)) {
		starts = append(starts, r.Starts[slices.Index(r.ColorIndices, index)])
	}
	return starts
}

func (r *Request) resolveVariables(s *control.Solution) (variables []render.Variable, err error) {
	if len(r.Variables) > maxCharts {
		return nil, fmt.Errorf("the panel has %d variables, expected at most %d", len(r.Variables), maxCharts)
	}
	if r.Variables == nil {
		all := render.ListVariables(s.Model)
		return all[:min(len(all), maxCharts)], nil
	}
	variables = make([]render.Variable, len(r.Variables))
	for k := 0; k < len(variables) && err == nil; k++ {
		variables[k], err = render.FindVariable(s, r.Variables[k])
	}
	return variables, err
}

// hasRuns reports whether the panel shows runs.
func (r *Request) hasRuns() bool {
	return r.Kind == Scene || r.Kind == Time || r.Kind != Surface && r.Kind.HasSlice() && r.View.Overlays.Has(render.RunsOverlay)
}

// FindReference returns the function of r.Reference that the panel draws or subtracts, or nil.
func (r *Request) FindReference(m *sim.Model) *reference.Function {
	if r.Kind == Map || r.Kind == Contour || r.Kind == Surface && render.IsDifference(m, r.View.Field) {
		return r.View.FindReference(m, r.Reference)
	}
	return nil
}

// IsErrorPlot reports whether the request is for the panels of [NewErrorPanels], which replace that of [NewPanel].
func (r Request) IsErrorPlot() bool { return r.Kind == Convergence && r.Reference.HasValue() }
