package dpomdp

import (
	"fmt"
	"strconv"
	"strings"
)

// wildcard stands for all indices of an axis.
const wildcard = -1

// nameList holds the names of the states, or of one agent's actions or observations.
type nameList struct {
	kind, owner string // as in "action" and " of agent 1"
	names       []string
	index       map[string]int
}

// parseNameList parses a count or a list of names. With a count, the names are the indices.
func parseNameList(s statement, kind, owner string, limit int) (*nameList, error) {
	l := &nameList{kind: kind, owner: owner, index: map[string]int{}}
	n, soleWord := s.countWords()
	count, err := strconv.ParseFloat(soleWord, 64)
	isCount := err == nil && !strings.ContainsAny(soleWord, "nN") // "inf" and "nan" are names
	if !isCount {
		count = float64(n)
	}
	if !(1 <= count && count <= float64(limit)) || count != float64(int(count)) {
		return nil, newLineError(s.line, "the number of %ss%s is %.10g, expected an integer from 1 to %d", kind, owner, count, limit)
	}
	if isCount {
		for i := range int(count) {
			l.names = append(l.names, strconv.Itoa(i))
		}
		return l, nil
	}
	for line, name := range s.words() {
		if i, err := strconv.Atoi(name); name == "*" || err == nil && i != len(l.names) {
			return nil, newLineError(line, "%.40q cannot name a %s, because it would be parsed as an index or a wildcard", name, kind)
		}
		if _, ok := l.index[name]; ok {
			return nil, newLineError(line, "the %s %.40q%s is declared twice", kind, name, owner)
		}
		l.index[name] = len(l.names)
		l.names = append(l.names, strings.Clone(name)) // a substring would retain the whole file
	}
	return l, nil
}

// findIndex returns the index that word denotes, which is a name, an index or *.
func (l *nameList) findIndex(line int, word string) (int, error) {
	if word == "*" {
		return wildcard, nil
	}
	if i, ok := l.index[word]; ok {
		return i, nil
	}
	i, err := strconv.Atoi(word)
	if err != nil {
		return 0, newLineError(line, "unknown %s %.40q%s%s", l.kind, word, l.owner, formatHint(word, l.names))
	}
	if i < 0 || i >= len(l.names) {
		return 0, newLineError(line, "there is no %s %d%s: indices go from 0 to %d", l.kind, i, l.owner, len(l.names)-1)
	}
	return i, nil
}

// axis is the domain of one field of an entry: the states, or a list for each agent.
type axis struct {
	kind  string
	lists []*nameList
	size  int
}

// parseJointAxis parses a line of actions or observations for each agent.
func parseJointAxis(s statement, kind string, agents []string) (a axis, space JointSpace, err error) {
	a = axis{kind: "joint " + kind, size: 1}
	var names [][]string
	for line, text := range s.lines() {
		if len(names) == len(agents) {
			return a, space, newLineError(line, "%s has more lines than the %d agents", s.keyword, len(agents))
		}
		l, err := parseNameList(statement{line: line, head: text}, kind, fmt.Sprintf(" of agent %.40s", agents[len(names)]), maxAxisSize)
		if err != nil {
			return a, space, err
		}
		a.size *= len(l.names)
		if a.size > maxAxisSize {
			return a, space, newLineError(line, "there are more %ss than the limit of %d", a.kind, maxAxisSize)
		}
		a.lists = append(a.lists, l)
		names = append(names, l.names)
	}
	if len(names) < len(agents) {
		return a, space, newLineError(s.line, "%s needs a line for each of the %d agents, and has %d", s.keyword, len(agents), len(names))
	}
	return a, newJointSpace(names), nil
}

// selectIndices returns the indices that field denotes, or just [wildcard].
func (a axis) selectIndices(line int, field string) ([]int, error) {
	words := splitFields(field, len(a.lists)+1)
	if len(words) == 1 && len(a.lists) > 1 {
		if i, err := strconv.Atoi(words[0]); err == nil {
			if i < 0 || i >= a.size {
				return nil, newLineError(line, "there is no %s %d: indices go from 0 to %d", a.kind, i, a.size-1)
			}
			return []int{i}, nil
		}
	}
	if (len(words) == 1 || len(words) == len(a.lists)) && strings.Join(words, "") == strings.Repeat("*", len(words)) {
		return []int{wildcard}, nil
	}
	if len(words) != len(a.lists) {
		return nil, newLineError(line, "the %s is %.40q, expected *, an index or %d name(s)", a.kind, strings.TrimSpace(field), len(a.lists))
	}
	selected := []int{0}
	for agent, l := range a.lists {
		component, err := l.findIndex(line, words[agent])
		if err != nil {
			return nil, err
		}
		var extended []int
		for _, joint := range selected {
			for i, end := getIndexRange(component, len(l.names)); i < end; i++ {
				extended = append(extended, joint*len(l.names)+i)
			}
		}
		selected = extended
	}
	return selected, nil
}

// getIndexRange returns the range that index, which may be [wildcard], covers on an axis of the given size.
func getIndexRange(index, size int) (from, to int) {
	if index == wildcard {
		return 0, size
	}
	return index, index + 1
}
