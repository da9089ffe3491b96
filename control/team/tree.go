package team

import (
	"fmt"
	"strings"
)

// Tree is an agent's policy from a given history on. It omits the histories that have probability 0
// under the joint policy.
type Tree struct {
	// Observation is the last of the history, and empty at the root.
	Observation string `json:"observation,omitempty"`
	Action      string `json:"action"`
	// Probability is that of the history.
	Probability float64 `json:"probability"`
	Next        []*Tree `json:"next,omitempty"`
}

func (e *evaluation) buildTree(agent, sequence int) *Tree {
	probabilities := e.probabilities[agent]
	names := e.Observations.Names[agent]
	t := &Tree{Action: e.Actions.Names[agent][e.policies[agent][sequence]], Probability: probabilities[sequence]}
	for o, name := range names {
		if extended := extendSequence(sequence, o, len(names)); extended < len(probabilities) && probabilities[extended] > 0 {
			branch := e.buildTree(agent, extended)
			branch.Observation = name
			t.Next = append(t.Next, branch)
		}
	}
	return t
}

// String formats the tree with one line per history.
func (t *Tree) String() string {
	var text strings.Builder
	fmt.Fprintln(&text, t.Action)
	t.writeBranches(&text, "")
	return text.String()
}

func (t *Tree) writeBranches(text *strings.Builder, indent string) {
	for i, branch := range t.Next {
		connector, childIndent := "├─ ", "│  "
		if i == len(t.Next)-1 {
			connector, childIndent = "└─ ", "   "
		}
		fmt.Fprintf(text, "%s%s%s → %s\n", indent, connector, branch.Observation, branch.Action)
		branch.writeBranches(text, indent+childIndent)
	}
}
