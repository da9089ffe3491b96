package dpomdp

import (
	"context"
	"strings"
)

// modelBuilder accumulates the T, O and R entries of a model whose declarations have been parsed.
type modelBuilder struct {
	model                     *Model
	transitions, observations *probabilityTable
	rewards                   *rewardTable
	byKeyword                 map[string]*table
}

// table parses and stores the entries of one keyword.
type table struct {
	syntax string // the longest entry, for messages
	axes   []axis
	parse  func(line int, word string) (float64, error)
	// set stores x and returns the number of cells written. An index may be [wildcard].
	set       func(line int, index tableIndex, x float64) int
	cellCount int
}

// tableIndex is an index on each axis of a table.
type tableIndex [4]int32

func newEmptyBuilder(m *Model, actions, states, observations axis) *modelBuilder {
	b := &modelBuilder{model: m, transitions: newProbabilityTable(m, "T", states.size), observations: newProbabilityTable(m, "O", observations.size), rewards: newRewardTable()}
	b.byKeyword = map[string]*table{
		"T": {syntax: "T: actions : state : next state : probability", axes: []axis{actions, states, states}, parse: parseProbability, set: b.transitions.set},
		"O": {syntax: "O: actions : next state : observations : probability", axes: []axis{actions, states, observations}, parse: parseProbability, set: b.observations.set},
		"R": {syntax: "R: actions : state : next state : observations : value", axes: []axis{actions, states, states, observations}, parse: parseNumber, set: b.rewards.set},
	}
	return b
}

// parseEntry parses an entry. Its fields select along the first axes, and its numbers run along the others.
func (b *modelBuilder) parseEntry(s statement) error {
	table := b.byKeyword[s.keyword]
	selectors, data, err := table.splitEntry(s)
	if err != nil {
		return err
	}
	selected := make([][]int, len(table.axes))
	for i := range selected {
		selected[i] = []int{wildcard}
		if i < len(selectors) {
			if selected[i], err = table.axes[i].selectIndices(s.line, selectors[i]); err != nil {
				return err
			}
		}
	}
	n, soleWord := data.countWords()
	switch last := table.axes[len(table.axes)-1]; {
	case s.keyword != "R" && len(selectors) < 3 && strings.EqualFold(soleWord, "uniform"):
		return table.storeValue(s.line, selected, 1/float64(last.size))
	case s.keyword != "R" && len(selectors) == 1 && strings.EqualFold(soleWord, "identity"):
		return table.storeIdentity(s.line, selected)
	case n != table.countValues(len(selectors)):
		if suggestion := formatHint(soleWord, []string{"uniform", "identity"}); n == 1 && s.keyword != "R" && strings.Contains(suggestion, "mean") {
			return newLineError(s.line, "%.40q is not valid in this entry%s", soleWord, suggestion)
		}
		return newLineError(s.line, "this entry needs %d number(s), and has %d; the full form is %q", table.countValues(len(selectors)), n, table.syntax)
	}
	k := 0
	for line, word := range data.words() {
		x, err := table.parse(line, word)
		if err != nil {
			return err
		}
		for i, rest := len(selected)-1, k; i >= len(selectors); i-- {
			selected[i][0] = rest % table.axes[i].size
			rest /= table.axes[i].size
		}
		if err := table.storeValue(line, selected, x); err != nil {
			return err
		}
		k++
	}
	return nil
}

// countValues returns how many numbers an entry with fieldCount fields needs.
func (t *table) countValues(fieldCount int) int {
	n := 1
	for _, a := range t.axes[fieldCount:] {
		n *= a.size
	}
	return n
}

// splitEntry separates an entry's fields from its numbers. The colon between them is optional before a new line.
func (t *table) splitEntry(s statement) (selectors []string, data statement, err error) {
	selectors = strings.SplitN(s.head, ":", len(t.axes)+2)
	n := len(selectors) - 1
	last := selectors[n]
	data = statement{line: s.line, body: s.body}
	if strings.TrimSpace(last) != "" && n < len(t.axes) {
		bodyCount, soleWord := data.countWords()
		if n == 0 || bodyCount == t.countValues(n+1) || strings.EqualFold(soleWord, "uniform") {
			n++
			last = ""
		} else if words := splitFields(last, maxAgents+2); bodyCount == 0 && n == len(t.axes)-1 && len(words) > 1 {
			// "T: a : s : 0 1" could be a row, or the probability 1 of state 0 as .pomdp files write it.
			if _, err := t.axes[n].selectIndices(s.line, strings.Join(words[:len(words)-1], " ")); err == nil {
				return nil, data, newLineError(s.line, "a single number needs a colon before it, and a row begins on a new line; the full form is %q", t.syntax)
			}
		}
	}
	if n > len(t.axes) || n < len(t.axes)-2 {
		return nil, data, newLineError(s.line, "this entry has too many or too few colons; the full form is %q", t.syntax)
	}
	data.head = last
	return selectors[:n], data, nil
}

func (t *table) storeIdentity(line int, selected [][]int) error {
	if t.axes[1].size != t.axes[2].size {
		return newLineError(line, "identity needs a square matrix, not %d × %d", t.axes[1].size, t.axes[2].size)
	}
	err := t.storeValue(line, selected, 0)
	for i := 0; i < t.axes[1].size && err == nil; i++ {
		selected[1][0], selected[2][0] = i, i
		err = t.storeValue(line, selected, 1)
	}
	return err
}

// storeValue stores x at every selected index. Only the first and last axes can have several indices.
func (t *table) storeValue(line int, selected [][]int, x float64) error {
	last := len(selected) - 1
	index := tableIndex{1: int32(selected[1][0]), 2: int32(selected[2][0])}
	for _, action := range selected[0] {
		for _, column := range selected[last] {
			index[0], index[last] = int32(action), int32(column)
			t.cellCount += t.set(line, index, x)
			if t.cellCount > maxNumbers {
				return newLineError(line, "with their wildcards expanded, the %s entries exceed the limit of %d numbers", t.syntax[:1], maxNumbers)
			}
		}
	}
	return nil
}

func (b *modelBuilder) buildModel(ctx context.Context) (_ *Model, err error) {
	m := b.model
	if m.Transition, err = b.transitions.buildDistributions(ctx); err != nil {
		return nil, err
	}
	if m.Observation, err = b.observations.buildDistributions(ctx); err != nil {
		return nil, err
	}
	if m.Reward, err = b.rewards.computeExpectedRewards(ctx, m); err != nil {
		return nil, err
	}
	return m, nil
}
