package adaptive

import (
	"context"
	"fmt"
	"math"
	"slices"

	"bellmesh/control"
	"bellmesh/control/criteria"
	"bellmesh/control/mdp"
	"bellmesh/control/scheme"
	"bellmesh/internal/par"
	"bellmesh/meshes"
	"bellmesh/sim"
)

// discreteSolution is everything that a [control.Solution] of this package is made from.
type discreteSolution struct {
	method        method
	methodName    string
	criterionName string // as the options gave it
	criterion     *criteria.Criterion
	valueFunction *scheme.ValueFunction
	status        control.Status
	focus         [][]float64 // see [control.Options]
	workers       int
}

// newSolution wraps a copy of s.
func (s discreteSolution) newSolution() *control.Solution {
	v, method := s.valueFunction, s.method
	solution := &control.Solution{
		Model: v.Model, Method: s.methodName, Criterion: s.criterionName, Status: s.status, Mesh: v.Mesh,
		Value:      func(x sim.Batch, out []float64) { v.EvaluateInSense(x, math.Inf(1), out) },
		Policy:     v.GreedyPolicy(),
		IsGuarded:  true,
		Controller: getProfile(v.Model).controller,
		Discretize: s.discretize,
		Data: control.Data{
			"value":     v.Values,
			"floor":     []float32{v.StoppingValue},
			"reaches":   listCourantNumbers(v.Scheme),
			"criterion": []uint8(s.criterionName),
		},
	}
	if v.Model.HasOpponent() {
		solution.Respond = func(_ float64, x, u sim.Batch) error { return v.Respond(x, u) }
		solution.Discretize = nil // its rows are no MDP
	}
	storeCalibration(solution.Data, v.Calibration)
	solution.ComputeVertexOffsets = v.ComputeVertexOffsets
	solution.PaysCostlyExit = newCostlyExitTest(v.Model)
	if margins := v.Margins(); margins != nil {
		solution.Data["margin"] = margins
	}
	if v.TerminalViolations != nil {
		solution.Data["violation"] = v.TerminalViolations
		solution.Data["penalty"] = []float64{v.PenaltySlope}
	}
	if v.Model.HasConstraints() || v.TerminalViolations != nil {
		penalty := v.ComputePenaltyWeight()
		solution.Heuristic = func(x sim.Batch, out []float64) { v.EvaluateInSense(x, penalty, out) }
	}
	if cloud, ok := v.Space.(*meshes.Cloud); ok {
		solution.Cloud = cloud
		solution.Data["points"] = cloud.NormalizedCoordinates()
	}
	if method.diagnosticCount > 0 {
		s.criterion.AttachDiagnostics(solution, s.newCriterionInput(v))
		solution.Diagnostics = solution.Diagnostics[:method.diagnosticCount]
	}
	attachErrorEstimate(solution, v, s.workers)
	if method.hasRowsBetweenVertices {
		solution.Stencil = func(x []float64) *control.Stencil { return computeStencil(v, x) }
	}
	if method.newPolicy != nil {
		solution.Policy = method.newPolicy(v)
		solution.Controller = control.Greedy
	} else if method.scheme == nil && v.Mesh != nil {
		solution.DefineC = v.DefineC
	}
	return solution
}

// newCriterionInput returns an input without a policy or a chain, which assembles its MDP on demand.
func (s discreteSolution) newCriterionInput(v *scheme.ValueFunction) criteria.Input {
	return criteria.Input{
		ValueFunction: v, Focus: s.focus, Iteration: s.status.Rounds, Workers: s.workers,
		GetMDP: func(ctx context.Context) (*mdp.MDP, error) {
			m, _, err := s.discretize(ctx)
			return m, err
		},
		GetReconstruction: par.Memoize(func(ctx context.Context) (*meshes.Reconstruction, error) {
			return v.Reconstruct(ctx, s.workers)
		}),
	}
}

// discretize assembles the MDP again, and returns it with its solution.
func (s discreteSolution) discretize(ctx context.Context) (*mdp.MDP, []float32, error) {
	v := s.valueFunction
	e := newBellmanEquation(v.Discretizer, s.workers)
	e.StoppingValue, e.stoppingValue = v.StoppingValue, v.StoppingValue
	e.restPoints = v.RestPoints
	err := e.Assemble(ctx, v.Grid, v, s.workers)
	// Its rows now depend on v, not on v's predecessor, and it has no exit bound.
	if err == nil && (v.DependsOnValue() || v.IsSecondOrder() || v.Model.EstimateExitBound().IsActive()) {
		e.rewardScale = float32(v.ComputePenaltyWeight())
		v, _, err = e.solveAssembled(ctx, v.Values, true)
	}
	if err != nil {
		return nil, nil, err
	}
	return e.MDP, v.Values, nil
}

