package figure

import (
	"encoding/xml"
	"math"
	"slices"
	"strings"
	"testing"
)

func TestTitleWithMissingGlyphs(t *testing.T) {
	f := newValueFigure(t, math.Hypot)
	for _, c := range []struct{ title, metadata, drawn string }{
		{"Car 🚗 test", "Car 🚗 test", "Car □ test"},
		{"値é𝑥", "値é𝑥", "□é□"},
		{"čĨĩŜ", "čĨĩŜ", "čĨĩŜ"},        // in UTF-16 these hold the bytes that a PDF string escapes
		{"caf\xe9", "caf\uFFFD", "caf"}, // a file name in Latin-1
	} {
		f.Title = c.title
		var svg struct {
			Title string   `xml:"title"`
			Texts []string `xml:"text"`
		}
		if err := xml.Unmarshal(encodeFigure(t, f, SVG), &svg); err != nil || svg.Title != c.metadata || !slices.Contains(svg.Texts, c.metadata) {
			t.Errorf("the SVG has the text %q (%v), expected %q", svg, err, c.metadata)
		}
		if title := must(Read(encodeFigure(t, f, PNG))).Title; title != c.title {
			t.Errorf("the PNG's recipe has the title %q, expected %q", title, c.title)
		}
		file := encodeFigure(t, f, PDF)
		if info := string(runExternalTool(t, file, "pdfinfo", "-")); !strings.Contains(info, " "+c.metadata+"\n") {
			t.Errorf("the PDF's metadata is %q, expected the title %q", info, c.metadata)
		}
		if text := string(runExternalTool(t, file, "pdftotext", "-", "-")); !strings.Contains(text, c.drawn) {
			t.Errorf("the PDF has the text %q, expected %q", text, c.drawn)
		}
	}
}

func TestTitlesAreAssignedByCount(t *testing.T) {
	panel := newValueFigure(t, math.Hypot).Panels[0]
	for _, c := range []struct {
		panelCount int
		titles     []string
		expected   string // the figure's title, then each panel's; empty for an error
	}{
		{1, []string{"a"}, "|a"},
		{2, []string{"a"}, "a||"},
		{2, []string{"a", "b"}, "|a|b"},
		{3, []string{"a", "b"}, ""},
		{2, []string{"a", "b", "c"}, ""},
	} {
		f := &Figure{Panels: slices.Repeat([]Panel{panel}, c.panelCount)}
		actual := ""
		if (&Edit{Titles: c.titles}).Apply(f) == nil {
			actual = f.Title
			for _, p := range f.Panels {
				actual += "|" + p.Title
			}
		}
		if actual != c.expected {
			t.Errorf("titles %q on %d panels gave %q, expected %q", c.titles, c.panelCount, actual, c.expected)
		}
	}
}
