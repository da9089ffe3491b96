package methods

import (
	"bellmesh/control/adaptive"
	"bellmesh/control/approx"
	"bellmesh/control/approx/residualnet"
	"bellmesh/control/gradient/policy"
	"bellmesh/control/learn"
)

// Diagnostics lists the fields that any method provides besides the value and the policy.
func Diagnostics() []string { return []string{"sigma", "influence", "criterion", "error-bound"} }

// registry lists the default method first, and the others in the order of the habilitation's chapters.
var registry = []method{
	{adaptive.Adaptive, adaptive.Solve, adaptive.Restore, Traits{PlaysGames: true, SolvesReachability: true, SolvesHybrid: true, Diagnostics: Diagnostics(), AcceptsCriterion: true, AcceptsUniform: true}},
	{adaptive.Paper, adaptive.Solve, adaptive.Restore, Traits{Diagnostics: Diagnostics(), AcceptsCriterion: true, AcceptsUniform: true}},
	{adaptive.FiniteDifference, adaptive.Solve, adaptive.Restore, Traits{Diagnostics: Diagnostics()[:2], AcceptsUniform: true}},
	{adaptive.PointCloud, adaptive.Solve, adaptive.Restore, Traits{UsesPointCloud: true}},
	{adaptive.RandomCloud, adaptive.Solve, adaptive.Restore, Traits{UsesPointCloud: true}},

	// Chapter 2
	{learn.Direct, learn.Solve, learn.Restore, Traits{UsesTraining: true, AcceptsUniform: true, AcceptsSamples: true, Variants: learn.Variants(learn.Direct)}},
	{learn.Indirect, learn.Solve, learn.Restore, Traits{UsesTraining: true, AcceptsUniform: true, AcceptsSamples: true}},
	{learn.QLearning, learn.Solve, learn.Restore, Traits{UsesTraining: true, AcceptsUniform: true, AcceptsSamples: true, Variants: learn.Variants(learn.QLearning)}},

	// §4.1
	{residualnet.Name, residualnet.Solve, residualnet.Restore, Traits{UsesTraining: true, Variants: residualnet.Variants()}},

	// §4.2 to §4.4
	{approx.FittedValue, approx.Solve, approx.Restore, Traits{UsesTraining: true, AcceptsSamples: true, Approximators: approx.FittedValueApproximators, Norms: approx.Norms}},
	{approx.PolicyTD, approx.Solve, approx.Restore, Traits{UsesTraining: true, AcceptsSamples: true, Approximators: approx.LinearApproximators}},
	{approx.PolicyResidual, approx.Solve, approx.Restore, Traits{UsesTraining: true, AcceptsSamples: true, Approximators: approx.LinearApproximators}},
	{approx.BellmanResidual, approx.Solve, approx.Restore, Traits{UsesTraining: true, AcceptsSamples: true, Approximators: approx.Approximators}},

	// §5.5
	{policy.Method, policy.Solve, policy.Restore, Traits{UsesTraining: true, AcceptsSamples: true, Variants: policy.Variants()}},
}