// Restore rebuilds a solution of this package from its mesh, which is nil for a cloud, and its data and status.
func Restore(methodName string, model *sim.Model, mesh *meshes.Tree, data control.Data, status control.Status) (*control.Solution, error) {
	if model.Reachability != nil {
		return restoreReachability(model, mesh, data, status)
	}
	if model.IsHybrid() {
		return restoreHybrid(model, mesh, data, status)
	}
	criterionName, _ := data["criterion"].([]uint8)
	s := discreteSolution{methodName: methodName, criterionName: string(criterionName), status: status}
	var err error
	if s.criterion, err = criteria.Find(s.criterionName); err != nil {
		return nil, err
	}
	courantNumbers, _ := data["reaches"].([]float64)
	method := findStoredMethod(methodName, courantNumbers)
	s.method = method
	maxCount := mdp.MaxActions / (len(model.Actions) + 1)
	if model.HasOpponent() {
		maxCount = 1
	}
	if method.scheme == nil && (len(courantNumbers) == 0 || len(courantNumbers) > maxCount || !slices.IsSorted(courantNumbers) || !(courantNumbers[0] > 0)) {
		return nil, fmt.Errorf(`array "reaches" must hold 1 to %d increasing positive numbers`, maxCount)
	}
	discretizer := method.newDiscretizer(model, courantNumbers)
	switch _, isCloud := method.newRefiner(s.criterion, control.Options{}).(*cloudRefiner); {
	case isCloud:
		s.valueFunction, err = loadCloud(discretizer, data)
	case mesh == nil:
		err = fmt.Errorf(`array "mesh" is missing, which the method %s needs`, methodName)
	default:
		s.valueFunction, err = loadValueFunction(discretizer.NewGrid(mesh), data, nil)
	}
	if err != nil {
		return nil, err
	}
	return s.newSolution(), nil
}

// loadValueFunction reads and validates the values of a grid's vertices. If order is not nil,
// it gives the index in the stored arrays of each vertex.
func loadValueFunction(g *scheme.Grid, data control.Data, order []int32) (*scheme.ValueFunction, error) {
	readArray := func(name string, expectedLength int) ([]float32, error) {
		array, err := data.ReadFiniteArray(name, expectedLength)
		if len(array) == 0 {
			return nil, err
		}
		if order == nil {
			return array, nil
		}
		reordered := make([]float32, len(order))
		for vertex, index := range order {
			reordered[vertex] = array[index]
		}
		return reordered, nil
	}
	values, err := readArray("value", g.Space.VertexCount())
	if err != nil {
		return nil, err
	}
	// A file from before terminal conditions has the risk of those written in "admissible", and no violations.
	isOutdated := len(g.Model.Terminal) > 0 && data["violation"] == nil
	marginName, marginCount := "margin", 0
	if data["risk"] != nil { // of version 1
		marginName = "risk"
	}
	if g.Model.HasConstraints() || len(g.Model.Terminal) > 0 && data[marginName] != nil {
		marginCount = len(values)
	}
	margins, err := readArray(marginName, marginCount)
	if err != nil {
		return nil, err
	}
	if marginName == "risk" && margins != nil {
		margins = scheme.ConvertViolationProbabilities(margins)
	}
	stoppingValue, _ := data["floor"].([]float32)
	if len(stoppingValue) != 1 || !(stoppingValue[0] < 0) {
		return nil, fmt.Errorf(`array "floor" is %.4g, expected one negative number`, stoppingValue[:min(len(stoppingValue), 4)])
	}
	if g.Calibration, err = loadCalibration(data, g.Model); err != nil {
		return nil, err
	}
	v := g.NewValueFunction(values, margins, stoppingValue[0])
	if isOutdated {
		v.TerminalViolations = make([]float32, len(values))
	} else if len(g.Model.Terminal) > 0 {
		slope, _ := data["penalty"].([]float64)
		if len(slope) != 1 || !(slope[0] > 0) || math.IsInf(slope[0], 0) {
			return nil, fmt.Errorf(`array "penalty" is %.4g, expected one positive number`, slope[:min(len(slope), 4)])
		}
		g.PenaltySlope = slope[0]
		v.TerminalViolations, err = readArray("violation", len(values))
	}
	return v, err
}
