package residualnet

import (
	"fmt"
	"slices"

	"bellmesh/control"
	"bellmesh/control/trained"
	"bellmesh/meshes"
	"bellmesh/sim"
)

var networkArrays = trained.NetworkArrays{Layers: "layers", Weights: "weights"}

func (f *family) encode(variant string, alpha []float64) control.Data {
	data := control.Data{"variant": []uint8(variant), "scaling": []float64{f.offset, f.scale}}
	networkArrays.Save(data, f.net, alpha)
	return data
}

// decode is the inverse of [family.encode].
func decode(model *sim.Model, data control.Data) (f *family, variant string, alpha []float64, err error) {
	name, _ := data["variant"].([]uint8)
	if !slices.Contains(Variants(), string(name)) {
		return nil, "", nil, fmt.Errorf(`array "variant" is %.20q, expected one of %v`, name, Variants())
	}
	scaling, err := trained.LoadArray[float64](data, "scaling")
	if err != nil {
		return nil, "", nil, err
	}
	if len(scaling) != 2 || scaling[1] <= 0 {
		return nil, "", nil, fmt.Errorf(`array "scaling" has %d entries and begins %v, expected an offset and a positive scale`, len(scaling), scaling[:min(len(scaling), 2)])
	}
	net, alpha, err := networkArrays.Load(data, model.States, 1)
	if err != nil {
		return nil, "", nil, err
	}
	return &family{model, net, scaling[0], scaling[1]}, string(name), alpha, nil
}

// Restore reconstructs a solution from its data.
func Restore(_ string, model *sim.Model, _ *meshes.Tree, data control.Data, status control.Status) (*control.Solution, error) {
	f, variant, alpha, err := decode(model, data)
	if err != nil {
		return nil, err
	}
	return f.newSolution(variant, alpha, status), nil
}
