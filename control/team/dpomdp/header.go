package dpomdp

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// header holds the declarations, by the first word of their keywords.
type header map[string]statement

func (h header) add(s statement) error {
	key, _, _ := strings.Cut(s.keyword, " ")
	if first, ok := h[key]; ok {
		return newLineError(s.line, "%s is declared again, after line %d", key, first.line)
	}
	h[key] = s
	return nil
}

// newModelBuilder parses the declarations, which end at line end, and returns a builder with empty tables.
func (h header) newModelBuilder(end int) (*modelBuilder, error) {
	for _, key := range []string{"agents", "discount", "values", "states", "start", "actions", "observations"} {
		if _, ok := h[key]; !ok {
			return nil, newLineError(end, "%q must be declared before the first T, O or R entry", key+":")
		}
	}
	m := &Model{}
	agents, err := parseNameList(h["agents"], "agent", "", maxAgents)
	if err != nil {
		return nil, err
	}
	m.Agents = agents.names
	if len(agents.index) == 0 {
		for i := range m.Agents {
			m.Agents[i] = strconv.Itoa(i + 1) // no entry refers to an agent, so the display names are 1-based
		}
	}
	if err := h.parseObjective(m); err != nil {
		return nil, err
	}
	states, err := parseNameList(h["states"], "state", "", maxAxisSize)
	if err != nil {
		return nil, err
	}
	m.States = states.names
	if m.Start, err = parseStart(h["start"], states); err != nil {
		return nil, err
	}
	var actions, observations axis
	if actions, m.Actions, err = parseJointAxis(h["actions"], "action", m.Agents); err != nil {
		return nil, err
	}
	if observations, m.Observations, err = parseJointAxis(h["observations"], "observation", m.Agents); err != nil {
		return nil, err
	}
	if len(m.States) > maxRows/actions.size {
		return nil, newLineError(h["actions"].line, "%d states × %d joint actions exceed the limit of %d", len(m.States), actions.size, maxRows)
	}
	return newEmptyBuilder(m, actions, axis{"state", []*nameList{states}, len(m.States)}, observations), nil
}

func (h header) parseObjective(m *Model) (err error) {
	s := h["discount"]
	_, word := s.countWords()
	m.Discount, err = parseNumber(s.line, word)
	if err != nil || m.Discount < 0 || m.Discount > 1 {
		return newLineError(s.line, "the discount is %.40q, expected one number from 0 to 1, like 0.95", cmp.Or(word, strings.TrimSpace(s.head)))
	}
	s = h["values"]
	_, word = s.countWords()
	senses := []string{"reward", "cost"}
	word = strings.ToLower(word)
	if !slices.Contains(senses, word) {
		return newLineError(s.line, "unknown kind of values %.40q%s", word, formatHint(word, senses))
	}
	m.Costs = word == "cost"
	return nil
}

// parseStart parses the distribution of the initial state.
func parseStart(s statement, states *nameList) (Distribution, error) {
	size := len(states.names)
	n, soleWord := s.countWords()
	_, isName := states.index[soleWord]
	x, err := strconv.ParseFloat(soleWord, 64)
	isProbability := size == 1 && err == nil && x == 1 // a probability, since there is no state 1
	weights := make([]float64, size)
	switch {
	case s.keyword == "start" && !isName && strings.EqualFold(soleWord, "uniform"):
		weights = slices.Repeat([]float64{1}, size)
	case s.keyword != "start" || n == 1 && !isProbability:
		listedWeight := 1.0
		if s.keyword == "start exclude" {
			weights = slices.Repeat([]float64{1}, size)
			listedWeight = 0
		}
		for line, word := range s.words() {
			if word == "*" {
				return nil, newLineError(line, `the start takes no wildcard; write "start: uniform"`)
			}
			i, err := states.findIndex(line, word)
			if err != nil {
				return nil, err
			}
			weights[i] = listedWeight
		}
	case n != size:
		return nil, newLineError(s.line, `the start has %d words, expected a state, "uniform" or %d probabilities`, n, size)
	default:
		weights = weights[:0]
		for line, word := range s.words() {
			p, err := parseProbability(line, word)
			if err != nil {
				return nil, err
			}
			weights = append(weights, p)
		}
		distribution, sum := normalizeWeights(newDenseDistribution(weights))
		if !isNearOne(sum) {
			return nil, newLineError(s.line, "the start's probabilities sum to %.6g, not 1", sum)
		}
		return distribution, nil
	}
	distribution, sum := normalizeWeights(newDenseDistribution(weights))
	if sum == 0 {
		return nil, newLineError(s.line, "%s leaves no initial state", s.keyword)
	}
	return distribution, nil
}
