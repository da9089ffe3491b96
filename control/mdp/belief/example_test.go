package belief_test

import (
	"context"
	"fmt"
	"log"

	"bellmesh/control/mdp"
	"bellmesh/control/mdp/belief"
)

// Of three bandit arms, the last is the most uncertain, but its mean is too low for a sample to reduce the loss.
func Example() {
	model := belief.Model{MDP: mdp.New(1, 3, 1), Starts: []float32{1}}
	for a, law := range []belief.Gaussian{{Mean: 1, Sigma: 0.1}, {Mean: 0.9, Sigma: 0.3}, {Mean: -5, Sigma: 1}} {
		model.Beliefs = append(model.Beliefs, belief.Reward{Action: mdp.Action(a), Law: law})
	}
	a, err := model.Assess(context.Background(), belief.Options{Samples: 5000})
	if err != nil {
		log.Fatal(err)
	}
	allocation, err := belief.Allocate(a.Contributions, []float64{100, 11, 1}, 20)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("arm %d has loss %.2f; allocation %v\n", a.Policy[0], a.Loss.Mean, allocation)
	// Output: arm 0 has loss 0.08; allocation [0 20 0]
}
