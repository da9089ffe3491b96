package equation

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"bellmesh/internal/spell"
	"bellmesh/render"
)

// symbol is a variable: a letter or a word in italics, with an optional subscript.
type symbol struct {
	base, subscript string
	isDotted        bool // its derivative in time
}

func (v symbol) isWord() bool { return utf8.RuneCountInString(v.base) > 1 }

// Letters without an ascender, and letters whose italic forms reach past their advance.
const (
	shortLetters       = "acegmnopqrsuvwxyzαγεηικμνοπρστυφχω"
	overhangingLetters = "fdlCEFHIJKMNPSTUVWXYZ"
)

func (v symbol) typeset(p *paragraph) {
	font := render.Font{Size: p.size, Family: render.SerifItalic}
	last, _ := utf8.DecodeLastRuneInString(v.base)
	if !v.isWord() && unicode.IsUpper(last) && unicode.Is(unicode.Greek, last) {
		font.Family = render.Serif
	}
	b := &box{}
	b.addRight(layoutText(v.base, font, p.narrow(p.maxWidth/4)), 0)
	if v.isDotted {
		height := textAscent + 0.13
		if strings.Contains(shortLetters, v.base) {
			height = xHeight + 0.17
		}
		b.FillCircle(render.Pt(b.width/2+0.1*p.size, -height*p.size), 0.06*p.size, p.color)
		b.ascent = max(b.ascent, (height+0.06)*p.size)
	}
	baseWidth := b.width
	if font.Family == render.SerifItalic && strings.ContainsRune(overhangingLetters, last) {
		b.width += 0.09 * p.size
	}
	if v.subscript != "" {
		correctedWidth := b.width
		s := p.toScript().narrow(b.width)
		font := render.Font{Size: s.size, Family: render.Serif}
		if first, size := utf8.DecodeRuneInString(v.subscript); size == len(v.subscript) && unicode.IsLetter(first) {
			font.Family = render.SerifItalic
		}
		b.add(layoutText(v.subscript, font, s), baseWidth+0.02*p.size, 0.2*p.size)
		b.subscriptWidth = b.width - correctedWidth
	}
	p.addBox(b)
}

var indexedName = regexp.MustCompile(`^(\pL+)(?:_([\pL\pN]+)|([0-9₀-₉]+))$`)

// parseSymbol returns the usual notation for a name: theta_1 is θ₁. A word keeps a long suffix, as in half_length.
// axes lists the states x, y and z that exist, of which vx or uy is a component.
func parseSymbol(name string, axes []string) symbol {
	if parts := indexedName.FindStringSubmatch(name); parts != nil {
		indexed := symbol{base: spellGreek(parts[1]), subscript: spellGreek(parts[2]) + norm.NFKC.String(parts[3])}
		if !indexed.isWord() || utf8.RuneCountInString(indexed.subscript) == 1 || parts[3] != "" {
			return indexed
		}
	}
	if len(name) == 2 && name[0] != '_' && slices.Contains(axes, name[1:]) {
		return symbol{base: name[:1], subscript: name[1:]}
	}
	return symbol{base: spellGreek(name)}
}

// latinLookalikes are the Greek letters that print like Latin ones.
const latinLookalikes = "ΑΒΕΖΗΙΚΜΝΟΡΤΥΧο"

// spellGreek returns the Greek letter that a word names, if a reader can tell it from a Latin one, and else the word.
func spellGreek(word string) string {
	if letter := spell.LookupGreekLetter(word); letter != "" && !strings.Contains(latinLookalikes, letter) {
		return letter
	}
	return word
}

// symbolTable assigns distinct symbols to the names of a problem, and to the quantities that a sheet introduces.
type symbolTable struct {
	byName    map[string]symbol
	useCounts map[symbol]int
}

// newSymbolTable returns the symbols of names. Names that would look alike, such as x1 and x_1, keep their spelling.
func newSymbolTable(names, stateNames []string) symbolTable {
	axes := slices.DeleteFunc([]string{"x", "y", "z"}, func(axis string) bool { return !slices.Contains(stateNames, axis) })
	table := symbolTable{map[string]symbol{}, map[symbol]int{}}
	for _, name := range names {
		table.byName[name] = parseSymbol(name, axes)
		table.useCounts[table.byName[name]]++
	}
	for name, v := range table.byName {
		if table.useCounts[v] > 1 {
			table.byName[name] = symbol{base: name}
		}
	}
	return table
}

// isLetterUsed reports whether any symbol has a letter as its base, with or without a subscript.
func (table symbolTable) isLetterUsed(letter string) bool {
	for v := range table.useCounts {
		if v.base == letter {
			return true
		}
	}
	return false
}

// reserveSymbol returns the first of some letters that is not in use, or else the first with a prime.
func (table symbolTable) reserveSymbol(letters ...string) symbol {
	v := symbol{base: letters[0] + "′"}
	if i := slices.IndexFunc(letters, func(letter string) bool { return !table.isLetterUsed(letter) }); i >= 0 {
		v.base = letters[i]
	}
	table.useCounts[v]++
	return v
}
