package scheme

import (
	"fmt"
	"math"
	"slices"

	"bellmesh/control/mdp"
	"bellmesh/sim"
)

// FiniteDifference is the upwind scheme of Kushner and Dupuis (Munos 2004, §2.1), which needs a uniform
// mesh and has rows at its vertices only. With a = σσ′ and the spacings hᵢ, the chain moves to its
// neighbors at the rates
//
//	x ± hᵢeᵢ:            fᵢ^±/hᵢ + aᵢᵢ/2hᵢ² − Σⱼ |aᵢⱼ|/2hᵢhⱼ,
//	x ± (hᵢeᵢ + s hⱼeⱼ):  |aᵢⱼ|/2hᵢhⱼ,  where s is the sign of aᵢⱼ,
//
// and τ is 1 over their sum. Upwinding adds the diffusion |fᵢ|/2hᵢ to both rates along an axis, so fitExponentially lowers
// the noise's part of them, which makes the scheme of second order where noise dominates. Assembly fails where that part is negative.
// A row's last entry is its own vertex.
type FiniteDifference struct{}

// listAxisPairs returns the directions of the neighbors: (i, i) for an axis, and with noise (i, j < i) for a diagonal.
func listAxisPairs(m *sim.Model) (pairs [][2]int) {
	for i := range m.Dim() {
		for j := i; j == i || j >= 0 && m.NoiseRank() > 0; j-- {
			pairs = append(pairs, [2]int{i, j})
		}
	}
	return pairs
}

func (FiniteDifference) getLayout(m *sim.Model) rowLayout {
	width := 2*len(listAxisPairs(m)) + 1
	return rowLayout{stepCount: 1, rowWidth: width, groupWidth: width}
}

func (FiniteDifference) newAssembler(w *workspace) assembler {
	m, n := w.Model, w.capacity()
	return &differenceAssembler{
		workspace: w, axisPairs: listAxisPairs(m), neighbors: m.NewTrajectoryBatch(n), sigma: m.NewDiffusionBatch(n), offsets: sim.NewBatch(m.Dim(), n),
		running: make([]float64, n), terminalRates: make([]float64, n), fractions: make([]float64, n),
	}
}

type differenceAssembler struct {
	*workspace
	axisPairs      [][2]int
	neighbors      *sim.TrajectoryBatch
	sigma, offsets sim.Batch

	running       []float64
	terminalRates []float64 // the sum of rate times payoff over the terminal neighbors
	fractions     []float64
}

func (a *differenceAssembler) assemble(g *Grid, rows mdp.Rows) error {
	m, b := a.Model, a.trajectories
	if err := a.integrator.Start(b); err != nil {
		return err
	}
	m.Rates(b.X, b.U, b.Rate, a.running[:b.Len()])
	a.measureUpwindCells(g.Space)
	a.startMargins()
	if err := m.EvaluateDiffusion(b, a.sigma); err != nil {
		return err
	}
	clear(a.terminalRates)
	for index, pair := range a.axisPairs {
		for side, sign := range [2]float64{1, -1} {
			if err := a.writeRates(g, rows, 2*index+side, pair[0], pair[1], sign); err != nil {
				return err
			}
		}
	}
	a.writeNearestVertices(g, b.X, rows, a.RowWidth()-1)
	err := a.normalizeRows(g, rows)
	a.writeMargins(g, 0, rows)
	return err
}

// computeDiffusionRate is aᵢⱼ/2hᵢhⱼ for trajectory k.
func (a *differenceAssembler) computeDiffusionRate(i, j, k int) float64 {
	return a.Model.Noise.Covariance(a.sigma, i, j, k) * a.inverseSpacing[i][k] * a.inverseSpacing[j][k] / 2
}

