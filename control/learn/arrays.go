package learn

import (
	"fmt"
	"slices"

	"bellmesh/control"
	"bellmesh/control/trained"
	"bellmesh/meshes"
	"bellmesh/sim"
)

// learnedModel is the result of a round. It is immutable.
type learnedModel struct {
	*variant
	*qTable
	duration, returnScale float64
	noisy                 bool
	estimates             []float32
}

// Names of the saved arrays. They are part of the .hjb format.
const (
	variantArray  = "variant"
	actionsArray  = "actions"
	qArray        = "q"
	samplingArray = "pieces"
	estimateArray = "estimate"
)

func (m learnedModel) encodeArrays(data control.Data) {
	sampling := []float64{m.duration, m.returnScale, 0}
	if m.noisy {
		sampling[2] = 1
	}
	data[variantArray] = []uint8(m.name)
	data[qArray] = m.q
	data[samplingArray] = sampling
	data[actionsArray] = slices.Concat(m.Actions...)
}

// decodeLearnedModel is the inverse of [learnedModel.encodeArrays]. It validates every array.
func decodeLearnedModel(method string, spec *sim.Spec, mesh *meshes.Tree, data control.Data) (m learnedModel, err error) {
	name, _ := data[variantArray].([]uint8)
	m.variant = findVariant(method, string(name))
	if m.variant == nil {
		return m, fmt.Errorf("array %q: unknown variant %.40q of method %s", variantArray, name, method)
	}
	sampling, _ := data[samplingArray].([]float64)
	if len(sampling) != 3 {
		return m, fmt.Errorf("array %q has %d entries, expected 3", samplingArray, len(sampling))
	}
	m.duration = sampling[0]
	m.returnScale = sampling[1]
	m.noisy = sampling[2] != 0
	if !(m.duration > 0 && m.duration <= maxReturn && m.returnScale >= 0 && m.returnScale <= maxReturn) {
		return m, fmt.Errorf("array %q has duration %g and return scale %g, expected a positive and a non-negative number up to %g",
			samplingArray, m.duration, m.returnScale, maxReturn)
	}
	if mesh == nil || mesh.Dim() != len(spec.States) || len(mesh.FindSiblingLeaves()) > 0 {
		return m, fmt.Errorf("array \"mesh\" is missing or not a uniform mesh of dimension %d", len(spec.States))
	}
	actions, err := trained.LoadArray[float64](data, actionsArray)
	if err != nil {
		return m, err
	}
	controlCount := len(spec.Controls)
	if len(actions)%controlCount != 0 || len(actions)/controlCount > sim.MaxActions {
		return m, fmt.Errorf("array %q has %d entries, expected %d for each of at most %d actions", actionsArray, len(actions), controlCount, sim.MaxActions)
	}
	g := newGrid(replaceActions(*spec, slices.Collect(slices.Chunk(actions, controlCount))), mesh, m.variant.interpolation)
	q, err := loadSizedArray(data, qArray, g.rowCount())
	if err != nil {
		return m, err
	}
	m.qTable = newQTable(g, q)
	if method != Indirect {
		return m, nil
	}
	columnCount := countEstimateColumns(g.dim(), m.noisy)
	if m.estimates, err = loadSizedArray(data, estimateArray, len(q)*columnCount); err != nil {
		return m, err
	}
	for row := range q {
		e := m.estimates[row*columnCount:]
		if count := min(e[terminalCountColumn], e[nonterminalCountColumn]); count < 0 {
			return m, fmt.Errorf("array %q: row %d has negative sample count %g", estimateArray, row, count)
		}
	}
	return m, nil
}

func loadSizedArray(data control.Data, name string, length int) ([]float32, error) {
	values, err := trained.LoadArray[float32](data, name)
	if err == nil && len(values) != length {
		err = fmt.Errorf("array %q has %d entries, expected %d", name, len(values), length)
	}
	return values, err
}
