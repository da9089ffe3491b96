package sim

import "math"

// diffusionPropagator adds noise to a drift by the scheme of Munos and Zidani (Munos 2004, §3.4).
// If σσ′ has the eigenvalues αⱼ and the eigenvectors vⱼ, j = 1 … q, the point y that the drift
// reaches in the time τ branches into
//
//	z±ⱼ = y ± √(q αⱼ τ) vⱼ,  each with the probability ρ = 1/2q.
//
// No probability can be negative, whatever σ is. A scheme that offers several step lengths needs
// [StrangSplitting], since its long steps would otherwise win by postponing their noise.
type diffusionPropagator struct {
	*driftPropagator
	model     *Model
	splitting Splitting

	sigma, increments, speeds Batch
	fractions                 Batch // per branch, the part of its increment that was applied
}

func newDiffusionPropagator(drift *driftPropagator, n int, splitting Splitting) *diffusionPropagator {
	m := drift.integrator.model
	s := &drift.successors
	s.Branches = make([]*TrajectoryBatch, m.BranchCount())
	for j := range s.Branches {
		s.Branches[j] = m.NewTrajectoryBatch(n)
	}
	s.Probability = NewBatch(m.BranchCount(), n)
	s.Return = make([]float64, n)
	return &diffusionPropagator{
		driftPropagator: drift, model: m, splitting: splitting,
		sigma: m.NewDiffusionBatch(n), increments: NewBatch(m.Dim(), n), speeds: NewBatch(m.Dim(), n), fractions: NewBatch(m.BranchCount(), n),
	}
}

func (p *diffusionPropagator) Start(b *TrajectoryBatch) error {
	if err := p.driftPropagator.Start(b); err != nil {
		return err
	}
	return p.model.EvaluateDiffusion(b, p.sigma)
}

// ComputeSpeeds counts diffusion as a speed, so that steps shrink like the cells and noise spans ever more cells.
func (p *diffusionPropagator) ComputeSpeeds(b *TrajectoryBatch, getLength func(axis, k int) float64) Batch {
	p.speeds.Resize(b.Len())
	for i, rates := range b.Rate {
		for k, rate := range rates {
			p.speeds[i][k] = math.Abs(rate) + DiffusionSpeed(p.model.Noise.Covariance(p.sigma, i, i, k), getLength(i, k))
		}
	}
	return p.speeds
}

func (p *diffusionPropagator) ComputeVarianceRates(inverseSpacing Batch, out []float64) {
	clear(out)
	for i, column := range inverseSpacing {
		for k := range out {
			out[k] += p.model.Noise.Covariance(p.sigma, i, i, k) * column[k] * column[k]
		}
	}
}

// SplitSteps halves the steps under Strang splitting, such that the second halves end by the horizon.
func (p *diffusionPropagator) SplitSteps(b *TrajectoryBatch, durations []float64) {
	if p.splitting != StrangSplitting {
		return
	}
	for k, duration := range durations {
		durations[k] = min(duration/2, (p.model.RemainingTime(b.X, k)-b.Time[k])/2)
		if len(p.model.Features()) > 0 && b.Status[k] == Active {
			durations[k] = max(p.limitBranching(b, k, 2*(b.Time[k]+durations[k]))/2-b.Time[k], 0)
		}
	}
}

// LimitSpread assumes [StrangSplitting], under which a step lasts twice the time before branching.
func (p *diffusionPropagator) LimitSpread(b *TrajectoryBatch, inverseSpacing Batch, maxVariance float64, durations []float64) {
	for i, column := range inverseSpacing {
		for k, time := range b.Time {
			varianceRate := p.model.Noise.Covariance(p.sigma, i, i, k) * column[k] * column[k]
			durations[k] = min(durations[k], max(0, maxVariance/varianceRate/2-time))
		}
	}
}

