package methods

import "bellmesh/sim"

// CheckModel returns the error with which the named method refuses a feature of the model, or nil.
func CheckModel(name string, model *sim.Model) error {
	return LookupTraits(name).checkModel(name, model)
}
