package figure

import (
	"slices"
	"strings"

	"bellmesh/render"
)

// buildLegend returns the entries of the figure's legend. The panels' notes come last, and no setting changes them.
func (l *layout) buildLegend() []render.LegendEntry {
	notes := make([]preparedPanel, len(l.Panels))
	for k, p := range l.Panels {
		if p.LegendNote != "" {
			notes[k].entries = []render.LegendEntry{{Text: p.LegendNote, CanWrap: true}}
		}
	}
	if l.NoLegend {
		return mergeLegends(notes)
	}
	return append(l.Legend.applyEdits(mergeLegends(l.prepared)), mergeLegends(notes)...)
}

// mergeLegends returns the panels' legend entries without duplicates. Where one color denotes different runs
// in different panels, each entry is prefixed with the letters of the panels that have those runs.
func mergeLegends(panels []preparedPanel) (entries []render.LegendEntry) {
	for _, p := range panels {
		specific := slices.Clone(p.specificEntries)
		for i, e := range specific {
			if slices.ContainsFunc(panels, func(other preparedPanel) bool { return p.conflictsWith(other, e.StaticOnly) }) {
				specific[i].Text = formatPanelLetters(panels, func(other preparedPanel) bool {
					return slices.Equal(p.listSpecificTexts(e.StaticOnly), other.listSpecificTexts(e.StaticOnly))
				}) + e.Text
			}
		}
		earlier := entries // duplicates within a panel are kept, as two runs may have the same label
		for _, e := range append(specific, p.entries...) {
			if !slices.ContainsFunc(earlier, func(existing render.LegendEntry) bool { return existing.Text == e.Text }) {
				entries = append(entries, e)
			}
		}
	}
	// Text-only entries follow those with a symbol.
	var withSymbol, textOnly []render.LegendEntry
	for _, e := range entries {
		if e.DrawSymbol != nil {
			withSymbol = append(withSymbol, e)
			continue
		}
		e.Text = formatPanelLetters(panels, func(p preparedPanel) bool {
			return slices.ContainsFunc(p.entries, func(entry render.LegendEntry) bool { return entry.Text == e.Text })
		}) + e.Text
		textOnly = append(textOnly, e)
	}
	return append(withSymbol, textOnly...)
}

// formatPanelLetters lists the panels that satisfy predicate, as in "(a, c) ". It returns "" if all or none do.
func formatPanelLetters(panels []preparedPanel, predicate func(preparedPanel) bool) string {
	var letters []string
	for k, p := range panels {
		if predicate(p) {
			letters = append(letters, string(rune('a'+k)))
		}
	}
	if letters == nil || len(letters) == len(panels) {
		return ""
	}
	return "(" + strings.Join(letters, ", ") + ") "
}

// listSpecificTexts returns the text of the pose-interval entry if isStatic, and otherwise those of the run entries.
func (p preparedPanel) listSpecificTexts(isStatic bool) (texts []string) {
	for _, e := range p.specificEntries {
		if e.StaticOnly == isStatic {
			texts = append(texts, e.Text)
		}
	}
	return texts
}

// conflictsWith reports whether the two panels differ in a specific entry that both have.
func (p preparedPanel) conflictsWith(other preparedPanel, isStatic bool) bool {
	a, b := p.listSpecificTexts(isStatic), other.listSpecificTexts(isStatic)
	n := min(len(a), len(b))
	return !slices.Equal(a[:n], b[:n])
}
