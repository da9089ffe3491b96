// Package window is the desktop window: a scene and the state space side by side, with a solver refining in the background.
//
// An app updates its state from each tick's input and converts that state to a [render.Drawing]. It never blocks:
// slow work runs as a task, whose result a later tick polls. Only game.go, keyboard.go, canvas.go and glyphs.go import
// Ebitengine, so the rest is tested without a display.
package window

import (
	"bellmesh/control"
	"bellmesh/control/reference"
	"bellmesh/render"
	"bellmesh/render/figure"
	"bellmesh/sim/problem"
)

// maxStarts is the maximum number of runs displayed at once.
const maxStarts = 6

// Config is the initial configuration of the window.
type Config struct {
	// Problem is nil if Source has an error. The window then opens in the editor.
	Problem *problem.Problem
	// Source is the text of a problem that does not compile.
	Source string
	// Overrides and Configure are for a problem that the window compiles itself, because its text has an error or a
	// restored draft. Overrides are its parameters' values. Configure, if set, receives the configuration with that Problem, on
	// another goroutine, and sets the fields that depend on it.
	Overrides map[string]float64
	Configure func(Config) (Config, error)
	// Path, if set, is the problem's file, which is reloaded whenever another program saves it.
	Path string
	// OriginPath, if set, is the solution or the figure that holds the problem.
	OriginPath string
	// Starts are the initial states of the runs; empty selects the problem's.
	Starts [][]float64
	// Controller controls the runs; "" selects the solution's.
	Controller control.Controller
	// Evaluation selects the source of the value and the policy in the plot, and of the runs' predictions.
	Evaluation control.Evaluation
	// Policy, if set, holds a formula for each control. Its run is shown alongside the controller's.
	Policy []string
	// Plant holds the parameters in which the simulated system differs from the solved one.
	Plant map[string]float64
	// Reference, if set, is drawn with the value or the policy.
	Reference *reference.Spec
	// Solve and Options are used for Problem and for any built-in problem that the user selects.
	Solve   control.Solver
	Options control.Options
	// AsSaved shows Options.From as it is, without refining it.
	AsSaved bool
	// OutputDirectory receives exported files; "" is the working directory.
	OutputDirectory string
	// OnExport, if set, is called with the path of each exported file.
	OnExport func(path string)
	// StateDirectory keeps the drafts of unsaved text and the list of recent files. With "", neither is kept.
	StateDirectory string
	// ShowsLatestDraft begins with the most recently edited of the restored drafts, if there is one, in place of Problem.
	ShowsLatestDraft bool

	view   *render.View   // the initial view, if Problem comes from a figure
	legend *figure.Legend // of that figure
}
