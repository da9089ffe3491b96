// Package belief attributes the expected loss of an MDP's policy to its uncertain parameters, and allocates
// new observations accordingly (Munos 2004, §3.6).
package belief

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bellmesh/control/mdp"
)

// Belief is a distribution over some parameters of one row: a [Reward], a [Probability] or a [Dirichlet].
// Beliefs are independent of each other.
type Belief interface {
	getRow() Row
	// validate checks the belief against its row, and returns the number of latent variables of a sample.
	validate(row mdp.Rows) (latentCount int, err error)
	// writeMean writes the mean to row. original is the row in Model.MDP, and gamma its discount.
	writeMean(row, original mdp.Rows, gamma float64)
	// writeSample writes a sample to row, and stores in latent the variables that computeContribution needs.
	writeSample(r *rand.Rand, row, original mdp.Rows, gamma float64, latent []float64)
	// computeContribution returns one sample of ∂L/∂ln σ: the gradient of the loss times ∂α/∂ln σ,
	// for the sampled parameters α.
	computeContribution(l *mdp.Loss, original mdp.Rows, latent []float64) float64
}

// Row identifies a state-action pair.
type Row struct {
	State  int
	Action mdp.Action
}

func (r Row) getRow() Row { return r }

// Reward is a belief about a row's reward.
type Reward struct {
	Row
	Law Law
}

func (b Reward) validate(mdp.Rows) (int, error) { return maxLatentCount, validateDistribution(b.Law) }

func (b Reward) writeMean(row, _ mdp.Rows, _ float64) { row.Reward[0] = float32(b.Law.mean()) }

func (b Reward) writeSample(r *rand.Rand, row, _ mdp.Rows, _ float64, latent []float64) {
	row.Reward[0] = float32(b.Law.sample(r, latent))
}

func (b Reward) computeContribution(l *mdp.Loss, _ mdp.Rows, latent []float64) float64 {
	return l.Reward(b.State, b.Action) * b.Law.differentiateSample(latent)
}

// Probability is a belief about the probability of one entry of a row. The other entries divide the
// remainder in the ratios that they have in the MDP, and the row keeps its discount.
type Probability struct {
	Row
	Entry int
	Law   Law // within [0, 1]
}

func (b Probability) validate(row mdp.Rows) (int, error) {
	if err := validateDistribution(b.Law); err != nil {
		return 0, err
	}
	switch lo, hi := b.Law.support(); {
	case lo < 0 || hi > 1:
		return 0, fmt.Errorf("the distribution of a probability has support [%g, %g], expected within [0, 1]", lo, hi)
	case b.Entry < 0 || b.Entry >= len(row.Weight):
		return 0, fmt.Errorf("Probability.Entry is %d, expected 0 to %d", b.Entry, len(row.Weight)-1)
	case b.sumOtherWeights(row) == 0:
		return 0, fmt.Errorf("all entries of the row other than %d have weight 0, so the remaining probability cannot be assigned", b.Entry)
	}
	return maxLatentCount, nil
}

func (b Probability) sumOtherWeights(original mdp.Rows) (weight float64) {
	for j, w := range original.Weight {
		if j != b.Entry {
			weight += float64(w)
		}
	}
	return weight
}

func (b Probability) writeProbability(p float64, row, original mdp.Rows, gamma float64) {
	scale := float32(gamma * (1 - p) / b.sumOtherWeights(original))
	for j, w := range original.Weight {
		row.Weight[j] = scale * w
	}
	row.Weight[b.Entry] = float32(gamma * p)
}

func (b Probability) writeMean(row, original mdp.Rows, gamma float64) {
	b.writeProbability(b.Law.mean(), row, original, gamma)
}

func (b Probability) writeSample(r *rand.Rand, row, original mdp.Rows, gamma float64, latent []float64) {
	b.writeProbability(b.Law.sample(r, latent), row, original, gamma)
}

func (b Probability) computeContribution(l *mdp.Loss, original mdp.Rows, latent []float64) float64 {
	slope := 0.0
	otherWeights := b.sumOtherWeights(original)
	for j, to := range original.Next {
		derivative := -float64(original.Weight[j]) / otherWeights
		if j == b.Entry {
			derivative = 1
		}
		slope += derivative * l.Probability(b.State, b.Action, int(to))
	}
	return slope * b.Law.differentiateSample(latent)
}

// Dirichlet is a belief about all of a row's probabilities. The row keeps its discount.
type Dirichlet struct {
	Row
	// Counts has, for each entry, the prior count plus the observed transitions. An entry with 0 has probability 0.
	Counts []float64
}

func (b Dirichlet) validate(row mdp.Rows) (int, error) {
	if len(b.Counts) != len(row.Weight) {
		return 0, fmt.Errorf("Dirichlet.Counts has %d entries, expected %d", len(b.Counts), len(row.Weight))
	}
	if slices.Max(row.Weight) == 0 {
		return 0, errors.New("the row is terminal: its weights are all 0, expected them to sum to its discount")
	}
	return len(b.Counts), validateCounts(b.Counts)
}

// setProportionalWeights sets the weights of row proportional to masses, with the sum gamma.
func setProportionalWeights(row mdp.Rows, gamma float64, masses []float64) {
	scale := gamma / floats.Sum(masses)
	for j, mass := range masses {
		row.Weight[j] = float32(scale * mass)
	}
}

func (b Dirichlet) writeMean(row, _ mdp.Rows, gamma float64) {
	setProportionalWeights(row, gamma, b.Counts)
}

func (b Dirichlet) writeSample(r *rand.Rand, row, _ mdp.Rows, gamma float64, latent []float64) {
	sampleGammas(r, b.Counts, latent)
	setProportionalWeights(row, gamma, latent)
}

func (b Dirichlet) computeContribution(l *mdp.Loss, original mdp.Rows, latent []float64) float64 {
	return differentiateDirichletSample(b.Counts, latent, func(j int) float64 { return l.Probability(b.State, b.Action, int(original.Next[j])) })
}
