// Package bench measures the speed, accuracy and memory use of viz on the current machine.
package bench

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"bellmesh/control"
	"bellmesh/control/methods"
	"bellmesh/internal/spell"
	"bellmesh/sim/problem"
)

// Config holds the parameters of the measurements.
type Config struct {
	// Program is the path of viz, for the measurements that start a process.
	Program string
	// Scale multiplies the vertex counts; the published results use 1.
	Scale float64
}

var tables = []struct {
	name, title string
	measure     func(*session) error
}{
	{"launch", "From launch", measureLaunch},
	{"runs", "Runs from usual starts, on one thread", measureRuns},
	{"honesty", "Cart-pole: the mesh's prediction against the realised return", measurePredictionError},
	{"evaluation", "The mesh, a trajectory per state and a slice, at 100,000 vertices", measureEvaluation},
	{"solve", "Solving the cart-pole", measureSolveTime},
	{"methods", "Each method at its usual size and at ten times that", measureMethods},
	{"training", "The methods that learn or fit", measureTraining},
	{"memory", "Memory of the cart-pole", measureMemory},
	{"window", "The window while the solver works, without a display", measureFrameTimes},
	{"figure", "The car's value with mesh and Γ, at 17 cm and 300 dpi", measureFigureFormats},
	{"mdp", "One MDP: the car under the paper's scheme", measureValueIteration},
	{"bound", "The error bound, and moving vertices to a new start", measureErrorBound},
	{"allocation", "Assessing beliefs with 200 sampled MDPs", measureAllocation},
	{"team", "Teams: Dec-Tiger at horizon 4", measureTeamMethods},
	{"swing", "Pricing a year's swing contract", measureSwingPricing},
	{"sensitivity", "The derivative of a call by the rate", measureSensitivity},
}

// ListTableNames returns the names of the tables.
func ListTableNames() []string {
	names := make([]string, len(tables))
	for i, t := range tables {
		names[i] = t.name
	}
	return names
}

// Run prints the named tables, or all if names is empty, each as soon as it is measured.
func Run(ctx context.Context, w io.Writer, names []string, c Config) error {
	for _, name := range names {
		if !slices.Contains(ListTableNames(), name) {
			return fmt.Errorf("unknown table %q%s", name, spell.FormatHint(name, ListTableNames()))
		}
	}
	for _, t := range tables {
		if len(names) > 0 && !slices.Contains(names, t.name) {
			continue
		}
		fmt.Fprintf(w, "%s (%s)\n", t.title, t.name)
		s := &session{c, ctx, tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)}
		if err := t.measure(s); err != nil {
			return err
		}
		fmt.Fprintln(s.table)
		if err := s.table.Flush(); err != nil {
			return err
		}
	}
	return nil
}

// session is the state of the measurement of one table.
type session struct {
	Config
	ctx   context.Context
	table *tabwriter.Writer
}

func (s *session) writeRow(cells ...string) { fmt.Fprintln(s.table, "  "+strings.Join(cells, "\t")) }

func (s *session) scaleSize(vertices int) int { return max(300, int(s.Scale*float64(vertices))) }

func (s *session) solve(name string, o control.Options) (*control.Solution, error) {
	p, err := problem.Load(name, nil)
	if err != nil {
		return nil, err
	}
	return methods.Solve(s.ctx, p.Model, o)
}

// benchmarkProblems are the problems of the per-problem tables.
var benchmarkProblems = []string{"car-on-hill", "double-integrator", "cart-pole", "spacecraft", "aircraft"}

// measureMinDuration returns the shortest of repeatCount timings of work, which is the least affected by other processes.
func measureMinDuration(repeatCount int, work func() error) (time.Duration, error) {
	times := make([]time.Duration, repeatCount)
	for i := range times {
		startTime := time.Now()
		if err := work(); err != nil {
			return 0, err
		}
		times[i] = time.Since(startTime)
	}
	return slices.Min(times), nil
}

func formatMilliseconds(d time.Duration) string { return fmt.Sprintf("%.1f ms", 1000*d.Seconds()) }

func formatRatio(a, b time.Duration) string { return fmt.Sprintf("%.2f", a.Seconds()/b.Seconds()) }
