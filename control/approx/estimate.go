package approx

import (
	"errors"
	"fmt"
	"slices"

	"bellmesh/control"
	"bellmesh/control/fit"
	"bellmesh/control/trained"
	"bellmesh/meshes"
	"bellmesh/sim"
)

// estimate is a fitted value function with the parameters of its policy. It is immutable.
type estimate struct {
	approximator string
	value        fittedFunction
	actions      [][]float64

	// With a model, the policy is a one-step lookahead. See [outcomes.replaceInfeasibleRewards] and [outcomes.computeQValues].
	timeStep, terminalBonus float64
	valueBounds             sim.Interval
	// From samples, it compares a fitted advantage function for each action instead.
	advantages []fittedFunction
}

// coefficientCount is the number of coefficients.
func (e *estimate) coefficientCount() int {
	size := len(e.value.alpha)
	for _, f := range e.advantages {
		size += len(f.alpha)
	}
	return size
}

func (e *estimate) newSolution(method string, model *sim.Model, status control.Status) *control.Solution {
	status.Vertices = e.coefficientCount()
	return &control.Solution{
		Model: model, Method: method, Status: status, Data: e.encode(),
		Value: control.NewValueField(model, e.value.evaluate), Policy: e.newPolicy(&model.Spec, cubature{model}), Controller: control.Greedy,
	}
}

// Restore reconstructs a solution of any of the four methods from its data.
func Restore(method string, model *sim.Model, _ *meshes.Tree, data control.Data, status control.Status) (*control.Solution, error) {
	e, err := decodeEstimate(&model.Spec, data)
	if err != nil {
		return nil, err
	}
	return e.newSolution(method, model, status), nil
}

func (e *estimate) encode() control.Data {
	data := control.Data{
		"approximator": []uint8(e.approximator), "coefficients": e.value.alpha,
		"actions": slices.Concat(e.actions...), "scales": []float64{e.value.scale, e.timeStep, e.terminalBonus, e.valueBounds.Lo, e.valueBounds.Hi},
	}
	if e.advantages != nil {
		var all []float64
		for _, f := range e.advantages {
			all = append(all, f.alpha...)
		}
		data["advantages"] = all
	}
	return data
}

// decodeEstimate is the inverse of encode. It validates every array.
func decodeEstimate(spec *sim.Spec, data control.Data) (*estimate, error) {
	var readErr error
	readArray := func(name string) []float64 {
		v, err := trained.LoadArray[float64](data, name)
		readErr = errors.Join(readErr, err)
		return v
	}
	alpha := readArray("coefficients")
	actions := readArray("actions")
	scales := readArray("scales")
	var advantages []float64
	if data["advantages"] != nil {
		advantages = readArray("advantages")
	}
	if readErr != nil {
		return nil, readErr
	}
	name, _ := data["approximator"].([]uint8)
	family, err := newFamily(string(name), spec.States, len(alpha))
	switch {
	case err != nil:
		return nil, err
	case family.Size() != len(alpha):
		return nil, fmt.Errorf(`array "coefficients" has %d entries, which is not the size of any %s approximator for these states`, len(alpha), name)
	case len(scales) != 5:
		return nil, fmt.Errorf(`array "scales" has %d entries, expected 5`, len(scales))
	case scales[1] <= 0 || scales[1] > max(spec.Limit, spec.Period):
		return nil, fmt.Errorf(`array "scales" has the time step %g, expected a positive value of at most %g`, scales[1], max(spec.Limit, spec.Period))
	}
	e := &estimate{
		approximator: string(name), value: fittedFunction{family, alpha, scales[0]},
		timeStep: scales[1], terminalBonus: scales[2], valueBounds: sim.Interval{Lo: scales[3], Hi: scales[4]},
	}
	if e.actions, err = decodeActions(spec, actions); err != nil || advantages == nil {
		return e, err
	}
	advantageFamily := fit.Radial(spec.States, len(advantages)/len(e.actions))
	if advantageFamily.Size()*len(e.actions) != len(advantages) {
		return nil, fmt.Errorf(`array "advantages" has %d entries, expected %d for %d actions`, len(advantages), advantageFamily.Size()*len(e.actions), len(e.actions))
	}
	for alpha := range slices.Chunk(advantages, advantageFamily.Size()) {
		e.advantages = append(e.advantages, fittedFunction{advantageFamily, alpha, 1})
	}
	return e, nil
}

func decodeActions(spec *sim.Spec, flat []float64) ([][]float64, error) {
	controlCount := len(spec.Controls)
	if len(flat)%controlCount != 0 || len(flat) > maxModelActions*controlCount {
		return nil, fmt.Errorf(`array "actions" has %d entries, expected at most %d vectors of %d controls`, len(flat), maxModelActions, controlCount)
	}
	actions := slices.Collect(slices.Chunk(slices.Clone(flat), controlCount))
	for _, u := range actions {
		spec.Saturate(u)
	}
	return actions, nil
}