// writeRates fills an entry of every row with the neighbor one step along axis i, and along axis j if j < i.
// The rate of a terminal neighbor is negated: it counts in the total rate, but has no successor.
func (a *differenceAssembler) writeRates(g *Grid, rows mdp.Rows, entry, i, j int, sign float64) error {
	b, width := a.trajectories, a.RowWidth()
	for _, column := range a.offsets {
		clear(column)
	}
	for k, status := range b.Status {
		rate := math.Abs(a.computeDiffusionRate(i, j, k))
		if i == j {
			for other := range b.X {
				if other != i {
					rate -= math.Abs(a.computeDiffusionRate(i, other, k))
				}
			}
			if status == sim.Active && rate < 0 && rate < -1e-9*a.computeDiffusionRate(i, i, k) {
				return fmt.Errorf("finite differences would need a negative probability along %s at the state %.4g: in units of the cells, "+
					"σσ′ is not diagonally dominant there. The default method has no such limit", a.Model.States[i].Name, b.X.Point(k, nil))
			}
			driftRate := b.Rate[i][k] * a.inverseSpacing[i][k]
			rate = fitExponentially(rate, math.Abs(driftRate)) + max(sign*driftRate, 0)
		}
		rows.Weight[k*width+entry] = float32(rate)
		if rate > 0 {
			const length = 1 - 1e-9 // so that rounding does not put a neighbor on a face beyond it
			a.offsets[j][k] = length * sign * math.Copysign(1, a.computeDiffusionRate(i, j, k)) / a.inverseSpacing[j][k]
			a.offsets[i][k] = length * sign / a.inverseSpacing[i][k]
		}
	}
	a.neighbors.Resize(b.Len())
	a.neighbors.CopyBatch(0, b)
	if err := a.integrator.ApplyDiffusionIncrement(a.neighbors, a.offsets, a.fractions); err != nil {
		return err
	}
	a.writeNearestVertices(g, a.neighbors.X, rows, entry)
	for k, status := range a.neighbors.Status {
		if weight := &rows.Weight[k*width+entry]; status != sim.Active && *weight > 0 {
			// A diffusion's value is continuous up to the boundary, so the neighbor's is extrapolated linearly through that.
			if a.computeDiffusionRate(i, j, k) != 0 {
				*weight /= float32(max(a.fractions[k], 1e-6))
			}
			a.terminalRates[k] += float64(*weight) * a.neighbors.Return[k]
			if a.rowViolations != nil {
				a.rowViolations[k] += *weight * float32(a.measureViolation(a.neighbors, k))
			}
			*weight = -*weight
		}
	}
	return nil
}

// fitExponentially returns the rate against a drift that makes the scheme exact for constant coefficients
// (Scharfetter and Gummel, 1969). It is positive if diffusionRate is, and about diffusionRate − driftRate/2 on a fine mesh.
func fitExponentially(diffusionRate, driftRate float64) float64 {
	if peclet := driftRate / diffusionRate; diffusionRate > 0 && peclet > 0 {
		return driftRate / math.Expm1(peclet)
	}
	return max(diffusionRate, 0)
}

// normalizeRows converts rates to discounted probabilities, and writes the rewards.
func (a *differenceAssembler) normalizeRows(g *Grid, rows mdp.Rows) error {
	m, b := a.Model, a.trajectories
	width := a.RowWidth()
	for k, status := range b.Status {
		weights := rows.Weight[k*width:][:width]
		offset := g.Offset.evaluate(m, m.RemainingTime(b.X, k))
		if status != sim.Active {
			rows.Reward[k] = roundReward(b.Return[k] - offset)
			a.rowDecays[k] = 1
			clear(weights)
			if a.rowViolations != nil {
				a.rowViolations[k] = float32(a.measureViolation(b, k))
			}
			continue
		}
		var total, terminationRate float64
		for _, w := range weights[:width-1] {
			total += math.Abs(float64(w))
			terminationRate -= min(float64(w), 0)
		}
		if sum := total + a.running[k]; math.IsNaN(sum) || math.IsInf(sum, 0) {
			return m.NewNonFiniteError(b.X.Point(k, nil), b.U.Point(k, nil))
		}
		// The holding time is exponential with the mean τ, so its discount is 1/(1 + βτ).
		selfLoopRate := max(0, 1/a.maxStep-total)
		weights[width-1] = float32(selfLoopRate)
		total = total + selfLoopRate + m.Discount
		b.Time[k] = 1 / total
		decayRate := terminationRate + m.Discount
		a.rowDecays[k] = float32(decayRate / total)
		rows.Reward[k] = roundReward((m.Sense.Sign()*a.running[k] + a.terminalRates[k] - decayRate*offset + a.computeOffsetDrift(g, rows, k, offset)) / total)
		if a.rowViolations != nil {
			a.rowViolations[k] /= float32(total - m.Discount)
		}
		for j, w := range weights {
			weights[j] = float32(max(float64(w), 0) / total)
		}
	}
	return nil
}

// computeOffsetDrift is the rate at which the offset changes from that of trajectory k, whose row still holds rates.
func (a *differenceAssembler) computeOffsetDrift(g *Grid, rows mdp.Rows, k int, offset float64) (drift float64) {
	m, width := a.Model, a.RowWidth()
	for entry := k * width; entry < (k+1)*width && g.Offset.Rate != 0; entry++ {
		g.Space.Position(int(rows.Next[entry]), a.vertex[:m.Dim()])
		remainingTime := m.States[m.TimeAxis()].Range.Hi - a.vertex[m.TimeAxis()]
		drift += max(float64(rows.Weight[entry]), 0) * (g.Offset.evaluate(m, remainingTime) - offset)
	}
	return drift
}

// writeNearestVertices sets an entry of every row to the vertex at a point of x.
func (a *differenceAssembler) writeNearestVertices(g *Grid, x sim.Batch, rows mdp.Rows, entry int) {
	size := len(x) + 1
	g.Space.ComputeStencils(x, a.stencils.Next, a.stencils.Weight, nil)
	for k := range x.Len() {
		weights := a.stencils.Weight[k*size:][:size]
		rows.Next[k*a.RowWidth()+entry] = a.stencils.Next[k*size+slices.Index(weights, slices.Max(weights))]
	}
}
