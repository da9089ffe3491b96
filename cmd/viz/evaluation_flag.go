package main

import "bellmesh/control"

// evaluationFlag is the flag that selects the source of the value and the policy.
type evaluationFlag struct {
	Evaluate control.Evaluation `enum:",auto,mesh,trajectory" default:"" placeholder:"auto|mesh|trajectory" help:"Where value and policy come from: the stored function, or an optimized trajectory from each state (default: auto, which optimizes where the mesh's estimated error exceeds 0.3%)."`
}
