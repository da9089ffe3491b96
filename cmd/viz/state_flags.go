package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/alecthomas/kong"

	"bellmesh/sim"
	"bellmesh/sim/statecsv"
)

// stateFlags are the flags that specify states.
type stateFlags struct {
	State  stringList `placeholder:"1,2" help:"A state, one number per axis. May be repeated."`
	States string     `filename:"" placeholder:"FILE.csv" help:"States, one per row, in columns named after the axes; - is standard input."`
}

// stringList collects the values of a repeated flag, which may start with a minus sign.
type stringList []string

// Decode implements kong.MapperValue.
func (l *stringList) Decode(ctx *kong.DecodeContext) error {
	token, err := ctx.Scan.PopValue("state")
	*l = append(*l, token.String())
	return err
}

// isStream reports whether --states names standard input.
func (f *stateFlags) isStream() bool { return f.States == "-" }

// readStates returns the states of --state and --states, or m.Starts if neither is set.
func (f *stateFlags) readStates(m *sim.Model) ([][]float64, error) {
	states, err := f.parseStates(m)
	if states == nil && err == nil {
		return m.Starts, nil
	}
	return states, err
}

// readInitialStates is readStates without those of a stream, which are read after the solve.
func (f *stateFlags) readInitialStates(m *sim.Model) ([][]float64, error) {
	if f.isStream() {
		return (&stateFlags{State: f.State}).parseStates(m)
	}
	return f.readStates(m)
}

// parseStates returns the states of --state and --states.
func (f *stateFlags) parseStates(m statecsv.Domain) ([][]float64, error) {
	var states [][]float64
	for _, text := range f.State {
		if strings.Contains(text, "=") {
			return nil, fmt.Errorf("--state=%s: expected numbers without names, in the order %s", text, strings.Join(m.StateNames(), ","))
		}
		state, err := statecsv.Parse(text, m)
		if err != nil {
			return nil, fmt.Errorf("--state=%s: %w", text, err)
		}
		states = append(states, state)
	}
	if f.isStream() {
		listed, err := statecsv.Read("standard input", os.Stdin, m)
		return append(states, listed...), err
	}
	if f.States != "" {
		file, err := os.Open(f.States)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		listed, err := statecsv.Read(f.States, file, m)
		return append(states, listed...), err
	}
	return states, nil
}