func (p *diffusionPropagator) Branch(b *TrajectoryBatch) (*Successors, error) {
	m := p.model
	stepPerElapsedTime := 1.0
	if p.splitting == StrangSplitting {
		if err := m.EvaluateDiffusion(b, p.sigma); err != nil {
			return nil, err
		}
		stepPerElapsedTime = 2
	}
	rotateToPrincipalAxes(m, p.sigma)
	scale := float64(m.NoiseRank()) * stepPerElapsedTime
	for j, branch := range p.successors.Branches {
		for i, column := range p.increments {
			for k, time := range b.Time {
				column[k] = float64(1-j%2*2) * math.Sqrt(scale*time) * p.sigma[i*m.Noise.Sources+j/2][k]
			}
		}
		branch.Resize(b.Len())
		branch.CopyBatch(0, b)
		err := p.integrator.ApplyDiffusionIncrement(branch, p.increments, p.fractions[j])
		if err == nil && p.splitting == StrangSplitting {
			err = p.Advance(branch, b.Time)
		}
		if err != nil {
			return nil, err
		}
	}
	for k, status := range b.Status {
		varianceFraction := p.computeProbabilities(k)
		p.successors.IsTruncated[k] = status != Active || varianceFraction < 0.9
	}
	return &p.successors, nil
}

// computeProbabilities sets the probabilities and the expected return of trajectory k, and returns
// the fraction of the noise's variance that its branches have.
//
// Two branches that a boundary cut to the fractions a and b of their increments get ρ in the ratio 1/a to 1/b,
// which preserves the mean (12). The pair has the weight 1/ab, which preserves the shape of the covariance.
func (p *diffusionPropagator) computeProbabilities(k int) (varianceFraction float64) {
	s := &p.successors
	var rho [2 * MaxAxes]float64
	total := 0.0
	for j := 0; j < len(p.fractions); j += 2 {
		up, down := max(p.fractions[j][k], 1e-6), max(p.fractions[j+1][k], 1e-6)
		rho[j], rho[j+1] = 1/(up*(up+down)), 1/(down*(up+down))
		total += rho[j] + rho[j+1]
	}
	s.Return[k] = 0
	for j, branch := range s.Branches {
		s.Probability[j][k] = rho[j] / total
		s.Return[k] += s.Probability[j][k] * branch.Return[k]
	}
	return float64(len(p.fractions)/2) / total
}

// rotateToPrincipalAxes turns the columns of each σ into √αⱼ vⱼ, by plane rotations that preserve σσ′
// (the one-sided Jacobi method). Lengths are fractions of the ranges. Zero columns come last.
func rotateToPrincipalAxes(m *Model, sigma Batch) {
	sources := m.Noise.Sources
	var scales [MaxAxes]float64
	for i, s := range m.States {
		scales[i] = 1 / (s.Range.Width() * s.Range.Width())
	}
	for k := 0; k < sigma.Len() && sources > 1; k++ {
		for sweep, isRotated := 0, true; isRotated && sweep < 30; sweep++ {
			isRotated = false
			for a := range sources {
				for b := a + 1; b < sources; b++ {
					var aa, bb, ab float64
					for i, scale := range scales[:m.Dim()] {
						x, y := sigma[i*sources+a][k], sigma[i*sources+b][k]
						aa += scale * x * x
						bb += scale * y * y
						ab += scale * x * y
					}
					if math.Abs(ab) <= 1e-9*(aa+bb) && (aa >= bb || sources <= m.Dim()) {
						continue
					}
					// The direction of the larger eigenvalue of [[aa, ab], [ab, bb]].
					half := (aa - bb) / 2
					root := math.Sqrt(half*half + ab*ab)
					cos := half + root
					sin := ab
					if half < 0 {
						cos = ab
						sin = root - half
					}
					norm := math.Sqrt(cos*cos + sin*sin)
					if norm == 0 {
						continue
					}
					for i := range m.Dim() {
						x, y := sigma[i*sources+a][k], sigma[i*sources+b][k]
						sigma[i*sources+a][k], sigma[i*sources+b][k] = (cos*x+sin*y)/norm, (cos*y-sin*x)/norm
					}
					isRotated = sources > 2
				}
			}
		}
	}
}
