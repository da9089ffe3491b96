package problem

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"bellmesh/internal/spell"
)

// section is a table with a fixed set of keys, which may be written in any letter case.
type section struct {
	title string // such as "[objective]"
	line  int
	keys  map[string]*entry
}

// asSection checks that a table has only the known keys. An absent table is empty.
func (e *entry) asSection(title string, known ...string) section {
	s := section{title, 1, map[string]*entry{}}
	if e != nil {
		s.line = e.line
	}
	for _, item := range e.asTable() {
		key := strings.ToLower(item.key)
		if key == "admissible" && !slices.Contains(known, key) { // TOML puts a key into the table above it
			item.failAtKey("admissible belongs above the first table or in a [[control]], not in %s", title)
		}
		if !slices.Contains(known, key) {
			item.failAtKey("unknown key %q in %s%s", truncate(item.key), title, spell.FormatHint(item.key, known))
		}
		if earlier := s.keys[key]; earlier != nil {
			item.failAtKey("%q repeats %q of line %d in another letter case", item.key, earlier.key, earlier.line)
		}
		s.keys[key] = item
	}
	return s
}

// require returns the entry of a required key. The error message includes description.
func (s section) require(key, description string) *entry {
	if s.keys[key] == nil {
		fail(s.line, "%s needs %q, %s", s.title, key, description)
	}
	return s.keys[key]
}

// asTable returns the entries of a table, or none if it is absent.
func (e *entry) asTable() []*entry {
	if e == nil {
		return nil
	}
	if e.kind != unstable.Table {
		fail(e.line, "%s must be a table, as under the heading [%[1]s]", e.key)
	}
	return e.items
}

// asTables returns the tables of an array, which may be absent or written as a single table.
func (e *entry) asTables() []*entry {
	switch {
	case e == nil:
		return nil
	case e.kind == unstable.Table:
		return []*entry{e}
	case e.kind != unstable.Array:
		fail(e.line, "%s must be tables, each under the heading [[%[1]s]]", e.key)
	}
	return e.items
}

// asList returns the items of an array. The error message for another type includes example.
func (e *entry) asList(description, example string) []*entry {
	if e.kind != unstable.Array {
		fail(e.line, "%s must be a list such as %s", description, example)
	}
	return e.items
}

// asString returns a string, or "" if the entry is absent.
func (e *entry) asString() string {
	if e == nil {
		return ""
	}
	if e.kind != unstable.String {
		fail(e.line, "%s must be text in quotes", e.key)
	}
	return strings.TrimSpace(e.text)
}

// asLiteral returns the value of a TOML integer or float.
func (e *entry) asLiteral() float64 {
	if e.kind == unstable.Integer {
		v, _ := strconv.ParseInt(e.text, 0, 64) // the decoder has checked it
		return float64(v)
	}
	v, err := strconv.ParseFloat(strings.ReplaceAll(e.text, "_", ""), 64)
	if err != nil { // a signed nan
		return math.NaN()
	}
	return v
}

// asBool returns a boolean, or false if the entry is absent.
func (e *entry) asBool() bool {
	if e != nil && e.kind != unstable.Bool {
		fail(e.line, "%s must be true or false, without quotes, not %q", e.key, truncate(e.text))
	}
	return e != nil && e.text == "true"
}

// asKeyword returns a string in lower case, which must be one of choices.
func (e *entry) asKeyword(choices ...string) string {
	word := strings.ToLower(e.asString())
	if !slices.Contains(choices, word) {
		e.failAtCharacter(0, "unknown %s %q%s", e.key, truncate(e.text), spell.FormatHint(word, choices))
	}
	return word
}
