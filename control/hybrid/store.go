package hybrid

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"bellmesh/control"
	"bellmesh/control/transition"
	"bellmesh/internal/vec"
	"bellmesh/meshes"
)

// Data returns the arrays from which [Discretizer.Restore] makes the value function again. docs/reference/formats.md lists them.
// Without discrete states the mesh is not among them, since it is an ordinary tree.
func (v *ValueFunction) Data() control.Data {
	data := control.Data{"value": v.values, "error": v.errors, "settings": []float64{v.gain, v.quadratureTolerance}}
	isContinuing := make([]uint8, len(v.events))
	for vertex, event := range v.events {
		if event == continuation {
			isContinuing[vertex] = 1
		}
	}
	data["continues"], data["controls"] = isContinuing, slices.Concat(v.controls...)
	for name, array := range map[string][]float64{"margin": v.margins, "risk": v.risks, "duration": v.durations} {
		if array != nil {
			data[name] = array
		}
	}
	if v.IsBoundedAtExits() {
		data["exit-bound"] = []float64{v.boundValue, v.ordinaryVariation}
	}
	if slices.Max(v.scanLevels) > 0 {
		data["scans"] = v.scanLevels
	}
	if len(v.orders) > 0 {
		data["orders"] = v.orders
	}
	if v.Layers.Dim() == 0 || len(v.Layers.DiscreteAxes) == 0 {
		return data
	}
	var shapes, orientations []uint8
	var sizes []int32
	for _, axis := range v.Layers.Trees[0].Axes() {
		sizes = append(sizes, int32(axis.RootCount))
	}
	for _, tree := range v.Layers.Trees {
		shape := tree.Encode()
		shapes, orientations = append(shapes, shape...), append(orientations, tree.Orientations()...)
		sizes = append(sizes, int32(len(shape)), int32(tree.VertexCount()))
	}
	data["layer-sizes"], data["layer-meshes"], data["layer-orientations"] = sizes, shapes, orientations
	return data
}

// Restore validates stored arrays and returns their value function. mesh is nil if the model has discrete states.
func (d *Discretizer) Restore(mesh *meshes.Tree, data control.Data) (*ValueFunction, error) {
	v := &ValueFunction{Discretizer: d}
	var err error
	if v.Layers, err = d.restoreLayers(mesh, data); err != nil {
		return nil, err
	}
	n := v.Layers.VertexCount()
	readArray := func(name string, expectedLength int, least float64) []float64 {
		array, _ := data[name].([]float64)
		if err == nil && (len(array) != expectedLength || slices.ContainsFunc(array, func(x float64) bool { return vec.IsNonFinite(x) || x < least })) {
			err = fmt.Errorf("array %q has %d entries, expected %d finite ones of at least %g", name, len(array), expectedLength, least)
		}
		return array
	}
	v.values, v.errors = readArray("value", n, math.Inf(-1)), readArray("error", n, 0)
	settings := readArray("settings", 2, math.Inf(-1))
	if data["risk"] != nil {
		v.risks = readArray("risk", n, math.Inf(-1))
		for _, probability := range v.risks { // of a violation, in files that have no margins
			v.margins = append(v.margins, infeasibleDeficit-probability)
		}
		if data["margin"] != nil {
			v.margins = readArray("margin", n, -2)
		}
	}
	if data["exit-bound"] != nil {
		if bound := readArray("exit-bound", 2, math.Inf(-1)); err == nil {
			v.boundValue, v.ordinaryVariation = bound[0], max(bound[1], 0)
		}
	}
	if d.hasDurations {
		v.durations = readArray("duration", n, 0)
	}
	controls := readArray("controls", n*len(d.Model.Controls), math.Inf(-1))
	if err != nil {
		return nil, err
	}
	v.controls = slices.Collect(slices.Chunk(controls, n))
	v.measureControlSpans()
	isContinuing, _ := data["continues"].([]uint8)
	if len(isContinuing) != n {
		return nil, fmt.Errorf(`array "continues" has %d entries, expected %d`, len(isContinuing), n)
	}
	v.events = slices.Repeat([]int8{stopAction}, n) // the policy finds any event again
	for vertex, flag := range isContinuing {
		if flag != 0 {
			v.events[vertex] = continuation
		}
	}
	v.gain, v.quadratureTolerance = settings[0], settings[1]
	if v.scanLevels, _ = data["scans"].([]int32); data["scans"] == nil {
		v.scanLevels = make([]int32, len(d.options))
	}
	if !slices.EqualFunc(v.scanLevels, d.options, func(level int32, o option) bool { return level >= 0 && level <= maxScanLevels[o.continuousCount] }) {
		return nil, fmt.Errorf(`array "scans" is %v, expected %d levels from 0 to at most %d`, v.scanLevels[:min(len(v.scanLevels), 8)], len(d.options), slices.Max(maxScanLevels[:]))
	}
	v.orders, _ = data["orders"].([]int32)
	adaptiveCount := 0
	isValid := len(v.orders) == len(d.getInitialOrders())
	for _, order := range v.orders {
		if order == transition.Adaptive {
			adaptiveCount++
		} else {
			isValid = isValid && slices.Contains(gaussOrders, order)
		}
	}
	if !isValid || adaptiveCount > maxAdaptiveShocks || adaptiveCount > 0 && !(v.quadratureTolerance > 0) {
		return nil, fmt.Errorf(`array "orders" is %v with the tolerance %g, expected one of %v per shock, or 0 with a positive tolerance`, v.orders[:min(len(v.orders), 8)], v.quadratureTolerance, gaussOrders)
	}
	ctx := context.Background()
	return v, cmp.Or(v.findDiscontinuities(ctx, 0), v.prepare(ctx, 0))
}

