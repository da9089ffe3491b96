package policy

import (
	"cmp"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bellmesh/control"
	"bellmesh/control/fit"
	"bellmesh/control/trained"
	"bellmesh/sim"
)

// actorCritic holds the learned parameters.
type actorCritic struct {
	variant string // as requested in the options
	policy  *Softmax
	alpha   []float64
	critic  critic
}

// critic is a value function: a network's output multiplied by scale.
type critic struct {
	net   *fit.Network
	alpha []float64
	scale float64
}

func (c critic) evaluateValues(x sim.Batch, out []float64) {
	c.net.Evaluate(c.alpha, x, out)
	floats.Scale(c.scale, out)
}

// setScale changes the scale without changing the function.
func (c *critic) setScale(scale float64) {
	scaleOutputs(c.net, c.alpha, 1, c.scale/scale)
	c.scale = scale
}

// The default and the maximum number of coefficients in both networks together.
const (
	defaultCoefficientCount = 1600
	maxCoefficientCount     = 20_000
)

// newActorCritic returns random networks with at most size coefficients; 0 selects the default. The critic's scale is
// not set.
func newActorCritic(spec *sim.Spec, variant string, size int, seed uint64) (ac actorCritic, err error) {
	size = min(cmp.Or(size, defaultCoefficientCount), maxCoefficientCount)
	ac.variant = variant
	if ac.policy, err = NewSoftmax(spec, size/2); err == nil {
		ac.critic.net, err = fit.NewNetworkWithin(spec.States, size-ac.policy.net.Size(), 1)
	}
	if err != nil {
		return ac, fmt.Errorf("%d coefficients are too few for the policy and critic networks: %w", size, err)
	}
	ac.alpha = ac.policy.InitializeCoefficients(seed)
	ac.critic.alpha = ac.critic.net.Start(^seed)
	return ac, nil
}

func (ac actorCritic) coefficientCount() int { return len(ac.alpha) + len(ac.critic.alpha) }

func (ac actorCritic) clone() actorCritic {
	ac.alpha = slices.Clone(ac.alpha)
	ac.critic.alpha = slices.Clone(ac.critic.alpha)
	return ac
}

// scaleOutputs multiplies a network's outputs by a factor, through its last layer.
func scaleOutputs(net *fit.Network, alpha []float64, outputs int, factor float64) {
	hidden := net.HiddenWidths()
	floats.Scale(factor, alpha[len(alpha)-outputs*(hidden[len(hidden)-1]+1):])
}

func (ac actorCritic) isValid() bool {
	return trained.AllBounded(ac.alpha...) && trained.AllBounded(ac.critic.alpha...) && trained.AllBounded(ac.critic.scale) && ac.critic.scale > 0
}

var (
	policyArrays = trained.NetworkArrays{Layers: "policy-layers", Weights: "policy"}
	criticArrays = trained.NetworkArrays{Layers: "critic-layers", Weights: "critic"}
)

func (ac actorCritic) encodeArrays() control.Data {
	data := control.Data{"variant": []uint8(ac.variant), "critic-scale": []float64{ac.critic.scale}}
	policyArrays.Save(data, ac.policy.net, ac.alpha)
	criticArrays.Save(data, ac.critic.net, ac.critic.alpha)
	return data
}

// decodeActorCritic is the inverse of [actorCritic.encodeArrays]. The result aliases data.
func decodeActorCritic(spec *sim.Spec, data control.Data) (ac actorCritic, err error) {
	variant, _ := data["variant"].([]uint8)
	ac.variant = string(variant)
	if !slices.Contains(Variants(), ac.variant) {
		return ac, fmt.Errorf("array \"variant\": unknown variant %.40q", ac.variant)
	}
	ac.policy = newSoftmaxWithoutNetwork(spec)
	if ac.policy.net, ac.alpha, err = policyArrays.Load(data, spec.States, len(ac.policy.phi)); err != nil {
		return ac, err
	}
	if ac.critic.net, ac.critic.alpha, err = criticArrays.Load(data, spec.States, 1); err != nil {
		return ac, err
	}
	scale, _ := data["critic-scale"].([]float64)
	if len(scale) == 1 {
		ac.critic.scale = scale[0]
	}
	if !ac.isValid() {
		return ac, fmt.Errorf("array \"critic-scale\" has %d entries and gives the scale %g, expected one positive finite entry", len(scale), ac.critic.scale)
	}
	return ac, nil
}
