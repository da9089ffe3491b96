package study

import (
	"strings"
	"text/tabwriter"
)

// textTable accumulates a report's text, and aligns its tab-terminated cells.
type textTable struct {
	*tabwriter.Writer
	text strings.Builder
}

func newTextTable() *textTable {
	t := &textTable{}
	t.Writer = tabwriter.NewWriter(&t.text, 0, 0, 2, ' ', 0)
	return t
}

func (t *textTable) String() string {
	_ = t.Flush() // writing to a strings.Builder cannot fail
	return t.text.String()
}
