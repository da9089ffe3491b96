package problem

import (
	"slices"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// entry is a TOML value with its line number and, for a table, the order of its keys.
type entry struct {
	key   string
	line  int
	kind  unstable.Kind // Table also for an inline table, and Array also for an array of tables
	text  string        // of a string, number or boolean
	items []*entry      // of an array or table
	byKey map[string]*entry

	document   *document
	keyOffset  int            // of the key's first byte in the document's text
	raw        unstable.Range // of a string with its quotes, or a number
	expression Expression     // once the entry has been read as a formula
}

// getOrAddChild returns the entry of a table under key, which is added as a table if it is new.
func (e *entry) getOrAddChild(key string, d *document, keyOffset int) *entry {
	if e.kind == unstable.Array { // a dotted header continues the last table of an array
		e = e.items[len(e.items)-1]
	}
	if e.byKey == nil {
		e.byKey = map[string]*entry{}
	}
	if e.byKey[key] == nil {
		e.byKey[key] = &entry{key: key, line: d.findLine(keyOffset), kind: unstable.Table, document: d, keyOffset: keyOffset}
		e.items = append(e.items, e.byKey[key])
	}
	return e.byKey[key]
}

// document builds the entries of a TOML text.
type document struct {
	parser       unstable.Parser
	text         []byte
	newlines     []int // their offsets
	quoteOffsets []int // of the quotes that the file does not have
}

// readDocument returns the top-level table of a text.
func readDocument(text []byte) *entry {
	text, quoteOffsets := quoteKeys(normalizeTypography(text))
	d := &document{text: text, quoteOffsets: quoteOffsets}
	for offset, b := range text {
		if b == '\n' {
			d.newlines = append(d.newlines, offset)
		}
	}
	// The decoder checks what the bare parser does not, such as repeated keys.
	if err := toml.Unmarshal(text, new(map[string]any)); err != nil {
		d.failSyntax(err)
	}
	root := &entry{line: 1, kind: unstable.Table}
	current := root
	for d.parser.Reset(text); d.parser.NextExpression(); {
		switch n := d.parser.Expression(); n.Kind {
		case unstable.KeyValue:
			d.assign(current, n)
		case unstable.Table:
			current, _ = d.resolveKey(root, n)
		case unstable.ArrayTable:
			array, line := d.resolveKey(root, n)
			current = &entry{key: array.key, line: line, kind: unstable.Table}
			array.kind = unstable.Array
			array.items = append(array.items, current)
		}
	}
	return root
}

// findLine returns the number of the line that holds a byte of the text.
func (d *document) findLine(offset int) int {
	before, _ := slices.BinarySearch(d.newlines, offset)
	return before + 1
}

// findLineStart returns the offset of a line's first byte.
func (d *document) findLineStart(line int) int {
	if line == 1 {
		return 0
	}
	return d.newlines[line-2] + 1
}

// resolveKey returns the entry of the dotted key of n, relative to table.
func (d *document) resolveKey(table *entry, n *unstable.Node) (e *entry, line int) {
	for key := n.Key(); key.Next(); {
		offset := int(key.Node().Raw.Offset)
		line = d.findLine(offset)
		table = table.getOrAddChild(string(key.Node().Data), d, offset)
	}
	return table, line
}

func (d *document) assign(table *entry, pair *unstable.Node) {
	e, _ := d.resolveKey(table, pair)
	d.setValue(e, pair.Value())
}

func (d *document) setValue(e *entry, n *unstable.Node) {
	e.kind = n.Kind
	e.text = string(n.Data)
	e.raw = n.Raw
	for children := n.Children(); children.Next(); {
		if child := children.Node(); n.Kind == unstable.InlineTable {
			d.assign(e, child)
		} else {
			located := child // an array has no position of its own
			for located.Kind == unstable.Array && located.Child() != nil {
				located = located.Child()
			}
			item := &entry{key: e.key, line: max(e.line, d.findLine(int(located.Raw.Offset))), document: d, keyOffset: e.keyOffset}
			e.items = append(e.items, item)
			d.setValue(item, child)
		}
	}
	if e.kind == unstable.InlineTable {
		e.kind = unstable.Table
	}
}
