package hybrid

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bellmesh/sim"
)

// stopAction is the decision of a vertex whose value is the stopping value.
const stopAction = -2

// policyIteration solves the equation on one mesh. It changes its value function in place.
type policyIteration struct {
	*ValueFunction
	*evaluation
	// eventControls has the controls of each vertex's best event, whether or not that beats the continuation.
	eventControls   sim.Batch
	quadratureError float64 // the mean error of a step's expectation over the shocks
	// usualWeights has the fraction of each vertex in the usual starts, changes its change in the last iteration, and
	// oscillations that when the correction was frozen, if it was.
	usualWeights, changes, oscillations []float64
	advantages                          []float64 // of each vertex's event over its continuation
	followsCoarserMesh                  bool      // its guess is the same model's solution with fewer vertices
	workerCount                         int
	// hasPlateau says that the margins are solved by their signs; see [margin.Block.KeepSigns].
	hasPlateau bool
	// seeksSafety says that the decisions are those of the greatest margin.
	seeksSafety bool
	// nearbyRisks is positive at the vertices from which a step may reach one at risk.
	nearbyRisks []float64
	// truncationRate is that of truncateRuns. It falls with each iteration, and is 0 in the last of a final run.
	truncationRate float64
	// stopActionValue is the value of the stop action: the stopping value, or an exit bound.
	stopActionValue float64
	// restWeights is positive at the vertices around the rest points; it is nil without any.
	restWeights []float64
	// isSelected marks the vertices whose values are solved for; it is nil for all.
	isSelected []bool
}

// isUnknown reports whether a vertex's decision and value are solved for. An infeasible one needs neither, but for its margin.
func (p *policyIteration) isUnknown(vertex int) bool {
	return p.seeksSafety || p.isFeasible(vertex) && (p.isSelected == nil || p.isSelected[vertex])
}

const (
	// After maxCorrectedStalls iterations without progress the correction is frozen, and after maxStalls the iteration fails.
	maxCorrectedStalls, maxStalls = 3, 12
	maxTruncatedIterations        = 8
	maxIterations                 = 3000
	// acceptedChange is the mean relative change of the values up to which an iteration that stalls counts as converged.
	acceptedChange = 1e-3
)

// progress tells whether an iteration still gets anywhere.
type progress struct {
	leastChange, bestMean float64
	mostFinite            int
	stallCount            int // iterations since the last that made progress
}

// observe takes in an iteration, and reports whether it has extended the finite values. A front that advances by a
// step per iteration keeps the change up, but does that or raises the mean.
func (g *progress) observe(change, mean float64, finiteCount int) (isExtended bool) {
	isExtended = finiteCount > g.mostFinite
	if g.stallCount++; isExtended || change < 0.9*g.leastChange || mean > g.bestMean+change/2 {
		g.stallCount = 0
	}
	g.leastChange, g.bestMean, g.mostFinite = min(g.leastChange, change), max(g.bestMean, mean), max(g.mostFinite, finiteCount)
	return isExtended
}

