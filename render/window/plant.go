package window

import (
	"bellmesh/render/widget"
	"bellmesh/sim"
)

// plantEditor compiles in the background the simulated system (the plant) when it differs from the solved model.
type plantEditor struct {
	enabled bool // parameter changes apply only to the plant
	parameterOverrides
	// compilingBase and appliedBase are the solved models from which the task's plant and the current one derive.
	compilingBase, appliedBase *sim.Model
}

// activeOverrides returns the overrides that sliders and props currently edit.
func (a *app) activeOverrides() *parameterOverrides {
	if a.plant.enabled {
		return &a.plant.parameterOverrides
	}
	return &a.parameters.parameterOverrides
}

// togglePlant switches between editing the plant and editing the solved model, and discards the plant's overrides.
func (a *app) togglePlant() {
	a.plant.enabled = !a.plant.enabled
	a.plant.values = nil
	a.plant.dirty = true
}

// updatePlant passes each recompiled plant to the session.
func (a *app) updatePlant() bool {
	e := &a.plant
	s := a.session
	result, finished := e.pollProblem()
	switch {
	case !finished:
	case result.err != nil:
		a.showNotification("The plant is not valid: "+result.err.Error(), widget.ErrorColor)
		if e.appliedBase != e.compilingBase && !e.dirty { // the current plant is of an earlier problem
			e.values, e.applied = nil, nil
			s.setPlant(nil)
		}
	case len(e.applied) == 0:
		s.setPlant(nil)
	default:
		e.appliedBase = e.compilingBase
		s.setPlant(result.value.Model)
	}
	if e.dirty && !e.task.isBusy() {
		e.compilingBase = s.model
		e.startCompiling(a.tasks, s.problem)
	}
	return finished
}

// setPlant sets the system used for the runs and the scene; nil selects the solved model.
func (s *session) setPlant(plant *sim.Model) {
	if plant == s.player.options.Plant {
		return
	}
	s.player.options.Plant = plant
	s.cloud.source = nil
	s.player.invalidateRuns()
	s.updateScene()
}
