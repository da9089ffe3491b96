package render

import (
	"context"
	"slices"

	"bellmesh/control"
	"bellmesh/control/plan"
)

// switchingCurve is one curve of Γ, between junctions.
type switchingCurve struct {
	traced    []Point // the staircase, in grid coordinates
	points    []Point // the smooth curve, in data coordinates
	tolerance float64 // bounds the distance between the two, in nodes
}

// computeCurveTolerance returns the distance, in nodes of g, by which a line traced on it can miss the true boundary:
// half a node, and half the median cell of the trajectories along it.
func (v *View) computeCurveTolerance(g *Grid, line []Point, trajectories *plan.SliceSolution) float64 {
	const maxCellSize = 1.0 / 48 // more smoothing would move a curve across its neighbors
	cellSize := 1.0 / sliceCellCount
	if trajectories != nil {
		sizes := make([]float64, len(line))
		x := make([]float64, len(v.SliceState))
		for k, p := range line {
			v.writeState(g.toData(p), x)
			sizes[k] = trajectories.CellSize(x)
		}
		slices.Sort(sizes)
		cellSize = min(sizes[len(sizes)/2], maxCellSize)
	}
	tolerance := 0.55 * (1 + cellSize*float64(max(g.ColumnCount, g.RowCount)))
	return min(tolerance, 0.5+float64(len(line))/40) // a small loop must not collapse
}

// setSwitchingCurves sets Γ for each player whose overlay is on. It returns the curves of the policy field, if the view has that.
// For reachability it also sets the field's indifferent set, on a grid from allocateGrid, and leaves out Γ within such sets.
func (m *Map) setSwitchingCurves(ctx context.Context, s *control.Solution, policy *controlGrids, trajectories *plan.SliceSolution, allocateGrid func(nodeCount int) *Grid) (fieldCurves []switchingCurve, err error) {
	for player, lines := range []*[][]Point{Controller: &m.SwitchingCurves, Opponent: &m.OpponentCurves} {
		isOverlay := m.View.Overlays.Has([]Overlays{Controller: SwitchingOverlay, Opponent: OpponentSwitchingOverlay}[player])
		isField := m.View.Field == "policy" && FindPlayer(policy.model, m.View.findControl(policy.model)) == Player(player)
		if !isOverlay && !isField {
			continue
		}
		curves := m.traceSwitchingCurves(policy, Player(player), trajectories)
		var indifferent *Region
		if s.Model.Reachability != nil && curves != nil {
			if indifferent, err = m.View.sampleIndifferentSet(ctx, s, Player(player), allocateGrid(indifferenceNodeCount)); err != nil {
				return nil, err
			}
		}
		if isField {
			fieldCurves, m.IndifferentSet = curves, indifferent
		}
		for k := 0; k < len(curves) && isOverlay; k++ {
			*lines = append(*lines, indifferent.clipToOutside(curves[k].points)...)
		}
	}
	return fieldCurves, nil
}

// traceSwitchingCurves returns Γ, the curves across which a player's policy switches, outside regions and the infeasible set.
func (m *Map) traceSwitchingCurves(policy *controlGrids, player Player, trajectories *plan.SliceSolution) []switchingCurve {
	g := policy.grids[0]
	isSwitch := policy.newSwitchPredicate(player)
	// Actions often tie on the boundary of the domain, so boundary nodes use their interior neighbors.
	clampToInterior := func(k int) int {
		return max(min(max(k/g.ColumnCount, 1), g.RowCount-2), 0)*g.ColumnCount + min(max(k%g.ColumnCount, 1), g.ColumnCount-2)
	}
	isSeparated := func(a, b int) bool { return isSwitch(clampToInterior(a), clampToInterior(b)) }
	// A node that precedes a switch gets a unique class, so that only the squares around it are examined.
	classes := make([]int32, len(g.Values))
	for k := range classes {
		switch {
		case m.isOccluded(g.NodePosition(k)) || policy.isAtHorizon(k):
			classes[k] = maskedClass
		case (k+1)%g.ColumnCount != 0 && isSeparated(k, k+1), k+g.ColumnCount < len(classes) && isSeparated(k, k+g.ColumnCount):
			classes[k] = int32(k + 1)
		}
	}
	var curves []switchingCurve
	if g.RowCount == 1 {
		for k := 1; k < len(classes); k++ {
			if classes[k-1] > 0 && classes[k] != maskedClass {
				curves = append(curves, switchingCurve{points: []Point{g.toData(Point{X: float64(k) - 0.5})}})
			}
		}
		return curves
	}
	for _, line := range traceBoundaries(classes, g.ColumnCount, isSeparated, func(a, b int) float64 { return 0.5 }) {
		if !m.View.hasBands() && len(line) <= max(9, g.ColumnCount/25) && (line[0] == line[len(line)-1] || policy.model.HasContinuousControls()) {
			continue // an artifact smaller than the line width
		}
		tolerance := m.View.computeCurveTolerance(g, line, trajectories)
		points := slices.Clone(line) // steps between bands are exact
		if !m.View.hasBands() {
			points = smoothPolyline(line, tolerance)
		}
		points = simplifyPolyline(points, 0.05)
		for k, p := range points {
			points[k] = g.toData(p)
		}
		curves = append(curves, switchingCurve{line, points, tolerance})
	}
	return curves
}