// run iterates until the mean change of the values is at most tolerance times their variation. Its first search over
// the controls has the given scope. A final run goes on until a global search finds no better ones.
//
// The second-order correction follows the values, so the equation changes with each iteration, and can oscillate at a kink.
// It is then frozen, which leaves an ordinary MDP.
func (p *policyIteration) run(ctx context.Context, tolerance float64, scope searchScope, isFinal bool) error {
	needsConfirmation := isFinal && hasContinuousStage(p.options[:1])
	g := progress{leastChange: math.Inf(1), bestMean: math.Inf(-1)}
	isFrozen := false
	if m := p.Model; p.followsCoarserMesh && m.MustTerminate() && m.Noise == nil {
		p.truncationRate = 1 / m.Scales.MaxCrossingTime
	}
	defer func() { p.truncationRate = 0 }()
	for iteration := 0; iteration < maxIterations && g.stallCount < maxStalls; iteration++ {
		previous := slices.Clone(p.values)
		err := p.iterate(ctx, scope, iteration)
		if err == nil && !isFrozen {
			err = p.prepare(ctx, p.workerCount)
		}
		if err != nil {
			return err
		}
		isTruncated := p.truncationRate > 0
		if p.truncationRate /= 3; iteration >= maxTruncatedIterations {
			p.truncationRate = 0
		}
		change, mean := p.measureChange(previous)
		p.Residual, p.Converged = floats.Dot(p.changes, p.usualWeights), change <= max(tolerance, acceptedChange)*p.variation
		if iteration == 0 { // it starts from a guess, with the guess's durations
			if p.followsCoarserMesh { // the change then shows the error of discretization, which needs no more digits
				tolerance = max(tolerance, min(0.03*change/p.variation, acceptedChange))
			}
			g.mostFinite, scope.isGlobal = p.countFinite(), change > 0.03*p.variation
			continue
		}
		isExtended := g.observe(change, mean, p.countFinite())
		isSettled := change <= tolerance*p.variation && !isExtended || p.Converged && g.stallCount >= 2
		if isSettled && isTruncated && isFinal {
			p.truncationRate, scope = 0, searchScope{}
			continue
		}
		if isSettled && (scope.isThorough || scope.isGlobal && p.options[0].continuousCount == 1 || !needsConfirmation) {
			break
		}
		if isSettled {
			if isFound, err := p.findBetterMaximum(ctx); err != nil {
				return err
			} else if !isFound {
				break
			}
		}
		if g.stallCount >= maxCorrectedStalls && !isFrozen {
			isFrozen, p.oscillations = true, p.changes
			g = progress{leastChange: math.Inf(1), bestMean: math.Inf(-1), mostFinite: g.mostFinite}
		}
		scope = searchScope{isGlobal: isSettled || change > 0.03*p.variation, isThorough: isSettled}
	}
	if isFrozen {
		return p.prepare(ctx, p.workerCount)
	}
	return nil
}

// iterate sets up the steps and the feasible set as far as an iteration needs them, and calls improveAndEvaluate.
func (p *policyIteration) iterate(ctx context.Context, scope searchScope, iteration int) error {
	if iteration < 2 { // later changes would keep the iteration from settling
		if err := p.chooseDurations(ctx); err != nil {
			return err
		}
	}
	// Most constraints leave every vertex a control, and there are then no margins.
	if iteration == 0 && p.margins != nil || (iteration == 1 || iteration > 1 && p.margins == nil) && p.hasFeasibleViolation() {
		if err := p.solveViability(ctx, scope); err != nil {
			return err
		}
		scope.isGlobal = scope.isGlobal || iteration > 0
	} else if iteration == 1 {
		p.lengthenSteps()
	}
	return p.improveAndEvaluate(ctx, scope)
}

// improveAndEvaluate improves the policy and evaluates it. As in the method of Hoffman and Karp, an opponent then improves
// alone, since improving both players at once can cycle.
func (p *policyIteration) improveAndEvaluate(ctx context.Context, scope searchScope) error {
	const responseCount = 2
	for pass := 0; pass == 0 || pass <= responseCount && p.Model.HasOpponent(); pass++ {
		if err := p.improve(ctx, scope); err != nil {
			return err
		}
		if err := p.evaluate(ctx); err != nil {
			return err
		}
		scope = searchScope{isOpponentOnly: true}
	}
	return nil
}

func (v *ValueFunction) countFinite() (count int) {
	for vertex := range v.values {
		if v.isFinite(vertex) {
			count++
		}
	}
	return count
}

// measureChange sets p.changes to the distances of the finite values from earlier ones. It returns their mean, or if that is
// larger, their mean over the usual starts, scaled from the variation there to that over all vertices. It also returns the mean value.
func (p *policyIteration) measureChange(previous []float64) (change, mean float64) {
	var count, usualWeight, usualChange, usualMean, usualDeviation float64
	p.changes = previous
	for vertex, value := range p.values {
		if p.changes[vertex] = math.Abs(value - previous[vertex]); !p.isFinite(vertex) {
			p.changes[vertex] = 0
			continue
		}
		weight := p.usualWeights[vertex]
		count, change, mean = count+1, change+p.changes[vertex], mean+value
		usualWeight, usualChange, usualMean = usualWeight+weight, usualChange+weight*p.changes[vertex], usualMean+weight*value
	}
	if usualWeight == 0 {
		return change / max(count, 1), mean / max(count, 1)
	}
	for vertex, value := range p.values {
		if p.isFinite(vertex) {
			usualDeviation += p.usualWeights[vertex] * math.Abs(value-usualMean/usualWeight)
		}
	}
	usualVariation := max(4*usualDeviation/usualWeight, 1e-3*p.variation)
	return max(change/count, usualChange/usualWeight*p.variation/max(usualVariation, math.SmallestNonzeroFloat64)), mean / count
}
