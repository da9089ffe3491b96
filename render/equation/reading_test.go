package equation

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// readNotation reads notation by the conventions of print, and returns it as a formula with its value.
// What a reader could take in two ways is an error.
func readNotation(content atom) (text string, value float64, err error) {
	text = strings.ReplaceAll(readList(content), "exp(1)^", "exp")
	_, value, err = parseFormula(text)
	return text, value, err
}

// ambiguous makes a formula fail to parse.
const ambiguous = "‽"

var (
	printedFunctions = map[string]string{"sin": "sin", "cos": "cos", "arctan": "atan", "exp": "exp", "max": "max", "mod": "mod", "not": "not"}
	printedSigns     = strings.NewReplacer("=", "==", "≠", "!=")
	// The ambiguous sequences of the classes of items: n number, v variable or bracket, q stacked fraction, r root, ^ superscript,
	// f function of a bare argument, F one of a bracket, M one of several arguments,
	// - sign, + plus, = other operator or comma, * dot, / slash, space no sign.
	ambiguousSequences = regexp.MustCompile(`[-+*/ ]-|[qrfF^]\^|[^-+*/=] n|n q|f[ *][nvqr]|f/|/[^-+=]*[ */]`)
)

func readList(content atom) string {
	var text, classes strings.Builder
	add := func(class, formula string) {
		classes.WriteString(class)
		text.WriteString(formula)
	}
	for atoms := flatten(content); len(atoms) > 0; atoms = atoms[1:] {
		switch a := atoms[0].(type) {
		case space:
			if classes.Len() > 0 && !strings.HasSuffix(classes.String(), "=") {
				add(" ", "*")
			}
		case operator:
			sign := formatPlain(a.sign)
			add(cmp.Or(map[string]string{"·": "*", "×": "*", "/": "/", "−": "-", "+": "+"}[sign], "="), " "+printedSigns.Replace(sign)+" ")
		case symbol:
			add("v", a.base)
		case superscript:
			add("^", "^("+readList(a.atom)+")")
		case fraction:
			add("q", "(("+readList(a.numerator)+")/("+readList(a.denominator)+"))")
		case radical:
			add("r", "sqrt("+readList(a.atom)+")")
		case fence:
			add("v", map[bracket]string{bars: "abs", floorBrackets: "floor"}[a.bracket]+"("+readList(a.atom)+")")
		case cases:
			add("v", readCases(a))
		case upright:
			switch {
			case printedFunctions[string(a)] != "":
				var class, call string
				class, call, atoms = readCall(printedFunctions[string(a)], atoms[1:])
				add(class, call)
			case a == "−":
				add("-", "-")
			case a == ",":
				add("=", ",")
			case a == "e":
				add("v", "exp(1)")
			case a == "π":
				add("v", "pi")
			default:
				add("n", string(a))
			}
		}
	}
	if ambiguousSequences.MatchString(classes.String()) {
		return text.String() + ambiguous
	}
	return text.String()
}

// readCall reads what follows a function's name, and returns the atoms from its argument on.
func readCall(name string, atoms list) (class, call string, rest list) {
	power := ""
	if script, ok := atoms[0].(superscript); ok {
		power = "^(" + readList(script.atom) + ")"
		atoms = atoms[1:]
	}
	if atoms[0] == atom(thinSpace) {
		atoms = atoms[1:]
		class = "f"
	}
	argument := atoms[0]
	if brackets, ok := argument.(fence); ok {
		argument = brackets.atom
		class = "F"
	}
	arguments := flatten(argument)
	commaIndex := slices.IndexFunc(arguments, func(a atom) bool { return a == atom(upright(",")) })
	switch {
	case class == "":
		return "F", ambiguous, atoms
	case name == "mod":
		return "M", fmt.Sprintf("((%s) %% (%s))", readList(arguments[:commaIndex]), readList(arguments[commaIndex+1:])), atoms
	case commaIndex >= 0:
		class = "M"
	}
	return class, "(" + name + "(" + readList(argument) + ")" + power + ")", atoms
}

func readCases(c cases) string {
	last := len(c.rows) - 1
	text := ""
	for _, r := range c.rows[:last] {
		text += readList(flatten(r.condition)[1:]) + " ? " + readList(r.value) + " : "
	}
	return "(" + text + readList(c.rows[last].value) + ")"
}