func (d *Discretizer) restoreLayers(mesh *meshes.Tree, data control.Data) (*control.Layers, error) {
	m, dim, layerCount := d.Model, d.Dim(), control.CountLayers(d.Model)
	values, _ := data["value"].([]float64)
	switch {
	case layerCount > len(values):
		return nil, fmt.Errorf(`array "value" has %d entries, expected at least %d`, len(values), layerCount)
	case dim == 0:
		return d.NewGrid(nil)
	case layerCount == 1 && mesh == nil:
		return nil, fmt.Errorf(`array "mesh" is missing, which %s needs`, m.NameHybridConstruct())
	case layerCount == 1:
		return control.NewLayers(m, []*meshes.Tree{mesh}), nil
	}
	sizes, _ := data["layer-sizes"].([]int32)
	shapes, _ := data["layer-meshes"].([]uint8)
	orientations, _ := data["layer-orientations"].([]uint8)
	if len(sizes) != dim+2*layerCount || slices.Min(sizes) < 1 {
		return nil, fmt.Errorf(`array "layer-sizes" has %d entries, expected %d positive ones`, len(sizes), dim+2*layerCount)
	}
	roots := make([]int, dim)
	for i := range roots {
		roots[i] = int(sizes[i])
	}
	var trees []*meshes.Tree
	remainingCount := len(values) // bounds what the meshes may allocate
	for size := range slices.Chunk(sizes[dim:], 2) {
		if remainingCount -= int(size[1]); int(size[0]) > len(shapes) || remainingCount < 0 {
			return nil, fmt.Errorf(`array "layer-sizes": layer %d exceeds the arrays "layer-meshes" or "value"`, len(trees))
		}
		tree, err := meshes.Decode(control.BuildLayerAxes(m, roots), shapes[:size[0]], int(size[1]))
		if err == nil {
			count := min(tree.CellCount(), len(orientations))
			tree, err = tree.WithOrientations(orientations[:count])
			shapes, orientations = shapes[size[0]:], orientations[count:]
		}
		if err != nil {
			return nil, fmt.Errorf("layer %d: %w", len(trees), err)
		}
		trees = append(trees, tree)
	}
	return control.NewLayers(m, trees), nil
}
