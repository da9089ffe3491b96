package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"bellmesh/render/figure"
)

// legendFlags are the flags of the legend. They also apply to a saved figure.
type legendFlags struct {
	Legend      string     `group:"Page" placeholder:"POSITION" help:"below (default), right, top-left, top-right, bottom-left, bottom-right, or none. A warning that the solution has not converged always stays."`
	LegendOrder []int      `group:"Page" placeholder:"N" help:"The entries that come first, by their numbers in the automatic legend."`
	LegendHide  []int      `group:"Page" placeholder:"N" help:"The entries to leave out; 0 shows all."`
	LegendText  stringList `group:"Page" placeholder:"N=TEXT" help:"The text of an entry. May be repeated."`
}

// applyLegendPosition sets the position of f's legend, and validates the flags that need no panels.
func (l *legendFlags) applyLegendPosition(f *figure.Figure) error {
	switch l.Legend {
	case "":
	case "on", "off", "none":
		f.NoLegend = l.Legend != "on"
	default:
		position := figure.LegendPosition(l.Legend)
		if alias, isAlias := map[string]figure.LegendPosition{"below": figure.LegendBelow, "outside": figure.LegendRight}[l.Legend]; isAlias {
			position = alias
		}
		if err := position.Validate(); err != nil {
			return fmt.Errorf("--legend: %w, or none", err)
		}
		f.NoLegend, f.Legend.Position = false, position
	}
	_, err := l.parseLegendTexts()
	return err
}

// parseLegendTexts returns --legend-text by the entry's number.
func (l *legendFlags) parseLegendTexts() (map[int]string, error) {
	texts := map[int]string{}
	for _, assignment := range l.LegendText {
		digits, text, isAssignment := strings.Cut(assignment, "=")
		number, err := strconv.Atoi(strings.TrimSpace(digits))
		if err != nil || !isAssignment {
			return nil, fmt.Errorf("--legend-text is %q, expected an entry's number and its text, as in 2=exact", assignment)
		}
		if err := figure.ValidateText(text); err != nil {
			return nil, err
		}
		texts[number] = strings.TrimSpace(text)
	}
	return texts, nil
}

// applyLegendEdits changes the entries of f, which has its panels. Each flag replaces only its own part of a saved figure's edits.
func (l *legendFlags) applyLegendEdits(f *figure.Figure) error {
	if l.LegendOrder == nil && l.LegendHide == nil && l.LegendText == nil {
		return nil
	}
	originals, err := f.ListLegendTexts()
	if err != nil {
		return err
	}
	texts, err := l.parseLegendTexts()
	if err != nil {
		return err
	}
	hidden := slices.DeleteFunc(slices.Clone(l.LegendHide), func(number int) bool { return number == 0 })
	for _, number := range slices.Concat(l.LegendOrder, hidden, slices.Sorted(maps.Keys(texts))) {
		if number < 1 || number > len(originals) {
			return fmt.Errorf("the legend has no entry %d; its entries are: %s", number, cmp.Or(formatNumberedTexts(originals), "none"))
		}
	}
	edits, order := f.Legend.MatchEdits(originals)
	for index := range edits {
		if text, isGiven := texts[index+1]; isGiven {
			edits[index].Text = text
		}
		if l.LegendHide != nil {
			edits[index].IsHidden = slices.Contains(hidden, index+1)
		}
	}
	if l.LegendOrder != nil {
		slices.Sort(order)
		for _, number := range slices.Backward(l.LegendOrder) {
			order = slices.Insert(slices.DeleteFunc(order, func(index int) bool { return index == number-1 }), 0, number-1)
		}
	}
	f.Legend.SetEdits(edits, order)
	return nil
}

func formatNumberedTexts(texts []string) string {
	numbered := make([]string, len(texts))
	for index, text := range texts {
		numbered[index] = fmt.Sprintf("%d %q", index+1, text)
	}
	return strings.Join(numbered, ", ")
}
