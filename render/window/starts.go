package window

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"bellmesh/render/widget"
	"bellmesh/sim"
	"bellmesh/sim/statecsv"
)

// maxUndo is the capacity of the undo stack.
const maxUndo = 100

func (p *player) starts() [][]float64 {
	starts := make([][]float64, len(p.tracks))
	for k, t := range p.tracks {
		starts[k] = t.start
	}
	return starts
}

func equalStarts(a, b [][]float64) bool { return slices.EqualFunc(a, b, slices.Equal) }

func containsState(states [][]float64, x []float64) bool {
	return slices.ContainsFunc(states, func(y []float64) bool { return slices.Equal(x, y) })
}

// setStarts replaces the starts, and keeps the runs of those that are unchanged.
func (p *player) setStarts(starts [][]float64) {
	if p.simulation.isBusy() {
		p.simulation.cancelWork()
		p.tracks[p.simulatedTrack].source = nil
	}
	old := p.tracks
	p.tracks = nil
	for _, start := range starts {
		start = slices.Clone(start)
		p.model.ProjectOntoDomain(start)
		t := &track{start: start}
		if k := slices.IndexFunc(old, func(t *track) bool { return slices.Equal(t.start, start) }); k >= 0 {
			t = old[k]
			old = slices.Delete(old, k, k+1)
		}
		p.tracks = append(p.tracks, t)
	}
	for _, removed := range old {
		removed.fan.clear()
	}
	p.selected = min(p.selected, len(p.tracks)-1)
	p.prioritizeSelected()
	p.rewind()
}

// pushUndo saves the current starts on the undo stack.
func (p *player) pushUndo() {
	p.undoStack = append(p.undoStack[max(0, len(p.undoStack)-maxUndo+1):], p.starts())
}

// editStarts replaces the starts as an undoable edit, and selects the track at index selected.
func (s *session) editStarts(starts [][]float64, selected int) {
	p := &s.player
	p.pushUndo()
	p.selected = selected
	p.setStarts(starts)
	s.updateFocus()
}

func (s *session) undoEdit() {
	p := &s.player
	p.setStarts(p.undoStack[len(p.undoStack)-1])
	p.undoStack = p.undoStack[:len(p.undoStack)-1]
	s.updateFocus()
}

// addStart adds the first point of a Kronecker sequence over the usual box that is in no region and is not already a start.
func (s *session) addStart() {
	starts := s.player.starts()
	candidates := sim.SampleKronecker(s.model.UsualBox(), 64)
	s.model.SnapToValues(candidates)
	for k := range candidates.Len() {
		if x := candidates.Point(k, nil); s.model.FindRegion(x) < 0 && !containsState(starts, x) {
			s.editStarts(append(starts, x), len(starts))
			return
		}
	}
}

// applyDisturbance restarts the selected run from its current state, with an offset on each state whose rate
// depends on the controls, like an external impulse, or on all if only events move them. The offset's sign alternates.
func (s *session) applyDisturbance() {
	p := &s.player
	m := s.model
	x := p.toInitialState(p.currentState())
	actionCount := len(m.Actions)
	rates := sim.NewBatch(m.Dim()+1, actionCount)
	m.System.Rates(sim.BatchOf(slices.Repeat([][]float64{x}, actionCount)...), sim.BatchOf(m.Actions...), rates[:m.Dim()], rates[m.Dim()])
	p.disturbance = -cmp.Or(p.disturbance, -0.06)
	isControlled := func(rates []float64) bool { return slices.Max(rates) > slices.Min(rates) }
	actsByEvents := m.IsHybrid() && !slices.ContainsFunc(rates[:m.Dim()], isControlled)
	for i, state := range m.States {
		switch {
		case state.IsTime() || !actsByEvents && !isControlled(rates[i]):
		case state.IsDiscrete():
			index := state.FindNearestValue(x[i]) + int(math.Copysign(1, p.disturbance))
			x[i] = state.Values[min(max(index, 0), len(state.Values)-1)]
		default:
			x[i] += p.disturbance * state.Range.Width()
		}
	}
	starts := p.starts()
	starts[p.selected] = x
	p.paused = false
	s.editStarts(starts, p.selected)
}

func (a *app) newRunButtons() []*widget.Button {
	s := a.session
	p := &s.player
	return append([]*widget.Button{
		{Label: "Add", Key: "A", Help: "Add a run", Action: s.addStart, Disabled: len(p.tracks) == maxStarts},
		{Label: "Delete", Key: "D", Help: "Delete the selected run", Disabled: len(p.tracks) == 1, Action: func() {
			s.editStarts(slices.Delete(p.starts(), p.selected, p.selected+1), p.selected)
		}},
		{Label: "Type", Key: "T", Help: "Type the selected start", Action: a.promptStart},
		{Label: "Undo", Key: "U", Help: "Undo a change to the starts", Action: s.undoEdit, Disabled: len(p.undoStack) == 0},
		{Label: "Reset", Key: "0", Help: "Return to the first starts", Action: func() { s.editStarts(p.initialStarts, 0) }, Disabled: equalStarts(p.starts(), p.initialStarts)},
		{Label: "CSV", Key: "Shift+C", Help: "Export the runs as CSV", Action: a.exportRuns, Disabled: !a.canExport()},
	}, a.newUserPolicyButtons()...)
}

func (a *app) promptStart() {
	s := a.session
	var parts []string
	for _, x := range s.player.selectedTrack().start {
		parts = append(parts, strconv.FormatFloat(x, 'g', 6, 64))
	}
	a.openPrompt(strings.Join(s.model.StateNames(), ", "), strings.Join(parts, ", "), func(text string) error {
		x, err := statecsv.Parse(text, s.model)
		if err == nil {
			starts := s.player.starts()
			starts[s.player.selected] = x
			s.editStarts(starts, s.player.selected)
		}
		return err
	})
}
